"""Sinkhorn's value and divergence, in PyTorch and in JAX."""

import bregot
import numpy as np
import pytest
from numpy.testing import assert_allclose


def squared(x, y):
    return ((x[..., :, None, :] - y[..., None, :, :]) ** 2).sum(-1)


@pytest.fixture
def clouds(random):
    """Of different sizes. Two points of the first coincide, and one of the second with them."""
    x, y = random.random((4, 2)), random.random((5, 2))
    x[1] = y[0] = x[0]
    return x, y


@pytest.fixture
def marginals(random):
    return random.uniform(0.2, 1, 4), random.uniform(0.2, 3, 5)


def test_the_value_has_the_kl_term_and_the_transport_cost_lacks_it(library, clouds, marginals):
    table, (rho, pi) = squared(*clouds), (one / one.sum() for one in marginals)
    plan = bregot.sinkhorn(table, rho, pi, alpha=0.1, plan=True).plan
    cost, kl = (plan * table).sum(), (plan * np.log(plan / np.outer(rho, pi))).sum()
    for geometry in (library.array(table), tuple(map(library.array, clouds))):
        found = library.layers.sinkhorn(geometry, *map(library.array, marginals), alpha=0.1)
        assert_allclose(library.host(found.value), cost + 0.1 * kl, 1e-7)
        assert_allclose(library.host(found.transport_cost), cost, 1e-7)


def test_marginals_are_uniform_by_default(library, clouds):
    found = library.layers.sinkhorn_divergence(tuple(map(library.array, clouds)), alpha=0.1)
    cost = bregot.Cost("squared", *clouds)
    expected = bregot.sinkhorn_divergence(cost, [1 / 4] * 4, [1 / 5] * 5, alpha=0.1)
    assert_allclose(library.host(found), expected, 1e-7)


@pytest.mark.parametrize("alpha", [0.02, 1])
def test_gradients(library, clouds, marginals, alpha):
    def value(*given):
        return library.layers.sinkhorn(*given, alpha=alpha).value

    def divergence(*given):
        return library.layers.sinkhorn_divergence(*given, alpha=alpha)

    table = squared(*clouds)
    table[2, 3] = np.inf
    library.check(value, table, *marginals)
    for layer in (value, divergence):
        library.check(lambda x, y, *rest, f=layer: f((x, y), *rest), *clouds, *marginals)
        library.check(lambda y, f=layer: f((library.array(clouds[0]), y)), clouds[1])
    rho = marginals[0]
    library.check(lambda x, *rest: divergence(squared(x, x), *rest), clouds[0], rho, rho[::-1] + 0)


@pytest.mark.parametrize(
    "batches",
    [((3,), (3,), (3,)), ((3,), (), ()), ((), (3,), ()), ((2, 1), (3,), (2, 3)), ((1,), (), (2,))],
    ids=str,
)
def test_batches_broadcast(library, random, batches):
    def value(*given):
        return library.layers.sinkhorn(*given, alpha=0.3).value

    own = (3, 2), (3,), (2,)
    given = [random.uniform(0.2, 1, a + b) for a, b in zip(batches, own, strict=True)]
    batch = np.broadcast_shapes(*batches)
    found = library.host(value(*map(library.array, given)))
    assert found.shape == batch
    spread = [np.broadcast_to(a, batch + shape) for a, shape in zip(given, own, strict=True)]
    for index in np.ndindex(batch):
        table, rho, pi = (array[index] for array in spread)
        expected = bregot.sinkhorn(table, rho / rho.sum(), pi / pi.sum(), alpha=0.3).value
        assert found[index] == pytest.approx(expected, 1e-8)
    library.check(value, *given)


def test_a_batch_of_clouds_against_one(library, random):
    given = random.random((2, 3, 2)), random.random((4, 2))
    library.check(lambda *pair: library.layers.sinkhorn_divergence(pair, alpha=0.2), *given)


def test_points_without_mass_pad_a_cloud(library, clouds):
    x, y = map(library.array, clouds)

    def results(x, rho=None):
        def divergence(x):
            return library.layers.sinkhorn_divergence((x, y), rho, alpha=0.1)

        return library.host(divergence(x)), library.host(library.gradients(divergence, x)[0])

    (value, gradient), (expected, exact) = results(x, library.array([1, 1, 1, 0])), results(x[:3])
    assert_allclose(value, expected, 1e-7)
    assert_allclose(gradient, [*exact, [0, 0]], atol=1e-8)


