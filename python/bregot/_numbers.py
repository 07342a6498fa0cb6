"""Single numbers, checked before the extension would refuse them with its own signature."""

import operator
from typing import Any


def integer(value: Any, name: str, *, bits: int = 64) -> int:
    try:
        found = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if found.bit_length() >= bits:
        raise ValueError(f"{name}: {found} is out of range")
    return found


def real(value: Any, name: str) -> float:
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)
