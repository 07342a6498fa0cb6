"""The labels of a batch's problems, by which one call's arguments are matched to them."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from ._call import on_host
from ._libraries import PANDAS, Array, Library
from ._names import Names, framed, has_axes, is_default, labelled
from ._numbers import integer
from ._tables import Axis, Table, listed, order_of
from ._times import time_order, without_times


def keyed(value: Array, name: str) -> Array:
    """As `framed`, where the keys of a dict label its last axis."""
    value = framed(value, name)
    if value is None or type(value) is np.ndarray or not isinstance(value, Mapping):
        return value
    return Table(np.moveaxis(on_host(list(value.values()), name), 0, -1), list(value))


def place_of(problem: Hashable, labels: Axis) -> int:
    """Of a problem that is given by its place, or by a label that is no integer."""
    if hasattr(problem, "__index__") or isinstance(labels, range) or len(labels) == 0:
        return integer(problem, "problem")
    texts = [str(label) for label in labels]
    if str(problem) not in texts:
        raise ValueError(f"problem: the batch has {listed(texts)}, but not {problem!r}")
    return texts.index(str(problem))


def _same(one: Axis, other: Axis) -> bool:
    both = hasattr(one, "equals") and hasattr(other, "equals")
    return bool(one.equals(other)) if both else list(one) == list(other)


def _numbers(labels: Axis) -> list[float] | None:
    try:
        return [float(label) for label in labels]
    except (TypeError, ValueError):
        return None


def _are_row_numbers(labels: Axis) -> bool:
    """As in one day's rows of a long table. An index of ids has their column's name."""
    nameless = getattr(labels, "name", "") is None
    return nameless and labels.dtype.kind in "iu" and bool(labels.is_monotonic_increasing)


class Problems:
    """Puts one call's arguments in the order of the batch, and its results back in the caller's.

    The first labelled argument sets the caller's order, which later ones without labels follow.

    Args:
        size: B, or None without a batch.
        names: The problems'. If they have no labels, the first labelled argument gives them.
        settings: Its levels and its budgets, either of which may tell the problems apart.
    """

    __slots__ = ("_given", "_order", "_rows", "_settings", "_unlabelled", "names", "size")

    def __init__(
        self, size: int | None, names: Names, settings: Sequence[Sequence[float] | None] = ()
    ) -> None:
        self.size, self.names, self._settings = size, names, settings
        self._given: Axis = None  # The labels of the first labelled argument.
        self._order: list[int] | None = None  # Where each problem stands among those.
        self._rows = False  # Whether they are the index of a frame, which a result then carries.
        self._unlabelled: list[tuple[Array, str, int, int]] = []

    @classmethod
    def of_options(cls, batch: Any, lists: Iterable[Array], prior: Array) -> Self:
        """For a constructor, whose other options imply the size if ``batch`` is None."""
        if isinstance(batch, Iterable) and getattr(batch, "ndim", 1) > 0:
            names = Names.of(batch, "batch")
            problems = cls(names.count, names)
            problems._given = names.labels
            return problems
        implied = [len(values) for values in lists if np.ndim(values) == 1]
        if prior is not None and on_host(prior, "prior").ndim == 2:
            implied.append(len(prior))
        size = max(implied, default=None) if batch is None else integer(batch, "batch")
        return cls(size, Names(size))

    @property
    def reordered(self) -> bool:
        return self._order is not None

    @property
    def _setting(self) -> Sequence[float] | None:
        lists = (values for values in self._settings if values)
        return next((one for one in lists if len(set(one)) == len(one) == self.size), None)

    @property
    def axis(self) -> Axis:
        """The labels of a result, in the caller's order."""
        if self.size is None:
            return None
        if self._rows or self.reordered:
            return self._given
        return list(self.names.labels or self._setting or ()) or range(self.size)

    def each(self, value: Array, name: str) -> Array:
        """Of [B]."""
        return value if self.size is None else self._match(keyed(value, name), name, 1, 0)

    def rows(self, value: Array, name: str) -> Array:
        """Of [B, p], after its columns have been matched."""
        return value if self.size is None else self._match(value, name, 2, 0)

    def columns(self, value: Array, name: str) -> Array:
        """Of [T, B], after its rows have been matched."""
        return value if self.size is None else self._match(keyed(value, name), name, 2, 1)

    def tables(self, value: Array, name: str) -> Array:
        """Of [T, B, p], after its other axes have been matched."""
        return value if self.size is None else self._match(value, name, 3, 1)

    def as_given(self, result: Array, axis: int) -> Array:
        """With the problems, which lie along ``axis``, in the caller's order."""
        if self._order is None or result is None:
            return result
        return result[(slice(None),) * axis + (np.argsort(self._order),)]

    def label(self, library: Library, result: Array, *index: Axis, last: Axis = None) -> Array:
        """Of [B], or with an ``index`` of [T, B]. With labels for it, one more axis comes last."""
        result = self.as_given(result, len(index))
        return labelled(library, result, *index, self.axis, last) if library is PANDAS else result

    def _match(self, value: Array, name: str, ndim: int, axis: int) -> Array:
        if value is None:
            return None
        labels = value.axes[axis] if has_axes(value) and value.ndim == ndim else None
        if labels is None and self._order is None:
            self._unlabelled.append((value, name, ndim, axis))
            return value
        if labels is None:
            order = self._order if self._has_problems(value, ndim, axis) else None
        elif len(labels) != self.size:  # Shared by all, unless it names only some.
            order = None
            if self.names.labels is not None:
                self._order_of(labels, name)
        elif self._given is None:
            self._given, self._rows = labels, (ndim, axis) == (2, 0)
            order = self._order = self._order_of(labels, name)
            self._refuse_unlabelled(name)
        else:
            order = self._order_like_first(labels, name)
        return value if order is None else on_host(value, name).take(order, axis)

    def _has_problems(self, value: Array, ndim: int, axis: int) -> bool:
        shape = np.shape(value)
        return len(shape) == ndim and shape[axis] == self.size

    def _order_of(self, labels: Axis, name: str) -> list[int] | None:
        """Dates name no problem, since they change from call to call. They only give an order."""
        if (self.size == 1 and self.names.labels is None) or self.names.is_matched(labels):
            return None
        own = without_times(labels)
        if own is not labels and self.names.cover(labels):
            own = labels
        if own is None:
            order = time_order(labels)
            return None if order is None else order.tolist()
        if self.names.labels is None:
            if len(set(labels)) < len(labels):
                return None
            setting = None if is_default(own) else self._setting
            if setting and (numbers := _numbers(own)) and sorted(numbers) == sorted(setting):
                return order_of([str(float(value)) for value in setting], numbers, name)
        elif _are_row_numbers(own) and self.names.share_none_with(own):
            return None
        if own is not labels and not own.is_unique:
            own = labels
        try:
            return self.names.order_of_axis(own, name)
        except ValueError as error:
            raise ValueError(
                f"{error} among the problems of the batch; to take them by position, give an array"
            ) from None

    def _order_like_first(self, labels: Axis, name: str) -> list[int] | None:
        if _same(labels, self._given):
            return self._order
        keys = [str(label) for label in self._given]
        try:
            order = order_of(keys, labels, name) or range(len(keys))
        except ValueError as error:
            raise ValueError(
                f"{error}, so it has other labels than the call's first; to match them by "
                "position, give an array"
            ) from None
        return [order[place] for place in self._order or range(len(keys))]

    def _refuse_unlabelled(self, name: str) -> None:
        """Its order could be that of the batch, or that of the labels which came after it."""
        for value, earlier, ndim, axis in self._unlabelled if self.reordered else ():
            if self._has_problems(value, ndim, axis):
                raise ValueError(
                    f"{name}: its labels are in another order than the batch's, and {earlier} has "
                    "none to say which it follows; give both in the order of batch_labels"
                )


UNBATCHED = Problems(None, Names())
