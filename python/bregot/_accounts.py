"""What an aggregator says of its rounds."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ._intervals import IntervalLevels
from ._libraries import Array
from ._plottable import Plottable
from ._stateful import shown


@dataclass(frozen=True)
class Spending:
    """What the rounds learned from cost, in the units of the criteria."""

    mean: float
    """Of ⟨weights played, criteria⟩, a draw's expected cost."""
    most: float
    """Its largest in any round, which is what a budget caps."""
    drawn_mean: float
    """Of the drawn learners' criteria."""
    drawn_most: float


@dataclass(frozen=True)
class IntervalAccount:
    """How a prediction interval has fared. Without any round, the last three are NaN."""

    level: float
    """The coverage that it aims at."""
    rounds: int
    """Those learned from in which it was finite."""
    coverage: float
    """The share of their targets that lay in it, the ends included."""
    mean_width: float
    mean_score: float
    """Of the width, plus 2 / (1 - level) times the distance by which the target lay outside."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Account:
    """How one problem has fared. Losses are totals, and what does not apply is None."""

    rounds: int
    """All that were offered, idle and skipped ones included."""
    idle_rounds: int
    """Those in which nobody was awake."""
    skipped_rounds: int
    """Those with bad data."""
    mixture_loss: float
    """Σ⟨weights played, losses⟩."""
    forecast_loss: float | None
    """The loss of the mixture's forecasts."""
    uniform_loss: float
    """What equal weights on the awake learners paid."""
    best_learner: int
    """The best within the budget, judged by the rounds that it played."""
    best_name: Hashable | None
    best_loss: float
    """Its total, in which it pays what the mixture paid while it sleeps."""
    regret: float
    """``forecast_loss``, or else ``mixture_loss``, less ``best_loss``."""
    gap: float | None
    """Γ, for the rules that keep one."""
    rate: float
    """λ for the next round; 0 for a rule that has no single rate."""
    regret_bound: float | None
    """What ``regret`` never exceeds."""
    gap_bound: float | None
    """A bound on Γ from the size of the losses alone."""
    a_priori_bound: float | None
    """``regret_bound`` with ``gap_bound`` in place of Γ."""
    transport_residual: float | None
    log_smoothing_mass: float | None
    spending: Spending | None
    drawn_loss: float | None
    """What the draws lost; with criteria or ``switching``, and for a bandit."""
    best_mixture_loss: float | None
    """The least loss of any fixed weights within the budget."""
    mixture_regret_bound: float | None
    """As ``regret_bound``, against those weights."""
    quantile_loss: float | None
    """With levels: the pinball loss of this level's forecasts after calibration and sorting."""
    crps: float | None
    """With levels: the total CRPS of the distribution that this problem belongs to."""
    set_aside: dict[Hashable, int] | None = field(default=None, hash=False)
    """By name or else index: in how many rounds ``auto`` gave a wild forecast no weight."""
    coverage: float | dict[float, float] | None = field(default=None, hash=False)
    """With ``interval``: the share of the targets that lay in it; for a list, by level."""
    intervals: tuple[IntervalAccount, ...] | None = None
    """With ``interval``: one for each level."""
    uncorrected_loss: float | None = None
    """With ``debias``: the mixture's own loss. ``forecast_loss`` is that after the correction."""
    calibrated: bool | None = None
    """With levels: whether the calibration has learned from any round."""
    switches: int | None = None
    """With ``switching``: the draws of another learner than the last."""
    switching_cost: float | None = None
    """What going from each draw to the next has cost."""
    planned_switching_cost: float | None = None
    """The sum of the plans' costs, which is the mean of ``switching_cost`` over all seeds."""

    def __repr__(self) -> str:
        return shown("Account", **vars(self))


def account_of(
    fields: dict[str, Any], names: Sequence[Hashable] | None, levels: IntervalLevels
) -> Account:
    """From the extension's fields, and the learners' names."""
    spending = fields.pop("spending", None)
    wild = {i if names is None else names[i]: n for i, n in fields.pop("set_aside").items()}
    by_level = {one[0]: IntervalAccount(*one) for one in fields.pop("intervals")}
    intervals = tuple(by_level[level] for level in levels.axis or by_level)
    coverage = {one.level: one.coverage for one in intervals}
    if fields["quantile_loss"] is None:
        del fields["calibrated"]
    return Account(
        **fields,
        coverage=coverage if levels.axis else next(iter(coverage.values()), None),
        intervals=intervals or None,
        set_aside=wild or None,
        spending=spending and Spending(*spending),
        best_name=None if names is None else names[fields["best_learner"]],
    )


@dataclass(frozen=True, eq=False)
class Trace(Plottable):
    """What a replay played in each round, before it learned from it.

    An idle or skipped round has NaN, NaN, -1 and zeros. With a batch, its axis follows the rounds'.
    """

    mixture_loss: Array
    """[T]: ⟨weights played, the learners' losses⟩."""
    forecasts: Array
    """[T]: the mixture's. None if the learners give losses, or only the drawn one is seen."""
    draws: Array
    """[T]: the index of the learner drawn. None unless it was asked for."""
    weights: Array
    """[T, p]. None unless they were asked for."""
    lower: Array = None
    """With ``interval``: its lower end, [T], or [T, K] for a list of K levels.

    The ends are infinite until a target is known, and NaN where the forecast is.
    """
    upper: Array = None
    """Its upper end."""
    corrections: Array = None
    """With ``debias``, [T]: what has been added to the mixture in ``forecasts``."""
