"""Single numbers, checked before the extension would refuse them with its own signature."""

import operator
import sys
from typing import Any


def integer(value: Any, name: str, *, bits: int = 64) -> int:
    try:
        found = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if found.bit_length() >= bits:
        raise ValueError(f"{name}: {found} is out of range")
    return found


def refuse_gradient(value: Any, name: str | None = None) -> None:
    """A tensor is never detached in silence. JAX's tracers refuse a conversion by themselves."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(value, torch.Tensor):
        return
    if value.requires_grad and torch.is_grad_enabled():
        fault = "requires grad"
    elif torch.autograd.forward_ad.unpack_dual(value).tangent is not None:
        fault = "has a tangent"
    else:
        return
    raise ValueError(
        f"{f'{name}: ' if name else ''}the tensor {fault}, and gradients do not flow through this "
        "call. Give tensor.detach(), or train with bregot.torch"
    )


def real(value: Any, name: str) -> float:
    refuse_gradient(value, name)
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)
