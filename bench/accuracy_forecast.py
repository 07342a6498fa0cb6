"""Prints each rule's RMSE over that of the best fixed convex mixture, for a folder of problems.

A problem is NAME.npz, with `forecasts` by round and learner, in which NaN is a sleeper, the targets
`y`, and `block`, the number of rounds that are forecast at once.
"""

import argparse
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import bregot
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

Array = NDArray[np.float64]
WILD: dict[str, Callable[[int], NDArray[np.bool_]]] = {
    "always": lambda rounds: np.ones(rounds, bool),
    "spikes": lambda rounds: np.arange(rounds) % 100 == 15,
    "late": lambda rounds: np.arange(rounds) >= rounds // 2,
}


@dataclass(frozen=True)
class Problem:
    name: str
    forecasts: Array
    targets: Array
    block: int

    def rmse(self, forecast: Array) -> float:
        return float(np.sqrt(np.mean((forecast - self.targets) ** 2)))


def load(path: Path) -> Problem:
    with np.load(path) as arrays:
        forecasts, targets = (arrays[key].astype(np.float64) for key in ("forecasts", "y"))
        return Problem(path.stem, forecasts, targets, int(arrays["block"]))


def replay(rule: str, problem: Problem, debias: bool = False) -> Array:
    learners = problem.forecasts.shape[1]
    mix = bregot.Aggregator(learners, rule, loss="square", block=problem.block, debias=debias)
    return np.asarray(mix.replay(problem.forecasts, problem.targets).forecasts)


METHODS: dict[str, Callable[[Problem], Array]] = {
    "`auto`": partial(replay, "auto"),
    "with `--debias`": partial(replay, "auto", debias=True),
    **{f"`{rule}`": partial(replay, rule) for rule in ("ml-poly", "boa", "ridge")},
    "mean": lambda problem: np.nanmean(problem.forecasts, axis=1),
    "median": lambda problem: np.nanmedian(problem.forecasts, axis=1),
}


def best_convex(problem: Problem) -> float:
    """Its RMSE. With sleepers it renormalises, as the rules do, and is only a local optimum."""
    weights = np.asarray(bregot.oracle(problem.forecasts, problem.targets, loss="square").weights)
    awake = ~np.isnan(problem.forecasts)
    if awake.all():
        return problem.rmse(problem.forecasts @ weights)
    unit = problem.rmse(np.nanmean(problem.forecasts, axis=1))
    errors = np.nan_to_num(problem.forecasts - problem.targets[:, None]) / unit

    def mse(logarithms: Array) -> tuple[float, Array]:
        weights = np.exp(logarithms)
        mass = awake @ weights
        error = errors @ weights / mass
        slopes = (error / mass) @ errors - (error**2 / mass) @ awake
        return float(np.mean(error**2)), 2 * weights * slopes / len(error)

    bounds = [(-12, 12)] * len(weights)
    starts = np.log(weights + 1e-3), np.zeros(len(weights))
    least = min(minimize(mse, start, jac=True, bounds=bounds, tol=1e-12).fun for start in starts)
    return unit * float(np.sqrt(least))


def with_wild_learner(problem: Problem, when: str) -> Problem:
    """The new learner gives the others' mean, but at times is off by a thousand typical errors."""
    rounds = len(problem.targets)
    typical = problem.rmse(np.nanmedian(problem.forecasts, axis=1))
    noise = np.random.default_rng(0).normal(0, 1000 * typical, rounds) * WILD[when](rounds)
    wild = np.nanmean(problem.forecasts, axis=1) + noise
    return replace(problem, forecasts=np.column_stack([problem.forecasts, wild]))


def print_row(labels: Iterable[str], ratios: Iterable[float] = ()) -> None:
    print("|", " | ".join([*labels, *(f"{ratio:.3f}" for ratio in ratios)]), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--wild", choices=WILD, help="add a learner that the best mixture lacks")
    options = parser.parse_args()
    paths = sorted(options.folder.glob("*.npz"), key=lambda path: path.stem)
    if not paths:
        parser.error(f"{options.folder} has no .npz file")

    names = ["problem", "rounds × learners", "block", *METHODS]
    print_row(names)
    print("|---" * len(names) + "|")
    rows = []
    for problem in map(load, paths):
        best = best_convex(problem)
        given = with_wild_learner(problem, options.wild) if options.wild else problem
        rows.append([problem.rmse(method(given)) / best for method in METHODS.values()])
        shape = "{:,} × {:,}".format(*given.forecasts.shape)
        print_row([problem.name, shape, str(problem.block)], rows[-1])
    print_row(["**geometric mean**", "", ""], np.exp(np.log(rows).mean(axis=0)))
    print_row(["worst", "", ""], np.max(rows, axis=0))


if __name__ == "__main__":
    main()
