"""Times many short series on one CPU thread, and one long replay on two. Prints Markdown tables."""

import math
import re
from functools import partial

import numba_peers
from case_arrays import printed, require_agreement
from compare import PRECISIONS, figure, parse_options, text, time_bregot, time_peer

SERIES = (200, 3000, 10)
LONG = (20_000, 1, 1000)
RATE = 0.01  # At the automatic rate one thread runs a replay.
SWEEPS = 3  # A machine's speed drifts, so the cases take turns, and each one's best time counts.
NUMBA = "a numba loop"
LEADER = "`leader`"
CASES = {
    LEADER: "kl/auto/{}",
    "`ml-poly`": "ml-poly/auto/{}",
    "`leader`, with a budget": "auto/auto/{}/0.2",
    "A bandit": "auto/auto/{}/bandit",
    "`auto`": "auto/auto/{}",
}
# A case, what it is set against, and the target: a speed-up under ≥, and a cost under ≤.
SERIES_ROWS = (
    ("`ml-poly`", NUMBA, "≥ 1.5×"),
    ("`leader`, with a budget", LEADER, "≤ 8×"),
    ("A bandit", LEADER, "≤ 8×"),
    ("`auto`", LEADER, ""),
)


def series_case(label: str, precision: str, shape: tuple[int, ...] = SERIES) -> str:
    return f"replay/cpu/{precision}/{CASES[label].format(text(shape))}"


def best_times(program: str, cases: list[str]) -> dict[str, float]:
    sweeps = [time_bregot(program, cases, 2, restart=True) for _ in range(SWEEPS)]
    return {case: min(sweep[case] for sweep in sweeps) for case in cases}


def time_numba(program: str, precision: str) -> float:
    small = series_case("`ml-poly`", precision, (40, 4, SERIES[2]))
    theirs = numba_peers.ml_poly(printed(program, "--inputs", small))
    require_agreement(NUMBA, small, theirs, printed(program, "--results", small))
    inputs = printed(program, "--inputs", series_case("`ml-poly`", precision))
    return time_peer(partial(numba_peers.ml_poly, inputs), 0.5, 0)


def cells(own: float, other: float, target: str) -> list[str]:
    ratio = other / own if target.startswith("≥") else own / other
    return [f"{figure(own)} / {figure(other)}", f"{figure(ratio)}×"]


def print_series(program: str, only: str) -> None:
    rows = [row for row in SERIES_ROWS if re.search(only, series_case(row[0], "f32"))]
    if not rows:
        return
    labels = [label for label in CASES if any(label in row for row in rows)]
    each = 1e9 / math.prod(SERIES)
    times = {}
    for precision in PRECISIONS:
        best = best_times(program, [series_case(label, precision) for label in labels])
        times[precision] = dict(zip(labels, best.values(), strict=True))
        if any(NUMBA in row for row in rows):
            times[precision][NUMBA] = time_numba(program, precision)
    print(f"\n{text(SERIES).replace('x', ' × ')}, in ns for each learner-round.\n")
    print("| rule | against | f32 ns | f32 ratio | f64 ns | f64 ratio | target |")
    print("|---|---|---|---|---|---|---|")
    for label, other, target in rows:
        row = [label, other]
        for best in times.values():
            row += cells(best[label] * each, best[other] * each, target)
        print("|", " | ".join([*row, target]), "|", flush=True)


def print_long_replay(program: str, only: str) -> None:
    def case(precision: str, threads: int) -> str:
        return f"replay/cpu:{threads}/{precision}/kl/{RATE}/{text(LONG)}/losses"

    if not re.search(only, case("f32", 2)):
        return
    print(f"\n{text(LONG).replace('x', ' × ')} on losses, in ms on 2 threads / on 1.\n")
    print("| `leader` at the rate | f32 ms | f32 ratio | f64 ms | f64 ratio | target |")
    print("|---|---|---|---|---|---|")
    target = "≥ 1.6×"
    row = [str(RATE)]
    for precision in PRECISIONS:
        two, one = best_times(program, [case(precision, threads) for threads in (2, 1)]).values()
        row += cells(1e3 * two, 1e3 * one, target)
    print("|", " | ".join([*row, target]), "|", flush=True)


def main() -> None:
    options = parse_options(__doc__)
    print_series(options.program, options.only)
    print_long_replay(options.program, options.only)


if __name__ == "__main__":
    main()
