"""Times the jobs that a GPU is for beside their peers and the CPU, and prints a Markdown table."""

import argparse
import multiprocessing
import os
import re
import subprocess
import sys
import traceback
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from array_libraries import Jax, Library, Torch
from case_arrays import printed, require_agreement
from compare import figure, time_bregot, time_peer
from jobs import ALL_CORES, BEST_PEER, ONE_THREAD, ROWS, Row

COMPILERS = (Jax, Torch)
BREGOT = "bregot"
PEERS = (*(kind.name for kind in COMPILERS), ALL_CORES)
CORES = len(os.sched_getaffinity(0))
TABLE = re.compile(r"(?<=<!-- jobs -->\n).*(?=<!-- end of jobs -->)", re.DOTALL)
Failures = set[tuple[Row, str]]  # With the column's name.


def say(message: str) -> None:
    print("==>", message, file=sys.stderr, flush=True)


def installed(device: str) -> Iterator[Library]:
    for kind in COMPILERS:
        try:
            yield kind(device)
        except (ImportError, RuntimeError) as error:
            say(f"No peers in {kind.name}: {error}")


def runs(row: Row, library: Library) -> bool:
    return row.in_torch or not isinstance(library, Torch)


def agrees(program: str, index: int, kind: type[Library], device: str) -> bool:
    """Whether a peer, compiled as it is timed, matches bregot on the CPU at a small size."""
    row, case = ROWS[index], ROWS[index].case("cpu", small=True)
    assert row.peer is not None
    try:
        library = kind(device)
        theirs = library.on_host(row.peer(library, printed(program, "--inputs", case))())
        require_agreement(kind.name, case, theirs, printed(program, "--results", case))
    except Exception:
        traceback.print_exc()
        return False
    say(f"{kind.name} agrees with {case}")
    return True


