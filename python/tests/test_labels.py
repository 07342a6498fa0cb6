"""Labelled arguments in any order give the numbers of plain arrays in the right one."""

import copy
import importlib.util
import pickle

import bregot
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

pd = pytest.importorskip("pandas")

X = np.random.default_rng(0).random((6, 3))
Y = X @ [0.7, 0.2, 0.1]
NAMES = list("abc")
FRAME = pd.DataFrame(X, pd.date_range("2024-01-01", periods=6), NAMES)
TARGETS = pd.Series(Y, FRAME.index)
COST = pd.DataFrame([[0, 1, 4], [1, 0, 2], [4, 2, 0.0]], NAMES, NAMES)
RHO, PI = pd.Series([0.7, 0.2, 0.1], NAMES), pd.Series([0.1, 0.1, 0.8], NAMES)


def mixture(learners=3, **options):
    return bregot.Aggregator(learners, bregot.Leader(rate=1), loss="square", **options)


def ensemble():
    return bregot.Ensemble(bregot.LearnerSet.draws(5, 3, intercept=True), "leader")


def forecasts_of(model, *tables):
    trace = model.replay(*tables)
    return trace.mean if isinstance(model, bregot.VariationalLinear) else trace.forecasts


MODELS = pytest.mark.parametrize("make", [mixture, ensemble, lambda: bregot.VariationalLinear(3)])
# The first column and the first row give the order.
PARTS = pytest.mark.parametrize(
    "parts",
    [
        {"a": FRAME["a"], "b": FRAME["b"][::-1], "c": FRAME["c"].sort_values()},
        [FRAME.iloc[0], *(row.sort_values() for _, row in FRAME[1:].iterrows())],
    ],
    ids=["columns", "rows"],
)


@MODELS
@PARTS
def test_series_in_a_dict_or_a_list_are_a_frame(make, parts):
    found = forecasts_of(make(), parts, TARGETS[::-1])
    assert found.index.equals(FRAME.index)
    assert_allclose(found, forecasts_of(make(), X, Y), 1e-12)


@PARTS
def test_functions_take_them_too(parts):
    assert_allclose(bregot.normalise(parts), bregot.normalise(X))
    found = bregot.oracle(parts, TARGETS[::-1], loss="square")
    assert found.weights.to_dict() == pytest.approx(RHO.to_dict(), abs=1e-4)


def test_parts_that_cannot_be_matched():
    with pytest.raises(ValueError, match="other labels than the first Series'"):
        mixture().predict({"a": TARGETS, "b": TARGETS, "c": TARGETS[1:]})
    with pytest.raises(TypeError, match="all of its parts must be Series"):
        mixture().predict([FRAME.iloc[0], [1, 2, 3]])
    with pytest.raises(TypeError, match=r"forecasts: the labels .* cannot be matched"):
        mixture(batch=6).predict([FRAME, FRAME])


@pytest.mark.parametrize(
    "times",
    [
        FRAME.index,
        FRAME.index.tz_localize("UTC"),
        FRAME.index - FRAME.index[0],
        pd.Categorical(FRAME.index),
    ],
)
def test_times_are_no_forecasts(times):
    with pytest.raises(TypeError, match="values: the column 'b' must be real numbers"):
        mixture().replay(FRAME.assign(b=times), TARGETS)
    with pytest.raises(TypeError, match=r"targets: .* must be real numbers"):
        mixture().replay(FRAME, pd.Series(times, FRAME.index))
    with pytest.raises(TypeError, match="must be real numbers"):
        mixture().forecast([np.datetime64(1, "ns"), 1.0, 2.0])


@MODELS
def test_default_labels_in_another_order_are_positions(make):
    model, plain, frame = make(), make(), pd.DataFrame(X)
    for table in (frame, frame[[1, 2, 0]], frame):
        assert_allclose(forecasts_of(model, table, Y), forecasts_of(plain, X, Y), 1e-12)


