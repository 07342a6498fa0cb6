"""From scores to weights."""

import dataclasses
import math
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._call import FLOAT32, Call, precision_of, shape_of, vector
from ._context import Device, context_of
from ._errors import DataError, OnBadData, Status
from ._interrupts import raise_statuses
from ._libraries import Array, library_of
from ._names import Names, framed, has_axes, in_order_of, index_of, is_frame, labelled, labels_of
from ._numbers import integer
from ._stateful import Stateful, shown
from ._tables import Table

Method: TypeAlias = Literal["auto", "bisection"]

_TILE_CELLS = 1 << 23


class Normaliser(Stateful):
    """`normalise` for many calls. It allocates once, and does not wait for a device's arrays.

    Args:
        rows: The most in one call.
        learners: The length of a row.

    The rest are those of `normalise` and `Aggregator`.
    """

    __slots__ = ("_index", "_names", "_options", "_sizes")
    _core: _core.Normaliser

    def __init__(
        self,
        rows: int,
        learners: int,
        divergence: str = "kl",
        *,
        reference: Array = None,
        method: Method = "auto",
        on_bad_data: OnBadData = "raise",
        dtype: DTypeLike = "float64",
        device: Device = "cpu",
    ) -> None:
        context, precision = context_of(device), precision_of(dtype)
        self._sizes = integer(rows, "rows"), integer(learners, "learners")
        reference = framed(reference, "reference")
        self._index = reference.index if _has_rows(reference) else None
        self._names = None if labels_of(reference) is None else Names(learners)
        if self._names is not None:
            reference = self._names.match(reference, "reference")
        reference = vector(reference, "reference", width=learners)
        self._options: dict[str, object] = {
            "divergence": divergence,
            "method": method,
            "on_bad_data": on_bad_data,
        }
        self._options["reference"] = None if reference is None else reference.copy()
        core = _core.Normaliser.make(
            context._core, precision == FLOAT32, *self._sizes, self._options
        )
        self._hold(core, context, precision)

    def __call__(self, scores: Array, *, out: Array = None) -> Array:
        """The weights of ``scores``, [p] or [rows, p].

        Args:
            out: Where they go: a NumPy, PyTorch or CuPy array of this ``dtype``. On a device it is
                either ``scores`` or apart from it.
        """
        if out is None:
            return self._solve(scores, None, constants=False)[0]
        self._solve(scores, out, constants=False)
        return out

    def solve(self, scores: Array) -> tuple[Array, Array]:
        """The weights, and the constant c of each row."""
        return self._solve(scores, None, constants=True)

    def _in_order(self, scores: Array) -> Array:
        """In that of the reference, if both have labels."""
        if self._names is None or not has_axes(scores):
            return scores
        if self._index is not None and is_frame(scores):
            scores = in_order_of(self._index[: len(scores)], scores, "scores", "the reference's")
        return self._names.draft().match(scores, "scores")

    def _as_given(self, scores: Table, ordered: Table, weights: Array, shifts: Array) -> Array:
        """Undoes `_in_order` on results that have no labels."""
        order = None if self._names is None else self._names.draft().order_in(scores, "scores")
        weights = weights if order is None else weights[..., np.argsort(order)]
        if is_frame(scores) and scores.index is not ordered.index:
            rows = ordered.index.get_indexer(scores.index)
            return weights[rows], None if shifts is None else shifts[rows]
        return weights, shifts

    def _solve(self, scores: Array, out: Array, *, constants: bool) -> tuple[Array, Array]:
        scores = framed(scores, "scores")
        with self._lock, self._call(scores) as call:
            ordered = self._in_order(scores)
            if ordered is not scores and out is not None:
                raise ValueError("out: with it, the scores must be in the reference's order")
            given = call.take(ordered, "scores")
            if given is None:
                raise ValueError("scores: they are missing")
            shape = shape_of(given)
            weights = call.empty(shape) if out is None else _writable(call, out)
            if out is not None and _overlap(given, weights):
                given = given.copy()
            shifts = call.empty(shape[:-1] or (1,)) if constants else None
            self._core.solve(call.lend(given), call.lend(weights), call.lend(shifts))
            if out is not None:
                return None, None
            weights = labelled(call.library, call.give(weights), *getattr(ordered, "axes", ()))
            shifts = labelled(call.library, call.give(shifts, shape[:-1]), index_of(ordered))
            if ordered is not scores and type(scores) is Table:
                weights, shifts = self._as_given(scores, ordered, weights, shifts)
            elif ordered is not scores:
                weights = weights.reindex_like(scores)
                shifts = shifts.reindex(scores.index) if constants and is_frame(scores) else shifts
            return weights, shifts

    def __getstate__(self) -> dict[str, Array]:
        rows, learners = self._sizes
        place = {"dtype": self._dtype, "device": self._context}
        make: dict[str, Array] = {"rows": rows, "learners": learners, **self._options, **place}
        if make["reference"] is not None:
            make["reference"] = make["reference"].reshape(-1, learners)
        kept = self._index, self._names, self.statuses()
        return {"make": make, "kept": kept, "attributes": vars(self)}

    def __setstate__(self, state: dict[str, Array]) -> None:
        Normaliser.__init__(self, **state["make"])
        self._index, self._names, self._recorded = state["kept"]
        vars(self).update(state["attributes"])

    def __repr__(self) -> str:
        divergence = repr(self._options["divergence"])
        return shown("Normaliser", *self._sizes, divergence, **self._placement())


