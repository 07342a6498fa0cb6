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
    "kind, command, state",
    [(bregot.Aggregator, "run", "levels"), (bregot.VariationalLinear, "fit", "fit")],
)
def test_the_commands_state_has_names(kind, command, state, tmp_path):
    path = TESTS / f"command/version-1/{state}.state"
    assert kind.load(path).names == ("a", "b")
    saved = _core.Checkpoint.load(bytes(path))
    saved.set_note(f"{command}.notes", b"\x03" + saved.note(f"{command}.notes")[1:])
    saved.save(bytes(tmp_path / "newer"))
    with pytest.warns(UserWarning, match="by position"):
        assert kind.load(tmp_path / "newer").names is None


@pytest.mark.parametrize("bandit", [False, True])
def test_a_bandit_is_known_without_the_packages_note(bandit, tmp_path):
    bregot.Aggregator(2, bandit=bandit)._core.checkpoint().save(bytes(tmp_path / "state"))
    assert ("bandit=True" in repr(bregot.Aggregator.load(tmp_path / "state"))) == bandit


def test_a_report_is_the_same_without_the_packages_note(tmp_path):
    mix = bregot.Aggregator(3, "leader", loss="square", criteria=[1, 2, 3], budget=1.5)
    mix._core.checkpoint().save(bytes(tmp_path / "state"))
    x = np.random.default_rng(0).random((40, 3))
    pages = []
    for one in (mix, bregot.Aggregator.load(tmp_path / "state")):
        report = bregot.Report(one, facts={"Rule": ""})
        report.replay(x, x[:, 2])
        pages.append(report.html())
    assert pages[0] == pages[1]


@pytest.mark.parametrize("command", ["run", "fit"])
def test_the_commands_state_is_not_replaced(command, tmp_path):
    stored = (TESTS / f"command/version-1/{command}.state").read_bytes()
    (tmp_path / "state").write_bytes(stored)
    with pytest.raises(bregot.CheckpointError, match="state file of the bregot command"):
        bregot.Aggregator(2).save(tmp_path / "state")
    assert (tmp_path / "state").read_bytes() == stored


def test_further_batches_of_the_command_are_mentioned():
    with pytest.warns(UserWarning, match="only the first"):
        bregot.VariationalLinear.load(TESTS / "command/version-1/labels.state")
    with pytest.raises(ValueError, match="40 named series; load it as a SeriesBatch"):
        bregot.Aggregator.load(TESTS / "command/version-1/groups.state")


def test_a_failed_save_is_an_os_error(tmp_path):
    with pytest.raises(OSError, match="cannot write the checkpoint"):
        bregot.Aggregator(2).save(tmp_path / "missing" / "state")


def test_steps_take_a_rate():
    assert bregot.Steps(0.1) == bregot.Steps.constant(0.1) != bregot.Steps(0.1).damped()


def stored_objects():
    x = np.linspace(0.1, 0.9, 12).reshape(4, 3)
    rule = bregot.VariationalRule("svb", steps=bregot.Steps.decaying(0.5).damped())
    learners = bregot.LearnerSet.linear(x)
    made = {
        "report": bregot.Report(bregot.Aggregator(["a", "b", "c"], "ml-poly", loss="square")),
        "fit": bregot.FitReport(bregot.VariationalLinear(3, rule)),
        "ensemble": bregot.Ensemble(learners, bregot.Leader(rate=0.5)),
    }
    for model in made.values():
        model.replay(x, x[:, 0])
    return made | {
        "rule": rule,
        "leader": bregot.Leader("chi2", rate=0.5),
        "model": bregot.VariationalModel(2),
        "normaliser": bregot.Normaliser(1, 3, "euclidean"),
        "cost": bregot.Cost("absolute", [1, 2, 4]),
        "sample": bregot.LossSample([0.1, 0.2], 30),
    }


def test_the_first_releases_pickles_open():
    """Never rewrite the file: it stands for what users have stored."""
    old = pickle.loads(Path(__file__).with_name("version-1.pickle").read_bytes())
    new = stored_objects()
    assert {key: repr(old[key]) for key in old} == {key: repr(new[key]) for key in old}
    assert old["report"].aggregator.names == ("a", "b", "c")
    x = np.linspace(0.9, 0.1, 6).reshape(2, 3)
    for key, field in (("report", "forecasts"), ("fit", "mean"), ("ensemble", "forecasts")):
        found, wanted = (getattr(side[key].replay(x, x[:, 1]), field) for side in (old, new))
        np.testing.assert_allclose(found, wanted, 1e-9)
    np.testing.assert_allclose(old["normaliser"](x[0]), new["normaliser"](x[0]))
