"""What `RouteLog.evaluate` and `RouteTable.evaluate` find."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from . import _core
from ._files import Path
from ._forks import imported
from ._reports import framed_page
from ._tables import Host
from ._times import in_table_order


class RouteEstimate(NamedTuple):
    """A mean over the requests, with its interval."""

    value: float
    """NaN if the data cannot support one. The interval holds even then."""
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class RouteOutcome:
    """How one way of choosing models does. The fields from ``budget`` on are only a router's."""

    loss: RouteEstimate
    spend: RouteEstimate
    effective_rows: float
    """The loss is about as well known as if so many of its own requests had been judged."""
    unsupported: float
    """The share of its choices that the data demonstrably have no losses for."""
    warning: str
    """Why to take care, or why there is no value; or empty."""
    budget: float | None = None
    best_mixture: float | None = None
    """For a table, the least loss of fixed weights within the budget."""
    shares: dict[str, float] | None = field(default=None, repr=False)
    """Each model's mean probability."""
    drawn: Host | None = field(default=None, repr=False)
    """With ``trace``, the index of the model that it drew for each row,"""
    probabilities: Host | None = field(default=None, repr=False)
    """and every model's chance there."""


@dataclass(frozen=True, eq=False)
class RouteEvaluation:
    """Loss and spend under several budgets. A notebook shows its page."""

    requests: int
    losses: int
    """How many are known."""
    level: float
    budgets: tuple[RouteOutcome, ...]
    """A router under each."""
    models: dict[str, RouteOutcome] = field(repr=False)
    """Each one alone, on all requests."""
    logged: RouteOutcome | None
    """For a log, the policy that made it."""
    _page: str = field(repr=False)

    def to_pandas(self) -> Any:
        """A row for each budget."""
        last = "best_mixture" if self.logged is None else "warning"
        columns = [f"{what}{end}" for what in ("loss", "spend") for end in ("", "_low", "_high")]
        rows = [
            (it.budget, *it.loss, *it.spend, it.effective_rows, getattr(it, last))
            for it in self.budgets
        ]
        frame = imported("pandas").DataFrame(
            rows, columns=["budget", *columns, "effective_rows", last]
        )
        return frame.set_index("budget")

    def html(self) -> str:
        """A self-contained page that draws loss against cost."""
        return self._page

    def write_html(self, path: Path) -> None:
        """Writes the page. If ``path`` is a checkpoint, that is a ValueError."""
        _core.write_html(os.fsencode(path), self._page)

    def _repr_html_(self) -> str:
        return framed_page(self._page)


def evaluation_of(
    fields: dict[str, Any], names: Sequence[str], order: Host | None
) -> RouteEvaluation:
    """``order`` is that in which the library took the caller's rows."""

    def outcome(its: dict[str, Any]) -> RouteOutcome:
        its |= {key: RouteEstimate(*its[key]) for key in ("loss", "spend")}
        if "budget" in its:
            its["shares"] = dict(zip(names, its["shares"], strict=True))
            trace = [its.pop("drawn"), its.pop("probabilities").reshape(-1, len(names))]
            if len(trace[0]):
                its["drawn"], its["probabilities"] = in_table_order(trace, order)
        return RouteOutcome(**its)

    return RouteEvaluation(
        fields["requests"],
        fields["losses"],
        fields["level"],
        tuple(map(outcome, fields["budgets"])),
        dict(zip(names, map(outcome, fields["models"]), strict=True)),
        fields["logged"] and outcome(fields["logged"]),
        fields["page"],
    )
