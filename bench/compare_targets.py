"""Times the CPU's hot paths beside their peers and floors, and prints a Markdown table."""

import math
import re
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import command_peers
import compiled_peers
import forecast_peers
import transport_peers
from compare import PRECISIONS, Shape, exponent, figure, parse_options, text, time_bregot, time_peer

SCORES = (4096, 1024)
FEWER_SCORES = (1024, 1024)  # entmax_bisect takes a microsecond for each.
REPLAY = (1000, 1, 1000)
NARROW_REPLAY = (10_000, 1, 10)
SWEEPS = 3
PATIENCE = 0.2  # Seconds of calls, of which the fastest counts.
SLOW = 7  # Seconds. What takes longer to time is timed in the first sweep only.


@dataclass(frozen=True, eq=False)
class Timing:
    """One of bregot_bench's cases, with {} for the precision, or a peer's time in a precision."""

    name: str
    source: str | Callable[[str], float]
    count: int = 1  # What the time is divided by.
    restart: bool = False  # Each replay starts from the first round, as a peer's does.


@dataclass(frozen=True)
class Row:
    label: str
    ours: Timing
    other: Timing
    target: float | tuple[float, float]  # For both precisions, or for each.
    is_cost: bool = False  # The ratio is bregot's time over the other's, and the target its most.
    floor: Timing | None = None
    unit: str = "ns"
    second: Timing | None = None  # Another peer. The ratio is to the faster one.
    case: str = ""  # For --only, if `ours` is no case of bregot_bench.

    def others(self) -> list[Timing]:
        return [self.other, self.second] if self.second else [self.other]


def floor(kind: str, shape: Shape, count: int = 0) -> Timing:
    return Timing(kind, f"floor/cpu/{{}}/{kind}/1/{text(shape)}", count or math.prod(shape))


def operations(count: int) -> Timing:
    return Timing(f"{count} operations", f"floor/cpu/{{}}/compute/1/{count}x1000000", 10**6)


def arithmetic(threads: int) -> Timing:
    """Shows what the machine itself gains from a second thread."""
    return Timing("", f"floor/cpu/{{}}/compute/{threads}/1000x1000000")


def peer(name: str, job: Callable[[str], Callable[[], object]], shape: Shape) -> Timing:
    return Timing(name, lambda precision: time_peer(job(precision), PATIENCE, 0), math.prod(shape))


def in_torch(
    name: str, q: float, shape: Shape, precision: str, deviation: float = 1
) -> Callable[[], object]:
    import peers  # Here, since only the normaliser's rows need PyTorch.
    import torch

    torch.set_num_threads(1)
    return peers.normaliser(name, q, shape, precision, deviation)


def normaliser(divergence: str, shape: Shape, deviation: float = 1, threads: int = 1) -> Timing:
    case = f"normalise/cpu:{threads}/{{}}/{divergence}/automatic/{text(shape)}/{deviation}"
    return Timing(f"`{divergence}`", case, math.prod(shape))


def replay(rule: str, rate: str, shape: Shape, threads: int = 1, option: str = "") -> Timing:
    case = f"replay/cpu:{threads}/{{}}/{rule}/{rate}/{text(shape)}{option}"
    return Timing(f"p = {shape[2]:,}", case, math.prod(shape), shape in (REPLAY, NARROW_REPLAY))


def sinkhorn(size: int, iterations: int, threads: int = 1) -> Timing:
    return Timing("", f"sinkhorn/cpu:{threads}/{{}}/matrix/0.05/1x{size}/{iterations}", iterations)


def step(cost: str, alpha: float, batch: int = 1, threads: int = 1) -> Timing:
    return Timing("", f"step/cpu:{threads}/{{}}/{cost}/{alpha}/{batch}x2048/automatic", batch)


def entmax(name: str, q: float, shape: Shape, deviation: float) -> Timing:
    # entmax of scores x is tsallis:q of q x, so this gives both sides the same problem.
    job = partial(in_torch, name, q, shape, deviation=deviation / q)
    return peer(name, job, shape)


def dense_deviation(q: float) -> float:
    """Scores this close leave over four fifths of the weights positive."""
    return float(q * SCORES[1] ** (1 - q))


