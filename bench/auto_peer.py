"""The peer of `auto`: its 15 base rules under its meta-rule, without the guard.

docs/forecasting.md has the formulas. The base rules of one kind share an array, in which they are
the axis before the learners.
"""

import math

import numpy as np
from array_libraries import Array, Library, State
from rule_peers import Rule, total

# Each base rule's gradient trick, forgetting, rate and prior.
GRID = {
    "ml-poly": ((1, 0, 0, 3), (0, 0, 0, 1), (1, 0.1, 0, 1), (0, 0.1, 0, 1)),
    "boa": ((1, 0, 0, 3), (0, 0, 0, 1)),
    "ml-ewa": ((1, 0, 0, 3), (0, 0, 0, 1)),
    "fixed-share": ((1, 0.01, 1, 1), (0, 0.01, 1, 1), (1, 0.01, 4, 1), (0, 0.01, 4, 1)),
    "exponential": ((0, 0.01, 16, 1), (0, 0.1, 16, 1), (0, 0.9, 16, 1)),
}
SHARE = 0.01
CLIP = 4
TIE = 1e-6  # A meta-rule's regret that is this small against the forecasts is rounding.
TINY = 1e-30


class BaseRules(Rule):
    """The state is the weights, R, V, the largest |r| and Σ max r²."""

    def __init__(self, library: Library, learners: int, kind: str, rules: Array) -> None:
        super().__init__(library, learners)
        self.kind, self.prior = kind, 1.0
        gradient, forget, rate, _ = np.array(rules, np.float32).T[..., None]
        self.gradient, self.keep, self.rate = map(library.array, (gradient, 1 - forget, rate))

    def start(self, even: Array, zero: Array) -> State:
        weights, zero = even[..., None, :] + 0 * self.keep, zero[..., None, :] * self.keep
        return weights, 0 * weights, 0 * weights, zero, 0 * zero

    def learn(self, state: State, r: Array) -> State:
        xp, keep, (weights, regret, variance, peak, energy) = self.xp, self.keep, state
        widest = self.most(abs(r))
        size = xp.where(peak > 0, xp.minimum(widest, CLIP * peak), widest)
        r = r * (size / widest.clip(min=TINY))
        peak, energy = xp.maximum(keep * peak, size), keep**2 * energy + size**2
        if self.kind == "fixed-share":
            moved = self.softmax(self.rate / xp.sqrt(energy + TINY) * r, weights)
            return (1 - SHARE) * moved + SHARE / self.learners, regret, variance, peak, energy
        regret = keep * regret + r
        if self.kind == "exponential":
            weights = self.softmax(self.rate / xp.sqrt(energy + TINY) * regret)
            return weights, regret, variance, peak, energy
        variance = keep**2 * variance + r * r
        if self.kind == "ml-poly":
            weights = self.positive_part(regret / (peak**2 + variance + TINY))
        elif self.kind == "ml-ewa":
            weights = self.softmax(regret * xp.sqrt(math.log(self.learners) / (variance + TINY)))
        else:
            rate = 1 / xp.sqrt(2.2 * variance + TINY)
            regret = regret - rate * r * r
            weights = self.softmax(rate * regret, self.prior * rate)
        return weights, regret, variance, peak, energy

    def regrets(self, forecast: Array, x: Array, y: Array) -> Array:
        plain = (forecast - y) ** 2 - (x - y) ** 2
        return self.xp.where(self.gradient > 0, 2 * (forecast - y) * (forecast - x), plain)


class Auto(Rule):
    def __init__(self, library: Library, learners: int) -> None:
        super().__init__(library, learners)
        self.groups = [BaseRules(library, learners, *group) for group in GRID.items()]
        prior = np.array([rule[3] for rules in GRID.values() for rule in rules])
        self.meta = BaseRules(library, len(prior), "boa", ((1, 0, 0, 1),))
        self.meta.prior = library.array(prior / prior.sum())

    def start(self, even: Array, zero: Array) -> State:
        states = tuple(group.start(even, zero) for group in self.groups)
        return None, zero, states, self.meta.start(zero + self.meta.prior, zero)

    def step(self, state: State, *row: Array) -> State:
        _, loss, states, meta = state
        x, y = (table[..., None, :] for table in row)
        forecasts = [total(own[0] * x) for own in states]
        issued = self.xp.concatenate([own[..., 0] for own in forecasts], axis=-1)[..., None, :]
        forecast = total(meta[0] * issued)
        tied = abs(forecast - issued) <= TIE * self.most(abs(x))
        r = self.xp.where(tied, 0.0, self.meta.regrets(forecast, issued, y))
        states = tuple(
            group.learn(own, group.regrets(mixture, x, y))
            for group, own, mixture in zip(self.groups, states, forecasts, strict=True)
        )
        return None, loss + ((forecast - y) ** 2)[..., 0], states, self.meta.learn(meta, r)

    def weights(self, state: State) -> Array:
        """Only once, at the end: a round needs just the base rules' forecasts."""
        _, _, states, meta = state
        every = self.xp.concatenate([own[0] for own in states], axis=-2)
        return (meta[0][..., 0, :, None] * every).sum(axis=-2)
