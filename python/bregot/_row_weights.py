"""scikit-learn's ``sample_weight``, for estimators that learn in one pass. Needs scikit-learn."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from ._libraries import Array, Host

_MOST_COPIES = 16  # Of the mean row.


def checked_weights(given: Array, rows: int) -> Host:
    """One for each row, from None, one number or a list."""
    weights = np.asarray(1 if given is None else given, dtype=float)
    if weights.shape not in ((), (rows,)):
        raise ValueError(f"sample_weight: its shape is {weights.shape}, but there are {rows} rows")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight: weights must be finite, and not negative")
    return np.broadcast_to(weights, rows)


def in_random_order(X: Array, y: Host, weights: Host, random_state: Any) -> tuple[Host, Host]:
    """The rows to learn from, in their order, and their weights.

    A row of weight 3 comes three times, and the order depends on what the rows hold and not on
    where they stand. So a weighted table gives the same model as one that repeats its rows.
    """
    copies = np.ceil(weights / max(weights.mean() / _MOST_COPIES, 1)).astype(int)
    rows = np.repeat(np.arange(len(y)), copies)
    rows = rows[np.lexsort((y[rows], _distances(X, copies)[rows]))]
    rows = check_random_state(random_state).permutation(rows)
    return rows, weights[rows] / copies[rows]


def _distances(X: Array, copies: Host) -> Host:
    """A size for each row that neither the units nor the order of the columns change."""
    if isinstance(X, np.ndarray):
        known = ~np.isnan(X)
        lowest = np.fmin.reduce(X[copies > 0])
        X = np.nan_to_num(X - lowest)
        X = known * (X - copies @ X / np.maximum(copies @ known, 1))
    totals = abs(X).T @ copies
    sizes = abs(X) @ np.divide(1, totals, out=np.zeros_like(totals), where=totals > 0)
    # So that rows of the same size tie, whatever the rounding.
    return np.asarray(sizes, dtype=np.float32)
