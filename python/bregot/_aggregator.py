"""Online aggregation."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._accounts import Account, Trace, account_of
from ._call import (
    FLOAT32,
    INDEX,
    Call,
    cut,
    has_nan,
    on_host,
    precision_of,
    rounds_with_targets,
    vector,
)
from ._context import Context, Device, context_of
from ._core import Block, Checkpoint, Report
from ._costs import Cost, cost_of
from ._errors import OnBadData
from ._interrupts import BadData, in_tiles
from ._libraries import NUMPY, Array, Host
from ._names import Axis, Names, framed, in_order_of, index_of, labelled, rows_in_order_of
from ._numbers import integer
from ._plottable import Plottable
from ._rules import Rule, rule_of
from ._stateful import Learner, shown


def labels_from(index: Axis, first: int) -> Callable[[int], str] | None:
    """For a report: what a tile's rounds are called."""
    if index is None or type(index).__name__ == "RangeIndex":
        return None
    return lambda row: str(index[first + row]).removesuffix(" 00:00:00")


def rule_settings(rule: Rule, names: Names, criteria: Host | None) -> dict[str, Any]:
    settings = dict(vars(rule))
    rate = settings.get("rate")
    settings["rate"] = None if isinstance(rate, str) and rate == "auto" else vector(rate, "rate")
    cost = settings.get("cost")
    if isinstance(cost, str):
        if criteria is None:
            raise ValueError(f"the cost {cost!r} needs the option criteria; or give a Cost")
        cost = Cost(cost, criteria)
    if "cost" in settings:
        settings["cost"] = cost_of(cost)._among(names)._core
    return settings


