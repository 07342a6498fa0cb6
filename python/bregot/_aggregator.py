"""Online aggregation."""

import dataclasses
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._accounts import Account, account_of
from ._aggregator_play import PLAIN_ROWS
from ._aggregator_replay import Replaying
from ._batches import Problems, keyed
from ._call import FLOAT32, INDEX, on_host, precision_of, vector
from ._context import Context, Device, context_of
from ._core import Checkpoint
from ._costs import Cost
from ._errors import DataError, OnBadData
from ._growth import learner_settings, problem_settings, with_newcomers
from ._intervals import Interval, IntervalLevels
from ._libraries import NUMPY, PANDAS, Array, Host
from ._names import Names, framed, has_axes
from ._plottable import Plottable
from ._rule_settings import RULE_SETTINGS, cost_among, rule_settings
from ._rules import Rule, rule_of
from ._stateful import shown

_SINGLE = np.float32  # Python does not cache the look-up of NumPy's attributes.


class Aggregator(Replaying, Plottable, options=RULE_SETTINGS):
    """Online aggregation of p learners, for one problem or a batch of B independent ones.

    A round is play (`weights`, `forecast`, `interval` or `draw`, none of which changes anything),
    then `update`. `replay` takes many rounds at once. With a batch, results gain an axis for it,
    and arguments have one or are shared by all problems.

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
        switching: What it costs to run one learner after another: a `Cost`, a table [to, from] or
            the name of a cost of the ``criteria``. Each draw then follows the last, so that it
            keeps its law and switches as cheaply as that allows. One run's draws may then spend
            more than a ``budget`` for long.
        levels: Rising quantile levels, in place of a loss. Problem b has level b mod L, and the
            forecasts of each run of L problems never cross.
        calibrate: With ``levels``: whether each quantile is moved, so that its level's share of the
            targets falls below it. By default that is done where all learners give point forecasts.
        interval: The share of the targets that a prediction interval around the forecast should
            cover, such as 0.9. With a list of levels, the ends gain a last axis in its order.
        debias: Corrects the forecast for errors that last or that all learners share. It is then no
            longer the weights times the learners' forecasts.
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
        switching: Cost | str | Array = None,
        levels: Sequence[float] | Host | None = None,
        calibrate: bool | None = None,
        interval: Interval = None,
        debias: bool = False,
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
        self._intervals = IntervalLevels(interval)
        options = {
            "batch": self._batch,
            "loss": loss,
            "gradient": gradient,
            "criteria": criteria,
            "budget": vector(budget, "budget"),
            "bandit": bandit,
            "levels": vector(levels, "levels"),
            "calibrate": calibrate,
            "intervals": self._intervals.rising,
            "debias": debias,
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
        if switching is not None:
            others["switching"] = cost_among(switching, self._names, criteria)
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
        self._facts["quadratic"] = (
            rule.name == "ridge" or "cost" in settings or "switching" in others
        )

    def _resume(self, saved: Checkpoint, context: Context) -> None:
        super()._resume(saved, context)
        if "forecasting" not in self._facts:  # C++ wrote it.
            self._facts |= self._core.options()
            self._facts["forecasting"] = bool(self._facts["loss"] or self._facts["levels"])
        self._core.allow_missing(self._allows_missing)
        self._intervals = IntervalLevels.stored(saved, self._facts.get("intervals"))

    def _checkpoint(self) -> Checkpoint:
        saved = super()._checkpoint()
        self._intervals.store(saved)
        return saved

    @property
    def learners(self) -> int:
        """Their number, p."""
        return self._size

    def add_learners(
        self,
        learners: int | Iterable[Hashable],
        *,
        prior: Array = None,
        criteria: Array = None,
        cost: Cost | Array = None,
        switching: Cost | Array = None,
    ) -> None:
        """Appends learners, as if they had slept in every round so far.

        Args:
            learners: Their names, or their number if the others have no names.
            prior: One value, one for each, or a row for each problem, on the scale of the
                aggregator's prior. Where that was left out, every learner has 1. By default the
                mean of the others'.
            criteria: One for each, if the others have criteria.
            cost: For a transport rule: the cost among all learners, old and new. It may be left out
                if the rule's cost is one of the option ``criteria``.
            switching: Likewise for that option.
        """
        with self._lock:
            added = Names.of(learners, "learners")
            names = with_newcomers(self._names.sized(self._size), added, "learners")
            settings = learner_settings(
                added, names, self._match_problems(), prior, criteria, cost, switching
            )
            self._core.add_learners(added.count or 0, settings)
            self._names, self._size = names, names.count or 0
            self._follow_settings("cost" in _core.rule_table()[self._core.rule_name()])

    def add_problems(
        self,
        problems: int | Iterable[Hashable],
        *,
        prior: Array = None,
        budget: Array = None,
        rate: Array = None,
    ) -> None:
        """Appends problems, which start afresh. If results had no axis for the batch, they gain it.

        Each setting is given once for all new problems, or for each. One that all problems so far
        share may be left out.

        Args:
            problems: Their labels, or their number if the others have no labels. With levels,
                there are as many as levels for each new distribution.
            prior: [p], or a row for each.
            budget: If the others have budgets.
            rate: If the others have fixed rates.
        """
        with self._lock:
            added = Names.of(problems, "problems")
            known = self._axes.get("problems", Names()).sized(self._batch or 1)
            names = with_newcomers(known, added, "problems")
            if added.count == 0:
                return
            settings = problem_settings(added, self._names.sized(self._size), prior, budget, rate)
            self._core.add_problems(added.count or 0, settings)
            self._batch = names.count
            if names.labels is not None:
                self._axes = self._axes | {"problems": names}
            self._follow_settings(rule_changed=rate is not None)

    def _follow_settings(self, rule_changed: bool) -> None:
        """Of a rule that is no longer the one given, only the name is shown."""
        options = self._core.options()
        changed: dict[str, object] = {"batch": self._batch}
        changed |= {key: options[key] for key in ("criteria", "budget")}
        if rule_changed:
            changed["rule"] = repr(self._core.rule_name())
        self._facts = self._facts | changed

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
            if awake is None and drawn is None and learner is None and self._context._index is None:
                row = values if type(values) in PLAIN_ROWS else self._names.row_in_order(values)
                try:
                    if self._core.try_update(
                        row, float(target) if type(target) is _SINGLE else target
                    ):
                        library = NUMPY if row is values or type(values) is dict else PANDAS
                        if self._library is not library:
                            self._library = library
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

    def account(self, problem: Hashable = 0) -> Account:
        """One problem's losses, its regret and the bounds on that. An integer is its place."""
        with self._lock:
            return account_of(self._core.account(self._place(problem)), self.names, self._intervals)

    def accounts(self) -> list[Account]:
        """Every problem's."""
        with self._lock:
            return [
                account_of(fields, self.names, self._intervals) for fields in self._core.accounts()
            ]

    def learner_losses(self, problem: Hashable = 0) -> Array:
        """Each learner's total loss, [p], on the host. A sleeper pays what the mixture paid."""
        with self._lock:
            losses = self._core.learner_losses(self._place(problem))
            return self._names.label(self._host_library, losses)

    def __repr__(self) -> str:
        facts = self._facts
        options = {key: facts.get(key) or None for key in ("loss", "bandit", "delay", "debias")}
        options |= {"interval": self._intervals.given, "calibrate": facts.get("calibrate")}
        rule = [facts["rule"]] if "rule" in facts else []
        return shown(
            "Aggregator", self._size, *rule, **options, batch=self._batch, **self._placement()
        )
