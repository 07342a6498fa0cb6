"""Times the reading of tables beside pandas.read_csv, and as they grow; prints Markdown tables."""

import json
import re
import resource
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from compare import figure, parse_options

REPEATS = 5


@dataclass(frozen=True)
class Form:
    label: str
    rounds: int
    learners: int
    cell: str = "%.6f"
    dated: bool = False
    options: dict[str, Any] = field(default_factory=dict)  # Of both to_csv and read_csv.
    line_end: str = "\n"


FORMS = (
    Form("6 decimals", 300_000, 10),
    Form("6 decimals", 3_000, 1_000),
    Form("6 decimals", 30, 100_000),
    Form("17 digits", 30_000, 100, "%.17g"),
    Form("0 and 1", 30_000, 100, "%.0f"),
    Form("dates, CRLF", 300_000, 10, "%.2f", dated=True, line_end="\r\n"),
    Form("semicolons, decimal commas", 30_000, 100, options={"sep": ";", "decimal": ","}),
    Form("quoted", 30_000, 100, options={"quoting": 1}),
    Form("UTF-16, tabs", 30_000, 100, options={"sep": "\t", "encoding": "utf-16"}),
)


def write_table(path: Path, form: Form) -> None:
    import pandas as pd

    values = np.random.default_rng(0).random((form.rounds, form.learners))
    frame = pd.DataFrame(values, columns=[f"m{i}" for i in range(form.learners)])
    frame.index = pd.date_range("1990-01-01", periods=form.rounds, freq="h", name="date")
    frame.to_csv(
        path,
        index=form.dated,
        float_format=form.cell,
        lineterminator=form.line_end,
        **form.options,
    )


def measure(*line: str | Path) -> tuple[float, float, bytes]:
    """CPU seconds, peak MiB and output. A child of Python inherits its peak, hence GNU time."""
    before = children_seconds()
    done = subprocess.run(["time", "-f", "%M", *line], check=True, capture_output=True)
    return children_seconds() - before, int(done.stderr.split()[-1]) / 1024, done.stdout


def run_command(programs: Path, table: Path, rounds: int) -> tuple[float, float]:
    options = ("--rate", "0.1", "--threads", "1", "--json")
    seconds, peak, output = measure(programs / "bregot", "run", table, *options)
    if json.loads(output)["rounds"] != rounds:
        raise SystemExit(f"{table} was misread")
    return seconds, peak


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def take_turns(programs: Path, table: Path, form: Form) -> tuple[float, float, float]:
    """The CPU seconds of bregot's reader, of pandas, and of a whole run."""
    import pandas as pd

    ours, _, total = measure(programs / "bregot_read_table", table)
    start = time.process_time()
    frame = pd.read_csv(table, **form.options)
    theirs = time.process_time() - start
    if not np.isclose(float(total), frame.select_dtypes("number").to_numpy().sum(), rtol=1e-10):
        raise SystemExit(f"{form.label}: the two sides read different numbers")
    return ours, theirs, run_command(programs, table, form.rounds)[0]


def print_speed(programs: Path, folder: Path) -> None:
    import pandas as pd

    print(f"\npandas {pd.__version__}. CPU ns a cell, best of {REPEATS}.\n")
    print("| cells | rounds × learners | MB | reader | `read_csv` | ratio | whole run |")
    print("|---|---|---|---|---|---|---|")
    table = folder / "table.csv"
    for form in FORMS:
        write_table(table, form)
        turns = [take_turns(programs, table, form) for _ in range(REPEATS)]
        ours, theirs, whole = np.min(turns, axis=0) * 1e9 / form.rounds / form.learners
        cells = [form.label, f"{form.rounds:,} × {form.learners:,}"]
        cells += map(figure, (table.stat().st_size / 1e6, ours, theirs))
        print(
            "|", " | ".join([*cells, f"{figure(theirs / ours)}×", figure(whole)]), "|", flush=True
        )


def write_long(folder: Path, kind: str, copies: int) -> tuple[Path, int]:
    block = np.random.default_rng(0).random((10_000, 10))
    if kind == "CSV":
        path = folder / "table.csv"
        rows = "".join(",".join(f"{value:.6f}" for value in row) + "\n" for row in block)
        path.write_text(",".join("abcdefghij") + "\n" + rows * copies)
    else:
        path = folder / "table.npy"
        values = np.tile(block, (copies, 1))
        np.save(path, np.asfortranarray(values) if "Fortran" in kind else values)
    return path, copies * len(block)


def print_scaling(programs: Path, folder: Path) -> None:
    print("\n| 10 learners | rounds | CPU s | ratio | peak MiB |")
    print("|---|---|---|---|---|")
    for kind in ("CSV", "`.npy`", "`.npy`, Fortran order"):
        rounds, seconds, peaks = [], [], []
        for copies in (30, 300):
            table, count = write_long(folder, kind, copies)
            best, peak = min(run_command(programs, table, count) for _ in range(REPEATS))
            rounds.append(f"{count:,}")
            seconds.append(best)
            peaks.append(figure(peak))
        cells = [kind, " / ".join(rounds), " / ".join(map(figure, seconds))]
        cells += [f"{figure(seconds[1] / seconds[0])}×", " / ".join(peaks)]
        print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    options = parse_options(__doc__)
    programs = Path(options.program).parent
    with tempfile.TemporaryDirectory() as folder:
        if re.search(options.only, "reading/speed"):
            print_speed(programs, Path(folder))
        if re.search(options.only, "reading/scaling"):
            print_scaling(programs, Path(folder))


if __name__ == "__main__":
    main()
