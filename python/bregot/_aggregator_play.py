"""The methods of an aggregator that play a round, and learn nothing."""

from collections.abc import Callable
from functools import partial

import numpy as np

from . import _core
from ._batches import Problems
from ._call import INDEX, Call, has_nan, on_host
from ._core import Block
from ._interrupts import in_tiles
from ._intervals import IntervalLevels
from ._libraries import Array, Host
from ._names import Axis, Names, framed, in_order_of, index_of
from ._replay import rows_of
from ._stateful import Learner
from ._times import in_table_order, reordered, time_order

FAR_AHEAD = 1 << 60
"""Nothing changes beyond it, and rows can be added to it without overflow."""

PLAIN_ROWS = frozenset({np.ndarray, list, tuple})
"""Types without labels. The extension tries them in one call, as it does `Names.row_in_order`."""


class Playing(Learner):
    __slots__ = ("_intervals",)
    _core: _core.Aggregator
    _intervals: IntervalLevels

    def _by_name(
        self,
        call: Call,
        names: Names,
        by_problem: Callable[[Array, str], Array],
        values: Array,
        awake: Array,
        name: str,
    ) -> tuple[Array, Array]:
        """The values and the wakefulness, with the learners and the problems in our order."""
        return (
            call.take(by_problem(names.match(values, name), name), name),
            call.take(by_problem(names.match_awake(awake, values), "awake"), "awake"),
        )

    def _refuse_missing_for_bandit(self, values: Array, awake: Array) -> None:
        """Before anything is learned, and with the remedy. The library would skip the round."""
        if self._facts.get("bandit") and self._allows_missing and awake is None and has_nan(values):
            raise ValueError(
                "a bandit takes no NaN for a learner: give the drawn learner's value alone as "
                "drawn=, and give awake= to both draw and update if some learners sleep"
            )

    def _by_learner(
        self, call: Call, result: Callable[[bool], Block], names: Names, problems: Problems
    ) -> Array:
        found = problems.as_given(call.fetch(result, (*self._lead, self._size)), 0)
        return names.label(call.library, found, problems.axis)

    def _by_problem(self, call: Call, result: Callable[[bool], Block], problems: Problems) -> Array:
        return problems.label(call.library, call.fetch(result, self._lead))

    def weights(self, awake: Array = None, *, forecasts: Array = None) -> Array:
        """The weights to play, [p] or [B, p]; zeros with nobody awake.

        Args:
            awake: Each learner's wakefulness in [0, 1]. By default all are awake.
            forecasts: The round's, in which NaN puts a learner to sleep. `Median` and
                `TrimmedMean` weigh by them, and give the prior without them.
        """
        awake, forecasts = framed(awake, "awake"), framed(forecasts, "forecasts")
        first = awake if forecasts is None else forecasts
        with self._lock, self._query(first) as call:
            names, problems = self._names.draft(), self._match_problems()
            given = self._lend_round(call, names, problems, awake, forecasts)
            return self._by_learner(call, partial(self._core.weights, *given), names, problems)

    def _lend_round(
        self, call: Call, names: Names, problems: Problems, awake: Array, forecasts: Array
    ) -> tuple[object, object]:
        values, awake = self._by_name(call, names, problems.rows, forecasts, awake, "forecasts")
        self._refuse_missing_for_bandit(values, awake)
        return call.lend(awake), call.lend(values)

    def averaged_weights(self) -> Array:
        """The mean of the weights played so far. Needs the option ``average``."""
        with self._lock, self._query() as call:
            problems = self._match_problems()
            return self._by_learner(call, self._core.averaged_weights, self._names, problems)

    def draw(self, awake: Array = None, *, forecasts: Array = None) -> Array:
        """The index of this round's learner, drawn from `weights`; -1 with nobody awake."""
        awake, forecasts = framed(awake, "awake"), framed(forecasts, "forecasts")
        first = awake if forecasts is None else forecasts
        with self._lock, self._query(first) as call:
            problems = self._match_problems()
            given = self._lend_round(call, self._names.draft(), problems, awake, forecasts)
            return self._by_problem(call, partial(self._core.draw, *given), problems)

    def forecast(self, forecasts: Array, *, awake: Array = None, ahead: Array = None) -> Array:
        """The mixture of one round's forecasts, [p] or [B, p]; NaN with nobody awake.

        Args:
            forecasts: The learners'. NaN puts one to sleep.
            awake: Each learner's wakefulness in [0, 1].
            ahead: How many rounds come before this one and have no target yet; one, or [B]. By
                default the delay. It matters to intervals, ``debias`` and calibrated quantiles,
                and with blocks the first two need it.
        """
        if awake is None and ahead is None:
            with self._lock:
                plain = type(forecasts) in PLAIN_ROWS
                row = forecasts if plain else self._names.row_in_order(forecasts)
                if self._batch is None and (found := self._core.try_forecast(row)) is not None:
                    return found
        forecasts = framed(forecasts, "forecasts")
        with self._lock, self._call(forecasts) as call:
            problems = self._match_problems()
            awake, values = self._lend_round(call, self._names.draft(), problems, awake, forecasts)
            play = partial(self._core.forecast, values, awake, _rounds_ahead(ahead, problems))
            return self._by_problem(call, play, problems)

    def interval(
        self, forecasts: Array, *, awake: Array = None, ahead: Array = None
    ) -> tuple[Array, Array]:
        """The lower and the upper end of the prediction interval around `forecast`.

        It needs the option ``interval``. The ends are infinite until a target is known.
        """
        self._intervals.require("interval")
        if awake is None and ahead is None and self._intervals.axis is None:
            with self._lock:
                plain = type(forecasts) in PLAIN_ROWS
                row = forecasts if plain else self._names.row_in_order(forecasts)
                if self._batch is None and (ends := self._core.try_interval(row)) is not None:
                    return ends
        forecasts = framed(forecasts, "forecasts")
        with self._lock, self._call(forecasts) as call:
            problems = self._match_problems()
            awake, values = self._lend_round(call, self._names.draft(), problems, awake, forecasts)
            found = self._core.interval(values, awake, _rounds_ahead(ahead, problems))
            shape = self._intervals.shape(self._lead)
            lower, upper = (found[..., side].reshape(shape).copy() for side in (0, 1))
            return self._ends(call, lower, problems), self._ends(call, upper, problems)

    def _ends(self, call: Call, ends: Array, problems: Problems, *index: Axis) -> Array:
        """One end of each interval, as a result."""
        levels = self._intervals
        found = call.give(levels.as_given(ends))
        return problems.label(call.library, found, *index, last=levels.axis)

    def predict(self, forecasts: Array, *, awake: Array = None, ahead: Array = None) -> Array:
        """`forecast` for each row of a table, [T, p] or [T, B, p], all with today's weights.

        The rows are rounds that follow each other, in time order if they have dates, and
        ``ahead`` is that of the first.
        """
        return self._play_table(forecasts, awake, ahead, ends=False)

    def predict_interval(
        self, forecasts: Array, *, awake: Array = None, ahead: Array = None
    ) -> tuple[Array, Array]:
        """`interval` for each row of a table, around what `predict` gives."""
        self._intervals.require("predict_interval")
        lower, upper = self._play_table(forecasts, awake, ahead, ends=True)
        return lower, upper

    def _play_table(self, forecasts: Array, awake: Array, ahead: Array, *, ends: bool) -> Array:
        forecasts = framed(forecasts, "forecasts")
        index = index_of(forecasts)
        with self._lock, self._call(forecasts) as call:
            awake = in_order_of(index, awake, "awake")
            names, problems = self._names.draft(), self._match_problems()
            values, awake = self._by_name(
                call, names, problems.tables, forecasts, awake, "forecasts"
            )
            rows = rows_of(values, "forecasts", "interval" if ends else "forecast")
            if awake is not None and rows_of(awake, "awake", "forecast") != rows:
                raise ValueError(f"awake: it has {awake.shape[0]} rows, not {rows}")
            self._refuse_missing_for_bandit(values, awake)
            shape, ahead = (rows, *self._lead), _rounds_ahead(ahead, problems)
            order = time_order(index) if self._depends_on_ahead else None
            given = reordered([values, awake], order)
            if ends:
                both = [np.empty(self._intervals.shape(shape), self._dtype) for _ in range(2)]
                self._predict(call, [*given, None, *both, None], ahead)
                return [
                    self._ends(call, one, problems, index) for one in in_table_order(both, order)
                ]
            found = np.empty(shape, self._dtype)
            self._predict(call, [*given, found, None, None, None], ahead)
            return problems.label(call.library, call.give(in_table_order([found], order)[0]), index)

    @property
    def _depends_on_ahead(self) -> bool:
        """A correction fades with it, and a width depends on the place in a block."""
        facts = self._facts
        widths = facts.get("intervals") or facts.get("levels")
        return bool(facts.get("debias") or (widths and facts["block"] > 1))

    def _predict(self, call: Call, tables: list[Array], ahead: Host | None) -> None:
        """From the values and the wakefulness to the forecasts, both ends and the corrections."""
        start = np.array([self._facts.get("delay") or 0], INDEX) if ahead is None else ahead

        def run(first: int, tile: list[Array]) -> None:
            values, awake, mixed, lower, upper, corrections = map(call.lend, tile)
            count = start + first if first else ahead
            self._core.predict(values, awake, mixed, lower, upper, corrections, count)

        in_tiles(run, tables, self._cells)


def _rounds_ahead(ahead: Array, problems: Problems) -> Host | None:
    if ahead is None:
        return None
    counts = on_host(problems.each(ahead, "ahead"), "ahead", INDEX)
    return np.atleast_1d(np.minimum(counts, FAR_AHEAD))
