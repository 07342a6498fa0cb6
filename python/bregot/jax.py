"""The normaliser and Sinkhorn for JAX, under ``jit``, ``grad`` and ``vmap``."""

from ._framework import Geometry, Reduction, SinkhornResult

try:
    from jax import Array

    from ._jax_operators import JAX
except ImportError as error:
    raise ImportError("bregot.jax needs JAX 0.10 or newer: pip install 'bregot[jax]'") from error

__all__ = [
    "SinkhornResult",
    "entmax",
    "entmax15",
    "entmax15_loss",
    "entmax_loss",
    "normalise",
    "normalise_loss",
    "sinkhorn",
    "sinkhorn_divergence",
    "sparsemax",
    "sparsemax_loss",
]


def normalise(
    scores: Array,
    divergence: str = "kl",
    axis: int = -1,
    *,
    reference: Array | None = None,
    exponent: float | Array | None = None,
) -> Array:
    """`bregot.normalise` along any axis, with gradients in the scores, reference and exponent.

    A score of -inf gets weight 0, and a row of them all zeros. A row with a NaN or +inf gets NaN.

    Args:
        scores: Floats of any shape. The weights have the same shape and type.
        divergence: As for a `Rule`; or "tsallis" or "power", with an ``exponent``.
        reference: w, for "kl" or a φ-divergence. It has one axis, along ``axis``, or broadcasts to
            the scores. Each row is scaled to sum 1, and a 0 masks its score.
        exponent: q > 0. An array broadcasts to the scores' shape with 1 along ``axis``.
    """
    return JAX.normalise(scores, divergence, axis, reference, exponent)


def entmax(scores: Array, alpha: float | Array = 1.5, axis: int = -1) -> Array:
    """α-entmax: softmax at α = 1, sparsemax at α = 2, and sparser as α grows.

    Args:
        alpha: Positive. An array broadcasts to the scores' shape with 1 along ``axis``, and has a
            gradient. For scores [batch, heads, queries, keys], [heads, 1, 1] gives each head one.
    """
    return JAX.normalise(scores, "tsallis", axis, None, alpha, entmax=True)


def sparsemax(scores: Array, axis: int = -1) -> Array:
    """The Euclidean projection on the simplex: `entmax` at α = 2."""
    return entmax(scores, 2.0, axis)


def entmax15(scores: Array, axis: int = -1) -> Array:
    """`entmax` at α = 1.5."""
    return entmax(scores, 1.5, axis)


def normalise_loss(
    scores: Array,
    target: Array,
    divergence: str = "kl",
    axis: int = -1,
    *,
    reference: Array | None = None,
    exponent: float | Array | None = None,
    ignore_index: int = -100,
    reduction: Reduction = "none",
) -> Array:
    """The Fenchel–Young loss of `normalise`. Its gradient is the weights, less 1 at the target.

    Under "kl" it is the cross-entropy. "itakura-saito" and "reverse-kl" have none.

    Args:
        target: The classes' integers, in the scores' shape without ``axis``.
        ignore_index: A row with this target has a loss of 0, and "mean" does not count it.
        reduction: "none", "mean" or "sum".
    """
    return JAX.loss(scores, target, divergence, axis, ignore_index, reduction, reference, exponent)


def entmax_loss(
    scores: Array,
    target: Array,
    alpha: float | Array = 1.5,
    axis: int = -1,
    *,
    ignore_index: int = -100,
    reduction: Reduction = "none",
) -> Array:
    """The Fenchel–Young loss of `entmax`, with the arguments of that and of `normalise_loss`."""
    return JAX.loss(
        scores, target, "tsallis", axis, ignore_index, reduction, None, alpha, entmax=True
    )


def sparsemax_loss(
    scores: Array,
    target: Array,
    axis: int = -1,
    *,
    ignore_index: int = -100,
    reduction: Reduction = "none",
) -> Array:
    """`entmax_loss` at α = 2."""
    return entmax_loss(scores, target, 2.0, axis, ignore_index=ignore_index, reduction=reduction)


def entmax15_loss(
    scores: Array,
    target: Array,
    axis: int = -1,
    *,
    ignore_index: int = -100,
    reduction: Reduction = "none",
) -> Array:
    """`entmax_loss` at α = 1.5."""
    return entmax_loss(scores, target, 1.5, axis, ignore_index=ignore_index, reduction=reduction)


def sinkhorn(
    cost: Geometry,
    target: Array | None = None,
    source: Array | None = None,
    *,
    alpha: float,
    tolerance: float | None = None,
    max_iterations: int = 10000,
) -> SinkhornResult:
    """W_α(ρ, π) = min ⟨C, Λ⟩ + α KL(Λ ‖ ρ ⊗ π), with gradients in the cost, points and marginals.

    The leading axes of all arrays broadcast to a batch.

    Args:
        cost: A table [..., targets, sources], in which +inf forbids a move. Or a pair of clouds
            ``(x, y)``, [..., targets, d] and [..., sources, d], for the squared distance.
        target: ρ, [..., targets], which is scaled to sum 1. By default it is uniform.
        source: π, [..., sources], likewise.
        alpha: A positive number.
        tolerance: For the marginal error. By default 1e-9 in float64, and otherwise 1e-5.

    Raises:
        JaxRuntimeError: The data are bad, or a solve has not converged. It may be raised only
            when the result is used.
    """
    marginals = {"target": target, "source": source}
    return JAX.sinkhorn(cost, marginals, alpha, tolerance, max_iterations, debiased=False)


def sinkhorn_divergence(
    cost: Geometry,
    rho: Array | None = None,
    pi: Array | None = None,
    *,
    alpha: float,
    tolerance: float | None = None,
    max_iterations: int = 10000,
) -> Array:
    """W_α(ρ, π) − (W_α(ρ, ρ) + W_α(π, π)) / 2, with the arguments and gradients of `sinkhorn`.

    A table must be that of one set of points against itself.
    """
    marginals = {"rho": rho, "pi": pi}
    return JAX.sinkhorn(cost, marginals, alpha, tolerance, max_iterations, debiased=True).value
