"""The functions that learn nothing, against formulas in NumPy."""

import itertools
import pickle

import bregot
import numpy as np
import pytest
from bregot import _normaliser
from numpy.testing import assert_allclose, assert_array_equal

RANDOM = np.random.default_rng(0)
SCORES = RANDOM.normal(size=(2, 3, 7))
POINTS = np.linspace(0, 1, 6)
SQUARES = np.subtract.outer(POINTS, POINTS) ** 2
RHO, PI = RANDOM.dirichlet(np.ones(6), 2)


def normalised(weights):
    return weights / weights.sum(-1, keepdims=True)


def test_normalise():
    assert_allclose(bregot.normalise(SCORES), normalised(np.exp(SCORES)))
    assert_allclose(bregot.normalise([0, 0, -np.inf], reference=[1, 3, 1]), [0.25, 0.75, 0])
    for method in ("auto", "bisection"):
        assert_allclose(bregot.normalise([2, 1, -1], "euclidean", method=method), [0.75, 0.25, 0])
    assert bregot.normalise(SCORES.astype("f4")).dtype == np.float32
    assert bregot.normalise(np.empty((0, 3))).shape == (0, 3)


def test_normalise_in_tiles(monkeypatch):
    expected = bregot.normalise(SCORES, "tsallis:1.5")
    monkeypatch.setattr(_normaliser, "_TILE_CELLS", 28)
    assert_allclose(bregot.normalise(SCORES, "tsallis:1.5"), expected)
    bad = SCORES.copy()
    bad[:, 2, 3] = np.nan
    with pytest.raises(bregot.DataError, match="call 0, row 2, learner 3") as caught:
        bregot.normalise(bad)
    assert [status.problem for status in caught.value.statuses] == [2, 5]


def test_a_normaliser():
    normaliser = pickle.loads(pickle.dumps(bregot.Normaliser(3, 7, on_bad_data="record")))
    weights, constants = normaliser.solve(SCORES[0])
    assert_allclose(weights, normalised(np.exp(SCORES[0])))
    assert np.ptp(constants + np.log(np.exp(SCORES[0]).sum(1))) < 1e-12
    scores = SCORES[0].copy()
    assert normaliser(scores, out=scores) is scores
    assert_array_equal(scores, weights)
    normaliser(np.full(7, np.nan))
    assert [status.cause for status in normaliser.statuses()] == ["score"]
    for wrong in (scores.astype("f4"), scores.tolist()):
        with pytest.raises(TypeError, match="out must be"):
            normaliser(scores, out=wrong)
    scores.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        normaliser(SCORES[0], out=scores)


def test_costs():
    costs = {"absolute": 3, "increase": 0, "signed": -3, "squared": 9}
    assert {kind: bregot.Cost(kind, [1, 2], [4])(0, 0) for kind in costs} == costs
    cost = bregot.Cost("matrix", [[0, 1, 4], [2, 0, np.inf]])
    assert (cost.shape, cost.range, cost.default_alpha, cost(1, 0)) == ((2, 3), 4, 0.2, 2)
    with pytest.raises(ValueError, match="unknown cost 'l1'"):
        bregot.Cost("l1", [1])


@pytest.mark.parametrize("cost", [SQUARES, bregot.Cost("squared", POINTS)], ids=["table", "cost"])
def test_sinkhorn(cost):
    found = bregot.sinkhorn(cost, RHO, PI, alpha=0.1, plan=True)
    assert found.converged and found.marginal_error <= 1e-9 and found.alpha == 0.1
    assert_allclose(found.plan.sum(1), RHO, atol=1e-8)
    assert_allclose(found.plan.sum(0), PI, atol=1e-8)
    logs = np.log(found.plan / np.outer(RHO, PI))
    assert found.value == pytest.approx((found.plan * (SQUARES + 0.1 * logs)).sum())
    potentials = np.add.outer(found.target_potential, found.source_potential)
    assert_allclose(potentials, SQUARES + 0.1 * logs, atol=1e-8)

    batch = bregot.sinkhorn(cost, [RHO, PI], PI, alpha=0.1)
    assert batch.plan is None and batch.converged.tolist() == [True, True]
    assert batch.value[0] == pytest.approx(found.value)
    own = bregot.sinkhorn(cost, RHO, RHO, alpha=0.1).value
    divergence = bregot.sinkhorn_divergence(cost, RHO, PI, alpha=0.1)
    assert divergence == pytest.approx(found.value - (own + batch.value[1]) / 2)
    bregman = bregot.sinkhorn_divergence(cost, RHO, PI, anchor=PI, alpha=0.1)
    slope = batch.target_potential[1] @ (RHO - PI)
    assert bregman == pytest.approx(found.value - batch.value[1] - slope)


def test_a_solver_that_does_not_converge():
    with pytest.raises(bregot.DataError) as caught:
        bregot.sinkhorn(SQUARES, RHO, PI, max_iterations=1)
    assert caught.value.statuses[0].cause == "unconverged"
    assert not bregot.sinkhorn(SQUARES, RHO, PI, max_iterations=1, on_bad_data="record").converged


