"""The best in hindsight, to compare an online rule with."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from . import _core
from ._call import FLOAT64, Call, cut, has_nan, on_host, rounds_with_targets
from ._context import context_of
from ._interrupts import abandonable
from ._libraries import Array, library_of
from ._names import Names, framed, in_order_of, index_of, labelled

Kind = Literal["learner", "convex", "linear", "path"]


@dataclass(frozen=True)
class Segment:
    """Consecutive rounds in which a path follows one learner."""

    first_round: int
    rounds: int
    learner: int
    name: Hashable | None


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
        targets: [T], if the loss has them. Last rows in which they are NaN are left out.
        kind: The best "learner"; the best "convex" mixture; the best "linear" one, of any
            weights; or the best "path", which follows one learner in each round.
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
    names, index = Names(), index_of(values)
    call = Call(context_of("cpu"), FLOAT64, library_of(values))
    values = on_host(names.match(values, "values"), "values")
    names = names.sized(values.shape[-1] if values.ndim else 1)
    targets = _hosted(in_order_of(index, targets, "targets"), "targets")
    awake = _hosted(names.match(in_order_of(index, awake, "awake"), "awake"), "awake")
    rows = len(values) if values.ndim else 0
    known = rounds_with_targets(rows, targets, values, awake) if allow_missing else rows
    known = known or rows  # With no target at all, the library says so.
    if known < rows:
        values, targets, awake = cut([values, targets, awake], 0, known)
    if allow_missing and has_nan(values):
        awake = call.with_sleepers(values, awake, table=True)
    settings = {"loss": loss, "switches": switches}
    found = abandonable(lambda: _core.oracle(kind, values, targets, awake, settings), values.size)

    def name(learner: int) -> Hashable | None:
        return None if names.labels is None else names.labels[learner]

    def give(key: str) -> Array:
        return call.give(found[key]) if len(found[key]) else None

    for key in ("round_losses", "forecasts"):
        if known < rows and len(found[key]):
            found[key] = np.append(found[key], np.full(rows - known, np.nan))
    found |= {key: names.label(call.library, give(key)) for key in ("weights", "learner_losses")}
    found |= {
        key: labelled(call.library, give(key), index) for key in ("round_losses", "forecasts")
    }
    found["losses_by_switches"] = give("losses_by_switches")
    path = tuple(Segment(first, n, who, name(who)) for first, n, who in found.pop("path"))
    return Oracle(**found, path=path or None, best_name=name(found["best_learner"]))
