"""The rules of an aggregator. Each is a value, and its name stands for it with no settings."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, Self, TypeAlias

from . import _core
from ._costs import Cost
from ._libraries import Array, Host
from ._stateful import shown

__all__ = [
    "Auto",
    "Boa",
    "FixedShare",
    "Leader",
    "Median",
    "Mirror",
    "MlEwa",
    "MlPoly",
    "MlProd",
    "Ogd",
    "Ridge",
    "Rule",
    "Tracking",
    "Transport",
    "TransportLeader",
    "TransportProximal",
    "TrimmedMean",
    "Uniform",
]

Rate: TypeAlias = float | Sequence[float] | Host | Literal["auto"] | None
Correction: TypeAlias = Literal["none", "quadratic"]
StepMethod: TypeAlias = Literal["auto", "closed-form", "sinkhorn", "newton", "interior-point"]


def changed_fields(value: object) -> dict[str, object]:
    """Those of a dataclass that are not at their defaults."""
    found = {}
    for field in dataclasses.fields(value):  # type: ignore[arg-type]
        given = getattr(value, field.name)
        if type(given) is not type(field.default) or given != field.default:
            found[field.name] = given
    return found


class Searchable:
    """Lets scikit-learn search over a dataclass's fields, as in ``rule__rate``."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings by name."""
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        return {field.name: getattr(self, field.name) for field in fields}

    def set_params(self, **params: Any) -> Self:
        """Changes settings in place, as scikit-learn expects. Learners made earlier keep theirs."""
        known = self.get_params()
        if unknown := [name for name in params if name not in known]:
            raise ValueError(f"{self!r} has no setting {unknown[0]!r}; it has {list(known)}")
        vars(self).update(params)
        return self


@dataclass(frozen=True, repr=False)
class Rule(Searchable):
    """The base of all rules.

    A ``rate`` is one number, one for each problem, or automatic: None or "auto". A ``divergence``
    is "kl", "euclidean", "itakura-saito", "tsallis:Q", "chi2", "reverse-kl", "power:Q" or
    "hellinger". With ``forget``, in [0, 1), what a round taught fades by that share in each later
    round. The "quadratic" ``correction`` needs a fixed rate.
    """

    name: ClassVar[str]
    """As the command spells it."""

    def __repr__(self) -> str:
        return shown(type(self).__name__, **changed_fields(self))


@dataclass(frozen=True, repr=False)
class Auto(Rule):
    """Needs no settings, and ignores the units. What it does may improve between releases."""

    name = "auto"


@dataclass(frozen=True, repr=False)
class _Bregman(Rule):
    divergence: str = "kl"
    _: KW_ONLY
    rate: Rate = None
    correction: Correction = "none"


class Leader(_Bregman):
    """Generalized Bayes: plays argmin λ⟨ρ, h_1 + … + h_t⟩ + B(ρ, π)."""

    name = "leader"


class Mirror(_Bregman):
    """Mirror descent: plays argmin λ⟨ρ, h_t⟩ + B(ρ, ρ_t). A rate left out is tuned."""

    name = "mirror"


@dataclass(frozen=True, repr=False)
class _WithCost(Rule):
    cost: Cost | str | Array = "absolute"
    """A `Cost`, a table, or the kind of a cost of the aggregator's ``criteria``."""
    _: KW_ONLY
    alpha: float | None = None
    rate: Rate = None


@dataclass(frozen=True, repr=False, kw_only=True)
class Transport(_WithCost):
    """Each learner j hands its prior weight on by softmax over i of −(λ H_i + C(i, j)) / α."""

    name = "transport"
    correction: Correction = "none"


class Tracking(_WithCost):
    """Exponential weights that spread by exp(−C / α) after every round, to follow a moving best."""

    name = "tracking"


@dataclass(frozen=True, repr=False, kw_only=True)
class _WithSteps(_WithCost):
    correction: Correction = "quadratic"
    method: StepMethod = "auto"
    tolerance: float | None = None
    max_iterations: int = 10000


class TransportProximal(_WithSteps):
    """Takes the transport step for λ h_t from where it is. Needs a fixed rate."""

    name = "transport-proximal"


class TransportLeader(_WithSteps):
    """Takes the transport step for λ H_t from the prior. Needs a fixed rate."""

    name = "transport-leader"


@dataclass(frozen=True, repr=False, kw_only=True)
class _Forgetful(Rule):
    forget: float = 0.0


@dataclass(frozen=True, repr=False, kw_only=True)
class FixedShare(_Forgetful):
    """Exponential weights that give ``share`` back to all learners. What is left out is tuned."""

    name = "fixed-share"
    rate: Rate = None
    share: float | None = None


class Boa(_Forgetful):
    """Bernstein online aggregation, with a rate for each learner."""

    name = "boa"


class MlPoly(_Forgetful):
    """Weights in proportion to the positive part of the regret, with a rate for each learner."""

    name = "ml-poly"


class MlProd(_Forgetful):
    """Products of 1 + η r, with a rate for each learner. Its rates depend on the units."""

    name = "ml-prod"


class MlEwa(_Forgetful):
    """Exponential weights with a rate for each learner."""

    name = "ml-ewa"


class Ogd(_Forgetful):
    """Online gradient descent, projected on the simplex."""

    name = "ogd"


@dataclass(frozen=True, repr=False, kw_only=True)
class Ridge(_Forgetful):
    """Ridge regression on the forecasts, under the square loss.

    Its weights are free of sign and sum. A ``penalty`` left out is tuned.
    """

    name = "ridge"
    penalty: float | None = None


class Uniform(Rule):
    """Plays the prior, among the learners that are awake."""

    name = "uniform"


class Median(Rule):
    """The median of each round's forecasts, weighted by the prior and the wakefulness."""

    name = "median"


@dataclass(frozen=True, repr=False)
class TrimmedMean(Rule):
    """The mean of n forecasts without the ⌊trim · n⌋ lowest and highest; ``trim`` is below 0.5.

    The rest are weighted by the prior and the wakefulness.
    """

    name = "trimmed-mean"
    trim: float = 0.2


def _classes(base: type[Rule]) -> Iterator[type[Rule]]:
    for kind in base.__subclasses__():
        yield kind
        yield from _classes(kind)


_CLASSES = {vars(kind).get("name"): kind for kind in _classes(Rule)}
_RULES = {name: _CLASSES[name] for name in _core.rule_table()}


def rule_of(rule: Rule | str) -> Rule:
    if isinstance(rule, str):
        if rule not in _RULES:
            raise ValueError(f"unknown rule {rule!r}; choose from {', '.join(_RULES)}")
        return _RULES[rule]()
    if not isinstance(rule, tuple(_RULES.values())):
        raise TypeError(f"rule must be a name or a rule such as bregot.Leader(), not {rule!r}")
    return rule
