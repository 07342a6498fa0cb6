"""The normaliser and Sinkhorn as trainable layers for PyTorch."""

import math
from typing import Any

from ._framework import Geometry, Reduction, SinkhornResult

try:
    import torch
    from torch import Tensor, nn

    from ._torch_operators import TORCH
except ImportError as error:
    raise ImportError(
        "bregot.torch needs PyTorch 2.9 or newer: pip install 'bregot[torch]'"
    ) from error

__all__ = [
    "Entmax",
    "Entmax15",
    "Entmax15Loss",
    "EntmaxLoss",
    "LearnedEntmax",
    "Normalise",
    "NormaliseLoss",
    "Sinkhorn",
    "SinkhornDivergence",
    "SinkhornResult",
    "Sparsemax",
    "SparsemaxLoss",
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
    scores: Tensor,
    divergence: str = "kl",
    dim: int = -1,
    *,
    reference: Tensor | None = None,
    exponent: float | Tensor | None = None,
) -> Tensor:
    """`bregot.normalise` along any axis, with gradients in the scores, reference and exponent.

    A score of -inf gets weight 0, and a row of them all zeros. A row with a NaN or +inf gets NaN.

    Args:
        scores: Floats of any shape. The weights have the same shape and type.
        divergence: As for a `Rule`; or "tsallis" or "power", with an ``exponent``.
        reference: w, for "kl" or a φ-divergence. It has one axis, along ``dim``, or broadcasts to
            the scores. Each row is scaled to sum 1, and a 0 masks its score.
        exponent: q > 0. An array broadcasts to the scores' shape with 1 along ``dim``.
    """
    return TORCH.normalise(scores, divergence, dim, reference, exponent).contiguous()


def entmax(scores: Tensor, alpha: float | Tensor = 1.5, dim: int = -1) -> Tensor:
    """α-entmax: softmax at α = 1, sparsemax at α = 2, and sparser as α grows.

    Args:
        alpha: Positive. An array broadcasts to the scores' shape with 1 along ``dim``, and has a
            gradient. For scores [batch, heads, queries, keys], [heads, 1, 1] gives each head one.
    """
    return TORCH.normalise(scores, "tsallis", dim, None, alpha, entmax=True).contiguous()


def sparsemax(scores: Tensor, dim: int = -1) -> Tensor:
    """The Euclidean projection on the simplex: `entmax` at α = 2."""
    return entmax(scores, 2.0, dim)


def entmax15(scores: Tensor, dim: int = -1) -> Tensor:
    """`entmax` at α = 1.5."""
    return entmax(scores, 1.5, dim)


def normalise_loss(
    scores: Tensor,
    target: Tensor,
    divergence: str = "kl",
    dim: int = -1,
    *,
    reference: Tensor | None = None,
    exponent: float | Tensor | None = None,
    ignore_index: int = -100,
    reduction: Reduction = "none",
) -> Tensor:
    """The Fenchel–Young loss of `normalise`. Its gradient is the weights, less 1 at the target.

    Under "kl" it is the cross-entropy. "itakura-saito" and "reverse-kl" have none.

    Args:
        target: The classes' integers, in the scores' shape without ``dim``.
        ignore_index: A row with this target has a loss of 0, and "mean" does not count it.
        reduction: "none", "mean" or "sum".
    """
    return TORCH.loss(scores, target, divergence, dim, ignore_index, reduction, reference, exponent)


def entmax_loss(
    scores: Tensor,
    target: Tensor,
    alpha: float | Tensor = 1.5,
    dim: int = -1,
    *,
    ignore_index: int = -100,
    reduction: Reduction = "none",
) -> Tensor:
    """The Fenchel–Young loss of `entmax`, with the arguments of that and of `normalise_loss`."""
    return TORCH.loss(
        scores, target, "tsallis", dim, ignore_index, reduction, None, alpha, entmax=True
    )


