"""The mixture of a learner set, fed with features and targets."""

import contextlib
import copy
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from . import _core
from ._accounts import Trace
from ._aggregator import Aggregator
from ._call import Call, on_host, vector
from ._errors import DataError
from ._interrupts import in_tiles
from ._learners import LearnerSet
from ._libraries import NUMPY, PANDAS, Array, Host, Library
from ._names import Names, framed, in_order_of, index_of, labelled
from ._options import FixedOptions
from ._replay import Replay, mark_idle, rows_of
from ._rules import Rule

_TILE_WORK = 1 << 28
# Multiples of the rounds that share one read of a large set's parameters.
_CPU_TILE_ROUNDS = 32
_GPU_TILE_ROUNDS = 256


class _Played(NamedTuple):
    """The example that `Ensemble.update` may leave out."""

    features: Array
    names: Names
    library: Library


class Ensemble(FixedOptions, options=Aggregator._option_names):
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
        self._set, self._mix = learners, mix
        self._keep_names(features.sized(learners.features))
        self._played = played
        self._evaluated = False  # Whether the library still holds the forecasts for that.
        with mix._lock:
            self._core = _core.Ensemble.make(learners._core, mix._core)

    @property
    def _features(self) -> Names:
        """The aggregator keeps them, so that its checkpoints have them."""
        return self._mix._axes["features"]

    def _keep_names(self, features: Names) -> None:
        self._mix._axes = self._mix._axes | {"features": features}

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
            self._end_round(call, names)
            raise
        self._end_round(call, names)

    def _end_round(self, call: Call, names: Names) -> None:
        if names.learned(call.library).labels is not None and names is not self._features:
            self._keep_names(names)
        self._played = None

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
            self._core.predict(*map(call.lend, tile))

        self._evaluated, size = False, self._tile_size(self._work)
        if self._mix._depends_on_ahead:  # Each tile then starts at the same place in a block.
            size = math.lcm(size, self._mix._facts["block"])
        in_tiles(run, [features, found], self._work, size=size)

    @property
    def _work(self) -> int:
        """A measure of a round's, with the learners' forecasts."""
        mix = self._mix
        return mix.learners * self._set.features * (self._set.classes or 1) + 64 * mix._cells

    def _tile_size(self, work: int) -> int:
        """The rounding of the forecasts depends on the tiles, so the clock must not set them."""
        rounds = _CPU_TILE_ROUNDS if self._set._context.device == "cpu" else _GPU_TILE_ROUNDS
        return rounds * max(_TILE_WORK // (rounds * work), 1)

    def update(self, features: Array, target: Array) -> None:
        """Learns from one example.

        ``features`` of None are those of the last `forecast`, `probabilities` or `quantiles`, and
        cost nothing. With a ``target`` of NaN the round does not count.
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
                target = call.take(target, "target")
                if (absent := mix._without_target(target)) is not None and absent.all():
                    self._played = None
                    return
                with self._learning(call, names):
                    self._core.update(call.lend(given), call.lend(target))
            mix._check_round()

    def replay(
        self, features: Array, targets: Array, *, weights: bool = False, draws: bool = False
    ) -> Trace:
        """Plays and learns from T examples, as `Aggregator.replay` does from T rounds."""
        mix, features = self._mix, framed(features, "features")
        index = index_of(features)
        targets = in_order_of(index, targets, "targets")
        dates = index_of(features, targets)
        with mix._lock, mix._call(features) as call:
            given, names = self._take(call, features)
            rounds = rows_of(given, "features", "update")
            replay = Replay(mix, call, rounds, dates, [given, call.take(targets, "targets")])
            outputs = mix._room_for_trace(call, rounds, not self._set.classes, draws, weights)

            def learn(_: int, tile: list[Array], __: Host | None) -> None:
                with self._learning(call, names):
                    self._core.replay(*map(call.lend, tile[:6]))  # It has no intervals.

            work = self._work
            size = self._tile_size(max(work, mix._work) if mix._facts.get("quadratic") else work)
            replay.run(learn, lambda _, tile: self._play_rest(call, tile), outputs, work, size=size)
            outputs = replay.in_table_order(outputs)
            return replay.finish(mix._trace(call, outputs, index, mix._match_problems()))

    def _play_rest(self, call: Call, tables: list[Array]) -> None:
        """Fills the trace, on the host, of rows that have no target."""
        features, _, *outputs = tables
        _, forecasts, _, weights, *_ = outputs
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
            return mix._by_problem(call, self._core.effective_sample_size, mix._match_problems())

    def __repr__(self) -> str:
        return f"Ensemble({self._set!r}, {self._mix!r})"
