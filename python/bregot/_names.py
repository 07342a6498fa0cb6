"""The labels of frames, dicts and named tuples: taken off the arguments, and put on the results."""

import importlib.util
import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from ._call import about, on_host
from ._forks import imported
from ._libraries import PANDAS, Array, Library, frame_kind, frames, library_of
from ._numbers import integer
from ._records import fields_of as fields_of
from ._records import table_of_records
from ._tables import Axis as Axis
from ._tables import Table, listed, order_of

_NDARRAY = np.ndarray  # Python does not cache the look-up of NumPy's attributes.


def is_default(axis: Axis) -> bool:
    """0, 1, 2 and so on are what pandas calls things that have no names."""
    ranged = isinstance(axis, range) or type(axis).__name__ == "RangeIndex"
    return ranged and (axis.start, axis.step) == (0, 1)


def _are_positions(labels: Sequence[Any]) -> bool:
    numbers = all(isinstance(n, int | np.integer) and not isinstance(n, bool) for n in labels)
    return numbers and sorted(labels) == list(range(len(labels)))


def framed(value: Array, name: str) -> Array:
    """Gives labelled values one of two forms, and leaves all else as it is.

    A dict of columns or a list of rows becomes a DataFrame if they are pandas' Series. Records,
    and the frames and series of other libraries, become a `Table`.
    """
    if value is None or (type(value) is np.ndarray and value.dtype.names is None):
        return value
    if frame := frame_kind(value):
        try:
            return value if frame == "pandas" else frames().table_of(value)
        except (TypeError, ValueError) as error:
            raise about(name, error) from None
    if isinstance(value, list | tuple | Mapping):
        parts = value if isinstance(value, list | tuple) else list(value.values())
        if not parts or (isinstance(parts[0], int | float) and not fields_of(value)):
            return value  # One row of numbers, which need not be searched.
        if (joined := _joined(value, parts, name)) is not None:
            return joined
    table = None if isinstance(value, Mapping) else table_of_records(value, name)
    return value if table is None else table


def _joined(value: Array, parts: Sequence[Array], name: str) -> Array:
    """The DataFrame of ``parts`` that are series with an index; None if they are not."""
    pd = sys.modules.get("pandas")
    if pd is None:
        return None
    if frame_kind(parts[0]) == "other":
        parts = [frames().in_pandas(part) for part in parts]
    indexed = {issubclass(kind, pd.Series) for kind in set(map(type, parts))}
    if True not in indexed:
        return None
    if False in indexed:
        raise TypeError(f"{name}: either all of its parts must be Series, or none")
    index = parts[0].index
    parts = [in_order_of(index, part, name, "the first Series'") for part in parts]
    if keys := list(value) if isinstance(value, Mapping) else fields_of(value):
        return pd.DataFrame(dict(zip(keys, parts, strict=True)), index)
    return pd.DataFrame(parts)


def has_axes(value: Array) -> bool:
    """Whether it is one of the two forms that `framed` gives."""
    if value is None or type(value) is np.ndarray:
        return False
    return type(value) is Table or frame_kind(value) == "pandas"


def index_of(*tables: Array) -> Axis:
    """The row labels of the first that has any."""
    for table in tables:
        if has_axes(table) and table.index is not None:
            return table.index
    return None


def labels_of(value: Array) -> Axis:
    """Those along the last axis of a dict, or of what `framed` gives."""
    if isinstance(value, Mapping):
        return list(value)
    return value.axes[-1] if has_axes(value) else None


def is_frame(value: Array) -> bool:
    return has_axes(value) and value.ndim == 2


def in_order_of(index: Axis, table: Array, name: str, whose: str = "the table's") -> Array:
    """With its rows matched to ``index``, if both have labels."""
    table = framed(table, name)
    own = None if index is None else index_of(table)
    if own is None or own.equals(index):
        return table
    unique = index.is_unique and own.is_unique
    if not unique or len(index) != len(own) or not index.isin(own).all():
        raise ValueError(
            f"{name}: its index has other labels than {whose}; to match rows by position, "
            f"give {name}.to_numpy()"
        )
    return table.take(own.get_indexer(index), 0) if type(table) is Table else table.reindex(index)


