"""Prints Nsight Compute's counters for the longest kernel of each case, as a Markdown table."""

import argparse
import csv
import subprocess

STALLS = {
    "long_scoreboard": "memory",
    "short_scoreboard": "shared memory, shuffles",
    "barrier": "barriers",
    "membar": "fences",
    "wait": "the last result",
    "math_pipe_throttle": "arithmetic units",
    "no_instruction": "instruction fetches",
    "not_selected": "its turn",
}
STALL = "smsp__average_warps_issue_stalled_{}_per_issue_active.ratio"
TIME = "gpu__time_duration.sum"
COLUMNS = {
    "registers": "launch__registers_per_thread",
    "warps": "sm__warps_active.avg.per_cycle_active",
    "issue %": "smsp__issue_active.avg.pct_of_peak_sustained_active",
    "f64 units %": "sm__pipe_fp64_cycles_active.avg.pct_of_peak_sustained_active",
    "memory %": "dram__throughput.avg.pct_of_peak_sustained_elapsed",
}
TOTALS = {"GB moved": "dram__bytes.sum", "10⁹ warp instructions": "smsp__inst_executed.sum"}

# The jobs of jobs.py, shortened, since Nsight Compute repeats every kernel many times.
CASES = (
    "replay/cuda/f32/auto/auto/100x30000x10",
    "replay/cuda/f32/ml-poly/auto/100x30000x10",
    "replay/cuda/f32/auto/auto/100x30000x10/0.2",
    "replay/cuda/f32/auto/auto/100x30000x10/bandit",
    "learners/cuda/f32/linear/0.01/32x64x1000000/replay",
    "replay/cuda/f32/kl/0.01/100000x1x1000/losses",
    "replay/cuda/f32/kl/auto/4000x1x1000/losses",
    "sinkhorn/cuda/f32/matrix/0.05/256x4096/2",
    "sinkhorn/cuda/f32/clouds/0.2/1x50000/2",
    "step/cuda/f32/zero-one/0.1/4096x256/closed-form",
    "step/cuda/f32/squared/0.05/4096x256/automatic",
    "replay/cuda/f32/ridge:10/auto/4x4096x256",
    "normalise/cuda/f32/kl/automatic/16x16777216/1",
    "normalise/cuda/f32/euclidean/automatic/16x16777216/1",
)


def number(cell: str) -> float:
    return float(cell.replace(",", "").replace("n/a", "nan"))


def longest_kernel(program: str, case: str) -> dict[str, float]:
    metrics = [TIME, *COLUMNS.values(), *TOTALS.values(), *map(STALL.format, STALLS)]
    command = ["ncu", "--clock-control=none", "--target-processes=all", "--csv", "--page=raw"]
    command += ["--print-units=base", f"--metrics={','.join(metrics)}", program, "--once", case]
    done = subprocess.run(command, check=False, stdout=subprocess.PIPE, text=True)
    table = [line for line in done.stdout.splitlines() if line.startswith('"')]
    if done.returncode != 0 or not table:
        raise SystemExit(f"ncu failed on {case}:\n{done.stdout[-2000:]}")
    _units, *kernels = csv.DictReader(table)
    counters = ({name: number(row[name]) for name in metrics} for row in kernels)
    return max(counters, key=lambda kernel: kernel[TIME])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of bregot_bench")
    parser.add_argument("cases", nargs="*", default=CASES)
    options = parser.parse_args()
    heads = ["case", "ms", *COLUMNS, *TOTALS, "a warp waits most for"]
    print("\n|", " | ".join(heads), "|\n" + "|---" * len(heads) + "|")
    for case in options.cases:
        kernel = longest_kernel(options.program, case)
        stalls = {reason: kernel[STALL.format(name)] for name, reason in STALLS.items()}
        worst = sorted(stalls, key=stalls.__getitem__, reverse=True)[:2]
        cells = [f"`{case}`", f"{1e-6 * kernel[TIME]:.3g}"]
        cells += [f"{kernel[name]:.0f}" for name in COLUMNS.values()]
        cells += [f"{1e-9 * kernel[name]:.3g}" for name in TOTALS.values()]
        cells.append("; ".join(f"{reason} {stalls[reason]:.1f}" for reason in worst))
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
