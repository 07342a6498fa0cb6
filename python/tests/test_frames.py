"""Frames of any library, and named tuples, give the numbers of plain arrays in the right order."""

import collections
import datetime
import decimal
import pickle

import bregot
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")
dd = pytest.importorskip("dask.dataframe")

X = np.random.default_rng(0).random((6, 3))
Y = X @ [0.7, 0.2, 0.1]
NAMES = ("a", "b", "c")
COST = np.array([[0, 1, 4], [3, 0, 2], [5, 6, 0.0]])
DAYS = [datetime.date(2024, 1, day) for day in range(1, 7)]


def named_tuples(data):
    row = collections.namedtuple("Row", data)
    return [row(*values) for values in zip(*data.values(), strict=True)]


FRAMES = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "arrow": pa.table,
    "batch": pa.record_batch,
    "dask": lambda data: dd.from_pandas(pd.DataFrame(data), npartitions=2),
}
TABLES = FRAMES | {
    "tuples": named_tuples,
    "tuple": lambda data: collections.namedtuple("Columns", data)(**data),
}


@pytest.fixture(params=FRAMES)
def frame(request):
    return FRAMES[request.param]


@pytest.fixture(params=TABLES)
def table(request):
    return TABLES[request.param]


def columns(order="abc", values=X):
    return {name: values[:, NAMES.index(name)].tolist() for name in order}


def mixture(learners=3, **options):
    return bregot.Aggregator(learners, bregot.Leader(rate=1), loss="square", **options)


def forecasts_of(model, *tables):
    trace = model.replay(*tables)
    return trace.mean if isinstance(trace, bregot.Prediction) else trace.forecasts


MODELS = pytest.mark.parametrize(
    "make",
    [
        mixture,
        lambda: bregot.Ensemble(bregot.LearnerSet.draws(5, 3), "leader"),
        lambda: bregot.VariationalLinear(3),
        lambda: bregot.Report(mixture()),
        lambda: bregot.FitReport(bregot.VariationalLinear(3)),
    ],
    ids=["aggregator", "ensemble", "linear", "report", "fit-report"],
)


@MODELS
def test_columns_are_matched_by_name(make, table):
    model, plain = make(), make()
    for order in ("abc", "cab"):
        found = forecasts_of(model, table(columns(order)), Y)
        assert_allclose(found, forecasts_of(plain, X, Y), 1e-12)
        assert type(found) is (pd.Series if table is pd.DataFrame else np.ndarray)
        model = pickle.loads(pickle.dumps(model))
    with pytest.raises(ValueError, match="it lacks 'c' and has the unknown 'z'"):
        model.replay(table(columns("ab") | {"z": Y}), Y)


def test_wakefulness_and_priors_are_matched(table):
    awake = (X > 0.3) * 0.5 + 0.5
    mix, plain = mixture(NAMES), mixture()
    found = mix.replay(table(columns("bca")), Y, awake=table(columns("cab", awake)), weights=True)
    assert_allclose(found.weights, plain.replay(X, Y, awake=awake, weights=True).weights, 1e-12)
    assert_allclose(mix.predict(table(columns("cab"))), plain.predict(X), 1e-12)
    batch = mixture(NAMES, prior=table(columns("cab")))
    assert_allclose(batch.weights(), X / X.sum(1, keepdims=True))


def test_the_oracle_names_its_learners(table):
    found = bregot.oracle(table(columns("cab")), Y, loss="square")
    assert found.best_name == "a"
    assert_allclose(found.weights, [0.1, 0.7, 0.2], atol=1e-4)


def test_coefficients_name_the_features(table):
    models = bregot.LearnerSet.linear(table(columns("cab")))
    assert_allclose(models.evaluate(table(columns("bca"))), X @ X.T)


def test_the_columns_of_a_cost_are_matched(frame):
    def played(cost):
        return bregot.Aggregator(NAMES, bregot.Transport(cost)).replay(X).mixture_loss

    cost, prior = frame(columns("cab", COST)), {"b": 0.3, "c": 0.6, "a": 0.1}
    assert_allclose(played(cost), played(COST))
    expected = bregot.transport_step(COST, X[0], [0.1, 0.3, 0.6]).weights
    assert_allclose(bregot.transport_step(cost, X[0], prior).weights, expected, atol=1e-8)
    points = bregot.Cost("squared", frame(columns()), frame(columns("cab")))
    assert points(0, 1) == pytest.approx(((X[0] - X[1]) ** 2).sum())


