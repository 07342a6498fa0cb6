"""Logs and full tables of routing, from arrays and frames."""

import json
import math
import os
import pickle
import subprocess
from pathlib import Path

import bregot
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

COMMAND = Path(os.environ.get("BREGOT_PROGRAMS", "")).absolute() / "bregot"
NAMES = ["large", "small"]
COUNT = 1500


@pytest.fixture(name="table")
def _table():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"hard": rng.random(COUNT), "noise": rng.random(COUNT)})
    wrong = rng.random((COUNT, 2)) < x[["hard"]].to_numpy() * [0.2, 0.8]
    costs = [4.0, 1.0] * (0.5 + rng.random((COUNT, 2)))
    return pd.DataFrame(wrong * 1.0, columns=NAMES), pd.DataFrame(costs, columns=NAMES), x


@pytest.fixture(name="log")
def _log(table):
    losses, costs, x = table
    rng = np.random.default_rng(1)
    rows, ran = np.arange(COUNT), rng.integers(2, size=COUNT)
    return x.assign(
        at=pd.date_range("2025-03-01", periods=COUNT, freq="s"),
        model=np.array(NAMES)[ran],
        probability=0.5,
        loss=np.where(rng.random(COUNT) < 0.3, np.nan, losses.to_numpy()[rows, ran]),
        cost=costs.to_numpy()[rows, ran],
    )


def figures(data, **options):
    return data.evaluate([1.5, 3], **options).to_pandas().iloc[:, :7].to_numpy()


def test_a_log_tells_what_a_router_would_have_done(table, log):
    found = bregot.RouteLog(log, features=["hard"]).evaluate([1.5, 3], level=0.99, trace=True)
    for router in found.budgets:
        loss, spend = (
            (router.probabilities * cells).to_numpy().sum() / COUNT for cells in table[:2]
        )
        assert router.loss.low < loss < router.loss.high < router.loss.low + 0.12
        assert router.spend.low < spend < router.spend.high
        assert router.warning == ""
        assert_allclose(list(router.shares.values()), router.probabilities.mean(0))
    assert list(found.models) == NAMES
    assert found.losses == log["loss"].count()
    assert found.logged.spend.value == pytest.approx(log["cost"].mean())


def test_every_form_of_a_log_gives_the_same(log):
    expected = figures(bregot.RouteLog(log, features="hard"))
    arrays = {name: log[name].to_numpy() for name in ("model", "probability", "loss", "cost")}
    x = log[["hard"]].to_numpy()
    shuffled = log.sample(frac=1, random_state=0)
    right = (log["loss"] == 0).astype("boolean").mask(log["loss"].isna())
    usual = log.groupby("model")["cost"].mean()
    for same in (
        bregot.RouteLog(**arrays, features=x),
        bregot.RouteLog(
            **arrays | {"model": (log["model"] == "small") * 1}, features=x, usual_costs=usual
        ),
        bregot.RouteLog(**arrays | {"model": log["model"], "cost": shuffled["cost"]}, features=x),
        bregot.RouteLog(shuffled, features=["hard"]),
        bregot.RouteLog(shuffled.set_index("at"), features=["hard"]),
        bregot.RouteLog(shuffled.drop(columns="at").reset_index(), features="hard", time="index"),
        bregot.RouteLog(log.assign(right=right), score="right", features=log[["hard"]]),
    ):
        assert_allclose(figures(same), expected)


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_other_frames(log, library):
    module = pytest.importorskip(library)
    make = module.DataFrame if library == "polars" else module.table
    frame = make({name: column.to_numpy()[::-1].copy() for name, column in log.items()})
    assert_allclose(
        figures(bregot.RouteLog(frame, features=["hard"])),
        figures(bregot.RouteLog(log, features=["hard"])),
    )


def test_no_column_is_a_feature_unless_it_is_listed(log):
    assert_array_equal(
        figures(bregot.RouteLog(log)), figures(bregot.RouteLog(log.drop(columns=["hard", "noise"])))
    )
    with pytest.raises(ValueError, match="'loss' is part of the decision or its outcome"):
        bregot.RouteLog(log, features=["hard", "loss"])


def test_numbers_as_models_keep_their_order():
    log = bregot.RouteLog(model=[10, 2, 2.0], loss=[0, None, 1], usual_costs={2: 1, 10: 3})
    assert log.models == ("2", "10")
    assert bregot.RouteLog(model=["10", "2"], loss=[0, 1]).models == ("2", "10")


