"""The least array library on the CUDA runtime, for machines and simulators that run no other.

It speaks DLPack and the little of the array API standard that bregot asks for. Its work is queued
on a stream of its own, so a result that is read out of order is wrong.
"""

import ctypes
import functools
import sys
import types
from pathlib import Path

import numpy as np

TO_DEVICE, TO_HOST, WITHIN_DEVICE = 1, 2, 3
Pointer = ctypes.c_void_p


@functools.cache
def runtime():
    """The one that bregot loaded, or None if that is linked statically."""
    mapped = Path("/proc/self/maps").read_text().split()
    path = next((word for word in mapped if "libcudart" in word), None)
    return path and ctypes.CDLL(path)


def cuda(name, *arguments):
    assert getattr(runtime(), "cuda" + name)(*arguments) == 0


@functools.cache
def own_stream():
    stream = Pointer()
    cuda("StreamCreateWithFlags", ctypes.byref(stream), 1)  # Not ordered with stream 0.
    return stream


def copy_bytes(to, source, size, kind):
    cuda("MemcpyAsync", Pointer(to), Pointer(source), ctypes.c_size_t(size), kind, own_stream())


class Tensor(ctypes.Structure):
    _fields_ = [
        ("data", Pointer),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
    ]


def tensor_in(capsule):
    signature = ctypes.PYFUNCTYPE(Pointer, ctypes.py_object, ctypes.c_char_p)
    pointer = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    return Tensor.from_address(pointer)


class Memory:
    def __init__(self, size):
        self.pointer = Pointer()
        cuda("Malloc", ctypes.byref(self.pointer), ctypes.c_size_t(max(size, 1)))

    def __del__(self):
        cuda("Free", self.pointer)


class Array:
    """Contiguous. `like` is a NumPy array of its shape and type."""

    device = "cuda"

    def __init__(self, like, address=None, owner=None):
        self.like, self.shape, self.dtype = like, like.shape, like.dtype
        self.owner = owner or Memory(like.nbytes)
        self.address = address or self.owner.pointer.value

    def reshape(self, *shape):
        return Array(self.like.reshape(*shape), self.address, self.owner)

    def __array__(self, dtype=None, copy=None):
        host = np.empty(self.shape, self.dtype)
        copy_bytes(host.ctypes.data, self.address, host.nbytes, TO_HOST)
        cuda("StreamSynchronize", own_stream())
        return host

    def __eq__(self, other):
        return asarray(np.asarray(self) == np.asarray(other))

    def __array_namespace__(self):
        return sys.modules[__name__]

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, *, stream):
        event = Pointer()
        cuda("EventCreate", ctypes.byref(event))
        cuda("EventRecord", event, own_stream())
        cuda("StreamWaitEvent", Pointer(stream), event, 0)
        cuda("EventDestroy", event)
        capsule = self.like.__dlpack__()
        tensor = tensor_in(capsule)
        tensor.data, tensor.device[0] = self.address, 2
        return capsule


def asarray(array, *, device=None, copy=False):
    if not isinstance(array, Array):
        host = np.array(array, order="C")
        array, copy = Array(host), True
        copy_bytes(array.address, host.ctypes.data, host.nbytes, TO_DEVICE)
        cuda("StreamSynchronize", own_stream())
    if not copy:
        return array
    made = Array(array.like)
    made.source = array  # Nothing waits for this copy, and freeing its source would.
    copy_bytes(made.address, array.address, array.like.nbytes, WITHIN_DEVICE)
    return made


def from_dlpack(exporter):
    assert exporter.__dlpack_device__() == (2, 0)
    capsule = exporter.__dlpack__(stream=own_stream().value)
    tensor = tensor_in(capsule)
    dtype = {0: "int", 2: "float"}[tensor.code] + str(tensor.bits)
    return Array(np.empty(tensor.shape[: tensor.ndim], dtype), tensor.data, capsule)


def astype(array, dtype):
    return asarray(np.asarray(array).astype(dtype))


def __array_namespace_info__():
    return types.SimpleNamespace(dtypes=lambda: ["float32", "float64", "int64"])


any, isnan = np.any, np.isnan
