"""What only PyTorch has: modules, its compiler, autocast and its checks of operators."""

import copy
import pickle

import bregot
import pytest

torch = pytest.importorskip("torch")
layers = pytest.importorskip("bregot.torch")
assert_close = torch.testing.assert_close


@pytest.fixture(autouse=True)
def fresh():
    torch.manual_seed(0)
    torch.compiler.reset()


def with_gradients(function, *tensors):
    leaves = [tensor.detach().requires_grad_() for tensor in tensors]
    value = function(*leaves)
    return value, *torch.autograd.grad(value, leaves)


def every_layer(scores, alpha, reference):
    target = scores.argmin(-1)
    return (
        (layers.entmax(scores, alpha, 0) * scores).sum()
        + layers.sparsemax(scores).square().sum()
        + layers.entmax(scores, 1.3).square().sum()
        + layers.normalise(scores, "chi2", reference=reference).square().sum()
        + layers.entmax_loss(scores, target, alpha, reduction="mean")
        + layers.sinkhorn(scores, None, reference, alpha=0.5).value
        + layers.sinkhorn_divergence((scores, scores[:2] / 2), alpha=2.0)
    )


@pytest.mark.parametrize(("backend", "dynamic"), [("inductor", False), ("aot_eager", True)])
def test_compile_makes_one_graph(backend, dynamic):
    compiled = torch.compile(every_layer, fullgraph=True, backend=backend, dynamic=dynamic)
    for shape in [(3, 5), (4, 7)][: 1 + dynamic]:
        given = torch.randn(shape), torch.tensor(1.4), torch.rand(shape[1]) + 0.5
        assert_close(with_gradients(compiled, *given), with_gradients(every_layer, *given))


def test_a_compiled_function_follows_a_number_that_changes():
    def objective(scores, alpha):
        return layers.entmax(scores, alpha)[0, 0] + layers.sinkhorn(scores, alpha=alpha).value

    compiled, scores = (
        torch.compile(objective, fullgraph=True, backend="aot_eager"),
        torch.rand(3, 4),
    )
    for alpha in (1.2, 1.5, 1.7):
        assert_close(compiled(scores, alpha), objective(scores, alpha))


def test_a_compiled_graph_refuses_what_eager_mode_does():
    def compiled(function):
        return torch.compile(function, fullgraph=True, backend="aot_eager")

    table = torch.rand(5, 6)
    with pytest.raises(bregot.DataError, match="tolerance"):
        compiled(lambda c: layers.sinkhorn(c, alpha=0.01, max_iterations=2).value)(table)
    both = compiled(lambda c: layers.sinkhorn(c, alpha=1))
    assert with_gradients(lambda c: both(c).value, table)[1].sum() == pytest.approx(1)
    with pytest.raises(RuntimeError, match="transport_cost has no gradient"):
        with_gradients(lambda c: both(c).transport_cost, table)


def test_a_compiled_graph_gives_no_zeros_for_other_derivatives():
    def first(x):
        return layers.entmax15(x)[0]

    scores = torch.tensor([0.1, 0.2, 0.4])
    for derivative in (
        lambda x: torch.func.jvp(layers.entmax15, (x,), (x,))[1],
        torch.func.grad(lambda x: torch.func.grad(first)(x)[0]),
    ):
        with pytest.raises(RuntimeError, match=r"jvp|second"):
            torch.compile(derivative, fullgraph=True, backend="aot_eager")(scores)


def test_compile_takes_shared_inputs_and_gradients_for_each_sample():
    def value(x):
        return layers.sinkhorn((x, x), alpha=0.5).value

    clouds, each = torch.randn(2, 4, 3), torch.vmap(torch.func.grad(value))
    assert_close(torch.compile(each, fullgraph=True, backend="aot_eager")(clouds), each(clouds))


def test_the_operators_meet_pytorchs_rules():
    y, w, q, k = torch.randn(2, 3), torch.rand(2, 3), torch.tensor([1.2, 2]), torch.zeros(2)
    y, w, q = (tensor.requires_grad_() for tensor in (y, w, q))
    for name, arguments in {
        "normalise": (y, w, q, "power:2", False),
        "normalise_loss": (y, None, q, k, "tsallis:2", True, -100),
        # The check would ask for the transport cost's gradient too.
        "sinkhorn": (None, y.detach(), w.detach(), None, q.detach(), 1.0, True, None, 1000),
    }.items():
        results = torch.library.opcheck(getattr(torch.ops.bregot, name), arguments)
        assert set(results.values()) == {"SUCCESS"}


