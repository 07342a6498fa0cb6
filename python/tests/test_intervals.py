"""Prediction intervals, the bias correction and calibrated quantiles."""

import copy
import dataclasses
import pickle

import bregot
import numpy as np
import pytest
from bregot import _ensemble, _interrupts
from numpy.testing import assert_allclose, assert_array_equal

pd = pytest.importorskip("pandas")

NAMES = ["a", "b", "c"]
FIELDS = ["forecasts", "lower", "upper", "corrections"]
BOTH = {"loss": "square", "interval": [0.8, 0.95], "debias": True}
LEVELS = {"levels": [0.1, 0.5, 0.9]}


def data(rounds=120, seed=0):
    """All learners share a bias and an error that lasts. The noise has a period of four."""
    random = np.random.default_rng(seed)
    y = np.cumsum(random.normal(size=rounds))
    shared = 2 + np.convolve(random.normal(size=rounds), 0.8 ** np.arange(20))[:rounds]
    shared += random.normal(size=rounds) * (np.arange(rounds) % 4)
    return (y + shared)[:, None] + random.normal(size=(rounds, 3)) * [0.3, 0.5, 1], y


X, Y = data()


def trained(rounds=100, **options):
    mix = bregot.Aggregator(NAMES, **options)
    mix.replay(X[:rounds], Y[:rounds])
    return mix


def assert_same(one, other):
    for field in FIELDS:
        assert_array_equal(getattr(one, field), getattr(other, field), field)


def test_the_account_is_that_of_the_trace():
    x, y = data(4000)
    mix = bregot.Aggregator(3, **BOTH)
    trace = mix.replay(x, y)
    account = mix.account()
    assert (trace.lower[0] == -np.inf).all() and (trace.upper[0] == np.inf).all()
    for k, (level, found) in enumerate(zip([0.8, 0.95], account.intervals, strict=True)):
        lower, upper, truth = trace.lower[1:, k], trace.upper[1:, k], y[1:]
        beyond = np.maximum(np.maximum(lower - truth, truth - upper), 0)
        width = np.mean(upper - lower)
        score = width + 2 * beyond.mean() / (1 - level)
        assert_allclose(
            dataclasses.astuple(found), [level, 3999, np.mean(beyond == 0), width, score]
        )
        assert account.coverage[level] == found.coverage == pytest.approx(level, abs=0.015)
    plain = bregot.Aggregator(3, loss="square").replay(x, y).forecasts
    assert_allclose(trace.forecasts - trace.corrections, plain, atol=1e-9)
    assert_allclose(account.uncorrected_loss, np.sum((plain - y) ** 2))
    assert_allclose(account.forecast_loss, np.sum((trace.forecasts - y) ** 2))
    assert account.forecast_loss < 0.7 * account.uncorrected_loss
    assert hash(account) == hash(mix.account())


def test_what_is_off_is_none():
    mix = bregot.Aggregator(3, loss="square")
    trace, account = mix.replay(X, Y), mix.account()
    assert trace.lower is trace.upper is trace.corrections is None
    assert account.coverage is account.intervals is None
    assert account.uncorrected_loss is account.calibrated is None


@pytest.mark.parametrize("make", [bregot.Aggregator, bregot.SeriesBatch])
def test_the_levels_keep_their_order_and_form(make, tmp_path):
    rising = make(3, loss="square", interval=[0.5, 0.8, 0.95]).replay(X, Y)
    for interval, places in [([0.95, 0.5, 0.8], [2, 0, 1]), ([0.5], [0]), (0.5, 0)]:
        model = make(3, loss="square", interval=interval)
        assert_array_equal(model.replay(X[:60], Y[:60]).lower, rising.lower[:60, places])
        model.save(tmp_path / "saved")
        twins = [make.load(tmp_path / "saved"), pickle.loads(pickle.dumps(model)), copy.copy(model)]
        for twin in twins:
            assert f"interval={interval}" in repr(twin)
            assert_array_equal(twin.replay(X[60:], Y[60:]).upper, rising.upper[60:, places])
    account = trained(loss="square", interval=(0.9, 0.5)).account()
    assert list(account.coverage) == [one.level for one in account.intervals] == [0.9, 0.5]
    assert trained(loss="square", interval=0.5).account().coverage == account.coverage[0.5]


@pytest.mark.parametrize("interval", [0.9, [0.95, 0.8]])
def test_single_rounds_are_the_replay(interval):
    options = BOTH | {"interval": interval}
    trace, mix = bregot.Aggregator(3, **options).replay(X, Y), bregot.Aggregator(3, **options)
    for t, (x, y) in enumerate(zip(X, Y, strict=True)):
        assert mix.forecast(x) == trace.forecasts[t]
        assert_array_equal(mix.interval(x), (trace.lower[t], trace.upper[t]))
        mix.update(x, y)
    assert type(mix.interval(X[0])[0]) is (float if interval == 0.9 else np.ndarray)
    assert np.isnan(mix.interval([np.nan] * 3)).all()


