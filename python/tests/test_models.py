"""Learner sets, variational learners and reports."""

import copy
import pickle

import bregot
import numpy as np
import pytest
from bregot import LearnerSet, Steps, VariationalRule
from numpy.testing import assert_allclose, assert_array_equal

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 3))
Y = X @ [1, -2, 0.5] + 3 + RANDOM.normal(size=60) / 10
SLOPES, INTERCEPTS = RANDOM.normal(size=(9, 3)), RANDOM.normal(size=9)


def again(value):
    return pickle.loads(pickle.dumps(value))


def test_each_kind_of_set_against_numpy():
    margins = X @ SLOPES.T + INTERCEPTS
    odds = np.exp(margins.reshape(60, 3, 3))
    drawn = LearnerSet.draws(9, 3, intercept=True, law="uniform", scale=0.5, centre=[5] * 4, seed=1)
    parameters = np.array([drawn.parameters(i) for i in range(9)])
    assert abs(parameters - 5).max() < 0.5
    cases = [
        (LearnerSet.linear(SLOPES), X @ SLOPES.T),
        (LearnerSet.linear(SLOPES, INTERCEPTS, link="logistic"), 1 / (1 + np.exp(-margins))),
        (
            LearnerSet.multiclass(SLOPES.reshape(3, 3, 3), INTERCEPTS.reshape(3, 3)),
            odds / odds.sum(-1, keepdims=True),
        ),
        (
            LearnerSet.stumps(3, [2, 0], [0, 1], above=[5, 6]),
            np.where(X[:, [2, 0]] > [0, 1], [5, 6], -1),
        ),
        (drawn, X @ parameters[:, :3].T + parameters[:, 3]),
    ]
    for learners, expected in cases:
        assert_allclose(learners.evaluate(X), expected)
        assert_allclose(again(learners).evaluate(X[0]), expected[0])


def test_sparse_models():
    sparse = pytest.importorskip("scipy.sparse")
    slopes = SLOPES * (SLOPES > 0)
    learners = again(LearnerSet.sparse(sparse.coo_array(slopes), INTERCEPTS, link="exp"))
    assert_allclose(learners.evaluate(X), np.exp(X @ slopes.T + INTERCEPTS))
    assert_array_equal(learners.criteria(), (slopes > 0).sum(1))


def test_an_ensemble_is_an_aggregator_of_the_forecasts():
    learners = LearnerSet.linear(SLOPES, INTERCEPTS)
    forecasts = learners.evaluate(X)
    rule = bregot.Leader(rate=0.001)
    mix, ensemble = bregot.Aggregator(9, rule, loss="square"), bregot.Ensemble(learners, rule)
    assert_allclose(ensemble.replay(X, Y).forecasts, mix.replay(forecasts, Y).forecasts)
    weights = mix.weights()
    for twin in (again(ensemble), copy.copy(ensemble), ensemble):
        assert_allclose(twin.predict(X), forecasts @ weights)
        assert_allclose(twin.posterior_mean(), weights @ np.c_[SLOPES, INTERCEPTS])
        assert twin.effective_sample_size() == pytest.approx(1 / (weights @ weights))
        assert_allclose(twin.quantiles(X[0], [0, 1]), [forecasts[0].min(), forecasts[0].max()])
        assert twin.forecast(X[0]) == pytest.approx(forecasts[0] @ weights)
        twin.update(None, Y[0])
        twin.update(X[1], Y[1])
    mix.replay(forecasts[:2], Y[:2])
    kept = ensemble.aggregator
    del ensemble, twin, learners
    assert_allclose(kept.weights(), mix.weights())


def test_an_ensemble_of_classifiers():
    learners = LearnerSet.draws(20, 3, classes=4, dtype="float32")
    ensemble = bregot.Ensemble(learners, bregot.Leader(rate=[0.1, 1]))
    assert ensemble.replay(X, np.arange(60) % 4).forecasts is None
    expected = ensemble.aggregator.weights() @ learners.evaluate(X)
    assert_allclose(ensemble.predict(X), expected, 1e-4)
    assert_allclose(ensemble.probabilities(X[0]), expected[0], 1e-4)
    assert ensemble.posterior_mean().shape == (2, 4, 3)
    with pytest.raises(bregot.DataError):
        ensemble.update(X[0], 4)


def test_gradient_descent_against_numpy():
    rule = VariationalRule("oga", steps=Steps.decaying(0.1, 2), box=(-1, 1))
    model = bregot.VariationalLinear(3, rule, standardize=False, intercept=False)
    mean, predictions = np.zeros(3), []
    for t, (x, y) in enumerate(zip(X, Y, strict=True)):
        predictions.append(mean @ x)
        mean = np.clip(mean - 0.1 / np.sqrt(t + 3) * 2 * (mean @ x - y) * x, -1, 1)
    found = model.replay(X, Y)
    assert_allclose(found.mean, predictions)
    assert_allclose(model.posterior().mean, mean)
    assert model.account().forecast_loss == pytest.approx(found.loss.sum())


