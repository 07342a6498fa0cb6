"""Times the Python package: single rounds beside NumPy and river, and a replay beside C++."""

import math
import re
import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import bregot
import forecast_peers
import numpy as np
import pandas as pd
from compare import PRECISIONS, figure, parse_options, time_bregot

DTYPES = {"f32": np.float32, "f64": np.float64}
ONE_THREAD = bregot.Context(threads=1)
RATE = 0.01
TURNS = 7
STEPS = (100, 1, 100)
PAIRS = (200, 10)
REPLAYS = (
    ("kl", str(RATE), (10000, 1, 1000)),
    ("kl", "auto", (100000, 1, 100)),
    ("ml-poly", "auto", (10000, 1, 1000)),
    ("auto", "auto", (10000, 1, 100)),
    ("kl", "auto", (100, 100, 1000)),
    ("kl", str(RATE), (1000, 1, 100)),
)

Job = Callable[[], object]
Forecast = Callable[[Any], object]
Update = Callable[[Any, float], object]


def best_mean(job: Job) -> float:
    """As `time_bregot` does it: the best of five means over 20 ms."""
    calls = math.ceil(0.02 / timeit.timeit(job, number=1))
    return min(timeit.repeat(job, number=calls, repeat=5)) / calls


def in_turns(*timers: Callable[[], float]) -> list[float]:
    """Each one's best. A CPU's speed drifts, so they take turns."""
    turns = [[timer() for timer in timers] for _ in range(TURNS)]
    return [min(times) for times in zip(*turns, strict=True)]


def rule_of(name: str, rate: str) -> bregot.Rule | str:
    return bregot.Leader(rate=None if rate == "auto" else float(rate)) if name == "kl" else name


def steps(precision: str) -> Iterator[tuple[str, Job, Job]]:
    """A label, and the same rounds by `update` and in NumPy."""
    dtype = DTYPES[precision]
    rows = list(np.random.default_rng(0).normal(size=STEPS[::2]).astype(dtype))
    sums = np.zeros_like(rows[0])

    def softmax() -> None:
        for losses in rows:
            np.add(sums, losses, out=sums)
            weights = np.exp(-RATE * (sums - sums.min()))
            weights /= weights.sum()

    def updates(rate: str, loss: str | None) -> Job:
        rule, target = rule_of("kl", rate), 0.5 if loss else None
        mix = bregot.Aggregator(STEPS[2], rule, loss=loss, dtype=dtype, device=ONE_THREAD)

        def run() -> None:
            for row in rows:
                mix.update(row, target)

        return run

    yield f"Losses, rate {RATE}", updates(str(RATE), None), softmax
    for rate in (RATE, None):
        word = str(rate or "auto")
        loop = forecast_peers.numpy_rounds(STEPS, precision, rate)
        yield f"Forecasts, rate {word}", updates(word, "square"), loop


def print_steps() -> None:
    print(f"\n| `update` at p = {STEPS[2]} | f32 µs: bregot / NumPy | ratio | f64 µs | ratio |")
    print("|---|---|---|---|---|")
    for row in zip(*map(steps, PRECISIONS), strict=True):
        cells = [row[0][0]]
        for _, *jobs in row:
            ours, theirs = (
                1e6 * t / STEPS[0] for t in in_turns(*(partial(best_mean, j) for j in jobs))
            )
            cells += [f"{figure(ours)} / {figure(theirs)}", f"{ours / theirs:.2f}"]
        print("|", " | ".join(cells), "|", flush=True)


def river_mixture(names: list[str]) -> tuple[Forecast, Update]:
    """Exponential weights at a fixed rate, over models that each repeat one of the forecasts."""
    from river import base, ensemble

    class Given(base.Regressor):  # type: ignore[misc]
        def __init__(self, name: str) -> None:
            self.name = name

        def learn_one(self, x: dict[str, float], y: float) -> None:
            pass

        def predict_one(self, x: dict[str, float]) -> float:
            return x[self.name]

    mixture = ensemble.EWARegressor([Given(name) for name in names], learning_rate=RATE)
    return mixture.predict_one, mixture.learn_one


def time_pairs(forecast: Forecast, update: Update, rows: list[Any], targets: list[float]) -> float:
    """The thread's CPU time for a round, in the best of 30 passes over the rows."""

    def run() -> None:
        for row, target in zip(rows, targets, strict=True):
            forecast(row)
            update(row, target)

    return min(timeit.repeat(run, timer=time.thread_time, number=1, repeat=30)) / len(rows)


def print_pairs() -> None:
    random, names = np.random.default_rng(0), [f"model {i}" for i in range(PAIRS[1])]
    y = np.cumsum(random.normal(size=PAIRS[0]))
    x = y[:, None] + random.normal(size=PAIRS)
    table = pd.DataFrame(x, columns=names)
    forms = {
        "NumPy rows": list(x),
        "Lists": x.tolist(),
        "Dicts": table.to_dict("records"),
        "pandas rows": [table.iloc[t] for t in range(len(y))],
    }
    timers = [partial(time_pairs, *river_mixture(names), forms["Dicts"], y.tolist())]
    for rows in forms.values():
        mix = bregot.Aggregator(names, loss="square")
        timers.append(partial(time_pairs, mix.forecast, mix.update, rows, y.tolist()))
    theirs, *times = (1e6 * t for t in in_turns(*timers))
    print(f"\n| `forecast` and `update` at p = {PAIRS[1]} | µs: bregot / river | ratio |")
    print("|---|---|---|")
    for form, ours in zip(forms, times, strict=True):
        print(f"| {form} | {figure(ours)} / {figure(theirs)} | {ours / theirs:.2f} |", flush=True)


def time_case(program: str, case: str) -> float:
    return time_bregot(program, [case])[case]


def print_replays(program: str, only: str) -> None:
    header = "\n| `replay` | T × B × p | f32 ms: Python / C++ | ratio | f64 ms | ratio |\n"
    header += "|---|---|---|---|---|---|\n"
    for name, rate, shape in REPLAYS:
        size = "x".join(map(str, shape))
        cases = [f"replay/cpu/{precision}/{name}/{rate}/{size}" for precision in PRECISIONS]
        if not re.search(only, cases[0]):
            continue
        print(header, end="")
        header = ""
        cells = [
            f"`leader`, rate {rate}" if name == "kl" else f"`{name}`",
            size.replace("x", " × "),
        ]
        for case, dtype in zip(cases, DTYPES.values(), strict=True):
            random = np.random.default_rng(0)
            x, y = (random.normal(size=axes).astype(dtype) for axes in (shape, shape[:2]))
            rule, batch = rule_of(name, rate), shape[1]
            mix = bregot.Aggregator(
                shape[2], rule, loss="square", batch=batch, dtype=dtype, device=ONE_THREAD
            )
            ours, theirs = in_turns(
                partial(best_mean, partial(mix.replay, x, y)), partial(time_case, program, case)
            )
            cells += [f"{figure(1e3 * ours)} / {figure(1e3 * theirs)}", f"{ours / theirs:.2f}"]
        print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    options = parse_options(__doc__)
    if re.search(options.only, "forecast"):
        print_pairs()
    if re.search(options.only, "update"):
        print_steps()
    print_replays(options.program, options.only)


if __name__ == "__main__":
    main()