@pytest.mark.parametrize(
    ("dtype", "rounding"), [("float16", 2**-10), ("bfloat16", 2**-7), ("float32", 1e-5)]
)
def test_narrow_types_come_back(library, clouds, dtype, rounding):
    def results(*pair):
        def value(*pair):
            return library.layers.sinkhorn(pair, alpha=0.1).value

        return value(*pair), *library.gradients(value, *pair)

    narrow = [library.array(cloud, dtype) for cloud in clouds]
    wide = [library.array(library.host(cloud)) for cloud in narrow]
    for found, exact in zip(results(*narrow), results(*wide), strict=True):
        assert found.dtype == narrow[0].dtype
        assert_allclose(library.host(found), library.host(exact), rounding, rounding)


@pytest.mark.parametrize("axes", [(0, None), (None, 0), (0, 0)], ids=str)
def test_vmap_of_gradients(library, random, axes):
    def value(table, rho):
        return (library.layers.sinkhorn(table, rho, alpha=0.2).value ** 2).sum()

    whole = library.array(random.random((3, 4, 5))), library.array(random.random((3, 2, 4)))

    def taken(index):
        return [a[0] if axis is None else a[index] for a, axis in zip(whole, axes, strict=True)]

    mapped = library.vmap(library.grad(value, (0, 1)), axes)(*taken(slice(None)))
    for k in range(3):
        for found, exact in zip(mapped, library.gradients(value, *taken(k)), strict=True):
            assert_allclose(library.host(found[k]), library.host(exact), atol=1e-8)


def test_a_failed_solve_gives_no_gradient(library, clouds):
    x, y = map(library.array, clouds)
    sinkhorn, divergence = library.layers.sinkhorn, library.layers.sinkhorn_divergence
    forbidden = library.array([[0, np.inf], [np.inf, 0]])
    for words, objective in (
        ("tolerance", lambda x: sinkhorn((x, y), alpha=0.01, max_iterations=2).value),
        ("tolerance", lambda x: divergence((x, y), alpha=0.01, max_iterations=2)),
        ("problem 0", lambda x: sinkhorn(forbidden + x[0], library.array([1, 3]), alpha=1).value),
        ("-1", lambda x: sinkhorn((x, y), library.array([1, 1, -1, 1]), alpha=1).value),
        ("problem 0", lambda x: sinkhorn((x, y), library.array([0, 0, 0, 0]), alpha=1).value),
        ("target point 0", lambda x: sinkhorn((x * np.nan, y), alpha=1).value),
        ("nan", lambda x: sinkhorn(x * np.nan, alpha=1).value),
    ):
        with pytest.raises(library.data_errors, match=words):
            library.host(library.gradients(objective, x)[0])


def test_the_transport_cost_has_no_gradient(library, clouds):
    with pytest.raises((RuntimeError, TypeError), match="transport_cost has no gradient"):
        library.gradients(
            lambda table: sum(library.layers.sinkhorn(table, alpha=1)),
            library.array(squared(*clouds)),
        )


def test_wrong_shapes_types_and_settings(library, clouds):
    sinkhorn, divergence = library.layers.sinkhorn, library.layers.sinkhorn_divergence
    x, y = map(library.array, clouds)
    table, tables = squared(x, y), library.array(np.zeros((3, 4, 5)))
    for error, words, call in (
        (ValueError, r"cost: the shape is \[2\]", lambda: sinkhorn(x[0], alpha=1)),
        (TypeError, "cost must be one of", lambda: sinkhorn(library.array([[1]]), alpha=1)),
        (ValueError, "the clouds' shapes", lambda: sinkhorn((x, y[:, :1]), alpha=1)),
        (ValueError, "two clouds go in as one pair", lambda: sinkhorn(x, y, alpha=1)),
        (ValueError, r"source: the shape is \[4\]", lambda: sinkhorn(table, None, x.T[0], alpha=1)),
        (ValueError, "do not broadcast", lambda: sinkhorn(tables, x.T, alpha=1)),
        (ValueError, "at least one target", lambda: sinkhorn((x[:0], y), alpha=1)),
        (ValueError, "alpha must be positive", lambda: sinkhorn(table, alpha=0)),
        (TypeError, "alpha must be a plain number", lambda: sinkhorn(table, alpha=x[0, 0])),
        (ValueError, "max_iterations", lambda: sinkhorn(table, alpha=1, max_iterations=0)),
        (ValueError, "square table", lambda: divergence(table, alpha=1)),
    ):
        with pytest.raises(error, match=words):
            call()


def test_a_large_mask_does_not_hide_that_a_table_is_of_two_sets(library, random):
    x, y = random.normal(size=(2, 30, 2))
    own, between = (((x[:, None] - other) ** 2).sum(-1) + 1e-7 for other in (x, y + 1))
    own[0, 1] = own[1, 0] = between[0, 1] = 1e9
    assert abs(library.host(library.layers.sinkhorn_divergence(library.array(own), alpha=1))) < 1e-6
    with pytest.raises(library.data_errors, match="two sets"):
        library.host(library.layers.sinkhorn_divergence(library.array(between), alpha=1))
