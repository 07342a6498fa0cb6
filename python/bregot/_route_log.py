"""What routers with other budgets would have done on past requests."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from . import _core
from ._call import on_host, vector
from ._columns import text_of
from ._interrupts import abandonable
from ._libraries import Array, frame_kind, frames
from ._names import Names, framed, in_order_of, index_of, labels_of
from ._notes import Note, write_note
from ._numbers import real
from ._route_results import RouteEvaluation, evaluation_of
from ._router import Router
from ._router_arguments import cells_of
from ._router_arguments import usual_costs as named_costs
from ._tables import Axis, Host, listed
from ._times import columns_order, parsed_dates, reordered, time_order

T = TypeVar("T")


class _Requests:
    """Arrays of our own, in time order, as the extension takes them."""

    def _hold(
        self,
        data: dict[str, Any],
        rows: dict[str, Host | None],
        features: Names,
        loss_range: tuple[float, float],
        order: Host | None,
    ) -> None:
        count = len(data["losses"]) if data["losses"].ndim else 0
        rows = rows | {"losses": data["losses"]}
        for name, values in rows.items():
            if values is not None and values.shape[:1] != (count,):
                raise ValueError(f"{name}: its shape is {values.shape}, for {count} requests")
        ordered = (None if it is None else it.copy() for it in reordered([*rows.values()], order))
        self._data: dict[str, Any] = {"ran": None, **data, **dict(zip(rows, ordered, strict=True))}
        self._data["least_loss"], self._data["most_loss"] = vector(
            loss_range, "loss_range", width=2
        )
        self._features, self._order = features, order

    @property
    def models(self) -> tuple[str, ...]:
        """Their names by index."""
        return tuple(self._data["names"])

    def _call(self, call: Callable[[Any, Any], T], options: dict[str, Any]) -> T:
        ran = self._data["ran"]
        data: dict[str, Any] = self._data | {"ran": None if ran is None else ran.tolist()}
        try:
            return abandonable(lambda: call(data, options), 100 * data["losses"].size)
        except ValueError as error:
            row = re.match(r"row (\d+)", str(error))
            if row is None or self._order is None:
                raise
            raise ValueError(f"row {self._order[int(row[1])]}{str(error)[row.end() :]}") from None

    def evaluate(
        self,
        budgets: Array = None,
        *,
        level: float = 0.95,
        delay: int = 0,
        seed: int = 0,
        explore: float = 0,
        burst: float = 10,
        max_credit: float = 1000,
        trace: bool = False,
        title: str = "",
        criterion: str = "",
    ) -> RouteEvaluation:
        """The mean loss and spend of a router under each budget, and of each model alone.

        Args:
            budgets: One or several. By default eight, up to the dearest model's usual cost.
            level: Of the intervals.
            delay: For a table: feedback comes after so many more requests.
            seed: Of the routers' draws.
            explore: As for `Router`, like ``burst`` and ``max_credit``.
            trace: Whether to keep each router's draws and probabilities.
            title: The page's.
            criterion: What the page says that costs measure, such as "dollars".
        """
        budgets = vector([budgets] if np.isscalar(budgets) else budgets, "budgets")
        options = {"budgets": budgets, "level": level, "delay": delay, "trace": trace}
        options |= {"seed": seed, "explore": explore, "burst": burst, "max_credit": max_credit}
        options |= {"title": title, "criterion": criterion, "facts": []}
        return evaluation_of(self._call(_core.evaluate_routing, options), self.models, self._order)

    def router(
        self,
        budget: float,
        *,
        seed: int | None = None,
        explore: float = 0,
        burst: float = 10,
        max_credit: float = 1000,
    ) -> Router:
        """A `Router` that has learned all that the data hold, and has spent nothing."""
        options = {"budgets": np.array([real(budget, "budget")]), "seed": seed, "explore": explore}
        saved = self._call(_core.warm_router, options | {"burst": burst, "max_credit": max_credit})
        write_note(saved, Note(Names(), {"features": self._features}, False, {}))
        router = Router.__new__(Router)
        router._resume(saved)
        return router

    def __repr__(self) -> str:
        sizes = len(self._data["losses"]), len(self.models), self._features.count or 0
        return "{}({:,} requests, {} models, {} features)".format(type(self).__name__, *sizes)


class RouteLog(_Requests):
    """Past decisions, from which to estimate what other budgets would buy, or to warm a `Router`.

    Each of the arguments from ``model`` to ``time`` is an array, or names columns of ``data``.

    Args:
        data: A data frame with a row for each request. Its columns "model", "probability", "loss"
            and "cost" have those roles by default.
        model: The one that ran: its name or, with names in ``usual_costs``, its index.
        probability: The chance that it had. Only `evaluate` needs that.
        loss: NaN or None where it is not known, as for ``cost``.
        score: In place of a loss, a value that is better if higher, such as an accuracy.
        cost: What the call cost.
        features: Only what was known before the choice. No column is one by default.
        time: When each was decided. By default a frame's dates order the rows; with False they are
            taken as they stand.
        usual_costs: By name, or a list. A model without one has the mean of its logged costs.
        loss_range: The least and the largest loss or score.
    """

    def __init__(
        self,
        data: Array = None,
        *,
        model: Array = None,
        probability: Array = None,
        loss: Array = None,
        score: Array = None,
        cost: Array = None,
        features: Array = None,
        time: Array = None,
        usual_costs: Array = None,
        loss_range: tuple[float, float] = (0, 1),
    ) -> None:
        roles = {"model": model, "probability": probability, "loss": loss, "score": score}
        roles |= {"cost": cost, "time": None if time is False else time}
        dates: Iterable[Host] = ()
        if data is not None:
            roles, features, dates = _columns(data, roles, features)
        if roles["model"] is None or (roles["loss"] is None) == (roles["score"] is None):
            raise ValueError("a log needs model, and either loss or score")
        index = index_of(*(it for it in (*roles.values(), features) if frame_kind(it) == "pandas"))
        for name, value in roles.items():
            if frame_kind(value) == "pandas":
                roles[name] = in_order_of(index, value, name, "the log's")

        names, costs, ran = _logged_models(cells_of(roles["model"], "model"), usual_costs)
        scores = roles["loss"] is None
        losses = _numbers(roles["score" if scores else "loss"], "score" if scores else "loss")
        x, feature_names = _features(features, index)
        order: Host | None
        if roles["time"] is not None:
            order = _order_by(cells_of(roles["time"], "time"), len(ran))
        else:
            order = None if time is False else _default_order(index, dates)
        rows = {"ran": ran, "features": x, "costs": _numbers(roles["cost"], "cost")}
        rows["probabilities"] = _numbers(roles["probability"], "probability")
        held = {"names": names, "usual_costs": costs, "losses": losses, "scores": scores}
        self._hold(held, rows, feature_names, loss_range, order)


class RouteTable(_Requests):
    """What every model did on every request, on which to run routers or to warm one.

    Args:
        losses: A row for each request and a column for each model. NaN is a model that the request
            cannot have. Dates in a pandas index order the rows.
        costs: Likewise, matched by name if both have names. NaN counts as the usual cost.
        features: A row for each request.
        usual_costs: By name, or a list. By default the means of ``costs``.
        scores: The losses are scores, such as accuracies, which are better if higher.
        loss_range: The least and the largest loss or score.
    """

    def __init__(
        self,
        losses: Array,
        costs: Array = None,
        features: Array = None,
        *,
        usual_costs: Array = None,
        scores: bool = False,
        loss_range: tuple[float, float] = (0, 1),
    ) -> None:
        losses = framed(losses, "losses")
        index, models = index_of(losses), Names()
        values = on_host(models.match(losses, "losses"), "losses")
        if values.ndim != 2:
            raise ValueError(f"losses: give [requests, models], not the shape {values.shape}")
        if costs is not None:
            costs = on_host(models.match(in_order_of(index, costs, "costs"), "costs"), "costs")
        given = _given_costs(usual_costs)
        if models.labels is None:
            names = list(given or map(str, range(values.shape[1])))
        else:
            names = list(map(str, models.labels))
            if given and not _has_names(usual_costs) and len(given) == len(names):
                given = dict(zip(names, given.values(), strict=True))
        if unknown := [name for name in given if name not in names]:
            raise ValueError(f"usual_costs: the table has no losses of {listed(unknown)}")
        usual = np.array([given.get(name, math.nan) for name in names])
        x, feature_names = _features(features, index)
        held = {"names": names, "usual_costs": usual, "losses": values, "scores": scores}
        rows = {"costs": costs, "features": x}
        self._hold(held, rows, feature_names, loss_range, time_order(index))


def _columns(
    data: Array, roles: dict[str, Array], features: Array
) -> tuple[dict[str, Array], Array, list[Host]]:
    """With columns in place of their names, and then the other columns that hold dates."""
    if not frame_kind(data):
        raise TypeError("data must be a data frame; give arrays by keyword, as in model=")
    header = frames().header_of(data)
    for name in ("model", "probability", "cost", *(["loss"] if roles["score"] is None else [])):
        if roles[name] is None and name in header:
            roles[name] = name
    if isinstance(features, str):
        features = [features]
    by_name = np.ndim(features) == 1 and all(isinstance(it, str) for it in features)
    columns = list(features) if by_name else []
    named = [it for it in roles.values() if isinstance(it, str)]
    if lacking := [name for name in (*named, *columns) if name not in header]:
        raise ValueError(f"data: it lacks {listed(lacking)}; its columns are {listed(header)}")
    decided = [it for role, it in roles.items() if isinstance(it, str) and role != "time"]
    if both := [name for name in columns if name in decided]:
        raise ValueError(
            f"features: {listed(both)} is part of the decision or its outcome; list only what was "
            "known before the model was chosen"
        )
    table, *found, dates = frames().split(data, columns, *roles.values())
    if by_name:
        features = table if columns else None
    others = [column for name, column in dates.items() if name not in named]
    return dict(zip(roles, found, strict=True)), features, others


def _numbers(values: Array, name: str) -> Host | None:
    return None if values is None else on_host(framed(values, name), name)


def _features(features: Array, index: Axis) -> tuple[Host | None, Names]:
    names = Names()
    if features is None:
        return None, names
    x = on_host(names.match(in_order_of(index, features, "features"), "features"), "features")
    if x.ndim != 2:
        raise ValueError(f"features: give [requests, features], not the shape {x.shape}")
    return x, names.sized(x.shape[1])


def _has_names(costs: Array) -> bool:
    return labels_of(framed(costs, "usual_costs")) is not None


def _given_costs(costs: Array) -> dict[str, float]:
    if isinstance(costs, Mapping):  # A log's models may be numbers.
        costs = {text_of(name): cost for name, cost in costs.items()}
    return {} if costs is None else dict(zip(*named_costs(costs), strict=True))


def _logged_models(cells: list[Any], usual_costs: Array) -> tuple[list[str], Host, Host]:
    """The names and usual costs, with the given ones first, and the index of each row's model."""
    given = _given_costs(usual_costs)
    # Numbers are indices only where they cannot be names.
    indexed = {} if any(map(str.isdecimal, given)) else dict(enumerate(given))
    texts = {}
    for cell in dict.fromkeys(cells):
        if cell is None or cell != cell or cell == "":
            raise ValueError(f"row {cells.index(cell)}: the model is missing")
        texts[cell] = indexed.get(cell) or text_of(cell)
    rest = set(texts.values()).difference(given)
    names = [*given, *sorted(rest, key=lambda name: (len(name) * name.isdecimal(), name))]
    places = {name: place for place, name in enumerate(names)}
    ran = np.array([places[texts[cell]] for cell in cells], np.int64)
    return names, np.array([given.get(name, math.nan) for name in names]), ran


def _default_order(index: Axis, dates: Iterable[Host]) -> Host | None:
    order = time_order(index)
    return columns_order(dates, None) if order is None else order


def _order_by(times: list[Any], count: int) -> Host:
    if len(times) != count or any(time is None or time != time for time in times):
        raise ValueError(f"time: each of the {count} requests needs one")
    if count and isinstance(times[0], str):
        if (parsed := parsed_dates(times)) is None:
            raise ValueError(f"time: give numbers, dates or ISO 8601, not text like {times[0]!r}")
        times = list(parsed)
    return np.array(sorted(range(count), key=times.__getitem__), np.int64)
