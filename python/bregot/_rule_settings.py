"""A rule's settings, as the extension takes them."""

from typing import Any

from . import _core
from ._call import vector
from ._costs import Cost, cost_of
from ._libraries import Array, Host
from ._names import Names
from ._rules import Rule

RULE_SETTINGS = frozenset(name for names in _core.rule_table().values() for name in names)


def rule_settings(rule: Rule, names: Names, criteria: Host | None) -> dict[str, Any]:
    settings = dict(vars(rule))
    rate = settings.get("rate")
    settings["rate"] = None if isinstance(rate, str) and rate == "auto" else vector(rate, "rate")
    if "cost" in settings:
        settings["cost"] = cost_among(settings["cost"], names, criteria)
    return settings


def cost_among(cost: Cost | str | Array, names: Names, criteria: Host | None) -> _core.Cost:
    """In the learners' order. A name is that cost of the criteria."""
    if isinstance(cost, str):
        if criteria is None:
            raise ValueError(f"the cost {cost!r} needs the option criteria; or give a Cost")
        cost = Cost(cost, criteria)
    return cost_of(cost)._among(names)._core
