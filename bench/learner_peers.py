"""The peers of learner sets: NumPy, doing the same steps."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Job = Callable[[], object]
BLOCK = 32  # Rounds for each product, as in bregot.


class Peer:
    """p linear models of d features, stored feature by feature, and T rounds for them."""

    def __init__(self, shape: tuple[int, ...], precision: str) -> None:
        rounds, features, learners = shape
        kind = np.float32 if precision == "f32" else np.float64
        generator = np.random.default_rng(1)

        def normal(*extents: int) -> Array:
            return np.asarray(generator.standard_normal(extents, kind))

        self.parameters = normal(features, learners)
        self.parameters /= features**0.5
        self.features = normal(rounds, features)
        self.targets = normal(rounds)
        self.tile = normal(min(rounds, BLOCK), learners)

    def multiply(self, first: int, count: int) -> Array:
        block = self.features[first : first + count]
        return np.matmul(block, self.parameters, out=self.tile[: len(block)])

    def products(self) -> Job:
        starts = range(0, len(self.features), BLOCK)
        return lambda: [self.multiply(first, BLOCK) for first in starts]

    def reads(self) -> list[Job]:
        """Ways to read the parameters once for each round; the fastest counts."""
        flat = self.parameters.reshape(-1)
        ways: list[Job] = [
            flat.max,
            lambda: np.dot(flat, flat),
            lambda: self.multiply(0, 1),
        ]

        def repeated(way: Job) -> Job:
            return lambda: [way() for _ in range(len(self.features))]

        return [repeated(way) for way in ways]

    def softmax(self, scores: Array) -> Array:
        weights: Array = np.exp(scores - scores.max())
        weights /= weights.sum()
        return weights

    def rounds(self, rate: float, block: int) -> Job:
        """Exponential weights with the gradient trick and the totals of a summary, but no gap."""

        def run() -> object:
            sums, totals = (np.zeros_like(self.tile[0]) for _ in range(2))
            mixture_loss = 0.0
            for first in range(0, len(self.features), block):
                targets = self.targets[first : first + block]
                for x, y in zip(self.multiply(first, block), targets, strict=True):
                    weights = self.softmax(-rate * sums)
                    forecast = weights @ x
                    losses = (x - y) ** 2
                    totals += losses
                    mixture_loss += weights @ losses
                    sums += 2 * (forecast - y) * (x - forecast)
            return totals, mixture_loss

        return run
