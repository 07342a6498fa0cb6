"""Prints the router's error and spend on tables of every model's loss and cost for every request.

A table is a .npz file with `features` [T, d], `losses` and `costs` [T, p], and `budgets`. Each seed
shuffles its rows. A cost comes 8 requests late; a loss comes after 100 on average, or in 30% of the
requests never. Errors are in percent, and are means over the budgets and seeds.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import bregot
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
SCENARIOS = ("steady", "drift", "newcomers")


@dataclass
class Requests:
    features: Array
    losses: Array
    costs: Array
    early: Mask | None  # The models that exist in the first half.


@dataclass(frozen=True)
class Draw:
    index: int


class Policy(Protocol):
    @property
    def choose(self) -> Callable[..., Any]: ...
    @property
    def feedback(self) -> Callable[..., object]: ...


class Thompson:
    """Samples each model's error from its beta posterior, and prices costs by dual ascent."""

    def __init__(self, costs: Array, budget: float, features: int, seed: int) -> None:
        self.sizes, self.budget = costs / budget, budget
        self.counts = np.ones((2, len(costs)))
        self.price, self.debt = 0.1, 0.0
        self.random = np.random.default_rng(seed)

    def charge(self, excess: float) -> None:
        self.debt += excess
        self.price = max(self.price + 0.002 * excess, 0)

    def choose(self, x: Array, allowed: Mask | None) -> Draw:
        scores = self.random.beta(*self.counts) + self.price * self.sizes
        scores[self.sizes > max(1, 10 - self.debt)] += 1e6
        index = int(np.argmin(scores if allowed is None else np.where(allowed, scores, np.inf)))
        self.charge(self.sizes[index] - 1)
        return Draw(index)

    def feedback(self, draw: Draw, loss: float | None = None, cost: float | None = None) -> None:
        if cost is not None:
            self.charge(cost / self.budget - self.sizes[draw.index])
        if loss is not None:  # Counted more than once, since plain sampling explores too much.
            self.counts[:, draw.index] += 2.5 * loss, 2.5 * (1 - loss)


def best_mixture(losses: Array, costs: Array, budget: float) -> tuple[float, list[int]]:
    """The least loss of fixed weights within the budget, and their models, the heavier first."""
    low, high = np.nonzero((costs <= budget)[:, None] & (costs > budget))
    share = (budget - costs[low]) / (costs[high] - costs[low])
    mixed = losses[low] + share * (losses[high] - losses[low])
    single = int(np.argmin(np.where(costs <= budget, losses, np.inf)))
    if not (mixed < losses[single]).any():
        return float(losses[single]), [single]
    k = mixed.argmin()
    return float(mixed[k]), [int(low[k]), int(high[k])][:: -1 if share[k] > 0.5 else 1]


def shuffled(table: dict[str, Array], budget: float, scenario: str, seed: int) -> Requests:
    random = np.random.default_rng(seed)
    order = random.permutation(len(table["losses"]))
    x, losses, costs = (table[key][order].astype(float) for key in ("features", "losses", "costs"))
    best = best_mixture(losses.mean(0), costs.mean(0), budget)[1]
    early = None
    if scenario == "drift":  # From half time, the heaviest model fails 40% more requests.
        later = losses[len(losses) // 2 :, best[0]]
        later[random.random(len(later)) < 0.4] = 1
    if scenario == "newcomers":  # The best models come only at half time.
        early = ~np.isin(np.arange(losses.shape[1]), best)
        early[costs.mean(0).argmin()] = True
    return Requests(x, losses, costs, early)


def hindsight(requests: Requests, budget: float) -> float:
    """The loss of the best fixed mixture for each half."""
    halves = zip(np.array_split(requests.losses, 2), (requests.early, None), strict=True)
    usual = requests.costs.mean(0)
    found = []
    for losses, mask in halves:
        kept = slice(None) if mask is None else mask
        found.append(best_mixture(losses.mean(0)[kept], usual[kept], budget)[0])
    return float(np.mean(found))


def serve(router: Policy, requests: Requests, seed: int) -> NDArray[np.int64]:
    """The models that it chose."""
    count = len(requests.losses)
    random = np.random.default_rng([seed, 1])
    delays = np.where(random.random(count) < 0.3, count, random.geometric(0.01, count))
    due: dict[int, list[tuple[Any, dict[str, float]]]] = defaultdict(list)
    chosen = np.empty(count, np.int64)
    for t in range(count):
        ticket = router.choose(requests.features[t], requests.early if 2 * t < count else None)
        i = chosen[t] = ticket.index
        due[t + 8].append((ticket, {"cost": requests.costs[t, i]}))
        due[t + delays[t]].append((ticket, {"loss": requests.losses[t, i]}))
        for old, result in due.pop(t, ()):
            router.feedback(old, **result)
    return chosen


def measure(
    make: Callable[..., Policy], table: dict[str, Array], scenario: str, seeds: int
) -> tuple[float, float, float]:
    """The mean error, the most spent over the budget, and the mean log cost moved a request."""
    runs = []
    for budget in table["budgets"]:
        for seed in range(seeds):
            requests = shuffled(table, budget, scenario, seed)
            usual, (count, width) = requests.costs.mean(0), requests.features.shape
            chosen = serve(make(usual, budget=budget, features=width, seed=seed), requests, seed)
            calls = np.arange(count), chosen
            moved = np.abs(np.diff(np.log(usual)[chosen])).mean()
            runs.append(
                (requests.losses[calls].mean(), requests.costs[calls].mean() / budget, moved)
            )
    errors, spends, moves = np.transpose(runs)
    return 100 * errors.mean(), spends.max(), moves.mean()


def print_errors(name: str, table: dict[str, Array], seeds: int) -> None:
    blind = table | {"features": table["features"][:, :0]}
    noise = table | {"features": np.random.default_rng(0).normal(size=table["features"].shape)}
    for scenario in SCENARIOS:
        error, spend, _ = measure(bregot.Router, table, scenario, seeds)
        others = [measure(bregot.Router, each, scenario, seeds)[0] for each in (blind, noise)]
        others.append(measure(Thompson, blind, scenario, seeds)[0])
        runs = [(b, seed) for b in table["budgets"] for seed in range(seeds)]
        others.append(
            100 * np.mean([hindsight(shuffled(table, b, scenario, s), b) for b, s in runs])
        )
        cells = " | ".join(f"{value:.1f}" for value in (error, *others))
        print(f"| {name}, {scenario} | {cells} | {spend:.3f} |", flush=True)


def print_switching(name: str, table: dict[str, Array], seeds: int, fee: float) -> None:
    cost = bregot.Cost("absolute", np.log(table["costs"].astype(float).mean(0)))
    for options in ({}, {"switching": cost}, {"switching": cost, "switching_fee": fee}):
        error, spend, moved = measure(partial(bregot.Router, **options), table, "steady", seeds)
        fees = 100 * fee * moved
        given = ", ".join(options) or "neither"
        print(f"| {name} | {given} | {error:.1f} | {fees:.1f} | {spend:.3f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--fee", type=float, help="errors for each unit of log cost moved")
    args = parser.parse_args()
    if args.fee is None:
        print("| table | router | no features | noise | Thompson | hindsight | most spent |")
    else:
        print("| table | options | errors | fees | most spent |")
    for path in args.tables:
        table = dict(np.load(path))
        if args.fee is None:
            print_errors(path.stem, table, args.seeds)
        else:
            print_switching(path.stem, table, args.seeds, args.fee)


if __name__ == "__main__":
    main()