def test_sorted_default_labels_in_settings_and_functions():
    weights = pd.Series([0.5, 0.2, 0.3])
    shuffled = weights.sort_values()
    mix = mixture(prior=shuffled)
    assert mix.names is None
    assert_allclose(mix.weights(), weights)
    assert_allclose(bregot.normalise(np.zeros(3), reference=shuffled), weights)
    assert_allclose(bregot.normalise(shuffled).sort_index(), bregot.normalise(weights))
    errors = pd.Series([0.0, 0.1, 0.1])
    for first in (errors, errors.to_numpy()):
        assert_array_equal(bregot.tradeoff_prior(first, shuffled, 1), [0, 1, 0])
    # Where it comes first, a plain array goes with it.
    assert bregot.tradeoff_prior(shuffled, [0, 0, -1], 1).idxmax() == 0


@MODELS
def test_only_learning_gives_the_names(make):
    model, other = make(), FRAME.add_prefix("not ")
    model.predict(other)
    model.forecast(other.iloc[0])
    with pytest.raises(ValueError, match="targets"):
        model.replay(other, Y[1:])
    with pytest.raises(ValueError, match="target"):
        model.update(other.iloc[0], Y)
    model.replay(FRAME, TARGETS)
    with pytest.raises(ValueError, match="lacks 'a'"):
        model.predict(other)


def test_bad_data_gives_the_names_only_if_the_rest_is_learned():
    mix, quiet = mixture(), mixture(on_bad_data="record")
    with pytest.raises(bregot.DataError):
        mix.replay(FRAME, [np.inf, *Y[1:]])
    quiet.replay(FRAME, [np.inf, *Y[1:]])
    assert mix.names is None and quiet.names == tuple(NAMES)


def test_ensembles_of_one_set_have_their_own_names():
    models = bregot.LearnerSet.draws(5, 3, intercept=True)
    models.evaluate(FRAME.add_prefix("z"))
    one, other = bregot.Ensemble(models), bregot.Ensemble(models)
    one.replay(FRAME, Y)
    other.replay(FRAME.add_prefix("x"), Y)
    one = pickle.loads(pickle.dumps(one))
    for each in (one, other):
        each.update(X[0], 1.0)
    assert list(one.posterior_mean().index) == [*NAMES, "intercept"]
    assert list(other.posterior_mean().index) == ["xa", "xb", "xc", "intercept"]
    assert_array_equal(one.posterior_mean(), other.posterior_mean())
    classes = bregot.Ensemble(bregot.LearnerSet.draws(5, 3, classes=2), batch=4)
    classes.update(FRAME.iloc[0], 1)
    assert list(classes.posterior_mean()[1].columns) == NAMES


def test_update_takes_the_features_last_forecast():
    model, plain, row = ensemble(), ensemble(), X[0].copy()
    plain.update(X[0], 1.0)
    model.forecast(pd.Series(row, NAMES, copy=False))
    row[:] = 9
    model.predict(X)
    for each in (copy.copy(model), pickle.loads(pickle.dumps(model)), model):
        each.update(None, 1.0)
        assert_array_equal(each.aggregator.weights(), plain.aggregator.weights())
        assert each.forecast(FRAME.iloc[1, ::-1]) == plain.forecast(X[1])
    for each in (plain, bregot.VariationalLinear(3)):
        each.update(X[0], 1.0)
        each.predict(X)
        with pytest.raises(ValueError, match="features"):
            each.update(None, 1.0)


def test_the_rows_of_a_batch_are_matched_within_a_call():
    awake = (FRAME > 0.3) * 0.5 + 0.5
    mix, plain = mixture(batch=6), mixture(batch=6)
    mix.update(FRAME, TARGETS[::-1], awake=awake[::-1])
    plain.update(X, Y, awake=awake.to_numpy())
    assert_array_equal(mix.weights(), plain.weights())
    found = mix.forecast(FRAME, awake=awake[::-1])
    assert found.index.equals(FRAME.index) and mix.weights(awake).index.equals(FRAME.index)
    assert_array_equal(found, plain.forecast(X, awake=awake.to_numpy()))

    model, plain = (bregot.VariationalLinear(3, batch=6) for _ in "ab")
    model.update(FRAME, TARGETS[::-1])
    plain.update(X, Y)
    assert model.forecast(FRAME).mean.index.equals(FRAME.index)
    assert_array_equal(model.forecast(FRAME).mean, plain.forecast(X).mean)


