"""The arrays of one call: how they get to the library, and how its results get back."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._context import Context, Device, context_of
from ._libraries import NUMPY, Array, DType, Host, Library, library_of
from ._tables import real_numbers

FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)
INDEX = np.dtype(np.int64)


def _type_name(dtype: object) -> str:
    return str(dtype).removeprefix("torch.")


def precision_of(dtype: DTypeLike) -> DType:
    """From a NumPy, PyTorch or JAX type, or its name."""
    found = np.dtype(_type_name(dtype) if type(dtype).__module__ == "torch" else dtype)
    if found not in (FLOAT32, FLOAT64):
        raise ValueError(f"dtype must be float32 or float64, not {found}")
    return FLOAT32 if found == FLOAT32 else FLOAT64


def about(name: str, error: TypeError | ValueError) -> Exception:
    """The same error, with the name of its argument."""
    return (TypeError if isinstance(error, TypeError) else ValueError)(f"{name}: {error}")


def on_host(value: Array, name: str, dtype: DType = FLOAT64) -> Host:
    """A NumPy array of ``dtype``, in the same memory if that can be."""
    if (
        type(value) is np.ndarray
        and value.dtype is dtype
        and value.ndim <= 3
        and value.flags.aligned
    ):
        return value
    try:
        array = real_numbers(library_of(value).to_host(value))
        cast = array
        if array.dtype != dtype:
            with np.errstate(over="ignore", invalid="ignore"):  # The library reports overflow.
                cast = array.astype(dtype)
        if dtype == INDEX and cast is not array and not np.array_equal(cast, array):
            raise ValueError("they must be integers")
    except (TypeError, ValueError) as error:
        raise about(name, error) from None
    if cast.ndim > 3:
        raise ValueError(f"{name}: an array has at most 3 axes, not {cast.ndim}")
    # The extension knows a buffer's type only by its plain name, which has no byte order.
    cast = cast if cast.dtype.byteorder == "=" else cast.view(dtype)
    return cast if cast.flags.aligned else cast.copy()


def vector(value: Array, name: str, *, width: int | None = None) -> Array:
    """A setting's contiguous doubles, or None. With a ``width``, it may be rows of that length."""
    if value is None:
        return None
    array = on_host(value, name)
    if width is None and array.ndim > 1:
        raise ValueError(f"{name}: the shape is {list(array.shape)}, but must have one axis")
    if array.size == 0:
        raise ValueError(f"{name}: there are no values")
    if width is not None and (array.ndim > 2 or array.shape[-1:] != (width,)):
        raise ValueError(
            f"{name}: the shape is {list(array.shape)}, but a row needs {width} values"
        )
    return array.ravel()


def shape_of(array: Array) -> tuple[int, ...]:
    return tuple(array.shape)


def has_nan(values: Array) -> bool:
    """Of an array from `Call.take`. On a device it waits."""
    if values is None or 0 in values.shape:
        return False
    if type(values) is np.ndarray and values.flags.c_contiguous:
        return math.isnan(values.item(values.argmax()))  # Which starts far sooner than `min`.
    return library_of(values).has_nan(values)


def same_rows(rounds: int, tables: list[Array]) -> bool:
    """Whether each that is not None has so many. If not, the library refuses them."""
    return all(table is None or shape_of(table)[:1] == (rounds,) for table in tables)


def missing_targets(rounds: int, tables: list[Array]) -> Host | None:
    """Where the second table is NaN, [T, 1] or [T, B]; None if nowhere. They are from `take`."""
    targets = tables[1]
    if not isinstance(targets, np.ndarray) or targets.ndim > 2 or not has_nan(targets):
        return None
    sliced = all(table is None or hasattr(table, "__getitem__") for table in tables)
    return np.isnan(targets).reshape(rounds, -1) if sliced and same_rows(rounds, tables) else None


def cut(tables: list[Array], first: int, end: int) -> list[Array]:
    """The same rows of each that is not None."""
    return [None if table is None else table[first:end] for table in tables]


@dataclass
class _Export:
    """The library's memory on a device, for ``from_dlpack``."""

    block: _core.Block
    context: Context
    ready: bool = False

    def __dlpack_device__(self) -> tuple[int, int | None]:
        return 2, self.context._index

    def __dlpack__(self, *, stream: int | None = None, **_: object) -> object:
        if not self.ready and (stream or 1) not in (self.context._stream, -1):
            self.context.synchronize()
        return self.block.capsule(self.context._index or 0)


