"""How well a `Combiner` has forecast."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Rival:
    """A model, or the plain median or mean, in the tasks that the combination forecast too."""

    name: str
    tasks: int
    loss: float
    """Its mean loss in those tasks."""
    relative: float
    """The combination's loss over the rival's. Below 1, the combination was better."""


@dataclass(frozen=True)
class Coverage:
    """How often the outcome lay in a central interval of the combination."""

    percent: float
    """That of a level of ``interval``, or else 50, 80, 90 or 95. It is an `int` if it is whole."""
    tasks: int
    """Those that have both of its ends."""
    covered: float
    """The share of them, from 0 to 1."""
    width: float | None = None
    """The mean, for a level of ``interval``."""
    interval_score: float | None = None
    """Likewise. It is the width, plus 2 / (1 - level) times the outcome's distance outside."""


@dataclass(frozen=True)
class CombinerScore:
    """The combination's accuracy at one horizon, or at all together."""

    horizon: int | None
    tasks: int
    """Those with an outcome. Without any, the losses are NaN."""
    loss: float
    """The mean weighted interval score, which for a point forecast is the absolute error."""
    median: Rival
    mean: Rival
    models: list[Rival]
    """By name, with those that are excluded. A data frame can be made of this list."""
    coverage: list[Coverage]


@dataclass(frozen=True)
class CombinerScores:
    """Over all origins so far. A task is scored by the last outcome within its window."""

    metric: str
    """``"wis"``, or ``"mae"`` if all forecasts were points."""
    origins: int
    series: int
    tasks: int
    """All that were forecast, with an outcome or without."""
    all: CombinerScore
    by_horizon: list[CombinerScore]

    def rows(self) -> list[dict[str, Any]]:
        """For a data frame: all horizons together, with a ``horizon`` of None, and then each."""
        return [
            {
                "horizon": score.horizon,
                "tasks": score.tasks,
                self.metric: score.loss,
                "relative_to_median": score.median.relative,
                "relative_to_mean": score.mean.relative,
            }
            | dict.fromkeys(_interval_cells(self.all))
            | _interval_cells(score)
            for score in (self.all, *self.by_horizon)
        ]


def _interval_cells(score: CombinerScore) -> dict[str, float | None]:
    cells: dict[str, float | None] = {}
    for interval in score.coverage:
        cells[f"coverage_{interval.percent}"] = interval.covered
        if interval.width is not None:
            cells[f"width_{interval.percent}"] = interval.width
            cells[f"interval_score_{interval.percent}"] = interval.interval_score
    return cells


def _score_of(record: tuple[Any, ...]) -> CombinerScore:
    horizon, tasks, loss, median, mean, models, coverage = record
    rivals = [Rival(*model) for model in models]
    intervals = [Coverage(int(its) if its.is_integer() else its, *rest) for its, *rest in coverage]
    return CombinerScore(horizon, tasks, loss, Rival(*median), Rival(*mean), rivals, intervals)


def scores_of(record: tuple[Any, ...]) -> CombinerScores:
    """From the extension's tuples."""
    metric, origins, series, tasks, whole, by_horizon = record
    horizons = list(map(_score_of, by_horizon))
    return CombinerScores(metric, origins, series, tasks, _score_of(whole), horizons)
