"""Checks what nvcc and ptxas make of every kernel for an H100, with no GPU."""

import argparse
import hashlib
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

import networkx


class Limits(NamedTuple):
    stack: int = 1024  # Bytes. A larger one makes the driver wait, and regrow local memory.
    spills_in_loops: int = 0


class Resources(NamedTuple):
    """A thread's, with the functions that the kernel calls. Spills count loads and stores."""

    registers: int
    stack: int
    spills: int
    spills_in_loops: int


# The kernels that are over the limits, with their present figures. * stands for any text.
CEILINGS: dict[str, Limits] = {
    "in_memory<Extended<*GridTeam*": Limits(stack=1664),
    # These are held to few registers, so that more warps fit.
    "in_memory<Variant<NormaliseJob<float>, (Form)5*GridTeam*": Limits(spills_in_loops=1),
    "in_memory<Variant<RoundsJob<float>, (Form)0*GridTeam*": Limits(spills_in_loops=50),
    "in_memory<Variant<RoundsJob<float>, (Form)6*GridTeam*": Limits(spills_in_loops=116),
    "in_registers<Plain<*(Form)6*BlockGroup*": Limits(spills_in_loops=1),
    "in_registers<Plain<*(Form)6*WarpGroup*": Limits(spills_in_loops=39),
    "in_registers<Variant<NormaliseJob<float>, (Form)5*": Limits(spills_in_loops=14),
    "in_registers<Variant<NormaliseJob<float>, (Form)6, true, true*": Limits(spills_in_loops=1),
    "long_rounds<float>": Limits(spills_in_loops=233),  # Between the passes, and in none.
    "quantiles<float>": Limits(spills_in_loops=23),
    "summarise_rounds<float, WarpGroup*": Limits(spills_in_loops=1),
    # These have all 255.
    "meta_rounds<float, GridGroup*": Limits(spills_in_loops=215),
    "meta_rounds<float, WarpGroup*": Limits(spills_in_loops=1),
}

CACHE_FORMAT = 1  # Raise it when `resources_of` counts differently.
MASKED_LOAD = re.compile(r'used_bytes_mask (\w+)";\s*ld\S*\.[busf](\d+)\s+\{([^}]*)\}')
SPILL = '(*"SpillRefill"*)'  # nvdisasm's mark, which other accesses to the stack lack.
JUMP = re.compile(r"\b(BRA|BRX|CALL)\b")
# Without a predicate, control never goes from these to the next instruction.
DEAD_END = re.compile(r"\*/\s+(BRA\s+`|(BRX|EXIT|RET)\b(?!\S* !?U?P\d))")
LABEL = re.compile(r"\.L_x_\d+")


