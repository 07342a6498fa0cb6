"""Times the forecasting rules beside NumPy loops and each other, and prints a Markdown table."""

import re
import subprocess

from compare import PRECISIONS, figure, parse_options, time_bregot, time_peer

# A rule, what it is set against, and the target: a speed-up over NumPy, or a cost over `ml-poly`.
ROWS = (
    ("boa", "NumPy loop", "at least 5×"),
    ("auto", "ml-poly", "at most 40×"),
    ("fixed-share", "ml-poly", ""),
    ("mirror:kl", "ml-poly", ""),
)
SHAPES = {"cpu": (1000, 1, 1000), "cuda": (256, 1024, 1000)}


def main() -> None:
    options = parse_options(__doc__)
    device = "cuda" if options.rehearse else options.device
    shape = (2, 2, 40) if options.rehearse else SHAPES[device]

    def case(rule: str, precision: str) -> str:
        return f"replay/{device}/{precision}/{rule}/auto/{'x'.join(map(str, shape))}"

    rows = [row for row in ROWS if re.search(options.only, case(row[0], "f32"))]
    if not rows:
        return
    if options.rehearse:
        subprocess.run(
            [options.program, "--once", *(case(row[0], "f32") for row in rows)], check=True
        )
        return
    import forecast_peers  # Here, so that a rehearsal needs no NumPy.

    each = 1e9 / (shape[0] * shape[1] * shape[2])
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
                loop = forecast_peers.numpy_rule(rule, shape[0], shape[2], precision)
                theirs = time_peer(loop, 0.5) * shape[1]
                ratio = theirs / ours
            cells += [f"{figure(ours * each)} / {figure(theirs * each)}", f"{figure(ratio)}×"]
        print("|", " | ".join([*cells, target]), "|", flush=True)


if __name__ == "__main__":
    main()
