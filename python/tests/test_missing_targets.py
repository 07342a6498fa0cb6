"""Rows without a target teach nothing, and a replay that raises can be called again."""

import pickle

import bregot
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

T = 60
RANDOM = np.random.default_rng(0)
X = RANDOM.random((T, 3))
Y = X @ [0.7, 0.2, 0.1]
GAPS = RANDOM.random((T, 4)) < 0.3
GAPS[[0, 7, 8, -1]] = True
HOLED = np.where(GAPS[:, 0], np.nan, Y)
OPTIONS = pytest.mark.parametrize(
    "options",
    [
        {},
        {"rule": "leader"},
        {"rule": "mirror"},
        {"rule": "ridge"},
        {"rule": "median"},
        {"rule": "tracking", "criteria": [1, 2, 3]},
        {"criteria": [1, 2, 3], "budget": 1.5},
        {"bandit": True},
    ],
    ids=str,
)
MODELS = pytest.mark.parametrize(
    "make",
    [
        lambda: bregot.Aggregator(3, loss="square"),
        lambda: bregot.Aggregator(3, levels=[0.1, 0.9]),
        lambda: bregot.Ensemble(bregot.LearnerSet.draws(5, 3)),
        lambda: bregot.VariationalLinear(3),
    ],
    ids=["aggregator", "levels", "ensemble", "linear"],
)


def mixture(**options):
    return bregot.Aggregator(3, loss="square", **options)


def mean(result):
    return getattr(result, "mean" if isinstance(result, bregot.Prediction) else "forecasts", result)


def accounts(model):
    return getattr(model, "aggregator", model).accounts()


@MODELS
def test_a_gap_is_forecast_from_what_came_before(make):
    model, stepwise, plain, expected = make(), make(), make(), []
    for x, y in zip(X, HOLED, strict=True):
        expected.append(mean(plain.forecast(x)))
        stepwise.update(x, y)
        if not np.isnan(y):
            plain.update(x, y)
    assert_allclose(mean(model.replay(X, HOLED)), expected, 1e-9)
    assert accounts(stepwise) == accounts(plain)
    assert accounts(model)[0].rounds == np.isfinite(HOLED).sum()
    assert_allclose(mean(model.predict(X)), mean(plain.predict(X)), 1e-9)


@OPTIONS
def test_each_problem_has_its_own_gaps(options):
    targets, lengths = np.where(GAPS, np.nan, Y[:, None]), [T, T, 31, T]
    mix, stepwise = (mixture(batch=4, **options) for _ in "ab")
    wanted = {"weights": True, "draws": options.get("rule") != "ridge"}
    trace = mix.replay(X, targets, lengths=lengths, **wanted)
    for x, y in zip(X, targets, strict=True):
        stepwise.update(x, y)
    for problem, length in enumerate(lengths):
        alone = mixture(first_id=problem, **options)
        expected = alone.replay(X[:length], targets[:length, problem], **wanted)
        for field, values in vars(expected).items():
            if values is not None:
                assert_allclose(getattr(trace, field)[:length, problem], values, 1e-9, 1e-12)
        assert mix.account(problem).rounds == (~GAPS[:length, problem]).sum()
        assert length < T or stepwise.account(problem) == mix.account(problem)
        assert np.isnan(trace.mixture_loss[GAPS[:, problem], problem]).all()


def test_the_same_as_named_series():
    x = np.where(RANDOM.random(X.shape) < 0.1, np.nan, X)
    found = mixture().replay(x, HOLED, weights=True)
    expected = bregot.SeriesBatch(3, loss="square").replay(x, HOLED, weights=True)
    assert_array_equal(found.forecasts, expected.forecasts)
    assert_array_equal(found.weights, expected.weights)


def test_the_oracle_leaves_gaps_out():
    known = np.isfinite(HOLED)
    found = bregot.oracle(X, HOLED, loss="square")
    assert_array_equal(found.weights, bregot.oracle(X[known], Y[known], loss="square").weights)
    assert_array_equal(np.isfinite(found.forecasts), known)


@pytest.mark.parametrize("late", [{"delay": 2}, {"block": 3}], ids=str)
def test_a_delay_or_blocks_take_no_gap(late):
    mix, y = mixture(**late), np.where(np.arange(T) == 9, np.nan, Y)
    with pytest.raises(ValueError, match=r"row 9 .* has none, but a delay and blocks count rows"):
        mix.replay(X, y)
    with pytest.raises(ValueError, match="count rows"):
        mix.update(X[0], np.nan)
    assert mix.account().rounds == 0
    quiet = mixture(on_bad_data="record", **late)
    quiet.replay(X, y)
    assert (quiet.account().rounds, quiet.account().skipped_rounds) == (T, 1)
    uneven = mixture(batch=2, **late)
    uneven.replay(X, np.where(np.arange(T)[:, None] < [T, 20], Y[:, None], np.nan))
    assert [account.rounds for account in uneven.accounts()] == [T, 20]


@MODELS
@pytest.mark.parametrize("row", [20, -1], ids=["learned", "pending"])
def test_a_replay_that_raises_has_learned_nothing(make, row):
    model, plain, bad = make(), make(), X.copy()
    bad[row, 1] = np.inf
    for each in (model, plain):
        each.replay(X, Y)
    with pytest.raises(bregot.DataError, match="Nothing was learned") as caught:
        model.replay(bad, HOLED)
    assert pickle.loads(pickle.dumps(caught.value)).undone
    assert_array_equal(mean(model.replay(X, HOLED)), mean(plain.replay(X, HOLED)))
    assert accounts(model) == accounts(plain)


@OPTIONS
def test_every_rule_is_undone(options):
    mix, plain = (mixture(**options) for _ in "ab")
    with pytest.raises(bregot.DataError, match="Nothing was learned"):
        mix.replay(X, np.append(Y[:-1], 1e300))
    assert_array_equal(mix.replay(X, Y).forecasts, plain.replay(X, Y).forecasts)


@pytest.mark.parametrize(
    "make",
    [lambda: bregot.Report(mixture()), lambda: bregot.FitReport(bregot.VariationalLinear(3))],
)
def test_a_report_forgets_what_was_undone(make):
    report, plain = make(), make()
    for _ in range(2):
        with pytest.raises(bregot.DataError, match="Nothing was learned"):
            report.replay(X, np.append(Y[:-1], np.inf) + 5)
        assert report.html() == plain.html()
        for each in (report, plain):
            each.replay(X, HOLED)
    assert report.html() == plain.html()


def test_the_message_says_so_where_other_rounds_were_learned():
    wide, losses = bregot.Aggregator(5000), np.ones((3, 5000))
    losses[1, 0] = np.inf
    with pytest.raises(bregot.DataError, match="All other rounds were learned") as caught:
        wide.replay(losses)
    assert not caught.value.undone and wide.account().rounds == 3
    with pytest.raises(bregot.DataError, match="The other problems have learned"):
        mixture(batch=2).update(X[0], [1, np.inf])
