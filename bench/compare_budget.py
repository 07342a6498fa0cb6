"""Times rounds under a hard budget beside the same rounds without, and prints a Markdown table."""

import re

from compare import PRECISIONS, figure, parse_options, time_bregot

BUDGET = 0.2  # Equal weights would spend 0.5, so it binds.
RULES = (
    ("kl", "0.01"),
    ("kl", "auto"),
    ("euclidean", "auto"),
    ("tsallis:0.5", "auto"),
    ("reverse-kl", "auto"),
    ("mirror:euclidean", "0.01"),
    ("transport:absolute", "auto"),
)
SHAPES = ("256x1x1000", "8x1x1000000")


def main() -> None:
    options = parse_options(__doc__)
    rows = {
        (rule, rate, shape): [f"replay/cpu/{real}/{rule}/{rate}/{shape}" for real in PRECISIONS]
        for shape in SHAPES
        for rule, rate in RULES
    }
    rows = {row: cases for row, cases in rows.items() if re.search(options.only, cases[0])}
    names = [case + end for cases in rows.values() for case in cases for end in ("", f"/{BUDGET}")]
    if not names:
        return
    times = time_bregot(options.program, names)
    print("\n| rule | rate | shape | f32 ms | f32 cost | f64 ms | f64 cost |")
    print("|---|---|---|---|---|---|---|")
    for (rule, rate, shape), cases in rows.items():
        cells = [f"`{rule}`", rate, shape.replace("x", " × ")]
        for case in cases:
            capped, free = times[f"{case}/{BUDGET}"], times[case]
            cells += [f"{figure(1e3 * capped)} / {figure(1e3 * free)}", f"{figure(capped / free)}×"]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
