"""The guard of auto, and a bandit's feedback."""

import collections

import bregot
import numpy as np
import pytest


def test_the_account_names_who_was_set_aside():
    rng = np.random.default_rng(0)
    y = 500 + rng.normal(size=60)
    table = y[:, None] + rng.normal(size=(60, 5))
    table[:, 2] *= 1000
    mix = bregot.Aggregator(["a", "b", "kW", "c", "d"], loss="square")
    assert mix.account().set_aside is None
    assert np.sqrt(np.mean((mix.replay(table, y).forecasts - y) ** 2)) < 1
    assert mix.account().set_aside["kW"] == 60
    assert mix.weights()[2] == 0


def test_requests_in_flight_name_their_learner():
    latencies = [206.0, 200.0, 208.0, 210.0]
    router, flying = bregot.Aggregator(4, bandit=True), collections.deque()
    for _ in range(500):
        flying.append(router.draw())
        if len(flying) == 3:
            ran = flying.popleft()
            router.update(drawn=latencies[ran], learner=ran)
    assert router.weights()[1] > 0.9
    with pytest.raises(ValueError, match="give `learner`"):
        router.update(drawn=200.0)
    with pytest.raises(bregot.DataError, match="learner 7"):
        router.update(drawn=200.0, learner=7)
