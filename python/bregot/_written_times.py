"""The times of an index that pandas has left as text or numbers, such as 01.03.2024 or 2024Q1."""

import re
import warnings

import numpy as np

from ._forks import imported
from ._tables import Axis, Host

_PERIOD = r"^(\d{4})[- ]?[QWM](\d\d?)$"
_UNIT_OF_TIME = re.compile(r"(?i)(\w+_)?(year|quarter|month|week|day|date|period|time(stamp)?)")


def written_times(index: Axis) -> Host | None:
    """A number for each row that rises with its time; None if the first level tells none."""
    labels = index.get_level_values(0)
    if len(labels) < 2 or labels.hasnans:
        return None
    if labels.dtype.kind in "iufm":
        # Other numbers are as often ids, or the row numbers of a table that was sorted on purpose.
        named = labels.dtype.kind == "m" or _UNIT_OF_TIME.fullmatch(str(labels.name))
        return labels.factorize(sort=True)[0] if named and index.is_monotonic_decreasing else None
    if not isinstance(labels[0], str) or not re.search(r"\d{4}", labels[0]):
        return None
    if re.match(_PERIOD, labels[0]):
        parts = labels.str.extract(_PERIOD).to_numpy(float, na_value=np.nan)
        return None if np.isnan(parts).any() else np.asarray(parts @ [100, 1])
    return _likeliest(_readings(labels))


def _readings(labels: Axis) -> list[Host]:
    """With the month first and with the day first, as far as each suits all labels."""
    pd = imported("pandas")
    guess = imported("pandas._libs.tslibs.parsing").guess_datetime_format  # Public from 2.2 on.
    with warnings.catch_warnings(action="ignore"):  # That the guess is not in the order asked for.
        forms = {guess(labels[0], first) for first in (False, True)}
    dates = [
        pd.to_datetime(labels.to_numpy(object), format=form, utc=True, errors="coerce")
        for form in forms
        if form and "%Y" in form and not form.startswith("%Y%d") and form != "%Y"
    ]
    return [times.asi8 for times in dates if not times.hasnans]


def _likeliest(readings: list[Host]) -> Host | None:
    for direction in (1, -1):
        for times in readings:
            if (direction * np.diff(times) >= 0).all():
                return times
    if len({times.argsort(kind="stable").tobytes() for times in readings}) > 1:
        raise ValueError(
            "the dates of the index are out of order, and none shows whether the day or the month "
            "comes first; convert them with pandas.to_datetime"
        )
    return readings[0] if readings else None
