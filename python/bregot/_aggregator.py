"""Online aggregation."""

import dataclasses
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._accounts import Account, Trace, account_of
from ._batches import Problems, keyed
from ._call import FLOAT32, INDEX, Call, has_nan, on_host, precision_of, vector
from ._context import Context, Device, context_of
from ._core import Block, Checkpoint, Report
from ._costs import Cost, cost_of
from ._errors import DataError, OnBadData
from ._interrupts import in_tiles
from ._libraries import NUMPY, Array, Host
from ._names import Axis, Names, framed, has_axes, in_order_of, index_of, is_frame
from ._plottable import Plottable
from ._replay import Replay
from ._rules import Rule, rule_of
from ._screening import refuse_codes, refuse_keys
from ._stateful import Learner, shown

RULE_SETTINGS = frozenset(name for names in _core.rule_table().values() for name in names)
_GPU_TILE_CELLS = 1 << 24
_GPU_TILE_ROUNDS = 1 << 14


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


class Aggregator(Learner, Plottable, options=RULE_SETTINGS):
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
        batch: B, or the problems' labels. By default what a list of rates, budgets, levels or
            priors implies, or none. Labelled rows are matched to the problems as columns are to
            the learners.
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
        allow_missing: A learner whose value is NaN sleeps in that round, and a row whose target is
            NaN teaches nothing and is no round. NaN is bad data if this is off, and among the
            values of a bandit, or under a budget with a delay or blocks.
        on_bad_data: "raise" raises `DataError`, at the end of the call on the CPU and at the next
            wait on CUDA. With "record" the problem skips the round, and `statuses` says so.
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
        batch: int | Iterable[Hashable] | None = None,
        criteria: Array = None,
        budget: Array = None,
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
        prior = self._names.match(prior, "prior")
        criteria = vector(self._names.match(criteria, "criteria"), "criteria")
        lists = {"levels": levels, "budget": budget, "rate": getattr(rule, "rate", None)}
        lists = {key: keyed(values, key) for key, values in lists.items()}
        problems = Problems.of_options(batch, lists.values(), prior)
        self._batch = problems.size
        prior = problems.rows(prior, "prior")
        budget, rate = (problems.each(lists[key], key) for key in ("budget", "rate"))
        if has_axes(lists["rate"]) or (problems.reordered and np.ndim(rate) == 1):
            rule = dataclasses.replace(rule, rate=vector(rate, "rate").tolist())  # type: ignore[call-arg]
        settings = rule_settings(rule, self._names, criteria)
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
        if problems.names.labels is not None:
            self._axes = {"problems": problems.names}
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

    def _by_name(
        self,
        call: Call,
        names: Names,
        by_problem: Callable[[Array, str], Array],
        values: Array,
        awake: Array,
        name: str,
    ) -> tuple[Array, Array]:
        """The values and the wakefulness, with the learners and the problems in our order."""
        return (
            call.take(by_problem(names.match(values, name), name), name),
            call.take(by_problem(names.match_awake(awake, values), "awake"), "awake"),
        )

    def _refuse_missing_for_bandit(self, values: Array, awake: Array) -> None:
        """Before anything is learned, and with the remedy. The library would skip the round."""
        if self._facts.get("bandit") and self._allows_missing and awake is None and has_nan(values):
            raise ValueError(
                "a bandit takes no NaN for a learner: give the drawn learner's value alone as "
                "drawn=, and give awake= to both draw and update if some learners sleep"
            )

    def _by_learner(
        self, call: Call, result: Callable[[bool], Block], names: Names, problems: Problems
    ) -> Array:
        found = problems.as_given(call.fetch(result, (*self._lead, self._size)), 0)
        return names.label(call.library, found, problems.axis)

    def _by_problem(self, call: Call, result: Callable[[bool], Block], problems: Problems) -> Array:
        return problems.label(call.library, call.fetch(result, self._lead))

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
            names, problems = self._names.draft(), self._match_problems()
            given = self._lend_round(call, names, problems, awake, forecasts)
            return self._by_learner(call, partial(self._core.weights, *given), names, problems)

    def _lend_round(
        self, call: Call, names: Names, problems: Problems, awake: Array, forecasts: Array
    ) -> tuple[object, object]:
        values, awake = self._by_name(call, names, problems.rows, forecasts, awake, "forecasts")
        self._refuse_missing_for_bandit(values, awake)
        return call.lend(awake), call.lend(values)

    def averaged_weights(self) -> Array:
        """The mean of the weights played so far. Needs the option ``average``."""
        with self._lock, self._query() as call:
            problems = self._match_problems()
            return self._by_learner(call, self._core.averaged_weights, self._names, problems)

    def draw(self, awake: Array = None, *, forecasts: Array = None) -> Array:
        """The index of this round's learner, drawn from `weights`; -1 with nobody awake."""
        awake, forecasts = framed(awake, "awake"), framed(forecasts, "forecasts")
        first = awake if forecasts is None else forecasts
        with self._lock, self._query(first) as call:
            problems = self._match_problems()
            given = self._lend_round(call, self._names.draft(), problems, awake, forecasts)
            return self._by_problem(call, partial(self._core.draw, *given), problems)

    def forecast(self, forecasts: Array, *, awake: Array = None) -> Array:
        """The mixture of one round's forecasts, [p] or [B, p]; NaN with nobody awake."""
        forecasts = framed(forecasts, "forecasts")
        with self._lock, self._call(forecasts) as call:
            problems = self._match_problems()
            awake, values = self._lend_round(call, self._names.draft(), problems, awake, forecasts)
            return self._by_problem(call, partial(self._core.forecast, values, awake), problems)

    def predict(self, forecasts: Array, *, awake: Array = None) -> Array:
        """`forecast` for each row of a table, [T, p] or [T, B, p], all with today's weights."""
        forecasts = framed(forecasts, "forecasts")
        index = index_of(forecasts)
        with self._lock, self._call(forecasts) as call:
            awake = in_order_of(index, awake, "awake")
            names, problems = self._names.draft(), self._match_problems()
            values, awake = self._by_name(
                call, names, problems.tables, forecasts, awake, "forecasts"
            )
            rows = rows_of(values, "forecasts", "forecast")
            if awake is not None and rows_of(awake, "awake", "forecast") != rows:
                raise ValueError(f"awake: it has {awake.shape[0]} rows, not {rows}")
            found = np.empty((rows, *self._lead), self._dtype)
            self._refuse_missing_for_bandit(values, awake)
            self._predict(call, [values, awake, found])
            return problems.label(call.library, call.give(found), index)

    def _predict(self, call: Call, tables: list[Array]) -> None:
        """Of the values and the wakefulness, into the third table, which is on the host."""
        in_tiles(lambda _, tile: self._core.predict(*map(call.lend, tile)), tables, self._cells)

    def _play_rest(self, call: Call, tables: list[Array]) -> None:
        """Fills the trace, on the host, of rows that have no target."""
        values, _, awake, _, *outputs = tables
        _, forecasts, _, weights = outputs
        mark_idle(outputs, slice(None))
        if values is None:  # Of a bandit that is given only the drawn learner's.
            values = [None] * len(outputs[0])
        if weights is not None:
            for row in range(len(weights)):
                wakeful = None if awake is None else call.lend(awake[row])
                played = self._core.weights(wakeful, call.lend(values[row]), True)
                weights[row] = played.numpy().reshape(weights.shape[1:])
        if forecasts is not None:
            self._predict(call, [values, awake, forecasts])

    def update(
        self,
        values: Array = None,
        target: Array = None,
        *,
        awake: Array = None,
        drawn: Array = None,
        learner: Array = None,
    ) -> None:
        """Learns from one round.

        Args:
            values: The learners' losses or forecasts, [p] or [B, p].
            target: One, or [B], if the loss has one. With NaN the round does not count.
            awake: Each learner's wakefulness in [0, 1], shaped like ``values``.
            drawn: For a bandit, in place of ``values``: the drawn learner's; one, or [B].
            learner: What `draw` gave for that value. It is needed once `draw` has been called more
                often than `update`, as it is with several requests in flight.
        """
        with self._lock:
            plain = type(values) is np.ndarray and awake is None and drawn is learner is None
            target = float(target) if type(target) is np.float32 else target
            try:
                if plain and self._context._index is None and self._core.try_update(values, target):
                    if self._library is not NUMPY:
                        self._library = NUMPY
                    return
            except DataError as error:
                raise self._about_round(error) from None
            values, awake = framed(values, "values"), framed(awake, "awake")
            names, problems = self._names.draft(), self._match_problems()
            with self._call(values, awake) as call:
                values, awake = self._by_name(call, names, problems.rows, values, awake, "values")
                drawn = problems.each(drawn, "drawn")
                if learner is not None:
                    learner = on_host(problems.each(learner, "learner"), "learner", INDEX).ravel()
                target = call.take(problems.each(target, "target"), "target")
                self._refuse_missing_for_bandit(values, awake)
                absent = self._without_target(target)
                with self._learning(call, names, problems):
                    self._core.update(
                        call.lend(values),
                        call.lend(target),
                        call.lend(awake),
                        call.argument(drawn, "drawn"),
                        None if absent is None else (~absent).astype(INDEX),
                        learner,
                    )
            self._check_round()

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

        Rows with dates in their index are learned in time order, and the trace is in the table's.
        After Ctrl-C, the rounds that `account` counts have been learned from, and no others. After
        a `DataError`, all rounds but the bad ones have.

        Args:
            values: The learners' losses or forecasts, [T, p] or [T, B, p].
            targets: [T] or [T, B], if the loss has them. A row whose target is NaN is forecast
                from what came before it, teaches nothing and is no round.
            awake: Wakefulness in [0, 1], shaped like ``values``.
            drawn: For a bandit, in place of ``values``: [T] or [T, B].
            lengths: [B]: problem b takes only its first ``lengths[b]`` rows. The trace of the
                others is that of an idle round.
            weights: Whether the trace has the weights.
            draws: Whether it has the draws.
        """
        return self._replay(None, values, targets, awake, drawn, lengths, weights, draws)

    def _replay(
        self,
        report: Callable[[Names, Problems], Report] | None,
        values: Array,
        targets: Array,
        awake: Array,
        drawn: Array,
        lengths: Array,
        weights: bool,
        draws: bool,
    ) -> Trace:
        values, drawn = framed(values, "values"), framed(drawn, "drawn")
        index, tabular = index_of(values, drawn), is_frame(values)
        targets, awake = in_order_of(index, targets, "targets"), in_order_of(index, awake, "awake")
        dates = index_of(targets, awake) if index is None else index
        with self._lock, self._call(values, drawn) as call:
            names, problems = self._names.draft(), self._match_problems()
            values, awake = self._by_name(call, names, problems.tables, values, awake, "values")
            drawn = call.take(problems.columns(drawn, "drawn"), "drawn")
            targets = call.take(problems.columns(targets, "targets"), "targets")
            if lengths is not None:
                lengths = on_host(problems.each(lengths, "lengths"), "lengths", INDEX)
            if lengths is not None and (lengths < 0).any():
                raise ValueError(f"lengths: they must not be negative, but one is {lengths.min()}")
            if drawn is None:
                rounds = rows_of(values, "values", "update")
            else:
                rounds = drawn.shape[0] if drawn.shape else 1
            self._refuse_missing_for_bandit(values, awake)
            if tabular:
                refuse_codes(names, values, targets, awake)
                if self.account().rounds == 0:
                    refuse_keys(names, values, targets, chosen=self.names is not None)
            inputs = [values, targets, awake, drawn]
            replay = Replay(self, call, rounds, dates, inputs, lengths, by_problem=True)
            call.on_device &= not (report and weights)  # A report reads them on the host.
            forecasts = drawn is None and (targets is not None or self._facts["forecasting"])
            outputs = self._room_for_trace(call, rounds, forecasts, draws, weights)

            def learn(first: int, tile: list[Array], lengths: Host | None) -> None:
                with self._learning(call, names, problems):
                    page, labels = report and report(names, problems), replay.labels_from(first)
                    rows, truths, wakeful, seen, losses, mixed, picks, played = map(call.lend, tile)
                    self._core.replay(
                        rows,
                        truths,
                        wakeful,
                        seen,
                        losses,
                        mixed,
                        picks,
                        played,
                        lengths,
                        page,
                        labels,
                    )

            def play(_: int, tile: list[Array]) -> None:
                self._play_rest(call, tile)

            replay.run(learn, play, outputs, self._work, size=self._fixed_tile_rounds)
            if lengths is not None:
                beyond = np.arange(rounds)[:, None] >= np.broadcast_to(lengths, self._lead or 1)
                mark_idle(outputs, beyond if self._lead else beyond[:, 0])
            return replay.finish(self._trace(call, replay.in_table_order(outputs), index, problems))

    @property
    def _fixed_tile_rounds(self) -> int:
        """0, unless the rounding may depend on the tiles, so that the clock must not set them.

        It may where a GPU computes a replay parallel in time.
        """
        facts = self._facts
        on_losses = not facts["forecasting"] or facts.get("gradient") is False
        if self._context.device == "cpu" or not on_losses or facts.get("quadratic"):
            return 0
        return min(max(_GPU_TILE_CELLS // self._cells, 1), _GPU_TILE_ROUNDS)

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

    def _trace(self, call: Call, outputs: list[Array], index: Axis, problems: Problems) -> Trace:
        if call.library is NUMPY and not problems.reordered:
            return Trace(*outputs)
        *numbers, weights = map(call.give, outputs)
        losses, forecasts, draws = (
            None if found is None else problems.label(call.library, found, index)
            for found in numbers
        )
        if weights is not None:
            weights = problems.as_given(weights, 1)
            weights = self._names.label(call.library, weights, index, problems.axis)
        return Trace(losses, forecasts, draws, weights)

    def account(self, problem: Hashable = 0) -> Account:
        """One problem's losses, its regret and the bounds on that. An integer is its place."""
        with self._lock:
            return account_of(self._core.account(self._place(problem)), self.names)

    def accounts(self) -> list[Account]:
        """Every problem's."""
        with self._lock:
            return [account_of(fields, self.names) for fields in self._core.accounts()]

    def learner_losses(self, problem: Hashable = 0) -> Array:
        """Each learner's total loss, [p], on the host. A sleeper pays what the mixture paid."""
        with self._lock:
            losses = self._core.learner_losses(self._place(problem))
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
