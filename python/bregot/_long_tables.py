"""Long tables in any library's frame: their columns for the library, and its output as a frame."""

import abc
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from . import _core
from ._columns import Cells, NestedError, library_column
from ._forks import imported
from ._libraries import frame_kind, frames
from ._tables import Host

_NO_ROWS = Cells(np.empty(0))


class LongTable(abc.ABC):
    """A frame whose columns go by their places. No method changes it."""

    def __init__(self, frame: Any, header: Sequence[str]) -> None:
        self.frame = frame
        self.header = list(header)
        self._model_types: set[np.dtype[Any]] = set()

    def __len__(self) -> int:
        return len(self.frame)

    def layout(self, options: Mapping[str, object], *, forecasts: bool) -> dict[str, list[int]]:
        """The places of each role's columns."""
        return _core.table_layout(self.header, options, forecasts)

    def name_row(self, row: int) -> str:
        return f"row {row}"

    @abc.abstractmethod
    def cells(self, place: int) -> Cells:
        """Raises `NestedError` for a column of lists or records."""

    @abc.abstractmethod
    def long_output(self, rows: Host, model: int, name: str, value: int, values: Host) -> Any:
        """Those rows, with the name and the values in the columns ``model`` and ``value``."""

    @staticmethod
    @abc.abstractmethod
    def emptied(output: Any, place: int, blank: Host) -> Any:
        """A `long_output` whose column is missing where ``blank`` is true."""

    @abc.abstractmethod
    def wide_output(self, columns: Mapping[str, Host]) -> Any:
        """With these in place of columns of the same names, or else last. NaN is missing."""

    @abc.abstractmethod
    def select(self, places: Mapping[str, int], rows: Host) -> Self:
        """A copy of those rows of those columns, under those names."""

    @abc.abstractmethod
    def with_texts(self, name: str, texts: Sequence[str], codes: Host) -> Self:
        """With a last column that has ``texts[code]`` for each code."""

    @property
    def has_float32_models(self) -> bool:
        """Whether all the columns of numbers that `read` gave as forecasts have that type."""
        return {dtype.name for dtype in self._model_types if dtype.kind in "iuf"} == {"float32"}

    def read(self, layout: Mapping[str, list[int]], call: Callable[..., Any]) -> Any:
        """Gives ``call(columns, name_row)``. Only an error or a long output needs all columns."""
        every = set(range(len(self.header)))
        used = every if layout["model"] else set().union(*layout.values())
        columns = self._columns(layout, used)
        try:
            return call(columns, self.name_row)
        except ValueError:
            if used == every:
                raise
        # The message then tells which other columns would tell two conflicting rows apart.
        return call(self._columns(layout, every), self.name_row)

    def _columns(self, layout: Mapping[str, list[int]], wanted: set[int]) -> list[Any]:
        if not len(self):
            return [library_column(name, _NO_ROWS) for name in self.header]
        roles = {place: role for role, places in layout.items() for place in places}
        unread = Cells([""], np.full(len(self), -1, np.int32))
        columns = []
        for place, name in enumerate(self.header):
            role = roles.get(place)
            try:
                cells = self.cells(place) if place in wanted else unread
            except NestedError:
                if role not in (None, "models"):
                    raise TypeError(
                        f"the column {name!r} has lists or records, but its role, {role!r}, needs "
                        "one value in each row"
                    ) from None
                cells = unread
            if role in ("models", "value") and isinstance(cells.values, np.ndarray):
                self._model_types.add(cells.values.dtype)
            columns.append(library_column(name, cells, as_numbers=role in ("value", "outcome")))
        return columns


def long_table(value: Any, title: str) -> LongTable:
    """Of a frame of any library. A lazy one is collected."""
    frame_kind(value)  # So that narwhals makes its late imports where a fork waits for them.
    found = frames().eager_frame(value)
    if found is None:
        raise TypeError(
            f"{title} must be a data frame of pandas or polars, or an Arrow table, not "
            f"{type(value).__name__}"
        )
    library, frame = found
    table: LongTable = imported(f"._long_{library}").Table(frame)
    return table
