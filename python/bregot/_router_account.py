"""What a router says of its requests and its models."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ._tables import Host


class RoutePrediction(NamedTuple):
    """What a router expects of each model for one request, by index."""

    losses: Host
    costs: Host


@dataclass(frozen=True)
class ModelAccount:
    """How one of a router's models has fared."""

    name: str
    retired: bool
    cost: float
    """The usual one, as it was given."""
    draws: int
    losses: int
    """How many came for its tickets."""
    mean_loss: float
    """Of those; NaN if none."""
    level: float
    """The loss that is expected for an average request."""
    deviation: float
    """The standard deviation of ``level``."""
    mean_cost: float
    """Of the real costs that came; NaN if none."""


@dataclass(frozen=True, kw_only=True)
class RouterAccount:
    """A router's requests, spending and models at one moment."""

    requests: int
    open: int
    """Tickets that wait for their loss, their cost or both."""
    expired: int
    cancelled: int
    ignored: int
    """Calls of ``feedback`` and ``cancel`` that returned False."""
    spent: float
    """The real costs, and the reserved ones where none came."""
    estimated: float
    """The part of that which open tickets can still correct."""
    credit: float
    """What the budget has allowed and is not spent; negative for a debt."""
    price: float
    """The loss that a unit of cost is worth at present."""
    trust: float
    """How far the features count, from 0 to 2. It starts at 1."""
    switches: int
    """Draws of another model than the last."""
    switching_cost: float
    """With ``switching``: what those cost."""
    planned_switching_cost: float
    """With ``switching``: what their chances would have one expect."""
    models: dict[str, ModelAccount] = field(hash=False)
    """By name, in the order of their indices."""


def router_account_of(fields: dict[str, Any]) -> RouterAccount:
    """From the extension's fields."""
    models = {model[0]: ModelAccount(*model) for model in fields.pop("models")}
    return RouterAccount(**fields, models=models)