def test_the_normaliser_answers_in_the_order_of_the_scores(table):
    scores, reference = table(columns("cab")), table(columns("bca", X**2))
    expected = bregot.normalise(X, reference=X**2)[:, [2, 0, 1]]
    assert_allclose(bregot.normalise(scores, reference=reference), expected)
    assert_allclose(bregot.Normaliser(6, 3, reference=reference)(scores), expected)


def test_nulls_are_missing_values(table):
    data = {"a": [1, None, 3], "b": [None, 2.5, 2.0], "c": [True, False, True], "d": [None] * 3}
    plain = np.array(list(data.values()), float).T
    expected = forecasts_of(mixture(4), plain, Y[:3])
    assert_allclose(forecasts_of(mixture(4), table(data), Y[:3]), expected, 1e-12)


@pytest.mark.parametrize(
    "series", [pl.Series, pa.array, lambda y: pa.chunked_array([y[:2], y[2:]])]
)
def test_series_as_targets(series):
    mix, expected = mixture(), forecasts_of(mixture(), X, [*Y[:5], np.nan])
    assert_array_equal(forecasts_of(mix, X, series([*Y[:5].tolist(), None])), expected)
    assert mix.account().rounds == 5
    with pytest.raises(TypeError, match="targets: they must be real numbers"):
        mix.replay(X, series(DAYS))


def test_the_missing_value_of_pandas_in_any_container():
    holed = pd.DataFrame(columns()).astype(object)
    holed.iloc[1, 1] = pd.NA
    plain = X.copy()
    plain[1, 1] = np.nan
    expected = forecasts_of(mixture(), plain, [*Y[:5], np.nan])
    rows = list(holed.itertuples(index=False))
    for form in (holed, holed.to_numpy(), holed.to_dict("list"), holed.to_numpy().tolist(), rows):
        assert_allclose(forecasts_of(mixture(), form, [*Y[:5], pd.NA]), expected, 1e-12)
    assert mixture().forecast(holed.iloc[1]) == pytest.approx(np.nanmean(plain[1]))


@pytest.mark.parametrize(
    "column",
    [
        pl.Series([decimal.Decimal("1.5"), None]),
        pl.Series([1.5, None], dtype=pl.Float32),
        pa.array([decimal.Decimal("1.5"), None]),
        pa.array([1.5, None]).cast(pa.float16()),
        pa.array([1.5, None]).dictionary_encode(),
    ],
    ids=["decimal", "single", "arrow-decimal", "half", "dictionary"],
)
def test_other_kinds_of_number(column):
    make = pl.DataFrame if isinstance(column, pl.Series) else pa.table
    assert_allclose(mixture(2).predict(make({"a": column, "b": [0.5, 4.0]})), [1, 4])


@pytest.mark.parametrize(
    "other",
    [
        DAYS,
        [datetime.datetime(2024, 1, 1, hour, tzinfo=datetime.UTC) for hour in range(6)],
        [datetime.timedelta(days) for days in range(6)],
        [datetime.time(hour) for hour in range(6)],
        list("uvwxyz"),
        [[1.0, 2.0]] * 6,
    ],
    ids=["dates", "zoned", "durations", "times", "text", "lists"],
)
def test_a_column_that_is_no_forecast_is_named(frame, other):
    mix = mixture()
    with pytest.raises((TypeError, ValueError), match="values: the column 'ds' must be real"):
        mix.replay(frame(columns("ab") | {"ds": other}), Y)
    assert mix.names is None and mix.account().rounds == 0


def test_digits_as_text():
    data = {"a": ["1", "2"], "b": [3.0, 4.0]}
    assert_allclose(mixture(2).predict(pd.DataFrame(data)), [2, 3])
    for make in (pl.DataFrame, pa.table):
        with pytest.raises(ValueError, match="the column 'a' must be real numbers, not text"):
            mixture(2).predict(make(data))


def test_frames_in_a_list_are_refused(frame):
    with pytest.raises(TypeError, match="cannot be matched"):
        mixture(batch=6).predict([frame(columns())] * 2)


