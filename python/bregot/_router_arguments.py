"""A router's arguments, from the forms that callers have to the arrays that the library takes."""

import decimal
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Self, TypeAlias

import numpy as np

from . import _core
from ._call import on_host, vector
from ._libraries import Array, frame_kind, frames
from ._names import Names, fields_of, framed, is_default, labels_of
from ._numbers import integer
from ._router_account import RouterAccount
from ._tables import Axis, Host, listed

TicketOrId: TypeAlias = _core.Ticket | int | np.integer[Any] | str | bytes | decimal.Decimal
_BOOLEANS = (bool, np.bool_)


def id_of(ticket: TicketOrId) -> int:
    """Stores give integers back as digits or decimals too. Only a float may have lost some."""
    if isinstance(ticket, _core.Ticket):
        return ticket.id
    if isinstance(ticket, float | np.floating):
        raise TypeError(
            f"ticket: the float {ticket} may be a rounded id, and so another ticket's; "
            "keep ids as 64-bit integers or as text"
        )
    if isinstance(ticket, str | bytes | decimal.Decimal):
        digits = ticket.decode(errors="replace") if isinstance(ticket, bytes) else str(ticket)
        if not digits.strip().isdecimal():
            raise ValueError(f"ticket: {ticket!r} is no id, which is a whole number in digits")
        return integer(int(digits), "ticket")
    if isinstance(ticket, _BOOLEANS) or not hasattr(ticket, "__index__"):
        raise TypeError(f"ticket must be a Ticket or its id, not {ticket!r}")
    return integer(ticket, "ticket")


def usual_costs(models: Array) -> tuple[list[str], Host]:
    """The names and the costs. Models without names are called "0", "1" and so on."""
    if models is None or isinstance(models, str | int | float | set | frozenset):
        raise TypeError(f"models: give their usual costs as a dict or a list, not {models!r}")
    models = framed(models, "models")
    labels = labels_of(models)
    costs = vector(list(models.values()) if isinstance(models, Mapping) else models, "models")
    if labels is None or list(labels) == list(range(len(costs))):
        return list(map(str, range(len(costs)))), costs
    return [model_name(label) for label in labels], costs


def model_name(label: object) -> str:
    if not isinstance(label, str):
        raise TypeError(
            f"a model's name must be a string, not {label!r}, since numbers are indices"
        )
    return label


def features_of(x: Array, names: Names) -> Host | None:
    """With the last axis in the order of ``names``, which adopt the first labels that they meet."""
    if x is None:
        return None
    row = names.row_in_order(x)
    return on_host(names.match(x, "x") if row is None else row, "x")


def cells_of(column: Array, name: str) -> list[Any]:
    """Of a series, an array or any other iterable."""
    if frame_kind(column) and getattr(column, "ndim", 1) == 1:
        cells: list[Any] = frames().cells_of(column)
        return cells
    if isinstance(column, np.ndarray) and column.ndim > 0:
        return list(column.tolist())
    if isinstance(column, str | bytes | np.ndarray) or not isinstance(column, Iterable):
        raise TypeError(f"{name}: give a list or an array, not {column!r}")
    return list(column)


