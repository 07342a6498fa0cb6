"""Each `Layer` as a JAX function with a custom gradient.

XLA hands its own buffers and its stream to a callback, so nothing is copied, and the package is
built without jaxlib's headers.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from . import _core
from ._framework import Framework
from ._layers import (
    LAYERS,
    NO_COST_GRADIENT,
    NO_SECOND_DERIVATIVE,
    Layer,
    Place,
    Settings,
    Shape,
    shared_context,
)
from ._libraries import Array

_CUDA = 2  # In DLPack.


def _on_host(single: bool) -> Place:
    return Place(
        shared_context("cpu"), single, lambda array, shape: np.asarray(array).reshape(shape)
    )


def _place(execution: Any, like: Any) -> Place:
    """Of a callback, from one of its buffers."""
    single = like.dtype == np.float32
    kind, index = like.__dlpack_device__()
    if kind != _CUDA:
        return _on_host(single)

    def lend(buffer: Any, shape: Shape) -> object:
        address = buffer.__cuda_array_interface__["data"][0]
        return _core.borrowed_block(address, shape, single).capsule(index)

    return Place(shared_context(f"cuda:{index}", stream=execution.stream), single, lend)


def _call(run: Any, settings: Settings, given: Sequence[Array], shapes: Sequence[Any]) -> Any:
    """``run`` is a layer's forward or backward pass, and ``shapes`` are those of its outputs."""
    dtype = next(array.dtype for array in given if array is not None)

    def callback(execution: Any, outputs: Sequence[Any], buffers: Sequence[Any]) -> None:
        like = next(output for output in outputs if output is not None)
        run(_place(execution, like), settings, buffers, outputs)

    types = [None if shape is None else jax.ShapeDtypeStruct(shape, dtype) for shape in shapes]
    return tuple(buffer_callback(callback, types, vmap_method="broadcast_all")(list(given)))


def _check(layer: Layer, settings: Settings, inputs: Sequence[Array]) -> None:
    """Runs an empty batch, so that a bad setting is a `ValueError` now, not XLA's error later."""

    def empty(shape: Shape, axes: int) -> Array:
        return np.empty((0, *shape[len(shape) - axes :]), np.float64)

    pairs = zip(inputs, layer.inputs.values(), strict=True)
    given = [None if array is None else empty(array.shape, axes) for array, axes in pairs]
    outputs = list(map(empty, layer.shapes(inputs, settings), layer.outputs))
    layer.forward(_on_host(single=False), settings, given, outputs)


def _refuse_tangents(*_: object) -> None:
    raise TypeError(NO_SECOND_DERIVATIVE)


def _compiled(settings: int) -> Callable[[Callable[..., Any]], Any]:
    """Compiles a pass by itself, so that a call outside `jax.jit` compiles only once.

    Its first arguments, of which there are so many, are no arrays. Only a second derivative would
    differentiate a pass.
    """

    def wrap(function: Callable[..., Any]) -> Any:
        static = tuple(range(settings))
        refusing = jax.custom_jvp(jax.jit(function, static_argnums=static), static)
        refusing.defjvp(_refuse_tangents)
        return refusing

    return wrap


@_compiled(settings=2)
def _forward(layer: Layer, settings: Settings, *inputs: Array) -> Any:
    _check(layer, settings, inputs)
    return _call(layer.forward, settings, inputs, layer.shapes(inputs, settings))


@_compiled(settings=3)
def _backward(layer: Layer, settings: Settings, found: tuple[bool, ...], *given: Array) -> Any:
    return _call(layer.backward, settings, given, layer.gradient_shapes(given, found))


@functools.partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def _apply(layer: Layer, settings: Settings, *inputs: Array) -> Any:
    return _forward(layer, settings, *inputs)


def _save(layer: Layer, settings: Settings, *primals: Any) -> Any:
    inputs = [None if primal is None else primal.value for primal in primals]
    outputs = _forward(layer, settings, *inputs)
    # Only arrays are saved, so the structure says which gradients are wanted.
    wanted = [() if primal is not None and primal.perturbed else None for primal in primals]
    return outputs, (outputs[-1], layer.kept(inputs), wanted)


def _pull_back(layer: Layer, settings: Settings, residuals: Any, cotangents: Any) -> Any:
    saved, inputs, wanted = residuals
    used = [not isinstance(one, jax.custom_derivatives.SymbolicZero) for one in cotangents]
    if any(used[1:-1]):
        raise TypeError(f"{NO_COST_GRADIENT} with jax.lax.stop_gradient")
    if not used[0]:
        return (None,) * len(inputs)
    found = layer.found([mark is not None for mark in wanted])
    return _backward(layer, settings, found, saved, cotangents[0], *inputs)


_apply.defvjp(_save, _pull_back, symbolic_zeros=True)


class _Jax(Framework):
    xp = jnp

    def array(self, value: object, name: str, beside: Array = None) -> Array:
        if not isinstance(value, jax.Array | np.ndarray | np.integer):
            raise TypeError(f"{name} must be an array, not a {type(value).__name__}")
        return jnp.asarray(value)

    def cast(self, array: Array, dtype: Any) -> Array:
        return array.astype(dtype)

    def apply(self, layer: str, inputs: Sequence[Array], settings: Settings) -> Sequence[Array]:
        outputs: Sequence[Array] = _apply(LAYERS[layer], tuple(settings), *inputs)
        return outputs


JAX = _Jax()
