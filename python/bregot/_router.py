"""Choosing a model for each live request, within a budget."""

import os
import threading
import weakref
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Self, SupportsFloat, TypeVar

from . import _core
from ._call import on_host, vector
from ._core import Ticket as Ticket
from ._costs import Cost, cost_of
from ._files import Path, read_checkpoint, write_checkpoint
from ._libraries import Array, frame_kind
from ._names import Names, framed, in_order_of, index_of, rows_in_order_of
from ._notes import Note, read_note, write_note
from ._numbers import integer, real
from ._options import FixedOptions
from ._router_account import RoutePrediction, RouterAccount, router_account_of
from ._router_arguments import (
    Models,
    TicketOrId,
    columns_of_log,
    features_of,
    id_of,
    model_name,
    usual_costs,
)
from ._stateful import shown
from ._tables import Axis, Host

T = TypeVar("T")

_routers: weakref.WeakValueDictionary[int, "Router"] = weakref.WeakValueDictionary()


def _switching(cost: Cost | Array, names: Iterable[str]) -> _core.Cost | None:
    return None if cost is None else cost_of(cost)._among(Names(names))._core


def _one_row(values: Host | None) -> Host | None:
    """A table of one row stands for that row, as scikit-learn's transformers give it."""
    return values[0] if values is not None and values.ndim == 2 and len(values) == 1 else values


def _aligned(rows: Axis, value: Array, name: str, axes: int) -> Array:
    """With its rows in the order of the features', if pandas labels both."""
    pandas = frame_kind(value) == "pandas" and value.ndim == axes
    return in_order_of(rows, value, name, "the features'") if pandas else value