class Models:
    """A router's models as they stand, to read the arguments that name them. It never changes."""

    def __init__(self, names: Iterable[str], retired: Iterable[bool]) -> None:
        self.names = tuple(names)
        self._indices = {name: index for index, name in enumerate(self.names)}
        self._active = ~np.fromiter(retired, bool)

    @classmethod
    def of(cls, account: RouterAccount) -> Self:
        return cls(account.models, (model.retired for model in account.models.values()))

    def index(self, model: Any, name: str) -> int:
        """Of a name or an index."""
        if isinstance(model, str):
            if model not in self._indices:
                raise ValueError(f"{name}: {model!r} is none of the models {listed(self.names)}")
            return self._indices[model]
        if isinstance(model, _BOOLEANS) or not hasattr(model, "__index__"):
            raise TypeError(f"{name}: give a model's name or index, not {model!r}")
        index = integer(model, name)
        if self._indices.get(str(index), index) != index:
            raise ValueError(
                f"{name}: {index} could be an index or the name of another model; "
                "give names as strings"
            )
        if not 0 <= index < len(self.names):
            raise ValueError(f"{name}: there is no model {index} among {len(self.names)}")
        return index

    def indices(self, models: Array) -> list[int]:
        return [self.index(model, "models") for model in cells_of(models, "models")]

    def mask(self, allowed: Array) -> Host | None:
        """[p] or [n, p], from names or booleans. Booleans with labels are matched by them."""
        if allowed is None or (type(allowed) is np.ndarray and allowed.dtype == bool):
            return allowed
        if isinstance(allowed, Mapping) or fields_of(allowed):
            flags = allowed if isinstance(allowed, Mapping) else allowed._asdict()
            return self._mask_by_label(list(flags), _booleans(list(flags.values())))
        if frame_kind(allowed) and len(getattr(allowed, "shape", ())) != 1:
            header = frames().header_of(allowed)
            columns = frames().split(allowed, (), *header)[1:-1]
            table = np.stack([_booleans(cells_of(one, "allowed")) for one in columns], axis=-1)
            return self._mask_by_label(header, table)
        cells = [allowed] if isinstance(allowed, str) else cells_of(allowed, "allowed")
        if all(isinstance(cell, str) for cell in cells):
            mask = np.zeros(len(self.names), bool)
            for cell in cells:
                mask[self.index(cell, "allowed")] = True
            return mask
        if any(
            isinstance(cell, Collection) and not isinstance(cell, str | bytes) for cell in cells
        ):
            return self._mask_by_row(cells)
        labels = allowed.index if frame_kind(allowed) == "pandas" else None
        return self._mask_by_label(labels, _booleans(cells))

    def _mask_by_row(self, rows: list[Any]) -> Host:
        masks = [self._active if row is None else self.mask(row) for row in rows]
        if any(np.shape(mask) != self._active.shape for mask in masks):  # type: ignore[arg-type]
            raise ValueError(f"allowed: a request needs names, or {len(self.names)} booleans")
        return np.array(masks)

    def _mask_by_label(self, labels: Axis, flags: Host) -> Host:
        return self._in_order(labels, flags, self._active, "allowed")

    def costs(self, costs: Array, mask: Host | None) -> Host | None:
        """[p] or [n, p]. With labels, those of models that cannot be chosen may be left out."""
        if costs is None:
            return None
        costs = framed(costs, "costs")
        labels = labels_of(costs)
        if isinstance(costs, Mapping):
            values = np.moveaxis(on_host(list(costs.values()), "costs"), 0, -1)
        else:
            values = on_host(costs, "costs")
        needed = self._active
        if mask is not None and mask.shape[-1:] == needed.shape:
            needed = needed & mask.reshape(-1, len(needed)).any(axis=0)
        return self._in_order(labels, values, needed, "costs")

    def _in_order(self, labels: Axis, values: Host, needed: Host, name: str) -> Host:
        """With a value for every model on the last axis, and 0 for those that have none."""
        if labels is None or is_default(labels) or tuple(labels) == self.names:
            return values
        indices = [self.index(label, name) for label in labels]
        if len(set(indices)) < len(indices):
            raise ValueError(f"{name}: it has a model twice")
        if lacking := sorted(set(np.flatnonzero(needed)).difference(indices)):
            raise ValueError(f"{name}: it lacks {listed([self.names[i] for i in lacking])}")
        whole = np.zeros((*values.shape[:-1], len(self.names)), values.dtype)
        whole[..., indices] = values
        return whole


def _booleans(cells: list[Any]) -> Host:
    for cell in cells:
        if not isinstance(cell, _BOOLEANS):
            raise TypeError(
                f"allowed: give either names or booleans, not {cell!r}; numbers such as [0, 1] "
                "could be indices or a mask"
            )
    return np.array(cells, bool)


def columns_of_log(
    log: Array, features: Names, models: Array, losses: Array, costs: Array
) -> list[Array]:
    """A frame's features, and the other three with a column in place of its name."""
    header = frames().header_of(log)
    roles = ["model" if models is None else models, losses, costs]
    if isinstance(roles[0], str):
        taken = [*(features.labels or ()), *(role for role in roles if isinstance(role, str))]
        for place, usual in ((1, "loss"), (2, "cost")):
            if roles[place] is None and usual in header and usual not in taken:
                roles[place] = usual
    named = [role for role in roles if isinstance(role, str)]
    if features.labels is not None or features.count == 0:
        columns = list(map(str, features.labels or ()))
    else:
        columns = [name for name in header if name not in named]
    if lacking := [name for name in (*named, *columns) if name not in header]:
        raise ValueError(f"x: it lacks the columns {listed(lacking)}")
    if len(columns) != features.count:
        raise ValueError(
            f"x: the router has {features.count} features without names, but the frame's other "
            f"columns are {len(columns)}: {listed(columns)}; make it with features=NAMES"
        )
    table, *found, _ = frames().split(log, columns, *roles)
    return [table if columns else None, *found]
