"""The rules as plain numba loops. They keep what their weights need and their total loss."""

import math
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


def leader_loop(
    values: NDArray[Any], targets: NDArray[Any] | None, fixed_rate: float, weights: NDArray[Any]
) -> float:
    """Without targets, on losses. A rate of 0 is the automatic one; a fixed one needs no gap."""
    rounds, learners = values.shape
    real = values.dtype.type  # Or numba would compute in double.
    sums, signal = np.zeros_like(weights), np.empty_like(weights)
    rate, loss, gaps = real(fixed_rate), 0.0, 0.0
    for t in range(rounds):
        x = values[t]
        mixture = real(0)
        for i in range(learners):
            mixture += weights[i] * x[i]
        if targets is None:
            slope = real(1)
            loss += mixture
        else:
            error = mixture - targets[t]
            slope = error + error
            loss += error * error
        low = least = real(1e30)  # `fastmath` allows no infinity.
        for i in range(learners):
            signal[i] = slope * (x[i] - mixture)
            sums[i] += signal[i]
            low, least = min(low, signal[i]), min(least, sums[i])
        if fixed_rate == 0:
            gaps -= low
            if t > 0:
                mass = real(0)
                for i in range(learners):
                    mass += weights[i] * math.exp(rate * (low - signal[i]))
                gaps += math.log(mass) / rate
            rate = real(math.log(learners) / gaps)
        mass = real(0)
        for i in range(learners):
            weights[i] = math.exp(rate * (least - sums[i]))
            mass += weights[i]
        factor = real(1) / mass
        for i in range(learners):
            weights[i] *= factor
    return loss


compile_loop = numba.njit(error_model="numpy", fastmath=True)
compiled_ml_poly, compiled_leader = compile_loop(ml_poly_loop), compile_loop(leader_loop)


def ml_poly(inputs: Arrays) -> Arrays:
    values = inputs["values"]
    weights = np.full(values.shape[1:], 1 / values.shape[2], values.dtype)
    loss = np.zeros(values.shape[1], values.dtype)
    compiled_ml_poly(values, inputs["targets"][..., 0], weights, loss)
    return {"weights": weights, "loss": loss}


def leader(inputs: Arrays, rate: float | None) -> Arrays:
    """For one problem."""
    values = inputs["values"][:, 0]
    targets = inputs["targets"].reshape(-1) if "targets" in inputs else None
    weights = np.full(values.shape[1], 1 / values.shape[1], values.dtype)
    loss = compiled_leader(values, targets, rate or 0.0, weights)
    return {"weights": weights, "loss": np.array(loss)}