def normaliser_rows() -> Iterator[Row]:
    kl, copy = normaliser("kl", SCORES), floor("copy", SCORES)
    softmax = partial(in_torch, "torch.softmax(out=)", 1, SCORES)
    yield Row("`kl`", kl, peer("torch.softmax", softmax, SCORES), (3, 2.2), floor=copy)
    for divergence, name in (("euclidean", "sparsemax"), ("tsallis:1.5", "entmax15")):
        q = exponent(divergence)
        for support, deviation, most in (("sparse", 1.0, 2), ("dense", dense_deviation(q), 5)):
            label, ours = f"`{divergence}`, {support}", normaliser(divergence, SCORES, deviation)
            yield Row(label, ours, entmax(name, q, SCORES, deviation), 50, floor=copy)
            yield Row(label, ours, kl, most, is_cost=True)
    for divergence in ("itakura-saito", "hellinger"):
        ours = normaliser(divergence, SCORES)
        yield Row(f"`{divergence}`", ours, kl, 2, is_cost=True, floor=copy)
    power = operations(36)
    for q, support in (
        (1.1, "dense"),
        *((q, s) for q in (1.25, 1.75) for s in ("sparse", "dense")),
    ):
        deviation = dense_deviation(q) if support == "dense" and q > 1.1 else 1
        ours = normaliser(f"tsallis:{q}", FEWER_SCORES, deviation)
        other = entmax("entmax_bisect", q, FEWER_SCORES, deviation)
        least = power if support == "dense" else floor("copy", FEWER_SCORES)
        yield Row(f"`tsallis:{q}`, {support}", ours, other, 60, floor=least)


def round_rows() -> Iterator[Row]:
    for rate in ("0.01", "auto"):
        fixed = None if rate == "auto" else float(rate)
        loop = partial(forecast_peers.numpy_rounds, REPLAY, rate=fixed)
        ours, other = replay("kl", rate, REPLAY), peer("NumPy loop", loop, REPLAY)
        yield Row(f"`leader`, rate {rate}", ours, other, 10, floor=operations(24))
    other = peer("NumPy loop", partial(forecast_peers.numpy_rule, "ml-poly", 1000, 1000), REPLAY)
    yield Row("`ml-poly`", replay("ml-poly", "auto", REPLAY), other, 10, floor=operations(14))
    for rate in ("0.01", "auto"):
        ours, other = (replay("kl", rate, shape) for shape in ((32, 10**5, 8), REPLAY))
        label = f"`leader`, rate {rate}, 10⁵ problems of p = 8"
        yield Row(label, ours, other, 2, is_cost=True, floor=operations(24))


def compiled_rows(program: str) -> Iterator[Row]:
    for shape in (REPLAY, NARROW_REPLAY):
        jobs = [
            (f"`leader`, rate {rate}, {data}", replay("kl", rate, shape, option=option), 4)
            for data, option in (("forecasts", ""), ("losses", "/losses"))
            for rate in ("0.01", "auto")
        ]
        for label, ours, target in (*jobs, ("`ml-poly`", replay("ml-poly", "auto", shape), 1.5)):
            numba, jax = (
                Timing(name, partial(seconds, program, str(ours.source), PATIENCE), ours.count)
                for name, seconds in (("numba", compiled_peers.numba), ("JAX", compiled_peers.jax))
            )
            yield Row(f"{label}, {ours.name}", ours, numba, target, second=jax)


def command_rows(program: str) -> Iterator[Row]:
    for shape, data in (
        ((20_000, 1000), "losses"),
        ((20_000, 1000), "forecasts"),
        ((100_000, 10), "losses"),
    ):
        table = command_peers.Table(program, shape, data == "forecasts")
        ours = Timing("", partial(table.time_command, 3 * PATIENCE))
        other = Timing("NumPy loop", partial(table.time_numpy, 3 * PATIENCE))
        label = f"The command, {shape[0]:,} × {shape[1]:,} {data}"
        yield Row(label, ours, other, 5, unit="ms", case=f"command/{data}/{text(shape)}")


def transport_rows() -> Iterator[Row]:
    row = partial(Row, unit="ms")
    pot = {
        size: Timing("a POT iteration", partial(transport_peers.pot_iteration, "matrix", size))
        for size in (2048, 8192)
    }
    read = {size: floor("read", (size, size), 1) for size in pot}
    for size, iterations in ((2048, 20), (8192, 10)):
        label, ours = f"A dense Sinkhorn iteration, n = {size:,}", sinkhorn(size, iterations)
        yield row(label, ours, pot[size], 1.8)
        yield row(label, ours, read[size], 1.3, is_cost=True)
    ours = Timing("", "sinkhorn/cpu/{}/matrix/0.001/1x2048/1e-6")
    for name, solve in (("POT", transport_peers.pot), ("OTT-JAX", transport_peers.ott)):
        other = Timing(name, partial(solve, 0.001, 2048, 1e-6))
        yield row("Sinkhorn to 10⁻⁶, α = 0.001", ours, other, 5, floor=read[2048])
    for cost, most, least in (("absolute", 2, None), ("squared", 15, read[2048])):
        for alpha in (0.05, 0.001):
            label = f"The step, `{cost}`, α = {alpha}"
            yield row(label, step(cost, alpha), pot[2048], most, is_cost=True, floor=least)


