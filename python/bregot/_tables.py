"""Labelled numbers that did not come from pandas, in the form that `Names` matches."""

import dataclasses
import sys
from collections.abc import Hashable, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._numbers import refuse_gradient

Axis: TypeAlias = Any  # A pandas index, any other sequence of labels, or None.
Host: TypeAlias = NDArray[Any]


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    """It has the few attributes of a DataFrame or Series that matching needs.

    To all other code it is an array that NumPy can read, so results for it are NumPy's.
    """

    values: Host
    columns: Axis = None
    """The labels of the last axis."""
    index: Axis = None
    """The pandas index of the first axis, which a Dask frame has."""
    generated: Sequence[str] | None = None
    """The columns' names, if their library made up any of them. ``columns`` has none of those."""
    problems: Axis = None
    """The labels of the middle one of three axes."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    @property
    def ndim(self) -> int:
        return self.values.ndim

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.values.dtype

    @property
    def axes(self) -> list[Axis]:
        return [self.index, self.problems][: self.ndim - 1] + [self.columns]

    def __len__(self) -> int:
        return len(self.values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Host:
        return np.array(self.values, dtype) if copy else np.asarray(self.values, dtype)

    def take(self, order: Sequence[int], axis: int) -> Self:
        index = self.index if axis or self.index is None else self.index.take(order)
        table = dataclasses.replace(self, values=self.values.take(order, axis), index=index)
        if axis < self.ndim - 1:
            return table
        columns = None if self.columns is None else [self.columns[place] for place in order]
        return dataclasses.replace(table, columns=columns, generated=None)


def listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:5])) + (", ..." if len(names) > 5 else "")


def order_of(keys: list[str], labels: Axis, name: str) -> list[int] | None:
    """Where each key stands among ``labels``, by their text; None if they are in order."""
    texts = [str(label) for label in labels]
    if texts == keys:
        return None
    places, known = {text: place for place, text in enumerate(texts)}, set(keys)
    faults = {
        "lacks": [key for key in keys if key not in places],
        "has the unknown": [text for text in texts if text not in known],
        "repeats": [text for place, text in enumerate(texts) if places[text] != place],
    }
    if any(faults.values()):
        said = (f"{verb} {listed(found)}" for verb, found in faults.items() if found)
        raise ValueError(f"{name}: it {' and '.join(said)}")
    return [places[key] for key in keys]


def real_numbers(array: Host, column: Hashable = None) -> Host:
    """Refuses what is not, and turns objects into floats, with NaN for None, pd.NA and NaT."""
    if array.dtype.kind in "biuf":
        return array
    which = subject(column)
    if array.dtype.kind != "O":
        raise TypeError(f"{which} must be real numbers, not {array.dtype}")
    kinds = set(map(type, array.flat))
    if kinds & {np.datetime64, np.timedelta64}:  # NumPy would count their units.
        raise TypeError(f"{which} must be real numbers, not dates or durations")
    if any(hasattr(kind, "requires_grad") for kind in kinds):
        for cell in array.flat:
            refuse_gradient(cell)
    pd = sys.modules.get("pandas")
    if pd is not None and kinds & {type(pd.NA), type(pd.NaT)}:
        array = np.where(pd.isna(array), np.nan, array)
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{which} must be real numbers: {error}") from None


def subject(column: Hashable) -> str:
    """What an error calls a column, which may have no name."""
    return "they" if column is None or column == "" else f"the column {column!r}"
