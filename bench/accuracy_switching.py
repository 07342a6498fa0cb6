"""Prints errors plus switching fees for independent and coupled draws, as Markdown tables.

The folder has losses.csv, with a column of 0/1 errors for each model, and models.csv, whose last
column is what each model costs to run. A switch moves by the difference of the costs' logarithms.
"""

import argparse
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import bregot
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

FEE = 10  # Errors for each unit moved.
FEES = (0, 1, FEE, 100)
BUDGETS = (None, 10.0, 1.0)
TUNING_SEEDS = range(1000, 1003)

# Each kind of rule gets as many settings: four shapes at the same rates, and the automatic one.
RATES = (None, *(2.0**power for power in range(-13, 5)))
DIVERGENCES = ("kl", "tsallis:0.5", "euclidean", "hellinger")
ALPHAS = (0.01, 0.05, 0.25, 1.25)  # As shares of the cost's range.


@dataclass(frozen=True)
class Zoo:
    losses: Array
    criteria: Array

    @functools.cached_property
    def cost(self) -> bregot.Cost:
        return bregot.Cost("absolute", np.log(self.criteria))

    @functools.cached_property
    def distances(self) -> Array:
        places = np.log(self.criteria)
        return np.asarray(np.abs(places[:, None] - places))

    def shuffled(self, seed: int) -> Array:
        return self.losses[np.random.default_rng(seed).permutation(len(self.losses))]

    def pointwise_rules(self) -> Iterator[bregot.Rule]:
        for divergence in DIVERGENCES:
            for rate in RATES:
                yield bregot.Leader(divergence, rate=rate)

    def transport_rules(self) -> Iterator[bregot.Rule]:
        for share in ALPHAS:
            alpha = share * self.cost.range
            for rate in RATES:  # It is λ / α that acts as a pointwise rule's rate.
                yield bregot.Transport(self.cost, alpha=alpha, rate=rate and rate * alpha)


@dataclass(frozen=True)
class Play:
    """What one run's draws came to, and the exact means of two of those over all possible draws."""

    errors: float
    switches: float
    moved: float
    spend: float
    mean_errors: float
    mean_moved: float

    def expected(self, fee: float) -> float:
        return self.mean_errors + fee * self.mean_moved


def play(zoo: Zoo, rule: bregot.Rule, budget: float | None, seed: int, coupled: bool) -> Play:
    losses = zoo.shuffled(seed)
    mix = bregot.Aggregator(
        len(zoo.criteria),
        rule,
        criteria=zoo.criteria,
        budget=budget,
        switching=zoo.cost if coupled else None,
        seed=seed,
    )
    trace = mix.replay(losses, draws=True, weights=not coupled)
    draws, account = trace.draws, mix.account()
    mean_moved = account.planned_switching_cost
    if mean_moved is None:
        mean_moved = np.sum(trace.weights[:-1] @ zoo.distances * trace.weights[1:])
    return Play(
        losses[np.arange(len(losses)), draws].sum(),
        int(np.count_nonzero(np.diff(draws))),
        zoo.distances[draws[:-1], draws[1:]].sum(),
        zoo.criteria[draws].mean(),
        account.mixture_loss,
        mean_moved,
    )


class Contest:
    """The runs under one budget. A rule's weights do not depend on the fee, so runs serve all."""

    def __init__(self, zoo: Zoo, budget: float | None, seeds: int) -> None:
        self.zoo, self.budget, self.seeds = zoo, budget, range(seeds)
        self.kinds = {
            "independent": (list(zoo.pointwise_rules()), False),
            "coupled pointwise": (list(zoo.pointwise_rules()), True),
            "coupled transport": (list(zoo.transport_rules()), True),
        }
        self.known: dict[tuple[bregot.Rule, range, bool], list[Play]] = {}

    def plays(self, rule: bregot.Rule, seeds: range, coupled: bool) -> list[Play]:
        key = rule, seeds, coupled
        if key not in self.known:
            self.known[key] = [play(self.zoo, rule, self.budget, seed, coupled) for seed in seeds]
        return self.known[key]

    def default(self, kind: str) -> list[Play]:
        rule = bregot.Transport(self.zoo.cost) if "transport" in kind else bregot.Auto()
        return self.plays(rule, self.seeds, self.kinds[kind][1])

    def best_rule(self, kind: str, fee: float) -> bregot.Rule:
        rules, coupled = self.kinds[kind]
        return min(
            rules,
            key=lambda rule: sum(p.expected(fee) for p in self.plays(rule, TUNING_SEEDS, coupled)),
        )

    def tuned(self, kind: str, fee: float) -> list[Play]:
        return self.plays(self.best_rule(kind, fee), self.seeds, self.kinds[kind][1])


def mean_and_error(values: Array | list[float]) -> str:
    return f"{np.mean(values):,.0f} ± {np.std(values, ddof=1) / np.sqrt(len(values)):,.0f}"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print("|---" * len(names) + "|")


def print_draws(contests: list[Contest]) -> None:
    print_header("budget", "draws", "settings", "errors", "switches", "fees", "total", "spend")
    for contest in contests:
        for kind in contest.kinds:
            found = {"default": contest.default(kind), "tuned": contest.tuned(kind, FEE)}
            for settings, plays in found.items():
                parts = np.mean([(p.errors, p.switches, FEE * p.moved) for p in plays], axis=0)
                print_row(
                    f"{contest.budget:g}" if contest.budget else "none",
                    kind,
                    settings,
                    *(f"{part:,.0f}" for part in parts),
                    mean_and_error([p.errors + FEE * p.moved for p in plays]),
                    f"{min(p.spend for p in plays):.1f} to {max(p.spend for p in plays):.1f}",
                )


def print_fees(contests: list[Contest]) -> None:
    print_header("budget", "fee", *contests[0].kinds, "transport less pointwise")
    for contest in contests:
        for fee in FEES:
            default, tuned = (
                [np.array([p.expected(fee) for p in plays]) for plays in side]
                for side in (
                    [contest.default(kind) for kind in contest.kinds],
                    [contest.tuned(kind, fee) for kind in contest.kinds],
                )
            )
            print_row(
                f"{contest.budget:g}" if contest.budget else "none",
                fee,
                *(
                    f"{a.mean():,.0f} / {b.mean():,.0f}"
                    for a, b in zip(default, tuned, strict=True)
                ),
                " / ".join(mean_and_error(side[2] - side[1]) for side in (default, tuned)),
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=20, help="orders of the rows, and draws")
    options = parser.parse_args()
    zoo = Zoo(
        np.loadtxt(options.folder / "losses.csv", delimiter=",", skiprows=1),
        np.loadtxt(options.folder / "models.csv", delimiter=",", skiprows=1, usecols=-1),
    )
    contests = [Contest(zoo, budget, options.seeds) for budget in BUDGETS]
    print_draws(contests)
    print_fees(contests)
    print(f"\nThe best single model errs {zoo.losses.sum(axis=0).min():.0f} times. Tuned:")
    for contest in contests:
        for kind in contest.kinds:
            for fee in FEES:
                rule = contest.best_rule(kind, fee)
                print(f"- budget {contest.budget}, {kind}, fee {fee}: {rule}")


if __name__ == "__main__":
    main()
