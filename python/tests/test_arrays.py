"""What comes in, and what goes back, on the host."""

import pickle
import subprocess
import sys
import tracemalloc

import bregot
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

TABLE = np.random.default_rng(0).integers(0, 9, (6, 4)).astype(float)


def weights_after(table, **options):
    mix = bregot.Aggregator(4, bregot.Leader(rate=0.1), **options)
    return mix.replay(table, weights=True).weights


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"." + array.tobytes(), offset=1).reshape(array.shape)


def field_of_records(array):
    records = np.zeros(array.shape, "f8, f4")
    records["f0"] = array
    return records["f0"]


class OnlyDLPack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        read_only,
        unaligned,
        field_of_records,
        np.ma.asarray,
        OnlyDLPack,
        lambda array: array[::-1, ::-1].copy()[::-1, ::-1],
        lambda array: array.repeat(2, -1)[:, ::2],
        *(
            pytest.param(lambda array, dtype=dtype: array.astype(dtype), id=dtype)
            for dtype in ("f2", "f4", ">f8", "longdouble", "u1", "i8", "O")
        ),
    ],
)
def test_any_form_of_a_table_or_a_row(form):
    expected = weights_after(TABLE)
    assert_array_equal(weights_after(form(TABLE)), expected)
    mix = bregot.Aggregator(4, bregot.Leader(rate=0.1))
    mix.update(form(TABLE[:1]) if form is OnlyDLPack else form(TABLE)[0])
    assert_array_equal(mix.weights(), expected[1])


def test_broadcast_and_masked_arrays():
    assert_array_equal(
        weights_after(np.broadcast_to(TABLE[0], (6, 4))), weights_after(TABLE[[0] * 6])
    )
    assert_array_equal(
        weights_after(np.ma.masked_equal(TABLE, 0)), weights_after(np.where(TABLE, TABLE, np.nan))
    )


def library(name):
    module = pytest.importorskip(name)
    if name == "jax":
        return lambda array: module.device_put(array, module.devices("cpu")[0])
    return {"numpy": np.asarray, "torch": getattr(module, "from_numpy", None)}.get(
        name, getattr(module, "DataFrame", None)
    )


