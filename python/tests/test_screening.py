"""Data frames that hold ids or codes for missing values, and the names of series."""

import pickle

import bregot
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from bregot.sklearn import AggregatorRegressor, VariationalRegressor
from numpy.testing import assert_array_equal

LIBRARIES = [pd.DataFrame, pl.DataFrame, pa.table]


def forecasts(rows=60):
    rng = np.random.default_rng(15)
    y = 50 + 5 * rng.normal(size=rows)
    return {"a": y + rng.normal(size=rows), "b": y + 2 * rng.normal(size=rows)}, y


def combiners(count):
    return [
        bregot.Aggregator(count, loss="square").replay,
        lambda frame, y: bregot.oracle(frame, y, loss="square"),
        AggregatorRegressor().fit,
    ]


@pytest.mark.parametrize("frame_of", LIBRARIES)
def test_a_code_is_refused_by_every_learner(frame_of):
    columns, y = forecasts(3000)
    columns["b"][2900] = -999
    others = [
        bregot.SeriesBatch(["a", "b"], loss="square").replay,
        bregot.VariationalLinear(2).replay,
        VariationalRegressor().fit,
    ]
    for learn in [*combiners(2), *others]:
        with pytest.raises(ValueError, match=r"'b' has -999 in row 2900.*NaN.*to_numpy"):
            learn(frame_of(columns), y)


def test_a_refused_frame_teaches_nothing_and_its_array_is_taken():
    columns, y = forecasts()
    y[0] = 9999
    frame, mix = pd.DataFrame(columns), bregot.Aggregator(2, loss="square", dtype="float32")
    with pytest.raises(ValueError, match="the target has 9999 in row 0"):
        mix.replay(frame, y)
    assert (mix.account().rounds, mix.names) == (0, None)
    mix.replay(frame.to_numpy(), y)
    assert mix.account().rounds == 60


def test_a_sleepers_placeholder_is_no_code():
    columns, y = forecasts()
    frame = pd.DataFrame(columns)
    frame.loc[5, "a"] = np.nan
    one, other = (bregot.Aggregator(2, loss="square") for _ in range(2))
    one.replay(frame, y, awake=frame.notna())
    other.replay(frame.fillna(-999), y, awake=frame.notna())
    assert_array_equal(one.weights(), other.weights())


@pytest.mark.parametrize("frame_of", LIBRARIES)
def test_a_key_is_no_learner(frame_of):
    columns, y = forecasts()
    columns["when"] = 202001 + np.arange(60) // 12 * 100 + np.arange(60) % 12
    for learn in [*combiners(3), bregot.Aggregator(list(columns), loss="square").replay]:
        with pytest.raises(ValueError, match=r"'when' seems to be no learner.*to_numpy"):
            learn(frame_of(columns), y)


def test_a_doubtful_column_is_a_learner_once_it_is_named_or_learned():
    columns, y = forecasts()
    frame = pd.DataFrame(columns | {"k": 900})
    with pytest.raises(ValueError, match="'k' seems to be no learner"):
        bregot.Aggregator(3, loss="square").replay(frame, y)
    mix = bregot.Aggregator(frame.columns, loss="square")
    mix.replay(frame, y)
    mix.replay(frame.assign(k=np.arange(60)), y)
    assert mix.account().rounds == 120


def test_a_number_is_one_series_in_any_type():
    shops = bregot.SeriesBatch(2)
    shops.replay(np.ones((2, 2)), series=[1, "2"])
    shops = pickle.loads(pickle.dumps(shops))
    shops.replay(np.ones((3, 2)), series=[1.0, "1", np.float32(2)])
    assert {name: account.rounds for name, account in shops.accounts().items()} == {"1": 3, "2": 2}


def test_names_that_differ_in_case_are_refused_before_any_row():
    shops, names = bregot.SeriesBatch(2), ["north"] * 99_999 + ["North "]
    with pytest.raises(ValueError, match=r"'north' and 'North '.*exact_names=True"):
        shops.replay(np.ones((100_000, 2)), series=names)
    assert shops.series == ()
    shops.replay(np.ones((2, 2)), series=names[-2:], exact_names=True)
    assert shops.series == ("north", "North ")