class Router(FixedOptions):
    """Learns which model serves which request best, and keeps real spending within a budget.

    Feedback may be late or missing. Every call is safe from any thread, and one that raises an
    error changes nothing.

    Args:
        models: What a call of each usually costs: a dict or a Series by name, or a list.
        budget: The mean cost that a request may have in the long run; ``math.inf`` for no limit.
        total: With ``requests``, it stands for a budget of total / requests, and is a ceiling.
        requests: How many requests the total is for.
        features: How many numbers describe a request, or their names.
        seed: Of the draws. By default it comes from the system, so that replicas differ.
        burst: How far spending may run ahead, in multiples of the budget.
        max_credit: How much may be saved up, likewise, unless there is a total.
        explore: The share of uniform draws, which make a log fit for judging other policies.
        loss_range: The least and the largest loss.
        max_open: Beyond so many open tickets, the oldest expire.
        switching: What it costs to go from one model to another, as a `Cost` or a table
            [to, from]. Each draw is then coupled to the last.
        switching_fee: The loss that a unit of that cost is worth. The router then moves only when
            that pays.
    """

    # Without a __dict__, an assignment to a misspelt attribute raises.
    __slots__ = ("__weakref__", "_core", "_features", "_lock", "_models", "_saving")

    def __init__(
        self,
        models: Array,
        budget: float | None = None,
        *,
        total: float | None = None,
        requests: int | None = None,
        features: int | Iterable[Hashable] = 0,
        seed: int | None = None,
        burst: float = 10,
        max_credit: float = 1000,
        explore: float = 0,
        loss_range: tuple[float, float] = (0, 1),
        max_open: int = 100_000,
        switching: Cost | Array = None,
        switching_fee: float = 0,
    ) -> None:
        names, costs = usual_costs(models)
        feature_names = Names.of(features, "features")
        least_loss, most_loss = vector(loss_range, "loss_range", width=2)
        options = {
            "budget": budget,
            "total": total,
            "requests": requests,
            "features": feature_names.count,
            "seed": seed,
            "burst": burst,
            "max_credit": max_credit,
            "explore": explore,
            "least_loss": least_loss,
            "most_loss": most_loss,
            "max_open": max_open,
            "switching": _switching(switching, names),
            "switching_fee": switching_fee,
        }
        self._hold(_core.Router.make(names, costs, options), feature_names)

    def _hold(self, core: _core.Router, features: Names) -> None:
        self._core, self._features = core, features
        self._renew()
        _routers[id(self)] = self

    def _renew(self) -> None:
        """Also serves a forked child, where another thread's call may have been cut off."""
        self._lock = threading.RLock()  # For the names. The library locks its own state.
        self._saving = threading.Lock()  # So that no older checkpoint replaces a newer one.
        self._models = Models.of(self.account())

    def choose(self, x: Array = None, allowed: Array = None, costs: Array = None) -> Ticket:
        """Draws a model for one request, and opens a ticket.

        Args:
            x: Its features. A dict, a Series or a named tuple is matched by name.
            allowed: The models that may serve it: one name, several, or a boolean for each model.
            costs: What each model would cost for it, by name or index, in place of the router's
                own estimates.

        Raises:
            BudgetExhausted: No allowed model fits in what is left of ``total``.
        """
        ticket = self._core.try_choose(x, allowed, costs)
        if ticket is None and (row := self._features.row_in_order(x)) is not None:
            ticket = self._core.try_choose(row, allowed, costs)
        return ticket or self._with_request(self._core.choose, x, allowed, costs, learns=True)

    def _with_request(
        self, call: Callable[..., T], x: Array, allowed: Array, costs: Array, *, learns: bool
    ) -> T:
        with self._lock:
            names, mask = self._features.draft(), self._models.mask(allowed)
            arrays = features_of(x, names), mask, self._models.costs(costs, mask)
            found = call(*map(_one_row, arrays))
            if learns:
                self._features = names
        return found

    def choose_many(
        self,
        x: Array = None,
        allowed: Array = None,
        costs: Array = None,
        *,
        count: int | None = None,
    ) -> list[Ticket]:
        """`choose` for each row of ``x`` in turn, with the same results; after an error, for none.

        ``allowed`` and ``costs`` serve all requests, or have a row for each. Without features,
        ``count`` says how many requests there are.
        """
        x = framed(x, "x")
        allowed = _aligned(index_of(x), allowed, "allowed", axes=2)
        costs = rows_in_order_of(index_of(x), costs, "costs")
        with self._lock:
            names, mask = self._features.draft(), self._models.mask(allowed)
            rows, estimates = features_of(x, names), self._models.costs(costs, mask)
            if rows is not None and rows.shape == (0,):
                rows = rows.reshape(0, names.count or 0)
            if count is None:
                tables = [a for a in (rows, mask, estimates) if a is not None and a.ndim == 2]
                if not tables:
                    raise ValueError("x: give a row for each request, or without features a count")
                count = len(tables[0])
            tickets = self._core.choose_many(integer(count, "count"), rows, mask, estimates)
            self._features = names
        return tickets

    def probabilities(self, x: Array = None, allowed: Array = None, costs: Array = None) -> Host:
        """The chances that `choose` would give the models now, by index. Nothing changes."""
        return self._with_request(self._core.probabilities, x, allowed, costs, learns=False)

    def predict(self, x: Array = None) -> RoutePrediction:
        """The loss and the cost that it expects of each model for a request. Nothing changes."""
        with self._lock:
            row = features_of(x, self._features.draft())
        return RoutePrediction(*self._core.predict(_one_row(row)))

    def feedback(
        self,
        ticket: TicketOrId,
        loss: SupportsFloat | None = None,
        cost: SupportsFloat | None = None,
    ) -> bool:
        """Takes a ticket's loss, its real cost or both, each once and in any order.

        Returns:
            False, with neither taken, if the ticket is not open or already has one of them.
        """
        taken = self._core.try_feedback(ticket, loss, cost)
        if taken is None:
            loss = None if loss is None else real(loss, "loss")
            cost = None if cost is None else real(cost, "cost")
            return bool(self._core.try_feedback(id_of(ticket), loss, cost))
        return taken

    def cancel(self, ticket: TicketOrId) -> bool:
        """For a model that did not run. False if the ticket is not open, or has had feedback."""
        return self._core.cancel(id_of(ticket))

    def learn(
        self, x: Array = None, models: Array = None, losses: Array = None, costs: Array = None
    ) -> None:
        """Learns from calls that had no ticket. They count neither as requests nor as spending.

        Args:
            x: A row of features for each call, or a data frame of the whole log. The other
                arguments then name its columns, which by default are "model" and, where
                it has them, "loss" and "cost".
            models: The model that served each call, by name or index.
            losses: With NaN or None where one is not known.
            costs: Likewise.
        """
        with self._lock:
            names = self._features.draft()
            if frame_kind(x):
                x, models, losses, costs = columns_of_log(x, names, models, losses, costs)
            if losses is None and costs is None:
                raise ValueError("losses: there are neither losses nor costs to learn from")
            x = framed(x, "x")
            rows = index_of(x)
            if frame_kind(models) == "pandas":
                rows = models.index if rows is None else rows
            indices = self._models.indices(_aligned(rows, models, "models", axes=1))
            known = (
                None if values is None else on_host(in_order_of(rows, values, name), name)
                for name, values in (("losses", losses), ("costs", costs))
            )
            self._core.learn(features_of(x, names), indices, *known)
            self._features = names

    def add(self, name: str, cost: float, *, switching: Cost | Array = None) -> int:
        """Appends a model with this usual cost, and returns its index.

        A router with the option ``switching`` needs that anew, among all models, old and new.
        """
        with self._lock:
            among_all = _switching(switching, [*self.models, model_name(name)])
            index = self._core.add(name, real(cost, "cost"), among_all)
            self._models = Models.of(self.account())
        return index

    def _name(self, model: str | int) -> str:
        models = self._models
        return models.names[models.index(model, "model")]

    def retire(self, model: str | int) -> None:
        """The model is never chosen again, and its open tickets still settle. No index moves."""
        with self._lock:
            self._core.retire(self._name(model))
            self._models = Models.of(self.account())

    def set_cost(self, model: str | int, cost: float) -> None:
        """Gives a model a new usual cost. If that differs, it forgets what the calls have cost."""
        with self._lock:
            self._core.set_cost(self._name(model), real(cost, "cost"))

    def set_budget(self, budget: float) -> None:
        """Changes the budget from the next request on. A ``total`` stays as a ceiling."""
        self._core.set_budget(real(budget, "budget"))

    def set_total(self, total: float, requests: int) -> None:
        """Sets the ceiling and the requests that it is for, both counted from the first request."""
        self._core.set_total(real(total, "total"), integer(requests, "requests"))

    @property
    def budget(self) -> float:
        """The mean cost that a request may have. An assignment calls `set_budget`."""
        return float(self.options["budget"])

    @budget.setter
    def budget(self, budget: float) -> None:
        self.set_budget(budget)

    @property
    def total(self) -> float | None:
        """The ceiling on all spending, if there is one. `set_total` changes it."""
        total: float | None = self.options["total"]
        return total

    @property
    def models(self) -> tuple[str, ...]:
        """Their names by index, with the retired ones."""
        with self._lock:
            return self._models.names

    @property
    def feature_names(self) -> tuple[Hashable, ...] | None:
        """From ``features``, or else from the first labelled request; None until then."""
        return self._features.labels

    @property
    def options(self) -> dict[str, Any]:
        """Its keywords as they stand. ``features`` is their number, and ``switching`` its kind."""
        return self._core.options()

    def account(self) -> RouterAccount:
        """Its requests and spending so far, and what it knows of each model."""
        return router_account_of(self._core.account())

    def _checkpoint(self) -> _core.Checkpoint:
        saved = self._core.checkpoint()
        with self._lock:
            write_note(saved, Note(Names(), {"features": self._features}, False, {}))
        return saved

    def _resume(self, saved: _core.Checkpoint) -> None:
        core = _core.Router.resume(saved)
        features = read_note(saved).axes.get("features", Names())
        self._hold(core, features.sized(core.options()["features"]))

    def save(self, path: Path) -> None:
        """Writes a checkpoint with the open tickets, while other threads go on choosing.

        After a failure or a kill, the file is the old or the new, whole.
        """
        with self._saving:
            write_checkpoint(self._checkpoint(), path)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Goes on from a checkpoint that Python or C++ wrote, to the same bits."""
        self = cls.__new__(cls)
        self._resume(read_checkpoint(path))
        return self

    def __getstate__(self) -> dict[str, Any]:
        attributes = getattr(self, "__dict__", {})  # Only a subclass has any.
        return {"checkpoint": self._checkpoint().to_bytes(), "attributes": attributes}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._resume(_core.Checkpoint.from_bytes(state["checkpoint"]))
        for name, value in state["attributes"].items():
            vars(self)[name] = value

    def __repr__(self) -> str:
        costs = {name: model.cost for name, model in self.account().models.items()}
        options = self.options
        limits = {key: options[key] for key in ("budget", "total")}
        return shown("Router", costs, **limits, features=options["features"] or None)


def _renew_after_fork() -> None:
    """The extension has the fork wait for the library's calls, so every router is whole."""
    for router in list(_routers.values()):
        router._renew()


os.register_at_fork(after_in_child=_renew_after_fork)
