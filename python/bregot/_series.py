"""Named series."""

import warnings
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._accounts import Account, Trace, account_of
from ._batches import UNBATCHED
from ._call import FLOAT32, FLOAT64, INDEX, on_host, precision_of, same_rows, vector
from ._context import Context, Device, context_of
from ._costs import Cost
from ._errors import DataError, Status
from ._files import Path, read_checkpoint, write_checkpoint
from ._forks import new_lock
from ._growth import learner_settings, with_newcomers
from ._interrupts import in_tiles
from ._intervals import Interval, IntervalLevels
from ._libraries import NUMPY, PANDAS, Array, DType, Host, Library, frame_kind, frames
from ._names import Axis, Names, framed, in_order_of, index_of, is_frame, labelled
from ._options import FixedOptions
from ._origins import pointing_to_combiner, refuse_look_ahead, timing_levels
from ._replay import rows_of
from ._rule_settings import RULE_SETTINGS, cost_among, rule_settings
from ._rules import Rule, rule_of
from ._screening import refuse_codes
from ._stateful import shown
from ._times import columns_order, has_dates, in_table_order, reordered, time_order


def _texts(series: Array, index: Axis, rows: int) -> Host:
    """Each row's name as text, which is all that a file keeps."""
    if frame_kind(series) == "pandas":
        series = in_order_of(index, series, "series")
    labels = frames().cells_of(series) if frame_kind(series) else list(series)
    if len(labels) != rows:
        raise ValueError(f"series: there are {len(labels)} names for {rows} rows")
    for label in set(labels):
        if label is None or str(label) in ("", "<NA>") or label != label:
            row = next(row for row, other in enumerate(labels) if other is label)
            raise ValueError(f"series: row {row} has no name; every row needs one")
    return np.array(list(map(str, labels)), object)


