"""What only JAX has: jit, loops, and 32 bits by default."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

jax = pytest.importorskip("jax")
layers = pytest.importorskip("bregot.jax")
jnp = jax.numpy


def every_layer(scores, alpha, reference):
    return (
        (layers.entmax(scores, alpha, 0) * scores).sum()
        + (layers.normalise(scores, "chi2", reference=reference) ** 2).sum()
        + layers.entmax_loss(scores, scores.argmin(-1), alpha, reduction="mean")
        + layers.sinkhorn(scores, None, reference, alpha=0.5).value
        + layers.sinkhorn_divergence((scores, scores[:2] / 2), alpha=2.0)
    )


@pytest.mark.parametrize("x64", [False, True])
def test_jit_vmap_scan_and_checkpoint(random, x64):
    with jax.enable_x64(x64):
        scores, rest = jnp.asarray(random.normal(size=(2, 3, 5))), (jnp.asarray(1.4), jnp.ones(5))

        def gradients(scores, function=every_layer):
            return jax.value_and_grad(function, (0, 1, 2))(scores, *rest)

        expected = jax.tree.map(lambda *rows: jnp.stack(rows), *map(gradients, scores))
        for found in (
            jax.jit(jax.vmap(gradients))(scores),
            jax.lax.map(lambda one: gradients(one, jax.checkpoint(every_layer)), scores),
        ):
            for one, exact in zip(*map(jax.tree.leaves, (found, expected)), strict=True):
                assert one.dtype == scores.dtype
                assert_allclose(one, exact, atol=1e-12 if x64 else 1e-5)


def test_a_failed_solve_is_an_error_under_jit(random):
    gradient = jax.grad(lambda table: layers.sinkhorn(table, alpha=0.01, max_iterations=2).value)
    with pytest.raises(jax.errors.JaxRuntimeError, match="tolerance"):
        np.asarray(jax.jit(gradient)(random.random((5, 6))))


def test_the_transport_cost_can_be_reported_beside_a_gradient(random):
    table = random.random((3, 4))
    plan, cost = jax.jit(jax.grad(lambda c: layers.sinkhorn(c, alpha=1), has_aux=True))(table)
    assert_allclose((plan * table).sum(), cost, 1e-5)


def test_no_derivative_is_dropped_in_silence():
    scores = jnp.array([0.5, 0.25])
    with pytest.raises(TypeError, match="forward-mode"):
        jax.jvp(layers.entmax15, (scores,), (scores,))
    with pytest.raises(TypeError, match="no second derivatives"):
        jax.grad(lambda y: jax.grad(lambda y: layers.entmax15(y)[0])(y)[0])(scores)