def test_the_rows_of_dask_are_matched_by_its_index():
    whole = pd.DataFrame(columns() | {"y": Y}, list("uvwxyz"))
    lazy, backwards = (dd.from_pandas(rows, 2, sort=False) for rows in (whole, whole[::-1]))
    expected = forecasts_of(mixture(), X, Y)
    for targets in (backwards["y"], whole["y"][::-1]):
        assert_allclose(forecasts_of(mixture(), lazy[list(NAMES)], targets), expected, 1e-12)
    normaliser = bregot.Normaliser(6, 3, reference=whole[list(NAMES)])
    weights, constants = normaliser.solve(backwards[list(NAMES)])
    expected = normaliser.solve(X)
    assert_allclose(weights, expected[0][::-1])
    assert_allclose(constants, expected[1][::-1])


def test_the_default_names_of_polars_are_positions():
    unnamed, prior = pl.DataFrame(X), [0.7, 0.2, 0.1]
    assert_allclose(mixture(NAMES, prior=prior).predict(unnamed), Y)
    mix = mixture(prior=prior)
    assert_allclose(mix.predict(unnamed[:, [2, 0, 1]]), Y)
    mix.replay(unnamed, Y)
    assert mix.names is None
    assert_allclose(mixture(unnamed.columns[::-1], prior=prior[::-1]).predict(unnamed), Y)


def test_a_named_tuple_is_a_labelled_row():
    (row,) = named_tuples({"c": [1.0], "a": [7.0], "b": [2.0]})
    mix = mixture(NAMES, prior=row)
    assert_allclose(mix.weights(), [0.7, 0.2, 0.1])
    assert mix.forecast(row) == pytest.approx(5.4)
    assert_array_equal(bregot.tradeoff_prior({"a": 0, "b": 0, "c": 0}, row, 1), [0, 0, 1])
    costs = (bregot.Cost("increase", criteria) for criteria in (row, [7, 2, 1]))
    assert_allclose(
        *(bregot.Aggregator(NAMES, bregot.Transport(c)).replay(X).mixture_loss for c in costs)
    )
    mixed = named_tuples(columns("abc"))[:3] + named_tuples(columns("cab"))[3:]
    assert_allclose(mix.predict(mixed), Y)
    for rows in ([row, X[0]], [X[0], row]):
        with pytest.raises(TypeError, match="all of its rows must be named tuples"):
            mix.predict(rows)


def test_renamed_fields_are_positions():
    names, prior = ["model a", "b", "c"], [0.7, 0.2, 0.1]
    whole = pd.DataFrame(X, columns=names)
    mix = mixture(names, prior=prior)
    row = next(whole[["model a", "c", "b"]].itertuples(index=False))
    assert mix.forecast(row) == pytest.approx(Y[0])
    with pytest.raises(ValueError, match="lacks 'model a'"):
        mix.forecast(next(whole[["b", "model a", "c"]].itertuples(index=False)))
    nameless = mixture(prior=prior)
    assert_allclose(nameless.predict(list(whole.itertuples(index=False))), Y)


def test_scikit_learn(frame):
    estimator = pytest.importorskip("bregot.sklearn").AggregatorRegressor
    data, plain = columns(), X.copy()
    data["b"][1], plain[1, 1] = pd.NA if frame is pd.DataFrame else None, np.nan
    fitted = estimator().fit(frame(data), Y)
    assert fitted.model_.names == NAMES
    assert_allclose(fitted.predict(frame(data)), estimator().fit(plain, Y).predict(plain), 1e-12)
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(frame(columns("cab")))
    with pytest.raises((TypeError, ValueError), match="the column 'ds' must be real"):
        estimator().fit(frame(columns() | {"ds": DAYS}), Y)


def test_distributed(table):
    replay = pytest.importorskip("bregot.distributed").replay
    runs = replay(mixture(NAMES), {order: table(columns(order)) for order in ("abc", "cab")}, Y)
    for run in runs.values():
        assert_allclose(run.trace.forecasts, forecasts_of(mixture(), X, Y), 1e-12)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_booleans_with_nulls(make):
    assert_allclose(mixture(2).predict(make({"a": [True, None], "b": [0, 4]})), [0.5, 4])


def test_integers_too_wide_for_numpy():
    wide = pl.DataFrame({"a": [2**70, None], "b": [0, 4]}, {"a": pl.Int128, "b": pl.Int8})
    assert_allclose(mixture(2).predict(wide), [2.0**69, 4])