def test_an_exported_model_runs_and_trains():
    model, scores = layers.LearnedEntmax(2, 1.3), torch.randn(2, 3, 4)
    exported = torch.export.export(model, (scores,)).module()
    found, expected = (
        with_gradients(lambda y, one=one: one(y).square().sum(), scores)
        for one in (exported, model)
    )
    assert_close(found, expected)


def test_an_exported_model_refuses_forward_mode():
    scores = torch.randn(2, 3)
    exported = torch.export.export(layers.Entmax15(), (scores,)).module()
    with pytest.raises(NotImplementedError, match="forward mode"):
        torch.func.jvp(exported, (scores,), (scores,))


def test_autocast():
    projection, inputs = torch.nn.Linear(8, 5), torch.randn(6, 8)

    def results():
        scores = projection(inputs)
        losses = layers.entmax15_loss(scores, torch.arange(6) % 5, reduction="mean")
        value = layers.sinkhorn(scores, alpha=1).value
        weights = layers.entmax15(scores)
        objective = losses + value + weights.square().mean()
        return weights, losses, value, *torch.autograd.grad(objective, projection.weight)

    with torch.autocast("cpu", torch.bfloat16):
        found = results()
    assert [one.dtype for one in found] == [torch.bfloat16, *[torch.float32] * 3]
    assert_close(found, results(), check_dtype=False, atol=0.02, rtol=0)


def test_strided_and_expanded_tensors():
    wide = torch.randn(6, 8, dtype=torch.float64)
    for scores in (wide.T, wide[::2, 1::2], wide[0].expand(3, 8), wide[:, :1].expand(6, 3)):
        given = torch.tensor(1.4), torch.ones(scores.shape[1])
        found = with_gradients(every_layer, scores, *given)
        assert_close(found, with_gradients(every_layer, scores.contiguous(), *given))


def test_no_derivative_is_dropped_in_silence():
    scores = torch.randn(4, requires_grad=True)
    (gradient,) = torch.autograd.grad(layers.entmax15(scores)[0], scores, create_graph=True)
    with pytest.raises(RuntimeError, match="no second derivatives"):
        (gradient.sum() + scores.sum()).backward()
    with pytest.raises(NotImplementedError, match="jvp"):
        torch.func.jvp(layers.entmax15, (scores,), (scores,))
    weights = layers.entmax15(scores)
    weights.mul_(2)
    with pytest.raises(RuntimeError, match="inplace"):
        weights.sum().backward()


def test_jacobians_inference_and_checkpointing():
    scores = torch.randn(3, 5)
    jacobian = torch.func.jacrev
    assert_close(jacobian(layers.normalise)(scores), jacobian(lambda y: y.softmax(-1))(scores))
    with torch.inference_mode():
        assert_close(layers.normalise(scores.clone()), scores.softmax(-1))
    given = scores, torch.tensor(1.4), torch.ones(5)

    def recomputed(*tensors):
        return torch.utils.checkpoint.checkpoint(every_layer, *tensors, use_reentrant=False)

    assert_close(with_gradients(recomputed, *given), with_gradients(every_layer, *given))


def test_devices():
    meta = torch.empty(2, 3, device="meta")
    assert layers.entmax15(meta, 0).shape == (2, 3) and layers.sinkhorn(meta, alpha=1).value.is_meta
    with pytest.raises(ValueError, match="reference: it is on meta, but must be on cpu"):
        layers.normalise(torch.zeros(3), reference=meta[0])
    with pytest.raises(TypeError, match="scores must be a dense tensor"):
        layers.sparsemax(torch.eye(2).to_sparse())


def test_modules_are_their_functions():
    y, k, w = torch.randn(3, 4), torch.tensor([0, 1, 3]), torch.rand(4)
    mean, pair = {"reduction": "mean"}, (y, y[:2] + 1)
    for module, given, expected in (
        (layers.Normalise("chi2", reference=w), [y], layers.normalise(y, "chi2", reference=w)),
        (layers.Sparsemax(0), [y], layers.sparsemax(y, 0)),
        (layers.Entmax15(), [y], layers.entmax15(y)),
        (layers.Entmax(1.2), [y], layers.entmax(y, 1.2)),
        (layers.LearnedEntmax(3, 1.2, head_dim=0), [y], layers.entmax(y, 1.2)),
        (layers.NormaliseLoss(), [y, k], torch.nn.functional.cross_entropy(y, k)),
        (layers.SparsemaxLoss(), [y, k], layers.sparsemax_loss(y, k, **mean)),
        (layers.Entmax15Loss(reduction="none"), [y, k], layers.entmax15_loss(y, k)),
        (layers.EntmaxLoss(1.2), [y, k], layers.entmax_loss(y, k, 1.2, **mean)),
        (layers.Sinkhorn(1), [y, None, w], layers.sinkhorn(y, None, w, alpha=1)),
        (layers.SinkhornDivergence(1), [pair], layers.sinkhorn_divergence(pair, alpha=1)),
    ):
        for one in (module, copy.deepcopy(module), pickle.loads(pickle.dumps(module))):
            assert_close(one(*given), expected)


