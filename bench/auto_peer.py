"""The peer of `auto`: its three base rules under its meta-rule, without the guard.

docs/forecasting.md has the formulas.
"""

from array_libraries import Array, Library, State
from rule_peers import Rule, total

CLIP = 4
TIE = 1e-6  # A meta-rule's regret that is this small against the forecasts is rounding.
TINY = 1e-30


class ClippedRule(Rule):
    """The state is the weights, R, V, the largest |r| and Σ max r²."""

    def __init__(
        self, library: Library, learners: int, kind: str, gradient: bool, forget: float = 0
    ) -> None:
        super().__init__(library, learners)
        self.kind, self.gradient, self.keep = kind, gradient, 1 - forget

    def start(self, even: Array, zero: Array) -> State:
        return even + 0, 0 * even, 0 * even, 0 * zero, 0 * zero

    def learn(self, state: State, r: Array) -> State:
        xp, keep, (_, regret, variance, peak, energy) = self.xp, self.keep, state
        widest = self.most(abs(r))
        size = xp.where(peak > 0, xp.minimum(widest, CLIP * peak), widest)
        r = r * (size / widest.clip(min=TINY))
        peak, regret = xp.maximum(keep * peak, size), keep * regret + r
        if self.kind == "exponential":
            energy = keep**2 * energy + size**2
            return self.softmax(regret / xp.sqrt(energy + TINY)), regret, variance, peak, energy
        variance = keep**2 * variance + r * r
        if self.kind == "ml-poly":
            weights = self.positive_part(regret / (peak**2 + variance + TINY))
        else:
            rate = 1 / xp.sqrt(2.2 * variance + TINY)
            regret = regret - rate * r * r
            weights = self.softmax(rate * regret, rate)
        return weights, regret, variance, peak, energy

    def regrets(self, forecast: Array, x: Array, y: Array) -> Array:
        if self.gradient:
            return 2 * (forecast - y) * (forecast - x)
        return (forecast - y) ** 2 - (x - y) ** 2


class Auto(Rule):
    def __init__(self, library: Library, learners: int) -> None:
        super().__init__(library, learners)
        self.rules = (
            ClippedRule(library, learners, "ml-poly", gradient=True),
            ClippedRule(library, learners, "boa", gradient=False),
            ClippedRule(library, learners, "ml-poly", gradient=False, forget=0.2),
        )
        self.meta = ClippedRule(library, len(self.rules), "exponential", gradient=True)
        self.prior = library.array([1 / len(self.rules)] * len(self.rules))

    def start(self, even: Array, zero: Array) -> State:
        states = tuple(rule.start(even, zero) for rule in self.rules)
        return None, zero, states, self.meta.start(zero + self.prior, zero)

    def step(self, state: State, *row: Array) -> State:
        (_, loss, states, meta), (x, y) = state, row
        forecasts = [total(own[0] * x) for own in states]
        issued = self.xp.concatenate(forecasts, axis=-1)
        forecast = total(meta[0] * issued)
        tied = abs(forecast - issued) <= TIE * self.most(abs(x))
        r = self.xp.where(tied, 0.0, self.meta.regrets(forecast, issued, y))
        states = tuple(
            rule.learn(own, rule.regrets(mixture, x, y))
            for rule, own, mixture in zip(self.rules, states, forecasts, strict=True)
        )
        return None, loss + (forecast - y) ** 2, states, self.meta.learn(meta, r)

    def weights(self, state: State) -> Array:
        """Only once, at the end: a round needs just the base rules' forecasts."""
        _, _, states, meta = state
        return sum(meta[0][..., k : k + 1] * own[0] for k, own in enumerate(states))
