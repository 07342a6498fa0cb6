"""Times the Python package: one round beside NumPy, and a replay beside C++. Prints Markdown."""

import math
import re
import timeit
from collections.abc import Callable, Iterator
from functools import partial

import bregot
import numpy as np
import peers
from compare import PRECISIONS, figure, parse_options, time_bregot

DTYPES = {"f32": np.float32, "f64": np.float64}
ONE_THREAD = bregot.Context(threads=1)
RATE = 0.01
TURNS = 7
STEPS = (100, 1, 100)
REPLAYS = (
    ("kl", str(RATE), (10000, 1, 1000)),
    ("kl", "auto", (100000, 1, 100)),
    ("ml-poly", "auto", (10000, 1, 1000)),
    ("auto", "auto", (10000, 1, 100)),
    ("kl", "auto", (100, 100, 1000)),
    ("kl", str(RATE), (1000, 1, 100)),
)

Job = Callable[[], object]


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
        loop = peers.numpy_rounds(STEPS, precision, rate)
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


def time_case(program: str, case: str) -> float:
    return time_bregot(program, [case])[case]


def print_replays(program: str, only: str) -> None:
    print("\n| `replay` | T × B × p | f32 ms: Python / C++ | ratio | f64 ms | ratio |")
    print("|---|---|---|---|---|---|")
    for name, rate, shape in REPLAYS:
        size = "x".join(map(str, shape))
        cases = [f"replay/cpu/{precision}/{name}/{rate}/{size}" for precision in PRECISIONS]
        if not re.search(only, cases[0]):
            continue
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
    if options.rehearse or options.device != "cpu":
        raise SystemExit("this comparison has only CPU cases")
    if re.search(options.only, "update"):
        print_steps()
    print_replays(options.program, options.only)


if __name__ == "__main__":
    main()