class SeriesBatch(FixedOptions, options=RULE_SETTINGS):
    """Aggregates any number of named series, each by itself, under one rule.

    Series need not be known ahead, and their rows may interleave. What is learned has the same bits
    however the rows are cut into calls. It shares its files with ``bregot run --group --state``.

    With several ``levels`` or a list for ``budget``, each series has a *variant* for each, and
    results gain an axis of that length V. The arguments are those of `Aggregator`, but the names of
    learners and series are kept as text, and a number of learners names them "0", "1" and so on.
    """

    __slots__ = (
        "__dict__",
        "__weakref__",
        "_context",
        "_core",
        "_dtype",
        "_intervals",
        "_lock",
        "_settings",
    )

    def __init__(
        self,
        learners: int | Iterable[Hashable],
        rule: Rule | str = "auto",
        *,
        loss: str | None = None,
        gradient: bool | None = None,
        prior: Array = None,
        criteria: Array = None,
        budget: float | Sequence[float] | Host | None = None,
        bandit: bool = False,
        switching: Cost | str | Array = None,
        levels: Sequence[float] | Host | None = None,
        calibrate: bool | None = None,
        interval: Interval = None,
        debias: bool = False,
        delay: int = 0,
        block: int = 1,
        seed: int = 0,
        dtype: DTypeLike = "float64",
        device: Device = "cpu",
    ) -> None:
        rule, names = rule_of(rule), Names.of(learners, "learners")
        names = Names(list(map(str, names.axis(names.count or 0))))
        criteria = vector(names.match(criteria, "criteria"), "criteria")
        self._intervals = IntervalLevels(interval)
        options = {
            "loss": loss,
            "gradient": gradient,
            "prior": vector(names.match(prior, "prior"), "prior"),
            "criteria": criteria,
            "budget": vector(budget, "budget"),
            "bandit": bandit,
            "switching": None if switching is None else cost_among(switching, names, criteria),
            "levels": vector(levels, "levels"),
            "calibrate": calibrate,
            "intervals": self._intervals.rising,
            "debias": debias,
            "delay": delay,
            "block": block,
            "seed": seed,
        }
        settings = rule_settings(rule, names, criteria)
        context, precision = context_of(device), precision_of(dtype)
        texts = list(map(str, names.labels or ()))
        core = _core.SeriesBatch.make(
            context._core, precision == FLOAT32, texts, rule.name, settings, options
        )
        self._hold(core, context, precision)

    def _hold(self, core: _core.SeriesBatch, context: Context, dtype: DType) -> None:
        self._core, self._context, self._dtype = core, context, dtype
        self._lock = new_lock(self)
        self._settings = core.settings()

    @property
    def names(self) -> tuple[str, ...]:
        """Of the learners."""
        return tuple(self._settings["learners"])

    @property
    def series(self) -> tuple[str, ...]:
        """Their names, in the order in which they came."""
        with self._lock:
            return tuple(self._core.series())

    @property
    def variants(self) -> tuple[float, ...] | None:
        """The levels or budgets along the results' axis V; None if there is no such axis."""
        values = self._settings["levels"] or self._settings["budget"]
        return tuple(values) if self._settings["variants"] > 1 else None

    @property
    def _lead(self) -> tuple[int, ...]:
        return () if self.variants is None else (len(self.variants),)

    def add_learners(
        self,
        learners: int | Iterable[Hashable],
        *,
        prior: Array = None,
        criteria: Array = None,
        cost: Cost | Array = None,
        switching: Cost | Array = None,
    ) -> None:
        """Appends learners to every series, as `Aggregator.add_learners` does.

        A number of learners names them by their places. All series share the prior.
        """
        with self._lock:
            given, first = Names.of(learners, "learners"), len(self.names)
            if (given.count or 0) < 0:
                raise ValueError(f"cannot add {given.count} learners")
            texts = list(map(str, given.labels or range(first, first + (given.count or 0))))
            added = Names(texts)
            names = with_newcomers(Names(self.names), added, "learners")
            settings = learner_settings(added, names, UNBATCHED, prior, criteria, cost, switching)
            self._core.add_learners(texts, settings)
            self._settings = self._core.settings()

    def replay(
        self,
        values: Array,
        targets: Array = None,
        *,
        series: Array = None,
        awake: Array = None,
        weights: bool = False,
        draws: bool = False,
        exact_names: bool = False,
    ) -> Trace:
        """Plays T rows, learns from those with a target, and gives the results in their order.

        Each series is learned in the order of the frame's dates, in its index or a further column.
        Bad data raises `DataError` after the last row. Its ``rows`` taught nothing, all others
        were played, and its ``trace`` is whole. After Ctrl-C, the first rows have been learned.

        Args:
            values: The learners' losses or forecasts, [T, p] or [T, V, p]. NaN puts one to sleep.
            targets: [T], or the name of their column in the frame ``values``. A row whose target
                is NaN is forecast, and teaches nothing. A series' next such row in the same call is
                one round further ahead.
            series: Each row's series, [T], or the name of that column. A new name adds a series.
                If either is a column's name, the frame may also have columns of no learner.
                Without it, all rows belong to the only series.
            awake: Wakefulness in [0, 1], shaped like ``values``.
            weights: Whether the trace has the weights.
            draws: Whether it has the draws.
            exact_names: Whether names that differ in any character are two series. By default
                1, 1.0 and "1" are one, as are two Unicode forms of a name, and names that differ
                only in letter case or spaces are an error.
        """
        with pointing_to_combiner(values):
            return self._replay(values, targets, series, awake, weights, draws, exact_names)

    def _replay(
        self,
        values: Array,
        targets: Array,
        series: Array,
        awake: Array,
        weights: bool,
        draws: bool,
        exact_names: bool,
    ) -> Trace:
        dates: dict[str, Host] = {}
        if isinstance(targets, str) or isinstance(series, str):
            if not frame_kind(values):
                raise TypeError("values: only a data frame has columns to name")
            target = targets if isinstance(targets, str) else ""
            values, targets, series, dates = frames().split(values, self.names, targets, series)
            dates.pop(target, None)
        library = PANDAS if frame_kind(values) == "pandas" else NUMPY
        values, names = framed(values, "values"), Names(self.names)
        index = index_of(values)
        given = {
            "values": names.match(values, "values"),
            "targets": in_order_of(index, targets, "targets"),
            "awake": names.match_awake(in_order_of(index, awake, "awake"), values),
        }
        tables = [None if a is None else on_host(a, key, self._dtype) for key, a in given.items()]
        rows = rows_of(tables[0], "values", "replay with a table of one row")
        tables.append(None if series is None else _texts(series, index, rows))
        if is_frame(values):
            refuse_codes(names, *tables[:3])
        shape, levels = (rows, *self._lead), self._intervals
        forecasting = self._settings["loss"] or self._settings["levels"]
        outputs = [
            np.empty(shape, self._dtype),
            np.empty(shape, self._dtype) if forecasting else None,
            np.empty(shape, INDEX) if draws else None,
            np.empty((*shape, len(self.names)), self._dtype) if weights else None,
            None if levels.given is None else np.empty(levels.shape(shape), self._dtype),
            None if levels.given is None else np.empty(levels.shape(shape), self._dtype),
            np.empty(shape, self._dtype) if self._settings["debias"] else None,
        ]
        dated = index_of(values, given["targets"], given["awake"])
        order = self._checked_order(dated, dates, tables) if same_rows(rows, tables) else None
        places = range(rows) if order is None else order
        error = self._play(reordered(tables, order), outputs, places, exact_names)
        trace = self._trace(library, in_table_order(outputs, order), index)
        if error is None:
            return trace
        error.trace = trace
        raise error.saying("All other rows were learned, so do not give them again")

    def _trace(self, library: Library, outputs: list[Array], index: Axis) -> Trace:
        *numbers, weights, lower, upper, corrections = outputs
        axes, levels = (index, self.variants), self._intervals
        losses, mixed, picks, corrections = (
            labelled(library, found, *axes) for found in (*numbers, corrections)
        )
        lower, upper = (
            labelled(library, levels.as_given(ends), *axes, levels.axis) for ends in (lower, upper)
        )
        weights = Names(self.names).label(library, weights, *axes)
        return Trace(losses, mixed, picks, weights, lower, upper, corrections)

    def _checked_order(
        self, index: Axis, columns: dict[str, Host], tables: list[Array]
    ) -> Host | None:
        """That of each series' rows in time. Raises ValueError if they would look ahead in it."""
        values, targets, _, names = tables
        dated = has_dates(index)
        timing = timing_levels(index, alone=not columns) | columns
        if not (dated or timing):
            return None
        codes: dict[str, int] = {}
        series = None
        if names is not None:
            series = np.array([codes.setdefault(name, len(codes)) for name in names])
        order = time_order(index, series) if dated else columns_order(columns.values(), series)

        def rounds() -> list[int]:
            with self._lock:
                accounts = self._core.accounts()[:: self._settings["variants"]]
                known = dict(zip(self.series, (one["rounds"] for one in accounts), strict=True))
            return [known.get(name, 0) for name in codes or known]

        refuse_look_ahead(
            timing, values, targets, order, series=series, lateness=self._settings, rounds=rounds
        )
        return order

    def _play(
        self, tables: list[Array], outputs: list[Array], places: Array, exact: bool
    ) -> DataError | None:
        """Fills the outputs, in tiles that Ctrl-C can stop. Errors call rows by ``places``."""
        messages: list[str] = []
        bad: dict[int, tuple[int, Status]] = {}  # Each problem's first row, earliest first.

        def run(first: int, tile: list[Array]) -> None:
            values, targets, awake, series, *results = tile
            texts = [] if series is None else series.tolist()
            _, mixed, picks, played, ends, _, corrections = results
            wanted = (result is not None for result in (mixed, picks, played, ends, corrections))
            arrays, error = self._core.replay(
                texts, values, targets, awake, exact, first > 0, *wanted
            )
            for result, array in zip(results, arrays, strict=True):
                if result is not None:
                    result[:] = array.reshape(result.shape)
            if error is None:
                return
            message, statuses, rows = error
            messages.append(message.replace(f"row {rows[0]}", f"row {places[first + rows[0]]}", 1))
            for row, status in zip(rows, statuses, strict=True):
                bad.setdefault(status.problem, (int(places[first + row]), status))

        with self._lock:
            if tables[-1] is not None and not exact:
                self._check_names(tables[-1])
            in_tiles(run, [*tables, *outputs], self._settings["variants"] * len(self.names) ** 2)
        if not bad:
            return None
        error = DataError(messages[0], [status for _, status in bad.values()])
        error.rows = tuple(row for row, _ in bad.values())
        return error

    def _check_names(self, series: Host) -> None:
        """Those of all tiles, before the first is learned."""
        try:
            self._core.check_names(list(dict.fromkeys(series.tolist())))
        except ValueError as error:
            raise ValueError(
                f"series: {error}. If they are one, spell them alike; if they are two, give "
                "exact_names=True"
            ) from None

    def weights(self) -> dict[str, Host]:
        """Each series' weights to play next, [p] or [V, p], in the order of `names`."""
        with self._lock:
            found = self._core.weights().reshape(-1, *self._lead, len(self.names))
            return dict(zip(self.series, found, strict=True))

    def accounts(self) -> dict[str, Any]:
        """Each series' `Account`, or a list with one for each of its `variants`."""
        with self._lock:
            series = self.series
            found: list[Account] = [
                account_of(one, self.names, self._intervals) for one in self._core.accounts()
            ]
        if self.variants is None:
            return dict(zip(series, found, strict=True))
        count = len(self.variants)
        return {name: found[s * count : (s + 1) * count] for s, name in enumerate(series)}

    def _checkpoint(self) -> _core.Checkpoint:
        with self._lock:
            saved = self._core.checkpoint()
        self._intervals.store(saved)
        return saved

    def _resume(self, saved: _core.Checkpoint, context: Context) -> None:
        core = _core.SeriesBatch.resume(context._core, saved)
        self._hold(core, context, FLOAT32 if saved.single_precision() else FLOAT64)
        self._intervals = IntervalLevels.stored(saved, self._settings["intervals"])
        if warning := core.history_warning():
            warnings.warn(f"the report's charts start afresh: {warning}", stacklevel=3)

    def save(self, path: Path) -> None:
        """Writes a checkpoint, from which ``bregot run --state`` can go on too.

        What the command kept in the file that this was loaded from is saved again. It refuses to
        replace any other state file of the command, or one that the command has changed since.
        """
        write_checkpoint(self._checkpoint(), path)

    @classmethod
    def load(cls, path: Path, *, device: Device = "cpu") -> Self:
        """Goes on from a file that Python, C++ or ``bregot run --state`` wrote, on any device."""
        self = cls.__new__(cls)
        self._resume(read_checkpoint(path), context_of(device))
        return self

    def __getstate__(self) -> dict[str, Any]:
        saved = self._checkpoint().to_bytes()
        return {"checkpoint": saved, "context": self._context, "attributes": vars(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._resume(_core.Checkpoint.from_bytes(state["checkpoint"]), state["context"])
        vars(self).update(state["attributes"])

    def __repr__(self) -> str:
        settings = self._settings
        options = {"loss": settings["loss"], "debias": settings["debias"] or None}
        options |= {"interval": self._intervals.given, "calibrate": settings["calibrate"]}
        rule = repr(settings["rule"])
        return shown("SeriesBatch", len(self.names), rule, **options, series=len(self.series))
