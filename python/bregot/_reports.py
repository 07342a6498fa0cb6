"""One self-contained HTML page about a run."""

import contextlib
import html
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from . import _core
from ._accounts import Trace
from ._aggregator import Aggregator
from ._batches import UNBATCHED, Problems
from ._call import vector
from ._errors import DataError
from ._files import Path
from ._libraries import Array
from ._names import Names
from ._options import FixedOptions
from ._stateful import Learner, Native
from ._variational import Prediction, VariationalLinear


def _texts(names: Names) -> list[str]:
    return [str(name) for name in names.labels or ()]


def framed_page(page: str) -> str:
    """For a notebook, whose styles the frame keeps apart from the page's."""
    frame = 'style="width: 100%; height: 48em; border: 0"'
    return f'<iframe {frame} srcdoc="{html.escape(page)}"></iframe>'


class _Page(FixedOptions):
    _model: Learner

    def _begin(
        self,
        title: str,
        facts: Mapping[str, object] | None,
        runs: Sequence[str] | None,
        **text: str,
    ) -> None:
        self._facts = {str(key): str(value) for key, value in (facts or {}).items()}
        self._words = {"title": title, **text}
        self._runs = [] if runs is None else [str(run) for run in runs]
        if runs is not None and len(self._runs) != (self._model.batch or 1):
            raise ValueError(f"runs: there are {len(runs)} for {self._model.batch or 1} problems")
        self._made: Native = None

    def _text(self, counted: str, rounds: int) -> dict[str, object]:
        said = {counted: f"{self._model._size:,}", "Rounds": f"{rounds:,}"}
        said |= {key.title(): self._model._facts.get(key) or "" for key in ("rule", "loss")}
        facts = [(key, value) for key, value in (said | self._facts).items() if value]
        return {**self._words, "facts": facts}

    def _make(self, names: Names) -> Native:
        raise NotImplementedError

    def _history(self) -> bytes:
        raise NotImplementedError

    def _follow(self) -> None:
        """For a model that can grow."""

    def _core(self, names: Names, problems: Problems = UNBATCHED) -> Native:
        """Made by the first replay, since its table may bring the names."""
        if self._made is None:
            self._runs = self._runs or _texts(problems.names)
            self._made = self._make(names)
        return self._made

    def _load(self, history: bytes) -> None:
        self._made = None
        self._core(self._model._names).load(history)

    @contextlib.contextmanager
    def _recording(self) -> Iterator[None]:
        """A table that is refused gives no names and no history."""
        with self._model._lock:
            self._follow()
            made, runs = self._made, self._runs
            try:
                yield
            except ValueError as error:
                if not isinstance(error, DataError):
                    self._made, self._runs = made, runs
                raise

    def _shown(self) -> Native:
        self._follow()
        return self._make(self._model._names) if self._made is None else self._made

    def html(self) -> str:
        """The page as things stand. More rounds may follow."""
        raise NotImplementedError

    def write_html(self, path: Path) -> None:
        """Writes the page. If ``path`` is a checkpoint, that is a ValueError."""
        _core.write_html(os.fsencode(path), self.html())

    def _repr_html_(self) -> str:
        return framed_page(self.html())

    def __getstate__(self) -> dict[str, Any]:
        with self._model._lock:
            self._follow()
            return vars(self) | {"_made": None if self._made is None else self._history()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _made=None)
        if state["_made"] is not None:
            self._load(state["_made"])

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._model!r})"


class Report(_Page):
    """Records an aggregator's history for a page, in memory that does not grow with the rounds.

    A notebook shows the page. A pickled report holds its aggregator and its history.

    Args:
        aggregator: Totals count from its first round, and charts from the first recorded.
        title: The page's.
        facts: Shown under the title.
        criterion: What the criteria measure, such as "joules".
        runs: A name for each problem of a batch; by default its label.
    """

    _model: Aggregator

    def __init__(
        self,
        aggregator: Aggregator,
        *,
        title: str = "",
        facts: Mapping[str, object] | None = None,
        criterion: str = "",
        runs: Sequence[str] | None = None,
    ) -> None:
        if not isinstance(aggregator, Aggregator):
            raise TypeError(f"a Report is of an Aggregator, not a {type(aggregator).__name__}")
        self._model = aggregator
        self._begin(title, facts, runs, criterion=criterion)

    @property
    def aggregator(self) -> Aggregator:
        """The one that it records."""
        return self._model

    def _make(self, names: Names) -> _core.Report:
        facts = self._model._facts
        lists = {
            key: vector(facts.get(key), key)
            for key in ("criteria", "budget", "levels", "intervals")
        }
        options = facts | lists | {"batch": self._model.batch}
        return _core.Report.make(options, _texts(names), self._runs)

    def _follow(self) -> None:
        """Takes up the learners and problems that the aggregator has gained."""
        model = self._model
        if self._runs:
            places = range(len(self._runs), model.batch or 1)
            labels = _texts(model._match_problems().names)
            self._runs = self._runs + [labels[b] if labels else f"run {b + 1}" for b in places]
        if self._made is not None:
            self._made.follow(model._core, _texts(model._names), self._runs)

    def _history(self) -> bytes:
        saved: bytes = self._made.save(self._model._core)
        return saved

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
        """In place of `Aggregator.replay`. A DataFrame's index labels the charts."""
        with self._recording():
            return self._model._replay(
                self._core, values, targets, awake, drawn, lengths, weights, draws
            )

    def html(self) -> str:
        """The page as things stand. More rounds may follow."""
        with self._model._lock:
            text = self._text("Learners", max(one.rounds for one in self._model.accounts()))
            page: str = self._shown().html(self._model._core, text)
        return page


class FitReport(_Page):
    """The same for a linear model: its loss curves and its posterior."""

    _model: VariationalLinear

    def __init__(
        self,
        model: VariationalLinear,
        *,
        title: str = "",
        facts: Mapping[str, object] | None = None,
        runs: Sequence[str] | None = None,
    ) -> None:
        if not isinstance(model, VariationalLinear):
            raise TypeError(f"a FitReport is of a VariationalLinear, not a {type(model).__name__}")
        self._model = model
        self._begin(title, facts, runs)

    @property
    def model(self) -> VariationalLinear:
        """The one that it records."""
        return self._model

    def _make(self, names: Names) -> _core.FitReport:
        numbered = [f"run {problem + 1}" for problem in range(self._model.batch or 0)]
        return _core.FitReport.make(self._runs or numbered or ["model"])

    def _history(self) -> bytes:
        saved: bytes = self._made.save()
        return saved

    def replay(self, features: Array, targets: Array) -> Prediction:
        """In place of `VariationalLinear.replay`."""
        if targets is None:
            raise ValueError("targets: they are missing")
        with self._recording():
            return self._model._table(self._core, features, targets)

    def html(self) -> str:
        """The page as things stand. More rounds may follow."""
        with self._model._lock:
            text = self._text("Features", self._model.account().rounds)
            page: str = self._shown().html(self._model._core, _texts(self._model._names), text)
        return page
