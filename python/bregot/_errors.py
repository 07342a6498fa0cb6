"""Bad data, and the errors that have no built-in class."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

OnBadData: TypeAlias = Literal["raise", "record"]


@dataclass(frozen=True)
class Status:
    """The first bad datum that one problem met since its status was last cleared."""

    problem: int
    """The place in the batch; for the normaliser, the row."""
    round: int
    """From 0, skipped rounds included; for a solver, the call."""
    learner: int
    """The learner or feature that caused it, from 0; -1 if there is no single one."""
    count: int
    """How often this problem met bad data."""
    value: float
    """The offending number."""
    cause: str
    """The rule that it broke, such as ``"target"`` or ``"unconverged"``."""
    reason: str
    """The same in a sentence."""


class DataError(ValueError):
    """Some problems met bad data, or did not converge. The message says what else was learned."""

    statuses: tuple[Status, ...]
    """One for each such problem, earliest round first."""
    rows: tuple[int, ...] = ()
    """From a `SeriesBatch`: for each status, its row in the call, from 0."""
    trace: Any = None
    """From a replay, what it would have returned."""

    def __init__(self, message: str, statuses: Iterable[Status] = ()) -> None:
        super().__init__(message)
        self.statuses = tuple(statuses)

    def saying(self, sentence: str) -> Self:
        """The same error, with one more sentence."""
        self.args = (f"{self}. {sentence}",)
        return self

    def __reduce__(self) -> tuple[type[Self], tuple[str, tuple[Status, ...]], dict[str, object]]:
        return type(self), (str(self), self.statuses), vars(self)


class BudgetExhausted(RuntimeError):
    """No allowed model fits in what is left of a router's ``total``. Nothing has changed."""


class CheckpointError(ValueError):
    """A checkpoint that is damaged, is from a newer release, or cannot be written."""


class UnwritableError(CheckpointError, OSError):
    """So that a failed save can be caught as any other file's."""
