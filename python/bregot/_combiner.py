"""Keyed forecasts in long tables."""

import datetime
import logging
import os
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from . import _core
from ._call import vector
from ._columns import name_of, text_of
from ._combiner_scores import CombinerScores, scores_of
from ._context import Context, Device, context_of
from ._files import Path, digest_of, read_checkpoint, write_checkpoint
from ._forks import new_lock
from ._interrupts import abandonable
from ._intervals import Interval
from ._long_tables import LongTable, long_table
from ._options import FixedOptions
from ._stateful import shown
from ._tables import Host

Frame: TypeAlias = Any  # Of pandas, polars or Arrow.
Labels: TypeAlias = Hashable | Iterable[Hashable]

_LISTS = ("exclude", "series", "ignore")
_AS_GIVEN = ("rule", "trim", "window", "calibrate", "output_type", "time_format")
_log = logging.getLogger(__package__)


def _option(key: str, value: Any) -> object:
    """As the library takes it."""
    if value is None or key in _AS_GIVEN:
        return value
    if key == "lag":
        if isinstance(value, np.timedelta64):
            return float(value / np.timedelta64(1, "D"))
        return value / datetime.timedelta(1) if isinstance(value, datetime.timedelta) else value
    if key == "interval":
        return np.unique(vector(value, "interval")).tolist() if np.size(value) else []
    if key == "since":
        return text_of(value)
    several = isinstance(value, Iterable) and not isinstance(value, str)
    if key in _LISTS:
        return list(map(name_of, value if several else [value]))
    if several and not isinstance(value, tuple):
        raise TypeError(f"{key} must be one name, not {value!r}")
    return name_of(value)


class _Weights(NamedTuple):
    """A call's weights, kept short until they are asked for."""

    keys: Frame
    """Each origin and series once."""
    model_column: str
    counts: Host
    """Of the models that each of those has."""
    models: Host
    values: Host
    names: list[str]

    @classmethod
    def of(cls, table: LongTable, layout: Mapping[str, list[int]], given: tuple[Any, ...]) -> Self:
        rows, *rest = given
        firsts = np.flatnonzero(np.append(len(rows) > 0, rows[1:] != rows[:-1]))
        model = table.header[layout["model"][0]] if layout["model"] else "model"
        model = _unused(model, ["weight"])
        places: dict[str, int] = {}
        for place in (layout["origin"] or layout["time"]) + layout["series"]:
            places[_unused(table.header[place], [model, "weight", *places])] = place
        keys = table.select(places, rows[firsts])
        return cls(keys.frame, model, np.diff(firsts, append=len(rows)), *rest)

    def frame(self) -> Frame:
        keys = long_table(self.keys, "keys")
        rows = np.repeat(np.arange(len(self.counts)), self.counts)
        table = keys.select({name: place for place, name in enumerate(keys.header)}, rows)
        table = table.with_texts(self.model_column, self.names, self.models)
        return table.wide_output({"weight": self.values.copy()})


def _unused(name: str, taken: list[str]) -> str:
    return _unused(f"table_{name}", taken) if name in taken else name


def _output(table: LongTable, layout: Mapping[str, list[int]], found: Mapping[str, Any]) -> Frame:
    """The library's `Combination` as a frame like the table."""
    dtype = np.float32 if table.has_float32_models else np.float64
    columns = dict(found["columns"])
    if not layout["model"]:
        return table.wide_output({name: np.asarray(its, dtype) for name, its in columns.items()})
    (model,), (value,) = layout["model"], layout["value"]
    values = columns.pop(next(iter(columns)))
    out = table.long_output(found["rows"], model, found["name"], value, values)
    for place, rows in found["blanks"].items():
        out = table.emptied(out, place, np.isin(np.arange(len(out)), rows))
    if columns:
        ends = {name: np.asarray(its, dtype) for name, its in columns.items()}
        return long_table(out, "output").wide_output(ends)
    if not len(found["levels"]):
        return out
    place, text = (
        (layout["output_type"][0], "quantile") if layout["output_type"] else (model, found["name"])
    )
    rows = np.arange(len(out))
    return long_table(out, "output").long_output(
        rows, place, text, layout["level"][0], found["levels"]
    )


