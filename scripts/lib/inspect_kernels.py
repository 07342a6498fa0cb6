"""Checks what nvcc made of the kernels, with no GPU: registers and spills, and its load masks."""

import argparse
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

NORMALISE = r"Variant<NormaliseJob<float>, \(Form\){}, false, false>"
ROUNDS = r"Variant<RoundsJob<float>, \(Form\)0, true, false>"
# Patterns for the names of the hot kernels in float.
HOT = {
    "`kl` normaliser, `warp`": f"in_registers<{NORMALISE.format(0)}",
    "`kl` normaliser, `shared`": f"{NORMALISE.format(0)}, SharedTeam",
    "`kl` normaliser, `grid`": f"{NORMALISE.format(0)}, GridTeam",
    "`euclidean` normaliser, `warp`": f"in_registers<{NORMALISE.format(1)}",
    "`euclidean` normaliser, `shared`": f"{NORMALISE.format(1)}, SharedTeam",
    "plain `kl` rounds, `warp`": f"Plain<{ROUNDS} >, WarpGroup",
    "plain `kl` rounds, `block`": f"Plain<{ROUNDS} >, BlockGroup",
    "`kl` rounds, `shared`": f"in_memory<{ROUNDS}, SharedTeam",
    "learner sets' product": "sets::multiply<float>",
    "variational rounds, `warp`": "variational_in_warps<float, false>",
}
MASKED_LOAD = re.compile(r'used_bytes_mask (\w+)";\s*ld\S*\.[busf](\d+)\s+\{([^}]*)\}')


def output_of(*command: str | Path, folder: str | None = None) -> str:
    return subprocess.run(
        command, check=True, text=True, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ).stdout


def readable(symbol: str) -> str:
    return re.sub(r"bregot::detail::(gpu::)?", "", output_of("c++filt", symbol).strip())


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


def resources(ptxas: Path, module: Path, symbol: str) -> tuple[int, int]:
    """A thread's registers and bytes of spill stores, on an H100."""
    cubin = module.with_suffix(".cubin")
    report = output_of(ptxas, "-arch=sm_90", "-v", "--entry", symbol, module, "-o", cubin)
    own = report.partition(f"Function properties for {symbol}")[2]
    spills, registers = re.findall(r"(\d+) (?:registers|bytes spill stores)", own)[:2]
    return int(registers), int(spills)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the path of libbregot_cuda.so")
    parser.add_argument("--cuobjdump", type=Path, default="cuobjdump")
    parser.add_argument("--ptxas", type=Path, default="ptxas")
    options = parser.parse_args()
    faults: list[str] = []
    with tempfile.TemporaryDirectory() as folder:
        output_of(options.cuobjdump, "-xptx", "all", options.library.resolve(), folder=folder)
        kernels: dict[str, tuple[Path, str]] = {}
        for module in Path(folder).glob("*.ptx"):
            ptx = module.read_text()
            faults += wrong_masks(ptx)
            kernels |= {readable(s): (module, s) for s in re.findall(r"\.entry (\w+)", ptx)}
        print("| kernel | registers | bytes of spill stores |\n|---|---|---|")
        for label, pattern in HOT.items():
            found = [kernel for name, kernel in kernels.items() if re.search(pattern, name)]
            if len(found) != 1:
                faults.append(f"{label}: {len(found)} kernels match {pattern}")
                continue
            registers, spills = resources(options.ptxas, *found[0])
            print(f"| {label} | {registers} | {spills} |")
            if spills:
                faults.append(f"{label} spills {spills} bytes")
    if faults:
        raise SystemExit("\n".join(faults))


if __name__ == "__main__":
    main()