class Call:
    """Converts a call's arrays, and keeps them safe while a device works on them.

    Where their library queues on the context's stream, that orders everything. Otherwise the
    stream waits for the inputs, and the call for the stream, since the caller may then change or
    free them.
    """

    def __init__(self, context: Context, dtype: DType, library: Library) -> None:
        self.context = context
        self.dtype = dtype
        self.library = library
        self.on_device = library.index is not None and library.serves(context._index)
        self._lent: list[Array] = []
        self._foreign = self._waited = False

    @classmethod
    def of(cls, *arrays: Array, device: Device | None) -> Self:
        """For a function, which works in its arrays' precision and, by default, where they are."""
        libraries = [library_of(array) for array in arrays]
        library = min(libraries, key=lambda found: (found.index is None, found is NUMPY))
        if device is None:
            device = "cpu" if library.index is None else f"cuda:{library.index}"
        types = {
            _type_name(dtype)
            for array in arrays
            for dtype in (
                [array.dtype] if hasattr(array, "dtype") else getattr(array, "dtypes", ())
            )
        }
        single = bool(types) and types <= {"float32", "float16", "bfloat16"}
        return cls(context_of(device), FLOAT32 if single else FLOAT64, library)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._foreign and not self._waited:
            self.context.synchronize()

    def note_wait(self) -> None:
        """The library has waited for the last of the call's work, so nothing else needs to."""
        self._waited = True

    def take(self, value: Array, name: str, dtype: DType | None = None) -> Array:
        """None, a NumPy array, or an array on the context's device; of the right type."""
        if value is None:
            return None
        dtype = self.dtype if dtype is None else dtype
        if type(value) is np.ndarray:
            return on_host(value, name, dtype)
        library = library_of(value)
        if library.index is not None:
            if library.index != self.context._index:
                raise ValueError(
                    f"{name}: the array is on cuda:{library.index}, but the work runs on "
                    f"{self.context.device}; move the array, or give device='cuda:{library.index}'"
                )
            if len(value.shape) > 3:
                raise ValueError(f"{name}: an array has at most 3 axes, not {len(value.shape)}")
            try:
                value = library.cast(value, dtype)
            except ValueError as error:
                raise about(name, error) from None
            if not isinstance(value, np.ndarray):
                return value
        return on_host(value, name, dtype)

    def lend(self, array: Array) -> object:
        """What the extension reads, of an array from `take` or `empty`. It serves once."""
        if array is None or isinstance(array, np.ndarray):
            return array
        if isinstance(array, _core.Block):
            return array.capsule(self.context._index or 0)
        library = library_of(array)
        self._lent.append(array)
        self._foreign |= library.stream() != self.context._stream
        return library.capsule(array, self.context._stream)

    def argument(self, value: Array, name: str, dtype: DType | None = None) -> object:
        return self.lend(self.take(value, name, dtype))

    def empty(self, shape: tuple[int, ...], dtype: DType | None = None) -> Array:
        """Room for an output, which `give` then turns into a result."""
        dtype = self.dtype if dtype is None else dtype
        if not self.on_device or math.prod(shape) == 0:
            return np.empty(shape, dtype)
        array = self.library.empty(shape, dtype)
        return self.context._core.zeros(shape, dtype.name) if array is None else array

    def give(self, output: Array, shape: tuple[int, ...] | None = None) -> Array:
        if output is None:
            return None
        if isinstance(output, np.ndarray):
            return self.library.from_host(output if shape is None else output.reshape(shape))
        if isinstance(output, _core.Block):
            output = self.library.adopt(_Export(output, self.context, self._waited), copy=False)
        return output if shape is None else output.reshape(shape)

    def fetch(self, result: Callable[[bool], _core.Block], shape: tuple[int, ...]) -> Array:
        """A copy of what the library holds only until its next call."""
        if not self.on_device:
            return self.give(result(True).numpy(), shape)
        copy = self.library.adopt(_Export(result(False), self.context), copy=True)
        self.library.capsule(copy, self.context._stream)  # The next call waits for the copy.
        return copy.reshape(shape)

    def keep(self, array: Array) -> Array:
        """A copy of an array from `take`, where it is; None if its library cannot make one."""
        if isinstance(array, np.ndarray):
            return array.copy()
        return self.library.adopt(array, copy=True) if self.on_device else None

    def with_sleepers(self, values: Array, awake: Array, *, table: bool) -> Array:
        """``awake``, with 0 where ``values`` is NaN. Both are from `take`."""
        library = library_of(values)
        if awake is not None:
            if not _alike(shape_of(values), shape_of(awake), table):
                return awake  # For the library to refuse.
            if library_of(awake) != library:
                awake = library.from_host(on_host(awake, "awake", self.dtype))
            if table and len(values.shape) != len(awake.shape):
                # The one that all problems share lacks the middle axis.
                values, awake = (a[:, None] if len(a.shape) == 2 else a for a in (values, awake))
        return self.take(library.awake(values, awake), "awake")


def _alike(one: tuple[int, ...], other: tuple[int, ...], table: bool) -> bool:
    """Whether two shapes differ at most in that one of them is shared by a batch."""
    if min(len(one), len(other)) <= table or max(len(one), len(other)) > table + 2:
        return False
    batches = {*one[table:-1], *other[table:-1]} - {1}
    return one[:table] == other[:table] and one[-1] == other[-1] and len(batches) < 2
