"""Named series, and the files that they share with the command."""

import fcntl
import json
import pickle
import shutil
import subprocess
from pathlib import Path

import bregot
import numpy as np
import pytest

pd = pytest.importorskip("pandas")

FIXTURES = Path(__file__).parents[2] / "tests/command/version-1"
BUILT = Path(bregot._core.__file__).parents[2] / "bin/bregot"
COMMAND = str(BUILT) if BUILT.exists() else shutil.which("bregot")
needs_command = pytest.mark.skipif(COMMAND is None, reason="the command is not built")

SHOPS = tuple(f"shop{k}" for k in range(40))
TABLE = pd.read_csv(FIXTURES / "groups.csv")
OPTIONS = {
    "plain": {"loss": "square"},
    "float32": {"rule": "boa", "loss": "absolute", "delay": 1, "dtype": "float32"},
    "levels": {"rule": "ml-poly", "levels": [0.1, 0.9]},
    "intervals": {"loss": "square", "interval": [0.5, 0.9], "debias": True},
    "budgets": {"loss": "square", "criteria": [3, 2, 1], "budget": [1.5, 2.5]},
    "bandit": {"loss": "square", "criteria": [3, 2, 1], "bandit": True, "seed": 7},
    "cost": {
        "rule": bregot.Transport("absolute"),
        "loss": "square",
        "criteria": [3, 2, 1],
        "prior": [1, 2, 3],
    },
}


def taught(rows, **options):
    batch = bregot.SeriesBatch(["a", "b", "c"], **options)
    batch.replay(rows, "y", series="shop")
    return batch


def run(state, rows, *flags):
    line = [COMMAND, "run", "-", "--state", str(state), *flags]
    table = rows.to_csv(index=False)
    return subprocess.run(line, input=table, capture_output=True, text=True, check=False)


def results(state, rows, *flags):
    done = run(state, rows, "--json", *flags)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["runs"]


def assert_same(found, expected):
    assert found.series == expected.series == SHOPS
    assert found.accounts() == expected.accounts()
    np.testing.assert_equal(found.weights(), expected.weights())


def test_each_series_is_an_aggregator_of_its_own():
    rows = TABLE.assign(y=TABLE.y.mask(TABLE.date == "2024-03-04"))
    batch = bregot.SeriesBatch(["a", "b", "c"], "ml-poly", loss="square")
    trace = batch.replay(rows[["c", "shop", "a", "y", "b"]], "y", series="shop", weights=True)
    assert (batch.names, batch.series) == (("a", "b", "c"), SHOPS)
    for shop, own in rows.groupby("shop"):
        alone = bregot.Aggregator(["a", "b", "c"], "ml-poly", loss="square")
        expected = alone.replay(own[["a", "b", "c"]], own.y, weights=True)
        pd.testing.assert_series_equal(trace.forecasts[own.index], expected.forecasts)
        pd.testing.assert_frame_equal(trace.weights.loc[own.index], expected.weights)
        np.testing.assert_allclose(batch.weights()[shop], alone.weights())
        assert batch.accounts()[shop].rounds == 3
        assert batch.accounts()[shop].best_name == alone.account().best_name


def test_arrays_and_other_frames_give_the_same():
    expected = taught(TABLE, loss="square")
    batch = bregot.SeriesBatch(["a", "b", "c"], loss="square")
    batch.replay(TABLE[["a", "b", "c"]].to_numpy(), TABLE.y.to_numpy(), series=list(TABLE.shop))
    assert_same(batch, expected)
    batch = bregot.SeriesBatch(["a", "b", "c"], loss="square")
    batch.replay(TABLE[["b", "a", "c"]], TABLE.y[::-1], series=TABLE.shop[::-1])
    assert_same(batch, expected)
    pl = pytest.importorskip("polars")
    assert_same(taught(pl.read_csv(FIXTURES / "groups.csv"), loss="square"), expected)


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_a_pickle_goes_on_to_the_same_bits(options):
    batch = pickle.loads(pickle.dumps(taught(TABLE[:50], **options)))
    batch.replay(TABLE[50:], "y", series="shop")
    assert_same(batch, taught(TABLE, **options))


def test_bad_data_names_its_row_in_a_long_table():
    values = np.random.default_rng(0).random((50_000, 3))
    values[40_001, 2] = np.inf
    batch = bregot.SeriesBatch(3, "ml-poly")
    with pytest.raises(bregot.DataError, match="row 40001, series '1', learner '2'") as caught:
        batch.replay(values, series=np.arange(50_000) % 40)
    assert caught.value.rows == (40_001,)
    assert np.flatnonzero(np.isnan(caught.value.trace.mixture_loss)).tolist() == [40_001]
    assert batch.accounts()["1"].skipped_rounds == 1


def test_bad_arguments_change_nothing():
    batch = bregot.SeriesBatch(["a", "b", "c"], loss="square")
    for words, rows, targets, series in [
        ("lacks 'b'", TABLE.drop(columns="b"), "y", "shop"),
        ("lacks 'store'", TABLE, "y", "store"),
        ("row 7 has no name", TABLE.assign(shop=TABLE.shop.mask(TABLE.index == 7)), "y", "shop"),
        ("2 names for 160 rows", TABLE, "y", ["p", "q"]),
        ("targets", TABLE, None, "shop"),
    ]:
        with pytest.raises(ValueError, match=words):
            batch.replay(rows, targets, series=series)
    assert batch.series == ()


