"""Very many fixed models, evaluated where their parameters are."""

from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._call import (
    FLOAT32,
    INDEX,
    Call,
    on_host,
    precision_of,
    shape_of,
    vector,
)
from ._context import Context, Device, context_of
from ._forks import new_lock
from ._interrupts import abandonable
from ._libraries import Array, Host, library_of
from ._names import Names, framed, in_order_of, index_of, is_default, is_frame, labelled
from ._numbers import integer
from ._options import FixedOptions
from ._sparse import compressed

Link: TypeAlias = Literal["identity", "logistic", "exp"]

_INDICES = ("indices", "offsets")
_OPTIONS = {"coefficients", "intercepts", "link", "indices", "thresholds", "below", "above"}
_OPTIONS |= {"intercept", "law", "scale", "centre", "seed", "dtype", "device"}


class LearnerSet(FixedOptions, options=_OPTIONS):
    """p fixed learners of d features, whose parameters stay on a device.

    The class methods make one. They copy their arrays, and take the ``dtype`` and ``device`` of an
    `Aggregator`. A ``link`` turns a linear model's margin into its forecast.
    """

    # So that `vars` has what a subclass or a caller added, and nothing else, for pickling.
    __slots__ = (
        "__dict__",
        "__weakref__",
        "_context",
        "_core",
        "_dtype",
        "_features",
        "_learners",
        "_lock",
        "_recipe",
    )
    _core: _core.LearnerSet
    _context: Context
    _dtype: np.dtype[Any]
    _recipe: tuple[str, dict[str, Any]]  # Without a dense set's arrays, which it can read back.
    _learners: Names
    _features: Names

    def __init__(self) -> None:
        raise TypeError("make a LearnerSet with linear, multiclass, stumps, sparse or draws")

    @classmethod
    def _make(
        cls,
        kind: str,
        arrays: dict[str, Array],
        dtype: DTypeLike,
        device: Device,
        **settings: object,
    ) -> Self:
        self = cls.__new__(cls)
        self._build(kind, arrays, dtype, device, **settings)
        return self

    def _build(
        self,
        kind: str,
        arrays: dict[str, Array],
        dtype: DTypeLike,
        device: Device,
        **settings: object,
    ) -> None:
        self._context, self._dtype = context_of(device), precision_of(dtype)
        self._lock = new_lock(self)
        types = {name: INDEX if name in _INDICES else self._dtype for name in arrays}
        dense = kind in ("linear", "multiclass")
        if not dense:
            given = {name: array for name, array in arrays.items() if array is not None}
            arrays = {name: on_host(a, name, types[name]).copy() for name, a in given.items()}
        with self._call(None) as call:
            lent = {name: call.argument(array, name, types[name]) for name, array in arrays.items()}
            single = self._dtype == FLOAT32
            self._core = _core.LearnerSet.make(self._context._core, single, kind, lent | settings)
        self._recipe = kind, {"arrays": {} if dense else arrays, **settings}
        self._learners, self._features = Names(self.learners), Names(self.features)

    @classmethod
    def linear(
        cls,
        coefficients: Array,
        intercepts: Array = None,
        *,
        link: Link = "identity",
        dtype: DTypeLike = "float64",
        device: Device = "cpu",
    ) -> Self:
        """Model i forecasts link(⟨coefficients[i], x⟩ + intercepts[i]).

        A DataFrame's index names the learners, and its columns the features.
        """
        coefficients = framed(coefficients, "coefficients")
        intercepts = in_order_of(index_of(coefficients), intercepts, "intercepts")
        arrays = {"coefficients": coefficients, "intercepts": intercepts}
        self = cls._make("linear", arrays, dtype, device, link=link)
        if is_frame(coefficients):
            self._learners = Names.along(coefficients, 0).sized(self.learners)
            self._features = Names.along(coefficients, 1).sized(self.features)
        return self

    @classmethod
    def multiclass(
        cls,
        coefficients: Array,
        intercepts: Array = None,
        *,
        dtype: DTypeLike = "float64",
        device: Device = "cpu",
    ) -> Self:
        """Model i gives K classes softmax(coefficients[i] @ x + intercepts[i]), from [p, K, d]."""
        arrays = {"coefficients": coefficients, "intercepts": intercepts}
        return cls._make("multiclass", arrays, dtype, device)

    @classmethod
    def stumps(
        cls,
        features: int,
        indices: Array,
        thresholds: Array,
        *,
        below: Array = None,
        above: Array = None,
        dtype: DTypeLike = "float64",
        device: Device = "cpu",
    ) -> Self:
        """Stump i forecasts above[i] if x[indices[i]] > thresholds[i], and otherwise below[i].

        By default those are 1 and -1. The index of a Series names the learners.
        """
        arrays = {"indices": indices, "thresholds": thresholds, "below": below, "above": above}
        index = index_of(*arrays.values())
        arrays = {name: in_order_of(index, array, name) for name, array in arrays.items()}
        self = cls._make("stumps", arrays, dtype, device, features=features)
        if index is not None and index.is_unique and not is_default(index):
            self._learners = Names(list(index))
        return self

    @classmethod
    def sparse(
        cls,
        coefficients: Array,
        intercepts: Array = None,
        *,
        link: Link = "identity",
        dtype: DTypeLike = "float64",
        device: Device = "cpu",
    ) -> Self:
        """Linear models from a SciPy sparse array, [p, d]."""
        rows = compressed(coefficients, "coefficients", precision_of(dtype))
        if rows is None:
            raise TypeError("coefficients must be a SciPy sparse array; for others, call linear")
        arrays = {"offsets": rows.offsets, "indices": rows.indices, "coefficients": rows.values}
        arrays["intercepts"] = intercepts
        return cls._make("sparse", arrays, dtype, device, features=rows.columns, link=link)

    @classmethod
    def draws(
        cls,
        learners: int,
        features: int,
        *,
        classes: int = 0,
        intercept: bool = False,
        link: Link = "identity",
        law: Literal["gaussian", "cauchy", "uniform"] = "gaussian",
        scale: float = 1.0,
        centre: Array = None,
        seed: int = 0,
        dtype: DTypeLike = "float64",
        device: Device = "cpu",
    ) -> Self:
        """Models whose parameters are independent draws of centre + scale × law.

        They are linear, or with ``classes`` multiclass. ``centre`` is shaped like `parameters`.
        """
        centre = given = framed(centre, "centre")
        if centre is not None:
            centre = vector(centre, "centre", width=features + bool(intercept)).copy()
        sizes = {"learners": learners, "features": features, "classes": classes}
        laws = {"law": law, "scale": scale, "centre": centre, "seed": seed}
        self = cls._make(
            "draws", {}, dtype, device, intercept=intercept, link=link, **sizes, **laws
        )
        self._features = Names.along(given, -1, features).sized(self.features)
        return self

    @property
    def learners(self) -> int:
        """Their number, p."""
        return self._core.sizes()[0]

    @property
    def features(self) -> int:
        """Their number, d."""
        return self._core.sizes()[1]

    @property
    def classes(self) -> int:
        """K for multiclass models, and otherwise 0."""
        return self._core.sizes()[2]

    @property
    def _each(self) -> tuple[int, ...]:
        return (self.classes,) if self.classes else ()

    def _call(self, features: Array) -> Call:
        return Call(self._context, self._dtype, library_of(features))

    def criteria(self) -> Host:
        """How many features each learner uses, [p]."""
        return self._core.criteria()

    def parameters(self, learner: int) -> Host:
        """One model's coefficients and then its intercept, if any; a row for each class.

        Not for stumps or sparse models.
        """
        return self._core.parameters(integer(learner, "learner"), 1).reshape(*self._each, -1)

    def evaluate(self, features: Array) -> Array:
        """Every learner's forecast: [T, p] from [T, d], or [p] from [d].

        Multiclass models give probabilities, with K as a last axis.
        """
        features = framed(features, "features")
        with self._call(features) as call:
            given = call.take(self._features.draft().match(features, "features"), "features")
            if given is None:
                raise ValueError("features: they are missing")
            rounds = shape_of(given)[:-1][:1]
            found = call.empty((*rounds, self.learners, *self._each))
            lent = call.lend(given), call.lend(found)

            def evaluate() -> None:
                with self._lock:  # The library's own lock would stay held in a forked child.
                    self._core.evaluate(*lent)

            abandonable(evaluate, self.learners * max(rounds, default=1))
            axes = [index_of(features) if rounds else None, self._learners.axis(self.learners)]
            return labelled(call.library, call.give(found), *axes, *map(range, self._each))

    def __getstate__(self) -> dict[str, Any]:
        kind, settings = self._recipe
        if kind in ("linear", "multiclass"):
            rows = self._core.parameters(0, self.learners).reshape(self.learners, *self._each, -1)
            intercepts = rows[..., -1] if rows.shape[-1] > self.features else None
            arrays = {"coefficients": rows[..., : self.features], "intercepts": intercepts}
            settings = settings | {"arrays": arrays}
        place = {"dtype": self._dtype, "device": self._context}
        names = self._learners, self._features
        make = {"kind": kind, **settings, **place}
        return {"make": make, "names": names, "attributes": vars(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._build(**state["make"])
        self._learners, self._features = state["names"]
        vars(self).update(state["attributes"])

    def __repr__(self) -> str:
        classes = f", {self.classes} classes" if self.classes else ""
        return (
            f"<LearnerSet.{self._recipe[0]}: {self.learners} learners, {self.features} features"
            f"{classes}, {self._dtype} on {self._context.device}>"
        )
