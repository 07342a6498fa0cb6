"""Records and labelled arrays are matched by name, and outputs are written where they lie."""

import ctypes
import decimal
import sqlite3

import bregot
import numpy as np
import pytest
from bregot import _libraries
from numpy.testing import assert_allclose, assert_array_equal

pd = pytest.importorskip("pandas")

X = np.random.default_rng(0).random((6, 3))
Y = X @ [0.7, 0.2, 0.1]
FRAME = pd.DataFrame(X, columns=list("abc"))
TURNED = FRAME[list("cab")]


def mixture(**options):
    return bregot.Aggregator(list("abc"), "leader", loss="square", prior=[7, 2, 1], **options)


def database_rows(frame):
    connection = sqlite3.connect(":memory:")
    frame.to_sql("forecasts", connection, index=False)
    connection.row_factory = sqlite3.Row
    rows = connection.execute("select * from forecasts").fetchall()
    connection.close()
    return rows


RECORDS = {
    "structured": lambda frame: np.asarray(frame.to_records(index=False)),
    "recarray": lambda frame: frame.to_records(index=False),
    "rows of one": lambda frame: list(frame.to_records(index=False)),
    "dicts": lambda frame: frame.to_dict("records"),
    "database": database_rows,
}


@pytest.mark.parametrize("kind", RECORDS)
def test_records(kind):
    table, mix = RECORDS[kind](TURNED), mixture()
    assert_allclose(mix.predict(table), Y)
    assert mix.forecast(table[2]) == pytest.approx(Y[2])
    assert bregot.oracle(table, Y, loss="square").best_name == "a"
    with pytest.raises(ValueError, match="lacks 'c' and has the unknown 'z'"):
        mix.update(RECORDS[kind](FRAME.rename(columns={"c": "z"}))[0], 1.0)


def test_each_dict_has_its_own_order():
    rows = FRAME[:3].to_dict("records") + TURNED[3:].to_dict("records")
    assert_allclose(mixture().predict(rows), Y)
    with pytest.raises(ValueError, match="lacks 'c'"):
        mixture().predict([rows[0], {"a": 1, "b": 2}])


def test_a_wakefulness_without_labels_beside_other_orders_is_refused():
    awake = X > 0.2
    for model in (mixture(), bregot.SeriesBatch(list("abc"), loss="square")):
        with pytest.raises(ValueError, match="awake: it has no labels"):
            model.replay(TURNED, Y, awake=awake)
    assert_allclose(mixture().predict(FRAME, awake=awake), mixture().predict(X, awake=awake))


def test_a_field_of_dates_is_named():
    table = FRAME.assign(c=pd.date_range("2024-01-01", periods=6)).to_records(index=False)
    with pytest.raises(TypeError, match=r"values\['c'\]: they must be real numbers"):
        mixture().replay(table, Y)


def test_everything_that_means_missing():
    holed = X.copy()
    holed[1, 1] = np.nan
    expected = mixture().predict(holed)
    masked = np.ma.array(RECORDS["structured"](TURNED))
    masked["b"][1] = np.ma.masked
    tables = [masked, np.ma.array(X, mask=np.isnan(holed)), pd.DataFrame(holed).astype("category")]
    for mark in (None, pd.NA, pd.NaT, decimal.Decimal("NaN")):
        tables.append(TURNED.map(decimal.Decimal))
        tables[-1].loc[1, "b"] = mark
    for table in tables:
        assert_allclose(mixture().predict(table), expected)


def test_columns_of_dask_in_a_dict_are_matched_by_their_index():
    dd = pytest.importorskip("dask.dataframe")
    columns = {"c": FRAME["c"], "a": FRAME["a"][::-1], "b": FRAME["b"]}
    lazy = {name: dd.from_pandas(column, 2, sort=False) for name, column in columns.items()}
    assert_allclose(mixture().predict(lazy), Y)


def test_xarray():
    xr = pytest.importorskip("xarray")
    days = pd.date_range("2024-01-01", periods=6)
    array = xr.DataArray(TURNED.set_axis(days), dims=["day", "model"])[::-1]
    expected = mixture().replay(X, Y).forecasts[::-1]
    for table in (array, array.to_dataset("model")):
        found = mixture().replay(table, xr.DataArray(Y, {"day": days})).forecasts
        assert_allclose(found, expected)
    assert mixture().forecast(array[-1]) == pytest.approx(Y[0])
    mixture().update(array[0], xr.DataArray(1.0))
    cube = xr.concat([array, 2 * array], pd.Index(["Rome", "Oslo"], name="city"))
    cube = cube.transpose("day", "city", "model")
    mix = mixture(batch=["Oslo", "Rome"])
    assert_allclose(mix.replay(cube, Y[::-1]).forecasts[:, 0], expected)
    assert mix.account("Rome").forecast_loss < mix.account("Oslo").forecast_loss


def test_stumps_are_named_by_their_series():
    thresholds = pd.Series([0.0, 1.0], ["low", "high"])
    stumps = bregot.LearnerSet.stumps(1, [0, 0], thresholds)
    assert bregot.Ensemble(stumps, prior={"high": 0, "low": 1}).forecast([0.5]) == pytest.approx(1)


def test_an_output_is_written_where_it_lies():
    expected, normaliser = bregot.normalise(X), bregot.Normaliser(6, 3)
    out = np.ctypeslib.as_array((ctypes.c_double * 18)()).reshape(6, 3)
    assert normaliser(X, out=out) is out
    assert_array_equal(out, expected)
    shared = np.vstack([X, X[:1]])
    assert_array_equal(normaliser(shared[:6], out=shared[1:]), expected)
    unaligned = np.zeros(18 * 8 + 1, np.uint8)[1:].view(np.float64).reshape(6, 3)
    for other in (np.empty((6, 3), np.dtype(float).newbyteorder()), unaligned):
        with pytest.raises((TypeError, ValueError), match="out"):
            normaliser(X, out=other)


def test_dlpack_of_version_1_is_offered_first():
    class Older:
        def __dlpack__(self, *, stream):
            return stream

    class ReadOnly:
        def __dlpack__(self, *, stream, max_version=None):
            return np.broadcast_to(1.0, 3).__dlpack__(max_version=max_version)

    library = _libraries.Library(0)
    assert library.capsule(Older(), 7) == 7
    # The extension reads the capsule, and so finds that it is not for the CPU.
    with pytest.raises(ValueError, match="device memory"):
        mixture()._core.forecast(library.capsule(ReadOnly(), 1), None, None, True)
