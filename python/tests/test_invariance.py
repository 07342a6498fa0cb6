"""Neither the order of named columns or labelled rows, nor the units, changes a result."""

import bregot
import numpy as np
import pytest
from numpy.testing import assert_allclose

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

T, NAMES = 80, ["gam", "naive", "boosting", "network"]
KINDS = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "columns": dict,
    "rows": lambda data: pd.DataFrame(data).to_dict("records"),
}
RULES = pytest.mark.parametrize("rule", ["auto", "leader", "ml-poly", "boa", "fixed-share"])
SEEDS = pytest.mark.parametrize("seed", range(3))


def problem(seed):
    """Forecasts with sleepers, and targets with gaps."""
    random = np.random.default_rng(seed)
    y = 10 + np.cumsum(random.normal(size=T))
    x = y[:, None] + random.normal(random.normal(size=4), random.uniform(0.3, 2, 4), (T, 4))
    x[:, 1:][random.random((T, 3)) < 0.1] = np.nan
    y[random.random(T) < 0.1] = np.nan
    return random, x, y


def mixture(rule, **options):
    return bregot.Aggregator(NAMES, rule, loss="square", **options)


@RULES
@pytest.mark.parametrize("kind", KINDS)
def test_the_order_of_named_columns(rule, kind):
    random, x, y = problem(0)
    prior, awake = random.random(4), random.uniform(0.5, 1, x.shape)

    def shuffled(table):
        return {NAMES[i]: table[..., i] for i in random.permutation(4)}

    mix, plain = mixture(rule, prior=shuffled(prior)), mixture(rule, prior=prior)
    for rows in np.split(np.arange(T), 4):
        values, wakeful = (KINDS[kind](shuffled(table[rows])) for table in (x, awake))
        found = mix.replay(values, y[rows], awake=wakeful).forecasts
        assert_allclose(found, plain.replay(x[rows], y[rows], awake=awake[rows]).forecasts, 1e-9)


@RULES
@SEEDS
def test_the_order_of_the_learners(rule, seed):
    random, x, y = problem(seed)
    frame, weights = pd.DataFrame(x, columns=NAMES), []
    for order in (NAMES, random.permutation(NAMES)):
        mix = bregot.Aggregator(4, rule, loss="square")
        mix.replay(frame[order], y)
        weights.append(mix.weights()[NAMES])
    assert_allclose(*weights, 1e-6, 1e-9)


@RULES
@SEEDS
def test_the_order_of_dated_rows(rule, seed):
    random, x, y = problem(seed)
    days = pd.date_range("2024-01-01", periods=T)
    table, targets = pd.DataFrame(x, days, NAMES), pd.Series(y, days)
    found = mixture(rule).replay(*(one.iloc[random.permutation(T)] for one in (table, targets)))
    assert_allclose(found.forecasts[days], mixture(rule).replay(x, y).forecasts, 1e-9)


@RULES
def test_the_order_of_a_batchs_rows(rule):
    random, x, y = problem(0)
    shops = list("uvwxy")
    mix, plain = mixture(rule, batch=shops), mixture(rule, batch=5)
    for rows in np.split(np.arange(T), T // 5):
        table = pd.DataFrame(x[rows], shops, NAMES).iloc[random.permutation(5), ::-1]
        assert_allclose(mix.forecast(table)[shops], plain.forecast(x[rows]), 1e-9)
        mix.update(table, pd.Series(y[rows], shops).iloc[random.permutation(5)])
        plain.update(x[rows], y[rows])


@RULES
@SEEDS
@pytest.mark.parametrize("scale, origin", [(1000, 0), (1e-3, 0), (1.8, 32)])
def test_the_units_and_the_origin(rule, seed, scale, origin):
    _, x, y = problem(seed)
    expected = mixture(rule).replay(x, y, weights=True)
    found = mixture(rule).replay(x * scale + origin, y * scale + origin, weights=True)
    assert_allclose(found.weights, expected.weights, atol=1e-6)
    assert_allclose((found.forecasts - origin) / scale, expected.forecasts, atol=1e-6)


@SEEDS
def test_a_linear_model(seed):
    random, x, y = problem(seed)
    x, days = np.nan_to_num(x), pd.date_range("2024-01-01", periods=T)
    table = pd.DataFrame(x * [1, 1000, 1e-3, 1.8] + [5, 0, 0, 32], days, NAMES)
    table = table.iloc[random.permutation(T), random.permutation(4)]
    found = bregot.VariationalLinear(NAMES).replay(table, pd.Series(y, days)).mean
    assert_allclose(found[days], bregot.VariationalLinear(4).replay(x, y).mean, atol=1e-6)
