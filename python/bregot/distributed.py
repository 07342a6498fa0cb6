"""Independent problems on a Dask cluster."""

import functools
import pickle
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from . import Aggregator, Ensemble, FitReport, Report, VariationalLinear

try:
    import cloudpickle
    import dask
    from dask.distributed import Client, Future
except ImportError as error:
    raise ImportError("bregot.distributed needs Dask: pip install 'bregot[dask]'") from error

__all__ = ["Run", "replay"]


@dataclass(frozen=True, eq=False)
class Run:
    """One problem, after its replay."""

    model: Any
    """A copy of its model that has learned from the rounds."""
    trace: Any
    """What the model's ``replay`` returned."""


def replay(
    models: Any, /, *arguments: Any, client: Client | None = None, **options: Any
) -> dict[Hashable, Run]:
    """Calls ``model.replay(*arguments, **options)`` for each problem, wherever Dask has room.

    A dict gives each problem its own value, under the problem's key. Anything else is shared by
    all. So a dict of models is a grid of rules or budgets, and dicts of tables are many series. A
    table may also be a ``dask.delayed`` or a future, so that the workers load it themselves.

    Each task works on a copy of its model. The models given stay as they are, and the problems of a
    worker that dies run again with the same results.

    Args:
        models: An `Aggregator`, `Ensemble`, `VariationalLinear`, `Report` or `FitReport`, new or
            not, or a dict of them.
        client: By default the current one. Without any, the problems run on this process's threads.

    Returns:
        For each key, in the order of the first dict, the model and its trace.

    Raises:
        ValueError: No argument is a dict, or two dicts have different keys.
        Exception: That of a problem which fails, with its key in a note. The rest are cancelled.
    """
    positional = {f"argument {place}": value for place, value in enumerate(arguments, 1)}
    keys = _keys_of({"models": models, **positional, **options})
    saved = _for_each(keys, _pickled(models))
    columns = [_for_each(keys, value) for value in arguments]
    named = {name: _for_each(keys, value) for name, value in options.items()}
    tasks = [
        dask.delayed(functools.partial(_run, repr(key), list(named)), name="bregot-replay")(
            saved[key], *(column[key] for column in (*columns, *named.values()))
        )
        for key in keys
    ]
    return dict(zip(keys, dask.compute(*tasks, scheduler=client), strict=True))


def _keys_of(given: dict[str, Any]) -> list[Hashable]:
    keyed = {name: value for name, value in given.items() if isinstance(value, Mapping)}
    if not keyed:
        raise ValueError("give the models or a table as a dict, with an entry for each problem")
    first, keys = next(iter(keyed.items()))
    for name, value in keyed.items():
        if odd := [key for key in (*keys, *value) if key not in keys or key not in value]:
            raise ValueError(
                f"{first} and {name} must have the same keys, but one lacks {odd[0]!r}"
            )
    return list(keys)


def _learner_of(model: object) -> Aggregator | VariationalLinear:
    if isinstance(model, Aggregator | VariationalLinear):
        return model
    if isinstance(model, Ensemble | Report):
        return model.aggregator
    if isinstance(model, FitReport):
        return model.model
    kind = type(model).__name__
    raise TypeError(
        f"models must be one of bregot's that has replay, or a dict of them, not a {kind}"
    )


def _pickled(models: Any) -> Any:
    """Bytes, which no task can change for one that runs after it."""
    if isinstance(models, Mapping):
        return {key: _pickled(model) for key, model in models.items()}
    _learner_of(models)
    return cloudpickle.dumps(models)  # It also carries a subclass from a script or a notebook.


def _for_each(keys: list[Hashable], value: Any) -> dict[Hashable, Any]:
    if isinstance(value, Mapping):
        return {key: _node(value[key]) for key in keys}
    return dict.fromkeys(keys, _node(value))


def _node(value: Any) -> Any:
    """In the graph, which the scheduler keeps: data scattered to a worker would die with it."""
    if isinstance(value, Future) or dask.is_dask_collection(value):
        return value
    return dask.delayed(value, pure=False, traverse=False)


def _run(key: str, names: list[str], saved: bytes, *values: Any) -> Run:
    split = len(values) - len(names)
    try:
        model = pickle.loads(saved)
        trace = model.replay(*values[:split], **dict(zip(names, values[split:], strict=True)))
        _learner_of(model).check()  # A CUDA model reports bad data only when it waits.
    except Exception as error:
        error.add_note(f"in the problem {key}")
        raise
    return Run(model, trace)
