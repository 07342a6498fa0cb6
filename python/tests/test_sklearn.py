import pickle

import bregot
import numpy as np
import pandas as pd
import pytest
from bregot.sklearn import AggregatorRegressor, VariationalClassifier, VariationalRegressor
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_digits, load_iris
from sklearn.ensemble import StackingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_val_score
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import shuffle
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

ESTIMATORS = [AggregatorRegressor(), VariationalRegressor(), VariationalClassifier()]
OTHERS = [
    AggregatorRegressor(bregot.Ridge(penalty=1.0)),
    AggregatorRegressor(interval=0.9, debias=True),
    VariationalRegressor(full_covariance=True),
    VariationalClassifier("svb", loss="hinge"),
]

rng = np.random.default_rng(0)
Y = rng.normal(size=600)
FORECASTS = Y[:, None] + rng.normal(size=(600, 3)) * [0.3, 0.4, 2]


@parametrize_with_checks(ESTIMATORS + OTHERS)
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_column_names(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_pieces_end_where_one_fit_does(estimator):
    classifies = isinstance(estimator, VariationalClassifier)
    y = np.digitize(Y, [-0.5, 0.5]) if classifies else Y
    whole, pieces = clone(estimator), clone(estimator)
    if "shuffle" in whole.get_params():
        whole.set_params(shuffle=False)
    whole.fit(FORECASTS[::-1], y).fit(FORECASTS, y)
    for rows in np.split(np.arange(len(y)), [1, 50, 51]):
        pieces.partial_fit(FORECASTS[rows], y[rows], *[[0, 1, 2]] * classifies)
    assert pieces.model_.accounts() == whole.model_.accounts()
    assert_array_equal(pieces.predict(FORECASTS), whole.predict(FORECASTS))


def test_the_regressor_is_the_aggregator():
    table = pd.DataFrame(FORECASTS, columns=["a", "b", "c"]).mask(FORECASTS > 3)
    settings = {"loss": "absolute", "gradient": False, "prior": {"c": 1, "a": 2, "b": 3}}
    fitted = AggregatorRegressor("boa", **settings).fit(table, Y)
    mix = bregot.Aggregator(table.columns, "boa", **settings)
    assert_array_equal(fitted.forecasts_, mix.replay(table, Y).forecasts)
    assert_array_equal(fitted.weights_, mix.weights())
    assert_array_equal(fitted.predict(table), mix.predict(table))


def test_intervals_cover_new_rows():
    fitted = AggregatorRegressor(interval=[0.9, 0.5]).fit(FORECASTS[:300], Y[:300])
    trace = bregot.Aggregator(3, loss="square", interval=[0.9, 0.5]).replay(FORECASTS, Y)
    assert_array_equal(fitted.intervals_[:, 0], trace.lower[:300])
    assert_array_equal(fitted.intervals_[:, 1], trace.upper[:300])
    ends, truth = fitted.predict_interval(FORECASTS[300:]), Y[300:, None]
    assert_allclose(np.mean((ends[:, 0] <= truth) & (truth <= ends[:, 1]), 0), [0.9, 0.5], atol=0.1)
    covered = []
    for x, y in zip(np.split(FORECASTS[300:], 30), np.split(Y[300:], 30), strict=True):
        ends = fitted.predict_interval(x)
        assert_allclose(ends.mean(axis=(1, 2)), fitted.predict(x))
        covered.append((ends[:, 0] <= y[:, None]) & (y[:, None] <= ends[:, 1]))
        fitted.partial_fit(x, y)
    assert_allclose(np.mean(covered, axis=(0, 1)), [0.9, 0.5], atol=0.06)
    one = fitted.set_params(interval=0.9).fit(FORECASTS, Y)
    assert one.predict_interval(FORECASTS).shape == one.intervals_.shape == (600, 2)
    assert not hasattr(fitted.set_params(interval=None).fit(FORECASTS, Y), "intervals_")
    with pytest.raises(ValueError, match="needs the option interval"):
        fitted.predict_interval(FORECASTS)


def test_a_corrected_row_does_not_depend_on_its_place():
    biased = FORECASTS + 0.2
    fitted = AggregatorRegressor(debias=True, interval=0.9).fit(biased, Y)
    for predict in (fitted.predict, fitted.predict_interval):
        assert_array_equal(predict(biased[::-1]), predict(biased)[::-1])
    plain = AggregatorRegressor().fit(biased, Y)
    assert abs(np.mean(fitted.predict(biased) - Y)) < 0.5 * np.mean(plain.predict(biased) - Y)


def test_an_estimator_pickled_without_the_later_parameters():
    fitted = AggregatorRegressor().fit(FORECASTS, Y)
    del fitted.interval, fitted.debias
    opened = pickle.loads(pickle.dumps(fitted))
    assert_array_equal(
        clone(opened).fit(FORECASTS, Y).predict(FORECASTS), opened.predict(FORECASTS)
    )


def test_the_mixture_beats_its_best_column_in_a_search():
    grid = {"rule": ["uniform", "ml-poly", bregot.Leader(rate=1e-6)]}
    search = GridSearchCV(AggregatorRegressor(), grid, cv=TimeSeriesSplit(3)).fit(FORECASTS, Y)
    assert search.best_params_ == {"rule": "ml-poly"}
    errors = np.column_stack([search.predict(FORECASTS), FORECASTS]) - Y[:, None]
    assert (errors**2).mean(axis=0).argmin() == 0


def test_it_ends_a_stack():
    models = [("tree", DecisionTreeRegressor(random_state=0)), ("linear", LinearRegression())]
    stack = StackingRegressor(models, AggregatorRegressor("ml-poly"))
    assert stack.fit(*load_diabetes(return_X_y=True)).final_estimator_.weights_[1] > 0.7


def test_regression_finds_the_coefficients_and_knows_where_it_is_unsure():
    X = rng.normal(size=(2000, 2)) * [1, 10]
    fitted = VariationalRegressor(full_covariance=True).fit(X, X @ [2, -0.3] + 5)
    assert_allclose([*fitted.coef_, fitted.intercept_], [2, -0.3, 5], rtol=0.01)
    means, deviations = fitted.predict([[0, 0], [3, 30]], return_std=True)
    assert_allclose(means, [5, 2], rtol=0.02)
    assert 0 < 3 * deviations[0] < deviations[1]


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_digits(kind):
    X, y = shuffle(*load_digits(return_X_y=True), random_state=0)
    assert cross_val_score(VariationalClassifier(), kind(X), y, cv=3).min() > 0.9


def test_rows_that_are_sorted_by_class():
    X, y = load_iris(return_X_y=True)
    assert VariationalClassifier().fit(X, y).score(X, y) > 0.8


def test_sparse_and_dense_rows_may_follow_each_other():
    X, y = shuffle(*load_iris(return_X_y=True), random_state=0)
    for first, second in [(np.asarray, sparse.csc_matrix), (sparse.coo_array, np.asarray)]:
        mixed = VariationalClassifier(shuffle=False).fit(first(X[:70]), y[:70])
        mixed.partial_fit(second(X[70:]), y[70:])
        whole = VariationalClassifier(shuffle=False).fit(first(X), y)
        assert_array_equal(mixed.predict_proba(second(X)), whole.predict_proba(first(X)))
        assert mixed.coef_.shape == (3, 4) and mixed.intercept_.shape == (3,)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (AggregatorRegressor("best"), "unknown rule 'best'"),
        (AggregatorRegressor(bregot.Leader(rate=[1, 2])), "one rate"),
        (AggregatorRegressor(loss=None), "loss"),
        (VariationalRegressor(loss="hinge"), "square or absolute"),
        (VariationalRegressor(["svb", "ngvi"]), "one rule"),
        (VariationalClassifier(loss="square"), "logistic or hinge"),
    ],
)
def test_bad_parameters_leave_it_unfitted(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(FORECASTS, Y > 0)
    with pytest.raises(NotFittedError):
        estimator.predict(FORECASTS)


def test_bad_classes():
    classifier = VariationalClassifier()
    with pytest.raises(ValueError, match="first call"):
        classifier.partial_fit([[1]], ["a"])
    classifier.partial_fit([[1]], ["a"], classes=["b", "a"])
    with pytest.raises(ValueError, match=r"not among the classes: \['c'\]"):
        classifier.partial_fit([[1]], ["c"])
    with pytest.raises(ValueError, match="must stay"):
        classifier.partial_fit([[1]], ["a"], classes=["a", "c"])
    assert classifier.model_.account().rounds == 1


def test_a_failed_fit_changes_nothing():
    x, y = np.arange(1.0, 13).reshape(4, 3), np.ones(4)
    mixture = AggregatorRegressor(loss="percentage")
    for fit in (mixture.fit, mixture.partial_fit):
        with pytest.raises(bregot.DataError):
            fit(x, 0 * y)
        assert not [name for name in vars(mixture) if name.endswith("_")]
    expected = mixture.fit(x, y).predict(x)
    with pytest.raises(bregot.DataError):
        mixture.fit(x[:, :2], 0 * y)
    assert mixture.predict(x).tolist() == expected.tolist()


def test_weights_that_sum_to_1_are_relative():
    labels = Y > 0
    scaled = VariationalClassifier().fit(FORECASTS, labels, np.full(len(Y), 1 / 1024))
    assert_array_equal(scaled.coef_, VariationalClassifier().fit(FORECASTS, labels).coef_)
