"""Rows that are played or learned from in one call of the extension, against the general path."""

import bregot
import numpy as np
import pandas as pd
import pytest
from bregot import _core
from numpy.testing import assert_array_equal

NAMES = ["a", "b", "c"]
RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(12, 3)), RANDOM.normal(size=12)
X[4, 1] = np.nan

PLAIN = {
    "array": lambda x: x,
    "strided": lambda x: np.repeat(x, 2)[::2],
    "list": lambda x: x.tolist(),
    "tuple": lambda x: tuple(x.astype(float)),
    "integers": lambda x: [round(float(9 * x[0])), True, float(x[2])],
    "dict": lambda x: dict(zip(NAMES, x.tolist(), strict=True)),
    "series": lambda x: pd.Series(x, NAMES),
}
OTHERS = {
    "halves": lambda x: x.astype(np.float16),
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "masked": lambda x: np.ma.masked_array(x, [False, True, False]),
    "none": lambda x: [float(x[0]), None, float(x[2])],
    "huge": lambda x: [float(x[0]), float(x[1]), 2**53 + 1],
    "reversed dict": lambda x: dict(zip(NAMES[::-1], x.tolist(), strict=True)),
    "reversed series": lambda x: pd.Series(x, NAMES[::-1]),
    "nullable": lambda x: pd.Series(x, NAMES, "Float64"),
    "unlabelled series": pd.Series,
}
FORMS = PLAIN | OTHERS


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("learners", [NAMES, 3], ids=["named", "nameless"])
@pytest.mark.parametrize("form", FORMS)
def test_the_results_and_what_is_remembered(form, learners, dtype, monkeypatch):
    def run():
        mix, seen = bregot.Aggregator(learners, loss="square", interval=0.9, dtype=dtype), []
        for t, (x, y) in enumerate(zip(X.astype(dtype), Y, strict=True)):
            row = x if t % 5 == 3 else FORMS[form](x)
            played = mix.forecast(row), *mix.interval(row)
            mix.update(row, y)
            answers = mix.weights(), mix.draw(), mix.learner_losses()
            seen.append((played, mix.names, repr(mix.account()), [*map(type, played + answers)]))
        return seen

    found = run()
    for call in ("try_forecast", "try_interval", "try_update"):
        monkeypatch.setattr(_core.Aggregator, call, lambda *_: None)
    assert found == run()


@pytest.mark.parametrize("form", PLAIN)
def test_plain_rows_need_no_general_call(form, monkeypatch):
    mix, twin = (bregot.Aggregator(NAMES, loss="square") for _ in range(2))
    rows = [PLAIN[form](x) for x in X]
    for model in (mix, twin):
        model.update(rows[0], Y[0])
    twin.update(rows[1], Y[1])
    expected = twin.forecast(rows[2])
    monkeypatch.delattr(_core.Aggregator, "forecast")
    monkeypatch.delattr(_core.Aggregator, "update")
    mix.update(rows[1], Y[1])
    assert mix.forecast(rows[2]) == expected


@pytest.mark.parametrize("form", ["array", "list", "dict", "series"])
def test_bad_data_is_reported(form):
    mix, bad = bregot.Aggregator(NAMES, loss="square"), PLAIN[form](np.array([1, np.inf, 2]))
    mix.update(PLAIN[form](X[0]), Y[0])
    before = mix.weights()
    with pytest.raises(bregot.DataError, match="learner 1"):
        mix.forecast(bad)
    with pytest.raises(bregot.DataError, match="learner 1"):
        mix.update(bad, 1.0)
    mix.update(PLAIN[form](X[1]), np.nan)
    assert_array_equal(mix.weights(), before)
    assert (mix.account().rounds, mix.account().skipped_rounds) == (2, 1)


@pytest.mark.parametrize(
    "row", [[], [1.0, 2.0], [1.0, 2.0, 3j], [1.0, 2.0, "x"], {"a": 1.0}], ids=str
)
def test_wrong_rows_are_refused(row):
    mix = bregot.Aggregator(NAMES, loss="square")
    with pytest.raises((ValueError, TypeError), match="forecasts: "):
        mix.forecast(row)
    with pytest.raises((ValueError, TypeError), match="values: "):
        mix.update(row, 1.0)
    assert mix.account().rounds == 0
