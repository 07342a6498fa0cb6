"""How every learner goes through a table: in time order, and past missing targets."""

import functools
from collections.abc import Callable, Iterator
from typing import TypeAlias, TypeVar

import numpy as np

from ._call import Call, cut, missing_targets, same_rows
from ._errors import DataError, Status
from ._interrupts import in_tiles, raise_statuses
from ._libraries import Array, Host
from ._stateful import Learner
from ._tables import Axis
from ._times import in_table_order, reordered, time_order

T = TypeVar("T")
Learn: TypeAlias = Callable[[int, list[Array], Host | None], None]
"""Takes the first row's number, those rows of the inputs and outputs, and each problem's length."""
Play: TypeAlias = Callable[[int, list[Array]], None]
"""The same for rows that are only forecast."""


def _rows_to_forecast(gaps: Host) -> Iterator[tuple[int, int, Host | None]]:
    """Each run of rows without any target, and each other row with the problems that lack one."""
    counts = gaps.sum(axis=1)
    lacking, whole = counts > 0, counts == gaps.shape[1]
    joined = whole[:-1] & whole[1:]
    starts = np.flatnonzero(lacking & ~np.append(False, joined))
    ends = np.flatnonzero(lacking & ~np.append(joined, False)) + 1
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        yield start, end, None if whole[start] else gaps[start]


class Replay:
    """One call's rows. The inputs are from `Call.take`, and the second of them is the targets.

    Args:
        index: The rows' labels, which may be dates.
        lengths: The rounds that each problem takes.
        by_problem: Whether the learner can take a row for only some problems of its batch.
    """

    def __init__(
        self,
        model: Learner,
        call: Call,
        rounds: int,
        index: Axis,
        inputs: list[Array],
        lengths: Host | None = None,
        *,
        by_problem: bool = False,
    ) -> None:
        self._model, self._call, self._rounds, self._lengths = model, call, rounds, lengths
        self._index = index
        self.order = None if index is None or not same_rows(rounds, inputs) else time_order(index)
        self._inputs = reordered(inputs, self.order)
        self._gaps = self._find_gaps(by_problem)  # [T, 1] or [T, B]
        self._statuses: list[Status] = []
        self._outcome = "All other rounds were learned, so do not give them again"
        call.on_device &= self.order is None and self._gaps is None and lengths is None

    def _find_gaps(self, by_problem: bool) -> Host | None:
        model = self._model
        gaps = missing_targets(self._rounds, self._inputs) if model._allows_missing else None
        if gaps is None or gaps.shape[1] not in (1, model.batch):
            return None
        known = ~gaps
        if self._lengths is not None:
            within = np.arange(self._rounds)[:, None] < self._lengths
            gaps, known = gaps & within, known & within
        if not by_problem:
            gaps = np.asarray(gaps.all(axis=1, keepdims=True))
        if model._lags:
            followed = np.logical_or.accumulate(known[::-1])[::-1]
            if len(rows := np.flatnonzero((gaps & followed).any(axis=1))):
                row = rows[0] if self.order is None else self.order[rows[0]]
                model._refuse_gap(f"targets: row {row} (counting from 0) has none")
                gaps = gaps & ~followed
        return gaps

    def ahead(self, row: int) -> Host:
        """How many rows without a target come just before this one, [1] or [B]."""
        counts: Host = row - 1 - self._last_known[row]
        return counts

    @functools.cached_property
    def _last_known(self) -> Host:
        """For each row and problem, the last earlier row that has a target; -1 if none has."""
        assert self._gaps is not None
        rows = np.where(self._gaps, -1, np.arange(self._rounds)[:, None])
        return np.maximum.accumulate(np.insert(rows, 0, -1, axis=0))

    def labels_from(self, first: int) -> Callable[[int], str] | None:
        """For a report: what a tile's rounds are called."""
        index, order = self._index, self.order
        if index is None or type(index).__name__ == "RangeIndex":
            return None

        def label(row: int) -> str:
            place = first + row if order is None else order[first + row]
            return str(index[place]).removesuffix(" 00:00:00")

        return label

    def run(
        self, learn: Learn, play: Play, outputs: list[Array], cells: int, *, size: int = 0
    ) -> None:
        """Fills ``outputs`` in time order. ``cells`` and ``size`` are as for `in_tiles`."""
        tables = [*self._inputs, *outputs]

        def learn_rows(start: int, rows: list[Array], ends: Host | None) -> None:
            def run(first: int, tile: list[Array]) -> None:
                first += start
                learn(first, tile, None if ends is None else np.maximum(ends - first, 0))

            try:
                in_tiles(run, rows, cells, size=size)
            except DataError as error:  # It waits until the trace is whole.
                self._statuses += error.statuses

        if self._gaps is None:
            learn_rows(0, tables, self._lengths)
        else:
            self._run_past_gaps(self._gaps, learn_rows, play, tables)

    def predict(self, play: Play, outputs: list[Array]) -> None:
        """In place of `run`, where all rows are only forecast."""
        self._outcome = "Nothing was learned"
        self._play(play, 0, [*self._inputs, *outputs])

    def _run_past_gaps(self, gaps: Host, learn: Learn, play: Play, tables: list[Array]) -> None:
        done = 0
        for start, end, some in _rows_to_forecast(gaps):
            if some is None:
                learn(done, cut(tables, done, start), self._lengths)
                self._play(play, start, cut(tables, start, end))
            else:  # The problems that lack this row's target stop just before it.
                ends = end - some.astype(np.int64)
                ends = ends if self._lengths is None else np.minimum(ends, self._lengths)
                learn(done, cut(tables, done, end), ends)
                self._play_for(some, play, start, cut(tables, start, end))
            done = end
        if done < self._rounds:
            learn(done, cut(tables, done, self._rounds), self._lengths)

    def _play_for(self, problems: Host, play: Play, row: int, tables: list[Array]) -> None:
        """Of one row, whose outputs the other problems keep."""
        inputs, outputs = tables[: len(self._inputs)], tables[len(self._inputs) :]
        played = [None if output is None else output.copy() for output in outputs]
        self._play(play, row, [*inputs, *played])
        for output, found in zip(outputs, played, strict=True):
            if found is not None:
                output[0, problems] = found[0, problems]

    def _play(self, play: Play, first: int, tables: list[Array]) -> None:
        try:
            play(first, tables)
        except DataError as error:
            self._statuses += error.statuses

    def in_table_order(self, outputs: list[Array]) -> list[Array]:
        return in_table_order(outputs, self.order)

    def finish(self, trace: T) -> T:
        """The trace, or the error for any bad data, which says what was learned."""
        if not self._statuses:
            return trace
        try:
            raise_statuses(self._statuses)
        except DataError as error:
            error.trace = trace
            raise error.saying(self._outcome) from None
        return trace


def mark_idle(outputs: list[Array], where: Array) -> None:
    """In a trace on the host."""
    for output, idle in zip(outputs, (np.nan, np.nan, -1, 0, np.nan, np.nan, np.nan), strict=True):
        if output is not None:
            output[where] = idle


def rows_of(table: Array, name: str, instead: str) -> int:
    if table is None:
        raise ValueError(f"{name}: they are missing")
    if len(table.shape) < 2:
        raise ValueError(
            f"{name}: the shape is {list(table.shape)}, but must have a row for each round; "
            f"for one round, call {instead}"
        )
    return int(table.shape[0])
