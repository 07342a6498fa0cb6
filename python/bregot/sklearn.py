"""scikit-learn estimators. Each learns in one pass over the rows."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from . import Aggregator, Prediction, Rule, VariationalLinear, VariationalRule
from ._aggregator_play import FAR_AHEAD
from ._context import Device
from ._intervals import Interval
from ._libraries import Array, Host, frame_kind, frames
from ._names import Axis, index_of
from ._origins import pointing_to_combiner, refuse_look_ahead, timing_levels
from ._rules import rule_of
from ._screening import screen_estimator_input
from ._times import in_table_order, reordered, time_order
from ._variational_rules import Update, rules_of

try:
    from scipy import sparse, special
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "bregot.sklearn needs scikit-learn 1.6 or newer: pip install 'bregot[sklearn]'"
    ) from error

from ._row_weights import checked_weights, in_random_order  # It needs scikit-learn too.

__all__ = ["AggregatorRegressor", "VariationalClassifier", "VariationalRegressor"]

_NUMBERS: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


def _readable(X: Array) -> Array:
    """scikit-learn loses a lazy frame's names, refuses pd.NA, and may read dates as numbers."""
    return frames().with_numeric_columns(X) if frame_kind(X) else X


def _index(X: Array, y: Array) -> Axis:
    """That of X, or else of y."""
    return index_of(*(table for table in (X, y) if frame_kind(table) == "pandas"))


