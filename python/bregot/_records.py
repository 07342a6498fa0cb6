"""Records, whose fields have names: named tuples, structured arrays, and rows that have keys."""

from collections.abc import Hashable, Mapping
from typing import TypeAlias

import numpy as np

from ._call import on_host
from ._libraries import Array, frame_kind
from ._tables import Table, order_of

Fields: TypeAlias = tuple[Hashable, ...]


def fields_of(value: Array) -> tuple[str, ...] | None:
    """Of a named tuple."""
    return getattr(value, "_fields", None) if isinstance(value, tuple) else None


def _keys_of(value: Array) -> Fields | None:
    """Of one record of any kind, such as a dict or a database's row."""
    if isinstance(value, np.void):
        return value.dtype.names
    if frame_kind(value):
        return None
    if hasattr(value, "_fields"):
        return tuple(value._fields)
    return tuple(value.keys()) if hasattr(value, "keys") else None


def _first_record(value: Array) -> Array:
    """The value itself, or what its nested lists begin with."""
    while isinstance(value, list | tuple) and value and not fields_of(value):
        value = value[0]
    return value


def _mixed(name: str) -> TypeError:
    return TypeError(f"{name}: either all of its rows must be named tuples or dicts, or none")


def _by_fields(value: Array, fields: Fields, name: str) -> list[Array]:
    """Nested lists, with each record in this order."""
    own = _keys_of(value)
    if own is None and isinstance(value, list | tuple):
        return [_by_fields(part, fields, name) for part in value]
    if own is None:
        raise _mixed(name)
    cells = list(value.values() if isinstance(value, Mapping) else value)
    order = None if own == fields else order_of(list(map(str, fields)), own, name)
    return cells if order is None else [cells[place] for place in order]


def _structured(array: Array, name: str) -> Table:
    fields = array.dtype.names
    columns = [on_host(array[field], f"{name}[{field!r}]") for field in fields]
    return Table(np.stack(columns, axis=-1), fields)


def table_of_records(value: Array, name: str) -> Table | None:
    """Of one record, or of nested lists or an array of them. None for anything else."""
    if isinstance(value, np.ndarray | np.void):
        return _structured(value, name) if value.dtype.names else None
    first = _first_record(value)
    fields = _keys_of(first)
    if not fields:
        kinds = set(map(type, value)) if isinstance(value, list | tuple) else ()
        if any(hasattr(kind, "_fields") or issubclass(kind, Mapping) for kind in kinds):
            raise _mixed(name)
        return None
    values = on_host(_by_fields(value, fields, name), name)
    values = np.moveaxis(values, 0, -1) if first is value else values  # Its parts are columns.
    # A named tuple calls a field whose name was no identifier _0, _1 and so on, by its position.
    if (own := fields_of(first)) and any(field.startswith("_") for field in own):
        return Table(values, generated=own)
    return Table(values, fields)
