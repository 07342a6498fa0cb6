"""PyTorch, CuPy and JAX arrays on a CUDA device."""

import ctypes
import gc
import importlib
import math
import os
import pickle

import bare_cuda
import bregot
import numpy as np
import pytest
from bregot import _core, _layers
from numpy.testing import assert_allclose, assert_array_equal

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

PROBLEM = bregot.capabilities().cuda_problem
pytestmark = pytest.mark.skipif(bool(PROBLEM), reason=PROBLEM)

RULE = bregot.Leader(rate=0.5)
SPIN = 400_000_000  # Clock cycles: far longer than the host needs to queue what follows.


class Torch:
    def __init__(self):
        self.xp = torch = pytest.importorskip("torch")
        try:
            torch.zeros(1, device="cuda")
        except (RuntimeError, AssertionError) as error:
            pytest.skip(f"PyTorch has no GPU: {error}")
        self.stream, self.on = torch.cuda.Stream, torch.cuda.stream

    def put(self, array):
        return self.xp.tensor(array, device="cuda")

    def get(self, array):
        assert array.is_cuda
        return array.cpu().numpy()

    def address(self, array):
        return array.data_ptr()

    def spin(self):
        self.xp.cuda._sleep(SPIN)

    def busy(self, stream):
        return not stream.query()


class CuPy:
    def __init__(self):
        self.xp = cupy = pytest.importorskip("cupy")
        self.put = cupy.asarray
        self.kernel = cupy.RawKernel(
            'extern "C" __global__ void spin() {'
            f"  for (long long start = clock64(); clock64() - start < {SPIN};) {{}} }}",
            "spin",
        )

    def get(self, array):
        assert isinstance(array, self.xp.ndarray)
        return array.get()

    def address(self, array):
        return array.data.ptr

    def stream(self):
        return self.xp.cuda.Stream(non_blocking=True)

    def on(self, stream):
        return stream

    def spin(self):
        self.kernel((1,), (1,), ())

    def busy(self, stream):
        return not stream.done


class Jax:
    def __init__(self):
        self.jax = pytest.importorskip("jax")
        if self.jax.default_backend() != "gpu":
            pytest.skip("JAX has no GPU")
        self.put = self.jax.numpy.asarray

    def get(self, array):
        assert array.device.platform == "gpu"
        return np.asarray(array)

    def address(self, array):
        return array.unsafe_buffer_pointer()


class Bare:
    def __init__(self):
        if not bare_cuda.runtime():
            pytest.skip("the CUDA runtime is not a shared library")
        self.put = bare_cuda.asarray

    def get(self, array):
        assert isinstance(array, bare_cuda.Array)
        return np.asarray(array)

    def address(self, array):
        return array.address


@pytest.fixture(params=[Torch, CuPy, Jax, Bare])
def library(request):
    return request.param()


@pytest.fixture(params=[Torch, CuPy])
def streamed(request):
    return request.param()


