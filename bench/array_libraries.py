"""What compiles and runs a peer. The peers are written once, in what the libraries share."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from case_arrays import Arrays

Array: TypeAlias = Any  # NumPy's, JAX's or PyTorch's.
State: TypeAlias = Any  # Arrays, in nested tuples.
Results = dict[str, Array]
Job = Callable[[], Results]  # Does the work once, and waits for it.


@contextmanager
def on_one_core() -> Iterator[None]:
    """XLA's threads heed no variable, but inherit this when they start."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


class Library:
    """NumPy. It compiles nothing, so it only checks the peers' mathematics and is never timed."""

    name = "NumPy"
    xp: Any = np
    real: type[np.floating] = np.float32

    def __init__(self, device: str) -> None:
        self.device = device

    def version(self) -> str:
        return np.__version__

    def array(self, values: Array) -> Array:
        return np.asarray(values, self.real)

    def on_host(self, results: Results) -> Arrays:
        return {name: np.asarray(array) for name, array in results.items()}

    def fuse(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return function

    def scan(self, step: Callable[..., State], count: int) -> Callable[..., State]:
        """A function of a state and tables, which calls `step` with each of their `count` rows."""
        fused = self.fuse(step)

        def loop(state: State, *tables: Array) -> State:
            for k in range(count):
                state = fused(state, *(table[k] for table in tables))
            return state

        return loop

    def vmap(self, step: Callable[..., State]) -> Callable[..., State]:
        """`step` for a first axis of problems. Broadcasting does that too."""
        return step

    def compile(self, function: Callable[..., Results], *inputs: Array) -> Job:
        arrays = [self.array(values) for values in inputs]
        return lambda: function(*arrays)


class Jax(Library):
    """`jax.jit` of the whole job, with `lax.scan` over the rounds and `vmap` over the problems."""

    name = "JAX"
    unroll = 4  # Rounds in the body of a scan.

    def __init__(self, device: str) -> None:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # PyTorch needs the card too.
        import jax

        jax.config.update("jax_default_matmul_precision", "highest")  # No TF32, as in bregot.
        self.jax, self.xp, self.device = jax, jax.numpy, jax.devices(device)[0]

    def version(self) -> str:
        return str(self.jax.__version__)

    def array(self, values: Array) -> Array:
        return self.jax.device_put(super().array(values), self.device)

    def scan(self, step: Callable[..., State], count: int) -> Callable[..., State]:
        def body(state: State, rows: tuple[Array, ...]) -> tuple[State, None]:
            return step(state, *rows), None

        scan = partial(self.jax.lax.scan, body, length=count, unroll=self.unroll)
        return lambda state, *tables: scan(state, tables)[0]

    def vmap(self, step: Callable[..., State]) -> Callable[..., State]:
        mapped: Callable[..., State] = self.jax.vmap(step)
        return mapped

    def compile(self, function: Callable[..., Results], *inputs: Array) -> Job:
        arrays = [self.array(values) for values in inputs]
        compiled = self.jax.jit(function).lower(*arrays).compile()
        return lambda: self.jax.block_until_ready(compiled(*arrays))


class Torch(Library):
    """`torch.compile` of a round and, on a GPU, one CUDA graph of the whole job."""

    name = "PyTorch"

    def __init__(self, device: str) -> None:
        import torch

        if device == "cuda" and not torch.cuda.is_available():
            raise RuntimeError("it sees no GPU")
        self.xp, self.device = torch, device

    def version(self) -> str:
        return str(self.xp.__version__)

    def array(self, values: Array) -> Array:
        return self.xp.from_numpy(super().array(values)).to(self.device)

    def on_host(self, results: Results) -> Arrays:
        return {name: array.cpu().numpy() for name, array in results.items()}

    def fuse(self, function: Callable[..., Any]) -> Callable[..., Any]:
        self.xp.compiler.reset()  # Peers share code, which it recompiles only a few times.
        fused: Callable[..., Any] = self.xp.compile(function, fullgraph=True, dynamic=False)
        return fused

    def compile(self, function: Callable[..., Results], *inputs: Array) -> Job:
        job = super().compile(function, *inputs)
        job()  # Compiles and tunes, which a capture cannot.
        if self.device == "cpu":
            return job
        cuda = self.xp.cuda
        graph = cuda.CUDAGraph()
        with cuda.graph(graph):
            results = job()

        def replay(_inputs: Job = job) -> Results:  # A graph does not keep its inputs alive.
            graph.replay()
            cuda.synchronize()
            return results

        return replay
