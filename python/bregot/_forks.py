"""Locks and late imports that are safe in a forked child, which has none of the other threads."""

import functools
import importlib
import os
import threading
import weakref
from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any, TypeAlias

Lock: TypeAlias = AbstractContextManager[object]

_owners: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
importing = threading.RLock()
"""A fork waits for it, since the child would wait for ever for a module that is half imported."""


def new_lock(owner: object) -> Lock:
    """For ``owner._lock``, which every call that uses the owner's state holds."""
    _owners[id(owner)] = owner
    return threading.RLock()


@functools.cache
def imported(name: str) -> ModuleType:
    with importing:
        return importlib.import_module(name, __package__)


class _Unusable:
    """Replaces a lock that a thread of the parent held, so that the state may be half written."""

    def __enter__(self) -> None:
        raise RuntimeError(
            "another thread was using this object when the process forked, so the child cannot "
            "use it; make or load one in the child, or start processes with 'spawn'"
        )

    def __exit__(self, *_: object) -> None:
        pass


def _replace_held_locks() -> None:
    importing.release()
    for owner in list(_owners.values()):
        lock = getattr(owner, "_lock", None)
        if lock is None or isinstance(lock, _Unusable):
            continue
        if lock.acquire(blocking=False):
            lock.release()
        else:
            owner._lock = _Unusable()


os.register_at_fork(
    before=importing.acquire,
    after_in_parent=importing.release,
    after_in_child=_replace_held_locks,
)