def thread_rows() -> Iterator[Row]:
    jobs: tuple[tuple[str, str, Callable[..., Timing]], ...] = (
        ("arithmetic alone", "ms", arithmetic),
        ("`tsallis:1.25`", "ns", partial(normaliser, "tsallis:1.25", FEWER_SCORES)),
        ("`leader`, 16 problems", "ns", partial(replay, "kl", "auto", (256, 16, 1000))),
        ("`leader`, p = 10⁵", "ns", partial(replay, "kl", "auto", (32, 1, 10**5))),
        ("`ml-poly`, 16 problems", "ns", partial(replay, "ml-poly", "auto", (256, 16, 1000))),
        ("a Sinkhorn iteration, n = 1,024", "ms", partial(sinkhorn, 1024, 50)),
        ("a step, `absolute`, 16 problems", "ms", partial(step, "absolute", 0.05, 16)),
    )
    for label, unit, job in jobs:
        one = job(threads=1)
        other = Timing("1 thread", one.source, one.count)
        yield Row(f"2 threads: {label}", job(threads=2), other, 1.7, unit=unit)


class Stopwatch:
    """Keeps each source's best time over the sweeps, since a machine's speed drifts."""

    def __init__(self, program: str) -> None:
        self.program = program
        self.best: dict[tuple[object, str], float] = {}
        self.slow: set[tuple[object, str]] = set()

    def sweep(self, rows: list[Row]) -> None:
        timings = (each for row in rows for each in (row.ours, *row.others(), row.floor) if each)
        for source, restart in {timing.source: timing.restart for timing in timings}.items():
            for precision in PRECISIONS:
                key, start = (source, precision), time.perf_counter()
                if key in self.slow:
                    continue
                if isinstance(source, str):
                    calls = max(3, int(PATIENCE / self.best.get(key, math.inf)))
                    case = source.format(precision)
                    seconds = time_bregot(self.program, [case], calls, restart)[case]
                else:
                    seconds = source(precision)
                self.best[key] = min(self.best.get(key, math.inf), seconds)
                if time.perf_counter() - start > SLOW:
                    self.slow.add(key)

    def time(self, timing: Timing, precision: str) -> float:
        return self.best[timing.source, precision] / timing.count


def cells_of(row: Row, watch: Stopwatch) -> list[str]:
    targets = row.target if isinstance(row.target, tuple) else (row.target, row.target)
    wanted = ", ".join(f"{target:g}×" for target in dict.fromkeys(targets))
    names = ", ".join(other.name for other in row.others())
    cells = [row.label, names, f"{'≤' if row.is_cost else '≥'} {wanted}"]
    unit = 1e9 if row.unit == "ns" else 1e3
    floors = []
    for precision, target in zip(PRECISIONS, targets, strict=True):
        ours, *others = (watch.time(timing, precision) for timing in (row.ours, *row.others()))
        other = min(others)
        ratio = ours / other if row.is_cost else other / ours
        mark = "" if (ratio <= target if row.is_cost else ratio >= target) else "**"
        if math.isfinite(other):
            theirs = ", ".join(figure(seconds * unit) for seconds in others)
            times = f"{figure(ours * unit)} / {theirs} {row.unit}"
            cells += [times, f"{mark}{figure(ratio)}×{mark}"]
        else:
            cells += [f"{figure(ours * unit)} {row.unit} / fails", ""]
        if row.floor:
            floors.append(f"{figure(ours / watch.time(row.floor, precision))}×")
    return [*cells, f"{row.floor.name}: {', '.join(floors)}" if row.floor else ""]


def main() -> None:
    options = parse_options(__doc__)
    replays = (*round_rows(), *compiled_rows(options.program), *command_rows(options.program))
    every = (*normaliser_rows(), *replays, *transport_rows(), *thread_rows())
    rows = [row for row in every if re.search(options.only, row.case or str(row.ours.source))]
    watch = Stopwatch(options.program)
    for sweep in range(SWEEPS):
        print(f"==> Sweep {sweep + 1} of {SWEEPS}", file=sys.stderr)
        watch.sweep(rows)
    print("| job | against | target | f32 times | f32 ratio | f64 times | f64 ratio | × floor |")
    print("|---|---|---|---|---|---|---|---|")
    for row in rows:
        print("|", " | ".join(cells_of(row, watch)), "|")


if __name__ == "__main__":
    main()
