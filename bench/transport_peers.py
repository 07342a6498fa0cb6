"""The peers of the transport benchmarks, on the data of transport_cases.cpp. All return seconds."""

import contextlib
import io
import math
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from array_libraries import on_one_core
from numpy.typing import NDArray

Numbers = NDArray[np.float64]
TYPES = {"f32": np.float32, "f64": np.float64}

MIXSQP = """
arguments <- commandArgs(TRUE)
p <- as.integer(arguments[2])
likelihoods <- matrix(readBin(arguments[1], "double", p * p), p)
invisible(loadNamespace("mixsqp"))
cat(system.time(mixsqp::mixsqp(likelihoods, control = list(verbose = FALSE)))[["elapsed"]])
"""


def uniform(seed: int, count: int) -> Numbers:
    bits = np.random.RandomState(seed).randint(0, 1 << 32, count, dtype=np.uint32)
    return (bits.astype(np.float64) + 0.5) * 2.0**-32


def costs(name: str, size: int) -> Numbers:
    if name == "matrix":
        targets, sources = (uniform(seed, 2 * size).reshape(size, 2) for seed in (1, 2))
        x, y = (np.subtract.outer(targets[:, k], sources[:, k]) for k in (0, 1))
        return np.asarray((x * x + y * y) / 2)
    difference = np.subtract.outer(uniform(1, size), uniform(1, size))
    return np.asarray(np.abs(difference) if name == "absolute" else difference**2)


def marginals(seed: int, batch: int, size: int) -> Numbers:
    values = uniform(seed, batch * size).reshape(batch, size)
    return np.asarray(values / values.sum(1, keepdims=True))


def problem(cost: str, size: int, precision: str) -> list[NDArray[np.floating]]:
    given = (marginals(3, 1, size)[0], marginals(4, 1, size)[0], costs(cost, size))
    return [x.astype(TYPES[precision]) for x in given]


class LineTimes(io.StringIO):
    """Notes when each line ends."""

    def __init__(self) -> None:
        super().__init__()
        self.times: list[float] = []

    def write(self, text: str) -> int:
        if text == "\n":
            self.times.append(time.perf_counter())
        return len(text)


def pot_iteration(cost: str, size: int, precision: str) -> float:
    """An iteration of `sinkhorn` without its set-up, from the line that it prints every tenth."""
    import ot

    given, lines = problem(cost, size, precision), LineTimes()
    count = 101 if size <= 2048 else 31
    with contextlib.redirect_stdout(lines):
        ot.sinkhorn(*given, 0.05, numItermax=count, stopThr=0, warn=False, verbose=True)
    return float(np.diff(lines.times[1:]).min() / 10)  # The first line is a heading.


def pot(alpha: float, size: int, tolerance: float, precision: str) -> float:
    """`sinkhorn` to a marginal error in the 1-norm. Infinite if it does not get there."""
    import ot

    target, source, matrix = problem("matrix", size, precision)
    threshold = tolerance / math.sqrt(size)  # POT stops on the 2-norm.
    start = time.perf_counter()
    _, log = ot.sinkhorn(
        target, source, matrix, alpha, numItermax=3000, stopThr=threshold, log=True
    )
    return time.perf_counter() - start if log["err"][-1] < threshold else math.inf


def ott(alpha: float, size: int, tolerance: float, precision: str) -> float:
    """The same in OTT-JAX, once compiled, with momentum and no logarithms, which is fastest."""
    with on_one_core():
        import jax
        from ott.geometry.geometry import Geometry
        from ott.problems.linear.linear_problem import LinearProblem
        from ott.solvers.linear.acceleration import Momentum
        from ott.solvers.linear.sinkhorn import Sinkhorn

        def solve(target: object, source: object, matrix: object) -> object:
            solver = Sinkhorn(
                lse_mode=False, threshold=tolerance, max_iterations=400, momentum=Momentum(start=30)
            )
            geometry = Geometry(cost_matrix=matrix, epsilon=alpha)
            return solver(LinearProblem(geometry, target, source)).converged

        with jax.enable_x64(precision == "f64"):
            given = jax.device_put(problem("matrix", size, precision), jax.devices("cpu")[0])
            compiled = jax.jit(solve).lower(*given).compile()
            start = time.perf_counter()
            converged = bool(compiled(*given))
            return time.perf_counter() - start if converged else math.inf


def mixsqp(cost: str, alpha: float, size: int) -> float:
    """With its defaults, and without the time that the likelihoods take to compute."""
    exponents = -(0.1 * uniform(5, size)[:, None] + costs(cost, size)) / alpha
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "likelihoods")
        np.exp(exponents - exponents.max(0)).tofile(path)
        command = ["Rscript", "-e", MIXSQP.strip().replace("\n", ";"), str(path), str(size)]
        return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
