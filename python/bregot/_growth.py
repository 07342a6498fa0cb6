"""The names and settings of learners and problems that join others."""

import numpy as np

from ._batches import Problems, keyed
from ._call import on_host, vector
from ._costs import Cost, cost_of
from ._libraries import Array
from ._names import Names


def with_newcomers(known: Names, added: Names, what: str) -> Names:
    """Those of all. Either all have labels, or none has."""
    if added.count == 0:
        return known
    if known.labels is None and added.labels is None:
        return Names((known.count or 0) + (added.count or 0), known.pandas)
    if known.labels is None:
        raise ValueError(f"{what}: the others have no names, so give the number of new ones")
    if added.labels is None:
        raise ValueError(f"{what}: the others have names, so give a list of the new ones'")
    return Names([*known.labels, *added.labels], known.pandas)


def _for_each(values: Array, count: int, name: str) -> Array:
    """A lone number stands for all."""
    if values is None:
        return None
    array = on_host(values, name)
    return np.full(max(count, 0), array) if array.ndim == 0 else array


def learner_settings(
    added: Names,
    names: Names,
    problems: Problems,
    prior: Array,
    criteria: Array,
    cost: Cost | Array,
    switching: Cost | Array,
) -> dict[str, object]:
    """For the extension. ``names`` are those of all learners."""
    count = added.count or 0
    prior = _for_each(problems.rows(added.match(prior, "prior"), "prior"), count, "prior")
    criteria = _for_each(added.match(criteria, "criteria"), count, "criteria")
    costs = {"cost": cost, "switching": switching}
    return {
        "prior": vector(prior, "prior", width=count),
        "criteria": vector(criteria, "criteria"),
    } | {
        key: None if given is None else cost_of(given)._among(names.draft())._core
        for key, given in costs.items()
    }


def problem_settings(
    added: Names, learners: Names, prior: Array, budget: Array, rate: Array
) -> dict[str, object]:
    """For the extension."""
    problems = Problems.of_options(added.labels or added.count, (), None)
    prior = problems.rows(learners.match(prior, "prior"), "prior")
    lists = {"budget": budget, "rate": rate}
    return {"prior": vector(prior, "prior", width=learners.count)} | {
        key: vector(problems.each(keyed(values, key), key), key) for key, values in lists.items()
    }
