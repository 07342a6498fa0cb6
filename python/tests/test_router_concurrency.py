"""A router among threads, in forked workers, and in a process that is killed."""

import contextlib
import select
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from bregot import Router

COSTS = {"small": 0.25, "large": 4.0}
X = np.random.default_rng(0).normal(size=(1000, 2))


@pytest.fixture
def frequent_switches():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


@pytest.mark.usefixtures("frequent_switches")
def test_every_kind_of_call_at_once(tmp_path):
    router, path = Router(COSTS, 1, features=["a", "b"], seed=0), tmp_path / "router"

    def settled(tickets):
        assert all(router.feedback(ticket, loss=0, cost=0.5) for ticket in tickets)
        return [ticket.id for ticket in tickets]

    def grow(turn):
        router.add(f"model {turn}", 1)
        router.retire(f"model {turn}")
        router.learn(X, ["small"] * len(X), np.zeros(len(X)))
        return []

    def save(_):
        router.save(path)
        account = Router.load(path).account()
        assert account.requests == sum(model.draws for model in account.models.values())
        return []

    jobs = [
        lambda _: settled([router.choose(x) for x in X[:200]]),
        lambda _: settled([router.choose({"b": 1, "a": 0}, COSTS.keys()) for _ in range(50)]),
        lambda _: settled(router.choose_many(X)),
        grow,
        save,
    ]
    with ThreadPoolExecutor(6) as pool:
        done = [pool.submit(job, turn) for turn in range(12) for job in jobs]
    ids, account = [id for job in done for id in job.result()], router.account()
    assert len(set(ids)) == len(ids) == account.requests == 12 * 1250
    assert (account.open, account.ignored) == (0, 0)
    assert account.spent == pytest.approx(0.5 * len(ids))


def test_only_one_thread_settles_a_ticket():
    router = Router(COSTS, 1, features=2)
    tickets = router.choose_many(X)
    with ThreadPoolExecutor(4) as pool:
        taken = pool.map(lambda _: sum(router.feedback(it, loss=1) for it in tickets), range(4))
    assert sum(taken) == len(tickets) == router.account().ignored / 3


@pytest.mark.parametrize("call", ["choose_many", "learn", "checkpoint"])
def test_long_calls_release_the_gil(call):
    core, rows = Router(COSTS, 1, features=2)._core, np.tile(X, (20, 1))
    arguments = {
        "choose_many": (len(rows), rows, None, None),
        "learn": (rows, [0] * len(rows), np.zeros(len(rows)), None),
        "checkpoint": (),
    }
    core.choose_many(*arguments["choose_many"])
    may_run, has_run = threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: (may_run.wait(), has_run.set()))
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # The other thread then runs only if a call lets it.
    try:
        other.start()
        may_run.set()
        assert any((getattr(core, call)(*arguments[call]), has_run.is_set())[1] for _ in range(999))
    finally:
        sys.setswitchinterval(usual)
        other.join()


def output_of(program, *arguments):
    command = [sys.executable, "-W", "ignore", "-c", program, *arguments]
    return subprocess.check_output(command, text=True, timeout=120)


def test_exits_while_a_daemon_thread_waits_to_return():
    program = """
import atexit, sys, threading, time, numpy as np, bregot
router, rows = bregot.Router({"a": 1, "b": 2}, 1.5, features=2), np.ones((5000, 2))
def repeat():
    while True:
        router.choose_many(rows)
class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.5)
sys.slow = Slow()  # So that the exit lasts until the thread wakes.
threading.Thread(target=repeat, daemon=True).start()
@atexit.register
def keep_the_gil():  # The call ends meanwhile, and waits for it.
    sys.setswitchinterval(0.4)
    time.sleep(0.1)
    end = time.monotonic() + 0.1
    while time.monotonic() < end:
        pass
"""
    assert output_of(program) == ""


def test_forks_while_other_threads_use_it(tmp_path):
    program = """
import os, signal, sys, threading, numpy as np, bregot
router, rows = bregot.Router({"a": 1, "b": 2}, 1.5, features=2, max_open=5000), np.ones((5000, 2))
def repeat(call, argument):
    while True:
        call(argument)
for job in ((router.choose_many, rows), (router.save, sys.argv[1])):
    threading.Thread(target=repeat, args=job, daemon=True).start()
for _ in range(20):
    if os.fork() == 0:
        signal.alarm(100)  # So that a failure leaves no process behind.
        whole = router.account().requests % len(rows) == 0
        served = router.feedback(router.choose([1, 2], "a"), loss=0)
        router.save(sys.argv[2])
        os._exit(0 if whole and served else 1)
    print(os.wait()[1])
"""
    assert output_of(program, tmp_path / "parent", tmp_path / "child").split() == ["0"] * 20


SAVER = """
import os, sys, numpy as np, bregot
path, rows = sys.argv[1], np.random.default_rng(0).normal(size=(1000, 16))
router = bregot.Router.load(path)
while True:
    router.choose_many(rows)
    print(router.account().requests, flush=True)
    router.save(path)
"""


def is_replacing(process, path):
    """Whether it has another file of that folder open, even one without a name."""
    with contextlib.suppress(FileNotFoundError):
        files = map(Path.readlink, Path(f"/proc/{process.pid}/fd").iterdir())
        return any(file.parent == path.parent and file != path for file in files)
    return False


def test_kills_during_saves_leave_whole_checkpoints(tmp_path):
    path, rows = tmp_path / "router", np.random.default_rng(0).normal(size=(1000, 16))
    twin = Router(COSTS, 1, features=16, seed=0, max_open=20_000)
    for _ in range(20):
        twin.choose_many(rows)
    twin.save(path)

    for kill in range(12):
        command = [sys.executable, "-c", SAVER, path]
        with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0) as saver:
            announced = [int(saver.stdout.readline()) for _ in range(1 + kill % 3)]
            # Every other kill waits until the new file is open.
            while kill % 2 and saver.poll() is None and not is_replacing(saver, path):
                if select.select([saver.stdout], [], [], 0)[0]:
                    break  # It has gone on to the next save.
            saver.kill()
            announced += map(int, saver.stdout.readall().split())
        assert saver.returncode == -signal.SIGKILL
        loaded = Router.load(path)
        assert loaded.account().requests in (announced[-1] - len(rows), announced[-1])
        while twin.account().requests < loaded.account().requests:
            twin.choose_many(rows)
        assert loaded.__getstate__() == twin.__getstate__()
