"""Pictures of a run, with matplotlib."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from . import Account, Aggregator, Trace, VariationalLinear
from ._batches import place_of
from ._call import on_host
from ._libraries import Host
from ._names import index_of
from ._times import time_order

try:
    from matplotlib import dates
    from matplotlib import pyplot as plt
    from matplotlib.axes import Axes
except ImportError as error:
    raise ImportError("bregot.plotting needs matplotlib: pip install 'bregot[plot]'") from error

__all__ = ["plot"]

_MOST_POINTS = 1000  # About an axis' width in pixels.
_FAINT = "0.75"


@dataclass(frozen=True)
class _Choice:
    """Which problem and which learners a picture shows."""

    problem: int
    top: int
    names: Sequence[Hashable] | None

    def labels(self, count: int, known: Sequence[Hashable] | None) -> list[str]:
        if self.names is not None and len(self.names) != count:
            raise ValueError(f"names: there are {len(self.names)}, not {count}")
        names = next(given for given in (self.names, known, range(count)) if given is not None)
        return [str(name).replace("$", r"\$") for name in names]

    def largest(self, sizes: Host) -> Host:
        return np.argsort(-sizes, kind="stable")[: self.top]

    def of(self, table: Host) -> Host:
        """From [T, B, ...]."""
        if not 0 <= self.problem < table.shape[1]:
            raise ValueError(f"problem must be from 0 to {table.shape[1] - 1}, not {self.problem}")
        return table[:, self.problem]


def plot(
    subject: Trace | Aggregator | VariationalLinear,
    kind: Literal["weights", "forecasts", "losses", "budgets", "posterior"] | None = None,
    *,
    problem: Hashable = 0,
    top: int = 10,
    names: Sequence[Hashable] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draws one picture, and returns its axes.

    Args:
        subject: A `Trace`, an `Aggregator` or a `VariationalLinear`.
        kind: By default the first here that the subject has the numbers for. Of a trace, over the
            rounds: "weights", "forecasts" with their intervals, or "losses". Without intervals the
            losses come before the forecasts. Of an aggregator, the mean "losses", the next round's
            "weights", or each problem's loss against its spending, "budgets". Of a linear model,
            the "posterior".
        problem: Its place in a batch, or a label that is no integer.
        top: The most learners or features that are shown by themselves.
        names: Of the learners or features; by default the subject's own.
        ax: Where to draw; by default in a new figure.
    """
    pictures = next((found for of, found in _PICTURES.items() if isinstance(subject, of)), None)
    if pictures is None:
        given = type(subject).__name__
        raise TypeError(f"plot takes a Trace, an Aggregator or a VariationalLinear, not {given}")
    if kind is None and isinstance(subject, Trace) and subject.weights is None:
        kind = "losses" if subject.lower is None else "forecasts"
    if kind is not None and kind not in pictures:
        raise ValueError(f"kind must be one of {', '.join(pictures)} here, not {kind!r}")
    if top < 1:
        raise ValueError(f"top must be at least 1, not {top}")
    if isinstance(subject, Trace):
        subject = _in_time_order(subject)
    choice = _Choice(_place(subject, problem), top, names)
    draw = pictures[kind] if kind else next(iter(pictures.values()))
    if ax is not None:
        draw(ax, subject, choice)
        return ax
    figure, fresh = plt.subplots(figsize=(8, 4.5), layout="constrained")
    try:
        draw(fresh, subject, choice)
    except Exception:
        plt.close(figure)
        raise
    return fresh


def _in_time_order(trace: Trace) -> Trace:
    """That in which its rounds were learned."""
    order = time_order(index_of(trace.mixture_loss))
    if order is None:
        return trace
    return Trace(*(None if table is None else table.take(order) for table in vars(trace).values()))


def _place(subject: Trace | Aggregator | VariationalLinear, problem: Hashable) -> int:
    if not isinstance(subject, Trace):
        return subject._place(problem)
    return place_of(problem, getattr(subject.mixture_loss, "columns", ()))


def _losses_of(trace: Trace) -> Host:
    """[T, B]"""
    losses = on_host(trace.mixture_loss, "mixture_loss")
    if len(losses) == 0:
        raise ValueError("the trace has no rounds")
    return losses.reshape(len(losses), -1)


def _rounds_of(trace: Trace, ax: Axes) -> Any:
    """The trace's index if that can be an axis, or else 0, 1, 2 and so on. It labels the axis."""
    index: Any = getattr(trace.mixture_loss, "index", None)
    if hasattr(index, "to_timestamp"):
        index = index.to_timestamp()
    if hasattr(index, "dtype") and index.dtype.kind in "iufM" and index.is_monotonic_increasing:
        ax.set_xlabel(index.name or ("" if index.dtype.kind == "M" else "round"))
        if index.dtype.kind == "M":
            ticks = dates.AutoDateLocator(index.tz)
            ax.xaxis.set_major_locator(ticks)
            ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks, index.tz))
        return index
    ax.set_xlabel("round")
    return np.arange(len(trace.mixture_loss))


