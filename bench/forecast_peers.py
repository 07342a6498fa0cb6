"""The rules as plain NumPy loops, with the gradient trick and each learner's total loss."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from case_arrays import Arrays
from numpy.typing import NDArray

Array = NDArray[Any]


def normal_rounds(rounds: int, learners: int, precision: str) -> tuple[Array, Array]:
    """Forecasts and targets."""
    kind: type[np.floating] = np.float32 if precision == "f32" else np.float64
    generator = np.random.default_rng(0)
    forecasts = generator.standard_normal((rounds, learners)).astype(kind)
    return forecasts, generator.standard_normal(rounds).astype(kind)


def exponential_weights(values: Array, targets: Array | None, rate: float | None) -> Arrays:
    """On forecasts or, without targets, on losses, with the totals that a summary needs.

    With a fixed rate it leaves out the gap, which bregot always computes.
    """
    sums, totals = np.zeros_like(values[0]), np.zeros_like(values[0])
    mixture_loss, forecast_loss, gap = 0.0, 0.0, 1.0
    for t, x in enumerate(values):
        step = rate or float(np.log(len(x)) / gap)
        weights = np.exp(-step * (sums - sums.min()))
        weights /= weights.sum()
        losses = signal = x
        if targets is not None:
            forecast, y = weights @ x, targets[t]
            losses = (x - y) ** 2
            totals += losses
            forecast_loss += (forecast - y) ** 2
            signal = 2 * (forecast - y) * (x - forecast)
        mixture_loss += weights @ losses
        sums += signal
        if rate is None:
            least = signal.min()
            gap += np.log(weights @ np.exp(-step * (signal - least))) / step - least
    return {
        "totals": sums if targets is None else totals,
        "mixture_loss": np.array(mixture_loss),
        "forecast_loss": np.array(forecast_loss),
    }


def numpy_rounds(
    shape: tuple[int, ...], precision: str, rate: float | None
) -> Callable[[], object]:
    return partial(exponential_weights, *normal_rounds(shape[0], shape[2], precision), rate)


def numpy_rule(rule: str, rounds: int, learners: int, precision: str) -> Callable[[], object]:
    forecasts, targets = normal_rounds(rounds, learners, precision)
    kind = forecasts.dtype

    def run() -> object:
        sums, squares, totals = (np.zeros(learners, kind) for _ in range(3))
        weights = np.full(learners, 1 / learners, kind)
        peak, paid = 0.0, 0.0
        for x, y in zip(forecasts, targets, strict=True):
            forecast = weights @ x
            paid += (forecast - y) ** 2
            totals += (x - y) ** 2
            regrets = 2 * (forecast - y) * (forecast - x)
            squared = regrets * regrets
            squares += squared
            if rule == "boa":
                rates = 1 / np.sqrt(2.2 * squares)
                sums += regrets - rates * squared
                scores = rates * sums
                weights = rates * np.exp(scores - scores.max())
            else:
                sums += regrets
                peak = max(peak, squared.max())
                weights = np.maximum(sums, 0) / (peak + squares)
            weights /= weights.sum()
        return weights, totals, paid

    return run