def check_peers(program: str, rows: list[Row], libraries: list[Library], device: str) -> Failures:
    """Side by side, since most of the time goes into compiling."""
    pairs = [(row, one) for one in libraries for row in rows if row.peer and runs(row, one)]
    with ProcessPoolExecutor(max(CORES // 2, 1), multiprocessing.get_context("spawn")) as pool:
        checks = [
            pool.submit(agrees, program, ROWS.index(row), type(library), device)
            for row, library in pairs
        ]
    return {
        (row, one.name)
        for (row, one), check in zip(pairs, checks, strict=True)
        if not check.result()
    }


def time_peers(
    program: str, row: Row, small: bool, libraries: list[Library], failures: Failures
) -> dict[str, float]:
    """By library, and under `row.against` the floor's best time. Adds to `failures`."""
    times: dict[str, float] = {}
    if not libraries or not (row.peer or row.floor):
        return times
    inputs = printed(program, "--inputs", row.case("cpu", small))
    for library in libraries:
        for name, peer in ((library.name, row.peer), (row.against, row.floor)):
            if not peer or not runs(row, library) or (row, library.name) in failures:
                continue
            try:
                job = peer(library, inputs)
                job()
                times[name] = min(time_peer(job, 0.2), times.get(name, float("inf")))
                del job
            except Exception:  # A card may lack the memory, which must not cost the other rows.
                traceback.print_exc()
                failures.add((row, library.name))
    return times


def time_own(options: argparse.Namespace, row: Row, failures: Failures) -> dict[str, float]:
    """bregot's times by column, each from a process of its own. Adds to `failures`."""
    devices = {BREGOT: options.device, ALL_CORES: f"cpu:{CORES}"}
    if row.against == ONE_THREAD:
        devices[ONE_THREAD] = "cpu:1"
    times = {}
    for name, device in devices.items():
        case, calls = row.case(device, options.small), 5 if name == BREGOT else 2
        try:
            times[name] = time_bregot(options.program, [case], calls, restart=True)[case]
            say(f"{case} takes {figure(1e3 * times[name])} ms")
        except subprocess.CalledProcessError:
            failures.add((row, name))
    return times


def line_of(row: Row, small: bool, times: dict[str, float], failures: Failures) -> str:
    def cell(name: str) -> str:
        if (row, name) in failures:
            return "fails"
        return figure(1e3 * times[name]) if name in times else ""

    shape = " × ".join(f"{extent:,}" for extent in (row.small if small else row.shape))
    cells = [row.label, shape, *map(cell, (BREGOT, *PEERS))]
    rivals = PEERS if row.against == BEST_PEER else (row.against,)
    has_column = set(rivals) <= set(PEERS)
    cells.append(
        row.against if has_column else f"{row.against}: {cell(row.against) or 'not timed'}"
    )
    known = [times[name] for name in rivals if name in times]
    if known and BREGOT in times:
        ratio = min(known) / times[BREGOT]
        mark = "**" * (ratio < row.target)
        cells.append(f"{mark}{figure(ratio)}×{mark}")
    else:
        cells.append("")
    return f"| {' | '.join(cells)} | {row.target:.2g}× |"


def caption(device: str, libraries: list[Library], commit: str) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = f"{CORES} threads of {model[1] if model else 'the CPU'}"
    card = "the CPU in place of a card"
    if device == "cuda":
        query = ["nvidia-smi", "--id=0", "--query-gpu=name,driver_version", "--format=csv,noheader"]
        card = subprocess.check_output(query, text=True).strip().replace(", ", " with driver ")
    peers = "".join(f", {library.name} {library.version()}" for library in libraries)
    return f"Timings of commit {commit} on {card}, beside {processor}{peers}. Times are ms."


def table(
    options: argparse.Namespace, rows: list[Row], libraries: list[Library], failures: Failures
) -> Iterator[str]:
    # bregot first, while no peer holds the card's memory.
    own = {row: time_own(options, row, failures) for row in rows}
    yield caption(options.device, libraries, options.commit)
    yield ""
    yield f"| job | shape | {' | '.join((BREGOT, *PEERS))} | against | ratio | target |"
    yield "|---|---|---|---|---|---|---|---|---|"
    for row in rows:
        times = own[row] | time_peers(options.program, row, options.small, libraries, failures)
        yield line_of(row, options.small, times, failures)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("program", help="the path of bregot_bench")
    add("--device", choices=("cpu", "cuda"), default="cuda", help="of bregot and the peers")
    add("--small", action="store_true", help="take the small shapes, to try this script out")
    add("--commit", default="unknown", help="for the caption")
    rows = parser.add_mutually_exclusive_group()
    rows.add_argument("--only", default="", help="a regular expression for the cases to keep")
    rows.add_argument("--manual", type=Path, help="a page whose table is to be replaced")
    untimed = parser.add_mutually_exclusive_group().add_argument
    untimed("--check", action="store_true", help="only check the peers, in NumPy too")
    untimed("--rehearse", action="store_true", help="only run bregot's cases once, small")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    rows = [row for row in ROWS if re.search(options.only, row.case(options.device))]
    if not rows:
        raise SystemExit(f"No case matches {options.only}")
    if options.manual and not TABLE.search(options.manual.read_text()):
        raise SystemExit(f"{options.manual} has no place for the table")
    if options.rehearse:
        cases = dict.fromkeys(row.case(options.device, small=True) for row in rows)
        subprocess.run([options.program, "--once", *cases], check=True)
        return
    libraries = [*[Library("cpu")] * options.check, *installed(options.device)]
    failures = check_peers(options.program, rows, libraries, options.device)
    if not options.check:
        text = ""
        for line in table(options, rows, libraries, failures):
            print(line, flush=True)
            text += line + "\n"
        if options.manual:
            options.manual.write_text(TABLE.sub(lambda _: text, options.manual.read_text()))
    if failures:
        raise SystemExit("\n".join(f"{name} failed: {row.label}" for row, name in failures))


if __name__ == "__main__":
    main()