def _weights_over_time(ax: Axes, trace: Trace, choice: _Choice) -> None:
    if trace.weights is None:
        raise ValueError("the trace has no weights: give replay the option weights=True")
    rounds, batch = _losses_of(trace).shape
    weights = choice.of(on_host(trace.weights, "weights").reshape(rounds, batch, -1))
    count = weights.shape[1]
    columns = getattr(trace.weights, "columns", None)
    known = None if columns is None else columns.get_level_values(-1)[:count]
    names = choice.labels(count, known)

    starts = np.arange(0, rounds, -(-rounds // _MOST_POINTS))
    means = np.add.reduceat(weights, starts) / np.diff(starts, append=rounds)[:, None]
    shown = choice.largest(np.abs(means).sum(axis=0))
    series = [*means.T[shown]]
    labels = [names[learner] for learner in shown]
    colours = [f"C{place}" for place in range(len(shown))]
    if count > len(shown):
        series.append(np.delete(means, shown, axis=1).sum(axis=1))
        labels.append(f"{count - len(shown)} others")
        colours.append("0.88")

    x = _rounds_of(trace, ax)[starts]
    drawn: Sequence[Any]
    if (weights < 0).any():  # Ridge's cannot be stacked.
        drawn = [ax.plot(x, y, color=colour)[0] for y, colour in zip(series, colours, strict=True)]
    else:
        drawn = ax.stackplot(x, series, colors=colours, linewidth=0)
        ax.margins(y=0)
    ax.margins(x=0)
    ax.set_ylabel("weight")
    ax.legend(drawn[::-1], labels[::-1], loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)


def _forecasts_over_time(ax: Axes, trace: Trace, choice: _Choice) -> None:
    if trace.forecasts is None:
        raise ValueError("the trace has no forecasts: give the aggregator a loss")
    rounds, batch = _losses_of(trace).shape
    x = _rounds_of(trace, ax)
    forecasts = choice.of(on_host(trace.forecasts, "forecasts").reshape(rounds, batch))
    ax.plot(x, forecasts, color="C0", linewidth=1)
    ax.margins(x=0)
    ax.set_ylabel("forecast")
    if trace.lower is None:
        return
    lower, upper = (
        choice.of(on_host(ends, "intervals").reshape(rounds, batch, -1))
        for ends in (trace.lower, trace.upper)
    )
    for low, high in zip(lower.T, upper.T, strict=True):  # Narrower bands come out darker.
        ax.fill_between(x, low, high, np.isfinite(high - low), color="C0", alpha=0.2, linewidth=0)


def _losses_over_time(ax: Axes, trace: Trace, choice: _Choice) -> None:
    losses = choice.of(_losses_of(trace))
    with np.errstate(invalid="ignore"):  # Until a round is played there is no mean.
        means = np.nancumsum(losses) / np.cumsum(~np.isnan(losses))
    ax.plot(_rounds_of(trace, ax), means)
    ax.set_ylabel("mean of ⟨weights, losses⟩ so far")


def _played(account: Account) -> int:
    played = account.rounds - account.idle_rounds - account.skipped_rounds
    if played == 0:
        raise ValueError("the aggregator has not learned from any round")
    return played


def _mean_loss(account: Account) -> float:
    total = account.mixture_loss if account.forecast_loss is None else account.forecast_loss
    return total / _played(account)


def _bars(ax: Axes, labels: Sequence[str], values: Any, colours: Any) -> None:
    ax.bar_label(ax.barh(range(len(labels)), values, color=colours), fmt="%.4g", padding=3)
    ax.margins(x=0.12)
    _label_rows(ax, labels)


def _label_rows(ax: Axes, labels: Sequence[str]) -> None:
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.4, -0.6)


def _mean_losses(ax: Axes, mix: Aggregator, choice: _Choice) -> None:
    account = mix.account(choice.problem)
    losses = on_host(mix.learner_losses(choice.problem), "losses") / _played(account)
    names = choice.labels(len(losses), mix.names)
    rows = [(names[learner], losses[learner], _FAINT) for learner in choice.largest(-losses)]
    rows.append(("mixture", _mean_loss(account), "C0"))
    rows.append(("equal weights", account.uniform_loss / _played(account), "C1"))
    _bars(ax, *zip(*sorted(rows, key=lambda row: row[1]), strict=True))
    ax.set_xlabel("mean loss")


def _weights(ax: Axes, mix: Aggregator, choice: _Choice) -> None:
    weights = choice.of(on_host(mix.weights(), "weights").reshape(1, -1, mix.learners))[0]
    names = choice.labels(len(weights), mix.names)
    shown = choice.largest(np.abs(weights))
    _bars(ax, [names[learner] for learner in shown], weights[shown], "C0")
    ax.set_xlabel("weight")


def _budgets(ax: Axes, mix: Aggregator, _: _Choice) -> None:
    points = [(one.spending.mean, _mean_loss(one)) for one in mix.accounts() if one.spending]
    if not points:
        raise ValueError("the aggregator has no spending: give it the option criteria")
    spent, losses = np.transpose(sorted(points))
    ax.plot(spent, losses, marker="o")
    if 0 < 30 * spent[0] < spent[-1]:
        ax.set_xscale("log")
    ax.set(xlabel="mean spending", ylabel="mean loss")


def _posterior(ax: Axes, model: VariationalLinear, choice: _Choice) -> None:
    posterior = model.posterior(choice.problem)
    means, deviations = on_host(posterior.mean, "mean"), on_host(posterior.stddev, "stddev")
    names = choice.labels(len(means), model.names)
    shown = choice.largest(np.abs(means))
    ax.axvline(0, color=_FAINT)
    reach = 2 * deviations[shown] if posterior.has_intervals else None
    ax.errorbar(means[shown], range(len(shown)), xerr=reach, fmt="o", capsize=3)
    _label_rows(ax, [names[feature] for feature in shown])
    ax.set_xlabel("coefficient ± 2 deviations" if posterior.has_intervals else "coefficient")


_PICTURES: dict[type, dict[str, Callable[[Axes, Any, _Choice], None]]] = {
    Trace: {
        "weights": _weights_over_time,
        "forecasts": _forecasts_over_time,
        "losses": _losses_over_time,
    },
    Aggregator: {"losses": _mean_losses, "weights": _weights, "budgets": _budgets},
    VariationalLinear: {"posterior": _posterior},
}
