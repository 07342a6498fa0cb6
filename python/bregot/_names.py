"""The labels of pandas: taken off the arguments, and put on the results."""

import operator
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from ._libraries import PANDAS, Array, Library, library_of

Axis: TypeAlias = Any  # A pandas index, any other sequence of labels, or None.


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:5])) + (", ..." if len(names) > 5 else "")


def index_of(*tables: Array) -> Axis:
    """The row labels of the first that has any."""
    return next((table.index for table in tables if library_of(table) is PANDAS), None)


def in_order_of(index: Axis, table: Array, name: str) -> Array:
    """With its rows matched to ``index``, if both have labels."""
    if index is None or library_of(table) is not PANDAS or table.index.equals(index):
        return table
    unique = index.is_unique and table.index.is_unique
    if not unique or len(index) != len(table) or not index.isin(table.index).all():
        raise ValueError(
            f"{name}: its index has other labels than the table's; to match rows by position, "
            f"give {name}.to_numpy()"
        )
    return table.reindex(index)


class Names:
    """What the learners or features are called. The first labelled argument may say."""

    def __init__(self, given: int | Iterable[Hashable] | None = None) -> None:
        self.count: int | None = None
        self.labels: tuple[Hashable, ...] | None = None
        self._keys: list[str] = []
        self._matched: Axis = None  # The last pandas index that was in order. They never change.
        if isinstance(given, str) or library_of(given) is PANDAS:
            raise TypeError(f"give a number or a list of names, not a {type(given).__name__}")
        if isinstance(given, Iterable):
            self._adopt(list(given))
        elif given is not None:
            self.count = operator.index(given)

    @classmethod
    def of(cls, given: int | Iterable[Hashable]) -> Self:
        """From a constructor's argument, which cannot be left out."""
        if given is None:
            raise TypeError("give a number or a list of names, not None")
        return cls(given)

    def _adopt(self, labels: list[Hashable]) -> None:
        # By their text, which is all that a file keeps.
        keys = [str(label) for label in labels]
        if len(set(keys)) < len(keys):
            twice = sorted({key for key in keys if keys.count(key) > 1})
            raise ValueError(f"names must differ, but these repeat: {_listed(twice)}")
        self.count, self.labels, self._keys = len(labels), tuple(labels), keys

    def order(self, labels: list[Hashable], name: str) -> list[int] | None:
        """Where each of ours stands among ``labels``; None if they are in order."""
        if self.labels is None:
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
        if isinstance(value, Mapping):
            values = list(value.values())
            order = self.order(list(value), name)
            values = values if order is None else [values[place] for place in order]
            columns = bool(values) and np.ndim(values[0]) > 0
            return np.moveaxis(np.array(values), 0, -1) if columns else values
        if library_of(value) is not PANDAS:
            return value
        axis = value.axes[-1]
        if axis is self._matched:
            return value
        # 0, 1, 2 and so on are what pandas calls things that have no names.
        unnamed = type(axis).__name__ == "RangeIndex" and (axis.start, axis.step) == (0, 1)
        if unnamed and set(self._keys) != set(map(str, axis)):
            return value
        order = self.order(list(axis), name)
        if order is None:
            self._matched = axis
            return value
        return value.take(order, axis=value.ndim - 1)

    def axis(self, count: int) -> Sequence[Hashable]:
        return range(count) if self.labels is None else list(self.labels)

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