class _Online(BaseEstimator):
    """Learns into ``model_``."""

    _sparse: str | bool = False

    def set_params(self, **params: Any) -> Self:
        """As for any estimator. ``rule__rate`` and the like also reach a rule given by name."""
        rule = params.get("rule", vars(self)["rule"])
        if isinstance(rule, str) and any(name.startswith("rule__") for name in params):
            params["rule"] = self._rule_named(rule)
        super().set_params(**params)
        return self

    def _rule_named(self, name: Any) -> object:
        raise NotImplementedError

    @contextlib.contextmanager
    def _undoing(self) -> Iterator[None]:
        """A call that fails to start a model leaves the estimator as it was."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            if "model_" not in before or vars(self).get("model_") is not before["model_"]:
                self.__dict__.clear()
                self.__dict__.update(before)
            raise

    def _start(self, X: Array) -> None:
        if not self.__sklearn_is_fitted__():
            self.model_ = self._new_model(X)

    def _new_model(self, X: Array) -> Any:
        raise NotImplementedError

    def _checked(
        self, X: Array, y: Array, *, timed: bool = True
    ) -> tuple[Array, Host, Host | None]:
        """The arrays and, if ``timed``, the order of their rows in time."""
        options = {"reset": not self.__sklearn_is_fitted__(), "y_numeric": not is_classifier(self)}
        frame = _readable(X)
        index = _index(frame, y)
        order = time_order(index) if timed else None
        X, y = validate_data(self, frame, y, accept_sparse=self._sparse, **_NUMBERS, **options)
        learners = isinstance(self, AggregatorRegressor)
        screen_estimator_input(frame, X, y, learners=learners, fresh=options["reset"])
        if learners:  # Only it gives forecasts for the rows that it learns from.
            refuse_look_ahead(timing_levels(index), X, y, order)
        return X, y, order

    def _to_predict(self, X: Array) -> Array:
        check_is_fitted(self)
        X = _readable(X)
        return validate_data(self, X, reset=False, accept_sparse=self._sparse, **_NUMBERS)

    def _columns(self) -> Any:
        return getattr(self, "feature_names_in_", self.n_features_in_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = bool(self._sparse)
        return tags


class AggregatorRegressor(RegressorMixin, _Online):
    """Combines the columns of X, each of which is a forecast of y. NaN is a learner that sleeps.

    Its parameters are an `Aggregator`'s. It takes dated rows in time order, and others in theirs.

    Attributes:
        model_: The `Aggregator`, which has the account.
        weights_: Those that `predict` uses where all learners are awake.
        forecasts_: For each row of the last `fit` or `partial_fit`, the forecast made before
            learning from it.
        intervals_: With ``interval``: those around ``forecasts_``, shaped as by `predict_interval`.
    """

    # For an estimator that was pickled without these parameters.
    interval: Interval = None
    debias = False

    def __init__(
        self,
        rule: Rule | str = "auto",
        *,
        loss: str = "square",
        gradient: bool | None = None,
        prior: Array = None,
        interval: Interval = None,
        debias: bool = False,
        device: Device = "cpu",
    ) -> None:
        self.rule = rule
        self.loss = loss
        self.gradient = gradient
        self.prior = prior
        self.interval = interval
        self.debias = debias
        self.device = device

    def fit(self, X: Array, y: Array) -> Self:
        """Starts afresh, and learns from the rows."""
        with self._undoing():
            self.__dict__.pop("model_", None)
            self.__dict__.pop("intervals_", None)
            return self.partial_fit(X, y)

    def partial_fit(self, X: Array, y: Array) -> Self:
        """Goes on learning, from the rows in their order. How they are cut up changes nothing."""
        with self._undoing(), pointing_to_combiner(X):
            X, y, order = self._checked(X, y)
            self._start(X)
            try:
                trace = self.model_.replay(*reordered([X, y], order))
                [self.forecasts_] = in_table_order([trace.forecasts], order)
                if trace.lower is not None:
                    self.intervals_ = np.stack(in_table_order([trace.lower, trace.upper], order), 1)
            finally:  # After a row that overflows, the others have been learned.
                self.weights_ = np.asarray(self.model_.weights())
        return self

    def _rule_named(self, name: Any) -> Rule:
        return rule_of(name)

    def _new_model(self, X: Array) -> Aggregator:
        if self.loss is None:
            raise ValueError("loss must be a name such as 'square', not None")
        model = Aggregator(self._columns(), **self.get_params(deep=False))
        if model.batch is not None:
            raise ValueError("give one rate and one prior; GridSearchCV can try several")
        return model

    def predict(self, X: Array) -> Array:
        """The mixture of each row, with the present weights; NaN where all its learners sleep.

        A row's result does not depend on its place, so ``debias`` leaves out the part of its
        correction that fades after the last target. ``model_.predict`` includes that, for rows that
        are the next rounds.
        """
        X = self._to_predict(X)
        return self.model_.predict(X, ahead=FAR_AHEAD)

    def predict_interval(self, X: Array) -> Array:
        """The lower and upper end around `predict`: [T, 2], or [T, 2, K] for a list of K levels."""
        X = self._to_predict(X)
        return np.stack(self.model_.predict_interval(X, ahead=FAR_AHEAD), 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # The checks' features are not forecasts of y.
        return tags


class _Linear(_Online):
    _sparse = "csr"
    _losses: tuple[str, ...]

    def __init__(
        self,
        rule: VariationalRule | Update,
        loss: str,
        standardize: bool,
        fit_intercept: bool,
        full_covariance: bool,
        shuffle: bool,
        random_state: Any,
        device: Device,
    ) -> None:
        self.rule = rule
        self.loss = loss
        self.standardize = standardize
        self.fit_intercept = fit_intercept
        self.full_covariance = full_covariance
        self.shuffle = shuffle
        self.random_state = random_state
        self.device = device

    def fit(self, X: Array, y: Array, sample_weight: Array = None) -> Self:
        """Starts afresh, and learns from the rows. Each counts as many times as its weight."""
        with self._undoing():
            self.__dict__.pop("model_", None)
            X, y, order = self._checked(X, y, timed=not self.shuffle)
            weights = checked_weights(sample_weight, len(y))
            if not weights.any():
                raise ValueError("sample_weight: all weights are zero")
            # Weights that sum to 1, as boosting's do, do not mean that there is only one row.
            weights = weights / min(weights[weights > 0].mean(), 1)
            y = self._coded(y, weights)
            if self.shuffle:
                rows, weights = in_random_order(X, y, weights, self.random_state)
                return self._go_on(X[rows], y[rows], weights)
            return self._go_on(*reordered([X, y, weights], order))

    def partial_fit(self, X: Array, y: Array, sample_weight: Array = None) -> Self:
        """Goes on learning, from the rows in their order. How they are cut up changes nothing."""
        with self._undoing():
            X, y, order = self._checked(X, y)
            return self._go_on(*reordered([X, y, checked_weights(sample_weight, len(y))], order))

    def _coded(self, y: Host, weights: Host) -> Host:
        """The targets of a fresh start, as the model takes them."""
        return y

    def _go_on(self, X: Array, y: Host, weights: Host) -> Self:
        self._start(X)
        if not weights.all():
            X, y, weights = (table[np.flatnonzero(weights)] for table in (X, y, weights))
        self.model_._learn_weighted(self._rows(X), y, weights)
        self.model_.check()
        return self

    def _rule_named(self, name: Any) -> VariationalRule:
        return VariationalRule(name)

    def _rules(self, rule: VariationalRule) -> VariationalRule | list[VariationalRule]:
        return rule

    def _new_model(self, X: Array) -> VariationalLinear:
        if self.loss not in self._losses:
            raise ValueError(f"loss must be {' or '.join(self._losses)}, not {self.loss!r}")
        rules, listed = rules_of(self.rule)
        if listed:
            raise ValueError("give one rule; GridSearchCV can try several")
        self._takes_sparse = sparse.issparse(X) and not self.full_covariance
        return VariationalLinear(
            self._columns(),
            self._rules(rules[0]),
            loss=self.loss,
            standardize=self.standardize,
            intercept=self.fit_intercept,
            full_covariance=self.full_covariance,
            sparse_entries=X.shape[1] if self._takes_sparse else 0,
            device=self.device,
        )

    def _rows(self, X: Array) -> Array:
        """A model takes only the kind of rows that it was made for."""
        if self._takes_sparse:
            return sparse.csr_array(X)
        return X.toarray() if sparse.issparse(X) else X

    def _scores(self, X: Array) -> Prediction:
        scores: Prediction = self.model_.predict(self._rows(X))
        return scores

    def _means(self, X: Array) -> Host:
        """``X @ coef_.T + intercept_``, of a checked X. The model fills in missing features."""
        coefficients, intercepts = self._parameters()
        means: Host = self._rows(X) @ coefficients.T + intercepts
        gaps = np.flatnonzero(np.isnan(means).reshape(len(means), -1).any(axis=1))
        if len(gaps):
            means[gaps] = self._scores(X[gaps]).mean
        return means

    def _parameters(self) -> tuple[Host, Array]:
        """``coef_`` and ``intercept_`` together, since a posterior takes O(d³)."""
        check_is_fitted(self)
        found = [self.model_.posterior(problem) for problem in range(self.model_.batch or 1)]
        means = np.array([posterior.mean for posterior in found])
        intercepts = np.array([posterior.intercept for posterior in found])
        return (means[0], intercepts[0]) if self.model_.batch is None else (means, intercepts)

    @property
    def coef_(self) -> Host:
        """The posterior's mean, in the features' own units."""
        return self._parameters()[0]

    @property
    def intercept_(self) -> Array:
        """The score where every feature is 0."""
        return self._parameters()[1]


class VariationalRegressor(RegressorMixin, _Linear):
    """Bayesian linear regression by online variational inference.

    The parameters are a `VariationalLinear`'s, and the loss is "square" or "absolute". X may be
    sparse, and NaN is a missing feature. With ``shuffle``, `fit` takes the rows in an order that
    ``random_state`` draws, since sorted rows would look like a drift.

    Attributes:
        model_: The `VariationalLinear`, which has the whole posterior.
    """

    _losses = ("square", "absolute")

    def __init__(
        self,
        rule: VariationalRule | Update = "auto",
        *,
        loss: str = "square",
        standardize: bool = True,
        fit_intercept: bool = True,
        full_covariance: bool = False,
        shuffle: bool = True,
        random_state: Any = 0,
        device: Device = "cpu",
    ) -> None:
        super().__init__(
            rule, loss, standardize, fit_intercept, full_covariance, shuffle, random_state, device
        )

    def predict(self, X: Array, return_std: bool = False) -> Array:
        """Each row's mean and, if asked, its deviation, which leaves out the target's noise."""
        X = self._to_predict(X)
        means = self._means(X)
        return (means, np.sqrt(self._scores(X).variance)) if return_std else means


class VariationalClassifier(ClassifierMixin, _Linear):
    """A Bayesian linear classifier; for more than two classes, one against all.

    As `VariationalRegressor`, but the loss is "logistic" or "hinge".

    Attributes:
        model_: The `VariationalLinear`, with one problem for each row of ``coef_``.
        classes_: The labels, sorted.
    """

    _losses = ("logistic", "hinge")

    def __init__(
        self,
        rule: VariationalRule | Update = "auto",
        *,
        loss: str = "logistic",
        standardize: bool = True,
        fit_intercept: bool = True,
        full_covariance: bool = False,
        shuffle: bool = True,
        random_state: Any = 0,
        device: Device = "cpu",
    ) -> None:
        super().__init__(
            rule, loss, standardize, fit_intercept, full_covariance, shuffle, random_state, device
        )

    def partial_fit(  # type: ignore[override]
        self, X: Array, y: Array, classes: Array = None, sample_weight: Array = None
    ) -> Self:
        """Goes on learning. The first call needs all the ``classes`` that will ever occur."""
        if classes is None and not self.__sklearn_is_fitted__():
            raise ValueError("classes must be passed on the first call to partial_fit")
        with self._undoing():
            X, y, order = self._checked(X, y)
            weights = checked_weights(sample_weight, len(y))
            y = self._among(y, self.classes_ if classes is None else classes)
            return self._go_on(*reordered([X, y, weights], order))

    def _coded(self, y: Host, weights: Host) -> Host:
        """A class whose rows all have the weight 0 is none."""
        coded = np.zeros(len(y))
        coded[weights > 0] = self._among(y[weights > 0], y[weights > 0])
        return coded

    def _among(self, y: Host, classes: Array) -> Host:
        """Each label's place in ``classes_``, which the first call sets."""
        check_classification_targets(y)
        classes = np.unique(classes)
        if len(unknown := np.setdiff1d(y, classes)):
            raise ValueError(f"y has labels that are not among the classes: {unknown.tolist()}")
        if not self.__sklearn_is_fitted__():
            if len(classes) < 2:
                raise ValueError("there must be two classes or more, but there is one class")
            self.classes_ = classes
        elif not np.array_equal(classes, self.classes_):
            raise ValueError(f"classes must stay {self.classes_.tolist()}, not {classes.tolist()}")
        return np.searchsorted(classes, y)

    def _rules(self, rule: VariationalRule) -> list[VariationalRule]:
        positives = [1] if len(self.classes_) == 2 else range(len(self.classes_))
        return [dataclasses.replace(rule, positive=positive) for positive in positives]

    def decision_function(self, X: Array) -> Array:
        """The mean scores: [T] for the second of two classes, or else [T, classes]."""
        means = self._means(self._to_predict(X))
        return means[:, 0] if len(self.classes_) == 2 else means

    def predict(self, X: Array) -> Array:
        """The class with the highest score."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]

    @available_if(lambda self: self.loss == "logistic")
    def predict_proba(self, X: Array) -> Array:
        """The logistic function of the scores, scaled to sum 1: [T, classes]."""
        scores = self.decision_function(X)
        if scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        return special.softmax(special.log_expit(scores), axis=1)
