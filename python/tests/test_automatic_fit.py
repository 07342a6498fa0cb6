"""The default rule of linear models, and the estimators' predictions, searches and weights."""

import pickle

import bregot
import numpy as np
import pytest
from bregot.sklearn import AggregatorRegressor, VariationalClassifier, VariationalRegressor
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 3)) @ [[1, 1, 0], [0, 0.05, 0], [0, 0, 1]]
Y = X @ [20, -20, 1] + 5 + rng.normal(size=400)
LABELS = Y > 5


def test_a_trend_goes_on_outside_the_data():
    t = np.arange(60.0)[:, None]
    model = bregot.VariationalLinear(1)
    model.replay(t, 2 * t[:, 0] + 1)
    assert_allclose([model.forecast([600]).mean, *model.predict([[600]]).mean], 1201)
    assert_allclose(VariationalRegressor().fit(t, 2 * t[:, 0] + 1).predict([[600]]), 1201)


@pytest.mark.parametrize("rule", ["auto", "ngvi", "oga"])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_predictions_are_the_linear_model(rule, kind):
    far = 100 * X[:5]
    regressor = VariationalRegressor(rule).fit(kind(X), Y)
    assert_allclose(regressor.predict(kind(far)), far @ regressor.coef_ + regressor.intercept_)
    classifier = VariationalClassifier(rule).fit(kind(X), np.digitize(Y, [4, 6]))
    expected = far @ classifier.coef_.T + classifier.intercept_
    assert_allclose(classifier.decision_function(kind(far)), expected)


def test_a_missing_feature_is_predicted_from_the_others():
    fitted = VariationalRegressor().fit(X, Y)
    assert_allclose(fitted.predict([[2, np.nan, 1], [2, 2, 1]]), 6, atol=0.3)


def test_the_posterior_says_what_it_is():
    model = bregot.VariationalLinear(3, full_covariance=True)
    model.replay(X, Y)
    steady = model.posterior()
    assert steady.has_intervals and not steady.drifts
    assert_allclose(np.diag(steady.covariance) ** 0.5, [*steady.stddev, steady.intercept_stddev])
    model.replay(X, -Y)
    assert model.posterior().drifts
    assert not bregot.VariationalLinear(3, loss="hinge").posterior().has_intervals


def test_a_pickle_goes_on_bit_for_bit():
    model = bregot.VariationalLinear(3, loss="logistic")
    model.replay(X[:37], LABELS[:37])
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(copy.replay(X, LABELS).mean, model.replay(X, LABELS).mean)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("scale", [1e-3, 1, 1e6])
def test_weights_give_weighted_least_squares(method, scale):
    weights = scale * np.random.default_rng(1).exponential(size=len(Y)) * (np.arange(len(Y)) % 5)
    fitted = getattr(VariationalRegressor(), method)(X, Y, sample_weight=weights)
    assert_allclose(fitted.coef_, LinearRegression().fit(X, Y, weights).coef_, rtol=1e-6)


@pytest.mark.parametrize("rule", ["auto", "ngvi"])
def test_weights_shift_the_odds(rule):
    noise, weights = X[:, 2:] ** 2, np.where(LABELS, 0.75, 0.25)
    fitted = VariationalClassifier(rule).partial_fit(noise, LABELS, [False, True], weights)
    assert_allclose(fitted.predict_proba(noise)[:, 1].mean(), 0.75, atol=0.05)


@pytest.mark.parametrize("weights", [-1, np.nan, [1, 2]])
def test_bad_weights(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        VariationalRegressor().fit(X, Y, sample_weight=weights)


def test_fit_ignores_the_units_and_the_order_of_rows_and_columns():
    plain = VariationalClassifier().fit(X, LABELS)
    other = VariationalClassifier().fit(X[::-1, ::-1] * [-2, 1e9, 1e-9] + [3, 0, 0], LABELS[::-1])
    assert_allclose((other.coef_ * [-2, 1e9, 1e-9])[:, ::-1], plain.coef_, rtol=1e-7)


@pytest.mark.parametrize("rule", ["mirror", bregot.Leader(rate=5.0)], ids=repr)
def test_a_search_over_the_rate_of_a_mixture(rule):
    forecasts = Y[:, None] + X[:, 1:] * [0.1, 3]
    search = GridSearchCV(AggregatorRegressor(rule), {"rule__rate": [1e-9, 0.1]}, cv=2)
    assert search.fit(forecasts, Y).best_estimator_.rule.rate == 0.1
    assert rule in ("mirror", bregot.Leader(rate=5.0))
    with pytest.raises(ValueError, match="no setting 'pace'"):
        AggregatorRegressor(bregot.Leader()).set_params(rule__pace=1)


@pytest.mark.parametrize("setting", ["rule__rate", "rule__steps"])
def test_a_search_over_the_rate_of_a_linear_model(setting):
    search = GridSearchCV(VariationalRegressor("oga"), {setting: [1e-9, 0.01]}, cv=2).fit(X, Y)
    assert search.best_estimator_.rule == bregot.VariationalRule("oga", steps=0.01)
