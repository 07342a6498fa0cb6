"""What works once on a vector for each learner, on the host: priors, bounds and a Bregman step."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import _core
from ._call import vector
from ._libraries import NUMPY, PANDAS, Array, Host, library_of
from ._names import Names
from ._numbers import integer, real
from ._options import FixedOptions


class _Vectors:
    """Matches vectors to each other by name, and gives a result back like the first."""

    def __init__(self, **given: Array) -> None:
        self.names = Names()
        libraries = (library_of(value) for value in given.values())
        self.library = next((library for library in libraries if library is not NUMPY), NUMPY)
        self.arrays: dict[str, Array] = {}
        self.arrays = {name: self.take(value, name) for name, value in given.items()}

    def take(self, value: Array, name: str) -> Array:
        if value is None:
            return None
        # Only the constructor's vectors may give the names.
        names = self.names.draft() if self.arrays else self.names
        found = vector(names.match(value, name), name).copy()
        names.count = names.count or len(found)
        return found

    def need(self, name: str) -> Host:
        found: Host | None = self.arrays[name]
        if found is None:
            raise ValueError(f"{name}: they are missing")
        return found

    def give(self, array: Host) -> Array:
        return self.names.label(self.library, self.library.from_host(array))


def tradeoff_prior(errors: Array, criteria: Array, eta: float) -> Array:
    """All mass on the first learner with the least error + ``eta`` · criterion."""
    given = _Vectors(errors=errors, criteria=criteria)
    return given.give(
        _core.tradeoff_prior(given.need("errors"), given.need("criteria"), real(eta, "eta"))
    )


def budget_prior(errors: Array, criteria: Array, budget: float) -> Array:
    """The mixture with the least expected error whose expected criterion is within ``budget``."""
    given = _Vectors(errors=errors, criteria=criteria)
    return given.give(
        _core.budget_prior(given.need("errors"), given.need("criteria"), real(budget, "budget"))
    )


class LossSample(FixedOptions):
    """What p learners lost on independent, identically distributed examples, for bounds on risk.

    A risk is the expected loss on a new example. With probability 1 − ``delta``, each bound holds
    for all learners, or all posteriors, at once. The learners, the prior and ``delta`` must have
    been chosen without looking at the examples.

    Args:
        total_losses: Each learner's sum over the examples, [p].
        size: The number of examples, m.
        prior: π; scaled to sum 1. Uniform by default.
        lowest_loss: With ``highest_loss``, the range of every possible loss on one example.
    """

    # So that `vars` has what a subclass or a caller added, and nothing else, for pickling.
    __slots__ = ("__dict__", "__weakref__", "_given", "_sample")

    def __init__(
        self,
        total_losses: Array,
        size: int,
        *,
        prior: Array = None,
        delta: float = 0.05,
        lowest_loss: float = 0.0,
        highest_loss: float = 1.0,
    ) -> None:
        self._given = _Vectors(total_losses=total_losses, prior=prior)
        self._sample: dict[str, Any] = {"size": size, "delta": delta, **self._given.arrays}
        self._sample |= {"lowest_loss": lowest_loss, "highest_loss": highest_loss}
        self.occam_learner()  # Which checks all of it.

    def occam_bound(self, learner: int) -> float:
        """On one learner's risk: its mean loss + range · √((log 1/π_i + log 1/δ) / 2m)."""
        return _core.occam_bound(self._sample, integer(learner, "learner"))

    def occam_learner(self) -> int:
        """The index of the first learner that minimises that formula."""
        return _core.occam_learner(self._sample)

    def pac_bayes_bound(self, posterior: Array, rate: float | None = None) -> float:
        """On the risk of a learner drawn from ``posterior``.

        Without ``rate`` it inverts the binary KL divergence. With a rate λ that was chosen before
        the sample was seen, it is the mean loss + (KL + log 1/δ) / λ + λ range² / 8m.
        """
        if posterior is None:
            raise ValueError("posterior: it is missing")
        rate = None if rate is None else real(rate, "rate")
        return _core.pac_bayes_bound(self._sample, self._given.take(posterior, "posterior"), rate)

    def gibbs_posterior(self, rate: float | None = None) -> Array:
        """The posterior that minimises `pac_bayes_bound`: π exp(−λ · mean loss), normalised."""
        rate = None if rate is None else real(rate, "rate")
        return self._given.give(_core.gibbs_posterior(self._sample, rate))

    def __getstate__(self) -> dict[str, Any]:
        names, pandas = self._given.names, self._given.library is PANDAS
        return {"sample": self._sample, "names": names, "pandas": pandas, "attributes": vars(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        LossSample.__init__(self, **state["sample"])
        self._given.names = state["names"]
        vars(self).update(state["attributes"])
        self._given.library = PANDAS if state["pandas"] else NUMPY

    def __repr__(self) -> str:
        learners, size = len(self._sample["total_losses"]), self._sample["size"]
        return f"<LossSample of {learners} learners on {size} examples>"


@dataclass(frozen=True, eq=False)
class BregmanResult:
    """What `bregman_step` found."""

    weights: Array
    """A distribution within the budget, converged or not."""
    value: float
    gap: float
    """The minimum lies between ``value - gap`` and ``value``."""
    iterations: int
    converged: bool


def bregman_step(
    potential: Callable[[Host], float],
    gradient: Callable[[Host], Array],
    losses: Array,
    prior: Array = None,
    *,
    rate: float = 1.0,
    start: Array = None,
    criteria: Array = None,
    budget: float | None = None,
    tolerance: float | None = None,
    max_iterations: int = 200,
) -> BregmanResult:
    """The argmin of λ⟨ρ, h⟩ + B(ρ, μ), with B the Bregman divergence of any convex Φ.

    Failing to converge is not an error.

    Args:
        potential: Φ, of a NumPy array of p weights. At a weight of 0 it must give its limit.
        gradient: All p partial derivatives. One may be -inf where its weight is 0.
        losses: h.
        prior: μ; scaled to sum 1. Uniform by default.
        rate: λ.
        start: The weights of a similar problem.
        criteria: With ``budget``, the most that ⟨ρ, criteria⟩ may be.
        tolerance: For the gap. By default 1e-10.
    """
    given = _Vectors(losses=losses, prior=prior, start=start, criteria=criteria)
    settings = {"rate": rate, "budget": budget, "tolerance": tolerance}
    weights, *figures = _core.bregman_step(
        lambda weights: real(potential(weights), "potential"),
        lambda weights: vector(gradient(weights), "gradient"),
        {**given.arrays, **settings, "max_iterations": max_iterations},
    )
    return BregmanResult(given.give(weights), *figures)
