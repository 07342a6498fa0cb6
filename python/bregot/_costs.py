"""The costs of moving weight between learners."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from . import _core
from ._call import FLOAT32, FLOAT64, Call, on_host
from ._context import Device, context_of
from ._libraries import Array, library_of
from ._names import Names, fields_of, framed, is_frame
from ._numbers import integer
from ._options import FixedOptions

KINDS = ("absolute", "increase", "signed", "squared", "matrix")


def _rows_of(values: Array) -> Names:
    """The names along the first axis."""
    return Names(list(values)) if isinstance(values, Mapping) else Names.along(values, 0)


def _table(values: Array, name: str) -> Array:
    """Here a dict's keys, or a named tuple's fields, name the rows."""
    if fields := fields_of(values):
        generated = any(field.startswith("_") for field in fields)
        values = list(values) if generated else values._asdict()
    table = framed(values, name)
    return table.T if isinstance(values, Mapping) and is_frame(table) else table


def _copy(values: Array, name: str) -> Array:
    if values is None:
        return None
    single = name == "values" and getattr(values, "dtype", None) == FLOAT32
    plain = list(values.values()) if isinstance(values, Mapping) else values
    return np.array(on_host(plain, name, FLOAT32 if single else FLOAT64))


def _copy_on_device(table: Array, device: Device | None) -> _core.Cost:
    """On the table's own card: in the context of ``device``, if that is there."""
    there = device is not None and context_of(device)._index == library_of(table).index
    with Call.of(table, device=device if there else None) as call:
        return _core.Cost.copy_table(call.context._core, call.argument(table, "values"))


class Cost(FixedOptions):
    """C(i, j), the cost of moving mass from source j to target i. It never changes.

    Wherever a cost is taken, a table [targets, sources] will do as well. A table on a GPU stays
    there. A cost also keeps the last solver that a function made for it on a GPU, with its device
    memory, so that a call with the same options and batch size allocates nothing.

    Args:
        kind: With d the target's criterion less the source's: ``"absolute"`` is |d|,
            ``"increase"`` max(d, 0), ``"signed"`` d and ``"squared"`` d². The first three take O(p)
            time and memory. ``"matrix"`` is any table, in which +inf forbids a move.
        values: The targets' criteria, [p] or for ``"squared"`` [p, dimensions]; or the table.
        sources: The sources' criteria, if they are not the targets.
    """

    # So that `vars` has what a subclass or a caller added, and nothing else, for pickling.
    __slots__ = (
        "__dict__",
        "__weakref__",
        "_core",
        "_given",
        "_idle_solver",
        "_kind",
        "_sources",
        "_targets",
    )

    def __init__(self, kind: str, values: Array, sources: Array = None) -> None:
        self._make(kind, values, sources, None)

    def _make(self, kind: str, values: Array, sources: Array, device: Device | None) -> None:
        if kind not in KINDS:
            raise ValueError(f"unknown cost {kind!r}; choose from {', '.join(KINDS)}")
        if kind == "matrix" and sources is not None:
            raise ValueError("sources: a matrix has them as its columns")
        if values is None:
            raise ValueError("values: they are missing")
        values, sources = _table(values, "values"), _table(sources, "sources")
        if is_frame(values) and is_frame(sources):  # Their columns are the same dimensions.
            sources = Names.along(values, 1).match(sources, "sources")
        self._kind = kind
        self._targets = _rows_of(values)
        self._sources = self._targets if sources is None else _rows_of(sources)
        if kind == "matrix":
            self._sources = Names.along(values, 1) if is_frame(values) else Names()
        self._idle_solver: dict[Hashable, Any] = {}  # At most one, by what it was made from.
        if kind == "matrix" and library_of(values).index is not None:
            self._given: tuple[Array, Array] = None, None
            self._core = _copy_on_device(values, device)
            return
        self._given = (
            _copy(values, "values" if kind == "matrix" else "criteria"),
            _copy(sources, "sources"),
        )
        self._core = _core.Cost.make(kind, *self._given)

    @property
    def _arrays(self) -> tuple[Array, Array]:
        """The values and the sources, on the host."""
        values, sources = self._given
        return self._core.entries().reshape(self.shape) if values is None else values, sources

    @property
    def kind(self) -> str:
        """As it was given."""
        return self._kind

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of targets and of sources."""
        return self._core.targets(), self._core.sources()

    @property
    def range(self) -> float:
        """The largest finite cost less the least; for ``"squared"``, a bound on that."""
        return self._core.range()

    @property
    def default_alpha(self) -> float:
        """The α used where none is given: a twentieth of the range, or 1 if that is 0."""
        return self._core.default_alpha()

    def __call__(self, target: int, source: int) -> float:
        """One entry, by its indices."""
        return self._core.at(integer(target, "target"), integer(source, "source"))

    def _among(self, names: Names) -> "Cost":
        """With its targets and sources in the learners' order."""
        nameless = names.labels is None
        rows, columns = (
            None if side.count is None else names.order(side.axis(side.count), "cost")
            for side in (self._targets, self._sources)
        )
        names.pandas |= nameless and self._targets.pandas
        if rows is None and columns is None:
            return self
        values, sources = self._arrays
        values = values if rows is None else values[rows]
        if columns is not None and self._kind == "matrix":
            values = values[:, columns]
        if columns is not None and sources is not None:
            sources = sources[columns]
        return Cost(self._kind, values, sources)

    def __getstate__(self) -> dict[str, Any]:
        names = self._targets, self._sources
        return {"make": (self._kind, *self._arrays), "names": names, "attributes": vars(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Cost.__init__(self, *state["make"])
        self._targets, self._sources = state["names"]
        vars(self).update(state["attributes"])

    def __repr__(self) -> str:
        return "<Cost {!r}, {} x {}>".format(self._kind, *self.shape)


def cost_of(cost: Cost | Array, device: Device | None = None) -> Cost:
    """``device`` is where it will be used."""
    if isinstance(cost, str):
        raise TypeError(f"cost: a name needs criteria, as in Cost({cost!r}, criteria)")
    if isinstance(cost, Cost):
        return cost
    made = Cost.__new__(Cost)
    made._make("matrix", cost, None, device)
    return made
