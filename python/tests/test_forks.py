"""A fork, or Ctrl-C, at a chosen point of another call."""

import signal
import subprocess
import sys

import bregot
import numpy as np
import pytest

# `hold` stops a thread inside a call until the child has ended.
FORK = """
import os, signal, sys, threading, numpy as np, bregot
inside, forked = threading.Event(), threading.Event()
def hold():
    inside.set()
    forked.wait()
def fork_during(work, child):
    thread = threading.Thread(target=work)
    thread.start()
    inside.wait()
    if os.fork() == 0:
        signal.alarm(100)  # So that a failure leaves no process behind.
        try:
            child()
        except RuntimeError as error:
            print(error)
        sys.stdout.flush()
        os._exit(0)
    assert os.wait()[1] == 0
    forked.set()
    thread.join()
"""


def output_of(program):
    command = [sys.executable, "-W", "ignore", "-c", FORK + program]
    return subprocess.check_output(command, text=True, timeout=120)


@pytest.mark.parametrize("kind", ["Aggregator", "SeriesBatch"])
def test_a_fork_during_a_replay(kind):
    said = output_of(f"""
context, x = bregot.Context(threads=2), np.random.default_rng(0).random((2, 40_000))
busy, idle = (bregot.{kind}(40_000, "leader", device=context) for _ in "ab")
tiles = sys.modules["bregot._interrupts"]
cut, tiles.FIRST_TILE_CELLS = tiles.cut, 1
def held(tables, first, end):
    if first > 0 and threading.current_thread() is not threading.main_thread():
        hold()
    return cut(tables, first, end)
tiles.cut = held
def child():
    print(idle.replay(x).mixture_loss.shape)
    busy.weights()
fork_during(lambda: busy.replay(x), child)
print(busy.replay(x).mixture_loss.shape)
""")
    first, error, last = said.splitlines()
    assert first == last == "(2,)" and "when the process forked" in error


def test_a_fork_while_a_set_is_evaluated():
    said = output_of("""
class Held:
    def __init__(self, core): self.sizes = core.sizes
    def evaluate(self, *_): hold()
learners = bregot.LearnerSet.draws(3, 2)
learners._core = Held(learners._core)
fork_during(*[lambda: learners.evaluate([1, 2])] * 2)
""")
    assert "when the process forked" in said


def test_a_fork_waits_for_a_late_import():
    said = output_of("""
class Finder:
    def find_spec(self, name, *_):
        if name == "narwhals.stable.v2":
            hold()
sys.meta_path.insert(0, Finder())
os.register_at_fork(before=forked.set)
def work(): print(bregot.Aggregator(2).replay(memoryview(np.eye(2))).mixture_loss[0], flush=True)
fork_during(lambda: bregot._libraries.library_of(memoryview(b"")), work)
""")
    assert said == "0.5\n"


def test_ctrl_c_during_a_call_with_bad_data(monkeypatch):
    # Python raises it in the first of its own code that runs, which is what makes the error.
    monkeypatch.setattr(
        bregot.Status, "__init__", lambda *_: signal.default_int_handler(signal.SIGINT, None)
    )
    with pytest.raises(KeyboardInterrupt):
        bregot.Aggregator(2, allow_missing=False).replay([[1, np.nan]])
