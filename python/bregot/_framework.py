"""From a user's arguments to a `Layer`'s and back: axes, broadcasting, types and reductions."""

import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from ._layers import Settings, Shape
from ._libraries import Array
from ._numbers import integer

Reduction: TypeAlias = Literal["none", "mean", "sum"]
Geometry: TypeAlias = Array | tuple[Array, Array]
"""A table of costs, or two clouds of points."""

_FLOATS = ("float16", "bfloat16", "float32", "float64")


class SinkhornResult(NamedTuple):
    """What a layer's ``sinkhorn`` found. Both have the shape of the batch."""

    value: Array
    """⟨C, Λ⟩ + α KL(Λ ‖ ρ ⊗ π) at the best plan Λ. Gradients flow through it."""
    transport_cost: Array
    """⟨C, Λ⟩ alone. To ask for its gradient is an error."""


def _type_name(array: Array) -> str:
    return str(array.dtype).removeprefix("torch.")


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real)


def _positive(value: Any, name: str) -> float:
    if not _is_number(value):
        raise TypeError(f"{name} must be a plain number, not a {type(value).__name__}")
    if not 0 < value < math.inf:
        raise ValueError(f"{name} must be positive and finite, not {value}")
    return float(value)


def _fits(shape: Sequence[int], wanted: Sequence[int]) -> bool:
    """Whether it broadcasts to that."""
    pairs = zip(reversed(shape), reversed(wanted), strict=False)
    return len(shape) <= len(wanted) and all(own == 1 or own == its for own, its in pairs)


def _common_batch(batches: dict[str, Shape]) -> Shape:
    common: list[int] = []
    for batch in batches.values():
        common = [1] * (len(batch) - len(common)) + common
        padded = [1] * (len(common) - len(batch)) + list(batch)
        common = [own if its == 1 else its for own, its in zip(padded, common, strict=True)]
    if not all(_fits(batch, common) for batch in batches.values()):
        listed = ", ".join(f"{name} has {list(batch)}" for name, batch in batches.items())
        raise ValueError(f"the batches do not broadcast: {listed}")
    return tuple(common)


