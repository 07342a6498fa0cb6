"""What the classes with a state have in common: a lock, statuses and checkpoints."""

import dataclasses
from collections.abc import Callable, Hashable, Iterable
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from . import _core
from ._batches import UNBATCHED, Problems, place_of
from ._call import FLOAT32, FLOAT64, Call, has_nan
from ._context import Context, Device, context_of
from ._errors import DataError, Status
from ._files import Path, read_checkpoint, write_checkpoint
from ._forks import new_lock
from ._interrupts import merged
from ._libraries import NUMPY, PANDAS, Array, DType, Host, Library, library_of
from ._names import Axis, Names
from ._notes import Note, in_current_form, read_note, write_note
from ._options import FixedOptions
from ._tables import listed

Native: TypeAlias = Any  # One of the extension's classes, which share methods but no base.


def shown(name: str, *arguments: object, **options: object) -> str:
    """A call as one would write it, without the options that are None."""
    given = [f"{key}={value!r}" for key, value in options.items() if value is not None]
    return f"{name}({', '.join([*map(str, arguments), *given])})"


def shifted(statuses: Iterable[Status], rounds: int) -> list[Status]:
    return [dataclasses.replace(status, round=status.round + rounds) for status in statuses]


class Stateful(FixedOptions):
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
        for array in arrays:
            if array is not None:
                return Call(self._context, self._dtype, library_of(array))
        return Call(self._context, self._dtype, self._library)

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

    __slots__ = ("_axes", "_batch", "_facts", "_names", "_size")
    _native: ClassVar[Native]
    _names: Names
    _axes: dict[str, Names]  # As in a `Note`. It is replaced, and never changed.
    _size: int
    _batch: int | None
    _facts: dict[str, Any]  # What the library does not hand back of the settings, as JSON can hold.

    def _hold(self, core: Native, context: Context, dtype: DType) -> None:
        super()._hold(core, context, dtype)
        self._axes = {}

    @property
    def batch(self) -> int | None:
        """The number of problems, or None for one whose results have no axis for it."""
        return self._batch

    @property
    def batch_labels(self) -> tuple[Hashable, ...] | None:
        """Of the problems, in the order of results without labels; None without a batch."""
        return None if self._batch is None else tuple(self._problems)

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
    def _lags(self) -> bool:
        """Whether it has a delay or blocks, which count rows."""
        return bool(self._facts.get("delay") or self._facts.get("block", 1) > 1)

    def _refuse_gap(self, where: str) -> None:
        """For a missing target under a delay or blocks, unless it may be recorded as bad data."""
        if not self._core.records_bad_data():
            raise ValueError(
                f"{where}, but a delay and blocks count rows, so nothing was learned; to keep the "
                "row's place, give it any target and NaN for every learner"
            )

    def _without_target(self, target: Array) -> Host | None:
        """For one round, from `Call.take`: which problems take no part; None if all do."""
        if not (self._allows_missing and isinstance(target, np.ndarray) and has_nan(target)):
            return None
        if target.ndim > 1 or target.size not in (1, self._batch):
            return None  # For the library to refuse.
        if self._lags:
            self._refuse_gap("target: it is missing")
            return None
        return np.broadcast_to(np.isnan(target), self._batch or 1)

    @property
    def _host_library(self) -> Library:
        """For a result that is on the host wherever the arrays were."""
        return self._names.answer(PANDAS if self._library is PANDAS else NUMPY)

    def _query(self, array: Array = None) -> Call:
        """For a result by learner or problem, which pandas' names keep in pandas."""
        library = self._library if array is None else library_of(array)
        return Call(self._context, self._dtype, self._names.answer(library))

    def _learning(self, call: Call, names: Names, problems: Problems = UNBATCHED) -> "_Learning":
        return _Learning(self, call.library, names, problems.names)

    def _check_round(self) -> None:
        """After `update`, whose bad data stops only its own problem."""
        try:
            self._check_on_cpu()
        except DataError as error:
            raise self._about_round(error) from None

    def _about_round(self, error: DataError) -> DataError:
        if len(error.statuses) >= (self._batch or 1):
            return error
        return error.saying("The other problems have learned from this round")

    def _undo(self) -> Callable[[], None]:
        """What takes it back to its present state."""
        saved, kept = self._core.checkpoint(), (self._names, self._axes, self._library)

        def undo() -> None:
            self._core.restore(saved)
            self._names, self._axes, self._library = kept

        return undo

    def _match_problems(self) -> Problems:
        """For one call, whose labels count only if it goes on to learn."""
        if self._batch is None:
            return UNBATCHED
        settings = self._facts.get("levels"), self._facts.get("budget")
        return Problems(self._batch, self._axes.get("problems") or Names(self._batch), settings)

    @property
    def _problems(self) -> Axis:
        """The labels of the batch's axis."""
        return self._match_problems().axis

    def _place(self, problem: Hashable) -> int:
        return place_of(problem, () if self._batch is None else self._problems)

    def _checkpoint(self) -> _core.Checkpoint:
        with self._lock:
            saved: _core.Checkpoint = self._core.checkpoint()
            write_note(saved, Note(self._names, self._axes, self._batch is not None, self._facts))
        return saved

    def _resume(self, saved: _core.Checkpoint, context: Context) -> None:
        core = self._native.resume(context._core, saved)
        self._hold(core, context, FLOAT32 if saved.single_precision() else FLOAT64)
        self._size = saved.size()
        self._names, self._axes, batched, self._facts = read_note(saved)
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
        names, axes, *_ = read_note(saved)
        with self._lock:
            if names.labels and self.names and self._names.order(list(names.labels), "checkpoint"):
                raise ValueError("checkpoint: it has the same names, but in another order")
            axes = self._with_axes(axes)
            self._core.restore(saved)
            self._axes = axes
            if self.names is None:
                self._names = names
            self._names.pandas |= names.pandas and names.labels is not None

    def _with_axes(self, stored: dict[str, Names]) -> dict[str, Names]:
        """Ours, and a checkpoint's where we have no labels. Theirs must be the first of ours."""
        axes = {"problems": Names(self._batch or 1)} | self._axes
        taken = {}
        for key, theirs in stored.items():
            ours = axes.get(key, Names())
            if ours.labels is None and ours.count in (None, theirs.count):
                taken[key] = theirs
                continue
            first = list(map(str, ours.axis(ours.count or 0)))[: theirs.count]
            if first != list(map(str, theirs.labels or ())):
                raise ValueError(
                    f"checkpoint: its {key} are {listed(list(map(str, theirs.labels or ())))}, but "
                    f"this object's begin with {listed(first)}; make it with those labels"
                )
        return self._axes | taken

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return {
                "checkpoint": self._checkpoint().to_bytes(),
                "context": self._context,
                "names": self._names,
                "axes": self._axes,
                "statuses": self.statuses(),
                "attributes": vars(self),
                "pandas": self._library is PANDAS,
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._resume(_core.Checkpoint.from_bytes(state["checkpoint"]), state["context"])
        self._names, self._recorded = state["names"].sized(self._size), list(state["statuses"])
        self._axes = state.get("axes", {})
        vars(self).update(state["attributes"])
        self._library = PANDAS if state["pandas"] else NUMPY


@dataclasses.dataclass(slots=True)
class _Learning:
    """Keeps a call's names and library, unless the call is refused. A generator would cost more."""

    model: Learner
    library: Library
    names: Names
    problems: Names

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if error is not None and not isinstance(error, DataError | KeyboardInterrupt):
            return
        model, names = self.model, self.names.learned(self.library)
        if names.labels is not None and names is not model._names:
            model._names = names
        if self.library is not model._library:
            model._library = self.library
        if self.problems.labels is not None and "problems" not in model._axes:
            model._axes = model._axes | {"problems": self.problems}
