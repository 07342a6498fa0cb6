"""Entropic optimal transport, and the transport step."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from . import _core
from ._call import FLOAT32, Call
from ._context import Device
from ._costs import Cost, cost_of
from ._errors import DataError, OnBadData, Status
from ._interrupts import abandonable, raise_statuses
from ._libraries import Array, frame_kind
from ._names import framed, index_of, is_frame, labelled, labels_of, rows_in_order_of
from ._rules import StepMethod
from ._stateful import Native

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Coupling:
    """What `sinkhorn` found. With a batch, all but ``alpha`` have that as their first axis."""

    value: Array
    """W_α; +inf for bad data or an infeasible problem."""
    target_potential: Array
    """f, [targets]: the gradient of W_α in the target."""
    source_potential: Array
    """g, [sources]."""
    plan: Array
    """Λ, [targets, sources]. None unless it was asked for."""
    alpha: float
    marginal_error: Array
    """A bound on the 1-norm between the plan's marginals and the given ones, scaled to sum 1."""
    iterations: Array
    converged: Array


@dataclass(frozen=True, eq=False)
class TransportStepResult:
    """What `transport_step` found. With a batch, all but ``alpha`` have that as a first axis."""

    weights: Array
    """[targets]. Always a distribution: for bad data, the uniform one."""
    value: Array
    alpha: float
    gap: Array
    """The minimum lies between ``value - gap`` and ``value``."""
    iterations: Array
    method: Array
    """The one that gave the weights."""
    converged: Array


def _is_constant(option: object) -> bool:
    """An array of no axes will do for a number, but may change between calls."""
    return option is None or isinstance(option, int | float | str | np.number)


class _Problem:
    """A solver's arguments, each over the cost's targets or its sources, and their batch."""

    def __init__(
        self,
        cost: Cost | Array,
        device: Device | None,
        square: bool = False,
        **sides: tuple[Array, str],
    ) -> None:
        """``square`` says that the cost's targets must be its sources."""
        cost = framed(cost, "cost") if frame_kind(cost) else cost
        self.cost = cost_of(cost, device)
        sides = {name: (framed(value, name), side) for name, (value, side) in sides.items()}
        given = [value for value, _ in sides.values() if value is not None]
        self.call = Call.of(*given, *([] if cost is self.cost else [cost]), device=device)
        targets, sources = self.cost.shape
        shared = self.cost._sources is self.cost._targets
        self.names = {"targets": self.cost._targets.sized(targets)}
        self.names["sources"] = (
            self.names["targets"] if shared else self.cost._sources.sized(sources)
        )
        if square and targets == sources:
            self.cost = self.cost._among(self.names["targets"])
        nameless = targets == sources and not any(names.labels for names in self.names.values())
        index = index_of(*filter(is_frame, given))
        self.arrays = []
        for name, (value, side) in sides.items():
            # Where the cost does not say, the same labels on both sides are the same learners.
            other = self.names["sources" if side == "targets" else "targets"]
            if nameless and self.names[side].labels is None and other.cover(labels_of(value)):
                self.names[side] = other
            value = self.names[side].match(rows_in_order_of(index, value, name), name)
            self.arrays.append(self.call.take(value, name))
        rows = [one.shape[0] for one in self.arrays if one is not None and len(one.shape) == 2]
        self.batch = max(rows, default=1)
        self.lead = (self.batch,) if rows else ()
        self.index = None if not rows else index if index is not None else range(self.batch)

    @contextmanager
    def solver(self, native: Native, **options: object) -> Iterator[Native]:
        """Enters the call. On a GPU the cost keeps the solver for the next call like this one.

        It is out of the cost while in use, so no two threads share it, and it goes back only after
        a call that has ended well.
        """
        context, single = self.call.context, self.call.dtype == FLOAT32
        options["batch"] = self.batch
        kept = context._index is not None and all(map(_is_constant, options.values()))
        idle = self.cost._idle_solver if kept else {}
        settings = [(name, type(value), value) for name, value in options.items()]
        key = (native, context, single, *settings) if kept else None
        core = idle.pop(key, None)
        idle.clear()  # Before a new one needs the memory.
        with self.call:
            core = core or native.make(context._core, single, self.cost._core, options)
            yield core
        idle.clear()
        idle[key] = core

    def room(self, *sides: str) -> Array:
        return self.call.empty((self.batch, *(self.names[side].count or 0 for side in sides)))

    def run(self, solve: Callable[..., T], *outputs: Array) -> T:
        """``solve`` must wait for its work."""
        lent = [self.call.lend(array) for array in (*self.arrays, *outputs)]
        targets, sources = self.cost.shape
        statuses: list[Status] = []
        try:
            found = abandonable(lambda: solve(*lent), self.batch * targets * sources)
        except DataError as error:  # A solver that was kept counts its earlier calls too.
            statuses = [replace(status, round=0) for status in error.statuses]
        raise_statuses(statuses, from_solver=True)
        self.call.note_wait()
        return found

    def give(self, output: Array, *sides: str) -> Array:
        sizes = [self.names[side].count or 0 for side in sides]
        axes = [self.names[side].axis(size) for side, size in zip(sides, sizes, strict=True)]
        found = self.call.give(output, (*self.lead, *sizes))
        return labelled(self.call.library, found, self.index, *axes)

    def figures(self, reports: list[tuple[Any, ...]]) -> list[Array]:
        """From a report for each problem to a column for each figure, on the host."""
        if not self.lead:
            return list(reports[0])
        columns = zip(*reports, strict=True)
        return [labelled(self.call.library, np.array(column), self.index) for column in columns]