@pytest.mark.parametrize("name", ["numpy", "pandas", "torch", "jax"])
def test_a_table_is_not_copied_and_results_are_of_its_library(name):
    from bregot._call import FLOAT32, on_host

    plain = np.random.default_rng(1).random((2000, 500), np.float32)
    table = library(name)(plain)
    assert np.shares_memory(on_host(table, "table", FLOAT32), np.asarray(table))
    mix = bregot.Aggregator(500, dtype="float32")
    mix.replay(table[:1])  # The library's own imports and caches.
    tracemalloc.start()
    trace = mix.replay(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < plain.nbytes / 10
    for result in (trace.mixture_loss, mix.weights(), bregot.normalise(table)):
        assert type(result).__module__.split(".")[0] == type(table).__module__.split(".")[0]
    assert_allclose(bregot.normalise(table), bregot.normalise(plain), 1e-6)


@pytest.mark.parametrize("name", ["torch", "jax"])
def test_bfloat16(name):
    table = library(name)(TABLE.astype(np.float32))
    table = table.bfloat16() if name == "torch" else table.astype("bfloat16")
    assert_allclose(weights_after(table), weights_after(TABLE), 1e-6)


def test_tensors_that_require_grad():
    torch = pytest.importorskip("torch")
    table = torch.tensor(TABLE, requires_grad=True)
    with torch.no_grad():
        for form in ([list(row) for row in table], dict(zip("abcd", table.T, strict=True))):
            assert_array_equal(weights_after(form), weights_after(TABLE))
        assert_array_equal(bregot.normalise(list(table[0])), bregot.normalise(TABLE[0]))

    scores = table * 2
    loss = (scores * scores).sum()
    with pytest.raises(ValueError, match="out: it requires grad"):
        bregot.Normaliser(6, 4)(scores.detach(), out=scores)
    bregot.Normaliser(6, 4)(scores.detach(), out=scores.detach())
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("name", ["torch", "jax"])
def test_single_numbers_and_indices_are_of_the_callers_library(name):
    table = library(name)(TABLE.astype(np.float32))
    mix = bregot.Aggregator(4, loss="square", prior=[0, 0, 1, 0], dtype="float32")
    forecast = mix.forecast(table[0])
    draws = mix.replay(table[:1], table[:1, 0], draws=True).draws
    for result, expected in ((forecast, TABLE[0, 2]), (draws, [2])):
        assert type(result) is type(table) and result.device == table.device
        assert result.tolist() == expected


def test_the_package_needs_only_numpy():
    program = """
import sys, numpy
before = {name.partition(".")[0] for name in sys.modules}
import bregot
bregot.Aggregator(2).replay([[0, 1]])
print({name.partition(".")[0] for name in sys.modules} - before - sys.stdlib_module_names)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "{'bregot'}\n"


@pytest.fixture
def pd():
    return pytest.importorskip("pandas")


@pytest.fixture
def frame(pd):
    return pd.DataFrame(TABLE, pd.date_range("2024-01-01", periods=6), list("abcd"))


def test_a_frame_keeps_its_labels_and_is_matched_by_them(frame):
    y, awake = frame.mean(axis=1), (frame > 1) * 0.5
    plain = bregot.Aggregator(4, loss="square", prior=[1, 2, 3, 4])
    expected = plain.replay(TABLE, y.to_numpy(), awake=awake.to_numpy(), weights=True)
    mix = bregot.Aggregator(frame.columns, loss="square", prior={"d": 4, "a": 1, "b": 2, "c": 3})
    trace = mix.replay(frame[list("cadb")], y[::-1], awake=awake.iloc[::-1, ::-1], weights=True)
    assert trace.forecasts.index.equals(frame.index) and trace.weights.index.equals(frame.index)
    assert list(trace.weights.columns) == list("abcd")
    assert_array_equal(trace.weights, expected.weights)
    assert_array_equal(trace.forecasts, expected.forecasts)
    mix = pickle.loads(pickle.dumps(mix))
    assert mix.weights().to_dict() == dict(zip("abcd", plain.weights(), strict=True))
    assert mix.learner_losses().idxmin() == mix.account().best_name
    assert mix.forecast(frame.iloc[0, ::-1]) == plain.forecast(TABLE[0])
    assert mix.forecast(frame.iloc[0, ::-1].to_dict()) == plain.forecast(TABLE[0])
    assert_array_equal(mix.predict(frame.iloc[:4, ::-1].to_dict("list")), plain.predict(TABLE[:4]))
    assert mix.predict(frame).index.equals(frame.index)


def test_the_first_frame_gives_the_names(pd, frame):
    mix = bregot.Aggregator(4)
    mix.replay(pd.DataFrame(TABLE))
    assert mix.names is None
    mix.replay(frame)
    assert mix.names == tuple("abcd")
    with pytest.raises(ValueError, match="values: it lacks 'd' and has the unknown 'e'"):
        mix.replay(frame.rename(columns={"d": "e"}))
    with pytest.raises(ValueError, match="values: it repeats 'a'"):
        mix.replay(frame[list("aabcd")])
    with pytest.raises(ValueError, match="targets: its index has other labels"):
        bregot.Aggregator(4, loss="square").replay(frame, pd.Series(range(6)))
    with pytest.raises((TypeError, ValueError), match="values: "):
        mix.replay(frame.assign(d="text"))
    assert mix.account().rounds == 12


def test_nullable_columns_sleep(pd, frame):
    holed = frame.astype({"a": "Int64", "b": "Float32"}).mask(frame == 0)
    assert_array_equal(weights_after(holed), weights_after(np.where(TABLE, TABLE, np.nan)))


def test_a_batch_is_labelled_by_its_levels(frame):
    mix = bregot.Aggregator(4, levels=[0.1, 0.9])
    trace = mix.replay(frame, frame["a"], weights=True)
    assert list(trace.forecasts.columns) == list(mix.weights().index) == [0.1, 0.9]
    assert list(trace.weights[0.9].columns) == list(mix.weights().columns) == list("abcd")
    assert list(mix.forecast(frame.iloc[0]).index) == [0.1, 0.9]


def test_a_cost_is_matched_by_name(pd, frame):
    criteria = pd.Series([1.0, 2, 4, 8], list("abcd"))
    table = pd.DataFrame(np.maximum(np.subtract.outer(*[criteria.to_numpy()] * 2), 0))
    table = table.set_axis(criteria.index).set_axis(criteria.index, axis=1)

    def played(cost):
        return bregot.Aggregator(frame.columns, bregot.Transport(cost)).replay(frame).mixture_loss

    expected = played(bregot.Cost("increase", criteria.to_numpy()))
    assert_allclose(
        played(pickle.loads(pickle.dumps(bregot.Cost("increase", criteria[::-1])))), expected
    )
    assert_allclose(played(table.loc[list("badc"), list("cabd")]), expected)