class Framework(ABC):
    """The layers' functions, written once for PyTorch and JAX. ``xp`` is the array namespace."""

    xp: Any

    @abstractmethod
    def array(self, value: object, name: str, beside: Array = None) -> Array:
        """Refuses what is no array, or is on another device than ``beside``."""

    @abstractmethod
    def cast(self, array: Array, dtype: Any) -> Array: ...

    @abstractmethod
    def apply(self, layer: str, inputs: Sequence[Array], settings: Settings) -> Sequence[Array]:
        """The outputs of one of `LAYERS`, with its gradients."""

    def move_axis(self, array: Array, source: int, destination: int) -> Array:
        return self.xp.moveaxis(array, source, destination)

    def loss_type(self, array: Array, given: Any) -> Any:
        """Of a loss that was computed as ``array``, from inputs of the ``given`` type."""
        return given

    def _floats(self, value: object, name: str, beside: Array = None) -> Array:
        array = self.array(value, name, beside)
        if _type_name(array) not in _FLOATS:
            raise TypeError(f"{name} must be one of {', '.join(_FLOATS)}, not {_type_name(array)}")
        return array

    def _reals(self, value: object, name: str, like: Array) -> Array:
        array = self.array(value, name, like)
        if _type_name(array).startswith("complex"):
            raise TypeError(f"{name} must be real, not {_type_name(array)}")
        return self.cast(array, like.dtype)

    def _widened(self, array: Array, dtype: Any) -> Array:
        """In the precision that the kernels use for that type."""
        return self.cast(array, dtype if dtype == self.xp.float64 else self.xp.float32)

    def _spread(self, array: Array, shape: Shape) -> Array:
        return array if tuple(array.shape) == shape else self.xp.broadcast_to(array, shape)

    def _moved(self, array: Array, source: int, destination: int) -> Array:
        return array if source == destination else self.move_axis(array, source, destination)

    def _rows(
        self,
        scores: Array,
        divergence: str,
        dim: int,
        reference: Array,
        exponent: float | Array,
        exponent_name: str,
    ) -> tuple[list[Array], str, int]:
        """A layer's scores, reference and exponents; its divergence; and ``dim``, from 0."""
        shape, last = tuple(scores.shape), len(scores.shape) - 1
        if not -len(shape) <= integer(dim, "the axis") <= last:
            raise ValueError(f"there is no axis {dim} in scores of shape {list(shape)}")
        dim = int(dim) % len(shape)
        if not isinstance(divergence, str):
            raise TypeError(f"divergence must be a name such as 'kl', not {divergence!r}")
        rows = self._moved(self._widened(scores, scores.dtype), dim, last)

        if reference is not None:
            reference = self._reals(reference, "reference", rows)
            along = len(reference.shape) == 1
            if not _fits(reference.shape, (shape[dim],) if along else shape):
                raise ValueError(
                    f"reference: the shape is {list(reference.shape)}, but must be [{shape[dim]}] "
                    f"or broadcast to the scores' {list(shape)}"
                )
            if not along:
                reference = self._moved(self._spread(reference, shape), dim, last)
            if divergence == "kl":
                # The kernels raise tiny weights to a floor, which a large score would show.
                usable = (reference > 0) & (reference < math.inf)
                rows = rows + self.xp.log(self.xp.where(usable, reference, 1))
                reference = self.xp.where(usable, 1, reference)
            reference = self._spread(reference, tuple(rows.shape))

        if exponent is not None and divergence not in ("tsallis", "power"):
            raise ValueError(f"an exponent goes with 'tsallis' or 'power', not {divergence!r}")
        if _is_number(exponent):
            divergence, exponent = f"{divergence}:{_positive(exponent, exponent_name)}", None
        elif exponent is not None:
            divergence += ":2"  # Each row's own takes its place.
            exponent = self._reals(exponent, exponent_name, rows)
            each = (*shape[:dim], 1, *shape[dim + 1 :])
            if not _fits(exponent.shape, each):
                raise ValueError(
                    f"{exponent_name}: the shape is {list(exponent.shape)}, but must broadcast to "
                    f"{list(each)}, which has one for each row"
                )
            exponent = self._spread(exponent, each).squeeze(dim) if shape[dim] > 0 else None
        return [rows, reference, exponent], divergence, dim

    def normalise(
        self,
        scores: Array,
        divergence: str,
        dim: int,
        reference: Array = None,
        exponent: float | Array = None,
        *,
        entmax: bool = False,
    ) -> Array:
        scores = self._floats(scores, "scores")
        inputs, divergence, dim = self._rows(
            scores, divergence, dim, reference, exponent, "alpha" if entmax else "exponent"
        )
        (weights,) = self.apply("normalise", inputs, (divergence, entmax))
        return self.cast(self._moved(weights, len(scores.shape) - 1, dim), scores.dtype)

    def loss(
        self,
        scores: Array,
        target: Array,
        divergence: str,
        dim: int,
        ignore_index: int,
        reduction: Reduction,
        reference: Array = None,
        exponent: float | Array = None,
        *,
        entmax: bool = False,
    ) -> Array:
        if reduction not in ("none", "mean", "sum"):
            raise ValueError(f"reduction must be 'none', 'mean' or 'sum', not {reduction!r}")
        ignore_index = integer(ignore_index, "ignore_index")
        scores = self._floats(scores, "scores")
        inputs, divergence, dim = self._rows(
            scores, divergence, dim, reference, exponent, "alpha" if entmax else "exponent"
        )
        target = self.array(target, "target", scores)
        if not _type_name(target).startswith(("int", "uint")):
            raise TypeError(f"target must hold the classes' integers, not {_type_name(target)}")
        if tuple(target.shape) != tuple(inputs[0].shape[:-1]):
            raise ValueError(
                f"target: the shape is {list(target.shape)}, but must be "
                f"{list(inputs[0].shape[:-1])}, which is the scores' without axis {dim}"
            )
        target = self.cast(target, inputs[0].dtype)
        settings = (divergence, entmax, ignore_index)
        losses = self.apply("normalise_loss", [*inputs, target], settings)[0]
        if reduction != "none":
            losses = losses.sum()
        if reduction == "mean":
            losses = losses / (target != float(ignore_index)).sum().clip(min=1)
        return self.cast(losses, self.loss_type(losses, scores.dtype))

    def _geometry(self, cost: Geometry) -> tuple[dict[str, Array], Shape, Any]:
        """The table or the clouds, by name; the numbers of targets and sources; the type given."""
        if not isinstance(cost, tuple | list):
            table = self._floats(cost, "cost")
            if len(table.shape) < 2:
                raise ValueError(
                    f"cost: the shape is {list(table.shape)}, but must be [..., targets, sources]"
                )
            return {"cost": table}, tuple(table.shape[-2:]), table.dtype
        if len(cost) != 2:
            raise ValueError(f"cost: a pair has two clouds of points, not {len(cost)}")
        x = self._floats(cost[0], "x")
        y = self._floats(cost[1], "y", x)
        if min(len(x.shape), len(y.shape)) < 2 or x.shape[-1] != y.shape[-1]:
            raise ValueError(
                f"the clouds' shapes are {list(x.shape)} and {list(y.shape)}, but must be "
                "[..., targets, dimensions] and [..., sources, dimensions]"
            )
        sizes = x.shape[-2], y.shape[-2]
        return {"x": x, "y": y}, sizes, self.xp.promote_types(x.dtype, y.dtype)

    def sinkhorn(
        self,
        cost: Geometry,
        marginals: dict[str, Array],
        alpha: float,
        tolerance: float | None,
        max_iterations: int,
        *,
        debiased: bool,
    ) -> SinkhornResult:
        """``marginals`` has the targets' and then the sources', under their arguments' names."""
        arrays, sizes, dtype = self._geometry(cost)
        arrays = {name: self._widened(array, dtype) for name, array in arrays.items()}
        like = arrays["cost" if "cost" in arrays else "x"]
        batches = {name: tuple(array.shape[:-2]) for name, array in arrays.items()}
        shared = all(size == 1 for batch in batches.values() for size in batch)
        weights = []
        for (name, value), size in zip(marginals.items(), sizes, strict=True):
            marginal = None if value is None else self._reals(value, name, like)
            if marginal is not None and tuple(marginal.shape[-1:]) != (size,):
                hint = "; two clouds go in as one pair, (x, y)" if "cost" in arrays else ""
                raise ValueError(
                    f"{name}: the shape is {list(marginal.shape)}, but must be [..., {size}]{hint}"
                )
            if marginal is not None:
                batches[name] = tuple(marginal.shape[:-1])
            weights.append(marginal)
        batch = _common_batch(batches)

        # A cost that the marginals' batch shares is solved, and its gradient summed, as one.
        shared = shared and any(marginal is not None for marginal in weights)
        for name, array in list(arrays.items()):
            own = tuple(array.shape[-2:])
            arrays[name] = array.reshape(own) if shared else self._spread(array, batch + own)
        inputs = [arrays.get(name) for name in ("cost", "x", "y")]
        for marginal, size in zip(weights, sizes, strict=True):
            inputs.append(None if marginal is None else self._spread(marginal, (*batch, size)))
        settings = (
            _positive(alpha, "alpha"),
            debiased,
            None if tolerance is None else _positive(tolerance, "tolerance"),
            integer(max_iterations, "max_iterations"),
        )
        value, transport_cost, _ = self.apply("sinkhorn", inputs, settings)
        dtype = self.loss_type(value, dtype)
        return SinkhornResult(self.cast(value, dtype), self.cast(transport_cost, dtype))
