"""Prints how the 90% intervals of `auto` fare beside conformal ones, for a folder of problems.

The problems are those of accuracy_forecast.py. The first quarter of each calibrates split
conformal, and no method is scored on it.
"""

import argparse
import bisect
import math
from pathlib import Path

import bregot
import numpy as np
from accuracy_forecast import Array, Problem, load, print_row

LEVEL = 0.9
LONG = 250  # So many rounds make a problem long enough to judge its coverage.


def first_scored(problem: Problem) -> int:
    return problem.block * math.ceil(max(10, len(problem.targets) // 4) / problem.block)


def conformal_radius(sorted_errors: list[float]) -> float:
    rank = math.ceil(LEVEL * (len(sorted_errors) + 1))
    return sorted_errors[min(rank, len(sorted_errors)) - 1]


def radii_of_all_past_errors(errors: Array, block: int) -> Array:
    radii = np.full(len(errors), np.inf)
    past: list[float] = []
    for start in range(block, len(errors), block):
        for error in errors[start - block : start]:
            bisect.insort(past, error)
        radii[start : start + block] = conformal_radius(past)
    return radii


def judge(problem: Problem, lower: Array, upper: Array) -> tuple[float, float]:
    """The mean interval score and the coverage."""
    scored = slice(first_scored(problem), None)
    beyond = np.maximum(lower - problem.targets, problem.targets - upper)[scored].clip(min=0)
    score = (upper - lower)[scored] + 2 / (1 - LEVEL) * beyond
    return float(score.mean()), float(np.mean(beyond == 0))


def quantile_ends(problem: Problem, calibrate: bool | None) -> tuple[Array, Array]:
    levels = [(1 - LEVEL) / 2, 0.5, (1 + LEVEL) / 2]
    learners = problem.forecasts.shape[1]
    mix = bregot.Aggregator(learners, levels=levels, block=problem.block, calibrate=calibrate)
    quantiles = np.asarray(mix.replay(problem.forecasts, problem.targets).forecasts)
    return quantiles[:, 0], quantiles[:, -1]


def ends_by_method(problem: Problem) -> dict[str, tuple[Array, Array]]:
    learners = problem.forecasts.shape[1]
    mix = bregot.Aggregator(learners, loss="square", block=problem.block, interval=LEVEL)
    played = mix.replay(problem.forecasts, problem.targets)
    forecast = np.asarray(played.forecasts)
    errors = np.abs(problem.targets - forecast)
    split = conformal_radius(sorted(errors[: first_scored(problem)]))
    growing = radii_of_all_past_errors(errors, problem.block)
    return {
        "Split conformal": (forecast - split, forecast + split),
        "Conformal on all past errors": (forecast - growing, forecast + growing),
        "`--interval 0.9`": (np.asarray(played.lower), np.asarray(played.upper)),
        "`--quantiles 0.05,0.5,0.95`": quantile_ends(problem, None),
        "The same with `--calibrate off`": quantile_ends(problem, False),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    problems = [load(path) for path in sorted(parser.parse_args().folder.glob("*.npz"))]
    long = np.array([len(problem.targets) >= LONG for problem in problems])
    if long.all() or not long.any():
        parser.error(f"the folder needs problems with under {LONG} rounds, and with more")

    results: dict[str, list[tuple[float, float]]] = {}
    for problem in problems:
        for method, ends in ends_by_method(problem).items():
            results.setdefault(method, []).append(judge(problem, *ends))
    names = ["method", "score", "worst score", f"coverage, {long.sum()} long problems"]
    print_row([*names, f"mean coverage, {len(long) - long.sum()} short ones"])
    print("|---" * 5 + "|")
    for method, rows in results.items():
        scores, coverage = np.transpose(rows)
        scores /= np.transpose(results["Split conformal"])[0]
        cells = [f"{np.exp(np.log(scores).mean()):.3f}", f"{scores.max():.3f}"]
        cells.append(f"{coverage[long].min():.3f} to {coverage[long].max():.3f}")
        print_row([method, *cells], [coverage[~long].mean()])


if __name__ == "__main__":
    main()