def test_a_state_of_version_1_has_all_its_names():
    batch = bregot.SeriesBatch.load(FIXTURES / "groups.state")
    assert (batch.names, batch.series) == (("a", "b", "c"), SHOPS)
    batch.replay(TABLE[80:], "y", series="shop")
    for shop, weights in taught(TABLE, rule="ml-poly", loss="square").weights().items():
        np.testing.assert_allclose(batch.weights()[shop], weights, atol=1e-12)
    assert bregot.SeriesBatch.load(FIXTURES / "budgets.state").variants == (1.5, 2.5)


@needs_command
def test_the_commands_state_goes_on_in_python(tmp_path):
    results(tmp_path / "s", TABLE[:80], "--group", "shop", "--target", "y", "--rule", "boa")
    batch = bregot.SeriesBatch.load(tmp_path / "s")
    batch.replay(TABLE[80:], "y", series="shop")
    assert_same(batch, taught(TABLE, rule="boa", loss="square"))
    with pytest.raises(ValueError, match="SeriesBatch"):
        bregot.Aggregator.load(tmp_path / "s")


@needs_command
def test_an_aggregator_takes_the_commands_only_series(tmp_path):
    done = run(tmp_path / "s", TABLE.drop(columns="shop"), "--target", "y", "--json")
    mix = bregot.Aggregator.load(tmp_path / "s")
    assert (mix.names, mix.batch) == (("a", "b", "c"), None)
    assert mix.weights().tolist() == json.loads(done.stdout)["weights"]


@needs_command
@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_the_command_takes_its_rule_from_pythons_state(options, tmp_path):
    taught(TABLE[:70], **options).save(tmp_path / "s")
    done = run(tmp_path / "s", TABLE[70:90], "--group", "shop", "--target", "y")
    assert done.returncode == 0, done.stderr
    assert "taken to follow" in done.stderr
    # The flags are kept, the columns may move, and the rows that the command saw are skipped.
    results(tmp_path / "s", TABLE[70:][["c", "date", "y", "shop", "b", "a"]])
    assert_same(bregot.SeriesBatch.load(tmp_path / "s"), taught(TABLE, **options))


@needs_command
def test_the_command_says_what_pythons_state_needs(tmp_path):
    taught(TABLE[:80], rule="boa", loss="square").save(tmp_path / "s")
    stored = (tmp_path / "s").read_bytes()
    for words, rows, flags in [
        ("needs --target", TABLE, "--group shop"),
        ("40 series; give --group", TABLE, "--target y"),
        ("rule is boa in the checkpoint", TABLE, "--target y --group shop --rule ogd"),
        ("--rows all", TABLE, "--target y --group shop"),
        ("--rows all", TABLE[75:], "--target y --group shop"),
        (
            "none of the learners",
            TABLE.rename(columns=dict(zip("abc", "uvw", strict=True))),
            "--target y --group shop",
        ),
    ]:
        done = run(tmp_path / "s", rows, *flags.split())
        assert (done.returncode, words in done.stderr) == (2, True), done.stderr
    assert (tmp_path / "s").read_bytes() == stored


@needs_command
def test_columns_of_quantiles_match_pythons_learners(tmp_path):
    rows = pd.read_csv(FIXTURES / "levels.csv")
    values = np.stack([rows[[f"a@{level}", "b"]] for level in (0.1, 0.9)], axis=1)
    batch = bregot.SeriesBatch(["a", "b"], levels=[0.1, 0.9])
    batch.replay(values[:4], rows.y[:4])
    batch.save(tmp_path / "s")
    done = run(tmp_path / "s", rows[4:], "--target", "y", "--json")
    batch.replay(values[4:], rows.y[4:])
    assert json.loads(done.stdout)["weights"] == batch.weights()[""].tolist()


@needs_command
@pytest.mark.parametrize("rows, first", [("all", 0), ("new", 80)])
def test_rows_learned_in_python_are_not_learned_again(rows, first, tmp_path):
    state, flags = tmp_path / "s", ["--group", "shop", "--target", "y", "--rule", "boa"]
    results(state, TABLE[:40], *flags, "--report", str(tmp_path / "r.html"))
    batch = bregot.SeriesBatch.load(state)
    batch.replay(TABLE[40:80], "y", series="shop")
    batch.save(state)
    done = run(state, TABLE)
    assert (done.returncode, "--rows all" in done.stderr) == (2, True), done.stderr
    assert "started with --rule boa" in run(state, TABLE, "--rule", "ogd").stderr
    results(state, TABLE[first:120], "--rows", rows)
    found = results(state, TABLE, "--report", str(tmp_path / "r.html"))
    assert found == results(tmp_path / "unbroken", TABLE, *flags)
    assert "2024-03-01" in (tmp_path / "r.html").read_text()


@needs_command
def test_a_state_that_the_command_changed_or_holds_is_not_replaced(tmp_path):
    state = tmp_path / "s"
    results(state, TABLE[:40], "--group", "shop", "--target", "y")
    batch = bregot.SeriesBatch.load(state)
    with (tmp_path / "s.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(bregot.CheckpointError, match="is using it"):
            batch.save(state)
    results(state, TABLE)
    stored = state.read_bytes()
    for other in (batch, taught(TABLE, loss="square")):
        with pytest.raises(bregot.CheckpointError, match="would be lost"):
            other.save(state)
    assert state.read_bytes() == stored
