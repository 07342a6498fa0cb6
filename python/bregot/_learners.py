"""Very many fixed models, evaluated where their parameters are."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._accounts import Trace
from ._aggregator import Aggregator, mark_idle, rows_of
from ._call import (
    FLOAT32,
    INDEX,
    Call,
    cut,
    on_host,
    precision_of,
    rounds_with_targets,
    shape_of,
    vector,
)
from ._context import Context, Device, context_of
from ._errors import DataError
from ._interrupts import BadData, abandonable, in_tiles
from ._libraries import NUMPY, PANDAS, Array, Host, Library, library_of
from ._names import Names, framed, in_order_of, index_of, is_frame, labelled
from ._numbers import integer
from ._rules import Rule
from ._sparse import compressed

Link: TypeAlias = Literal["identity", "logistic", "exp"]

_INDICES = ("indices", "offsets")
_TILE_WORK = 1 << 28
_TILE_ROUNDS = 32  # The most that share one read of a large set's parameters.


class LearnerSet:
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

        By default those are 1 and -1.
        """
        arrays = {"indices": indices, "thresholds": thresholds, "below": below, "above": above}
        index = index_of(*arrays.values())
        arrays = {name: in_order_of(index, array, name) for name, array in arrays.items()}
        return cls._make("stumps", arrays, dtype, device, features=features)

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
            abandonable(lambda: self._core.evaluate(*lent), self.learners * max(rounds, default=1))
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


class _Played(NamedTuple):
    """The example that `Ensemble.update` may leave out."""

    features: Array
    names: Names
    library: Library