def test_the_transport_step_and_smoothing():
    losses = np.cos(POINTS * 5)
    step = bregot.transport_step(SQUARES, losses, PI, alpha=0.1, method="newton")
    kernel = np.exp(-(SQUARES + losses[:, None]) / 0.1)
    reached = step.weights @ kernel
    assert step.converged and step.method == "newton"
    assert step.value == pytest.approx(-0.1 * PI @ np.log(reached))
    assert (kernel @ (PI / reached)).max() == pytest.approx(1)  # The condition of optimality.
    spread = np.exp(-SQUARES / 0.1) @ RHO
    smoothed, log_mass = bregot.smooth(SQUARES, RHO, alpha=0.1)
    assert_allclose(smoothed, normalised(spread))
    assert log_mass == pytest.approx(np.log(spread.sum()))


def test_transport_with_names():
    pd = pytest.importorskip("pandas")
    cost = pd.DataFrame(SQUARES[:2], list("xy"), list("abcdef"))
    target, source = pd.Series({"y": 0.3, "x": 0.7}), pd.Series(PI, cost.columns)
    plan = bregot.sinkhorn(cost, target, source[::-1], plan=True).plan
    assert_allclose(plan.sum(axis=1)[["x", "y"]], [0.7, 0.3])
    assert_allclose(plan.sum()[source.index], PI)


def test_the_bregman_step_of_a_python_potential():
    losses = POINTS * 0.3
    step = bregot.bregman_step(lambda w: w @ w, lambda w: 2 * w, losses, PI, rate=2)
    assert step.converged
    assert_allclose(step.weights, bregot.normalise(2 * PI - 2 * losses, "euclidean"), atol=1e-6)
    capped = bregot.bregman_step(
        lambda w: w @ w, lambda w: 2 * w, -losses, criteria=POINTS, budget=0.2
    )
    assert capped.weights @ POINTS == pytest.approx(0.2)
    with pytest.raises(ZeroDivisionError):
        bregot.bregman_step(lambda w: 1 / 0, lambda w: 2 * w, losses)
    with pytest.raises(ValueError, match="gradient: it gave 1 values for 6 weights"):
        bregot.bregman_step(lambda w: w @ w, lambda w: w[:1], losses)


def test_priors():
    errors, criteria = [0.5, 0.2, 0.1], [1, 2, 10]
    assert bregot.tradeoff_prior(errors, criteria, 0.1).tolist() == [0, 1, 0]
    assert_allclose(bregot.budget_prior(errors, criteria, 4), [0, 0.75, 0.25])
    named = bregot.budget_prior({"a": 0.5, "b": 0.2}, {"b": 2, "a": 1}, 1.25)
    assert_allclose(named, [0.75, 0.25])


def test_bounds():
    totals = np.array([300.0, 200, 250])
    sample = pickle.loads(pickle.dumps(bregot.LossSample(totals, 1000, delta=0.1)))
    assert sample.occam_learner() == 1
    assert sample.occam_bound(1) == pytest.approx(0.2 + np.sqrt(np.log(30) / 2000))
    posterior = sample.gibbs_posterior(50)
    assert_allclose(posterior, normalised(np.exp(-totals / 20)))
    price = (posterior @ np.log(3 * posterior) + np.log(10)) / 50 + 50 / 8000
    assert sample.pac_bayes_bound(posterior, 50) == pytest.approx(posterior @ totals / 1000 + price)
    assert sample.pac_bayes_bound(sample.gibbs_posterior()) < sample.pac_bayes_bound(posterior)
    with pytest.raises(ValueError, match="delta"):
        bregot.LossSample(totals, 1000, delta=2)


def test_oracles():
    x = np.random.default_rng(1).normal(size=(6, 3))
    inside, outside = x @ [0.25, 0.75, 0], x @ [2, -1, 0]
    convex = bregot.oracle(x, inside, loss="square")
    assert convex.converged and convex.path is None
    assert_allclose(convex.weights, [0.25, 0.75, 0], atol=1e-6)
    linear = bregot.oracle(x, outside, loss="square", kind="linear")
    assert_allclose(linear.forecasts, outside, atol=1e-6)
    best = bregot.oracle(x, kind="learner")
    assert best.forecasts is None and best.best_learner == x.sum(0).argmin()
    path = bregot.oracle(x, kind="path", switches=1)
    choices = itertools.product(range(7), range(3), range(3))
    assert path.loss == pytest.approx(min(x[:t, i].sum() + x[t:, j].sum() for t, i, j in choices))
    assert path.weights is None and sum(segment.rounds for segment in path.path) == 6
    with pytest.raises(ValueError, match="switches"):
        bregot.oracle(x, kind="path")


def test_an_oracle_with_names_and_sleepers():
    pd = pytest.importorskip("pandas")
    table = pd.DataFrame({"a": [0, np.nan, 5], "b": [1, 2, 1]}, list("xyz"))
    found = bregot.oracle(table, kind="path", switches=1)
    assert [segment.name for segment in found.path] == ["a", "b"] and found.best_name == "b"
    assert found.round_losses.to_dict() == {"x": 0, "y": 2, "z": 1}
    with pytest.raises(bregot.DataError):
        bregot.oracle(table, allow_missing=False)
