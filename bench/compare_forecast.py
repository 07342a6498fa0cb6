"""Times the forecasting rules beside NumPy loops and each other, and prints a Markdown table."""

import math
import re

import forecast_peers
from compare import PRECISIONS, Shape, figure, parse_options, text, time_bregot, time_peer

LONG, NARROW, BATCH = (1000, 1, 1000), (10000, 1, 10), (200, 3000, 10)
# A rule, its shape and data, what it is set against, and the target: a speed-up over NumPy, or a
# cost over `ml-poly`.
ROWS = (
    ("boa", LONG, "normal", "NumPy loop", "at least 5×"),
    *(
        ("auto", shape, data, "ml-poly", "at most 6×")
        for shape in (LONG, NARROW, BATCH)
        for data in ("normal", "clustered")
    ),
    *(("auto", LONG, data, "ml-poly", "at most 6×") for data in ("heavy", "wild")),
    ("fixed-share", LONG, "normal", "ml-poly", ""),
    ("mirror:kl", LONG, "normal", "ml-poly", ""),
)


def case(rule: str, shape: Shape, data: str, precision: str) -> str:
    return f"replay/cpu/{precision}/{rule}/auto/{text(shape)}" + f"/{data}" * (data != "normal")


def print_calibration(program: str) -> None:
    print("\n| shape | `auto`, ns a round | with `interval` | with `debias` |")
    print("|---" * 4 + "|")
    for shape in (NARROW, LONG, BATCH):
        names = [case("auto", shape, option, "f64") for option in ("normal", "interval", "debias")]
        plain, *others = time_bregot(program, names).values()
        cells = [text(shape).replace("x", " × "), figure(1e9 * plain / shape[0] / shape[1])]
        cells += [f"{figure(seconds / plain)}×" for seconds in others]
        print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    options = parse_options(__doc__)
    if re.search(options.only, "calibration"):
        print_calibration(options.program)
    rows = [row for row in ROWS if re.search(options.only, case(*row[:3], "f32"))]
    if not rows:
        return
    print("\n| rule | shape | data | against | f32 ns | f32 ratio | f64 ns | f64 ratio | target |")
    print("|---" * 9 + "|")
    for rule, shape, data, peer, target in rows:
        each = 1e9 / math.prod(shape)
        cells = [f"`{rule}`", text(shape).replace("x", " × "), data]
        cells.append(peer if peer == "NumPy loop" else f"`{peer}`")
        for precision in PRECISIONS:
            rules = [name for name in (rule, peer) if name != "NumPy loop"]
            names = [case(name, shape, data, precision) for name in rules]
            ours, *others = time_bregot(options.program, names).values()
            if others:
                theirs, ratio = others[0], ours / others[0]
            else:
                loop = forecast_peers.numpy_rule(rule, shape[0], shape[2], precision)
                theirs = time_peer(loop, 0.5) * shape[1]
                ratio = theirs / ours
            cells += [f"{figure(ours * each)} / {figure(theirs * each)}", f"{figure(ratio)}×"]
        print("|", " | ".join([*cells, target]), "|", flush=True)


if __name__ == "__main__":
    main()
