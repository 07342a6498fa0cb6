"""Reads the inputs and results of bregot_bench's cases, and holds a peer's results to them."""

import math
import subprocess
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
TOLERANCE = 1e-4  # In float, of a result's largest value.


def printed(program: str, flag: str, case: str) -> Arrays:
    """What `--inputs` or `--results` prints, in the case's precision. print.hpp has the form."""
    precision = np.float32 if "/f32/" in case else np.float64
    arrays = {}
    with subprocess.Popen([program, flag, case], stdout=subprocess.PIPE) as child:
        assert child.stdout is not None
        while line := child.stdout.readline():
            name, size, *extents = line.decode().split()
            shape = tuple(map(int, extents))
            values = bytearray(int(size) * math.prod(shape))
            child.stdout.readinto(values)  # type: ignore[attr-defined]
            array = np.frombuffer(values, f"f{size}").reshape(shape)
            arrays[name] = array.astype(precision, copy=False)
    if child.returncode != 0:
        raise RuntimeError(f"{case} failed")
    return arrays


def require_agreement(peer: str, case: str, theirs: Arrays, ours: Arrays) -> None:
    for name, expected in ours.items():
        error = np.abs(theirs[name].reshape(expected.shape) - expected).max()
        error /= np.abs(expected).max()
        if not error <= TOLERANCE:
            raise RuntimeError(f"{peer} disagrees with {case}: its {name} is off by {error:.2g}")
