"""The labels of pandas: taken off the arguments, and put on the results."""

import importlib.util
import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from ._call import on_host
from ._libraries import PANDAS, Array, Library, is_instance, library_of
from ._numbers import integer

Axis: TypeAlias = Any  # A pandas index, any other sequence of labels, or None.


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:5])) + (", ..." if len(names) > 5 else "")


def _is_default(axis: Axis) -> bool:
    """0, 1, 2 and so on are what pandas calls things that have no names."""
    ranged = isinstance(axis, range) or type(axis).__name__ == "RangeIndex"
    return ranged and (axis.start, axis.step) == (0, 1)


def _are_positions(labels: Sequence[Any]) -> bool:
    numbers = all(isinstance(n, int | np.integer) and not isinstance(n, bool) for n in labels)
    return numbers and sorted(labels) == list(range(len(labels)))


def framed(value: Array, name: str) -> Array:
    """A dict of columns or a list of rows as a DataFrame, if they are Series; all else as it is."""
    if value is None or type(value) is np.ndarray:
        return value
    pd = sys.modules.get("pandas")
    if pd is None or not isinstance(value, Mapping | list | tuple):
        return value
    parts = list(value.values()) if isinstance(value, Mapping) else value
    labelled = {issubclass(kind, pd.Series) for kind in set(map(type, parts))}
    if True not in labelled:
        return value
    if False in labelled:
        raise TypeError(f"{name}: either all of its parts must be Series, or none")
    index = parts[0].index
    parts = [in_order_of(index, part, name, "the first Series'") for part in parts]
    if isinstance(value, Mapping):
        return pd.DataFrame(dict(zip(value, parts, strict=True)), index)
    return pd.DataFrame(parts)


def index_of(*tables: Array) -> Axis:
    """The row labels of the first that has any."""
    return next((table.index for table in tables if library_of(table) is PANDAS), None)


def labels_of(value: Array) -> Axis:
    """Those along the last axis of a dict, a Series or a DataFrame."""
    if isinstance(value, Mapping):
        return list(value)
    return value.axes[-1] if library_of(value) is PANDAS else None


def is_frame(value: Array) -> bool:
    return is_instance(value, "pandas", "DataFrame")


def in_order_of(index: Axis, table: Array, name: str, whose: str = "the table's") -> Array:
    """With its rows matched to ``index``, if both have labels."""
    table = framed(table, name)
    if index is None or library_of(table) is not PANDAS or table.index.equals(index):
        return table
    unique = index.is_unique and table.index.is_unique
    if not unique or len(index) != len(table) or not index.isin(table.index).all():
        raise ValueError(
            f"{name}: its index has other labels than {whose}; to match rows by position, "
            f"give {name}.to_numpy()"
        )
    return table.reindex(index)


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
        return cls(labels, is_instance(given, "pandas", "Index"))

    @classmethod
    def along(cls, axis: Axis) -> Self:
        """From the pandas axis that defines the things named, in its order."""
        return cls(len(axis) if _is_default(axis) else list(axis), pandas=True)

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

    def _adopt(self, labels: list[Hashable]) -> None:
        # By their text, which is all that a file keeps.
        keys = [str(label) for label in labels]
        if len(set(keys)) < len(keys):
            twice = sorted({key for key in keys if keys.count(key) > 1})
            raise ValueError(f"names must differ, but these repeat: {_listed(twice)}")
        self.count, self.labels, self._keys = len(labels), tuple(labels), keys

    def order(self, labels: Axis, name: str) -> list[int] | None:
        """Where each of ours stands among ``labels``; None if they are in order."""
        if _is_default(labels) and (self.labels is None or not self.cover(labels)):
            self.count = len(labels) if self.count is None else self.count
            return None
        if self.labels is None:
            labels = list(labels)
            if self.count == len(labels) and _are_positions(labels):
                return None if labels == sorted(labels) else np.argsort(labels).tolist()
            if self.count in (None, len(labels)):
                self._adopt(labels)
            return None
        keys = [str(label) for label in labels]
        if keys == self._keys:
            return None
        places = {key: place for place, key in enumerate(keys)}
        ours = set(self._keys)
        faults = {
            "lacks": [key for key in self._keys if key not in places],
            "has the unknown": [key for key in keys if key not in ours],
            "repeats": [key for place, key in enumerate(keys) if places[key] != place],
        }
        if any(faults.values()):
            said = (f"{verb} {_listed(found)}" for verb, found in faults.items() if found)
            raise ValueError(f"{name}: it {' and '.join(said)}")
        return [places[key] for key in self._keys]

    def match(self, value: Array, name: str) -> Array:
        """With its last axis in our order, if it is a dict, a Series or a DataFrame."""
        if value is None or type(value) is np.ndarray:
            return value
        value = framed(value, name)
        if isinstance(value, Mapping):
            values = list(value.values())
            order = self.order(list(value), name)
            values = values if order is None else [values[place] for place in order]
            return np.moveaxis(on_host(values, name), 0, -1)
        if library_of(value) is not PANDAS:
            return value
        axis = value.axes[-1]
        if axis is self._matched:
            return value
        nameless = self.labels is None
        order = self.order(axis, name)
        self.pandas |= nameless
        if order is None:
            self._matched = None if self.labels is None else axis
            return value
        return value.take(order, axis=value.ndim - 1)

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
    import pandas as pd

    index, *columns = (axis for axis in axes if axis is not None)
    if not columns:
        return pd.Series(array, index=index, copy=False)
    labels = columns[0] if len(columns) == 1 else pd.MultiIndex.from_product(columns)
    return pd.DataFrame(array.reshape(len(index), len(labels)), index, labels, copy=False)