def test_errors_name_the_callers_row(log):
    log.loc[3, "probability"] = 0
    with pytest.raises(ValueError, match=f"row {COUNT - 4}: the probability"):
        bregot.RouteLog(log[::-1]).evaluate(2)
    with pytest.raises(ValueError, match="sorted or repeated"):
        bregot.RouteLog(log.drop(3).sort_values("model"), time=False).evaluate(2)
    with pytest.raises(ValueError, match="row 1: the model is missing"):
        bregot.RouteLog(model=["a", None], loss=[0, 1])
    with pytest.raises(ValueError, match="either loss or score"):
        bregot.RouteLog(log.drop(columns="loss"))
    with pytest.raises(ValueError, match="costs: its shape"):
        bregot.RouteLog(model=["a", "b"], loss=[0, 1], cost=[1])


def test_a_log_without_other_choices_gives_no_estimate(log):
    only_small = log[log["model"] == "small"].assign(probability=1.0)
    (router,) = bregot.RouteLog(only_small, usual_costs={"large": 4}).evaluate(math.inf).budgets
    assert math.isnan(router.loss.value)
    assert "none of 'large'" in router.warning


def test_a_table_is_a_router_at_work(table):
    losses, costs, x = table
    found = bregot.RouteTable(losses, costs[NAMES[::-1]][::-1], x).evaluate(2, seed=3, trace=True)
    router = bregot.Router(costs.mean(), 2, features=2, seed=3)
    drawn = []
    for row in range(COUNT):
        ticket = router.choose(x.to_numpy()[row])
        router.feedback(ticket, losses.iat[row, ticket.index], costs.iat[row, ticket.index])
        drawn.append(ticket.index)
    assert_array_equal(found.budgets[0].drawn, drawn)
    assert found.budgets[0].spend.value == pytest.approx(router.account().spent / COUNT)
    assert found.models["small"].loss.value == pytest.approx(losses["small"].mean())
    assert found.logged is None


def test_a_tables_usual_costs_go_by_name_or_position(table):
    losses = table[0]
    expected = figures(bregot.RouteTable(losses, usual_costs={"small": 1, "large": 4}))
    assert_array_equal(figures(bregot.RouteTable(losses, usual_costs=[4, 1])), expected)
    right = 1 - losses.to_numpy()
    assert_array_equal(figures(bregot.RouteTable(right, usual_costs=[4, 1], scores=True)), expected)
    with pytest.raises(ValueError, match="no losses of 'tiny'"):
        bregot.RouteTable(losses, usual_costs={"tiny": 1})


def test_a_warm_router_knows_the_log(log):
    router = bregot.RouteLog(log.drop(columns="probability"), features=["hard", "noise"]).router(2)
    assert (router.models, router.feature_names) == (tuple(NAMES), ("hard", "noise"))
    assert router.account().requests == 0
    assert_allclose(router.predict({"noise": 0.5, "hard": 0.5}).losses, [0.1, 0.4], atol=0.06)


def test_results_pickle_and_write_their_page(log, tmp_path):
    found = pickle.loads(pickle.dumps(bregot.RouteLog(log).evaluate(title="a <b>")))
    found.write_html(tmp_path / "page.html")
    assert "<h1>a &#60;b&#62;</h1>" in (tmp_path / "page.html").read_text()
    assert len(found.to_pandas()) == 8


@pytest.mark.skipif(not COMMAND.is_file(), reason="needs the build's programs")
def test_the_command_agrees_and_saves_a_router_with_its_features(log, tmp_path):
    log.to_csv(tmp_path / "log.csv", index=False)
    line = "route log.csv --features noise,hard --budget 3 --save router.bregot --json"
    done = subprocess.run([COMMAND, *line.split()], cwd=tmp_path, capture_output=True, check=True)
    same = bregot.RouteLog(log, features=["noise", "hard"])
    (printed,), (found,) = json.loads(done.stdout)["budgets"], same.evaluate(3).budgets
    assert_allclose([printed["loss"], *printed["loss_interval"]], found.loss)

    request = {"hard": 0.9, "noise": 0.1}
    router = bregot.Router.load(tmp_path / "router.bregot")
    assert_allclose(router.predict(request).losses, same.router(3).predict(request).losses)
    router.choose(request)
    router.save(tmp_path / "router.bregot")
    again = subprocess.run([COMMAND, *line.split()], cwd=tmp_path, capture_output=True, check=False)
    assert b"a router that has served requests" in again.stderr
    assert bregot.Router.load(tmp_path / "router.bregot").account().requests == 1