def test_a_modules_parameters_learn_and_its_tensors_are_saved():
    exponent = torch.nn.Parameter(torch.tensor(1.5))
    module = layers.Normalise("power", reference=torch.ones(4), exponent=exponent)
    assert set(module.state_dict()) == {"reference", "exponent"}
    assert [name for name, _ in module.named_parameters()] == ["exponent"]
    learned = layers.LearnedEntmax(2)
    for one in (module, learned):
        one(torch.randn(2, 3, 4)).square().sum().backward()
        assert all((parameter.grad != 0).all() for parameter in one.parameters())
    with pytest.raises(ValueError, match="must have the 2 heads"):
        learned(torch.randn(3, 3, 4))


@pytest.mark.parametrize("dim", [0, -1])
def test_the_weights_and_gradients_are_entmaxs(dim):
    entmax = pytest.importorskip("entmax")
    scores, cotangents = torch.randn(2, 9, 9, dtype=torch.float64)
    alpha = 1.05 + torch.rand_like(scores.sum(dim, keepdim=True))

    def results(layer, *given):
        return with_gradients(lambda *given: (layer(*given, dim=dim) * cotangents).sum(), *given)

    assert_close(results(layers.sparsemax, scores), results(entmax.sparsemax, scores))
    assert_close(results(layers.entmax15, scores), results(entmax.entmax15, scores))
    assert_close(
        results(layers.entmax, scores, alpha), results(entmax.entmax_bisect, scores, alpha)
    )


def test_the_losses_are_entmaxs():
    entmax = pytest.importorskip("entmax")
    scores, target = torch.randn(7, 9, dtype=torch.float64), torch.arange(7)
    for ours, theirs in (
        (layers.SparsemaxLoss(ignore_index=2), entmax.SparsemaxLoss(ignore_index=2)),
        (layers.Entmax15Loss(), entmax.Entmax15Loss()),
        (layers.EntmaxLoss(1.3), entmax.EntmaxBisectLoss(1.3)),
    ):
        assert_close(*(with_gradients(lambda y, f=f: f(y, target), scores) for f in (ours, theirs)))


def test_the_manuals_table_for_pot_and_geomloss():
    ot, geomloss = pytest.importorskip("ot"), pytest.importorskip("geomloss")
    x, y = torch.rand(6, 2, dtype=torch.float64), torch.rand(8, 2, dtype=torch.float64)
    a, b = (torch.rand(size, dtype=torch.float64).softmax(0) for size in (6, 8))
    table, blur = ot.dist(x, y), 0.3
    ours = layers.sinkhorn(table, a, b, alpha=0.1)
    theirs = ot.solve(table, a, b, reg=0.1, tol=1e-12)
    assert_close(ours.transport_cost, ot.sinkhorn2(a, b, table, 0.1))
    assert_close(ours, (theirs.value, theirs.value_linear))
    assert_close(ours.value, ot.solve_sample(x, y, a, b, reg=0.1, tol=1e-12).value)
    terms = [
        layers.sinkhorn(*problem, alpha=0.1).transport_cost
        for problem in (((x, y), a, b), ((x, x), a, a), ((y, y), b, b))
    ]
    plain = ot.bregman.empirical_sinkhorn_divergence(x, y, 0.1, a, b).squeeze()
    assert_close(terms[0] - (terms[1] + terms[2]) / 2, plain, atol=1e-6, rtol=0)

    def halved(x, layer):
        return layer((x, y), a, b, alpha=2 * blur**2) / 2

    for debias, layer in (
        (True, layers.sinkhorn_divergence),
        (False, lambda *given, alpha: layers.sinkhorn(*given, alpha=alpha).value),
    ):
        loss = geomloss.SamplesLoss("sinkhorn", p=2, blur=blur, scaling=0.999, debias=debias)
        expected = with_gradients(lambda x, loss=loss: loss(a, x, b, y), x)
        assert_close(
            with_gradients(lambda x, f=layer: halved(x, f), x), expected, atol=1e-4, rtol=0
        )
