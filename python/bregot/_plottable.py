"""The method ``plot``, which loads matplotlib only when it is called."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Plottable:
    def plot(
        self: Any,
        kind: Literal["weights", "forecasts", "losses", "budgets", "posterior"] | None = None,
        *,
        problem: Hashable = 0,
        top: int = 10,
        names: Sequence[Hashable] | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draws one picture with matplotlib, and returns its axes; see `bregot.plotting.plot`."""
        from .plotting import plot

        return plot(self, kind, problem=problem, top=top, names=names, ax=ax)