def _has_rows(reference: Array) -> bool:
    """Whether it has a labelled one for each row of the scores."""
    return is_frame(reference) and len(reference) > 1


def _overlap(scores: Array, out: Array) -> bool:
    """Whether a weight could replace a score on the host that is not its own."""
    if not isinstance(scores, np.ndarray) or not isinstance(out, np.ndarray):
        return False
    if not np.may_share_memory(scores, out):
        return False
    return scores.ctypes.data != out.ctypes.data or scores.strides != out.strides


def _writable(call: Call, out: Array) -> Array:
    mutable = isinstance(out, np.ndarray) or library_of(out).mutable
    if not mutable or str(out.dtype).removeprefix("torch.") != call.dtype.name:
        raise TypeError(f"out must be a NumPy, PyTorch or CuPy array of {call.dtype}")
    if not library_of(out).in_place(out):
        raise ValueError("out: it cannot be written where it lies; give a plain, writable array")
    library_of(out).before_writing(out)
    return call.take(out, "out")


def normalise(
    scores: Array,
    divergence: str = "kl",
    *,
    reference: Array = None,
    method: Method = "auto",
    device: Device | None = None,
) -> Array:
    """Turns scores y into weights w ψ(y + c), with c such that the last axis sums to 1.

    "kl" is softmax, and "tsallis:Q" of Q·x is entmax of x, which for Q = 2 is sparsemax. A score
    of -inf gets weight 0. `bregot.torch` and `bregot.jax` have it with gradients.

    Args:
        scores: Of any shape. float32 and narrower floats give float32, and all else float64.
        divergence: As for a `Rule`.
        reference: w, for "kl" or a φ-divergence: [p], or [rows, p].
        method: "auto" takes Newton or Halley steps, and "bisection" none.
        device: By default where ``scores`` is.

    Raises:
        DataError: A row has a NaN, +inf or no usable score.
    """
    scores, reference = framed(scores, "scores"), framed(reference, "reference")
    if is_frame(scores) and _has_rows(reference):
        reference = in_order_of(scores.index, reference, "reference", "the scores'")
    with Call.of(scores, device=device) as call:
        names = Names()
        axes = getattr(scores, "axes", ())
        scores = names.match(scores, "scores") if isinstance(scores, dict) or axes else scores
        if not hasattr(scores, "shape"):
            scores = library_of(scores).to_host(scores)
        shape = shape_of(scores)
        if not shape:
            raise ValueError("scores: they need at least one axis")
        rows, learners = math.prod(shape[:-1]), shape[-1]
        if len(shape) > 2:
            scores = (scores if hasattr(scores, "reshape") else np.asarray(scores)).reshape(
                rows, learners
            )
        given = call.take(scores, "scores")
        if len(shape) == 1:
            given = given.reshape(1, learners)
        weights = call.empty((rows, learners))
        reference = vector(
            names.sized(learners).match(reference, "reference"), "reference", width=learners
        )
        hosted = isinstance(given, np.ndarray) and isinstance(weights, np.ndarray)
        shared = reference is None or len(reference) == learners
        tile = max(min(_TILE_CELLS // max(learners, 1), rows) if hosted and shared else rows, 1)
        options = {"divergence": divergence, "reference": reference, "method": method}
        core = _core.Normaliser.make(
            call.context._core, call.dtype == FLOAT32, tile, learners, options
        )
        statuses: list[Status] = []
        for first in range(0, rows, tile):
            source, to = (a if tile == rows else a[first : first + tile] for a in (given, weights))
            try:
                core.solve(call.lend(source), call.lend(to), None)
                core.check()
            except DataError as error:
                statuses += (
                    dataclasses.replace(status, problem=first + status.problem, round=0)
                    for status in error.statuses
                )
        raise_statuses(statuses, from_solver=True)
        return labelled(call.library, call.give(weights, shape), *axes)