def test_rows_a_replay_and_a_pickled_copy_agree():
    rules = [
        *("oga", "oga-el", "sva", "svb", "ngvi"),
        VariationalRule("svb", steps=Steps.lipschitz(2, 5), radius=1),
        VariationalRule("svb", steps=Steps.strongly_convex(9)),
        VariationalRule("sva", steps=0.1, prior_scale=2),
        VariationalRule("sva", steps=Steps.constant(0.1).damped(), prior_scale=2),
        VariationalRule(forget=0.1),
    ]
    whole, single = bregot.VariationalLinear(3, rules), bregot.VariationalLinear(3, rules)
    found = whole.replay(X, Y)
    assert len(set(found.mean[-1] + found.variance[-1])) == len(rules) == len(whole.accounts())
    for t in range(60):
        single = again(single) if t == 30 else single
        prediction = single.forecast(X[t])
        assert_array_equal(prediction.mean, found.mean[t])
        assert_array_equal(prediction.variance, found.variance[t])
        single.update(X[t], Y[t])
    assert repr(rules[-2]) in repr(single)


def test_a_posterior_with_names():
    pd = pytest.importorskip("pandas")
    table = pd.DataFrame(X, range(100, 160), list("abc"))
    table.iloc[5, 1] = np.nan
    model = bregot.VariationalLinear(3, full_covariance=True)
    model.replay(table, Y)
    posterior = model.posterior()
    assert posterior.mean.to_dict() == pytest.approx({"a": 1, "b": -2, "c": 0.5}, abs=0.3)
    assert list(posterior.covariance.columns) == ["a", "b", "c", "intercept"]
    expected = table.iloc[6:] @ posterior.mean + posterior.intercept
    pd.testing.assert_series_equal(model.predict(table.iloc[6:, ::-1]).mean, expected)


def test_sparse_rows(monkeypatch):
    sparse = pytest.importorskip("scipy.sparse")
    monkeypatch.setattr("bregot._interrupts.FIRST_TILE_CELLS", 9)
    x, labels = X * (X > 0), np.sign(Y - 3)
    options = {"rule": VariationalRule("oga", steps=0.1), "loss": "logistic", "standardize": False}
    dense = bregot.VariationalLinear(3, **options)
    model = bregot.VariationalLinear(3, sparse_entries=3, **options)
    assert_allclose(model.replay(sparse.csc_array(x), labels).mean, dense.replay(x, labels).mean)
    model.update(sparse.csr_array(x[:1]), 1)
    dense.update(x[0], 1)
    assert model.forecast(sparse.csr_array(x[:1])).mean == pytest.approx(dense.forecast(x[0]).mean)
    with pytest.raises(ValueError, match="features: there are 2, not 3"):
        model.predict(sparse.csr_array(x[:, :2]))


def test_any_model_by_its_gradients():
    model = bregot.VariationalModel(2, VariationalRule("svb", steps=0.1), samples=4, centre=[1, 1])
    assert model.draws().shape == (4, 2)
    assert_allclose(model.draws().mean(0), [1, 1])
    for _ in range(1000):
        model.update(4 * (model.draws() - [2, -1]))
    assert_allclose(model.posterior().mean, [2, -1], atol=0.01)
    assert_array_equal(again(model).draws(), model.draws())


def test_a_report(tmp_path, monkeypatch):
    pd = pytest.importorskip("pandas")
    table = pd.DataFrame(X, pd.date_range("2024-01-01", periods=60), ["forêt", "trees", "naive"])

    def begin():
        mix = bregot.Aggregator(3, loss="square", criteria=[1, 2, 3], budget=2)
        return bregot.Report(mix, title="Load", facts={"Site": "north"}, criterion="joules")

    whole, halves = begin(), begin()
    trace = whole.replay(table, Y)
    assert trace.forecasts.equals(begin().aggregator.replay(table, Y).forecasts)
    page = whole.html()
    for words in ("Load", "north", "joules", "forêt", "2024-02-29"):
        assert words in page
    whole.write_html(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text("utf-8") == page
    monkeypatch.setattr("bregot._interrupts.FIRST_TILE_CELLS", 9)
    halves.replay(table[:30], Y[:30])
    halves = again(halves)
    halves.replay(table[30:], Y[30:])
    assert halves.html() == page


def test_a_report_of_a_fit():
    report = bregot.FitReport(bregot.VariationalLinear(list("uvw"), ["svb", "ngvi"]), runs="AB")
    expected = bregot.VariationalLinear(3, ["svb", "ngvi"]).replay(X, Y)
    assert_array_equal(report.replay(X, Y).mean, expected.mean)
    assert ">v<" in report.html()
    assert again(report).html() == report.html()


def test_an_ensembles_median_weighs_rows_without_a_target_by_their_own_forecasts():
    learners = bregot.LearnerSet.linear(np.array([[1.0, 0], [2, 9], [3, 1]]))
    features = np.array([[1.0, 0], [1, 0], [0, 1]])
    trace = bregot.Ensemble(learners, "median").replay(features, [0, np.nan, np.nan], weights=True)
    assert trace.forecasts.tolist() == [2, 2, 1]
    assert trace.weights.tolist() == [[0, 1, 0], [0, 1, 0], [0, 0, 1]]
