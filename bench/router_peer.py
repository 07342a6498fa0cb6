"""The method of docs/router.md as a user would write it in NumPy, without checks, locks or expiry.

It borrows bregot's normaliser, since Newton's method in NumPy would only make it slower.
"""

import math
from dataclasses import dataclass

import bregot
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
NOISE, DRIFT, LEVEL_VARIANCE = 0.2, 1e-5, 0.1**2 + 0.06**2


@dataclass(slots=True)
class Ticket:
    index: int
    probability: float
    x: Array
    reserved: float


class Ridge:
    """A Gaussian law of coefficients, updated one observation at a time."""

    def __init__(self, mean: Array, covariance: Array) -> None:
        self.mean, self.covariance = mean, covariance

    @classmethod
    def around_zero(cls, size: int, variance: float) -> "Ridge":
        return cls(np.zeros(size), variance * np.eye(size))

    def step(self, direction: Array, variance: float, error: float) -> None:
        gain = direction / variance
        self.mean += error * gain
        self.covariance -= gain[:, None] * direction


class Router:
    def __init__(self, costs: Array, budget: float, features: int = 0, seed: int = 0) -> None:
        p, d, logs = len(costs), features, np.log(costs)
        self.usual, self.budget, self.models = costs, budget, p
        self.shared = Ridge.around_zero(p + d, 0.1**2 / max(d, 1))
        self.shared.mean[:p] = 0.3 - 0.06 * (logs - logs.mean()) / logs.std()
        nearness = np.exp(-np.abs(np.subtract.outer(logs, logs)))
        self.shared.covariance[:p, :p] = 0.3**2 + 0.06**2 * nearness + 0.1**2 * np.eye(p)
        self.levels = self.shared.mean[:p]
        self.level_variances = self.shared.covariance.reshape(-1)[:: p + d + 1][:p]
        self.slopes = np.zeros((p, d))
        self.own = [Ridge(row, 0.06**2 / max(d, 1) * np.eye(d)) for row in self.slopes]
        self.size = Ridge.around_zero(d, 0.1)
        self.paid, self.expected = np.ones(p), np.ones(p)
        self.mean, self.squares = np.zeros(d), np.full(d, 1e-300)
        self.credit, self.requests, self.losses = 0.0, 0, 0
        self.normalise = bregot.Normaliser(1, p, "tsallis:0.5")
        self.random = np.random.default_rng(seed).random

    def choose(self, x: Array) -> Ticket:
        self.requests += 1
        self.credit += self.budget
        before = x - self.mean
        self.mean += before / self.requests
        after = x - self.mean
        self.squares += before * after
        x = after * np.sqrt(self.requests / self.squares)

        costs = self.usual * self.paid / self.expected * max(0.2, 1 + self.size.mean @ x)
        saved = self.credit / (self.budget * math.sqrt(self.requests))
        price = 0.1 / self.budget * math.exp(-min(max(saved, -30), 30))
        scores = self.levels + self.slopes @ x - 0.7 * np.sqrt(self.level_variances) + price * costs
        scores[costs > max(costs.min(), self.credit + 10 * self.budget)] = np.inf
        chances = self.normalise(-30 * math.sqrt(self.losses + 1) * scores)
        sums = chances.cumsum()
        index = int(sums.searchsorted(self.random() * sums[-1], "right"))
        self.credit -= costs[index]
        return Ticket(index, chances[index], x, costs[index])

    def feedback(self, ticket: Ticket, loss: float, cost: float) -> None:
        i, x, p = ticket.index, ticket.x, self.models
        self.credit += ticket.reserved - cost
        ratio, size = cost / self.usual[i], 1 + self.size.mean @ x
        direction = self.size.covariance @ x
        self.size.step(
            direction, 1 + float(direction @ x), ratio * self.expected[i] / self.paid[i] - size
        )
        self.paid[i] += ratio
        self.expected[i] += max(0.2, size)

        self.losses += 1
        self.level_variances += DRIFT * np.maximum(0, 1 - self.level_variances / LEVEL_VARIANCE)
        shared, own = self.shared, self.own[i]
        common, private = shared.covariance[i] + x @ shared.covariance[p:], own.covariance @ x
        variance = NOISE + common[i] + (common[p:] + private) @ x
        error = loss - self.levels[i] - (shared.mean[p:] + own.mean) @ x
        shared.step(common, variance, error)
        own.step(private, variance, error)
