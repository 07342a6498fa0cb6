"""The methods of an aggregator that replay a table."""

from collections.abc import Callable

import numpy as np

from ._accounts import Trace
from ._aggregator_play import Playing
from ._batches import Problems
from ._call import INDEX, Call, on_host, same_rows
from ._core import Report
from ._libraries import NUMPY, Array, Host
from ._names import Axis, Names, framed, in_order_of, index_of, is_frame
from ._origins import pointing_to_combiner, refuse_look_ahead, timing_levels
from ._replay import Replay, mark_idle, rows_of
from ._screening import refuse_codes, refuse_keys

_GPU_TILE_CELLS = 1 << 24
_GPU_TILE_ROUNDS = 1 << 14


class Replaying(Playing):
    def replay(
        self,
        values: Array = None,
        targets: Array = None,
        *,
        awake: Array = None,
        drawn: Array = None,
        lengths: Array = None,
        weights: bool = False,
        draws: bool = False,
    ) -> Trace:
        """Plays and learns from T rounds, with the result of T calls of `update`.

        Rows with dates in their index are learned in time order, and the trace is in the table's.
        After Ctrl-C, the rounds that `account` counts have been learned from, and no others. After
        a `DataError`, all rounds but the bad ones have.

        Args:
            values: The learners' losses or forecasts, [T, p] or [T, B, p].
            targets: [T] or [T, B], if the loss has them. A row whose target is NaN is forecast
                from what came before it, teaches nothing and is no round.
            awake: Wakefulness in [0, 1], shaped like ``values``.
            drawn: For a bandit, in place of ``values``: [T] or [T, B].
            lengths: [B]: problem b takes only its first ``lengths[b]`` rows. The trace of the
                others is that of an idle round.
            weights: Whether the trace has the weights.
            draws: Whether it has the draws.
        """
        with pointing_to_combiner(values):
            return self._replay(None, values, targets, awake, drawn, lengths, weights, draws)

    def _replay(
        self,
        report: Callable[[Names, Problems], Report] | None,
        values: Array,
        targets: Array,
        awake: Array,
        drawn: Array,
        lengths: Array,
        weights: bool,
        draws: bool,
    ) -> Trace:
        values, drawn = framed(values, "values"), framed(drawn, "drawn")
        index, tabular = index_of(values, drawn), is_frame(values)
        targets, awake = in_order_of(index, targets, "targets"), in_order_of(index, awake, "awake")
        dates = index_of(targets, awake) if index is None else index
        with self._lock, self._call(values, drawn) as call:
            names, problems = self._names.draft(), self._match_problems()
            values, awake = self._by_name(call, names, problems.tables, values, awake, "values")
            drawn = call.take(problems.columns(drawn, "drawn"), "drawn")
            targets = call.take(problems.columns(targets, "targets"), "targets")
            if lengths is not None:
                lengths = on_host(problems.each(lengths, "lengths"), "lengths", INDEX)
            if lengths is not None and (lengths < 0).any():
                raise ValueError(f"lengths: they must not be negative, but one is {lengths.min()}")
            if drawn is None:
                rounds = rows_of(values, "values", "update")
            else:
                rounds = drawn.shape[0] if drawn.shape else 1
            self._refuse_missing_for_bandit(values, awake)
            if tabular:
                refuse_codes(names, values, targets, awake)
                if self._core.account(0)["rounds"] == 0:
                    refuse_keys(names, values, targets, chosen=self.names is not None)
            inputs = [values, targets, awake, drawn]
            replay = Replay(self, call, rounds, dates, inputs, lengths, by_problem=True)
            if (timing := timing_levels(dates)) and same_rows(rounds, inputs):
                self._refuse_look_ahead(timing, values, targets, replay.order)
            call.on_device &= not (report and weights)  # A report reads them on the host.
            call.on_device &= not self._intervals.reordered
            forecasts = drawn is None and (targets is not None or self._facts["forecasting"])
            outputs = self._room_for_trace(call, rounds, forecasts, draws, weights)

            def learn(first: int, tile: list[Array], lengths: Host | None) -> None:
                with self._learning(call, names, problems):
                    page, labels = report and report(names, problems), replay.labels_from(first)
                    arguments: list[Array] = [*map(call.lend, tile), lengths, page, labels]
                    self._core.replay(*arguments)

            def play(first: int, tile: list[Array]) -> None:
                self._play_rest(call, tile, replay.ahead(first))

            replay.run(learn, play, outputs, self._work, size=self._fixed_tile_rounds)
            if lengths is not None:
                beyond = np.arange(rounds)[:, None] >= np.broadcast_to(lengths, self._lead or 1)
                mark_idle(outputs, beyond if self._lead else beyond[:, 0])
            return replay.finish(self._trace(call, replay.in_table_order(outputs), index, problems))

    def _refuse_look_ahead(
        self, timing: dict[str, Host], values: Array, targets: Array, order: Host | None
    ) -> None:
        def rounds() -> list[int]:
            return [self._core.account(0)["rounds"]]

        refuse_look_ahead(timing, values, targets, order, lateness=self._facts, rounds=rounds)

    @property
    def _fixed_tile_rounds(self) -> int:
        """0, unless the rounding may depend on the tiles, so that the clock must not set them.

        It may where a GPU computes a replay parallel in time.
        """
        facts = self._facts
        on_losses = not facts["forecasting"] or facts.get("gradient") is False
        if self._context.device == "cpu" or not on_losses or facts.get("quadratic"):
            return 0
        return min(max(_GPU_TILE_CELLS // self._cells, 1), _GPU_TILE_ROUNDS)

    def _room_for_trace(
        self, call: Call, rounds: int, forecasts: bool, draws: bool, weights: bool
    ) -> list[Array]:
        """In the order of `Trace`'s fields."""
        shape, levels = (rounds, *self._lead), self._intervals
        return [
            call.empty(shape),
            call.empty(shape) if forecasts else None,
            call.empty(shape, INDEX) if draws else None,
            call.empty((*shape, self._size)) if weights else None,
            None if levels.given is None else call.empty(levels.shape(shape)),
            None if levels.given is None else call.empty(levels.shape(shape)),
            call.empty(shape) if self._facts.get("debias") else None,
        ]

    def _trace(self, call: Call, outputs: list[Array], index: Axis, problems: Problems) -> Trace:
        if call.library is NUMPY and not (problems.reordered or self._intervals.reordered):
            return Trace(*outputs)
        *numbers, weights, lower, upper, corrections = outputs
        losses, forecasts, draws, corrections = (
            None if found is None else problems.label(call.library, call.give(found), index)
            for found in (*numbers, corrections)
        )
        if weights is not None:
            weights = problems.as_given(call.give(weights), 1)
            weights = self._names.label(call.library, weights, index, problems.axis)
        if lower is not None:
            lower, upper = (self._ends(call, ends, problems, index) for ends in (lower, upper))
        return Trace(losses, forecasts, draws, weights, lower, upper, corrections)

    def _play_rest(self, call: Call, tables: list[Array], ahead: Host) -> None:
        """Fills the trace, on the host, of rows that have no target."""
        values, _, awake, _, *outputs = tables
        _, forecasts, _, weights, *calibrated = outputs
        mark_idle(outputs, slice(None))
        if values is None:  # Of a bandit that is given only the drawn learner's.
            values = [None] * len(outputs[0])
        if weights is not None:
            for row in range(len(weights)):
                wakeful = None if awake is None else call.lend(awake[row])
                played = self._core.weights(wakeful, call.lend(values[row]), True)
                weights[row] = played.numpy().reshape(weights.shape[1:])
        if forecasts is not None:
            self._predict(call, [values, awake, forecasts, *calibrated], ahead)
