"""Each `Layer` as two custom operators of PyTorch, and the autograd function that joins them."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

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


def _lend(tensor: Tensor, shape: Shape) -> object:
    """An output is contiguous, so it is never copied here."""
    tensor = tensor.detach().reshape(shape)
    if len(shape) > 1 and tensor.stride(-1) > 1:  # PyTorch transposes faster than a kernel gathers.
        tensor = tensor.contiguous()
    # The work goes on the current stream, so the capsule needs no event.
    return torch.utils.dlpack.to_dlpack(tensor) if tensor.is_cuda else tensor.numpy()


def _place(like: Tensor) -> Place:
    if like.is_cuda:
        stream = torch.cuda.current_stream(like.device).cuda_stream
        context = shared_context(str(like.device), stream=stream)
    else:
        context = shared_context("cpu", threads=torch.get_num_threads())
    return Place(context, like.dtype == torch.float32, _lend)


def _first(arguments: Sequence[Any]) -> Tensor:
    return next(argument for argument in arguments if argument is not None)


def _batched(name: str, info: Any, axes: Sequence[Any], *arguments: Any) -> tuple[Any, list[int]]:
    """Under `vmap`, every tensor gains a first axis."""
    leading = []
    for argument, axis in zip(arguments, axes, strict=True):
        if isinstance(argument, Tensor):
            shape = (info.batch_size, *argument.shape)
            argument = argument.expand(shape) if axis is None else argument.movedim(axis, 0)
        leading.append(argument)
    outputs = getattr(torch.ops.bregot, name)(*leading)
    return outputs, [0] * len(outputs)


def _define(name: str, parameters: str, allocate: Any, run: Any) -> None:
    operator = torch.library.custom_op(
        f"bregot::{name}",
        run,
        mutates_args=(),
        device_types=("cpu", "cuda"),
        schema=f"({parameters}) -> Tensor[]",
        # Sinkhorn waits for the host, and the first call on a stream makes a context.
        tags=(torch.Tag.cudagraph_unsafe,),
    )
    operator.register_fake(allocate)
    operator.register_vmap(functools.partial(_batched, name))


def _register_forward(layer: Layer) -> None:
    count = len(layer.inputs)

    def allocate(*arguments: Any) -> list[Tensor]:
        shapes = layer.shapes(arguments[:count], arguments[count:])
        return [_first(arguments).new_empty(shape) for shape in shapes]

    def run(*arguments: Any) -> list[Tensor]:
        outputs = allocate(*arguments)
        layer.forward(_place(outputs[0]), arguments[count:], arguments[:count], outputs)
        return outputs

    inputs = ", ".join(f"Tensor? {name}" for name in layer.inputs)
    _define(layer.name, f"{inputs}, {layer.settings}", allocate, run)


def _register_backward(layer: Layer) -> None:
    count = 2 + len(layer.inputs)

    def allocate(refused: Tensor | None, found: list[bool], *arguments: Any) -> list[Tensor]:
        shapes = layer.gradient_shapes(arguments[:count], found)
        return [arguments[0].new_empty(shape) for shape in shapes if shape is not None]

    def run(refused: Tensor | None, found: list[bool], *arguments: Any) -> list[Tensor]:
        # A compiled graph has zeros for an output that is not used, so only the values can tell.
        if refused is not None and refused.any():
            raise RuntimeError(NO_COST_GRADIENT)
        outputs = allocate(refused, found, *arguments)
        gradients = _with_gaps(outputs, found)
        layer.backward(_place(arguments[0]), arguments[count:], arguments[:count], gradients)
        return outputs

    inputs = ", ".join(f"Tensor? {name}" for name in layer.inputs)
    parameters = f"Tensor? refused, bool[] found, Tensor saved, Tensor cotangent, {inputs}"
    _define(f"{layer.name}_backward", f"{parameters}, {layer.settings}", allocate, run)


def _with_gaps(gradients: Sequence[Tensor], found: Sequence[bool]) -> list[Tensor | None]:
    remaining = iter(gradients)
    return [next(remaining) if present else None for present in found]


class _Backward(torch.autograd.Function):
    """Refuses to be differentiated."""

    generate_vmap_rule = True

    @staticmethod
    def forward(name: str, settings: Settings, found: Any, refused: Any, *given: Any) -> Any:
        operator = getattr(torch.ops.bregot, f"{name}_backward")
        return tuple(operator(refused, list(found), *given, *settings))

    @staticmethod
    def setup_context(context: Any, inputs: Any, outputs: Any) -> None:
        pass

    @staticmethod
    def backward(context: Any, *cotangents: Tensor) -> None:
        raise RuntimeError(NO_SECOND_DERIVATIVE)


def _save(context: Any, name: str, settings: Settings, inputs: Any, outputs: Any) -> None:
    context.layer, context.settings = name, settings
    context.set_materialize_grads(False)
    context.save_for_backward(outputs[-1], *LAYERS[name].kept(inputs))


def _pull_back(context: Any, wanted: Sequence[bool], cotangents: Any) -> list[Tensor | None]:
    saved, *inputs = context.saved_tensors
    refused = cotangents[1] if len(cotangents) > 2 else None
    if cotangents[0] is None and refused is None:
        return [None] * len(inputs)
    cotangent = torch.zeros_like(refused) if cotangents[0] is None else cotangents[0]
    found = LAYERS[context.layer].found(wanted)
    run: Any = _Backward.apply if torch.is_grad_enabled() else _Backward.forward
    gradients = run(context.layer, context.settings, found, refused, saved, cotangent, *inputs)
    return _with_gaps(gradients, found)


class _Forward(torch.autograd.Function):
    """An operator's own autograd fails under `torch.func.grad`, and drops tangents in silence."""

    generate_vmap_rule = True

    @staticmethod
    def forward(name: str, settings: Settings, *inputs: Any) -> Any:
        return tuple(getattr(torch.ops.bregot, name)(*inputs, *settings))

    @staticmethod
    def setup_context(context: Any, arguments: Any, outputs: Any) -> None:
        _save(context, arguments[0], arguments[1], arguments[2:], outputs)

    @staticmethod
    def backward(context: Any, *cotangents: Tensor | None) -> Any:
        return None, None, *_pull_back(context, context.needs_input_grad[2:], cotangents)


