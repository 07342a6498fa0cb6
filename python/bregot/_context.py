"""Where work runs."""

import functools
import re
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

from . import _core
from ._numbers import integer
from ._options import FixedOptions

_DEFAULT_STREAM = 1  # DLPack's name for CUDA's stream 0, and CUDA's other name for it.


def _pointer_of(stream: object) -> int:
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    pointer = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(pointer, int) or pointer < 0:
        raise TypeError(f"stream must be a PyTorch or CuPy stream, or its address, not {stream!r}")
    return pointer


class Context(FixedOptions):
    """A device with its threads or its stream. Every ``device`` argument takes one.

    Args:
        device: ``"cpu"``, ``"cuda"``, ``"cuda:N"`` or a ``torch.device``.
        threads: The most CPU threads that a call may use; 0 for all cores.
        stream: A PyTorch or CuPy stream, or the address of a ``cudaStream_t`` that outlives the
            context. By default CUDA's stream 0. A pickled copy has the default.

    Raises:
        RuntimeError: CUDA cannot run here. The message names what is missing.
    """

    def __init__(self, device: object = "cpu", *, threads: int = 0, stream: object = None) -> None:
        match = re.fullmatch(r"cpu|cuda(?::(\d{1,6}))?", str(device))
        if match is None:
            raise ValueError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {device!r}")
        self._threads = integer(threads, "threads", bits=32)
        self._index = None if match[0] == "cpu" else int(match[1] or 0)
        self._stream = _DEFAULT_STREAM
        if self._index is None:
            if stream is not None:
                raise ValueError("stream: only a CUDA device has one")
            self._core = _core.Context.cpu(self._threads)
            return
        if threads:
            raise ValueError("threads: only the CPU has them")
        pointer = 0 if stream is None else _pointer_of(stream)
        self._stream = pointer or _DEFAULT_STREAM
        self._core = _core.Context.cuda(self._index, pointer, stream)

    @property
    def device(self) -> str:
        """``"cpu"`` or ``"cuda:N"``."""
        return "cpu" if self._index is None else f"cuda:{self._index}"

    @property
    def description(self) -> str:
        """For people: the instruction set and threads, or the card."""
        return self._core.description()

    def synchronize(self) -> None:
        """Waits for all queued work."""
        self._core.synchronize()

    def __reduce__(self) -> tuple[functools.partial[Self], tuple[str]]:
        return functools.partial(type(self), threads=self._threads), (self.device,)

    def __repr__(self) -> str:
        threads = f", threads={self._threads}" if self._threads else ""
        stream = f", stream={self._stream:#x}" if self._stream != _DEFAULT_STREAM else ""
        return f"Context({self.device!r}{threads}{stream})"


Device: TypeAlias = Context | str | Any  # `Any` stands for torch.device.

_shared_context = functools.cache(Context)


def context_of(device: Device) -> Context:
    return device if isinstance(device, Context) else _shared_context(str(device))


@dataclass(frozen=True)
class Capabilities:
    """What this build and this machine can run."""

    version: str
    instruction_set: str
    """The one that a new CPU context uses."""
    instruction_sets: list[str]
    """All that are built in and run here, best first."""
    threads: int
    cuda_devices: list[str]
    cuda_problem: str
    """Why there is no CUDA device; otherwise empty."""


def capabilities() -> Capabilities:
    """Says what can run here, without raising."""
    return Capabilities(*_core.capabilities())
