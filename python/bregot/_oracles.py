"""The best in hindsight, to compare an online rule with."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np

from . import _core
from ._call import FLOAT64, Call, has_nan, missing_targets, on_host, same_rows
from ._context import context_of
from ._interrupts import abandonable
from ._libraries import Array, Host, library_of
from ._names import Axis, Names, framed, in_order_of, index_of, is_frame, labelled
from ._screening import refuse_codes, refuse_keys
from ._times import reordered, time_order

Kind = Literal["learner", "convex", "linear", "path"]


@dataclass(frozen=True)
class Segment:
    """Consecutive rounds in which a path follows one learner."""

    first_round: int
    """From 0. Rounds are the rows that have a target, in time order."""
    rounds: int
    learner: int
    name: Hashable | None
    first_row: int | None = field(default=None, compare=False)
    """The place of that round in the table."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Oracle:
    """What an oracle plays, and what that loses. What does not apply is None."""

    loss: float
    """The total."""
    gap: float
    """Up to rounding, nothing of this kind loses less than ``loss - gap``."""
    converged: bool
    weights: Array
    """[p], except for a path."""
    path: tuple[Segment, ...] | None
    losses_by_switches: Array
    """For a path, the least total with at most 0, 1, … switches, up to the number it makes."""
    round_losses: Array
    """[T]; NaN with nobody awake, or no target."""
    forecasts: Array
    """[T], with a loss."""
    best_learner: int
    best_name: Hashable | None
    learner_losses: Array
    """[p]; NaN for a learner that never wakes."""


def _hosted(value: Array, name: str) -> Array:
    return None if value is None else on_host(value, name)


def _rounds(rows: int, index: Axis, tables: list[Array], allow_missing: bool) -> Host | None:
    """The rows that have a target, in time order; None if that is all of them as they are."""
    order = time_order(index) if same_rows(rows, tables) else None
    gaps = missing_targets(rows, tables) if allow_missing else None
    if gaps is None or gaps.all():  # With no target at all, the library says so.
        return order
    order = np.arange(rows) if order is None else order
    found: Host = order[~gaps[order, 0]]
    return found


def oracle(
    values: Array,
    targets: Array = None,
    *,
    kind: Kind = "convex",
    loss: str | None = None,
    switches: int | None = None,
    awake: Array = None,
    allow_missing: bool = True,
) -> Oracle:
    """The best choice for a whole table, found on the host in float64.

    A sleeper stands for the mean of the learners that are awake.

    Args:
        values: The learners' losses or, with a loss, forecasts: [T, p].
        targets: [T], if the loss has them. Rows in which they are NaN are left out.
        kind: The best "learner"; the best "convex" mixture; the best "linear" one, of any
            weights; or the best "path", which follows one learner in each round. If the
            index has dates, the rounds are in time order.
        switches: For a path, the most changes of learner.

    The rest are as for an `Aggregator`.
    """
    if kind not in get_args(Kind):
        raise ValueError(f"unknown kind {kind!r}; choose from {', '.join(get_args(Kind))}")
    if (kind == "path") != (switches is not None):
        raise ValueError("switches: the kind 'path' needs them, and no other takes them")
    if values is None:
        raise ValueError("values: they are missing")
    values = framed(values, "values")
    names, index, tabular = Names(), index_of(values), is_frame(values)
    call = Call(context_of("cpu"), FLOAT64, library_of(values))
    values = on_host(names.match(values, "values"), "values")
    names = names.sized(values.shape[-1] if values.ndim else 1)
    targets, awake = in_order_of(index, targets, "targets"), in_order_of(index, awake, "awake")
    dates = index_of(targets, awake) if index is None else index
    tables = [values, _hosted(targets, "targets"), _hosted(names.match(awake, "awake"), "awake")]
    if tabular:
        refuse_codes(names, *tables)
        refuse_keys(names, *tables[:2])
    rows = len(values) if values.ndim else 0
    rounds = _rounds(rows, dates, tables, allow_missing)
    values, targets, awake = reordered(tables, rounds)
    if allow_missing and has_nan(values):
        awake = call.with_sleepers(values, awake, table=True)
    settings = {"loss": loss, "switches": switches}
    found = abandonable(lambda: _core.oracle(kind, values, targets, awake, settings), values.size)

    def name(learner: int) -> Hashable | None:
        return None if names.labels is None else names.labels[learner]

    def give(key: str) -> Array:
        return call.give(found[key]) if len(found[key]) else None

    for key in ("round_losses", "forecasts"):
        if rounds is not None and len(found[key]):
            by_round, found[key] = found[key], np.full(rows, np.nan)
            found[key][rounds] = by_round
    found |= {key: names.label(call.library, give(key)) for key in ("weights", "learner_losses")}
    found |= {
        key: labelled(call.library, give(key), index) for key in ("round_losses", "forecasts")
    }
    found["losses_by_switches"] = give("losses_by_switches")
    path = tuple(
        Segment(first, count, who, name(who), first if rounds is None else int(rounds[first]))
        for first, count, who in found.pop("path")
    )
    return Oracle(**found, path=path or None, best_name=name(found["best_learner"]))
