"""The levels of prediction intervals: the library's rise, and results follow the caller's."""

import json
from collections.abc import Sequence
from typing import Self, TypeAlias

import numpy as np

from ._call import on_host, vector
from ._core import Checkpoint
from ._libraries import Array, Host

Interval: TypeAlias = float | Sequence[float] | Host | None

_NOTE = "python.interval"


class IntervalLevels:
    """The option ``interval``. One number gives results no axis for the levels, and a list does."""

    def __init__(self, interval: Interval = None) -> None:
        self.given: float | list[float] | None = None
        self.rising: Host | None = None
        self._places: Host | None = None  # Of the given among the rising; None if they are those.
        if interval is None:
            return
        levels = vector(interval, "interval")
        self.given = on_host(interval, "interval").tolist()
        self.rising, places = np.unique(levels, return_inverse=True)
        self._places = None if np.array_equal(self.rising, levels) else places

    @classmethod
    def stored(cls, saved: Checkpoint, rising: list[float] | None) -> Self:
        """As they were given, if the checkpoint's note says so."""
        try:
            noted = cls(json.loads(saved.note(_NOTE)))
        except (ValueError, TypeError):
            noted = cls()
        if noted.rising is not None and noted.rising.tolist() == rising:
            return noted
        return cls(rising[0] if rising and len(rising) == 1 else rising)

    def store(self, saved: Checkpoint) -> None:
        if self.given is not None:
            saved.set_note(_NOTE, json.dumps(self.given).encode())

    @property
    def axis(self) -> list[float] | None:
        """The labels of the results' last axis, if they have one for the levels."""
        return self.given if isinstance(self.given, list) else None

    @property
    def reordered(self) -> bool:
        return self._places is not None

    def shape(self, leading: tuple[int, ...]) -> tuple[int, ...]:
        """Of the ends that the library writes for forecasts of that shape."""
        return leading if self.rising is None or self.axis is None else (*leading, len(self.rising))

    def as_given(self, ends: Array) -> Array:
        return ends if ends is None or self._places is None else ends[..., self._places]

    def require(self, call: str) -> None:
        if self.given is None:
            raise ValueError(f"{call} needs the option interval, such as interval=0.9")