class Combiner(FixedOptions):
    """Combines keyed forecasts, and learns from outcomes only once they were known.

    It takes frames of pandas, polars and Arrow, and answers in the kind and layout of the
    forecasts. The layouts of the hubverse and of Nixtla need no options. A call that raises an
    error changes nothing. It shares its files with ``bregot combine --state``.

    Args:
        rule: "auto" is a trimmed mean with learned weights; "median", "trimmed-mean" and "mean"
            learn nothing.
        trim: The share of the weight that a trimmed mean leaves out at each end.
        window: A task takes outcomes until so many origins, and so many of the times that are
            forecast, have followed its own time and the lag.
        lag: An outcome without ``as_of`` is known this long after its time. A number counts days,
            or the times' own unit if they are whole numbers.
        interval: One or more levels, such as 0.9. Each gives point forecasts a prediction interval,
            which learns from past errors to cover that share of the outcomes.
        calibrate: Widens or narrows combined quantiles, so that their central intervals cover as
            they should.
        name: The combination's model or column; by default "bregot-ensemble" or "bregot".
            Forecasts under this name are passed over.
        exclude: Models that are scored, but not combined.
        since: Forecasts of earlier origins are passed over.
        output_type: "quantile", "median" or "mean". A hub's other rows are passed over.
        time_format: As for ``strptime``, if times are texts in another form than ISO 8601.
        origin: The column that tells when a forecast was made, or "none" if each was made just
            before its time.
        time: The column of the time that it is for.
        series: The columns that tell series apart.
        model: The column of the model. Without it, each column that has no role is a model.
        value: The column of that model's value.
        level: The column of the quantile's level, from 0 to 1.
        horizon: The column by which the scores and the errors of intervals are grouped.
        outcome: The column of the outcome.
        outcome_time: The outcomes' column of times, if it is not named like ``time``.
        as_of: The column that tells when that version of the outcome became known.
        ignore: Columns that have no role.
        device: "cpu", "cuda", "cuda:N" or a `Context`.
    """

    __slots__ = (
        "__dict__",
        "__weakref__",
        "_context",
        "_core",
        "_files",
        "_lock",
        "_notes",
        "_options",
        "_weights",
    )

    def __init__(
        self,
        rule: str = "auto",
        *,
        trim: float = 0.25,
        window: int = 8,
        lag: float | datetime.timedelta | np.timedelta64 = 0,
        interval: Interval = None,
        calibrate: bool = False,
        name: str | None = None,
        exclude: Labels = (),
        since: str | int | datetime.date | np.datetime64 | None = None,
        output_type: str = "quantile",
        time_format: str | None = None,
        origin: Hashable = None,
        time: Hashable = None,
        series: Labels = (),
        model: Hashable = None,
        value: Hashable = None,
        level: Hashable = None,
        horizon: Hashable = None,
        outcome: Hashable = None,
        outcome_time: Hashable = None,
        as_of: Hashable = None,
        ignore: Labels = (),
        device: Device = "cpu",
    ) -> None:
        given = dict(locals())
        context = context_of(device)
        core = _core.Combiner.make(context._core)
        self._hold(core, context, {key: given[key] for key in core.options()})

    def _hold(self, core: _core.Combiner, context: Context, changes: Mapping[str, Any]) -> None:
        if unknown := changes.keys() - core.options().keys():
            raise TypeError(f"a Combiner has no option {min(unknown)!r}")
        core.set_options({key: _option(key, value) for key, value in changes.items()})
        self._core, self._context, self._options = core, context, core.options()
        self._lock = new_lock(self)
        self._notes: dict[str, list[str]] = {"observe": [], "combine": []}
        self._weights: _Weights | None = None
        self._files: dict[str, bytes] = {}  # The digest of each, as it was last loaded or saved.

    @property
    def context(self) -> Context:
        """Where it runs."""
        return self._context

    @property
    def options(self) -> dict[str, Any]:
        """A copy of its keywords but ``device``. An empty text or list stands for the default."""
        with self._lock:
            return self._core.options()

    @property
    def notes(self) -> tuple[str, ...]:
        """What the latest `observe` and the latest `combine` passed over or mended."""
        with self._lock:
            return tuple(dict.fromkeys(self._notes["observe"] + self._notes["combine"]))

    def _note(self, call: str, notes: list[str]) -> None:
        self._notes = self._notes | {call: notes}
        for note in notes:
            _log.info("%s", note)

    def observe(self, outcomes: Frame) -> None:
        """Takes outcomes and their revisions, of any date and in any order.

        Each teaches from the first origin at which it was known.
        """
        table = long_table(outcomes, "outcomes")
        if not (table.header or len(table)):  # As a frame is that was made of no records.
            return
        layout = table.layout(self._options, forecasts=False)

        def run() -> None:
            with self._lock:
                self._note("observe", table.read(layout, self._core.observe))

        abandonable(run, len(table) * len(table.header))

    def combine(self, forecasts: Frame) -> Frame:
        """Forecasts each origin in turn, after it has observed any outcomes in the frame.

        The latest origin may come again with other forecasts. Earlier ones get what was issued for
        them, and must not have changed.

        Returns:
            With a column of models, the rows of one new model. Otherwise the whole frame with the
            combination's columns. The ends of intervals are further rows if the frame has a column
            of levels, and otherwise further columns.
        """
        table = long_table(forecasts, "forecasts")
        layout = table.layout(self._options, forecasts=True)

        def run() -> dict[str, Any]:
            with self._lock:
                found: dict[str, Any] = table.read(layout, self._core.combine)
                self._weights = _Weights.of(table, layout, found["weights"])
                self._note("combine", found["notes"])
            return found

        found = abandonable(run, len(table) * len(table.header))
        return _output(table, layout, found)

    def weights(self) -> Frame:
        """Each awake model's share of the weight, by origin and series, in the latest `combine`.

        The frame is of that call's kind, and has its columns of the origin, the series and the
        model, and then ``weight``.
        """
        with self._lock:
            weights = self._weights
        if weights is None:
            raise ValueError("weights are those of the latest call of combine; there has been none")
        return weights.frame()

    def scores(self) -> CombinerScores:
        """The accuracy over all origins so far, beside that of the median, mean and each model."""
        with self._lock:
            return scores_of(self._core.scores())

    def report(
        self,
        path: Path | None = None,
        *,
        title: str = "",
        facts: Mapping[str, object] | None = None,
    ) -> str:
        """A self-contained HTML page about the latest `combine`, and the scores.

        It is also written to any ``path``. ``facts`` are shown under the title.
        """
        said = [(str(key), str(value)) for key, value in (facts or {}).items()]
        with self._lock:
            page = self._core.report({"title": title, "facts": said})
        if path is not None:
            _core.write_html(os.fsencode(path), page)
        return page

    def _checkpoint(self) -> _core.Checkpoint:
        with self._lock:
            return self._core.checkpoint()

    def save(self, path: Path) -> None:
        """Writes the state, from which ``bregot combine --state`` can go on too.

        After a failure or a kill, the file is the old or the new, whole. It is not replaced if
        another run has changed it since this job loaded or saved it.
        """
        with self._lock:
            saved, file = self._checkpoint(), os.path.realpath(path)
            write_checkpoint(saved, path, seen=self._files.get(file))
            self._files = self._files | {file: digest_of(saved)}

    @classmethod
    def load(cls, path: Path, *, device: Device = "cpu", **options: Any) -> Self:
        """Goes on from a file that Python, C++ or ``bregot combine`` wrote, on any device.

        It has the file's options but for those given. ``rule``, ``trim``, ``window``, ``lag``,
        ``interval`` and ``calibrate`` cannot change once it has been given any row.
        """
        self, context = cls.__new__(cls), context_of(device)
        saved = read_checkpoint(path)
        self._hold(_core.Combiner.resume(context._core, saved), context, options)
        self._files = {os.path.realpath(path): digest_of(saved)}
        return self

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return {
                "checkpoint": self._checkpoint().to_bytes(),
                "context": self._context,
                "files": self._files,
                "notes": self._notes,
                "weights": self._weights and tuple(self._weights),
                "attributes": vars(self),
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        saved, context = _core.Checkpoint.from_bytes(state["checkpoint"]), state["context"]
        self._hold(_core.Combiner.resume(context._core, saved), context, {})
        self._files, self._notes = state["files"], state["notes"]
        self._weights = state["weights"] and _Weights(*state["weights"])
        vars(self).update(state["attributes"])

    def __repr__(self) -> str:
        defaults = _core.Combiner.make(context_of("cpu")._core).options()
        changed = {key: value for key, value in self._options.items() if value != defaults[key]}
        device = None if self._context._index is None else self._context.device
        return shown("Combiner", **changed, device=device)