def test_a_block_is_played_as_it_is_replayed():
    mix, block = trained(**BOTH, block=4), X[100:104]
    trace = copy.copy(mix).replay(block, Y[100:104])
    assert_array_equal(mix.predict(block), trace.forecasts)
    assert_array_equal(mix.predict_interval(block), (trace.lower, trace.upper))
    assert_array_equal(mix.predict_interval(block[2:], ahead=2)[0], trace.lower[2:])
    for place, x in enumerate(block):
        assert mix.forecast(x, ahead=place) == trace.forecasts[place]
        assert_array_equal(mix.interval(x, ahead=place), (trace.lower[place], trace.upper[place]))
    for play in (mix.forecast, mix.interval):
        with pytest.raises(ValueError, match="ahead: with blocks"):
            play(block[0])


def test_each_problem_may_be_ahead_by_itself():
    mix, alone = trained(**BOTH, batch=["Oslo", "Rome"]), trained(**BOTH)
    expected = [alone.forecast(X[100], ahead=count) for count in (0, 3)]
    assert expected[0] != expected[1]
    assert_array_equal(mix.forecast(X[100], ahead=[0, 3]), expected)
    assert_array_equal(mix.forecast(X[100], ahead={"Rome": 3, "Oslo": 0}), expected[::-1])
    assert_array_equal(mix.predict(X[100:101], ahead=[0, 3])[0], expected)
    assert_array_equal(mix.interval(X[100], ahead=[0, 3])[1][1], alone.interval(X[100], ahead=3)[1])


def with_gaps(*rows):
    y = Y.copy()
    y[list(rows)] = np.nan
    return y


GAPS = with_gaps(0, 1, 30, 50, 51, 52, *range(113, 120))
END = with_gaps(*range(110, 120))
GAPPED = [
    (BOTH, GAPS),
    (LEVELS, GAPS),
    (BOTH | {"delay": 2}, END),
    (BOTH | {"block": 4}, END),
    (LEVELS | {"block": 4, "delay": 1}, END),
]


@pytest.mark.parametrize("options, y", GAPPED)
@pytest.mark.parametrize("tiled", [False, True])
def test_rows_without_a_target_are_those_of_a_series(options, y, tiled, monkeypatch):
    expected = bregot.SeriesBatch(3, **options).replay(X, y)
    predicted = trained(**options).predict(X[100:])
    if tiled:
        monkeypatch.setattr(_interrupts, "FIRST_TILE_CELLS", 1)
        monkeypatch.setattr(_interrupts, "TILE_SECONDS", 0)
        assert_same(bregot.SeriesBatch(3, **options).replay(X, y), expected)
        assert_array_equal(trained(**options).predict(X[100:]), predicted)
    assert_same(bregot.Aggregator(3, **options).replay(X, y), expected)


def test_an_ensembles_tiles_keep_the_places_in_a_block(monkeypatch):
    ensemble = bregot.Ensemble(bregot.LearnerSet.draws(5, 3), **LEVELS, block=3)
    ensemble.replay(X, Y)
    whole = ensemble.predict(X)
    monkeypatch.setattr(_ensemble, "_TILE_WORK", 1)
    assert_allclose(ensemble.predict(X), whole, 1e-12)


def test_each_problem_has_gaps_of_its_own():
    targets = np.c_[GAPS, with_gaps(49, 50, 52, 53, 54, *range(110, 117))]
    trace = bregot.Aggregator(3, **BOTH, batch=2).replay(X, targets, lengths=[118, 120])
    for problem, length in enumerate([118, 120]):
        alone = bregot.SeriesBatch(3, **BOTH).replay(X[:length], targets[:length, problem])
        for field in FIELDS:
            assert_array_equal(getattr(trace, field)[:length, problem], getattr(alone, field))
            assert np.isnan(getattr(trace, field)[length:, problem]).all()


@pytest.mark.parametrize("make", [bregot.Aggregator, bregot.SeriesBatch])
def test_results_are_labelled_and_in_the_tables_order(make):
    dates = pd.date_range("2024-01-01", periods=len(Y))
    table, y = pd.DataFrame(X, dates, NAMES)[::-1], pd.Series(GAPS, dates)
    options = BOTH | {"interval": [0.95, 0.8]}
    trace, plain = make(NAMES, **options).replay(table, y), make(3, **options).replay(X, GAPS)
    assert list(trace.lower.columns) == [0.95, 0.8]
    for field in FIELDS:
        assert getattr(trace, field).index.equals(table.index)
        assert_array_equal(getattr(trace, field), getattr(plain, field)[::-1])
    assert isinstance(make(NAMES, loss="square", interval=0.9).replay(table, y).upper, pd.Series)


