"""Prints the average loss of `bregot fit` beside its peers', each row predicted before its update.

The folder holds NAME/data.csv for each set, with a header and the target `y` in the first column.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from river import linear_model, optim
from sklearn.linear_model import SGDClassifier, SGDRegressor

Array = NDArray[np.float64]
RULES = ("auto", "oga", "oga-el", "sva", "svb", "ngvi")
RATES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3)


@dataclass(frozen=True)
class DataSet:
    name: str
    positive: int | None = None  # The label against all others. None: a regression.
    unit: float = 1  # Of the target, in the table printed.


class Totals(NamedTuple):
    loss: float
    mistakes: int = 0


SETS = (
    DataSet("breast-cancer", positive=1),
    DataSet("pima", positive=1),
    DataSet("covertype-sample", positive=2),
    DataSet("boston-housing"),
    DataSet("california-housing", unit=1000),
)
# From scaled features and targets, and whether those are labels, to the scores before each update.
Peer = Callable[[Array, Array, bool], Array]


def running_moments(values: Array) -> tuple[Array, Array]:
    """The mean and deviation of each column up to and including each row, without its NaNs."""
    shifted = values - np.nan_to_num(values[0])  # Against cancellation.
    count = np.maximum(np.cumsum(~np.isnan(values), axis=0), 1)
    mean = np.nancumsum(shifted, axis=0) / count
    variance = np.nancumsum(shifted**2, axis=0) / count - mean**2
    return mean + np.nan_to_num(values[0]), np.sqrt(np.maximum(variance, 0))


def standardized(values: Array) -> Array:
    mean, deviation = running_moments(values)
    return np.nan_to_num((values - mean) / np.where(deviation > 0, deviation, np.inf))


def scikit_learn(features: Array, targets: Array, labels: bool) -> Array:
    model = SGDClassifier("log_loss") if labels else SGDRegressor()
    score = model.decision_function if labels else model.predict
    settings = {"classes": [-1, 1]} if labels else {}
    scores = np.zeros_like(targets)
    for t in range(len(targets)):
        if t > 0:
            scores[t] = score(features[t : t + 1])[0]
        model.partial_fit(features[t : t + 1], targets[t : t + 1], **settings)
    return scores


def river(features: Array, targets: Array, labels: bool, rate: float | None = None) -> Array:
    settings = {"optimizer": optim.SGD(rate), "intercept_lr": rate} if rate else {}
    model = (linear_model.LogisticRegression if labels else linear_model.LinearRegression)(
        **settings
    )
    scores = np.zeros_like(targets)
    for t, (row, y) in enumerate(zip(features.tolist(), targets.tolist(), strict=True)):
        x = dict(enumerate(row))
        # The score itself, since a probability rounds to 0 or 1.
        scores[t] = model.intercept + sum(w * x[k] for k, w in model.weights.items())
        model.learn_one(x, y > 0 if labels else y)
    return scores


def peer_totals(peer: Peer, table: Array, positive: int | None) -> Totals:
    """A peer gets what bregot gives itself: features, and a numeric target, scaled as they come."""
    features, targets = standardized(table[:, 1:]), table[:, 0]
    if positive is not None:
        labels = np.where(targets == positive, 1.0, -1.0)
        margins = labels * peer(features, labels, True)
        return Totals(float(np.logaddexp(0, -margins).sum()), int(np.sum(margins <= 0)))
    # A forecast may only use the targets before its own.
    mean, deviation = (np.append(0, moment[:-1]) for moment in running_moments(targets))
    with np.errstate(over="ignore", invalid="ignore"):  # The larger rates diverge.
        errors = mean + deviation * peer(features, standardized(targets), False) - targets
        return Totals(float(np.nan_to_num(np.sum(errors**2), nan=np.inf)))


def bregot_totals(program: str, path: Path, positive: int | None) -> list[Totals]:
    loss = ["square"] if positive is None else ["logistic", "--positive", str(positive)]
    rules = ["--rule", ",".join(RULES)]
    command = [program, "fit", str(path), "--target", "y", *rules, "--json", "--loss"]
    done = subprocess.run([*command, *loss], check=True, stdout=subprocess.PIPE)
    runs = {run["rule"]: run for run in json.loads(done.stdout)["runs"]}
    return [Totals(runs[rule]["forecast_loss"], runs[rule].get("mistakes", 0)) for rule in RULES]


def print_row(name: str, measure: str, values: list[float]) -> None:
    cells = [f"{value:#.3g}".removesuffix(".") for value in values]
    best = min(cells[:-1], key=float)  # Of those that are not tuned.
    cells[:-1] = [f"**{cell}**" if cell == best else cell for cell in cells[:-1]]
    print("|", " | ".join([name, measure, *cells]), "|", flush=True)


def compare(program: str, path: Path, data: DataSet) -> None:
    table = np.genfromtxt(path, delimiter=",", skip_header=1)
    totals = bregot_totals(program, path, data.positive)
    totals += [peer_totals(peer, table, data.positive) for peer in (scikit_learn, river)]
    totals.append(min(peer_totals(partial(river, rate=r), table, data.positive) for r in RATES))
    rows = len(table)
    if data.positive is None:
        print_row(data.name, "RMSE", [(t.loss / rows) ** 0.5 / data.unit for t in totals])
    else:
        print_row(data.name, "log loss", [t.loss / rows for t in totals])
        print_row("", "% wrong", [100 * t.mistakes / rows for t in totals])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of bregot")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--shuffle", type=int, metavar="SEED", help="play the rows in random order")
    options = parser.parse_args()
    names = ["set", "measure", *(f"`{rule}`" for rule in RULES)]
    names += ["scikit-learn", "river", "river, tuned"]
    print("|", " | ".join(names), "|\n" + "|---" * len(names) + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for data in SETS:
            path = options.folder / data.name / "data.csv"
            if options.shuffle is not None:
                header, *lines = path.read_text().splitlines()
                np.random.default_rng(options.shuffle).shuffle(lines)
                path = Path(scratch, "data.csv")
                path.write_text("\n".join([header, *lines, ""]))
            compare(options.program, path, data)


if __name__ == "__main__":
    main()
