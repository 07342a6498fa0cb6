"""Times the GPU's hot paths beside their floors, and prints a Markdown table."""

import math
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass

from compare import PRECISIONS, Shape, figure, parse_options, text, time_bregot, time_peer

TARGET = 0.6
BYTES = {"f32": 4, "f64": 8}
STATE_COLUMNS = {"f32": 5, "f64": 3}


@dataclass(frozen=True)
class Row:
    """The counts are the least that the job needs for each item of its shape."""

    label: str
    case: str  # For bregot_bench, with fields for the precision and the shape.
    shape: Shape
    values: int  # Read from memory or written to it.
    operations: int
    moves_state: bool = False  # Every round also reads and writes the state.
    repeats: int = 1

    def name(self, precision: str, shape: Shape = ()) -> str:
        return self.case.format(precision, text(shape or self.shape))

    def floor(self, precision: str, bandwidth: float, rate: float) -> float:
        values = self.values + 2 * STATE_COLUMNS[precision] * self.moves_state
        each = max(values * BYTES[precision] / bandwidth, self.operations / rate)
        return each * math.prod(self.shape) * self.repeats


def normaliser_rows() -> Iterator[Row]:
    def row(divergence: str, shape: Shape, values: int) -> Row:
        case = f"normalise/cuda/{{}}/{divergence}/automatic/{{}}/1"
        return Row(f"`{divergence}`", case, shape, values, 36 if "1.25" in divergence else 18)

    for divergence in ("kl", "euclidean", "tsallis:1.5", "hellinger", "itakura-saito"):
        yield row(divergence, (65536, 4096), 2)
    yield row("tsallis:1.25", (65536, 4096), 2)
    # A row that does not fit on chip must be read once to solve, and again to be written.
    for divergence in ("kl", "euclidean", "tsallis:1.25"):
        yield row(divergence, (16, 1 << 24), 3)


def all_rows() -> Iterator[Row]:
    yield from normaliser_rows()
    batch, long = (256, 1024, 1024), (16, 1, 1 << 24)
    leader = "replay/cuda/{}/kl/0.01/{}"
    yield Row("`leader` replay", leader, batch, 1, 24)
    yield Row("`leader` replay", leader, long, 1, 24, moves_state=True)
    update = "update/cuda/{}/kl/0.01/{}"
    yield Row("`leader` update", update, (16, 16384, 1024), 1, 24, moves_state=True)
    yield Row("`leader` replay, with a budget", leader + "/0.2", batch, 1, 24)
    yield Row("`ml-poly` replay", "replay/cuda/{}/ml-poly/auto/{}", batch, 1, 14)
    transport = "replay/cuda/{}/transport:absolute/0.001/{}"
    yield Row("`transport` replay", transport, (256, 1, 1 << 20), 1, 24, moves_state=True)
    sinkhorn = "sinkhorn/cuda/{}/matrix/0.05/{}/100"
    yield Row("100 Sinkhorn iterations", sinkhorn, (1, 8192), 1, 2, repeats=100 * 8192)
    svb = "variational/cuda/{}/svb/0.001/{}/square/dense/raw/replay"
    yield Row("`svb` replay", svb, (256, 8192, 128), 1, 12)


def card_speeds() -> tuple[float, dict[str, float]]:
    """A copy's bytes a second, read and written, and multiply-adds a second in each precision."""
    import peers  # Here, so that a rehearsal needs no PyTorch.

    count, steps = 1 << 28, 256
    copy = time_peer(peers.normaliser("copy", 1, (count,), "f32", "cuda"), 0.1)
    rates = {
        precision: count * steps / time_peer(peers.multiply_adds(count, steps, precision), 0.1)
        for precision in PRECISIONS
    }
    return 2 * count * BYTES["f32"] / copy, rates


def main() -> None:
    options = parse_options(__doc__)
    rows = [row for row in all_rows() if re.search(options.only, row.name("f32"))]
    if options.rehearse:
        tiny = (row.name("f32", (*[2] * (len(row.shape) - 1), 40)) for row in rows)
        subprocess.run([options.program, "--once", *dict.fromkeys(tiny)], check=True)
        return
    ours = time_bregot(options.program, [row.name(name) for row in rows for name in PRECISIONS])
    bandwidth, rates = card_speeds()
    print(f"\nA copy moves {bandwidth / 1e12:.2f} TB/s. Multiply-adds a second:", end=" ")
    print(", ".join(f"{rate / 1e12:.1f}e12 in {name}" for name, rate in rates.items()))
    print("\n| job | shape | f32 ms: bregot / floor | f32 share | f64 ms | f64 share |")
    print("|---|---|---|---|---|---|")
    for row in rows:
        cells = [row.label, text(row.shape).replace("x", " × ")]
        for precision in PRECISIONS:
            own, least = (
                ours[row.name(precision)],
                row.floor(precision, bandwidth, rates[precision]),
            )
            mark = "**" * (least < TARGET * own)
            cells += [
                f"{figure(1e3 * own)} / {figure(1e3 * least)}",
                f"{mark}{least / own:.0%}{mark}",
            ]
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