def table(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def pair(learners, rule=RULE, **options):
    options |= {"dtype": "float32"}
    return (bregot.Aggregator(learners, rule, device=on, **options) for on in ("cpu", "cuda"))


@pytest.mark.parametrize("interval", [0.9, [0.5, 0.9], [0.9, 0.5]], ids=str)
def test_intervals_and_corrections_equal_the_cpu(library, interval):
    x, y = table(24, 2, 5), table(24)
    host, device = pair(5, "ml-poly", loss="square", batch=2, interval=interval, debias=True)
    expected, found = host.replay(x, y), device.replay(library.put(x), library.put(y))
    for field in ("forecasts", "lower", "upper", "corrections"):
        assert_allclose(library.get(getattr(found, field)), getattr(expected, field), atol=1e-4)
    for call, values in [("interval", x[0]), ("predict_interval", x[:3])]:
        ends = getattr(device, call)(library.put(values), ahead=[0, 2])
        wanted = getattr(host, call)(values, ahead=[0, 2])
        assert_allclose([library.get(end) for end in ends], wanted, atol=1e-4)
    later = device.forecast(library.put(x[0]), ahead=2)
    assert_allclose(library.get(later), host.forecast(x[0], ahead=2), atol=1e-4)
    assert pickle.loads(pickle.dumps(device)).account(1).coverage == host.account(1).coverage


@pytest.mark.parametrize("rule", [RULE, "ml-poly"], ids=["leader", "ml-poly"])
def test_a_replay_and_rounds_equal_the_cpu(library, rule):
    x, y = table(20, 3, 33), table(20)
    x[4, 1, 7] = np.nan
    cpu, gpu = pair(33, rule, loss="square", batch=3)
    expected = cpu.replay(x, y, weights=True, draws=True)
    found = gpu.replay(library.put(x), library.put(y), weights=True, draws=True)
    assert_allclose(library.get(found.forecasts), expected.forecasts, 1e-4)
    assert_allclose(library.get(found.weights), expected.weights, 1e-3, 1e-5)
    assert_array_equal(library.get(found.draws), expected.draws)
    cpu.update(x[4], 0.5)
    gpu.update(library.put(x[4]), 0.5)
    assert_allclose(library.get(gpu.forecast(library.put(x[4]))), cpu.forecast(x[4]), 1e-4)
    assert_allclose(library.get(gpu.predict(library.put(x))), cpu.predict(x), 1e-4)
    assert_allclose(library.get(gpu.weights()), cpu.weights(), 1e-3, 1e-5)
    assert gpu.account(2).regret == pytest.approx(cpu.account(2).regret, abs=1e-4)
    assert_array_equal(pickle.loads(pickle.dumps(gpu)).weights(), library.get(gpu.weights()))


def test_host_arrays_on_the_device():
    cpu, gpu = pair(5)
    for mix in (cpu, gpu):
        mix.replay(table(9, 5))
        mix.update(table(5))
    assert_allclose(gpu.weights(), cpu.weights(), 1e-5)
    gpu.update(np.full(5, np.inf))
    with pytest.raises(bregot.DataError, match="round 10"):
        gpu.check()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("given", ["float16", "float32", "int32"])
def test_other_types_and_strides(library, dtype, given):
    x = (table(10, 8) * 4).astype(given)
    cpu, gpu = (bregot.Aggregator(5, RULE, dtype=dtype, device=on) for on in ("cpu", "cuda"))
    strided = library.put(x.T[:, ::2]) if isinstance(library, Bare) else library.put(x).T[:, ::2]
    found = gpu.replay(strided).mixture_loss
    assert_allclose(library.get(found), cpu.replay(x.T[:, ::2]).mixture_loss, 1e-5)


def test_inputs_are_not_copied(library, monkeypatch):
    from bregot._call import Call

    lend, lent = Call.lend, []
    monkeypatch.setattr(
        Call, "lend", lambda call, array: (lent.append(array), lend(call, array))[1]
    )
    x = library.put(table(10, 8))
    bregot.Aggregator(8, dtype="float32", device="cuda").replay(x)
    assert library.address(lent[0]) == library.address(x)


def test_the_normaliser_works_in_place(streamed):
    scores = streamed.put(table(6, 40))
    normaliser = bregot.Normaliser(6, 20, "tsallis:1.5", dtype="float32", device="cuda")
    half = scores[:, ::2]
    normaliser(half, out=half)
    expected = table(6, 40)
    expected[:, ::2] = bregot.normalise(expected[:, ::2], "tsallis:1.5")
    assert_allclose(streamed.get(scores), expected, 1e-4, 1e-6)


def test_functions_run_where_their_arrays_are(library):
    scores = table(2, 3, 40)
    found = bregot.normalise(library.put(scores), "euclidean")
    assert_allclose(library.get(found), bregot.normalise(scores, "euclidean"), 1e-4, 1e-6)
    with pytest.raises(ValueError, match="the array is on cuda:0, but the work runs on cpu"):
        bregot.Aggregator(40).update(library.put(scores[0, 0]))


def test_transport_equals_the_cpu(library):
    cost, masses = bregot.Cost("squared", table(9)), bregot.normalise(table(2, 9))
    there = library.put(masses)
    expected = bregot.sinkhorn(cost, masses, masses[0], plan=True)
    found = bregot.sinkhorn(cost, there, masses[0], plan=True)
    assert_allclose(library.get(found.plan), expected.plan, 1e-3, 1e-5)
    step = bregot.transport_step(cost, there)
    assert_allclose(library.get(step.value), bregot.transport_step(cost, masses).value, 1e-4)
    assert_allclose(
        library.get(bregot.smooth(cost, there)[0]), bregot.smooth(cost, masses)[0], 1e-4
    )


def counted(work, *names):
    """What ``work`` adds to each of the simulator's counters."""
    counter = getattr(ctypes.CDLL(None), "ptxsim_counter", None)
    if counter is None:
        pytest.skip("only the PTX simulator counts this")
    counter.restype = ctypes.c_ulonglong
    before = [counter(name.encode()) for name in names]
    kept = work()  # Freeing it would count too.
    return kept, [counter(name.encode()) - was for name, was in zip(names, before, strict=True)]


@pytest.mark.parametrize("regime", ["", "block"], ids=["one kernel", "in step"])
@pytest.mark.parametrize("place", ["host", "device"])
def test_a_repeated_sinkhorn_call_allocates_nothing_and_waits_twice(monkeypatch, regime, place):
    monkeypatch.setenv("BREGOT_CUDA_REGIME", regime)
    put = Bare().put if place == "device" else np.asarray
    context, cost = bregot.Context("cuda"), bregot.Cost("matrix", table(40, 40))
    masses = bregot.normalise(table(2, 4, 40))
    rho, pi = put(masses[0]), put(masses[1])
    first = bregot.sinkhorn(cost, rho, pi, device=context)
    again, (mallocs, pooled, waits, uploaded) = counted(
        lambda: bregot.sinkhorn(cost, rho, pi, device=context),
        *("malloc_calls", "malloc_async_calls", "host_syncs", "h2d_bytes"),
    )
    assert (mallocs, pooled) == (0, 3 if place == "device" else 0)  # The results' own arrays.
    assert waits <= 2
    assert uploaded == (0 if place == "device" else masses.nbytes)
    assert_array_equal(again.target_potential, first.target_potential)
    assert_allclose(np.asarray(again.value), bregot.sinkhorn(cost, *masses).value, 1e-5)


def test_a_kept_solver_changes_no_later_call():
    cost, (rho, pi) = bregot.Cost("squared", table(9)), bregot.normalise(table(2, 9))
    for alpha in (0.1, 0.1, 0.02):
        found = bregot.sinkhorn(cost, rho, pi, alpha=alpha, device="cuda")
        assert_allclose(found.value, bregot.sinkhorn(cost, rho, pi, alpha=alpha).value, 1e-4)
    with pytest.raises(bregot.DataError, match="call 0, problem 0, learner 0"):
        bregot.sinkhorn(cost, -rho, pi, alpha=0.02, device="cuda")
    assert bregot.sinkhorn(cost, rho, pi, alpha=0.02, device="cuda").value == found.value
    assert pickle.loads(pickle.dumps(cost))(2, 3) == cost(2, 3)


def test_a_table_of_costs_on_the_device(library):
    costs, rho, pi = table(30, 20), bregot.normalise(table(30)), bregot.normalise(table(20))
    there, expected = library.put(costs), bregot.sinkhorn(costs, rho, pi).value
    assert_allclose(library.get(bregot.sinkhorn(there, rho, pi).value), expected, 1e-4)
    cost = bregot.Cost("matrix", there)
    del there
    for same in (cost, pickle.loads(pickle.dumps(cost))):
        assert (same.shape, same(7, 3)) == ((30, 20), costs[7, 3])
        assert bregot.sinkhorn(same, rho, pi).value == expected
    with pytest.raises(ValueError, match="from source 1 to target 0"):
        bregot.Cost("matrix", library.put(np.array([[0, np.nan], [1, 0]], np.float32)))


def test_a_table_on_the_device_does_not_pass_through_the_host():
    costs, rho = Bare().put(table(100, 100)), Bare().put(bregot.normalise(table(100)))
    _, moved = counted(lambda: bregot.sinkhorn(costs, rho, rho), "h2d_bytes", "d2h_bytes")
    assert sum(moved) < 4000


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_clouds_in_many_dimensions_and_far_from_the_origin(monkeypatch, dtype):
    monkeypatch.setenv("BREGOT_CUDA_REGIME", "shared")
    points = 1000 + table(130, 70).astype(float)
    cost = bregot.Cost("squared", points[:100], points[100:])
    rho, pi = np.full(100, 3, dtype), np.full(30, 10, dtype)
    found = bregot.sinkhorn_divergence(cost, rho, pi, device=bregot.Context("cuda"))
    assert_allclose(found, bregot.sinkhorn_divergence(cost, rho, pi), 2e-5)


def test_models_equal_the_cpu(library):
    def run(put, get, device):
        place = {"dtype": "float32", "device": device}
        x, y, row = put(table(12, 3)), put(table(12)), put(table(3))
        learners = bregot.LearnerSet.linear(put(table(40, 3)), **place)
        ensemble = bregot.Ensemble(learners, RULE)
        linear = bregot.FitReport(bregot.VariationalLinear(3, **place))
        report = bregot.Report(bregot.Aggregator(3, RULE, loss="square", **place))
        model = bregot.VariationalModel(3, centre=row, **place)
        model.update(model.draws())
        results = [
            *(learners.evaluate(x), ensemble.replay(x, y).forecasts, ensemble.forecast(row)),
            *(ensemble.posterior_mean(), ensemble.predict(x), model.draws()),
            *(linear.replay(x, y).variance, linear.model.forecast(row).mean),
            *(report.replay(x, y).forecasts, report.replay(x, y, weights=True).weights),
        ]
        assert "<dt>Rounds</dt><dd>24</dd>" in report.html()
        return map(get, results)

    found, expected = run(library.put, library.get, "cuda"), run(np.asarray, np.asarray, "cpu")
    for one, other in zip(found, expected, strict=True):
        assert_allclose(one, other, 1e-3, 1e-5)


def test_results_never_change_or_dangle(library):
    cpu, gpu = pair(50)
    kept, expected = [], []
    for row in table(5, 50):
        gpu.update(library.put(row))
        cpu.update(row)
        kept.append(gpu.weights())
        expected.append(cpu.weights())
    kept.append(gpu.replay(library.put(table(5, 50)), weights=True).weights)
    expected.append(cpu.replay(table(5, 50), weights=True).weights)
    del gpu
    gc.collect()
    bregot.Aggregator(50, dtype="float32", device="cuda").replay(table(9, 50) * 9)
    for found, weights in zip(kept, expected, strict=True):
        assert_allclose(library.get(found), weights, 1e-5)


@pytest.mark.parametrize("ours", ["default", "another", "the same"])
def test_a_slow_producer_on_a_side_stream(streamed, ours):
    side = streamed.stream()
    stream = {"default": None, "another": streamed.stream(), "the same": side}[ours]
    options = {"dtype": "float32", "allow_missing": False}
    cpu = bregot.Aggregator(64, RULE, **options)
    gpu = bregot.Aggregator(64, RULE, device=bregot.Context("cuda", stream=stream), **options)
    with streamed.on(side):
        source, x = streamed.put(table(30, 64)), streamed.put(np.zeros((30, 64), np.float32))
        for _ in range(2):  # The first pass loads kernels and fills pools, which waits by itself.
            streamed.spin()
            x[...] = source
            trace = gpu.replay(x)
            x[...] = 0  # Must come after the replay has read it.
            weights = gpu.weights()
            waited = not streamed.busy(side)
            assert_allclose(
                streamed.get(weights), (cpu.replay(table(30, 64)), cpu.weights())[1], 1e-4
            )
            assert streamed.get(trace.mixture_loss).min() > 0.1
            del trace, weights
    assert ours != "the same" or not waited


def test_a_consumer_waits_for_a_slow_context(streamed):
    ours, theirs = streamed.stream(), streamed.stream()
    options = {"dtype": "float32", "allow_missing": False}
    cpu = bregot.Aggregator(64, RULE, **options)
    gpu = bregot.Aggregator(64, RULE, device=bregot.Context("cuda", stream=ours), **options)
    for _ in range(2):
        with streamed.on(ours):
            x = streamed.put(table(64))
            streamed.spin()
            gpu.update(x)
        with streamed.on(theirs):
            streamed.spin()
            streamed.spin()
            weights = gpu.weights()  # Its copy is late, and the next round must not overtake it.
        with streamed.on(ours):
            gpu.update(x)
        cpu.update(table(64))
        with streamed.on(theirs):
            assert_allclose(streamed.get(weights), cpu.weights(), 1e-5)
        cpu.update(table(64))


def test_a_slow_producer_in_jax():
    jax = Jax().jax

    @jax.jit
    def slowly(x):
        return jax.lax.fori_loop(0, 200_000, lambda _, y: jax.numpy.sqrt(y * x), x * 0 + 1)

    cpu, gpu = pair(64, allow_missing=False)
    for _ in range(2):
        gpu.replay(slowly(jax.numpy.asarray(table(30, 64))))
        cpu.replay(table(30, 64))
        assert_allclose(np.asarray(gpu.weights()), cpu.weights(), 1e-3)


def test_the_clock_changes_no_bit_of_a_long_replay(monkeypatch):
    losses = np.random.default_rng(0).random((600, 4))

    def weights():
        mix = bregot.Aggregator(4, device="cuda")
        mix.replay(losses)
        return mix.weights()

    in_one_call = weights()
    monkeypatch.setattr("bregot._interrupts.FIRST_TILE_CELLS", 400)
    assert_array_equal(weights(), in_one_call)


def every_layer(layers, scores, alpha, reference):
    return (
        (layers.entmax(scores, alpha, 0) * scores).sum()
        + (layers.normalise(scores, "chi2", reference=reference) ** 2).sum()
        + layers.entmax_loss(scores, scores.argmin(-1), alpha, reduction="mean")
        + layers.sinkhorn(scores, None, reference, alpha=0.5).value
        + layers.sinkhorn_divergence((scores, scores[:2] / 2), alpha=2.0)
    )


LAYER_INPUTS = table(5, 40), np.float32(1.4), table(40) + 0.5


def test_pytorchs_layers_equal_the_cpu_on_the_current_stream():
    library, layers = Torch(), importlib.import_module("bregot.torch")
    torch = library.xp

    def gradients(device, function=every_layer):
        leaves = [torch.tensor(array, device=device, requires_grad=True) for array in LAYER_INPUTS]
        library.spin()  # Work on another stream would not wait for the products below.
        value = function(layers, *(1 * leaf for leaf in leaves))
        return [gradient.cpu() for gradient in torch.autograd.grad(value, leaves)]

    with library.on(library.stream()):
        for function in (every_layer, torch.compile(every_layer, fullgraph=True)):
            found = gradients("cuda", function)
            torch.testing.assert_close(found, gradients("cpu"), rtol=1e-3, atol=1e-4)
    with pytest.raises(ValueError, match="reference: it is on cpu, but must be on cuda:0"):
        layers.normalise(torch.zeros(3, device="cuda"), reference=torch.ones(3))


def test_jaxs_layers_equal_the_cpu():
    jax = Jax().jax
    try:
        layers = importlib.import_module("bregot.jax")
    except ImportError as error:
        pytest.skip(str(error))
    gradients = jax.jit(jax.grad(lambda given: every_layer(layers, *given)))
    both = (gradients(jax.device_put(LAYER_INPUTS, jax.devices(on)[0])) for on in ("gpu", "cpu"))
    for found, expected in zip(*both, strict=True):
        assert_allclose(found, expected, 1e-3, 1e-4)


@pytest.mark.parametrize(
    ("name", "inputs", "settings"),
    [
        ("normalise", [table(2, 3, 9), table(2, 3, 9), table(2, 3) + 1], ("power:2", False)),
        ("normalise_loss", [table(4, 9), None, None, np.ones(4, "f")], ("tsallis:1.5", True, -1)),
        ("sinkhorn", [None, table(5, 2), table(7, 2), table(3, 5), None], (0.5, True, None, 999)),
    ],
    ids=["normalise", "loss", "sinkhorn"],
)
def test_the_layers_take_bare_buffers_and_a_stream(name, inputs, settings):
    """As XLA gives them. This much runs where neither library has a GPU."""
    library, layer = Bare(), _layers.LAYERS[name]

    def lend(array, shape):
        assert math.prod(shape) == math.prod(array.shape)
        return _core.borrowed_block(array.address, shape, True).capsule(0)

    def both_passes(place, put):
        def room(shapes):
            return [None if shape is None else put(np.zeros(shape, "f")) for shape in shapes]

        given = [None if array is None else put(array) for array in inputs]
        outputs = room(layer.shapes(given, settings))
        layer.forward(place, settings, given, outputs)
        saved = outputs[-1], outputs[0], *layer.kept(given)
        wanted = [
            a is not None and n != "targets" for n, a in zip(layer.inputs, given, strict=True)
        ]
        gradients = room(layer.gradient_shapes(saved, wanted))
        layer.backward(place, settings, saved, gradients)
        return [np.asarray(array) for array in (outputs[0], *gradients) if array is not None]

    context = bregot.Context("cuda", stream=bare_cuda.own_stream().value)
    found = both_passes(_layers.Place(context, True, lend), library.put)
    expected = both_passes(_layers.Place(bregot.Context(), True, np.reshape), np.asarray)
    for one, exact in zip(found, expected, strict=True):
        assert_allclose(one, exact, 1e-3, 1e-5)
