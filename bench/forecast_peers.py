"""ML-Poly and BOA as plain NumPy loops, with the gradient trick and each learner's total loss."""

from collections.abc import Callable

import numpy as np


def numpy_rule(rule: str, rounds: int, learners: int, precision: str) -> Callable[[], object]:
    kind: type[np.floating] = np.float32 if precision == "f32" else np.float64
    generator = np.random.default_rng(0)
    forecasts = generator.standard_normal((rounds, learners)).astype(kind)
    targets = generator.standard_normal(rounds).astype(kind)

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
