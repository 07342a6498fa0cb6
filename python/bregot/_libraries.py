"""What differs between the libraries whose arrays come in and go back."""

import contextlib
import math
from dataclasses import dataclass
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from ._forks import imported, importing
from ._numbers import refuse_gradient
from ._tables import Host as Host
from ._tables import Table

Array: TypeAlias = Any
"""A NumPy, PyTorch, CuPy or JAX array, a data frame or series, or else what NumPy can read."""
DType: TypeAlias = np.dtype[Any]

_ON_HOST = (1, 3)  # DLPack's codes for plain and pinned memory,
_ON_CUDA = (2, 13)  # and for device and managed memory.
_SCALARS = (type(None), float, int, np.generic)
_PLAIN = (np.ndarray, list, tuple, dict, Table, *_SCALARS)
_frame_kinds: dict[type, str | None] = dict.fromkeys((*_PLAIN, np.float64))


def frames() -> ModuleType:
    return imported("._frames")


def frame_kind(value: object) -> str | None:
    """Of a frame or series, "pandas" or "other"; else None. One call asks many times."""
    kind = type(value)
    if kind not in _frame_kinds:
        if isinstance(value, _PLAIN):  # Not kept: each `itertuples` makes a class of its own.
            return None
        with importing:  # narwhals imports what it needs for a library when it first meets one.
            _frame_kinds[kind] = frames().kind_of(value)
    return _frame_kinds[kind]


def _is_masked(array: Array) -> bool:
    """Only a subclass has NumPy import its module of masked arrays."""
    subclass = isinstance(array, np.ndarray) and type(array) is not np.ndarray
    return subclass and isinstance(array, np.ma.MaskedArray)


@dataclass(frozen=True)
class Library:
    """NumPy, and the base of the others. ``index`` is the CUDA device, or None for the host."""

    index: int | None = None
    mutable = False

    def in_place(self, array: Array) -> bool:
        """Whether what is written to an array's view, with no cast, reaches the array."""
        return not _is_masked(array) and bool(array.flags.aligned)

    def before_writing(self, array: Array) -> None:
        """Refuses an output that must not change, or tells its library that it will."""

    def to_host(self, array: Array) -> Host:
        if isinstance(array, list | tuple):
            return np.asarray(_hosted(array))
        if _is_masked(array):
            return np.where(np.ma.getmaskarray(array), np.nan, array.data)
        if frame_kind(array):
            return np.asarray(frames().table_of(array))
        if hasattr(array, "__dlpack__") and not hasattr(array, "__array__"):
            return np.from_dlpack(array)
        return np.asarray(array)

    def from_host(self, array: Host) -> Array:
        return array.item() if array.ndim == 0 else array

    # The rest is for arrays on a device.

    def cast(self, array: Array, dtype: DType) -> Array:
        return array if array.dtype == dtype else self.to_host(array)

    def capsule(self, array: Array, stream: int) -> object:
        """Has ``stream`` wait for the work that makes ``array``."""
        try:  # Only from version 1 can an array be exported that is read-only.
            return array.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:  # The standard's way to find that a producer is older.
            return array.__dlpack__(stream=stream)

    def stream(self) -> int | None:
        """The one that the library queues its work on now, if it says."""
        return None

    def empty(self, shape: tuple[int, ...], dtype: DType) -> Array:
        """None, unless the library's arrays may be written to."""
        return None

    def adopt(self, exporter: object, *, copy: bool) -> Array:
        raise NotImplementedError

    def has_nan(self, array: Array) -> bool:
        return self.index is None and math.isnan(array.min())

    def awake(self, values: Array, awake: Array) -> Array:
        """``awake``, or ones, with 0 where ``values`` is NaN."""
        present = values == values
        return present if awake is None else present * awake

    def serves(self, index: int | None) -> bool:
        """Whether results on that device can stay there."""
        return self.index == index and type(self) is not Library


NUMPY = Library()


@dataclass(frozen=True)
class Pandas(Library):
    """Its labels are taken off and put back by `Names`."""

    def to_host(self, array: Array) -> Host:
        found: Host = frames().pandas_numbers(array)
        return found


PANDAS = Pandas()


@dataclass(frozen=True)
class Standard(Library):
    """One that follows the array API standard, as JAX does; ``xp`` is its namespace."""

    xp: Any = None
    device: Any = None

    def to_host(self, array: Array) -> Host:
        found = super().to_host(array)
        return found.astype(np.float32) if found.dtype.kind == "V" else found  # bfloat16

    def from_host(self, array: Host) -> Array:
        return self.xp.asarray(array, device=self.device)

    def cast(self, array: Array, dtype: DType) -> Array:
        if array.dtype == dtype:
            return array
        # JAX has no 64-bit types unless they are switched on.
        if dtype.name not in self.xp.__array_namespace_info__().dtypes():
            return self.to_host(array)
        return self.xp.astype(array, dtype)

    def adopt(self, exporter: object, *, copy: bool) -> Array:
        array = self.xp.from_dlpack(exporter)
        return self.xp.asarray(array, copy=True) if copy else array

    def has_nan(self, array: Array) -> bool:
        return bool(self.xp.any(self.xp.isnan(array)))


