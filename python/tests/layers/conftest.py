"""The little in which PyTorch and JAX differ, so that most tests serve both."""

import importlib
import os

import numpy as np
import pytest

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


class Torch:
    axis = "dim"

    def __init__(self):
        self.xp = pytest.importorskip("torch")
        self.layers = importlib.import_module("bregot.torch")
        self.data_errors = (ValueError, importlib.import_module("bregot").DataError)

    def array(self, values, dtype=None):
        array = self.xp.tensor(np.asarray(values))
        return array if dtype is None else array.to(getattr(self.xp, dtype))

    def host(self, array):
        return array.detach().double().numpy()

    def check(self, function, *arrays):
        leaves = [self.array(array).requires_grad_() for array in arrays]
        assert self.xp.autograd.gradcheck(function, leaves)

    def gradients(self, function, *arrays):
        leaves = [array.detach().requires_grad_() for array in arrays]
        return self.xp.autograd.grad(function(*leaves), leaves)

    def vmap(self, function, axes=0):
        return self.xp.vmap(function, axes)

    def grad(self, function, arguments=0):
        return self.xp.func.grad(function, arguments)


class Jax:
    axis = "axis"

    def __init__(self):
        self.jax = pytest.importorskip("jax")
        self.jax.config.update("jax_enable_x64", True)
        self.xp, self.vmap, self.grad = self.jax.numpy, self.jax.vmap, self.jax.grad
        self.layers = importlib.import_module("bregot.jax")
        self.data_errors = (self.jax.errors.JaxRuntimeError, ValueError)

    def array(self, values, dtype=None):
        return self.xp.asarray(np.asarray(values), dtype, device=self.jax.devices("cpu")[0])

    def host(self, array):
        return np.asarray(array).astype(float)

    def check(self, function, *arrays):
        check_grads = importlib.import_module("jax.test_util").check_grads
        check_grads(function, tuple(map(self.array, arrays)), 1, modes=["rev"], eps=1e-6)

    def gradients(self, function, *arrays):
        return self.grad(function, tuple(range(len(arrays))))(*arrays)


@pytest.fixture(params=[Torch, Jax])
def library(request):
    return request.param()


@pytest.fixture
def random():
    return np.random.default_rng(0)
