"""What the classes with a state have in common: a lock, statuses and checkpoints."""

import json
import os
import threading
from collections.abc import Hashable
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from . import _core
from ._call import FLOAT32, FLOAT64, Call
from ._context import Context, Device, context_of
from ._errors import CheckpointError, Status
from ._libraries import NUMPY, PANDAS, Array, DType, library_of
from ._names import Axis, Names

Path: TypeAlias = str | os.PathLike[str]
Native: TypeAlias = Any  # One of the extension's classes, which share methods but no base.

_NOTE = "python"


def shown(name: str, *arguments: object, **options: object) -> str:
    """A call as one would write it, without the options that are None."""
    given = [f"{key}={value!r}" for key, value in options.items() if value is not None]
    return f"{name}({', '.join([*map(str, arguments), *given])})"


class Stateful:
    """An object of the library on a device. Calls from several threads take turns."""

    def _hold(self, core: Native, context: Context, dtype: DType) -> None:
        self._core = core
        self._context = context
        self._dtype = dtype
        self._lock = threading.RLock()
        self._library = NUMPY  # Of the arrays last learned from.

    @property
    def context(self) -> Context:
        """Where it runs."""
        return self._context

    @property
    def dtype(self) -> np.dtype[Any]:
        """What it computes in. Arrays of this type are read where they lie."""
        return self._dtype

    def check(self) -> None:
        """Waits, and raises `DataError` for new bad data, unless ``on_bad_data`` is "record"."""
        with self._lock:
            self._core.check()

    def statuses(self) -> list[Status]:
        """Waits, and gives the status of every problem that met bad data, earliest first."""
        with self._lock:
            found: list[Status] = self._core.statuses()
        return found

    def clear_statuses(self) -> None:
        """Forgets the bad data met so far."""
        with self._lock:
            self._core.clear_statuses()

    def _call(self, *arrays: Array) -> Call:
        """Whose results are of the kind of the first array given, or else of the last learned."""
        given = next((array for array in arrays if array is not None), None)
        library = self._library if given is None else library_of(given)
        return Call(self._context, self._dtype, library)

    def _check_on_cpu(self) -> None:
        if self._context._index is None:
            self._core.check()

    def _placement(self) -> dict[str, object]:
        return {
            "dtype": "float32" if self._dtype == FLOAT32 else None,
            "device": None if self._context._index is None else self._context.device,
        }


class Learner(Stateful):
    """One that learns a batch of problems, and can be saved."""

    _native: ClassVar[Native]
    _names: Names
    _size: int
    _batch: int | None
    _facts: dict[str, Any]  # What the library does not hand back of the settings, as JSON can hold.

    @property
    def batch(self) -> int | None:
        """The number of problems, or None for one whose results have no axis for it."""
        return self._batch

    @property
    def names(self) -> tuple[Hashable, ...] | None:
        """Of the learners or features, once they have been given."""
        return self._names.labels

    @property
    def _lead(self) -> tuple[int, ...]:
        return () if self._batch is None else (self._batch,)

    @property
    def _cells(self) -> int:
        """A measure of a round's work."""
        return (self._batch or 1) * self._size

    @property
    def _problems(self) -> Axis:
        """The labels of the batch's axis."""
        if self._batch is None:
            return None
        for key in ("levels", "budget"):
            values = self._facts.get(key) or ()
            if len(set(values)) == len(values) == self._batch:
                return values
        return range(self._batch)

    def _checkpoint(self) -> _core.Checkpoint:
        with self._lock:
            saved: _core.Checkpoint = self._core.checkpoint()
            names = self.names and [n if type(n) is int else str(n) for n in self.names]
        note = {"names": names, "batched": self._batch is not None, "facts": self._facts}
        saved.set_note(_NOTE, json.dumps(note).encode())
        return saved

    def _resume(self, saved: _core.Checkpoint, context: Context) -> None:
        core = self._native.resume(context._core, saved)
        self._hold(core, context, FLOAT32 if saved.single_precision() else FLOAT64)
        self._size = saved.size()
        self._names, batched, self._facts = _read_note(saved)
        self._batch = saved.batch() if batched else None

    def save(self, path: Path) -> None:
        """Writes a checkpoint. After a failure or a kill, the file is the old or the new, whole."""
        self._checkpoint().save(os.fsencode(path))

    @classmethod
    def load(cls, path: Path, *, device: Device = "cpu") -> Self:
        """Goes on from a checkpoint that Python or C++ wrote, on any device."""
        self = cls.__new__(cls)
        self._resume(_read(path), context_of(device))
        return self

    def restore(self, path: Path) -> None:
        """Goes on from a checkpoint with this object's settings. The error names any that differs.

        A checkpoint of a smaller batch fills the first problems.
        """
        saved = _read(path)
        names = _read_note(saved)[0]
        with self._lock:
            if names.labels and self.names and self._names.order(list(names.labels), "checkpoint"):
                raise ValueError("checkpoint: it has the same names, but in another order")
            self._core.restore(saved)
            if self.names is None:
                self._names = names

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return {
                "checkpoint": self._checkpoint().to_bytes(),
                "context": self._context,
                "names": self.names,
                "pandas": self._library is PANDAS,
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._resume(_core.Checkpoint.from_bytes(state["checkpoint"]), state["context"])
        self._names = Names(state["names"] or self._size)
        self._library = PANDAS if state["pandas"] else NUMPY


def _read(path: Path) -> _core.Checkpoint:
    with open(path, "rb"):  # For Python's own errors, such as FileNotFoundError.
        return _core.Checkpoint.load(os.fsencode(path))


def _read_note(saved: _core.Checkpoint) -> tuple[Names, bool, dict[str, Any]]:
    try:
        note = json.loads(saved.note(_NOTE) or "{}")
        names = Names(note.get("names") or saved.size())
        if names.count != saved.size():
            raise ValueError(f"it has {names.count} names for {saved.size()}")
        return names, saved.batch() > 1 or bool(note.get("batched")), dict(note.get("facts", {}))
    except (ValueError, TypeError, AttributeError) as error:
        raise CheckpointError(f"the checkpoint's note {_NOTE!r} is damaged: {error}") from None