def sinkhorn(
    cost: Cost | Array,
    target: Array,
    source: Array,
    *,
    alpha: float | None = None,
    plan: bool = False,
    start: Array = None,
    tolerance: float | None = None,
    max_iterations: int = 10000,
    anneal: bool = True,
    accelerate: bool = True,
    on_bad_data: OnBadData = "raise",
    device: Device | None = None,
) -> Coupling:
    """W_α(ρ, π) = min ⟨C, Λ⟩ + α KL(Λ ‖ ρ ⊗ π) over the couplings Λ of ρ and π.

    Each vector may have a batch as a first axis, or lack it and be shared.

    Args:
        cost: A `Cost`, or a table [targets, sources].
        target: ρ, [targets]. It may have zeros, and must have the mass of ``source``.
        source: π, [sources].
        alpha: By default the cost's ``default_alpha``.
        plan: Whether the result has Λ.
        start: The target potential of a similar problem.
        tolerance: For the marginal error. By default 1e-9 in float64 and 1e-5 in float32.
        anneal: Reach a small α through larger ones.
        accelerate: Anderson's extrapolation, and Newton's method where that stalls.
        on_bad_data: With "raise", bad data or a failure to converge raises `DataError`. With
            "record" it only shows in the result.
        device: By default where the arrays are.
    """
    problem = _Problem(
        cost,
        device,
        target=(target, "targets"),
        source=(source, "sources"),
        start=(start, "targets"),
    )
    with problem.solver(
        _core.Sinkhorn,
        alpha=alpha,
        tolerance=tolerance,
        max_iterations=max_iterations,
        anneal=anneal,
        accelerate=accelerate,
        on_bad_data=on_bad_data,
    ) as core:
        value, f, g = problem.room(), problem.room("targets"), problem.room("sources")
        table = problem.room("targets", "sources") if plan else None
        reports = problem.run(core.solve, value, f, g, table)
        return Coupling(
            problem.give(value),
            problem.give(f, "targets"),
            problem.give(g, "sources"),
            problem.give(table, "targets", "sources"),
            core.alpha(),
            *problem.figures(reports),
        )


def _checked(problem: _Problem, core: Native, solve: Callable[..., None], *outputs: Array) -> None:
    def run(*arrays: object) -> None:
        solve(*arrays)
        core.check()

    problem.run(run, *outputs)


