"""Times learner sets beside their floors and their peers, and prints Markdown tables."""

import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from compare import PRECISIONS, figure, parse_options, time_bregot, time_peer

if TYPE_CHECKING:
    from learner_peers import Peer

SHAPE = 5  # The place of the shape in a case's name.
RATE = 0.001
MILLION = 10**6


@dataclass(frozen=True)
class Row:
    label: str
    case: str  # For bregot_bench.
    peer: str
    target: str = ""
    other: str = ""  # A case of bregot's own that is the peer, or part of it.


def case_name(precision: str, call: str, rounds: int, learners: int, kind: str = "linear") -> str:
    return f"learners/cpu/{precision}/{kind}/{RATE}/{rounds}x64x{learners}/{call}"


def shape_of(case: str) -> tuple[int, ...]:
    return tuple(map(int, case.split("/")[SHAPE].split("x")))


def all_rows() -> Iterator[Row]:
    """Every ratio is the peer's time over bregot's, so "within 1.5 times" is the target 0.67."""
    for precision in PRECISIONS:
        replay = case_name(precision, "replay", 32, MILLION)
        ready = f"replay/cpu/{precision}/kl/{RATE}/32x1x{MILLION}"
        yield Row("`replay`", replay, "products and a ready table", "0.67", ready)
        yield Row("`replay`", replay, "NumPy loop", "3")
        update = case_name(precision, "update", 8, MILLION)
        yield Row("`update`", update, "reading the parameters", "0.67")
        yield Row("`update`", update, "NumPy loop")
        play = case_name(precision, "play", 8, MILLION)
        yield Row("`forecast` and `update`", play, "reading the parameters", "0.67")
    replay = case_name("f32", "replay", 32, MILLION)
    for learners in (10**5, 10**7):
        case = case_name("f32", "replay", 32, learners)
        yield Row("`replay`", case, "p = 10⁶, scaled", "", replay)
    for kind in ("logistic", "multiclass", "stumps", "sparse"):
        case = case_name("f32", "replay", 32, MILLION, kind)
        yield Row(f"`replay`, {kind}", case, "linear models", "", replay)
    summary = case_name("f32", "summary", 8, MILLION)
    yield Row("3 quantiles, mean and sample size", summary, "reading the parameters")


@lru_cache(maxsize=1)
def peer_for(shape: tuple[int, ...], precision: str) -> "Peer":
    from learner_peers import Peer  # Here, so that this process is small in `peak_bytes`.

    return Peer(shape, precision)


def peer_time(row: Row, ours: dict[str, float]) -> float:
    _, _, precision, *_, call = row.case.split("/")
    shape = shape_of(row.case)
    if row.other.startswith("learners"):
        return ours[row.other] * shape[-1] / shape_of(row.other)[-1]
    peer = peer_for(shape, precision)
    if row.other:
        return time_peer(peer.products(), 1) + ours[row.other]
    if row.peer.endswith("loop"):
        return time_peer(peer.rounds(RATE, shape[0] if call == "replay" else 1), 1)
    return min(time_peer(job, 1) for job in peer.reads())


def peak_bytes(program: str, case: str) -> int:
    """The most memory that a process uses for the case."""
    command = [program, "--benchmark_min_time=0.05", case]
    # The child's peak starts from its parent's, so the caller must still be small.
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode != 0:
        raise SystemExit(f"{case} failed")
    return 1024 * usage.ru_maxrss


def print_memory(program: str, only: str) -> None:
    shapes = ((32, MILLION), (320, MILLION))
    cases = [case_name("f32", "replay", *shape) for shape in shapes]
    cases = [case for case in cases if re.search(only, case)]
    if not cases:
        return
    print("\n| replay in f32 | parameters, MB | peak, MB | values a learner beyond them |")
    print("|---|---|---|---|")
    idle = peak_bytes(program, case_name("f32", "replay", 32, 100))
    for case in cases:
        rounds, features, learners = shape_of(case)
        peak = peak_bytes(program, case) - idle
        cells = [f"{rounds} × {features} × {learners}", f"{4e-6 * features * learners:.0f}"]
        cells += [f"{1e-6 * peak:.0f}", f"{peak / (4 * learners) - features:.0f}"]
        print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    options = parse_options(__doc__)
    rows = [row for row in all_rows() if re.search(options.only, row.case)]
    cases = list(dict.fromkeys(case for row in rows for case in (row.case, row.other) if case))
    if not rows:
        return
    print_memory(options.program, options.only)
    ours = time_bregot(options.program, cases)
    print("\n| job | T × d × p | precision | peer | ms a round: bregot / peer | ratio | target |")
    print("|---|---|---|---|---|---|---|")
    for row in rows:
        own, theirs = ours[row.case], peer_time(row, ours)
        words = row.case.split("/")
        scale = 1e3 / shape_of(row.case)[0]
        cells = [row.label, words[SHAPE].replace("x", " × "), words[2], row.peer]
        cells += [f"{figure(scale * own)} / {figure(scale * theirs)}", f"{figure(theirs / own)}×"]
        print("|", " | ".join([*cells, row.target and f"{row.target}×"]), "|", flush=True)


if __name__ == "__main__":
    main()
