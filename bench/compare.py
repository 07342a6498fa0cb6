"""Times bregot beside its peers, case by case in one run, and prints a Markdown table."""

import argparse
import json
import math
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

Shape = tuple[int, ...]
PRECISIONS = ("f32", "f64")


@dataclass(frozen=True)
class Row:
    label: str
    case: str  # For bregot_bench, with {} for the precision.
    shape: Shape
    peer: str
    target: str = ""


def normaliser_row(
    device: str, divergence: str, shape: Shape, peer: str, target: str = "", method: str = ""
) -> Row:
    # entmax of scores x is tsallis:q of q x, so this gives both sides the same problem.
    deviation = max(exponent(divergence), 1)
    case = f"normalise/{device}/{{}}/{divergence}/{method or 'automatic'}/{text(shape)}/{deviation}"
    return Row(f"`{divergence}` {method}".strip(), case, shape, peer, target)


def rounds_row(device: str, job: str, rate: str, shape: Shape, peer: str, target: str = "") -> Row:
    case = f"{job}/{device}/{{}}/kl/{rate}/{text(shape)}"
    return Row(f"`leader` {job}, rate {rate}", case, shape, peer, target)


def exponent(divergence: str) -> float:
    return 2 if divergence == "euclidean" else float(divergence.partition(":")[2] or 1)


def text(shape: Shape) -> str:
    return "x".join(map(str, shape))


def cpu_rows() -> Iterator[Row]:
    """What compare_targets.py leaves out."""
    yield normaliser_row("cpu", "euclidean", (4096, 1024), "sparsemax", method="bisection")
    for divergence in ("kl", "euclidean", "tsallis:1.25"):
        yield normaliser_row("cpu", divergence, (1, 1 << 24), "torch.softmax(out=)")
    yield rounds_row("cpu", "update", "0.01", (1000, 1, 1000), "NumPy loop")


def cuda_rows(tiny: bool) -> Iterator[Row]:
    # 1 GiB of floats in each regime: warp, block, shared memory and grid.
    for learners in (256, 4096, 16384, 1 << 24):
        shape = (2, min(learners, 60000)) if tiny else ((1 << 28) // learners, learners)
        row = partial(normaliser_row, "cuda", shape=shape)
        on_chip = "0.85" if learners < 1 << 24 else ""
        yield row("kl", peer="copy", target=on_chip)
        yield row("kl", peer="torch.softmax", target="1")
        yield row("euclidean", peer="copy", target=on_chip)
        yield row("tsallis:1.25", peer="PyTorch bisection", target="20")
        yield row("tsallis:1.25", peer="PyTorch bisection", method="bisection")
    for sizes in ((1000, 1, 1000), (256, 8192, 128), (256, 1024, 1024), (16, 1, 1 << 24)):
        table = (2, min(sizes[1], 2), min(sizes[2], 9000)) if tiny else sizes
        yield rounds_row("cuda", "replay", "0.01", table, "eager PyTorch loop", "100")
        yield rounds_row("cuda", "update", "0.01", table, "eager PyTorch loop")


def peer_job(row: Row, precision: str, device: str) -> Callable[[], object]:
    import peers  # Here, so that a rehearsal needs no PyTorch.

    divergence, setting = row.case.split("/")[3:5]
    if row.peer == "NumPy loop":
        return peers.numpy_rounds(
            row.shape, precision, None if setting == "auto" else float(setting)
        )
    if row.peer == "eager PyTorch loop":
        return peers.torch_rounds(row.shape, precision, float(setting), device)
    return peers.normaliser(row.peer, exponent(divergence), row.shape, precision, device)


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


def cases_of(rows: list[Row]) -> list[str]:
    return list(dict.fromkeys(row.case.format(name) for row in rows for name in PRECISIONS))


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def print_table(program: str, rows: list[Row], device: str) -> None:
    import torch

    torch.set_num_threads(1)
    on_gpu = device == "cuda"
    name = torch.cuda.get_device_name() if on_gpu else "one CPU thread"
    unit, per = ("ms", "the whole job") if on_gpu else ("ns", "each score or learner-round")
    print(f"{name}, PyTorch {torch.__version__}. {unit} for {per}: bregot / peer.\n")
    print(f"| job | shape | peer | f32 {unit} | f32 ratio | f64 {unit} | f64 ratio | target |")
    print("|---|---|---|---|---|---|---|---|")
    # A GPU is steady and slow to start. A CPU's speed drifts, so there the two sides take turns.
    ours = time_bregot(program, cases_of(rows)) if on_gpu else {}
    for row in rows:
        cells = [row.label, text(row.shape).replace("x", " × "), row.peer]
        for precision in PRECISIONS:
            case = row.case.format(precision)
            if case not in ours:
                ours |= time_bregot(program, [case])
            theirs = time_peer(peer_job(row, precision, device), 0.1 if on_gpu else 0.5)
            each = 1e3 if on_gpu else 1e9 / math.prod(row.shape)
            cells.append(f"{figure(ours[case] * each)} / {figure(theirs * each)}")
            cells.append(f"{figure(theirs / ours[case])}×")
        print("|", " | ".join([*cells, row.target and f"{row.target}×"]), "|", flush=True)


def parse_options(description: str | None) -> argparse.Namespace:
    """What every comparison takes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("program", help="the path of bregot_bench")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--only", default="", help="a regular expression for the cases to keep")
    parser.add_argument(
        "--rehearse", action="store_true", help="run bregot's CUDA cases once, tiny and untimed"
    )
    return parser.parse_args()


def main() -> None:
    options = parse_options(__doc__)
    on_gpu = options.rehearse or options.device == "cuda"
    rows = cuda_rows(options.rehearse) if on_gpu else cpu_rows()
    kept = [row for row in rows if re.search(options.only, row.case)]
    if options.rehearse:
        subprocess.run([options.program, "--once", *cases_of(kept)], check=True)
    else:
        print_table(options.program, kept, options.device)


if __name__ == "__main__":
    main()