def sinkhorn_divergence(
    cost: Cost | Array,
    rho: Array,
    pi: Array,
    *,
    anchor: Array = None,
    alpha: float | None = None,
    tolerance: float | None = None,
    max_iterations: int = 10000,
    device: Device | None = None,
) -> Array:
    """W_α(ρ, π) − (W_α(ρ, ρ) + W_α(π, π)) / 2.

    For two clouds, give ``Cost(kind, x, y)`` with ``rho`` over x and ``pi`` over y. A table must be
    that of one set of points against itself, since the divergence needs the costs within each.

    With an ``anchor`` over the sources, it is instead the Bregman divergence of W_α(·, anchor):
    W_α(ρ, anchor) − W_α(π, anchor) − ⟨f, ρ − π⟩. The rest is as for `sinkhorn`.
    """
    if rho is None or pi is None:
        raise ValueError("rho and pi: both are needed")
    two_clouds = anchor is None and isinstance(cost, Cost) and cost._given[1] is not None
    sides = {"rho": (rho, "targets"), "pi": (pi, "sources" if two_clouds else "targets")}
    if anchor is not None:
        sides["anchor"] = anchor, "sources"
    problem = _Problem(cost, device, anchor is None and not two_clouds, **sides)
    with problem.solver(
        _core.Sinkhorn, alpha=alpha, tolerance=tolerance, max_iterations=max_iterations
    ) as core:
        value = problem.room()
        _checked(problem, core, core.divergence if anchor is None else core.bregman, value)
        return problem.give(value)


def transport_step(
    cost: Cost | Array,
    losses: Array,
    prior: Array = None,
    *,
    alpha: float | None = None,
    start: Array = None,
    method: StepMethod = "auto",
    tolerance: float | None = None,
    max_iterations: int = 10000,
    on_bad_data: OnBadData = "raise",
    device: Device | None = None,
) -> TransportStepResult:
    """The argmin over ρ of ⟨ρ, h⟩ + W_α(ρ, π).

    It is also the rate-distortion problem, and maximum likelihood for the weights of a mixture.

    Args:
        losses: h, [targets].
        prior: π, [sources]; scaled to sum 1. Uniform by default.
        start: The weights of a similar problem.
        method: Whichever it is, only the duality gap decides when the solve is done.
        tolerance: For that gap, in units of α. By default 1e-10 in float64 and 1e-6 in float32.

    The rest is as for `sinkhorn`.
    """
    problem = _Problem(
        cost, device, losses=(losses, "targets"), prior=(prior, "sources"), start=(start, "targets")
    )
    with problem.solver(
        _core.TransportStep,
        alpha=alpha,
        method=method,
        tolerance=tolerance,
        max_iterations=max_iterations,
        on_bad_data=on_bad_data,
    ) as core:
        weights, value = problem.room("targets"), problem.room()
        reports = problem.run(core.solve, weights, value)
        return TransportStepResult(
            problem.give(weights, "targets"),
            problem.give(value),
            core.alpha(),
            *problem.figures(reports),
        )


def smooth(
    cost: Cost | Array, weights: Array, *, alpha: float | None = None, device: Device | None = None
) -> tuple[Array, Array]:
    """Π(ρ) = K ρ / A(ρ) over the targets, and log A(ρ), with K = exp(−C / α).

    ``weights`` is ρ over the sources, and is scaled to sum 1. The rest is as for `sinkhorn`.
    """
    if weights is None:
        raise ValueError("weights: they are missing")
    problem = _Problem(cost, device, weights=(weights, "sources"))
    with problem.solver(_core.TransportStep, alpha=alpha) as core:
        smoothed, log_mass = problem.room("targets"), problem.room()
        _checked(problem, core, core.smooth, smoothed, log_mass)
        return problem.give(smoothed, "targets"), problem.give(log_mass)
