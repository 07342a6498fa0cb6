"""Refuses a data frame that holds more than data: ids, dates, or codes for missing values.

The arrays are a frame's, once they are converted and matched. Those that the library will refuse
for their shapes are passed over. A plain array is never screened, which is how a caller insists.
"""

import numpy as np

from . import _core
from ._libraries import Array, Host
from ._names import Names, framed, is_frame

_SAMPLE_ROWS = 1000
_SAMPLE_CELLS = 1 << 16


def _shaped(array: Array, shape: tuple[int, ...]) -> Host | None:
    return array if isinstance(array, np.ndarray) and array.shape == shape else None


def _inputs(targets: Array) -> str:
    return "losses" if targets is None else "forecasts"


def refuse_codes(
    names: Names, values: Array, targets: Array, awake: Array = None, *, features: bool = False
) -> None:
    """Raises ValueError for a number such as -999 that seems to stand for a missing value."""
    wakeful = _shaped(awake, values.shape)
    if values.size == 0 or (awake is not None and wakeful is None):
        return
    inputs = "features" if features else _inputs(targets)
    codes = _core.missing_codes(inputs, values, _shaped(targets, values.shape[:1]), wakeful)
    if not codes:
        return
    value, column, row = codes[0]
    labels = names.axis(values.shape[1])
    where = f"the column {labels[column]!r}" if column < values.shape[1] else "the target"
    raise ValueError(
        f"{where} has {value:.15g} in row {row}, far from all other values, like a code for a "
        "missing value. If it is one, replace it by NaN; if it is real, give frame.to_numpy() "
        "in place of the frame"
    )


def refuse_keys(names: Names, values: Host, targets: Array, *, chosen: bool = False) -> None:
    """Raises ValueError for a column that is no learner, as its first rows show.

    If the caller has ``chosen`` the learners by name, a column in doubt is one.
    """
    count = values.shape[1]
    if names.labels is None or len(names.labels) != count or values.size == 0:
        return
    labels, roles = list(map(str, names.labels)), ["undecided"] * count
    sample = values[: min(_SAMPLE_ROWS, max(_SAMPLE_CELLS // count, 8))]
    if (truths := _shaped(targets, values.shape[:1])) is not None:
        sample = np.column_stack([sample, truths[: len(sample)]])
        labels, roles = [*labels, ""], [*roles, "target"]
    cells = sample.astype(np.float64, order="C").ravel()
    verdicts = _core.judge_columns(_inputs(targets), labels, roles, cells)
    refused = {"key", "bound"} if chosen else {"key", "bound", "undecided"}
    found = [
        (name, why) for name, (role, why) in zip(labels, verdicts, strict=True) if role in refused
    ]
    if not found:
        return
    (name, why), others = found[0], ", ".join(repr(name) for name, _ in found[1:6])
    raise ValueError(
        f"the column {name!r} seems to be no learner, as {why}{others and f'; so too {others}'}. "
        "Drop it from the frame; if it is a learner, give frame.to_numpy() in place of the frame"
    )


def screen_estimator_input(frame: Array, X: Array, y: Host, *, learners: bool, fresh: bool) -> None:
    """``X`` and ``y`` are what scikit-learn made of ``frame`` and its targets."""
    if not is_frame(frame := framed(frame, "X")) or not isinstance(X, np.ndarray):
        return
    names = Names.along(frame, -1)
    targets = y.astype(X.dtype) if y.dtype.kind in "iuf" else None
    refuse_codes(names, X, targets, features=not learners)
    if learners and fresh:
        refuse_keys(names, X, targets)
