"""Outside the layers, a gradient is refused, and never dropped in silence."""

import bregot
import numpy as np
import pytest
from numpy.testing import assert_array_equal

ROW, TABLE = np.array([0.25, 0.75]), np.array([[0.0, 1.0], [1.0, 0.0]])


def fed_back(**outcome):
    router = bregot.Router(ROW, 1)
    router.feedback(router.choose(), **outcome)


def objects(*cells):
    array = np.empty(len(cells), object)
    for place, cell in enumerate(cells):
        array[place] = cell
    return array


def mix(**options):
    return bregot.Aggregator(2, loss="square", **options)


# Each takes what makes an array that has a gradient.
CALLS = {
    "scores": lambda t: bregot.normalise(t(ROW)),
    "scores of three axes": lambda t: bregot.normalise(t(TABLE[None])),
    "a list of scores": lambda t: bregot.normalise([t(0.5), 1.0]),
    "an array of objects": lambda t: bregot.normalise(objects(t(0.5), 1.0)),
    "a reference": lambda t: bregot.normalise(ROW, reference=t(ROW)),
    "a normaliser": lambda t: bregot.Normaliser(2, 2)(t(TABLE)),
    "a table of costs": lambda t: bregot.sinkhorn(t(TABLE), ROW, ROW),
    "points": lambda t: bregot.Cost("squared", t(TABLE), TABLE),
    "a marginal": lambda t: bregot.sinkhorn_divergence(TABLE, t(ROW), ROW),
    "alpha": lambda t: bregot.sinkhorn(TABLE, ROW, ROW, alpha=t(0.5)),
    "a step": lambda t: bregot.transport_step(TABLE, t(ROW)),
    "smoothing": lambda t: bregot.smooth(TABLE, t(ROW)),
    "a replay": lambda t: mix().replay(t(TABLE), ROW),
    "its targets": lambda t: mix().replay(TABLE, t(ROW)),
    "columns by name": lambda t: mix().replay({"a": t(ROW), "b": ROW}, ROW),
    "a forecast": lambda t: mix().forecast(t(ROW)),
    "a round's list": lambda t: mix().update([t(0.5), 1.0], 1.0),
    "a round's dict": lambda t: mix().update({"a": t(0.5), "b": 1.0}, 1.0),
    "a round's target": lambda t: mix().update(ROW, t(0.5)),
    "a prior": lambda t: mix(prior=t(ROW)),
    "a rate": lambda t: mix(rule=bregot.Leader(rate=t(0.5))),
    "a budget": lambda t: mix(criteria=ROW, budget=t(0.5)),
    "features": lambda t: bregot.VariationalLinear(2).replay(t(TABLE), ROW),
    "an oracle": lambda t: bregot.oracle(t(TABLE), ROW, loss="square"),
    "a trade-off": lambda t: bregot.tradeoff_prior(ROW, ROW, t(0.5)),
    "a potential": lambda t: bregot.bregman_step(lambda w: t(w @ w), lambda w: 2 * w, ROW),
    "a router's costs": lambda t: bregot.Router(t(ROW), 1),
    "a router's features": lambda t: bregot.Router(ROW, 1, features=2).choose(t(ROW)),
    "feedback": lambda t: fed_back(loss=t(0.5)),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_tensor_that_requires_grad(call):
    torch = pytest.importorskip("torch")

    def leaf(values):
        return torch.tensor(values, dtype=torch.float64, requires_grad=True)

    with pytest.raises(ValueError, match=r"requires grad.*detach\(\)"):
        call(leaf)
    call(lambda values: leaf(values).detach())
    with torch.no_grad():
        call(leaf)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_an_array_that_jax_differentiates(call):
    jax = pytest.importorskip("jax")

    def objective(factor):
        call(lambda values: factor * values)
        return factor

    call(jax.numpy.asarray)
    # NumPy takes a tracer among its objects for a sequence.
    with pytest.raises((TypeError, ValueError), match="Tracer|[Tt]raced|with a sequence"):
        jax.grad(objective)(1.0)


def test_a_tangent_of_forward_mode():
    torch = pytest.importorskip("torch")
    scores, forward = torch.tensor(ROW), torch.autograd.forward_ad
    with forward.dual_level():
        assert_array_equal(bregot.normalise(scores), bregot.normalise(ROW))
        with pytest.raises(ValueError, match="scores: .*gradients do not flow"):
            bregot.normalise(forward.make_dual(scores, scores))