class Aggregator(Learner, Plottable):
    """Online aggregation of p learners, for one problem or a batch of B independent ones.

    A round is play (`weights`, `forecast` or `draw`, none of which changes anything), then
    `update`. `replay` takes many rounds at once. With a batch, results gain an axis for it, and
    arguments have one or are shared by all problems.

    Args:
        learners: Their number, or their names. Series, DataFrames and dicts are matched by name;
            the first one learned from gives the names if they are not given here.
        rule: A rule such as ``Leader("chi2", rate=0.1)``, or a name such as ``"ml-poly"``.
        loss: With one, the learners give forecasts; without, they give losses. "square",
            "absolute", "percentage", "pinball:LEVEL", "hinge", "logistic", "log" or "log-wealth".
        gradient: The gradient trick, which competes with the best fixed mixture. On by default
            with a loss.
        prior: [p] or [B, p]; scaled to sum 1. Uniform by default.
        batch: B. By default what a list of rates, budgets, levels or priors implies, or none.
        criteria: What running each learner costs, [p]. The account then has the spending.
        budget: The most that ⟨weights, criteria⟩ may be in any round; one, or [B].
        bandit: Learns only from the learner that `draw` names, so that no other needs to run.
        levels: Rising quantile levels, in place of a loss. Problem b has level b mod L, and the
            forecasts of each run of L problems never cross.
        delay: A round's target arrives so many rounds late.
        block: So many rounds are forecast at once, with the weights of the first.
        average: Keeps `averaged_weights`.
        seed: A draw depends on this, the problem's id and the round.
        first_id: The id of problem 0, so that a batch can be split and draw the same.
        allow_missing: A learner whose value is NaN sleeps in that round, and a replay's last rows
            may lack their targets. NaN is bad data if this is off, for a bandit, and under a budget
            with a delay or blocks.
        on_bad_data: A problem skips a round with bad data. "raise" then raises `DataError`, at
            the end of the call on the CPU and at the next wait on CUDA; "record" leaves it to
            `statuses`.
        dtype: float64 or float32.
        device: "cpu", "cuda", "cuda:N" or a `Context`.
    """

    _native = _core.Aggregator
    _core: _core.Aggregator

    def __init__(
        self,
        learners: int | Iterable[Hashable],
        rule: Rule | str = "auto",
        *,
        loss: str | None = None,
        gradient: bool | None = None,
        prior: Array = None,
        batch: int | None = None,
        criteria: Array = None,
        budget: float | Sequence[float] | Host | None = None,
        bandit: bool = False,
        levels: Sequence[float] | Host | None = None,
        delay: int = 0,
        block: int = 1,
        average: bool = False,
        seed: int = 0,
        first_id: int = 0,
        allow_missing: bool = True,
        on_bad_data: OnBadData = "raise",
        dtype: DTypeLike = "float64",
        device: Device = "cpu",
    ) -> None:
        rule = rule_of(rule)
        self._names = Names.of(learners, "learners")
        self._size = self._names.count or 0
        prior = None if prior is None else on_host(self._names.match(prior, "prior"), "prior")
        criteria = vector(self._names.match(criteria, "criteria"), "criteria")
        settings = rule_settings(rule, self._names, criteria)
        lists: list[Array] = [levels, budget, getattr(rule, "rate", None)]
        implied = [len(values) for values in lists if values is not None and np.ndim(values) == 1]
        if prior is not None and prior.ndim == 2:
            implied.append(len(prior))
        self._batch = max(implied, default=None) if batch is None else integer(batch, "batch")
        options = {
            "batch": self._batch,
            "loss": loss,
            "gradient": gradient,
            "criteria": criteria,
            "budget": vector(budget, "budget"),
            "bandit": bandit,
            "levels": vector(levels, "levels"),
            "delay": delay,
            "block": block,
        }
        others = {
            "prior": vector(prior, "prior", width=self._size),
            "average": average,
            "seed": seed,
        }
        others |= {"first_id": first_id, "on_bad_data": on_bad_data}
        others["allow_missing"] = bool(allow_missing)
        context, precision = context_of(device), precision_of(dtype)
        core = _core.Aggregator.make(
            context._core, precision == FLOAT32, self._size, rule.name, settings, options | others
        )
        self._hold(core, context, precision)
        self._facts = {key: np.asarray(value).tolist() for key, value in options.items()}
        self._facts |= {"rule": repr(rule), "allow_missing": bool(allow_missing)}
        self._facts["forecasting"] = loss is not None or levels is not None
        self._facts["quadratic"] = rule.name == "ridge" or "cost" in settings

    def _resume(self, saved: Checkpoint, context: Context) -> None:
        super()._resume(saved, context)
        if "forecasting" not in self._facts:  # C++ wrote it.
            self._facts |= self._core.options()
            self._facts["forecasting"] = bool(self._facts["loss"] or self._facts["levels"])
        self._core.allow_missing(self._allows_missing)

    @property
    def learners(self) -> int:
        """Their number, p."""
        return self._size

    def _row(
        self, call: Call, names: Names, values: Array, awake: Array, name: str
    ) -> tuple[Array, Array]:
        return (
            call.take(names.match(values, name), name),
            call.take(names.match(awake, "awake"), "awake"),
        )

    def _refuse_missing_for_bandit(self, values: Array, awake: Array) -> None:
        """Before anything is learned, and with the remedy. The library would skip the round."""
        if self._facts.get("bandit") and self._allows_missing and awake is None and has_nan(values):
            raise ValueError(
                "a bandit takes no NaN for a learner: give the drawn learner's value alone as "
                "drawn=, and give awake= to both draw and update if some learners sleep"
            )

    def _by_learner(
        self, call: Call, result: Callable[[bool], Block], names: Names, problems: Axis
    ) -> Array:
        return names.label(call.library, call.fetch(result, (*self._lead, self._size)), problems)

    def _by_problem(self, call: Call, result: Callable[[bool], Block], problems: Axis) -> Array:
        return labelled(call.library, call.fetch(result, self._lead), problems)

    def weights(self, awake: Array = None, *, forecasts: Array = None) -> Array:
        """The weights to play, [p] or [B, p]; zeros with nobody awake.

        Args:
            awake: Each learner's wakefulness in [0, 1]. By default all are awake.
            forecasts: The round's, in which NaN puts a learner to sleep. `Median` and
                `TrimmedMean` weigh by them, and give the prior without them.
        """
        awake, forecasts = framed(awake, "awake"), framed(forecasts, "forecasts")
        first = awake if forecasts is None else forecasts
        with self._lock, self._query(first) as call:
            names = self._names.draft()
            play = partial(self._core.weights, *self._lend_round(call, names, awake, forecasts))
            return self._by_learner(call, play, names, self._problems_of(first))

    def _lend_round(
        self, call: Call, names: Names, awake: Array, forecasts: Array
    ) -> tuple[object, object]:
        awake = rows_in_order_of(self._rows_of(forecasts), awake, "awake")
        values, awake = self._row(call, names, forecasts, awake, "forecasts")
        self._refuse_missing_for_bandit(values, awake)
        return call.lend(awake), call.lend(values)

    def averaged_weights(self) -> Array:
        """The mean of the weights played so far. Needs the option ``average``."""
        with self._lock, self._query() as call:
            return self._by_learner(call, self._core.averaged_weights, self._names, self._problems)

    def draw(self, awake: Array = None, *, forecasts: Array = None) -> Array:
        """The index of this round's learner, drawn from `weights`; -1 with nobody awake."""
        awake, forecasts = framed(awake, "awake"), framed(forecasts, "forecasts")
        first = awake if forecasts is None else forecasts
        with self._lock, self._query(first) as call:
            given = self._lend_round(call, self._names.draft(), awake, forecasts)
            return self._by_problem(
                call, partial(self._core.draw, *given), self._problems_of(first)
            )

    def forecast(self, forecasts: Array, *, awake: Array = None) -> Array:
        """The mixture of one round's forecasts, [p] or [B, p]; NaN with nobody awake."""
        forecasts = framed(forecasts, "forecasts")
        with self._lock, self._call(forecasts) as call:
            awake, values = self._lend_round(call, self._names.draft(), awake, forecasts)
            play = partial(self._core.forecast, values, awake)
            return self._by_problem(call, play, self._problems_of(forecasts))

    def predict(self, forecasts: Array, *, awake: Array = None) -> Array:
        """`forecast` for each row of a table, [T, p] or [T, B, p], all with today's weights."""
        forecasts = framed(forecasts, "forecasts")
        index = index_of(forecasts)
        with self._lock, self._call(forecasts) as call:
            awake = in_order_of(index, awake, "awake")
            values, awake = self._row(call, self._names.draft(), forecasts, awake, "forecasts")
            rows = rows_of(values, "forecasts", "forecast")
            if awake is not None and rows_of(awake, "awake", "forecast") != rows:
                raise ValueError(f"awake: it has {awake.shape[0]} rows, not {rows}")
            found = np.empty((rows, *self._lead), self._dtype)
            self._refuse_missing_for_bandit(values, awake)
            self._predict(call, [values, awake, found])
            return labelled(call.library, call.give(found), index, self._problems)

    def _predict(self, call: Call, tables: list[Array]) -> None:
        """Of the values and the wakefulness, into the third table, which is on the host."""

        def run(_: int, tile: list[Array]) -> None:
            values, awake, found = tile
            block = self._core.predict(call.lend(values), call.lend(awake))
            found[:] = block.numpy().reshape(found.shape)

        in_tiles(run, tables, self._cells)

    def _play_rest(self, call: Call, tables: list[Array]) -> None:
        """Fills the trace, on the host, of rows that have no target yet."""
        values, _, awake, _, *outputs = tables
        _, forecasts, _, weights = outputs
        mark_idle(outputs, slice(None))
        if weights is not None:
            for row in range(len(weights)):
                wakeful = None if awake is None else call.lend(awake[row])
                played = self._core.weights(wakeful, call.lend(values[row]), True)
                weights[row] = played.numpy().reshape(weights.shape[1:])
        self._predict(call, [values, awake, forecasts])

    def update(
        self,
        values: Array = None,
        target: Array = None,
        *,
        awake: Array = None,
        drawn: Array = None,
    ) -> None:
        """Learns from one round.

        Args:
            values: The learners' losses or forecasts, [p] or [B, p].
            target: One, or [B], if the loss has one.
            awake: Each learner's wakefulness in [0, 1], shaped like ``values``.
            drawn: For a bandit, in place of ``values``: the drawn learner's; one, or [B].
        """
        with self._lock:
            plain = type(values) is np.ndarray and awake is None and drawn is None
            target = float(target) if type(target) is np.float32 else target
            if plain and self._context._index is None and self._core.try_update(values, target):
                self._library = NUMPY
                return
            values, names = framed(values, "values"), self._names.draft()
            rows = index_of(drawn) if values is None else self._rows_of(values)
            awake = rows_in_order_of(rows, awake, "awake")
            with self._call(values, awake) as call:
                values, awake = self._row(call, names, values, awake, "values")
                self._refuse_missing_for_bandit(values, awake)
                with self._learning(call, names):
                    self._core.update(
                        call.lend(values),
                        call.argument(in_order_of(rows, target, "target"), "target"),
                        call.lend(awake),
                        call.argument(drawn, "drawn"),
                    )
            self._check_on_cpu()

    def replay(
        self,
        values: Array = None,
        targets: Array = None,
        *,
        awake: Array = None,
        drawn: Array = None,
        lengths: Array = None,
        weights: bool = False,
        draws: bool = False,
    ) -> Trace:
        """Plays and learns from T rounds, with the result of T calls of `update`.

        After Ctrl-C, the rounds that `account` counts have been learned from, and no others.

        Args:
            values: The learners' losses or forecasts, [T, p] or [T, B, p].
            targets: [T] or [T, B], if the loss has them. Without ``lengths``, last rows in which
                all are NaN are forecast with the final weights, and are no rounds.
            awake: Wakefulness in [0, 1], shaped like ``values``.
            drawn: For a bandit, in place of ``values``: [T] or [T, B].
            lengths: [B]: problem b takes only its first ``lengths[b]`` rounds. The trace of the
                others is that of an idle round.
            weights: Whether the trace has the weights.
            draws: Whether it has the draws.
        """
        return self._replay(None, values, targets, awake, drawn, lengths, weights, draws)

    def _replay(
        self,
        report: Callable[[Names], Report] | None,
        values: Array,
        targets: Array,
        awake: Array,
        drawn: Array,
        lengths: Array,
        weights: bool,
        draws: bool,
    ) -> Trace:
        values, drawn = framed(values, "values"), framed(drawn, "drawn")
        index = index_of(values, drawn)
        with self._lock, self._call(values, drawn) as call:
            names, awake = self._names.draft(), in_order_of(index, awake, "awake")
            values, awake = self._row(call, names, values, awake, "values")
            targets = call.take(in_order_of(index, targets, "targets"), "targets")
            drawn = call.take(drawn, "drawn")
            lengths = None if lengths is None else on_host(lengths, "lengths", INDEX)
            if lengths is not None and (lengths < 0).any():
                raise ValueError(f"lengths: they must not be negative, but one is {lengths.min()}")
            if drawn is None:
                rounds = rows_of(values, "values", "update")
            else:
                rounds = drawn.shape[0] if drawn.shape else 1
            self._refuse_missing_for_bandit(values, awake)
            known = rounds
            if drawn is None and lengths is None and self._allows_missing:
                known = rounds_with_targets(rounds, targets, values, awake)
            # A report reads the weights on the host, and there the rounds left out are marked.
            call.on_device &= lengths is None and known == rounds and not (report and weights)
            forecasts = drawn is None and (targets is not None or self._facts["forecasting"])
            outputs = self._room_for_trace(call, rounds, forecasts, draws, weights)

            def run(first: int, tile: list[Array]) -> None:
                rows, truths, wakeful, seen, losses, mixed, picks, played = tile
                with self._learning(call, names):
                    self._core.replay(
                        call.lend(rows),
                        call.lend(truths),
                        call.lend(wakeful),
                        call.lend(seen),
                        call.lend(losses),
                        call.lend(mixed),
                        call.lend(picks),
                        call.lend(played),
                        lengths
                        if lengths is None or first == 0
                        else np.maximum(lengths - first, 0),
                        report and report(names),
                        labels_from(index, first),
                    )

            whole, bad = [values, targets, awake, drawn, *outputs], BadData()
            with bad:
                in_tiles(run, cut(whole, 0, known) if known < rounds else whole, self._work)
            if known < rounds:
                with bad:
                    self._play_rest(call, cut(whole, known, rounds))
            if lengths is not None:
                beyond = np.arange(rounds)[:, None] >= np.broadcast_to(lengths, self._lead or 1)
                mark_idle(outputs, beyond if self._lead else beyond[:, 0])
            return bad.finish(self._trace(call, outputs, index))

    def _room_for_trace(
        self, call: Call, rounds: int, forecasts: bool, draws: bool, weights: bool
    ) -> list[Array]:
        shape = (rounds, *self._lead)
        return [
            call.empty(shape),
            call.empty(shape) if forecasts else None,
            call.empty(shape, INDEX) if draws else None,
            call.empty((*shape, self._size)) if weights else None,
        ]

    def _trace(self, call: Call, outputs: list[Array], index: Axis) -> Trace:
        *numbers, weights = map(call.give, outputs)
        losses, forecasts, draws = (
            labelled(call.library, n, index, self._problems) for n in numbers
        )
        weights = self._names.label(call.library, weights, index, self._problems)
        return Trace(losses, forecasts, draws, weights)

    def account(self, problem: int = 0) -> Account:
        """One problem's losses, its regret and the bounds on that."""
        with self._lock:
            return account_of(self._core.account(integer(problem, "problem")), self.names)

    def accounts(self) -> list[Account]:
        """Every problem's."""
        with self._lock:
            return [account_of(fields, self.names) for fields in self._core.accounts()]

    def learner_losses(self, problem: int = 0) -> Array:
        """Each learner's total loss, [p], on the host. A sleeper pays what the mixture paid."""
        with self._lock:
            losses = self._core.learner_losses(integer(problem, "problem"))
            return self._names.label(self._host_library, losses)

    def __repr__(self) -> str:
        facts = self._facts
        options = {key: facts.get(key) or None for key in ("loss", "bandit", "delay")}
        rule = [facts["rule"]] if "rule" in facts else []
        return shown(
            "Aggregator", self._size, *rule, **options, batch=self._batch, **self._placement()
        )


def mark_idle(outputs: list[Array], where: Array) -> None:
    """In a trace on the host."""
    for output, idle in zip(outputs, (np.nan, np.nan, -1, 0), strict=True):
        if output is not None:
            output[where] = idle


def rows_of(table: Array, name: str, instead: str) -> int:
    if table is None:
        raise ValueError(f"{name}: they are missing")
    if len(table.shape) < 2:
        raise ValueError(
            f"{name}: the shape is {list(table.shape)}, but must have a row for each round; "
            f"for one round, call {instead}"
        )
    return int(table.shape[0])