def test_gradients_are_matched_to_the_centre():
    model, plain = (bregot.VariationalModel(3, centre=c) for c in (RHO, RHO.to_numpy()))
    model.update(FRAME.iloc[:2, ::-1])
    plain.update(X[:2])
    assert_array_equal(model.posterior().mean[NAMES], plain.posterior().mean)


def test_names_from_pandas_always_answer_in_pandas(tmp_path, monkeypatch):
    named, taught = mixture(FRAME.columns), mixture(NAMES)
    assert named.weights()["b"] == pytest.approx(1 / 3)
    taught.replay(FRAME, TARGETS)
    for mix in (named, taught):
        mix.update(X[0], 1.0)
        mix.save(tmp_path / "state")
        for each in (mix, pickle.loads(pickle.dumps(mix)), mix.load(tmp_path / "state")):
            for result in (each.weights(), each.weights(np.ones(3)), each.learner_losses()):
                assert list(result.index) == NAMES
    assert list(bregot.VariationalLinear(FRAME.columns).posterior().mean.index) == NAMES
    assert type(mixture(NAMES).weights()) is np.ndarray
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    assert type(bregot.Aggregator.load(tmp_path / "state").weights()) is np.ndarray


def test_a_report_that_was_shown_or_refused_still_gets_the_names():
    report = bregot.Report(mixture())
    report.html()
    with pytest.raises(ValueError, match="targets"):
        report.replay(FRAME.add_prefix("refused-"), Y[1:])
    report.replay(FRAME.add_prefix("model-"), Y)
    assert "model-a" in report.html() and "refused-" not in report.html()


def test_the_reference_is_matched_to_the_scores():
    reference = FRAME.iloc[::-1, ::-1] ** 2
    expected = bregot.normalise(X, reference=X**2)
    normaliser = pickle.loads(pickle.dumps(bregot.Normaliser(6, 3, reference=reference)))
    weights, constants = normaliser.solve(FRAME)
    for found in (weights, bregot.normalise(FRAME, reference=reference)):
        assert found.index.equals(FRAME.index) and list(found.columns) == NAMES
        assert_allclose(found, expected)
    assert_allclose(constants, bregot.Normaliser(6, 3, reference=X**2).solve(X)[1])
    shared = bregot.Normaliser(1, 3, reference=RHO[::-1])
    assert shared(0 * RHO).to_dict() == pytest.approx(RHO.to_dict())
    with pytest.raises(ValueError, match="the reference's order"):
        shared(RHO, out=np.empty(3))


@pytest.mark.parametrize("labels", [NAMES, None])
def test_the_divergence_pairs_the_rows_and_columns_of_its_cost(labels):
    cost = pd.DataFrame(COST.to_numpy(), labels, labels)
    rho, pi = (pd.Series(mass.to_numpy(), labels) for mass in (RHO, PI))
    expected = bregot.sinkhorn_divergence(COST.to_numpy(), RHO.to_numpy(), PI.to_numpy())
    for table in (cost.iloc[:, ::-1], cost.iloc[[1, 0, 2]], cost.iloc[[1, 2, 0], [2, 1, 0]]):
        assert bregot.sinkhorn_divergence(table, rho, pi[::-1]) == pytest.approx(expected)


@pytest.mark.parametrize("cost", [COST.to_numpy(), bregot.Cost("absolute", [1, 2, 5])])
def test_series_are_matched_to_each_other_under_a_cost_without_labels(cost):
    plain = RHO.to_numpy(), PI.to_numpy()
    for each in (cost, pickle.loads(pickle.dumps(cost))):
        assert bregot.sinkhorn(each, RHO, PI[::-1]).value == bregot.sinkhorn(cost, *plain).value
        step = bregot.transport_step(each, RHO, PI[::-1])
        assert_array_equal(step.weights, bregot.transport_step(cost, *plain).weights)


def test_other_labels_on_the_sources_are_other_points():
    found = bregot.sinkhorn(COST.to_numpy(), RHO, PI.set_axis(list("xyz")))
    assert list(found.source_potential.index) == list("xyz")
    assert found.value == bregot.sinkhorn(COST, RHO, PI).value
