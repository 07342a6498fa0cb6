"""The stubs, the docstrings and the manual, against the package."""

import ast
import doctest
import inspect
import re
from pathlib import Path

import bregot
import numpy as np
import pytest
from bregot import _core
from numpy.testing import assert_array_equal

ROOT = Path(__file__).parents[2]


def stubbed(body):
    """Each function's number of arguments."""
    return {
        node.name: len(node.args.posonlyargs + node.args.args)
        - any(getattr(mark, "id", "") == "classmethod" for mark in node.decorator_list)
        for node in body
        if isinstance(node, ast.FunctionDef)
    }


def bound(scope):
    found = {}
    for name, member in vars(scope).items():
        if hasattr(member, "__nb_signature__"):
            ((signature, *_),) = member.__nb_signature__
            arguments = ast.parse(signature.partition(" -> ")[0] + ": ...").body[0].args
            found[name] = len(arguments.posonlyargs + arguments.args)
    return found


def test_the_stubs_are_the_extension():
    body = ast.parse(Path(bregot.__file__).with_name("_core.pyi").read_text()).body
    assert stubbed(body) == bound(_core)
    classes = {}
    for node in body:
        if isinstance(node, ast.ClassDef):
            classes[node.name] = stubbed(node.body)
            for base in node.bases:
                classes[node.name] |= classes[base.id]
    public = {name: methods for name, methods in classes.items() if not name.startswith("_")}
    types = {name: member for name, member in vars(_core).items() if isinstance(member, type)}
    assert public == {name: bound(member) for name, member in types.items()}
    assert Path(bregot.__file__).with_name("py.typed").exists()


@pytest.mark.parametrize("name", bregot.__all__)
def test_everything_public_is_documented(name):
    value = getattr(bregot, name)
    assert value.__doc__ and not value.__doc__.startswith(name + "(")
    for key, member in inspect.getmembers(value):
        if not key.startswith("_") and (inspect.isroutine(member) or isinstance(member, property)):
            assert member.__doc__, key
    assert re.search(rf"`(bregot\.)?{name}\b", (ROOT / "docs/python.md").read_text())


def test_the_example_in_the_docstring():
    assert doctest.testmod(bregot) == (0, 4)


def test_checkpoints_from_cpp_go_on():
    paths = sorted((ROOT / "tests/rules/forecast/version-1").iterdir())
    loaded = 0
    for path in paths:
        if b"aggregator" not in path.read_bytes():
            continue
        one, other = bregot.Aggregator.load(path), bregot.Aggregator.load(path)
        before = one.account()
        x = np.linspace(0.1, 0.9, 2 * one.learners).reshape(2, -1)
        targeted = before.forecast_loss is not None or b"options.loss" in path.read_bytes()
        y = [1.0, 1.0] if targeted else None
        assert (one.replay(x, y).forecasts is None) == (y is None)
        for t in range(2):
            other.update(x[t], y and y[t])
        assert_array_equal(one.weights(), other.weights())
        assert one.account().rounds == before.rounds + 2
        loaded += 1
    assert loaded >= 15


def test_plot_is_a_method():
    figure = pytest.importorskip("matplotlib.figure").Figure
    mix, model = bregot.Aggregator(2), bregot.VariationalLinear(2)
    trace = mix.replay([[0, 1], [0, 1]], weights=True)
    assert trace.plot(ax=figure().add_subplot()).get_ylabel() == "weight"
    for ax in (
        mix.plot("weights", top=1, names="ab", ax=figure().add_subplot()),
        model.plot(top=1, names="ab", ax=figure().add_subplot()),
    ):
        assert [label.get_text() for label in ax.get_yticklabels()] == ["a"]
