"""Times the transport solvers and rules beside their peers, and prints a Markdown table."""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass

from compare import figure, parse_options, time_bregot

SHAPE = 5  # The place of the shape in a case's name.


@dataclass(frozen=True)
class Row:
    label: str
    case: str  # For bregot_bench.
    peer: str = ""
    target: str = ""
    other: str = ""  # Where the peer is another case of bregot's own.


def round_rows(device: str) -> Iterator[Row]:
    for precision in ("f32", "f64"):
        for rate in ("0.001", "auto"):
            case = f"replay/{device}/{precision}/{{}}/{rate}/8x1x1000000"
            yield Row(
                f"`transport`, `absolute`, rate {rate}",
                case.format("transport:absolute"),
                "`leader`",
                "0.1" if device == "cpu" else "",
                case.format("kl"),
            )


def cpu_rows() -> Iterator[Row]:
    for precision in ("f32", "f64"):
        case = f"sinkhorn/cpu/{precision}/absolute/0.05/1x2048/100"
        yield Row("100 Sinkhorn iterations, `absolute`", case, "POT `sinkhorn`", "50")
    for cost, alpha, size in (
        ("absolute", "0.05", 1024),
        ("squared", "0.05", 1024),
        ("squared", "0.00001", 2048),
        ("absolute", "0.0001", 8192),
    ):
        case = f"step/cpu/f64/{cost}/{alpha}/1x{size}/automatic"
        yield Row(f"Step, `{cost}`, α = {alpha}", case, "mixsqp", "300" if size == 1024 else "")
    case = "step/cpu/f64/absolute/0.05/1x{}/automatic"
    yield Row(
        "Step, `absolute`, α = 0.05", case.format(10**6), "p = 10⁵", "0.05", case.format(10**5)
    )
    yield from round_rows("cpu")


def cuda_rows() -> Iterator[Row]:
    for shape in ("1x2048", "1x8192", "1024x256"):
        for precision in ("f32", "f64"):
            case = f"sinkhorn/cuda/{precision}/matrix/0.05/{shape}/100"
            yield Row("100 Sinkhorn iterations, `matrix`", case, "PyTorch loop", "2")
    for cost in ("absolute", "squared"):
        case = f"step/{{}}/f64/{cost}/0.05/{{}}x1024/automatic"
        for batch in (1, 256):
            label = f"Step, `{cost}`, α = 0.05"
            yield Row(
                label, case.format("cuda", batch), "one CPU thread", "", case.format("cpu", batch)
            )
    yield from round_rows("cuda")


def time_peer(program: str, row: Row) -> float:
    if row.other:
        return time_bregot(program, [row.other])[row.other]
    import transport_peers  # Here, so that a rehearsal needs no NumPy.

    _, _, precision, cost, alpha, shape, last = row.case.split("/")
    batch, size = map(int, shape.split("x"))
    if row.peer == "mixsqp":
        return transport_peers.mixsqp(cost, float(alpha), size)
    if row.peer == "PyTorch loop":
        return transport_peers.torch_sinkhorn(float(alpha), batch, size, precision, int(last))
    return int(last) * transport_peers.pot_iteration(cost, size, precision)


def tiny(case: str) -> str:
    words = case.split("/")
    *counts, size = map(int, words[SHAPE].split("x"))
    words[SHAPE] = "x".join(map(str, [*(min(count, 2) for count in counts), min(size, 40)]))
    return re.sub("/100$", "/2", "/".join(words))


def main() -> None:
    options = parse_options(__doc__)
    on_gpu = options.rehearse or options.device == "cuda"
    rows = [
        row for row in (cuda_rows() if on_gpu else cpu_rows()) if re.search(options.only, row.case)
    ]
    if options.rehearse:
        cases = dict.fromkeys(tiny(row.case) for row in rows)
        subprocess.run([options.program, "--once", *cases], check=True)
        return
    print("\n| job | shape | precision | peer | ms: bregot / peer | ratio | target |")
    print("|---|---|---|---|---|---|---|")
    ours = time_bregot(options.program, [row.case for row in rows]) if on_gpu and rows else {}
    for row in rows:
        own = ours.get(row.case) or time_bregot(options.program, [row.case])[row.case]
        theirs = time_peer(options.program, row)
        words = row.case.split("/")
        cells = [row.label, words[SHAPE].replace("x", " × "), words[2], row.peer]
        cells += [f"{figure(1e3 * own)} / {figure(1e3 * theirs)}", f"{figure(theirs / own)}×"]
        print("|", " | ".join([*cells, row.target and f"{row.target}×"]), "|", flush=True)


if __name__ == "__main__":
    main()
