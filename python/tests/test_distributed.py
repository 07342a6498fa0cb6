"""Problems on a cluster of worker processes, against the same calls in this process."""

import dataclasses
import os
import signal

import bregot
import numpy as np
import pandas as pd
import pytest
from bregot.distributed import replay
from dask import delayed
from dask.distributed import Client, LocalCluster
from numpy.testing import assert_array_equal

rng = np.random.default_rng(0)
LOSSES = rng.random((400, 5))
TARGETS = {name: pd.Series(rng.normal(size=100 + 10 * n)) for n, name in enumerate("abcdefgh")}
TABLES = {
    name: pd.DataFrame({model: y + rng.normal(size=len(y)) for model in "xyz"})
    for name, y in TARGETS.items()
}


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def assert_same(run, model, trace):
    assert run.model.accounts() == model.accounts()
    for field in dataclasses.fields(trace):
        ours, theirs = getattr(run.trace, field.name), getattr(trace, field.name)
        assert type(ours) is type(theirs)
        assert_array_equal(ours, theirs)


def assert_series_match(runs):
    assert list(runs) == list(TABLES)
    for name, run in runs.items():
        mix = bregot.Aggregator(3, loss="square")
        assert_same(run, mix, mix.replay(TABLES[name], TARGETS[name], weights=True))
        assert_array_equal(run.model.weights(), mix.weights())


def test_series_share_one_model_which_stays_new(client):
    mix = bregot.Aggregator(3, loss="square")
    runs = replay(mix, TABLES, TARGETS, weights=True, client=client)
    assert_series_match(runs)
    assert list(runs["a"].trace.weights.columns) == ["x", "y", "z"]
    assert mix.account().rounds == 0


def test_intervals_and_corrections_come_back(client):
    options = {"loss": "square", "interval": [0.9, 0.5], "debias": True}
    runs = replay(bregot.Aggregator(3, **options), TABLES, TARGETS, client=client)
    for name, run in runs.items():
        mix = bregot.Aggregator(3, **options)
        assert_same(run, mix, mix.replay(TABLES[name], TARGETS[name]))
        assert list(run.trace.lower.columns) == [0.9, 0.5]


def test_a_grid_of_rules_and_budgets_shares_one_table(client):
    grid = {
        (rate, budget): bregot.Aggregator(
            5, bregot.Leader(rate=rate), criteria=range(5), budget=budget, bandit=True, seed=3
        )
        for rate in (0.01, 0.1)
        for budget in (0.5, 1, 3)
    }
    runs = replay(grid, LOSSES, draws=True, client=client)
    assert list(runs) == list(grid)
    for key, mix in grid.items():
        assert_same(runs[key], mix, mix.replay(LOSSES, draws=True))


def test_linear_models_go_on_from_an_earlier_run(client):
    first = replay(bregot.VariationalLinear(3), TABLES, TARGETS, client=client)
    runs = replay({name: run.model for name, run in first.items()}, TABLES, TARGETS, client=client)
    for name, run in runs.items():
        model = bregot.VariationalLinear(3)
        model.replay(TABLES[name], TARGETS[name])
        assert_same(run, model, model.replay(TABLES[name], TARGETS[name]))


def test_tables_may_be_delayed_or_futures_and_options_keyed(client):
    tables = {name: delayed(table.copy)() for name, table in TABLES.items()}
    targets = {name: client.submit(y.copy) for name, y in reversed(TARGETS.items())}
    mix = bregot.Aggregator(3, loss="square")
    assert_series_match(replay(mix, tables, targets=targets, weights=True, client=client))


def test_without_a_client_it_runs_here():
    assert_series_match(replay(bregot.Aggregator(3, loss="square"), TABLES, TARGETS, weights=True))


def test_a_worker_is_killed_in_the_middle_of_a_problem(client, tmp_path):
    victim, parent = tmp_path / "victim", os.getpid()

    class Fatal(bregot.Aggregator):
        def replay(self, table, targets, **options):
            trace = super().replay(table, targets, **options)
            if len(table) == len(TABLES["e"]) and not victim.exists() and os.getpid() != parent:
                victim.write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)
            return trace

    workers = set(client.run(os.getpid).values())
    runs = replay(Fatal(3, loss="square"), TABLES, TARGETS, weights=True, client=client)
    assert_series_match(runs)
    client.wait_for_workers(2)
    assert workers - set(client.run(os.getpid).values()) == {int(victim.read_text())}


def test_an_error_keeps_its_type_and_names_the_problem(client):
    bad = LOSSES.copy()
    bad[7, 2] = np.inf
    with pytest.raises(bregot.DataError, match="round 7") as caught:
        replay(bregot.Aggregator(5), {"good": LOSSES, "bad": bad}, client=client)
    assert caught.value.__notes__ == ["in the problem 'bad'"]
    assert caught.value.statuses[0].learner == 2


def test_bad_arguments():
    mix = bregot.Aggregator(5)
    with pytest.raises(ValueError, match="as a dict"):
        replay(mix, LOSSES)
    with pytest.raises(ValueError, match="models and argument 1 .* lacks 'b'"):
        replay({"a": mix}, {"a": LOSSES, "b": LOSSES})
    with pytest.raises(TypeError, match="not a list"):
        replay([mix], {"a": LOSSES})
    assert replay({}, LOSSES) == {}


def test_recorded_statuses_come_back(client):
    losses = LOSSES.copy()
    losses[3, 1] = np.inf
    mix = bregot.Aggregator(5, on_bad_data="record")
    run = replay({0: mix}, losses, client=client)[0]
    mix.replay(losses)
    assert run.model.statuses() == mix.statuses() != []


def test_ensembles_and_reports(client):
    models = {
        "ensemble": bregot.Ensemble(bregot.LearnerSet.draws(7, 3)),
        "report": bregot.Report(bregot.Aggregator(3, loss="square")),
        "fit": bregot.FitReport(bregot.VariationalLinear(3)),
    }
    runs = replay(models, TABLES["a"], TARGETS["a"], client=client)
    for key, model in models.items():
        field = "mean" if key == "fit" else "forecasts"
        expected = model.replay(TABLES["a"], TARGETS["a"])
        assert_array_equal(getattr(runs[key].trace, field), getattr(expected, field))
    assert runs["report"].model.html() == models["report"].html()
