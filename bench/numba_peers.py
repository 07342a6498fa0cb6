"""ML-Poly for many series as a plain numba loop, with the gradient trick and no account."""

from typing import Any

import numba
import numpy as np
from case_arrays import Arrays
from numpy.typing import NDArray


def ml_poly_loop(
    values: NDArray[Any], targets: NDArray[Any], weights: NDArray[Any], loss: NDArray[Any]
) -> None:
    rounds, batch, learners = values.shape
    regret, variance = np.zeros_like(weights), np.zeros_like(weights)
    peaks = np.zeros_like(loss)
    zero = values.dtype.type(0)
    for t in range(rounds):
        for b in range(batch):
            forecast = zero
            for i in range(learners):
                forecast += weights[b, i] * values[t, b, i]
            error = forecast - targets[t, b]
            loss[b] += error * error
            peak = peaks[b]
            for i in range(learners):
                r = (error + error) * (forecast - values[t, b, i])
                regret[b, i] += r
                variance[b, i] += r * r
                peak = max(peak, r * r)
            peaks[b] = peak
            mass = zero
            for i in range(learners):
                weights[b, i] = max(regret[b, i], zero) / (peak + variance[b, i])
                mass += weights[b, i]
            if mass > 0:
                for i in range(learners):
                    weights[b, i] /= mass
            else:
                weights[b] = 1 / learners


compiled_loop = numba.njit(ml_poly_loop, error_model="numpy", fastmath=True)


def ml_poly(inputs: Arrays) -> Arrays:
    values = inputs["values"]
    weights = np.full(values.shape[1:], 1 / values.shape[2], values.dtype)
    loss = np.zeros(values.shape[1], values.dtype)
    compiled_loop(values, inputs["targets"][..., 0], weights, loss)
    return {"weights": weights, "loss": loss}
