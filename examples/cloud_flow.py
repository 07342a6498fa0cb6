"""Moves a cloud of points onto a ring, down the gradient of the Sinkhorn divergence, in JAX."""

import jax
import jax.numpy as jnp
from bregot.jax import sinkhorn_divergence

MOVING, FIXED, STEPS = 150, 200, 20

angles = jnp.linspace(0, 2 * jnp.pi, FIXED, endpoint=False)
ring = jnp.stack([jnp.cos(angles), jnp.sin(angles)], axis=1)


@jax.jit
def step(points: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The points after one step, and their divergence before it."""
    divergence, gradient = jax.value_and_grad(
        lambda points: sinkhorn_divergence((points, ring), alpha=0.02)
    )(points)
    # Each point has mass 1 / MOVING, and a squared distance has the slope 2 (x − y).
    return points - 0.4 * MOVING * gradient, divergence


points = 2 + 0.3 * jax.random.normal(jax.random.key(0), (MOVING, 2))
for count in range(STEPS + 1):
    points, divergence = step(points)
    if count in (0, 1, 2, 5, 10, STEPS):
        print(f"divergence at step {count:<2}  {divergence:.6f}")
print(f"mean distance from the ring  {jnp.abs(jnp.linalg.norm(points, axis=1) - 1).mean():.4f}")