# Traced by the compiler, `_Forward` would give zeros for the derivatives that it refuses.
@torch.compiler.allow_in_graph
def _apply(layer: str, settings: Settings, *inputs: Tensor | None) -> Any:
    return _Forward.apply(layer, settings, *inputs)


def _register_autograd(layer: Layer) -> None:
    """For an exported program, which keeps the operator but not `_Forward`."""
    count = len(layer.inputs)

    def save(ctx: Any, inputs: Any, output: Any) -> None:  # PyTorch gives them by these names.
        _save(ctx, layer.name, inputs[count:], inputs[:count], output)

    def pull_back(context: Any, cotangents: Any) -> Any:
        gradients = _pull_back(context, context.needs_input_grad[:count], cotangents)
        return *gradients, *[None] * len(context.settings)

    torch.library.register_autograd(f"bregot::{layer.name}", pull_back, setup_context=save)


def _refuse_tangents(layer: Layer, key: str) -> None:
    """For an exported program too, where PyTorch would take the outputs' tangents as 0."""
    kernel = torch.library.get_kernel(f"bregot::{layer.name}", key)

    def run(keys: Any, *arguments: Any) -> Any:
        tensors = (argument for argument in arguments if isinstance(argument, Tensor))
        if any(unpack_dual(tensor).tangent is not None for tensor in tensors):
            raise NotImplementedError("bregot's layers have no forward mode, as jvp needs")
        return kernel.call_boxed(keys, *arguments)

    _LIBRARY.impl(layer.name, run, key, with_keyset=True)


_LIBRARY = torch.library.Library("bregot", "IMPL")
for _layer in LAYERS.values():
    _register_forward(_layer)
    _register_backward(_layer)
    _register_autograd(_layer)
    _refuse_tangents(_layer, "AutogradCPU")
    _refuse_tangents(_layer, "AutogradCUDA")


class _Torch(Framework):
    xp = torch

    def array(self, value: object, name: str, beside: Tensor | None = None) -> Tensor:
        if not isinstance(value, Tensor):
            raise TypeError(f"{name} must be a tensor, not a {type(value).__name__}")
        if value.layout != torch.strided or value.is_nested:
            raise TypeError(f"{name} must be a dense tensor, and not a sparse or nested one")
        if beside is None and value.device.type not in ("cpu", "cuda", "meta"):
            raise ValueError(
                f"{name}: it is on {value.device}, but bregot runs on the CPU and CUDA"
            )
        if beside is None or value.device == beside.device:
            return value
        if value.ndim == 0 and value.device.type == "cpu":
            return value.to(beside.device)
        raise ValueError(f"{name}: it is on {value.device}, but must be on {beside.device} too")

    def cast(self, array: Tensor, dtype: Any) -> Tensor:
        return array if array.dtype == dtype else array.to(dtype)

    def move_axis(self, array: Tensor, source: int, destination: int) -> Tensor:
        return array.movedim(source, destination)  # `vmap` has no rule for its alias `moveaxis`.

    def apply(self, layer: str, inputs: Sequence[Tensor], settings: Settings) -> Sequence[Tensor]:
        outputs: Sequence[Tensor] = _apply(layer, tuple(settings), *inputs)
        return outputs

    def loss_type(self, array: Tensor, given: Any) -> Any:
        """Autocast keeps losses in float32, as it does PyTorch's own."""
        kind = array.device.type
        return array.dtype if kind != "meta" and torch.is_autocast_enabled(kind) else given


TORCH = _Torch()
