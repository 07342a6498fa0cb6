"""The library's trainable layers, as operators on arrays whose leading axes are a batch.

PyTorch and JAX allocate the outputs, and each registers every `Layer` in its own way.
"""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

from . import _core
from ._context import Context
from ._libraries import Array

Shape: TypeAlias = tuple[int, ...]
Settings: TypeAlias = Sequence[Any]

NO_SECOND_DERIVATIVE = "bregot's layers have no second derivatives"
NO_COST_GRADIENT = (
    "transport_cost has no gradient. Train on value, which includes the KL term, or detach it"
)


@functools.cache
def shared_context(device: str, threads: int = 0, stream: int | None = None) -> Context:
    return Context(device, threads=threads, stream=stream)


@dataclass(frozen=True)
class Place:
    """Where a call runs, and how its arrays get there."""

    context: Context
    single: bool
    lend: Callable[[Array, Shape], object]
    """What the extension reads of an array, under another shape."""

    def flat(self, arrays: Sequence[Array], axes: Sequence[int]) -> list[object]:
        """Each with one axis for the batch, and so many others."""
        lent = []
        for array, own in zip(arrays, axes, strict=True):
            shape = () if array is None else tuple(array.shape)
            batch, rest = shape[: len(shape) - own], shape[len(shape) - own :]
            lent.append(None if array is None else self.lend(array, (math.prod(batch), *rest)))
        return lent


class Layer(ABC):
    """Only its first output has gradients. Its last is saved for the backward pass."""

    name: ClassVar[str]
    inputs: ClassVar[dict[str, int]]
    """The arrays, any of which may be None, with the number of their axes after the batch."""
    outputs: ClassVar[tuple[int, ...]]
    """That number for each output."""
    settings: ClassVar[str]
    """The arguments after the arrays, in the syntax of PyTorch's schemas."""
    saves_weights: ClassVar[bool] = False
    """The backward pass has them in place of the scores, and always finds the scores' gradient."""

    @abstractmethod
    def shapes(self, inputs: Sequence[Array], settings: Settings) -> list[Shape]:
        """Of the outputs."""

    @abstractmethod
    def _forward(self, place: Place, settings: Settings, *arrays: object) -> None:
        """The arrays are the inputs and the outputs."""

    @abstractmethod
    def _backward(self, place: Place, settings: Settings, *arrays: object) -> None:
        """The arrays are the saved output, the cotangent, the inputs and their gradients."""

    def forward(
        self, place: Place, settings: Settings, inputs: Sequence[Array], outputs: Sequence[Array]
    ) -> None:
        axes = (*self.inputs.values(), *self.outputs)
        self._forward(place, settings, *place.flat((*inputs, *outputs), axes))

    def backward(
        self, place: Place, settings: Settings, given: Sequence[Array], gradients: Sequence[Array]
    ) -> None:
        """``given`` is the saved output, the cotangent and what `kept` gave."""
        axes = (self.outputs[-1], self.outputs[0], *self.inputs.values(), *self.inputs.values())
        self._backward(place, settings, *place.flat((*given, *gradients), axes))

    def kept(self, inputs: Sequence[Array]) -> tuple[Array, ...]:
        """The inputs, with None for those that the backward pass does not read."""
        return (None, *inputs[1:]) if self.saves_weights else tuple(inputs)

    def found(self, wanted: Sequence[bool]) -> tuple[bool, ...]:
        """Which gradients the backward pass finds, when these are wanted."""
        return (True, *wanted[1:]) if self.saves_weights else tuple(wanted)

    def gradient_shapes(self, given: Sequence[Array], found: Sequence[bool]) -> list[Shape | None]:
        saved, _, *inputs = given
        return [
            tuple((saved if array is None else array).shape) if needed else None
            for array, needed in zip(inputs, found, strict=True)
        ]


def _normaliser(
    place: Place, divergence: str, entmax: bool, ignored: int = 0
) -> _core.NormaliserLayer:
    return _core.NormaliserLayer.make(
        place.context._core, place.single, divergence, entmax, ignored
    )


class _Normalise(Layer):
    name = "normalise"
    inputs: ClassVar = {"scores": 1, "reference": 1, "exponents": 0}
    outputs = (1,)
    settings = "str divergence, bool entmax"
    saves_weights = True

    def shapes(self, inputs: Sequence[Array], settings: Settings) -> list[Shape]:
        return [tuple(inputs[0].shape)]

    def _forward(self, place: Place, settings: Settings, *arrays: object) -> None:
        _normaliser(place, *settings).forward(*arrays)

    def _backward(self, place: Place, settings: Settings, *arrays: object) -> None:
        weights, cotangents, _, *rest = arrays
        _normaliser(place, *settings).backward(weights, cotangents, *rest)


class _Loss(Layer):
    name = "normalise_loss"
    inputs: ClassVar = {"scores": 1, "reference": 1, "exponents": 0, "targets": 0}
    outputs = (0, 1)
    settings = "str divergence, bool entmax, int ignore_index"
    saves_weights = True

    def shapes(self, inputs: Sequence[Array], settings: Settings) -> list[Shape]:
        return [tuple(inputs[0].shape[:-1]), tuple(inputs[0].shape)]

    def _forward(self, place: Place, settings: Settings, *arrays: object) -> None:
        _normaliser(place, *settings).loss(*arrays)

    def _backward(self, place: Place, settings: Settings, *arrays: object) -> None:
        weights, cotangents, _, *rest, _ = arrays
        _normaliser(place, *settings).loss_backward(weights, cotangents, *rest)


class _Sinkhorn(Layer):
    """The marginals have the whole batch. The cost's is its first axes, and shared by the rest."""

    name = "sinkhorn"
    inputs: ClassVar = {"cost": 2, "x": 2, "y": 2, "target": 1, "source": 1}
    outputs = (0, 0, 2)
    settings = "float alpha, bool debiased, float? tolerance, int max_iterations"

    def shapes(self, inputs: Sequence[Array], settings: Settings) -> list[Shape]:
        cost, x, y, target, source = inputs
        batch = tuple((x if cost is None else cost).shape[:-2])
        for marginal in (target, source):
            batch = batch if marginal is None else tuple(marginal.shape[:-1])
        points = x.shape[-2] + y.shape[-2] if cost is None else cost.shape[-2] + cost.shape[-1]
        return [batch, batch, (*batch, 6 if settings[1] else 2, points)]

    def _forward(self, place: Place, settings: Settings, *arrays: object) -> None:
        _core.SinkhornLayer.make(place.context._core, place.single, *settings).forward(*arrays)

    def _backward(self, place: Place, settings: Settings, *arrays: object) -> None:
        _core.SinkhornLayer.make(place.context._core, place.single, *settings).backward(*arrays)


LAYERS: dict[str, Layer] = {layer.name: layer for layer in (_Normalise(), _Loss(), _Sinkhorn())}
