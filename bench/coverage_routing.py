"""Prints the bias and the coverage of `RouteLog.evaluate`, on logs drawn from full tables.

Each table is an .npz file with `features` [n, d], `losses` and `costs` [n, p], the usual costs
`list_costs` [p], and `budgets`. A log is made by a router under the middle budget, whose feedback
comes 100 requests late, or by uniform draws. 30% of its losses are then dropped. The truth is the
table's mean under the probabilities of the router that was estimated.
"""

import argparse
from pathlib import Path
from typing import Any

import bregot
import numpy as np
import pandas as pd

Table = dict[str, Any]
LOGGERS = {"explore 0": 0.0, "explore 0.05": 0.05, "explore 0.2": 0.2, "uniform": None}


def draw_log(table: Table, explore: float | None, rng: np.random.Generator) -> bregot.RouteLog:
    count, models = table["losses"].shape
    rows = np.arange(count)
    if explore is None:
        ran, chances = rng.integers(models, size=count), np.full(count, 1 / models)
    else:
        budget, seed = np.median(table["budgets"]), int(rng.integers(1 << 32))
        found = full(table).evaluate(budget, explore=explore, delay=100, seed=seed, trace=True)
        ran, every_chance = np.asarray(found.budgets[0].drawn), found.budgets[0].probabilities
        chances = np.asarray(every_chance)[rows, ran]
    return bregot.RouteLog(
        model=ran,
        probability=chances,
        loss=np.where(rng.random(count) < 0.3, np.nan, table["losses"][rows, ran]),
        cost=table["costs"][rows, ran],
        features=table["features"],
        usual_costs=table["list_costs"],
    )


def full(table: Table) -> bregot.RouteTable:
    arrays = (table[key] for key in ("losses", "costs", "features"))
    return bregot.RouteTable(*arrays, usual_costs=table["list_costs"])


def trials(table: Table, explore: float | None, seed: int) -> list[dict[str, float]]:
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(table["losses"]))
    table = table | {key: table[key][order] for key in ("losses", "costs", "features")}
    found = draw_log(table, explore, rng).evaluate(table["budgets"], seed=seed, trace=True)
    results = []
    for router in found.budgets:
        loss, spend = ((router.probabilities * table[k]).sum(1).mean() for k in ("losses", "costs"))
        covered, given = (
            router.loss.low <= loss <= router.loss.high,
            not np.isnan(router.loss.value),
        )
        rounding = 1e-6 * spend  # Where costs never vary, the interval is a point.
        results.append(
            {
                "budget": router.budget or 0,
                "true loss": 100 * loss,
                "bias": 100 * (router.loss.value - loss),
                "width": 100 * (router.loss.high - router.loss.low),
                "covered": 100 * covered,
                "if given": 100 * covered if given else np.nan,
                "warned": 100 * (given and router.warning != ""),
                "refused": 100 * (not given),
                "rows": router.effective_rows,
                "true spend": 100 * spend / router.budget,
                "spend bias": 100 * (router.spend.value / spend - 1),
                "spend width": 100 * (router.spend.high - router.spend.low) / spend,
                "spend covered": 100
                * (router.spend.low - rounding <= spend <= router.spend.high + rounding),
            }
        )
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=200)
    args = parser.parse_args()
    for path in args.tables:
        table = dict(np.load(path))
        results = pd.DataFrame(
            {"log": name, **result}
            for name, explore in LOGGERS.items()
            for seed in range(args.seeds)
            for result in trials(table, explore, seed)
        )
        print(f"{path.stem}, {args.seeds} seeds; all in %, but for the effective rows")
        for keys in (["log", "budget"], ["log"]):
            means = results.groupby(keys, sort=False).mean()
            print(means.drop(columns="budget", errors="ignore").round(1).to_string(), end="\n\n")
        own = [full(table).evaluate(table["budgets"], delay=100, seed=s).budgets for s in range(10)]
        losses = 100 * np.mean([[router.loss.value for router in run] for run in own], axis=0)
        print("Loss of routers on their own feedback:", losses.round(1), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
