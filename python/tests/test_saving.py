"""What a pickle or a checkpoint keeps beside the library's state."""

import copy
import pickle
from pathlib import Path

import bregot
import numpy as np
import pytest
from bregot import _core

TESTS = Path(__file__).parents[2] / "tests"


@pytest.mark.parametrize(
    "make",
    [
        lambda: bregot.Aggregator(2),
        lambda: bregot.VariationalLinear(2),
        lambda: bregot.VariationalModel(2),
        lambda: bregot.Normaliser(1, 2),
        lambda: bregot.LearnerSet.draws(3, 2),
        lambda: bregot.Ensemble(bregot.LearnerSet.draws(3, 2)),
        lambda: bregot.Cost("absolute", [1, 2]),
        lambda: bregot.LossSample([1, 2], 3),
        lambda: bregot.Report(bregot.Aggregator(2)),
    ],
)
def test_a_copy_keeps_added_attributes(make):
    original = make()
    original.tag = "mine"
    for twin in (copy.copy(original), pickle.loads(pickle.dumps(original))):
        assert twin.tag == "mine" and repr(twin) == repr(original)


@pytest.mark.parametrize(
    "make, spoil",
    [
        (lambda **given: bregot.Aggregator(2, **given), lambda mix: mix.update([1, np.inf])),
        (lambda **given: bregot.VariationalLinear(2, **given), lambda m: m.update([1, 1], np.inf)),
        (lambda **given: bregot.Normaliser(1, 2, **given), lambda solve: solve([1, np.inf])),
    ],
)
def test_a_copy_keeps_the_statuses(make, spoil):
    original = make(on_bad_data="record")
    spoil(original)
    twin = pickle.loads(pickle.dumps(original))
    spoil(original)
    spoil(twin)
    assert twin.statuses() == original.statuses() and twin.statuses()[0].count == 2
    twin.clear_statuses()
    assert twin.statuses() == []


@pytest.mark.parametrize(
    "names", [np.array([10, 20]), np.array([0.1, 0.2]), [("a", 1), ("a", 2)], np.array(["a", "b"])]
)
def test_names_keep_their_values(names, tmp_path):
    bregot.Aggregator(names).save(tmp_path / "state")
    assert bregot.Aggregator.load(tmp_path / "state").names == tuple(names)


@pytest.mark.parametrize(
    "kind, command, names",
    [(bregot.Aggregator, "run", ("a", "b")), (bregot.VariationalLinear, "fit", ("a", "b"))],
)
def test_the_commands_state_has_names(kind, command, names, tmp_path):
    path = TESTS / f"command/version-1/{command}.state"
    assert kind.load(path).names == names
    saved = _core.Checkpoint.load(bytes(path))
    saved.set_note(f"{command}.notes", b"\x02" + saved.note(f"{command}.notes")[1:])
    saved.save(bytes(tmp_path / "newer"))
    with pytest.warns(UserWarning, match="by position"):
        assert kind.load(tmp_path / "newer").names is None


@pytest.mark.parametrize("bandit", [False, True])
def test_a_bandit_is_known_without_the_packages_note(bandit, tmp_path):
    bregot.Aggregator(2, bandit=bandit)._core.checkpoint().save(bytes(tmp_path / "state"))
    assert ("bandit=True" in repr(bregot.Aggregator.load(tmp_path / "state"))) == bandit