def rows_in_order_of(index: Axis, value: Array, name: str) -> Array:
    """The same where a Series is one row, over the learners, and so stays as it is."""
    value = framed(value, name)
    return in_order_of(index, value, name) if is_frame(value) else value


class Names:
    """What the learners or features are called. The first labelled argument may say.

    Once there is a ``count`` without ``labels``, the labels 0 to count - 1 stand for positions.
    """

    def __init__(self, given: int | Iterable[Hashable] | None = None, pandas: bool = False) -> None:
        self.count: int | None = None
        self.labels: tuple[Hashable, ...] | None = None
        self.pandas = pandas  # Whether they were met on one of its objects.
        self._keys: list[str] = []
        self._matched: Axis = None  # The last pandas index that was in order. They never change.
        if given is None or isinstance(given, int):
            self.count = given
        else:
            self._adopt(list(given))

    @classmethod
    def of(cls, given: Any, name: str) -> Self:
        """From a constructor's argument."""
        if not isinstance(given, Iterable) or getattr(given, "ndim", 1) == 0:
            if not hasattr(given, "__index__"):
                raise TypeError(f"{name}: give a number or a list of names, not {given!r}")
            return cls(integer(given, name))
        kind = type(given).__name__
        if isinstance(given, str | bytes | set | frozenset) or library_of(given) is PANDAS:
            raise TypeError(f"{name}: give a number or a list of names, not a {kind}")
        labels = list(given)
        if getattr(given, "ndim", 1) > 1 or not all(isinstance(n, Hashable) for n in labels):
            raise TypeError(f"{name}: give a number or a list of names, not a table")
        return cls(labels, not isinstance(given, list | tuple) and frames().is_pandas_index(given))

    @classmethod
    def along(cls, table: Array, axis: int, count: int | None = None) -> Self:
        """From the axis that defines the things named, or its first ``count``, in its order."""
        labels = table.axes[axis] if has_axes(table) else None
        if labels is None:
            return cls()
        labels = labels[:count]
        return cls(len(labels) if is_default(labels) else list(labels), type(table) is not Table)

    def __reduce__(self) -> tuple[type[Self], tuple[Any, bool]]:
        return type(self), (self.labels or self.count, self.pandas)

    def draft(self) -> "Names":
        """For one call, whose labels count only if it goes on to learn."""
        return Names(self.count) if self.labels is None else self

    def sized(self, count: int) -> "Names":
        """A copy, with this count if there are no labels."""
        return Names(self.labels or count, self.pandas)

    def learned(self, library: Library) -> Self:
        """After a call that learned from arrays of ``library``."""
        self.pandas |= library is PANDAS and self.labels is not None
        return self

    def answer(self, library: Library) -> Library:
        """The library for a result that would else be in ``library``."""
        ours = self.pandas and self.labels is not None and library.index is None
        return PANDAS if ours and importlib.util.find_spec("pandas") else library

    def cover(self, labels: Axis) -> bool:
        """Whether these are ours, in any order."""
        return labels is not None and set(self._keys) == set(map(str, labels))

    def share_none_with(self, labels: Axis) -> bool:
        return set(self._keys).isdisjoint(map(str, labels))

    def _adopt(self, labels: list[Hashable]) -> None:
        # By their text, which is all that a file keeps.
        keys = [str(label) for label in labels]
        if len(set(keys)) < len(keys):
            twice = sorted({key for key in keys if keys.count(key) > 1})
            raise ValueError(f"names must differ, but these repeat: {listed(twice)}")
        self.count, self.labels, self._keys = len(labels), tuple(labels), keys

    def order(self, labels: Axis, name: str) -> list[int] | None:
        """Where each of ours stands among ``labels``; None if they are in order."""
        if is_default(labels) and (self.labels is None or not self.cover(labels)):
            self.count = len(labels) if self.count is None else self.count
            return None
        if self.labels is None:
            labels = list(labels)
            if self.count == len(labels) and _are_positions(labels):
                return None if labels == sorted(labels) else np.argsort(labels).tolist()
            if self.count in (None, len(labels)):
                self._adopt(labels)
            return None
        return order_of(self._keys, labels, name)

    def is_matched(self, axis: Axis) -> bool:
        """Whether it equals the last pandas index that was in order, which saves spelling it."""
        last = self._matched
        return axis is last or (type(axis) is type(last) and bool(axis.equals(last)))

    def row_in_order(self, row: Array) -> Array:
        """The values of a dict or a pandas Series whose labels have nothing to tell; else None."""
        if type(row) is dict:
            return list(row.values()) if list(row) == self._keys else None
        if frame_kind(row) != "pandas" or row.ndim != 1:
            return None
        axis = row.index
        if (self.pandas and self.is_matched(axis)) or (self.labels is None and is_default(axis)):
            # `to_numpy` takes as long as a round. If pandas drops this, the general path serves.
            values = getattr(row, "_values", None)
            return values if type(values) is _NDARRAY else None
        return None

    def order_of_axis(self, axis: Axis, name: str) -> list[int] | None:
        """As `order`, and remembers a pandas index for `is_matched`."""
        order = self.order(axis, name)
        if order is None and self.labels is not None and hasattr(axis, "equals"):
            self._matched = axis
        return order

    def order_in(self, table: Table, name: str) -> list[int] | None:
        """As `order`, for its columns. A name that was made up for one stands for a position."""
        labels, generated = table.columns, table.generated
        if generated is not None and self.cover(generated):
            labels = generated
        elif labels is None and generated is not None and len(generated) == len(self._keys):
            pairs = zip(generated, self._keys, strict=True)
            labels = [key if field.startswith("_") else field for field, key in pairs]
        return None if labels is None else self.order(labels, name)

    def match(self, value: Array, name: str) -> Array:
        """With its last axis in our order, if that has labels."""
        value = framed(value, name)
        if value is None or type(value) is np.ndarray:
            return value
        if isinstance(value, Mapping):
            values = list(value.values())
            order = self.order(list(value), name)
            values = values if order is None else [values[place] for place in order]
            return np.moveaxis(on_host(values, name), 0, -1)
        if type(value) is Table:
            order = self.order_in(value, name)
            return value if order is None else value.take(order, value.ndim - 1)
        if frame_kind(value) != "pandas":
            return value
        axis = value.axes[-1]
        if axis is self._matched:
            return value
        nameless = self.labels is None
        order = self.order_of_axis(axis, name)
        self.pandas |= nameless
        return value if order is None else value.take(order, axis=value.ndim - 1)

    def match_awake(self, awake: Array, values: Array) -> Array:
        """As `match`, beside ``values`` from `framed`, whose order it might be meant to follow."""
        awake = framed(awake, "awake")
        labels = None if awake is None or labels_of(awake) is not None else labels_of(values)
        if labels is not None and self.order(labels, "values"):
            raise ValueError(
                "awake: it has no labels, and the values' are in another order than the learners; "
                "give it labels too, or give both in the order of names"
            )
        return self.match(awake, "awake")

    def axis(self, count: int) -> Sequence[Hashable]:
        return range(count) if self.labels is None else list(self.labels)

    def axis_with_intercept(self, features: int, count: int) -> Sequence[Hashable]:
        """For ``count`` parameters, of which one beyond the features is the intercept."""
        return [*self.axis(features), "intercept"][:count]

    def label(self, library: Library, array: Array, *leading: Axis) -> Array:
        """Labels an array whose last axis is ours."""
        if library is not PANDAS or array is None:
            return array
        return labelled(library, array, *leading, self.axis(array.shape[-1]))


def labelled(library: Library, array: Array, *axes: Axis) -> Array:
    """A Series or DataFrame, if the call's arrays were pandas'. Axes of None are left out."""
    if library is not PANDAS or not isinstance(array, np.ndarray):
        return array
    pd = imported("pandas")
    index, *columns = (axis for axis in axes if axis is not None)
    if not columns:
        return pd.Series(array, index=index, copy=False)
    labels = columns[0] if len(columns) == 1 else pd.MultiIndex.from_product(columns)
    return pd.DataFrame(array.reshape(len(index), len(labels)), index, labels, copy=False)
