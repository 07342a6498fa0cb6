"""Sinkhorn between two clouds of points."""

import bregot
import numpy as np
import pandas as pd
import pytest

RANDOM = np.random.default_rng(3)
X, Y = RANDOM.normal(size=(30, 2)), RANDOM.normal(size=(20, 2)) + 1
RHO, PI = RANDOM.dirichlet(np.ones(30)), RANDOM.dirichlet(np.ones(20))


def squares(x, y):
    return ((x[:, None] - y[None]) ** 2).sum(-1)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("alpha", [1, 5e-3, 1e-5])
def test_the_divergence_is_that_of_the_stacked_clouds(dtype, alpha):
    both = np.vstack([X, Y])
    padded = np.pad(RHO, (0, 20)), np.pad(PI, (30, 0))
    expected = bregot.sinkhorn_divergence(squares(both, both), *padded, alpha=alpha)
    masses = RHO.astype(dtype), PI.astype(dtype)
    found = bregot.sinkhorn_divergence(bregot.Cost("squared", X, Y), *masses, alpha=alpha)
    assert found == pytest.approx(expected, rel=1e-4 if dtype == np.float32 else 1e-7)


def test_each_clouds_weights_are_matched_to_its_own_labels():
    x, y = pd.DataFrame(X).add_prefix("x", axis=0), pd.DataFrame(Y).add_prefix("y", axis=0)
    rho, pi = pd.Series(RHO, x.index), pd.Series(PI, y.index)
    expected = bregot.sinkhorn_divergence(bregot.Cost("squared", X, Y), RHO, PI)
    found = bregot.sinkhorn_divergence(bregot.Cost("squared", x, y), rho[::-1], pi.sort_values())
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("other", [Y, RANDOM.normal(size=(30, 2)), X + 0.5, -X, 1.01 * X])
def test_a_table_of_cross_distances_has_no_divergence(other):
    with pytest.raises(ValueError, match="two sets of points"):
        bregot.sinkhorn_divergence(squares(X, other), RHO, np.full(len(other), 1 / len(other)))


def test_tables_of_a_cloud_to_itself_have_one():
    expected = bregot.sinkhorn_divergence(bregot.Cost("squared", X), RHO, RHO[::-1], alpha=1)
    single = X.astype(np.float32)
    norms = (single**2).sum(1)
    for table in (squares(X, X), -2 * X @ X.T, norms[:, None] + norms - 2 * single @ single.T):
        found = bregot.sinkhorn_divergence(table, RHO, RHO[::-1], alpha=1)
        assert found == pytest.approx(expected, rel=1e-5)


def test_a_small_alpha_gives_the_cost_of_sorting_on_a_line():
    x, y, mass, alpha = X[:20, 0], Y[:, 0], np.full(20, 1 / 20), 1e-4
    found = bregot.sinkhorn(bregot.Cost("squared", x, y), mass, mass, alpha=alpha)
    unregularised = ((np.sort(x) - np.sort(y)) ** 2).mean()
    assert unregularised <= found.value <= unregularised + alpha * np.log(20) + 1e-9


def test_running_out_of_iterations_names_the_settings():
    with pytest.raises(bregot.DataError, match=r"max_iterations.*tolerance"):
        bregot.sinkhorn(squares(X, Y), RHO, PI, alpha=1e-3, max_iterations=20)