@dataclass(frozen=True)
class Torch(Standard):
    """The standard has no streams, gradients or writing in place."""

    mutable = True

    def in_place(self, array: Array) -> bool:
        return not array.is_neg() and (array.is_cuda or array.is_cpu)

    def before_writing(self, array: Array) -> None:
        if array.requires_grad:
            raise ValueError("out: it requires grad, and gradients do not flow through this call")
        if not array.is_inference():  # So that a backward pass that saved it fails.
            self.xp.autograd.graph.increment_version(array)

    def to_host(self, array: Array) -> Host:
        refuse_gradient(array)
        if array.is_floating_point() and array.element_size() < 4:
            array = array.float()
        found: Host = array.numpy(force=True)
        return found

    def cast(self, array: Array, dtype: DType) -> Array:
        if array.is_complex():
            return self.to_host(array)
        refuse_gradient(array)
        return array.detach().resolve_neg().to(getattr(self.xp, dtype.name))

    def capsule(self, array: Array, stream: int) -> object:
        with self.xp.cuda.device(self.index):
            return super().capsule(array, stream)

    def stream(self) -> int:
        return self.xp.cuda.current_stream(self.index).cuda_stream or 1

    def empty(self, shape: tuple[int, ...], dtype: DType) -> Array:
        return self.xp.empty(shape, dtype=getattr(self.xp, dtype.name), device=self.device)

    def has_nan(self, array: Array) -> bool:
        return bool(array.sum().isnan())  # No temporary, and a false alarm does no harm.


@dataclass(frozen=True)
class CuPy(Standard):
    """It works on its current device, whichever one an array is on."""

    mutable = True

    def in_place(self, array: Array) -> bool:
        return bool(min(array.strides, default=0) >= 0)

    def _current(self) -> contextlib.AbstractContextManager[Any]:
        device: contextlib.AbstractContextManager[Any] = self.xp.cuda.Device(self.index)
        return device

    def to_host(self, array: Array) -> Host:
        found: Host = array.get()
        return found

    def from_host(self, array: Host) -> Array:
        with self._current():
            return self.xp.asarray(array)

    def cast(self, array: Array, dtype: DType) -> Array:
        if array.dtype.kind == "c":
            return self.to_host(array)
        with self._current():
            # Its export divides strides as unsigned numbers.
            return array.astype(dtype, copy=min(array.strides, default=0) < 0)

    def capsule(self, array: Array, stream: int) -> object:
        with self._current():
            return super().capsule(array, stream)

    def stream(self) -> int:
        return self.xp.cuda.get_current_stream(self.index).ptr or 1

    def empty(self, shape: tuple[int, ...], dtype: DType) -> Array:
        with self._current():
            return self.xp.empty(shape, dtype)

    def adopt(self, exporter: object, *, copy: bool) -> Array:
        with self._current():
            array = self.xp.from_dlpack(exporter)
            return array.copy() if copy else array

    def has_nan(self, array: Array) -> bool:
        with self._current():
            return bool(self.xp.isnan(array.sum()))


def _hosted(items: list[Any] | tuple[Any, ...]) -> Array:
    """A nested list with NumPy's arrays in place of other libraries'."""
    if all(issubclass(kind, _SCALARS) for kind in set(map(type, items))):
        return items
    hosted = []
    for item in items:
        library = library_of(item)
        if library is not PANDAS and frame_kind(item):
            item = frames().table_of(item)
        if library is PANDAS or (type(item) is Table and item.ndim and item.columns is not None):
            raise TypeError(
                "the labels of the frames or series in it cannot be matched; give one DataFrame, "
                "or arrays in the learners' order"
            )
        # The empty index takes an object such as pd.NA out of its array of no axes.
        hosted.append(item if isinstance(item, _SCALARS) else library.to_host(item)[()])
    return hosted


def library_of(array: Array) -> Library:
    if isinstance(array, _PLAIN):
        return NUMPY
    if frame := frame_kind(array):
        return PANDAS if frame == "pandas" else NUMPY
    if not hasattr(array, "__dlpack_device__"):
        return NUMPY
    compat = imported("array_api_compat")  # Only here, so that NumPy's users do not wait for it.
    if compat.is_torch_array(array):
        # Tensors on a device that is not CUDA pass through the host.
        index, device = (
            (array.device.index, compat.device(array)) if array.is_cuda else (None, "cpu")
        )
        return Torch(index, compat.array_namespace(array, use_compat=False), device)
    if compat.is_cupy_array(array):
        device = compat.device(array)
        return CuPy(device.id, compat.array_namespace(array, use_compat=False), device)
    kind, number = array.__dlpack_device__()
    if kind not in _ON_HOST + _ON_CUDA:
        raise ValueError(f"an array is on a device of DLPack's type {kind}, not the CPU or CUDA")
    index = int(number) if kind in _ON_CUDA else None
    if hasattr(array, "__array_namespace__"):
        # `compat.array_namespace` would pass `api_version`, which not every producer takes.
        return Standard(index, array.__array_namespace__(), compat.device(array))
    return Library(index)