def test_dated_rows_are_predicted_in_time_order():
    mix = trained(**BOTH)
    table = pd.DataFrame(X[100:], pd.date_range("2024-01-01", periods=20), NAMES)[::-1]
    assert_array_equal(mix.predict(table), mix.predict(X[100:])[::-1])
    lower = mix.predict_interval(table)[0]
    assert lower.index.equals(table.index) and list(lower.columns) == [0.8, 0.95]
    assert_array_equal(lower, mix.predict_interval(X[100:])[0][::-1])


def test_a_batch_has_labels_beside_the_levels():
    mix = bregot.Aggregator(NAMES, **BOTH, batch=["Oslo", "Rome"])
    trace = mix.replay(pd.DataFrame(X, columns=NAMES), pd.DataFrame({"Rome": -Y, "Oslo": Y}))
    alone = trained(len(Y), **BOTH)
    assert_array_equal(trace.upper["Oslo"], bregot.Aggregator(3, **BOTH).replay(X, Y).upper)
    lower, _ = mix.interval(pd.DataFrame(X[:2], ["Rome", "Oslo"], NAMES))
    assert (list(lower.index), list(lower.columns)) == (["Rome", "Oslo"], [0.8, 0.95])
    assert alone.interval(pd.Series(X[1], NAMES))[0].to_dict() == lower.loc["Oslo"].to_dict()


def test_growth_keeps_what_was_learned():
    mix = trained(**BOTH, rule="ml-poly")  # Whose rates do not depend on the number of learners.
    before = copy.copy(mix)
    mix.add_learners(["d"])
    mix.add_problems(1)
    lower, upper = mix.interval([*X[100], np.nan])
    assert_allclose((lower[0], upper[0]), before.interval(X[100]), rtol=1e-12)
    assert np.isinf(lower[1]).all() and mix.account(1).intervals[0].rounds == 0
    assert mix.account(0).intervals == before.account().intervals


def test_a_report_gives_the_same_trace():
    report = bregot.Report(bregot.Aggregator(3, **BOTH))
    assert_same(report.replay(X, GAPS), bregot.Aggregator(3, **BOTH).replay(X, GAPS))
    assert pickle.loads(pickle.dumps(report)).html() == report.html()


@pytest.mark.parametrize("widths, calibrate", [(0, None), (0, False), (0.1, None), (0.1, True)])
def test_point_forecasts_are_calibrated_by_default(widths, calibrate):
    x, y = data(4000)
    quantiles = x[:, None] + np.array([-widths, 0, widths])[:, None]
    mix = bregot.Aggregator(3, **LEVELS, calibrate=calibrate)
    below = np.mean(y[:, None] <= mix.replay(quantiles, y).forecasts, axis=0)
    expected = widths == 0 if calibrate is None else calibrate
    assert mix.account().calibrated is expected
    assert (np.abs(below - LEVELS["levels"]).max() < 0.02) == expected


@pytest.mark.parametrize("make", [bregot.Aggregator, bregot.SeriesBatch])
@pytest.mark.parametrize(
    "options, message",
    [
        ({"loss": "square", "interval": 90}, "between 0 and 1"),
        ({"loss": "square", "interval": [0.5, 0]}, "between 0 and 1"),
        ({"loss": "square", "interval": True}, "between 0 and 1"),
        ({"loss": "square", "interval": np.nan}, "between 0 and 1"),
        ({"loss": "square", "interval": []}, "interval: there are no values"),
        ({"loss": "square", "interval": [[0.9]]}, "interval: the shape"),
        ({"loss": "square", "interval": "90%"}, "interval: "),
        ({"loss": "square", "debias": "on"}, "debias must be True or False"),
        ({"loss": "square", "calibrate": True}, "needs `levels`"),
        ({"interval": 0.9}, "these learners give losses"),
        ({"debias": True}, "these learners give losses"),
        (LEVELS | {"interval": 0.9}, "does not go with `levels`"),
    ],
)
def test_wrong_options(make, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make(3, **options)


def test_wrong_calls():
    plain, mix = trained(loss="square"), trained(**BOTH)
    for call, values in [(plain.interval, X[0]), (plain.predict_interval, X)]:
        with pytest.raises(ValueError, match="needs the option interval, such as"):
            call(values)
    for call, values in [(mix.forecast, X[0]), (mix.interval, X[0]), (mix.predict, X)]:
        for ahead in (-1, 0.5, [1, 2]):
            with pytest.raises(ValueError, match="ahead"):
                call(values, ahead=ahead)
    with pytest.raises(ValueError, match="for one round, call interval"):
        mix.predict_interval(X[0])
    with pytest.raises(ValueError, match="an ensemble has neither"):
        bregot.Ensemble(bregot.LearnerSet.draws(3, 2), interval=0.9)
