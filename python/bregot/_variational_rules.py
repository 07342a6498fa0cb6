"""The settings of online variational inference."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self, TypeAlias

from ._call import vector
from ._rules import Searchable, changed_fields
from ._stateful import shown

Update: TypeAlias = Literal["auto", "oga", "oga-el", "sva", "svb", "ngvi"]


@dataclass(frozen=True, repr=False, init=False)
class Steps:
    """The step size η of round t, where t counts from 1: ``rate``, or by default automatic."""

    _schedule: str = "auto"
    _numbers: tuple[float, ...] = ()
    _damped: bool = False

    def __init__(self, rate: float | None = None) -> None:
        if rate is not None:
            vars(self).update(_schedule="constant", _numbers=(rate,))

    @classmethod
    def _of(cls, schedule: str, *numbers: float, damped: bool = False) -> Self:
        steps = cls()
        vars(steps).update(_schedule=schedule, _numbers=numbers, _damped=damped)
        return steps

    @classmethod
    def constant(cls, rate: float) -> Self:
        """η = rate."""
        return cls._of("constant", rate)

    @classmethod
    def decaying(cls, rate: float, delay: float = 0.0) -> Self:
        """η = rate / √(t + delay)."""
        return cls._of("decaying", rate, delay)

    @classmethod
    def lipschitz(cls, diameter: float, lipschitz: float) -> Self:
        """For "svb", with a constraint of this diameter: η = diameter / (lipschitz √(2t) σ²)."""
        return cls._of("lipschitz", diameter, lipschitz)

    @classmethod
    def strongly_convex(cls, convexity: float) -> Self:
        """For "svb", with losses this strongly convex: η = 1 / (convexity t σ²)."""
        return cls._of("strongly_convex", convexity)

    def damped(self) -> Self:
        """The same, but the mean's step shrinks on a row that would make it overshoot."""
        return self._of(self._schedule, *self._numbers, damped=True)

    def __repr__(self) -> str:
        made = shown(f"Steps.{self._schedule}", *self._numbers) if self._numbers else "Steps()"
        return made + ".damped()" * self._damped


@dataclass(frozen=True, repr=False)
class VariationalRule(Searchable):
    """How one problem's Gaussian posterior moves. The name of an update stands for its defaults."""

    update: Update = "auto"
    """With ``steps``, a ``prior_scale`` or a constraint, "auto" is "ngvi"."""
    _: KW_ONLY
    steps: Steps | float | None = None
    """A schedule, or a constant rate. By default, damped steps that suit standardised data."""
    prior_scale: float = 1.0
    """s, for the prior N(0, s² I)."""
    forget: float = 0.0
    """In [0, 1): the share of the past that a round drops, for "ngvi". At 0, "auto" chooses."""
    radius: float | None = None
    """Keeps the mean in a ball."""
    box: tuple[float, float] | None = None
    """Or keeps each of its coordinates between these two."""
    positive: float | None = None
    """One against all, for the hinge and logistic losses: this target is 1, and any other -1."""

    def set_params(self, **params: Any) -> Self:
        """As for any rule. ``rate``, an aggregator's word, stands for ``steps``."""
        if "rate" in params:
            params["steps"] = params.pop("rate")
        return super().set_params(**params)

    def _settings(self) -> dict[str, Any]:
        steps = self.steps
        if not isinstance(steps, Steps):
            steps = Steps(steps)
        box = vector(self.box, "box")
        if box is not None and (len(box) != 2 or self.radius is not None):
            raise ValueError("box: it is a pair (low, high), in place of a radius")
        numbers = vector(steps._numbers or None, "steps")
        schedule = {"schedule": steps._schedule, "numbers": numbers, "damped": steps._damped}
        return vars(self) | schedule | {"box": box}

    def __repr__(self) -> str:
        fields = changed_fields(self)
        fields.pop("update", None)
        return shown("VariationalRule", repr(self.update), **fields)


Rules: TypeAlias = VariationalRule | Update | Sequence[VariationalRule | Update]


def rules_of(rule: Rules) -> tuple[list[VariationalRule], bool]:
    """The rules, and whether they came as a list."""
    listed = isinstance(rule, Sequence) and not isinstance(rule, str)
    given: Any = rule if listed else [rule]
    rules = [VariationalRule(one) if isinstance(one, str) else one for one in given]  # type: ignore[arg-type]
    if not all(isinstance(one, VariationalRule) for one in rules):
        raise TypeError(f"rule must be a name, a VariationalRule or a list of them, not {rule!r}")
    return rules, listed
