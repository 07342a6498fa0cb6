"""Long calls that Ctrl-C can stop. Python looks at signals only between calls of the library."""

import dataclasses
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from . import _core
from ._call import cut
from ._errors import DataError, Status
from ._libraries import Array

T = TypeVar("T")

FIRST_TILE_CELLS = 1 << 17
TILE_SECONDS = 0.1
_MOST_GROWTH = 32
_BRIEF_CELLS = 1 << 16


def merged(statuses: Iterable[Status]) -> list[Status]:
    """As one call would have noted them all: each problem's first, earliest first."""
    first: dict[int, Status] = {}
    for status in statuses:
        earlier = first.get(status.problem)
        first[status.problem] = (
            dataclasses.replace(earlier, count=earlier.count + status.count) if earlier else status
        )
    return sorted(first.values(), key=lambda status: (status.round, status.problem))


def raise_statuses(statuses: Iterable[Status], *, from_solver: bool = False) -> None:
    """Raises what one call would have that met them all, if there are any."""
    if ordered := merged(statuses):
        _core.raise_data_error([vars(status) for status in ordered], from_solver)


def _has_more_rows(table: Array, size: int) -> bool:
    return isinstance(table, np.ndarray) and table.ndim > 0 and len(table) > size


def in_tiles(
    run: Callable[[int, list[Array]], None], tables: list[Array], cells: int, *, size: int = 0
) -> None:
    """Calls ``run(first, rows)`` with the same rows of every table, until all have been taken.

    A row has about ``cells`` numbers. Tiles grow to a tenth of a second, unless the results depend
    on them and they have a ``size``. Work on a device's arrays is only queued, so it is not cut.
    """
    given = [table for table in tables if table is not None]
    grow = size == 0
    size = size or max(FIRST_TILE_CELLS // max(cells, 1), 1)
    for table in given:
        if not _has_more_rows(table, size) or len(table) != len(given[0]):
            return run(0, tables)
    statuses: list[Status] = []
    first = 0
    while first < len(given[0]):
        began = time.perf_counter()
        try:
            run(first, cut(tables, first, first + size))
        except DataError as error:
            statuses += error.statuses
        except ValueError:
            if first > 0:
                raise
            break  # Nothing has changed. The whole is refused too, and with the caller's shapes.
        first += size
        if grow:
            growth = min(TILE_SECONDS / max(time.perf_counter() - began, 1e-9), _MOST_GROWTH)
            size = max(int(size * growth), 1)
    if first == 0:
        return run(0, tables)
    raise_statuses(statuses)


def abandonable(solve: Callable[[], T], cells: int) -> T:
    """Runs a solve that cannot be cut on another thread, which Ctrl-C leaves to finish alone.

    It must write to nothing that the caller can see.
    """
    if cells <= _BRIEF_CELLS or threading.current_thread() is not threading.main_thread():
        return solve()
    outcome: dict[str, Any] = {}
    done = threading.Event()

    def work() -> None:
        try:
            outcome["result"] = solve()
        except BaseException as error:
            outcome["error"] = error
        done.set()

    threading.Thread(target=work, name="bregot", daemon=True).start()
    while not done.wait(TILE_SECONDS):  # A signal may go to the other thread.
        pass
    if "error" in outcome:
        raise outcome.pop("error")
    result: T = outcome["result"]
    return result