class Ensemble:
    """A learner set and the aggregator that weighs it, fed with features and targets.

    All problems of a batch share the examples. Multiclass models have the log loss, and their
    target is the index of a class.

    Args:
        learners: The set, whose device and precision it takes.
        rule: As for an `Aggregator`.
        options: Those of an `Aggregator`. The loss is "square" by default.
    """

    __slots__ = (
        "__dict__",
        "__weakref__",
        "_core",
        "_evaluated",
        "_features",
        "_mix",
        "_played",
        "_set",
    )

    def __init__(self, learners: LearnerSet, rule: Rule | str = "auto", **options: Any) -> None:
        if not isinstance(learners, LearnerSet):
            raise TypeError(f"learners must be a LearnerSet, not a {type(learners).__name__}")
        if not learners.classes and options.get("levels") is None and options.get("loss") is None:
            options["loss"] = "square"
        place: dict[str, Any] = {"dtype": learners._dtype, "device": learners._context}
        mix = Aggregator(learners._learners.labels or learners.learners, rule, **options, **place)
        mix._names.pandas |= learners._learners.pandas
        self._join(learners, mix, learners._features, None)

    def _join(
        self, learners: LearnerSet, mix: Aggregator, features: Names, played: _Played | None
    ) -> None:
        self._set, self._mix, self._features = learners, mix, features.sized(learners.features)
        self._played = played
        self._evaluated = False  # Whether the library still holds the forecasts for that.
        with mix._lock:
            self._core = _core.Ensemble.make(learners._core, mix._core)

    def __getstate__(self) -> dict[str, Any]:
        kept = None
        if self._played is not None and self._played.features is not None:
            features, names, library = self._played
            kept = on_host(features, "features", self._set._dtype), names, library is PANDAS
        parts = self._set, self._mix, self._features
        return {"parts": parts, "played": kept, "attributes": vars(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        learners, mix, features = state["parts"]
        kept = state["played"]
        played = kept and _Played(kept[0], kept[1], PANDAS if kept[2] else NUMPY)
        self._join(learners, mix, features, played)
        vars(self).update(state["attributes"])

    def __copy__(self) -> Self:
        twin = type(self).__new__(type(self))
        twin._join(self._set, copy.copy(self._mix), self._features, self._played)
        vars(twin).update(vars(self))
        return twin

    @property
    def learner_set(self) -> LearnerSet:
        """The one that it mixes."""
        return self._set

    @property
    def aggregator(self) -> Aggregator:
        """For the weights, draws, accounts, statuses and checkpoints."""
        return self._mix

    def _take(self, call: Call, features: Array) -> tuple[Array, Names]:
        names = self._features.draft()
        return call.take(names.match(features, "features"), "features"), names

    @contextlib.contextmanager
    def _learning(self, call: Call, names: Names) -> Iterator[None]:
        """As the aggregator's, for the features' names. It ends the round that was played."""
        try:
            with self._mix._learning(call, self._mix._names):
                yield
        except (DataError, KeyboardInterrupt):
            self._features, self._played = names.learned(call.library), None
            raise
        self._features, self._played = names.learned(call.library), None

    def _play(
        self, features: Array, play: Callable[[object, bool], _core.Block], *last: Sequence[Any]
    ) -> Array:
        mix, features = self._mix, framed(features, "features")
        if features is None:
            raise ValueError("features: they are missing")
        with mix._lock, mix._call(features) as call:
            given, names = self._take(call, features)
            played, lent = _Played(call.keep(given), names, call.library), call.lend(given)
            self._evaluated = False
            try:
                found = call.fetch(lambda host: play(lent, host), (*mix._lead, *map(len, last)))
            except DataError:
                self._played = played  # So that `update` skips it, and takes no earlier one.
                raise
            self._played, self._evaluated = played, True
            return labelled(call.library, found, mix._problems, *last)

    def forecast(self, features: Array) -> Array:
        """The mixture of the learners' forecasts for one example, [d]. Not for multiclass."""
        return self._play(features, self._core.forecast)

    def probabilities(self, features: Array) -> Array:
        """The mixture of multiclass models' probabilities for one example, [K]."""
        return self._play(features, self._core.probabilities, range(self._set.classes))

    def quantiles(self, features: Array, levels: Sequence[float] | Host) -> Array:
        """For each level, the least forecast at or below which lies that share of the weight."""
        shares = vector(levels, "levels")
        return self._play(features, lambda x, host: self._core.quantiles(x, shares, host), shares)

    def predict(self, features: Array) -> Array:
        """`forecast`, or `probabilities`, for each row of [T, d], all with the present weights."""
        mix, each, features = self._mix, self._set._each, framed(features, "features")
        with mix._lock, mix._call(features) as call:
            given = self._take(call, features)[0]
            shape = (rows_of(given, "features", "forecast"), *mix._lead, *each)
            found = np.empty(shape, mix._dtype)
            self._predict(call, given, found)
            axes = index_of(features), mix._problems, *map(range, each)
            return labelled(call.library, call.give(found), *axes)

    def _predict(self, call: Call, features: Array, found: Host) -> None:
        def run(_: int, tile: list[Array]) -> None:
            tile[1][:] = self._core.predict(call.lend(tile[0])).numpy().reshape(tile[1].shape)

        self._evaluated = False
        in_tiles(run, [features, found], self._mix._cells)

    def update(self, features: Array, target: Array) -> None:
        """Learns from one example.

        ``features`` of None are those of the last `forecast`, `probabilities` or `quantiles`, and
        cost nothing.
        """
        mix = self._mix
        with mix._lock:
            with mix._call(features) as call:
                given, names = self._take(call, features)
                if features is None:
                    played = self._played
                    if played is None or (played.features is None and not self._evaluated):
                        raise ValueError(
                            "features: they are missing, and none were played in this round"
                        )
                    given = None if self._evaluated else played.features
                    names, call.library = played.names, played.library
                with self._learning(call, names):
                    self._core.update(call.lend(given), call.argument(target, "target"))
            mix._check_on_cpu()

    def replay(
        self, features: Array, targets: Array, *, weights: bool = False, draws: bool = False
    ) -> Trace:
        """Plays and learns from T examples, as `Aggregator.replay` does from T rounds."""
        mix, features = self._mix, framed(features, "features")
        index = index_of(features)
        with mix._lock, mix._call(features) as call:
            given, names = self._take(call, features)
            targets = call.take(in_order_of(index, targets, "targets"), "targets")
            rounds = rows_of(given, "features", "update")
            known = rounds_with_targets(rounds, targets, given) if mix._allows_missing else rounds
            call.on_device &= known == rounds
            outputs = mix._room_for_trace(call, rounds, not self._set.classes, draws, weights)
            tables, bad = [given, targets, *outputs], BadData()

            def run(_: int, tile: list[Array]) -> None:
                with self._learning(call, names):
                    self._core.replay(*map(call.lend, tile))

            # The rounding of the forecasts depends on the tiles, so the clock must not set them.
            work = mix.learners * self._set.features * (self._set.classes or 1) + 64 * mix._cells
            size = _TILE_ROUNDS * max(_TILE_WORK // (_TILE_ROUNDS * work), 1)
            if mix._facts.get("quadratic"):
                size = min(size, _TILE_ROUNDS * max(_TILE_WORK // (_TILE_ROUNDS * mix._work), 1))
            with bad:
                in_tiles(run, tables if known == rounds else cut(tables, 0, known), work, size=size)
            if known < rounds:
                with bad:
                    self._play_rest(call, cut(tables, known, rounds))
            return bad.finish(mix._trace(call, outputs, index))

    def _play_rest(self, call: Call, tables: list[Array]) -> None:
        """Fills the trace, on the host, of rows that have no target yet."""
        features, _, *outputs = tables
        _, forecasts, _, weights = outputs
        mark_idle(outputs, slice(None))
        mix = self._mix._core
        if weights is not None and not mix.ranks_forecasts():
            weights[:] = mix.weights(None, None, True).numpy().reshape(weights.shape[1:])
        elif weights is not None:
            values = np.empty(self._set.learners, weights.dtype)
            for row, found in enumerate(weights):
                self._set._core.evaluate(call.lend(features[row]), call.lend(values))
                if np.isfinite(values).all():  # Bad features are reported with the forecasts.
                    played = mix.weights(None, call.lend(values), True)
                    found[:] = played.numpy().reshape(found.shape)
        if forecasts is not None:
            self._predict(call, features, forecasts)

    def posterior_mean(self) -> Array:
        """The weighted mean of `LearnerSet.parameters`. Not for stumps or sparse models."""
        mix, each = self._mix, self._set._each
        with mix._lock, mix._call() as call:
            call.library = self._features.answer(call.library)
            found = call.fetch(self._core.posterior_mean, (*mix._lead, *each, -1))
            axis = self._features.axis_with_intercept(self._set.features, found.shape[-1])
            return labelled(call.library, found, mix._problems, *map(range, each), axis)

    def effective_sample_size(self) -> Array:
        """1 / Σ weight²: from p for equal weights down to 1."""
        mix = self._mix
        with mix._lock, mix._query() as call:
            return mix._by_problem(call, self._core.effective_sample_size, mix._problems)

    def __repr__(self) -> str:
        return f"Ensemble({self._set!r}, {self._mix!r})"
