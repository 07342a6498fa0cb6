"""Tiles, Ctrl-C and threads."""

import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import bregot
import numpy as np
import pytest
from bregot import _ensemble, _interrupts
from numpy.testing import assert_allclose, assert_array_equal

X = np.random.default_rng(0).random((200, 5))
Y = X.mean(1)


@pytest.fixture
def cut(monkeypatch):
    """Makes small tables count as long."""

    def cut():
        monkeypatch.setattr(_interrupts, "FIRST_TILE_CELLS", 35)
        monkeypatch.setattr(_interrupts, "_MOST_GROWTH", 1.2)
        monkeypatch.setattr(_ensemble, "_TILE_WORK", 0)

    return cut


@pytest.mark.parametrize("on_bad_data", ["raise", "record"])
@pytest.mark.parametrize("holes", [[], [0], [150]], ids=["none", "first", "late"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"rule": "uniform"},
        {"rule": "ridge"},
        {"rule": "mirror", "delay": 3, "block": 4},
        {"rule": "transport", "criteria": range(5), "budget": [3, 4]},
        {"rule": "leader", "prior": [1, 1, 0, 1, 1]},
        {"bandit": True},
    ],
    ids=str,
)
def test_tiles_change_nothing(cut, options, holes, on_bad_data):
    x = X.copy()
    x[holes, 2] = np.nan

    def run():
        mix = bregot.Aggregator(5, loss="square", on_bad_data=on_bad_data, **options)
        lengths = [200, 77] if mix.batch else None
        awake = ~np.isnan(x) if "bandit" in options else None
        trace = mix.replay(x, Y, awake=awake, weights=True, lengths=lengths)
        return trace.weights.tobytes(), trace.forecasts.tobytes(), mix.accounts(), mix.statuses()

    expected = run()
    cut()
    assert run() == expected


def test_tiles_change_no_error(cut):
    y = Y.copy()
    y[[50, 120, 199]] = np.inf

    def errors():
        mix = bregot.Aggregator(5, loss="square", batch=2)
        with pytest.raises(bregot.DataError) as bad:
            mix.replay(X, y)
        with pytest.raises(ValueError, match=r"\[200, 4\]") as narrow:
            mix.replay(X[:, :4], Y)
        with pytest.raises(ValueError, match=r"\[199\]") as short:
            mix.replay(X, Y[1:])
        return [str(e.value) for e in (bad, narrow, short)], bad.value.statuses, mix.accounts()

    expected = errors()
    assert expected[1][0].count == 3 and expected[2][0].rounds == 0
    cut()
    assert errors() == expected


def test_tiles_of_models(cut):
    def run():
        ensemble = bregot.Ensemble(bregot.LearnerSet.draws(7, 5), "leader")
        fit = bregot.VariationalLinear(5).replay(X, Y)
        return ensemble.replay(X, Y).forecasts, ensemble.predict(X), fit.mean

    expected = run()
    cut()
    found = run()
    assert_allclose(found[:2], expected[:2], 1e-12)
    assert_array_equal(found[2], expected[2])


@pytest.mark.parametrize("on_bad_data", ["raise", "record"])
def test_tiles_of_predictions_keep_their_statuses(cut, on_bad_data):
    x = X.copy()
    x[[60, 150], 1] = np.inf

    def run():
        model = bregot.VariationalLinear(5, on_bad_data=on_bad_data)
        model.replay(X[:9], Y[:9])
        try:
            return model.predict(x).mean.tobytes(), model.statuses()
        except bregot.DataError as error:
            return error.trace.mean.tobytes(), error.statuses

    expected = run()
    assert [(status.round, status.count) for status in expected[1]] == [(69, 2)]
    cut()
    assert run() == expected


def test_the_first_tile_of_a_quadratic_rule_is_short(monkeypatch):
    rows, cut = [], _interrupts.cut

    def counted(tables, first, end):
        rows.append(end - first)
        return cut(tables, first, end)

    monkeypatch.setattr(_interrupts, "cut", counted)
    x = np.random.default_rng(0).random((3, 400))
    for call in (
        lambda: bregot.Aggregator(400, bregot.Ridge(penalty=1), loss="square").replay(x, Y[:3]),
        lambda: bregot.VariationalLinear(400, full_covariance=True).predict(x),
    ):
        rows.clear()
        call()
        assert rows[0] == 1


# Each would run for many minutes.
ENDLESS = {
    "replay": """
mix = bregot.Aggregator(1000)
row = np.arange(1000.0)
def call(): mix.replay(np.broadcast_to(row, (10**8, 1000)))
def check():
    twin = bregot.Aggregator(1000)
    shape = (mix.account().rounds, 1000)
    twin.replay(np.broadcast_to(row, shape))
    assert 0 < shape[0] < 10**8 and twin.account() == mix.account()
""",
    "sinkhorn": """
cost, mass = np.random.default_rng(0).random((1000, 1000)), np.ones(1000)
slowly = dict(alpha=1e-7, anneal=False, accelerate=False, max_iterations=10**9)
def call(): bregot.sinkhorn(cost, mass, mass, **slowly)
def check(): assert bregot.sinkhorn(cost, mass, mass).converged
""",
}


@pytest.mark.parametrize("job", ENDLESS)
def test_ctrl_c(job):
    program = f"""
import os, signal, threading, numpy as np, bregot
signal.signal(signal.SIGINT, signal.default_int_handler)
{ENDLESS[job]}
threading.Timer(0.3, os.kill, (os.getpid(), {signal.SIGINT:d})).start()
try:
    call()
except KeyboardInterrupt:
    check()
    print("stopped")
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True, timeout=120)
    assert output == "stopped\n"


def test_other_threads_run_during_a_call():
    normaliser = bregot.Normaliser(2000, 1000, "tsallis:1.25", method="bisection")
    scores, out = np.zeros((2000, 1000)) + np.linspace(0, 1, 1000), np.zeros((2000, 1000))
    worker = threading.Thread(target=normaliser, args=(scores,), kwargs={"out": out})
    worker.start()
    partial = False
    while worker.is_alive() and not partial:
        partial = 0 < np.count_nonzero(out[::20, -1]) < 100
    worker.join()
    assert partial


def test_threads_share_an_object():
    row = np.linspace(0, 1, 3000)
    shared, alone = (bregot.Aggregator(3000, bregot.Leader(rate=0.01)) for _ in "ab")

    def work(mix):
        for _ in range(50):
            mix.update(row)
            mix.replay([row, row])
            assert mix.weights().sum() == pytest.approx(1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [shared] * 4))
    for _ in range(4):
        work(alone)
    assert shared.account() == alone.account()


def test_a_forked_child_goes_on_after_threads_were_used():
    program = """
import multiprocessing, numpy as np, bregot
def work(shape):
    scores = np.random.default_rng(0).random(shape)
    return bregot.normalise(scores, "euclidean", device=bregot.Context(threads=2)).tobytes()
shapes = [(1000, 1000), (1, 1 << 21)]
expected = list(map(work, shapes))
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map_async(work, shapes).get(60) == expected)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True\n"


def test_too_much_memory():
    with pytest.raises(MemoryError, match="cannot allocate"):
        bregot.LearnerSet.draws(2**30, 2**20)
