"""Times bregot beside its peers, case by case in one run, and prints a Markdown table."""

import argparse
import json
import math
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

Shape = tuple[int, ...]
PRECISIONS = ("f32", "f64")


@dataclass(frozen=True)
class Row:
    label: str
    case: str  # For bregot_bench, with {} for the precision.
    shape: Shape
    peer: str


def normaliser_row(divergence: str, shape: Shape, peer: str, method: str = "") -> Row:
    # entmax of scores x is tsallis:q of q x, so this gives both sides the same problem.
    deviation = max(exponent(divergence), 1)
    case = f"normalise/cpu/{{}}/{divergence}/{method or 'automatic'}/{text(shape)}/{deviation}"
    return Row(f"`{divergence}` {method}".strip(), case, shape, peer)


def exponent(divergence: str) -> float:
    return 2 if divergence == "euclidean" else float(divergence.partition(":")[2] or 1)


def text(shape: Shape) -> str:
    return "x".join(map(str, shape))


def all_rows() -> Iterator[Row]:
    """What compare_targets.py leaves out."""
    yield normaliser_row("euclidean", (4096, 1024), "sparsemax", method="bisection")
    for divergence in ("kl", "euclidean", "tsallis:1.25"):
        yield normaliser_row(divergence, (1, 1 << 24), "torch.softmax(out=)")
    shape = (1000, 1, 1000)
    case = f"update/cpu/{{}}/kl/0.01/{text(shape)}"
    yield Row("`leader` update, rate 0.01", case, shape, "NumPy loop")


def peer_job(row: Row, precision: str) -> Callable[[], object]:
    import forecast_peers  # Here, since the other comparisons need no peer's library.

    divergence, setting = row.case.split("/")[3:5]
    if row.peer == "NumPy loop":
        return forecast_peers.numpy_rounds(row.shape, precision, float(setting))
    import peers

    return peers.normaliser(row.peer, exponent(divergence), row.shape, precision)


def time_peer(job: Callable[[], object], patience: float, long: float = 2) -> float:
    """The best single call in `patience` seconds, and of at least two unless one is `long`."""
    times: list[float] = []
    while sum(times) < (max(long, patience) if len(times) < 2 else patience):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def time_bregot(
    program: str, cases: list[str], calls: int = 0, restart: bool = False
) -> dict[str, float]:
    """For each case, the best of so many single calls, or else of five means."""
    flags = [
        *["--restart"] * restart,
        f"--benchmark_min_time={1e-9 if calls else 0.02}",
        f"--benchmark_repetitions={calls or 5}",
        "--benchmark_format=json",
    ]
    done = subprocess.run([program, *flags, *cases], check=True, stdout=subprocess.PIPE)
    best = dict.fromkeys(cases, math.inf)
    for run in json.loads(done.stdout)["benchmarks"]:
        case = run["run_name"].removesuffix("/real_time")
        if run.get("error_occurred"):
            raise SystemExit(f"{case}: {run['error_message']}")
        if run["run_type"] == "iteration":
            best[case] = min(best[case], run["real_time"] * 1e-9)
    return best


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def print_table(program: str, rows: list[Row]) -> None:
    if any(row.peer != "NumPy loop" for row in rows):
        import torch

        torch.set_num_threads(1)
        print(f"PyTorch {torch.__version__}.", end=" ")
    print("ns for each score or learner-round: bregot / peer.\n")
    print("| job | shape | peer | f32 ns | f32 ratio | f64 ns | f64 ratio |")
    print("|---|---|---|---|---|---|---|")
    # A CPU's speed drifts, so the two sides take turns.
    for row in rows:
        cells = [row.label, text(row.shape).replace("x", " × "), row.peer]
        for precision in PRECISIONS:
            case = row.case.format(precision)
            ours = time_bregot(program, [case])[case]
            theirs = time_peer(peer_job(row, precision), 0.5)
            each = 1e9 / math.prod(row.shape)
            cells += [
                f"{figure(ours * each)} / {figure(theirs * each)}",
                f"{figure(theirs / ours)}×",
            ]
        print("|", " | ".join(cells), "|", flush=True)


def parse_options(description: str | None) -> argparse.Namespace:
    """What every comparison on the CPU takes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("program", help="the path of bregot_bench")
    parser.add_argument("--only", default="", help="a regular expression for the cases to keep")
    return parser.parse_args()


def main() -> None:
    options = parse_options(__doc__)
    print_table(options.program, [row for row in all_rows() if re.search(options.only, row.case)])


if __name__ == "__main__":
    main()
