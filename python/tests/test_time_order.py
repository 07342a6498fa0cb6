"""Dated rows are learned from the earliest, and their results come in the table's order."""

import bregot
import numpy as np
import pytest
from bregot import _interrupts
from numpy.testing import assert_allclose, assert_array_equal

pd = pytest.importorskip("pandas")

T = 40
RANDOM = np.random.default_rng(0)
Y = RANDOM.random(T)
# The first learner is good until half time, and the second from then on.
X = Y[:, None] + np.where(np.arange(T)[:, None] < T // 2, [0.01, 1], [1, 0.01])
DAYS = pd.date_range("2024-12-20", periods=T)
SHUFFLED = RANDOM.permutation(T)
INDICES = {
    "datetimes": DAYS,
    "zoned": DAYS.tz_localize("Europe/Oslo"),
    "periods": pd.period_range("2023-11", periods=T, freq="M"),
    "dates": pd.Index(DAYS.date),
    "text": DAYS.strftime("%Y-%m-%d"),
    "months": pd.period_range("2023-11", periods=T, freq="M").astype(str),
    "offsets": pd.Index(
        t.isoformat() for t in pd.date_range("2024-10-27", periods=T, freq="15min", tz="CET")
    ),
    "month first": DAYS.strftime("%m/%d/%Y"),
    "day first": DAYS.strftime("%d.%m.%Y"),
    "month names": DAYS.strftime("%d %b %Y"),
    "digits": DAYS.strftime("%Y%m%d"),
    "quarters": pd.period_range("2014Q3", periods=T, freq="Q").astype(str),
    "weeks": pd.date_range("2024-10-07", periods=T, freq="7D").strftime("%G-W%V"),
    "categories": pd.CategoricalIndex(DAYS),
    "levels": pd.MultiIndex.from_arrays([["north"] * T, DAYS]),
}
MODELS = pytest.mark.parametrize(
    "make",
    [
        lambda: bregot.Aggregator(2, loss="square"),
        lambda: bregot.Aggregator(2, "ml-poly", loss="square", delay=2, block=3),
        lambda: bregot.Ensemble(bregot.LearnerSet.draws(5, 2)),
        lambda: bregot.VariationalLinear(2),
        lambda: bregot.SeriesBatch(2, loss="square"),
    ],
    ids=["aggregator", "late", "ensemble", "linear", "series"],
)


def forecasts_of(model, *tables):
    trace = model.replay(*tables)
    return trace.mean if isinstance(trace, bregot.Prediction) else trace.forecasts


def mixture(**options):
    return bregot.Aggregator(2, loss="square", **options)


@pytest.mark.parametrize("kind", INDICES)
@pytest.mark.parametrize("rows", [np.arange(T)[::-1], SHUFFLED], ids=["falling", "shuffled"])
def test_every_kind_of_date(kind, rows):
    table = pd.DataFrame(X, INDICES[kind]).iloc[rows]
    mix, plain = (mixture(interval=[0.5, 0.9], debias=True) for _ in range(2))
    found = mix.replay(table, Y[rows], awake=X[rows] / 2, weights=True, draws=True)
    expected = plain.replay(X, Y, awake=X / 2, weights=True, draws=True)
    for field, values in vars(found).items():
        assert values.index.equals(table.index)
        assert_allclose(values, getattr(expected, field)[rows], 1e-12)
    assert_allclose(mix.weights(), plain.weights(), 1e-12)


@MODELS
def test_rows_without_a_target_at_the_top_are_pending(make):
    y = np.append(Y[:-3], [np.nan] * 3)
    expected = forecasts_of(make(), X, y)[::-1]
    table, targets = pd.DataFrame(X, DAYS), pd.Series(y, DAYS)
    assert_allclose(forecasts_of(make(), table[::-1], targets), expected, 1e-12)
    assert_allclose(forecasts_of(make(), X[::-1], targets[::-1]), expected, 1e-12)


def test_dask_and_arrow_dates():
    dd = pytest.importorskip("dask.dataframe")
    expected = forecasts_of(mixture(), X, Y)[::-1]
    lazy = dd.from_pandas(pd.DataFrame(X, DAYS)[::-1], 2, sort=False)
    arrow = pd.DataFrame(X, pd.Index(DAYS.date, dtype="date32[pyarrow]"))[::-1]
    for table in (lazy, arrow):
        assert_allclose(forecasts_of(mixture(), table, Y[::-1]), expected, 1e-12)


def test_equal_dates_keep_their_order():
    rows = np.arange(T).reshape(-1, 4)[::-1].ravel()
    table = pd.DataFrame(X, DAYS[: T // 4].repeat(4)).iloc[rows]
    expected = forecasts_of(mixture(), X, Y)
    assert_allclose(forecasts_of(mixture(), table, Y[rows]), expected[rows], 1e-12)
    hourly = pd.DataFrame(X, pd.MultiIndex.from_product([DAYS[: T // 4], range(4)]))[::-1]
    assert_allclose(forecasts_of(mixture(), hourly, Y[::-1]), expected[::-1], 1e-12)


@pytest.mark.parametrize("labels", [range(T, 0, -1), [str(2100 - t) for t in range(T)]])
def test_other_labels_give_no_order(labels):
    found = forecasts_of(mixture(), pd.DataFrame(X, labels), Y)
    assert_allclose(found, forecasts_of(mixture(), X, Y), 1e-12)


def test_a_row_without_a_date():
    table, mix = pd.DataFrame(X, DAYS.where(np.arange(T) != 5)), mixture()
    with pytest.raises(ValueError, match=r"do not rise, and row 34 .* has none"):
        mix.replay(table[::-1], Y)
    assert_allclose(forecasts_of(mix, table, Y), forecasts_of(mixture(), X, Y), 1e-12)


def test_drawn_values_and_sparse_rows():
    bandit, plain = (bregot.Aggregator(3, bandit=True) for _ in "ab")
    found = bandit.replay(drawn=pd.Series(Y, DAYS)[::-1], draws=True).draws
    assert_array_equal(found, plain.replay(drawn=Y, draws=True).draws[::-1])
    rows = pytest.importorskip("scipy.sparse").csr_array
    model, plain = (bregot.VariationalLinear(2, sparse_entries=2) for _ in "ab")
    found = forecasts_of(model, rows(X[::-1]), pd.Series(Y, DAYS)[::-1])
    assert_array_equal(found, forecasts_of(plain, rows(X), Y)[::-1])


@pytest.mark.parametrize(
    "make",
    [lambda: bregot.Report(mixture()), lambda: bregot.FitReport(bregot.VariationalLinear(2))],
)
def test_reports(make):
    table, targets, rising, falling = pd.DataFrame(X, DAYS), pd.Series(Y, DAYS), make(), make()
    rising.replay(table, targets)
    falling.replay(table[::-1], targets)
    assert falling.html() == rising.html() and "2025-01" in rising.html()


def test_the_path_of_the_oracle():
    table, y = pd.DataFrame(X, DAYS, ["old", "new"])[::-1], pd.Series(Y, DAYS).drop(DAYS[3])
    found = bregot.oracle(table, y.reindex(DAYS), loss="square", kind="path", switches=1)
    assert found.path == (bregot.Segment(0, 19, 0, "old"), bregot.Segment(19, 20, 1, "new"))
    assert list(table.index[[segment.first_row for segment in found.path]]) == [DAYS[0], DAYS[20]]
    assert found.forecasts.index.equals(table.index)
    assert_allclose(found.forecasts, (y + 0.01).reindex(table.index))


def test_ctrl_c_leaves_the_earliest_rounds(monkeypatch):
    cut = _interrupts.cut

    def interrupted(tables, first, end):
        if first > 0:
            raise KeyboardInterrupt
        return cut(tables, first, end)

    mix, plain = mixture(), mixture()
    plain.replay(X[:10], Y[:10])
    monkeypatch.setattr(_interrupts, "FIRST_TILE_CELLS", 20)
    monkeypatch.setattr(_interrupts, "cut", interrupted)
    with pytest.raises(KeyboardInterrupt):
        mix.replay(pd.DataFrame(X, DAYS)[::-1], Y[::-1])
    assert mix.account() == plain.account()


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize("dates", [list(DAYS.date), list(INDICES["offsets"])], ids=["days", "text"])
def test_named_series_follow_a_column_of_dates(library, dates):
    module = pytest.importorskip(library)
    make = module.table if library == "pyarrow" else module.DataFrame
    data = {"loaded": ["2025-03-01"] * T, "id": [f"1001-{t % 9}{t % 7}" for t in range(T)]}
    data |= {"date": dates, "shop": ["a", "b"] * (T // 2), "0": X[:, 0], "1": X[:, 1], "y": Y}

    def forecasts(rows):
        table = make({name: [column[row] for row in rows] for name, column in data.items()})
        return bregot.SeriesBatch(2, loss="square").replay(table, "y", series="shop").forecasts

    expected = bregot.SeriesBatch(2, loss="square").replay(X, Y, series=data["shop"]).forecasts
    for rows in (np.arange(T), SHUFFLED):
        assert_allclose(forecasts(rows), expected[rows], 1e-12)


def test_bad_data_of_named_series_is_called_by_its_row_in_the_table():
    table = pd.DataFrame(X, DAYS)[::-1].copy()
    table.iloc[3, 1] = np.inf
    with pytest.raises(bregot.DataError, match=r"row 3, .* All other rows were learned") as caught:
        bregot.SeriesBatch(2).replay(table)
    assert caught.value.rows == (3,)


def learned_by(index, rows):
    mix = bregot.Aggregator(2, loss="square")
    mix.replay(pd.DataFrame(X, index).iloc[rows], Y[rows])
    return np.asarray(mix.weights())


def test_falling_numbers_are_times_only_under_such_a_name():
    rising, falling = np.arange(T), np.arange(T)[::-1]
    wanted = learned_by(None, rising)
    months = pd.MultiIndex.from_product([range(2020, 2024), range(1, 11)], names=["Year", "m"])
    for index in (pd.Index(1980 + rising, name="year"), months, DAYS - DAYS[0]):
        assert_array_equal(learned_by(index, falling), wanted)
    for index in (None, pd.Index(1980 + rising, name="id"), [f"item {1980 + t}" for t in rising]):
        assert learned_by(index, falling).argmax() != wanted.argmax()


def test_shuffled_dates_that_read_both_ways_are_refused():
    index = [f"{1 + t % 8:02}/{1 + t // 8:02}/2024" for t in range(T)]
    with pytest.raises(ValueError, match="whether the day or the month"):
        learned_by(index, SHUFFLED)


def test_the_estimators_follow_the_dates():
    estimators = pytest.importorskip("bregot.sklearn")
    table, truth = pd.DataFrame(X, DAYS), pd.Series(Y, DAYS)
    rising = estimators.AggregatorRegressor().fit(table, truth)
    falling = estimators.AggregatorRegressor().fit(table[::-1], truth[::-1])
    assert_array_equal(falling.weights_, rising.weights_)
    assert_array_equal(falling.forecasts_, rising.forecasts_[::-1])

    weights = 1 + np.arange(T) % 3
    for kind, y, options in (
        (estimators.VariationalRegressor, truth, {}),
        (estimators.VariationalClassifier, truth > 0.5, {"classes": [False, True]}),
    ):
        wanted = kind("oga", shuffle=False).fit(table, y, weights).coef_
        turned = {"X": table[::-1], "y": y[::-1], "sample_weight": weights[::-1]}
        assert_array_equal(kind("oga", shuffle=False).fit(**turned).coef_, wanted)
        assert_array_equal(kind("oga").partial_fit(**turned, **options).coef_, wanted)
