"""The peers of the rules, on forecasts with the square loss unless they say otherwise.

Learners are the last axis, where a problem's scalars have one value. A peer keeps what its weights
need and its total loss, but not the rest of bregot's account, and it checks no data.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from array_libraries import Array, Job, Library, Results, State
from case_arrays import Arrays


def total(x: Array) -> Array:
    return x.sum(axis=-1, keepdims=True)


def observe(weights: Array, values: Array, target: Array = None) -> tuple[Array, Array]:
    """What was paid, and h: on losses, or with a target on forecasts, by the gradient trick."""
    mixture = total(weights * values)
    if target is None:
        return mixture, values
    return (mixture - target) ** 2, 2 * (mixture - target) * (values - mixture)


class Rule:
    """Its state starts with the weights to play and the total loss."""

    opening = 0  # So many first rounds go to `open`, outside the loop.

    def __init__(self, library: Library, learners: int) -> None:
        self.xp: Any = library.xp
        self.learners = learners

    def start(self, even: Array, zero: Array) -> State:
        raise NotImplementedError

    def step(self, state: State, *row: Array) -> State:
        raise NotImplementedError

    def open(self, round_: int, state: State, *row: Array) -> State:
        raise NotImplementedError

    def weights(self, state: State) -> Array:
        return state[0]

    def most(self, x: Array) -> Array:
        return self.xp.amax(x, axis=-1, keepdims=True)

    def least(self, x: Array) -> Array:
        return self.xp.amin(x, axis=-1, keepdims=True)

    def softmax(self, scores: Array, factors: Array = 1.0) -> Array:
        weights = factors * self.xp.exp(scores - self.most(scores))
        return weights / total(weights)

    def positive_part(self, scores: Array) -> Array:
        """Normalised; equal weights if no score is positive."""
        weights = scores.clip(min=0)
        mass = total(weights)
        return self.xp.where(mass > 0, weights / mass.clip(min=1e-30), 1 / self.learners)


def rounds(library: Library, rule: Rule, count: int) -> Callable[..., Results]:
    """A function of the tables, each with the rounds and then the problems as its first axes."""
    loop = library.scan(library.vmap(rule.step), count - rule.opening)

    def run(*tables: Array) -> Results:
        zeros = 0 * tables[0][0]  # From the data, since XLA is slow to fold large constants.
        state = rule.start(zeros + 1 / rule.learners, total(zeros))
        for k in range(rule.opening):
            state = rule.open(k, state, *(table[k] for table in tables))
        state = loop(state, *(table[rule.opening :] for table in tables))
        return {"weights": rule.weights(state), "loss": state[1]}

    return run


def replay(kind: Callable[..., Rule], library: Library, inputs: Arrays, **settings: Array) -> Job:
    tables = [inputs[name] for name in ("values", "targets", "uniforms") if name in inputs]
    rule = kind(library, tables[0].shape[-1], **settings)
    return library.compile(rounds(library, rule, len(tables[0])), *tables)


class MlPoly(Rule):
    def start(self, even: Array, zero: Array) -> State:
        return even, zero, 0 * even, 0 * even, 0 * zero

    def step(self, state: State, *row: Array) -> State:
        (weights, loss, regret, variance, peak), (x, y) = state, row
        forecast = total(weights * x)
        r = 2 * (forecast - y) * (forecast - x)
        regret, variance = regret + r, variance + r * r
        peak = self.xp.maximum(peak, self.most(r * r))
        weights = self.positive_part(regret / (peak + variance).clip(min=1e-30))
        return weights, loss + (forecast - y) ** 2, regret, variance, peak


class Ridge(Rule):
    """Recursive least squares, which keeps the inverse of the normal equations."""

    def __init__(self, library: Library, learners: int, penalty: float) -> None:
        super().__init__(library, learners)
        self.first_inverse = library.array(np.eye(self.learners) / penalty)

    def start(self, even: Array, zero: Array) -> State:
        return even, zero, zero[..., None] + self.first_inverse

    def step(self, state: State, *row: Array) -> State:
        (weights, loss, inverse), (x, y) = state, row
        error = y - total(weights * x)
        direction = total(inverse * x[..., None, :])[..., 0]
        gain = direction / (1 + total(direction * x))
        inverse = inverse - gain[..., :, None] * direction[..., None, :]
        return weights + gain * error, loss + error**2, inverse


class Leader(Rule):
    """`kl` at a fixed rate, which needs no gap."""

    def __init__(self, library: Library, learners: int, rate: float) -> None:
        super().__init__(library, learners)
        self.rate = rate

    def start(self, even: Array, zero: Array) -> State:
        return even, zero, 0 * even

    def step(self, state: State, *row: Array) -> State:
        weights, loss, sums = state
        paid, h = observe(weights, *row)
        sums = sums + h
        return self.softmax(-self.rate * sums), loss + paid, sums


def learner_set(library: Library, inputs: Arrays, rate: float) -> Job:
    """One matrix product for all the rounds, and then `Leader`."""
    rule = Leader(library, inputs["coefficients"].shape[-1], rate)
    run = rounds(library, rule, len(inputs["features"]))

    def job(coefficients: Array, features: Array, targets: Array) -> Results:
        return run((features @ coefficients)[:, None], targets)

    return library.compile(job, inputs["coefficients"], inputs["features"], inputs["targets"])


def leader_on_losses(library: Library, inputs: Arrays, rate: float) -> Job:
    """At a fixed rate, all rounds at once from the prefix sums."""
    rule = Rule(library, inputs["values"].shape[-1])

    def job(losses: Array) -> Results:
        sums = library.xp.cumsum(losses, 0)
        paid = total(rule.softmax(-rate * (sums - losses)) * losses)
        return {"weights": rule.softmax(-rate * sums[-1]), "loss": paid.sum(axis=0)}

    return library.compile(library.fuse(job), inputs["values"])


class AutomaticRate(Rule):
    """`leader` with `kl`, at the rate R / Γ. The opening ends with the first gap.

    After the weights and the loss, the state has H, Γ, the potential M(H) and the solver's root.
    """

    opening = 1

    def radius(self) -> float:
        return math.log(self.learners)

    def solve(self, scaled: Array, root: Array) -> tuple[Array, Array, Array]:
        """For λ H: the weights, λ M and the root, of which `root` is a guess."""
        least = self.least(scaled)
        weights = self.xp.exp(least - scaled)
        mass = total(weights)
        return weights / mass, least - self.xp.log(mass / self.learners), root

    def best_mixture(self, sums: Array) -> Array:
        """M at an infinite rate."""
        return self.least(sums)

    def start(self, even: Array, zero: Array) -> State:
        weights, potential, root = self.solve(0 * even, zero)
        return weights, zero, 0 * even, 0 * zero, potential, root

    def learn(self, state: State, paid: Array, h: Array, first: bool) -> State:
        weights, loss, sums, gaps, potential, root = state
        sums = sums + h
        if first:
            change = self.best_mixture(sums)
        else:
            rate = self.radius() / gaps
            _, moved, root = self.solve(rate * sums, root)
            change = moved / rate - potential
        gaps = (gaps + (total(weights * h) - change).clip(min=0)).clip(min=1e-12)
        sums, rate = sums - self.least(sums), self.radius() / gaps
        weights, potential, root = self.solve(rate * sums, root)
        return weights, loss + paid, sums, gaps, potential / rate, root

    def open(self, round_: int, state: State, *row: Array) -> State:
        return self.learn(state, *observe(state[0], *row), first=True)

    def step(self, state: State, *row: Array) -> State:
        return self.learn(state, *observe(state[0], *row), first=False)


class Budget(AutomaticRate):
    """The root is the price. Newton's steps are on log(spending above / spending below)."""

    newton_steps = 3

    def __init__(self, library: Library, learners: int, excess: Array) -> None:
        super().__init__(library, learners)
        self.excess = library.array(excess)
        # The vertices of the weights within the budget: one learner, or two that spend all of it.
        unit, cheap = np.eye(self.learners), np.flatnonzero(excess <= 0)
        pairs = [
            (excess[j] * unit[i] - excess[i] * unit[j]) / (excess[j] - excess[i])
            for i in cheap
            for j in np.flatnonzero(excess > 0)
        ]
        self.vertices = library.array(np.array([*unit[cheap], *pairs]).T)

    def solve(self, scaled: Array, root: Array) -> tuple[Array, Array, Array]:
        dear, cheap = self.excess.clip(min=0), (-self.excess).clip(min=0)
        for _ in range(self.newton_steps):
            scores = -scaled - root * self.excess
            weights = self.xp.exp(scores - self.most(scores)).clip(min=1e-30)
            above, below = total(weights * dear), total(weights * cheap)
            slope = total(weights * dear**2) / above + total(weights * cheap**2) / below
            root = (root + self.xp.log(above / below) / slope).clip(min=0)
        return super().solve(scaled + root * self.excess, root)

    def best_mixture(self, sums: Array) -> Array:
        return self.least(sums @ self.vertices)


