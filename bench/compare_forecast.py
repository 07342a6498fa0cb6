"""Times the forecasting rules beside NumPy loops and each other, and prints a Markdown table."""

import re

import forecast_peers
from compare import PRECISIONS, figure, parse_options, time_bregot, time_peer

# A rule, what it is set against, and the target: a speed-up over NumPy, or a cost over `ml-poly`.
ROWS = (
    ("boa", "NumPy loop", "at least 5×"),
    ("auto", "ml-poly", "at most 40×"),
    ("fixed-share", "ml-poly", ""),
    ("mirror:kl", "ml-poly", ""),
)
SHAPE = (1000, 1, 1000)


def main() -> None:
    options = parse_options(__doc__)

    def case(rule: str, precision: str) -> str:
        return f"replay/cpu/{precision}/{rule}/auto/{'x'.join(map(str, SHAPE))}"

    rows = [row for row in ROWS if re.search(options.only, case(row[0], "f32"))]
    if not rows:
        return
    each = 1e9 / (SHAPE[0] * SHAPE[1] * SHAPE[2])
    print("\n| rule | against | f32 ns | f32 ratio | f64 ns | f64 ratio | target |")
    print("|---|---|---|---|---|---|---|")
    for rule, peer, target in rows:
        cells = [f"`{rule}`", peer if peer == "NumPy loop" else f"`{peer}`"]
        for precision in PRECISIONS:
            names = [case(name, precision) for name in (rule, peer) if name != "NumPy loop"]
            ours, *others = time_bregot(options.program, names).values()
            if others:
                theirs, ratio = others[0], ours / others[0]
            else:
                loop = forecast_peers.numpy_rule(rule, SHAPE[0], SHAPE[2], precision)
                theirs = time_peer(loop, 0.5) * SHAPE[1]
                ratio = theirs / ours
            cells += [f"{figure(ours * each)} / {figure(theirs * each)}", f"{figure(ratio)}×"]
        print("|", " | ".join([*cells, target]), "|", flush=True)


if __name__ == "__main__":
    main()
