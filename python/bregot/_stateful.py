"""What the classes with a state have in common: a lock, statuses and checkpoints."""

import dataclasses
import os
from collections.abc import Hashable, Iterable
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from . import _core
from ._call import FLOAT32, FLOAT64, Call
from ._context import Context, Device, context_of
from ._errors import CheckpointError, DataError, Status, UnwritableError
from ._forks import new_lock
from ._interrupts import merged
from ._libraries import NUMPY, PANDAS, Array, DType, Library, library_of
from ._names import Axis, Names, is_frame
from ._notes import in_current_form, is_the_commands, read_note, write_note

Path: TypeAlias = str | os.PathLike[str]
Native: TypeAlias = Any  # One of the extension's classes, which share methods but no base.


def shown(name: str, *arguments: object, **options: object) -> str:
    """A call as one would write it, without the options that are None."""
    given = [f"{key}={value!r}" for key, value in options.items() if value is not None]
    return f"{name}({', '.join([*map(str, arguments), *given])})"


def shifted(statuses: Iterable[Status], rounds: int) -> list[Status]:
    return [dataclasses.replace(status, round=status.round + rounds) for status in statuses]


class Stateful:
    """An object of the library on a device. Calls from several threads take turns."""

    # So that `vars` has what a subclass or a caller added, and nothing else, for pickling.
    __slots__ = (
        "__dict__",
        "__weakref__",
        "_context",
        "_core",
        "_dtype",
        "_library",
        "_lock",
        "_recorded",
    )

    def _hold(self, core: Native, context: Context, dtype: DType) -> None:
        self._core = core
        self._context = context
        self._dtype = dtype
        self._lock = new_lock(self)
        self._library = NUMPY  # Of the arrays last learned from.
        self._recorded: list[Status] = []  # Earlier than those that the library holds.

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
            return merged([*self._recorded, *self._core.statuses()])

    def clear_statuses(self) -> None:
        """Forgets the bad data met so far."""
        with self._lock:
            self._core.clear_statuses()
            self._recorded = []

    def _take_over_statuses(self, later: int = 0) -> None:
        """Those that the library has recorded, with their rounds so many ``later``."""
        if found := self._core.statuses():
            self._core.clear_statuses()
            self._recorded = merged([*self._recorded, *shifted(found, later)])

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

    __slots__ = ("_batch", "_facts", "_names", "_size")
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
    def _work(self) -> int:
        """The same for the first tile, which must be short even if a round takes O(p²)."""
        return self._cells * (self._size if self._facts.get("quadratic", True) else 1)

    @property
    def _allows_missing(self) -> bool:
        return bool(self._facts.get("allow_missing", True))

    @property
    def _host_library(self) -> Library:
        """For a result that is on the host wherever the arrays were."""
        return self._names.answer(PANDAS if self._library is PANDAS else NUMPY)

    def _query(self, array: Array = None) -> Call:
        """For a result by learner or problem, which pandas' names keep in pandas."""
        library = self._library if array is None else library_of(array)
        return Call(self._context, self._dtype, self._names.answer(library))

    def _learning(self, call: Call, names: Names) -> "_Learning":
        return _Learning(self, call.library, names)

    def _rows_of(self, value: Array) -> Axis:
        """The index of one round's DataFrame, if it has a row for each problem."""
        return value.index if is_frame(value) and len(value) == self._batch else None

    def _problems_of(self, value: Array) -> Axis:
        rows = self._rows_of(value)
        return self._problems if rows is None else rows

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
            write_note(saved, self._names, self._batch is not None, self._facts)
        return saved

    def _resume(self, saved: _core.Checkpoint, context: Context) -> None:
        core = self._native.resume(context._core, saved)
        self._hold(core, context, FLOAT32 if saved.single_precision() else FLOAT64)
        self._size = saved.size()
        self._names, batched, self._facts = read_note(saved)
        self._batch = saved.problems() if batched else None

    def save(self, path: Path) -> None:
        """Writes a checkpoint. After a failure or a kill, the file is the old or the new, whole.

        It refuses to replace a state file of the command, which holds more than a checkpoint.
        """
        write_checkpoint(self._checkpoint(), path)

    @classmethod
    def load(cls, path: Path, *, device: Device = "cpu") -> Self:
        """Goes on from a checkpoint that Python or C++ wrote, on any device."""
        self = cls.__new__(cls)
        self._resume(in_current_form(read_checkpoint(path)), context_of(device))
        return self

    def restore(self, path: Path) -> None:
        """Goes on from a checkpoint with this object's settings. The error names any that differs.

        A checkpoint of a smaller batch fills the first problems.
        """
        saved = in_current_form(read_checkpoint(path))
        names = read_note(saved)[0]
        with self._lock:
            if names.labels and self.names and self._names.order(list(names.labels), "checkpoint"):
                raise ValueError("checkpoint: it has the same names, but in another order")
            self._core.restore(saved)
            if self.names is None:
                self._names = names
            self._names.pandas |= names.pandas and names.labels is not None

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return {
                "checkpoint": self._checkpoint().to_bytes(),
                "context": self._context,
                "names": self._names,
                "statuses": self.statuses(),
                "attributes": vars(self),
                "pandas": self._library is PANDAS,
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._resume(_core.Checkpoint.from_bytes(state["checkpoint"]), state["context"])
        self._names, self._recorded = state["names"].sized(self._size), list(state["statuses"])
        vars(self).update(state["attributes"])
        self._library = PANDAS if state["pandas"] else NUMPY


@dataclasses.dataclass(slots=True)
class _Learning:
    """Keeps a call's names and library, unless the call is refused. A generator would cost more."""

    model: Learner
    library: Library
    names: Names

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if error is None or isinstance(error, DataError | KeyboardInterrupt):
            self.model._names, self.model._library = self.names.learned(self.library), self.library


def read_checkpoint(path: Path) -> _core.Checkpoint:
    with open(path, "rb"):  # For Python's own errors, such as FileNotFoundError.
        return _core.Checkpoint.load(os.fsencode(path))


def write_checkpoint(saved: _core.Checkpoint, path: Path) -> None:
    """Replaces a state of the command only by one that has all that the command kept in it."""

    def replace_commands_state() -> None:
        if not (
            is_the_commands(saved) and saved.same_lists(in_current_form(read_checkpoint(path)))
        ):
            raise CheckpointError(
                "its options, dates and history would be lost; save to another path"
            )
        saved.save(os.fsencode(path))

    commands = _holds_a_commands_state(path)
    try:
        if commands:
            _core.with_state_lock(os.fsencode(path), replace_commands_state)
        else:
            saved.save(os.fsencode(path))
    except (CheckpointError, RuntimeError) as error:
        about = f"{os.fsdecode(path)} is a state file of the bregot command: " if commands else ""
        raise UnwritableError(f"{about}{error}") from None


def _holds_a_commands_state(path: Path) -> bool:
    try:
        return os.path.isfile(path) and is_the_commands(read_checkpoint(path))
    except (OSError, CheckpointError):
        return False