def budget(library: Library, inputs: Arrays, most: float) -> Job:
    return replay(Budget, library, inputs, excess=inputs["criteria"] - most)


class Bandit(AutomaticRate):
    """`tsallis:0.5`, with docs/budget.md's baseline and limits, but not its test for a cold start.

    The state ends with the losses' count, least, mean, mean deviation and largest deviation.
    """

    opening = 3
    newton_steps = 3

    def __init__(self, library: Library, learners: int) -> None:
        super().__init__(library, learners)
        self.index = library.array(np.arange(learners))

    def radius(self) -> float:
        return 2 * math.sqrt(self.learners) - 2

    def solve(self, scaled: Array, root: Array) -> tuple[Array, Array, Array]:
        """ρ = (λ H + c)⁻², by Newton's steps on (Σ ρ)^(-1/2), which is nearly linear in c."""
        least = self.least(scaled)
        for _ in range(self.newton_steps):
            inverse = 1 / (scaled - least + root.clip(min=1))
            mass = total(inverse**2)
            root = root.clip(min=1) + mass * (self.xp.sqrt(mass) - 1) / total(inverse**3)
        inverse = 1 / (scaled - least + root)
        potential = least - root - total(inverse) + 2 * math.sqrt(self.learners)
        return inverse**2 / total(inverse**2), potential, root

    def start(self, even: Array, zero: Array) -> State:
        return *super().start(even, zero), tuple(0 * zero for _ in range(5))

    def open(self, round_: int, state: State, *row: Array) -> State:
        xp, (x, y, uniform) = self.xp, row
        weights, gaps, (count, least, mean, deviation, peak) = state[0], state[3], state[-1]
        reached = xp.cumsum(weights, -1)
        drawn = self.index == total(reached <= uniform).clip(max=self.learners - 1)
        weight, paid = total(drawn * weights), total(drawn * (x - y) ** 2)
        loss = xp.clip(paid, mean - 2 * peak, mean + 2 * peak) if round_ >= 2 else paid
        if round_ == 0:
            least = mean = loss
        h = (loss - xp.maximum(mean - 1.5 * deviation, least)) / weight
        if round_ >= self.opening:
            h = xp.maximum(h, -gaps / (2 * self.radius() * xp.sqrt(weight)))
        count, distance = (count + 1).clip(max=100), abs(loss - mean)
        level = (
            count,
            xp.minimum(least, loss),
            mean + (loss - mean) / count,
            deviation + (distance - deviation) / count,
            xp.maximum(peak, distance),
        )
        if round_ < 2:
            return weights, state[1] + paid, *state[2:-1], level
        return *self.learn(state[:-1], paid, drawn * h, first=round_ < self.opening), level

    def step(self, state: State, *row: Array) -> State:
        return self.open(self.opening, state, *row)


def uniforms(count: int, batch: int) -> Array:
    """The numbers behind bregot's draws under the seed 0, which are SplitMix64's."""

    def mixed(bits: Array, key: Array) -> Array:
        bits = bits + np.uint64(0x9E3779B97F4A7C15) * (key.astype(np.uint64) + 1)
        bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
        return bits ^ (bits >> 31)

    problems = mixed(mixed(np.uint64(0), np.zeros(1)), np.arange(batch))
    return (mixed(problems, np.arange(count)[:, None]) >> 11)[..., None] * 2.0**-53


def bandit(library: Library, inputs: Arrays) -> Job:
    """Its random numbers are made beforehand."""
    return replay(Bandit, library, inputs | {"uniforms": uniforms(*inputs["values"].shape[:2])})
