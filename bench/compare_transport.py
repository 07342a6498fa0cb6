"""Times the transport solvers and rules beside their peers, and prints a Markdown table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import transport_peers
from compare import figure, parse_options, time_bregot

SHAPE = 5  # The place of the shape in a case's name.


@dataclass(frozen=True)
class Row:
    label: str
    case: str  # For bregot_bench.
    peer: str = ""
    target: str = ""
    other: str = ""  # Where the peer is another case of bregot's own.


def round_rows() -> Iterator[Row]:
    for precision in ("f32", "f64"):
        for rate in ("0.001", "auto"):
            case = f"replay/cpu/{precision}/{{}}/{rate}/8x1x1000000"
            yield Row(
                f"`transport`, `absolute`, rate {rate}",
                case.format("transport:absolute"),
                "`leader`",
                "0.1",
                case.format("kl"),
            )


def all_rows() -> Iterator[Row]:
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
    yield from round_rows()


def time_peer(program: str, row: Row) -> float:
    if row.other:
        return time_bregot(program, [row.other])[row.other]
    _, _, precision, cost, alpha, shape, last = row.case.split("/")
    size = int(shape.split("x")[1])
    if row.peer == "mixsqp":
        return transport_peers.mixsqp(cost, float(alpha), size)
    return int(last) * transport_peers.pot_iteration(cost, size, precision)


def main() -> None:
    options = parse_options(__doc__)
    rows = [row for row in all_rows() if re.search(options.only, row.case)]
    print("\n| job | shape | precision | peer | ms: bregot / peer | ratio | target |")
    print("|---|---|---|---|---|---|---|")
    for row in rows:
        own = time_bregot(options.program, [row.case])[row.case]
        theirs = time_peer(options.program, row)
        words = row.case.split("/")
        cells = [row.label, words[SHAPE].replace("x", " × "), words[2], row.peer]
        cells += [f"{figure(1e3 * own)} / {figure(1e3 * theirs)}", f"{figure(theirs / own)}×"]
        print("|", " | ".join([*cells, row.target and f"{row.target}×"]), "|", flush=True)


if __name__ == "__main__":
    main()