def sparsemax_loss(
    scores: Tensor,
    target: Tensor,
    dim: int = -1,
    *,
    ignore_index: int = -100,
    reduction: Reduction = "none",
) -> Tensor:
    """`entmax_loss` at α = 2."""
    return entmax_loss(scores, target, 2.0, dim, ignore_index=ignore_index, reduction=reduction)


def entmax15_loss(
    scores: Tensor,
    target: Tensor,
    dim: int = -1,
    *,
    ignore_index: int = -100,
    reduction: Reduction = "none",
) -> Tensor:
    """`entmax_loss` at α = 1.5."""
    return entmax_loss(scores, target, 1.5, dim, ignore_index=ignore_index, reduction=reduction)


def sinkhorn(
    cost: Geometry,
    target: Tensor | None = None,
    source: Tensor | None = None,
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
        DataError: A marginal is bad, or a solve has not converged.
    """
    marginals = {"target": target, "source": source}
    return TORCH.sinkhorn(cost, marginals, alpha, tolerance, max_iterations, debiased=False)


def sinkhorn_divergence(
    cost: Geometry,
    rho: Tensor | None = None,
    pi: Tensor | None = None,
    *,
    alpha: float,
    tolerance: float | None = None,
    max_iterations: int = 10000,
) -> Tensor:
    """W_α(ρ, π) − (W_α(ρ, ρ) + W_α(π, π)) / 2, with the arguments and gradients of `sinkhorn`.

    A table must be that of one set of points against itself.
    """
    marginals = {"rho": rho, "pi": pi}
    return TORCH.sinkhorn(cost, marginals, alpha, tolerance, max_iterations, debiased=True).value


def _hold(module: nn.Module, name: str, value: object) -> None:
    """A plain tensor becomes a buffer, so that it moves and is saved with the module."""
    if isinstance(value, Tensor) and not isinstance(value, nn.Parameter):
        module.register_buffer(name, value)
    else:
        setattr(module, name, value)


class _Configured(nn.Module):
    """A function with its settings, which are attributes. A `Parameter` among them is learned."""

    def __init__(self, **settings: object) -> None:
        super().__init__()
        self._names = tuple(settings)
        for name, value in settings.items():
            _hold(self, name, value)

    def _settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._names}

    def extra_repr(self) -> str:
        plain = (
            item for item in self._settings().items() if not isinstance(item[1], Tensor | None)
        )
        return ", ".join(f"{name}={value!r}" for name, value in plain)


class Normalise(_Configured):
    """`normalise` as a module."""

    def __init__(
        self,
        divergence: str = "kl",
        dim: int = -1,
        *,
        reference: Tensor | None = None,
        exponent: float | Tensor | None = None,
    ) -> None:
        super().__init__(divergence=divergence, dim=dim, reference=reference, exponent=exponent)

    def forward(self, scores: Tensor) -> Tensor:
        return normalise(scores, **self._settings())


class Entmax(_Configured):
    """`entmax` as a module. `LearnedEntmax` keeps a learned α between 1 and 2."""

    def __init__(self, alpha: float | Tensor = 1.5, dim: int = -1) -> None:
        super().__init__(alpha=alpha, dim=dim)

    def forward(self, scores: Tensor) -> Tensor:
        return entmax(scores, **self._settings())


class Sparsemax(Entmax):
    """`sparsemax` as a module."""

    def __init__(self, dim: int = -1) -> None:
        super().__init__(2.0, dim)


class Entmax15(Entmax):
    """`entmax15` as a module."""

    def __init__(self, dim: int = -1) -> None:
        super().__init__(1.5, dim)


class LearnedEntmax(nn.Module):
    """`entmax` with an α for each head, which is 1 + sigmoid of the parameter ``logits``.

    Args:
        alpha: Where they start, strictly between 1 and 2.
        head_dim: The heads' axis. The defaults are for scores [..., heads, queries, keys].
    """

    def __init__(self, heads: int, alpha: float = 1.5, dim: int = -1, head_dim: int = -3) -> None:
        super().__init__()
        if not 1 < alpha < 2:
            raise ValueError(f"alpha must start strictly between 1 and 2, not at {alpha}")
        self.dim, self.head_dim = dim, head_dim
        self.logits = nn.Parameter(torch.full((heads,), math.log((alpha - 1) / (2 - alpha))))

    @property
    def alpha(self) -> Tensor:
        """[heads], in at least float32."""
        return 1 + self.logits.to(torch.promote_types(self.logits.dtype, torch.float32)).sigmoid()

    def forward(self, scores: Tensor) -> Tensor:
        heads, axes = len(self.logits), scores.ndim
        if not -axes <= self.head_dim < axes or scores.shape[self.head_dim] != heads:
            raise ValueError(
                f"scores: the shape is {list(scores.shape)}, but axis {self.head_dim} must have "
                f"the {heads} heads"
            )
        after = axes - 1 - self.head_dim % axes
        return entmax(scores, self.alpha.reshape(heads, *[1] * after), self.dim)

    def extra_repr(self) -> str:
        return f"heads={len(self.logits)}, dim={self.dim}, head_dim={self.head_dim}"


class NormaliseLoss(_Configured):
    """`normalise_loss` as a module, which by default takes the mean."""

    def __init__(
        self,
        divergence: str = "kl",
        dim: int = -1,
        *,
        reference: Tensor | None = None,
        exponent: float | Tensor | None = None,
        ignore_index: int = -100,
        reduction: Reduction = "mean",
    ) -> None:
        super().__init__(
            divergence=divergence,
            dim=dim,
            reference=reference,
            exponent=exponent,
            ignore_index=ignore_index,
            reduction=reduction,
        )

    def forward(self, scores: Tensor, target: Tensor) -> Tensor:
        return normalise_loss(scores, target, **self._settings())


class EntmaxLoss(_Configured):
    """`entmax_loss` as a module, which by default takes the mean."""

    def __init__(
        self,
        alpha: float | Tensor = 1.5,
        dim: int = -1,
        *,
        ignore_index: int = -100,
        reduction: Reduction = "mean",
    ) -> None:
        super().__init__(alpha=alpha, dim=dim, ignore_index=ignore_index, reduction=reduction)

    def forward(self, scores: Tensor, target: Tensor) -> Tensor:
        return entmax_loss(scores, target, **self._settings())


class SparsemaxLoss(EntmaxLoss):
    """`EntmaxLoss` at α = 2."""

    def __init__(
        self, dim: int = -1, *, ignore_index: int = -100, reduction: Reduction = "mean"
    ) -> None:
        super().__init__(2.0, dim, ignore_index=ignore_index, reduction=reduction)


class Entmax15Loss(EntmaxLoss):
    """`EntmaxLoss` at α = 1.5."""

    def __init__(
        self, dim: int = -1, *, ignore_index: int = -100, reduction: Reduction = "mean"
    ) -> None:
        super().__init__(1.5, dim, ignore_index=ignore_index, reduction=reduction)


class _Solving(_Configured):
    def __init__(
        self, alpha: float, *, tolerance: float | None = None, max_iterations: int = 10000
    ) -> None:
        super().__init__(alpha=alpha, tolerance=tolerance, max_iterations=max_iterations)


class Sinkhorn(_Solving):
    """`sinkhorn` as a module."""

    def forward(
        self, cost: Geometry, target: Tensor | None = None, source: Tensor | None = None
    ) -> SinkhornResult:
        return sinkhorn(cost, target, source, **self._settings())


class SinkhornDivergence(_Solving):
    """`sinkhorn_divergence` as a module."""

    def forward(
        self, cost: Geometry, rho: Tensor | None = None, pi: Tensor | None = None
    ) -> Tensor:
        return sinkhorn_divergence(cost, rho, pi, **self._settings())