def output_of(*command: str | Path, folder: str | None = None) -> str:
    done = subprocess.run(
        command,
        check=False,
        text=True,
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if done.returncode != 0:
        raise SystemExit(f"{command[0]} failed:\n{done.stdout[-2000:]}")
    return done.stdout


def readable(symbol: str) -> str:
    name = output_of("c++filt", "--no-params", symbol).strip().replace(" >", ">")
    return re.sub(r"bregot::detail::(gpu::)?|\(anonymous namespace\)::", "", name)


def wrong_masks(ptx: str) -> Iterator[str]:
    """nvcc 13.0 can merge loads of neighbouring flags, and mark a byte that is used as unused."""
    for function in re.split(r"^\.(?:visible |weak )?\.?(?:entry|func) ", ptx, flags=re.MULTILINE):
        for mask, bits, targets in MASKED_LOAD.findall(function):
            size = int(bits) // 8
            for place, register in enumerate(targets.split(", ")):
                marked = int(mask, 0) >> place * size & (1 << size) - 1
                if not marked and len(re.findall(rf"{register}\b", function)) > 1:
                    name = readable(function.partition("(")[0])
                    yield f"{name} uses {register}, which its load marks as unused"


def spills_in_loops(function: str) -> int:
    """Those that lie on a cycle of the function's own control flow."""
    if SPILL not in function:
        return 0
    lines = function.splitlines()
    labels = {line.removesuffix(":"): k for k, line in enumerate(lines) if LABEL.match(line)}
    flow = networkx.DiGraph()
    for k, line in enumerate(lines):
        if not DEAD_END.search(line):
            flow.add_edge(k, k + 1)
        if JUMP.search(line):
            flow.add_edges_from((k, labels[to]) for to in LABEL.findall(line) if to in labels)
    cycles = (part for part in networkx.strongly_connected_components(flow) if len(part) > 1)
    return sum(SPILL in lines[k] for cycle in cycles for k in cycle)


def resources_of(symbol: str, report: str, listing: str) -> Resources:
    own = report.partition(f"Function properties for {symbol}\n")[2]
    own = own.partition("Function properties for")[0]
    stack = max(map(int, re.findall(r"(\d+) bytes (?:stack frame|cumulative stack)", own)))
    # A kernel's section holds its own copy of each function that it calls.
    code = listing.partition(f"\n.text.{symbol}:")[2].partition("\n\t.section")[0]
    if not code:
        raise SystemExit(f"nvdisasm shows no code for {readable(symbol)}")
    in_loops = sum(map(spills_in_loops, re.split(r"^\$.*:$", code, flags=re.MULTILINE)))
    return Resources(int(re.findall(r"Used (\d+)", own)[0]), stack, code.count(SPILL), in_loops)


def measure(module: Path, symbols: list[str], cache: Path) -> list[Resources]:
    """ptxas takes up to a minute for an object, so its results are kept."""
    tools = output_of("ptxas", "--version"), CACHE_FORMAT
    key = hashlib.sha256(module.read_bytes() + repr((symbols, tools)).encode())
    kept = cache / f"{key.hexdigest()}.json"
    if not kept.exists():
        cubin, entries = module.with_suffix(".cubin"), ",".join(symbols)
        report = output_of("ptxas", "-arch=sm_90", "-v", "--entry", entries, module, "-o", cubin)
        listing = output_of("nvdisasm", "--print-code", cubin)
        if re.search(r" [1-9]\d* bytes spill", report) and SPILL not in listing:
            raise SystemExit("ptxas reports spills that nvdisasm does not mark; use CUDA 13")
        kept.write_text(json.dumps([resources_of(symbol, report, listing) for symbol in symbols]))
    return [Resources(*figures) for figures in json.loads(kept.read_text())]


def excesses(name: str, found: Resources) -> Iterator[str]:
    limits = next((own for glob, own in CEILINGS.items() if fnmatch(name, glob)), Limits())
    if found.stack > limits.stack:
        yield f"{name} has a stack of {found.stack} bytes, over {limits.stack}"
    if found.spills_in_loops > limits.spills_in_loops:
        yield f"{name} has {found.spills_in_loops} spills in loops, over {limits.spills_in_loops}"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the path of libbregot_cuda.so")
    parser.add_argument("--cache", type=Path, required=True, help="a folder for ptxas's results")
    parser.add_argument(
        "--all", action="store_true", help="also the float kernels' twins in double"
    )
    parser.add_argument("--only", default="", help="a regular expression for the kernels to keep")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    options.cache.mkdir(parents=True, exist_ok=True)
    faults: list[str] = []
    with tempfile.TemporaryDirectory() as folder:
        output_of("cuobjdump", "-xptx", "all", options.library.resolve(), folder=folder)
        symbols: dict[Path, list[str]] = {}
        # The largest first, so that the cores finish together.
        for module in sorted(Path(folder).glob("*.ptx"), key=lambda path: -path.stat().st_size):
            ptx = module.read_text()
            faults += wrong_masks(ptx)
            symbols[module] = re.findall(r"\.entry (\w+)", ptx)
        names = {symbol: readable(symbol) for own in symbols.values() for symbol in own}
        if not names:
            raise SystemExit(f"{options.library} has no PTX")
        twins = {name.replace("float", "double") for name in names.values() if "float" in name}

        def is_chosen(symbol: str) -> bool:
            name = names[symbol]
            return (options.all or name not in twins) and bool(re.search(options.only, name))

        def rows_of(module: Path) -> list[tuple[str, Resources]]:
            chosen = list(filter(is_chosen, symbols[module]))
            found = measure(module, chosen, options.cache) if chosen else []
            return [(names[symbol], own) for symbol, own in zip(chosen, found, strict=True)]

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            rows = sorted({row for own in pool.map(rows_of, symbols) for row in own})
    print("| kernel | registers | stack, bytes | spills | spills in loops |\n|---|---|---|---|---|")
    for name, found in rows:
        print(f"| `{name}` |", " | ".join(map(str, found)), "|")
        faults += excesses(name, found)
    for glob in CEILINGS:
        if not any(fnmatch(name, glob) for name in names.values()):
            faults.append(f"CEILINGS has {glob}, which is no kernel")
    if faults:
        raise SystemExit("\n".join(faults))


if __name__ == "__main__":
    main()
