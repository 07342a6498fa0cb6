"""The router's arguments, tickets and account. tests/streams/route/ tests how well it routes."""

import copy
import json
import math
import pickle
import sqlite3
from collections import namedtuple
from decimal import Decimal

import bregot
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from bregot import Router, _core
from numpy.testing import assert_allclose, assert_array_equal

COSTS = {"small": 0.1, "medium": 1.0, "large": 4.0}
MODELS, FEATURES = list(COSTS), ["length", "code"]
X = np.random.default_rng(0).integers(0, 64, (60, 2)) / 8  # Exact in every float.
Row, Backwards = namedtuple("Row", FEATURES), namedtuple("Backwards", FEATURES[::-1])


def make(models=COSTS, **options):
    return Router(models, **{"budget": 1.5, "features": FEATURES, "seed": 1} | options)


def serve(router, choose=Router.choose, rows=X):
    """Each loss depends on the features, so any mistake in them shows in the later tickets."""
    tickets = []
    for x in rows:
        tickets.append(ticket := choose(router, x))
        assert router.feedback(ticket, float(x[0] > 3 * ticket.index), 0.2 * x[1])
    return tickets


def state(router):
    return pickle.dumps(router)


def test_a_ticket_and_its_feedback():
    router = make()
    chances = router.probabilities(X[0])
    ticket = router.choose(X[0])
    assert ticket.id > 0 and ticket.model == MODELS[ticket.index]
    assert_array_equal(ticket.probabilities, chances)
    assert ticket.probability == chances[ticket.index] and chances.sum() == pytest.approx(1)
    account = router.account()
    assert (account.requests, account.open) == (1, 1)
    assert account.spent == account.estimated == ticket.reserved == COSTS[ticket.model]

    assert router.feedback(ticket, cost=0.31) is True
    assert router.feedback(ticket, cost=0.31) is False
    assert router.feedback(ticket.id, loss=1.0) is True
    assert router.cancel(ticket) is False
    account = router.account()
    assert (account.open, account.ignored, account.spent) == (0, 2, pytest.approx(0.31))
    assert account.credit == pytest.approx(1.5 - 0.31)
    assert list(account.models) == MODELS
    drawn = account.models.pop(ticket.model)
    assert (drawn.name, drawn.cost, drawn.retired) == (ticket.model, COSTS[ticket.model], False)
    assert (drawn.draws, drawn.losses, drawn.mean_loss, drawn.mean_cost) == (1, 1, 1, 0.31)
    for other in account.models.values():
        assert math.isnan(other.mean_loss) and drawn.deviation < other.deviation

    assert router.cancel(router.choose(X[1])) is True
    assert (router.account().cancelled, router.account().spent) == (1, pytest.approx(0.31))


def test_every_option_reaches_the_library():
    given = {"features": 2, "seed": 2**64 - 1, "burst": 3, "max_credit": 50, "explore": 0.25}
    given |= {"loss_range": (-1, 4), "max_open": 5, "total": 100, "requests": np.int64(40)}
    router = Router(COSTS, **given)
    assert router.options == given | {"budget": 2.5, "switching": None, "switching_fee": 0}
    tickets = list(map(router.choose, X[:8]))
    assert (router.account().open, router.account().expired) == (5, 3)
    assert [router.feedback(ticket, loss=-1) for ticket in tickets] == [False] * 3 + [True] * 5
    assert Router(COSTS, 1).options["seed"] != Router(COSTS, 1).options["seed"]


@pytest.mark.parametrize("form", [list, tuple, np.array, pd.Series, pl.Series, np.float32], ids=str)
def test_models_without_names(form):
    router = make(form([0.5, 1, 4]))
    assert router.models == ("0", "1", "2")
    assert serve(router) == serve(make({"0": 0.5, "1": 1, "2": 4}))
    router.retire(0)
    router.retire("1")
    assert router.choose(X[0]).model == "2"


def test_models_in_a_series():
    assert serve(make(pd.Series(COSTS))) == serve(make())


@pytest.mark.parametrize(
    "models",
    [{}, [], None, 3, "ab", ["a", "b"], {7: 1, 70: 2}, {"a": None}, [1, -1], [[1, 2]], {1, 2}],
    ids=str,
)
def test_bad_models(models):
    with pytest.raises((ValueError, TypeError)):
        make(models)


@pytest.mark.parametrize(
    "option",
    [
        {"budget": None},
        {"budget": "1"},
        {"total": 5, "requests": 5},
        {"features": -1},
        {"features": ["a", "a"]},
        {"seed": -1},
        {"explore": 2},
        {"loss_range": (0, 1, 2)},
        {"loss_range": (1, 0)},
        {"max_open": 0.5},
    ],
    ids=str,
)
def test_bad_options(option):
    with pytest.raises((ValueError, TypeError)):
        make(**option)


PLAIN_ROWS = {
    "list": np.ndarray.tolist,
    "dict": lambda x: Row(*x)._asdict(),
    "tuple": tuple,
    "float32": np.float32,
    "strided": lambda x: np.repeat(x, 2)[::2],
    "reversed float32": lambda x: np.float32(x[::-1])[::-1],
}
OTHER_ROWS = {
    "float16": np.float16,
    "swapped": lambda x: x.astype(">f8"),
    "masked": np.ma.masked_array,
    "float32 scalars": lambda x: list(np.float32(x)),
    "one row": lambda x: x[None],
    "backward dict": lambda x: Backwards(*x[::-1])._asdict(),
    "backward tuple": lambda x: Backwards(*x[::-1]),
    "series": lambda x: pd.Series(x, FEATURES),
    "backward series": lambda x: pd.Series(x, FEATURES)[::-1],
    "unlabelled series": pd.Series,
    "backward frame": lambda x: pl.DataFrame([Backwards(*x[::-1])]),
}
ROWS = PLAIN_ROWS | OTHER_ROWS


@pytest.mark.parametrize("form", ROWS)
def test_forms_of_features(form, monkeypatch):
    router, twin = make(), make()
    if form in PLAIN_ROWS:
        monkeypatch.delattr(_core.Router, "choose")
    assert serve(router, lambda router, x: router.choose(ROWS[form](x))) == serve(twin)
    assert_array_equal(router.probabilities(ROWS[form](X[0])), twin.probabilities(X[0]))
    assert_array_equal(router.predict(ROWS[form](X[0])), twin.predict(X[0]))


def test_the_first_labelled_choice_names_the_features_for_good(tmp_path):
    router, twin = make(features=2), make()
    router.probabilities({"a": 1, "b": 2})
    router.predict({"a": 1, "b": 2})
    with pytest.raises(ValueError):
        router.choose({"a": 1, "b": math.nan})
    assert router.feature_names is None
    assert router.choose({"length": 1, "code": 2}) == twin.choose([1, 2])
    router.save(tmp_path / "router")
    expected = serve(twin)
    for other in (Router.load(tmp_path / "router"), copy.copy(router), router):
        assert other.feature_names == tuple(FEATURES)
        assert serve(other, lambda it, x: it.choose(ROWS["backward dict"](x))) == expected


def test_without_features():
    tickets = [make(features=0).choose(x) for x in (None, (), [], {}, np.empty(0))]
    assert set(tickets) == {make(features=0).choose()}


ALLOWED = {
    "list": ["large", "small", "small"],
    "set": {"small", "large"},
    "keys": {"small": 0, "large": 0}.keys(),
    "strings": np.array(["large", "small"]),
    "index": pd.Index(["large", "small"]),
    "series of names": pl.Series(["large", "small"]),
    "booleans": [True, False, np.True_],
    "strided": np.repeat([True, False, True], 2)[::2],
    "dict": {"medium": False, "small": True, "large": True},
    "series": pd.Series({"medium": False, "small": True, "large": True}),
}


@pytest.mark.parametrize("form", ALLOWED)
def test_forms_of_allowed(form):
    expected = serve(make(), lambda router, x: router.choose(x, np.array([True, False, True])))
    assert {ticket.probabilities[1] for ticket in expected} == {0}
    assert serve(make(), lambda router, x: router.choose(x, ALLOWED[form])) == expected


def test_one_string_is_one_name():
    router = make({"a": 1, "b": 1, "ab": 1})
    assert router.choose(X[0], "ab").probabilities.tolist() == [0, 0, 1]


def test_forms_of_costs():
    named = {"large": 0.5, "small": 0.25, "medium": 2}
    expected = make().choose(X[0], costs=np.array([0.25, 2, 0.5]))
    assert expected.reserved == named[expected.model]
    for costs in (named, pd.Series(named), [0.25, 2, 0.5], np.float32([0.25, 2, 0.5])):
        assert make().choose(X[0], costs=costs) == expected


def test_labels_may_leave_out_models_that_cannot_be_chosen():
    router = make()
    assert router.choose(X[0], "large", {"large": 3}).reserved == 3
    router.retire("small")
    ticket = router.choose(X[0], {"large": False, "medium": True}, {"medium": 0.75})
    assert (ticket.model, ticket.reserved) == ("medium", 0.75)


BAD_CALLS = {
    "no features": lambda router, ticket: router.choose(),
    "too few": lambda router, ticket: router.choose([1.0]),
    "a table": lambda router, ticket: router.choose(X[:2]),
    "nan": lambda router, ticket: router.choose([1, math.nan]),
    "none": lambda router, ticket: router.choose([1, None]),
    "masked": lambda router, ticket: router.choose(np.ma.masked_array([1.0, 2], [0, 1])),
    "text": lambda router, ticket: router.choose("12"),
    "bytes": lambda router, ticket: router.choose(b"12"),
    "complex": lambda router, ticket: router.choose(np.array([1j, 2])),
    "other feature": lambda router, ticket: router.choose({"length": 1, "cod": 2}),
    "unknown model": lambda router, ticket: router.choose(X[0], ["small", "huge"]),
    "nobody": lambda router, ticket: router.choose(X[0], []),
    "integers": lambda router, ticket: router.choose(X[0], [1, 0, 1]),
    "integer array": lambda router, ticket: router.choose(X[0], np.array([1, 0, 1])),
    "one integer": lambda router, ticket: router.choose(X[0], 1),
    "names and flags": lambda router, ticket: router.choose(X[0], ["small", True, False]),
    "short mask": lambda router, ticket: router.choose(X[0], np.ones(2, bool)),
    "masked mask": lambda router, _: router.choose(X[0], np.ma.masked_array([True] * 3, [0, 1, 0])),
    "few flags": lambda router, ticket: router.choose(X[0], {"small": False}),
    "few costs": lambda router, ticket: router.choose(X[0], costs={"small": 1}),
    "negative costs": lambda router, ticket: router.choose(X[0], costs=[1, -1, 1]),
    "last row": lambda router, ticket: router.choose_many([[1, 2], [1, math.inf]]),
    "one row": lambda router, ticket: router.choose_many(X[0]),
    "other count": lambda router, ticket: router.choose_many(X[:3], count=2),
    "negative count": lambda router, ticket: router.choose_many(count=-1),
    "large loss": lambda router, ticket: router.feedback(ticket, loss=2, cost=1),
    "nan loss": lambda router, ticket: router.feedback(ticket, loss=np.float32("nan")),
    "text loss": lambda router, ticket: router.feedback(ticket, loss="1"),
    "negative cost": lambda router, ticket: router.feedback(ticket, loss=1, cost=-1),
    "float id": lambda router, ticket: router.feedback(float(ticket.id), loss=1),
    "float32 id": lambda router, ticket: router.cancel(np.float32(ticket.id)),
    "rounded text": lambda router, ticket: router.feedback(f"{ticket.id:e}", loss=1),
    "huge id": lambda router, ticket: router.feedback(2**64 + ticket.id, loss=1),
    "true id": lambda router, ticket: router.feedback(True, loss=1),
    "no id": lambda router, ticket: router.feedback(None, loss=1),
    "same name": lambda router, ticket: router.add("small", 1),
    "number as name": lambda router, ticket: router.add(7, 1),
    "retire unknown": lambda router, ticket: router.retire("huge"),
    "retire last": lambda router, ticket: router.retire(-1),
    "set_cost": lambda router, ticket: router.set_cost("small", math.nan),
    "budget": lambda router, ticket: setattr(router, "budget", -1),
    "no budget": lambda router, ticket: setattr(router, "budget", None),
    "total": lambda router, ticket: router.set_total(10, 2.5),
    "learn unknown": lambda router, ticket: router.learn(X[:2], ["small", "huge"], [0, 1]),
    "learn fraction": lambda router, ticket: router.learn(X[:2], [0, 0.5], [0, 1]),
    "learn one name": lambda router, ticket: router.learn(X[:2], "small", [0, 1]),
    "learn few": lambda router, ticket: router.learn(X[:2], [0, 1], [0]),
    "learn last": lambda router, ticket: router.learn(X[:2], [0, 1], [0, 2]),
    "learn no models": lambda router, ticket: router.learn(pd.DataFrame(X, columns=FEATURES)),
}


@pytest.mark.parametrize("case", BAD_CALLS)
def test_bad_input_changes_nothing(case):
    router = make()
    ticket = router.choose(X[0])
    before = state(router)
    with pytest.raises((ValueError, TypeError)) as caught:
        BAD_CALLS[case](router, ticket)
    assert "incompatible function arguments" not in str(caught.value)
    assert state(router) == before and router.models == tuple(MODELS)


def through_sqlite(value):
    return sqlite3.connect(":memory:").execute("select ?", [value]).fetchone()[0]


@pytest.mark.parametrize(
    "form",
    [
        lambda id: json.loads(json.dumps(id)),
        through_sqlite,
        lambda id: np.array([id])[0],
        lambda id: str(id).encode(),
        np.uint64,
        str,
        Decimal,
    ],
)
def test_an_id_that_has_been_stored(form):
    router = make()
    first, second = router.choose_many(X[:2])
    assert router.feedback(form(first.id), loss=0, cost=1) and router.cancel(form(second.id))
    assert router.account().open == 0


@pytest.mark.parametrize("one", [True, 1, np.True_, np.float32(1), np.int8(1), np.array(1.0)])
def test_forms_of_feedback(one):
    router, twin = make(), make()
    assert router.feedback(router.choose(X[0]), loss=one, cost=one) is True
    assert twin.feedback(twin.choose(X[0]), loss=1.0, cost=1.0)
    assert state(router) == state(twin)


def test_a_ticket_is_a_value():
    name = "a model with a name too long to be stored inline, and a 'µ'"
    ticket = Router({name: 2}, budget=3).choose()  # Which outlives its router.
    assert repr(ticket) == (
        f"Ticket(id={ticket.id}, index=0, model={name!r}, probability=1, reserved=2)"
    )
    ticket.probabilities[0] = 0
    assert ticket.probabilities.tolist() == [1]
    assert {ticket: "found"}[pickle.loads(pickle.dumps(ticket))] == "found"
    assert b"_core" not in pickle.dumps(ticket)
    assert copy.deepcopy(ticket) == ticket and ticket != ticket.id
    with pytest.raises(AttributeError):
        ticket.index = 1


def test_attributes():
    router = make()
    router.budget = np.float32(0.5)
    router.choose(X[0], "small")
    assert router.budget == 0.5 and router.account().credit == pytest.approx(0.4)
    for name in ("buget", "explore", "total", "models", "features", "options", "choose"):
        with pytest.raises(AttributeError):
            setattr(router, name, 1)
    assert repr(router) == f"Router({COSTS}, budget=0.5, features=2)"


def test_models_come_and_go():
    router = make()
    late = router.choose(X[0], "small")
    assert router.add("huge", cost=9) == 3
    router.retire("small")
    router.set_cost("large", 2.5)
    assert router.models == (*MODELS, "huge")
    assert len(late.probabilities) == 3 and router.feedback(late, loss=0)
    assert router.probabilities(X[0])[0] == 0
    assert router.choose(X[0], "huge").index == 3
    models = router.account().models
    assert models["small"].retired and models["large"].cost == 2.5


def test_a_number_that_is_also_a_name_is_refused():
    router = make({"1": 1, "2": 2, "3": 3})
    with pytest.raises(ValueError, match="an index or the name"):
        router.learn(X[:2], [1, 2], [0, 1])


def test_switching_costs_are_matched_by_name():
    table = pd.DataFrame([[0, 1, 2], [3, 0, 4], [5, 6, 0]], MODELS, MODELS)
    router = make(switching=table.iloc[::-1, [1, 2, 0]], switching_fee=0.01)
    assert (router.options["switching"], router.options["switching_fee"]) == ("matrix", 0.01)
    for model in ("small", "large", "medium"):
        router.choose(X[0], model)
    account = router.account()
    assert (account.switches, account.switching_cost, account.planned_switching_cost) == (2, 9, 9)

    with pytest.raises(ValueError):
        router.add("huge", 9)
    sizes = {"huge": 70, "small": 1, "medium": 7, "large": 13}
    router.add("huge", 9, switching=bregot.Cost("absolute", sizes))
    router = copy.copy(router)
    router.choose(X[0], "huge")
    assert router.account().switching_cost == 9 + 63


def test_a_total_is_a_ceiling():
    router = Router({"only": 2}, total=5, requests=10)
    router.choose_many(count=2)
    before = state(router)
    with pytest.raises(bregot.BudgetExhausted):
        router.choose()
    assert state(router) == before
    router.set_total(9, 10)
    assert router.total == 9 and len(router.choose_many(count=2)) == 2


TABLES = {
    "array": lambda x: x,
    "columns": np.asfortranarray,
    "float32": np.float32,
    "lists": np.ndarray.tolist,
    "dicts": lambda x: [ROWS["backward dict" if t % 2 else "dict"](r) for t, r in enumerate(x)],
    "pandas": lambda x: pd.DataFrame(x[:, ::-1], columns=FEATURES[::-1]),
    "polars": lambda x: pl.DataFrame(x[:, ::-1], FEATURES[::-1]),
}


@pytest.mark.parametrize("form", TABLES)
def test_choose_many_is_choose_in_turn(form):
    router, twin, rows = make(), make(), np.tile(X, (5, 1))
    assert serve(router) == serve(twin)
    assert router.choose_many(TABLES[form](rows)) == list(map(twin.choose, rows))
    assert router.choose_many([]) == router.choose_many(X[:0]) == []
    assert state(router) == state(twin)


def test_choose_many_with_limits_for_all_or_for_each():
    names = [["small"], ["large", "medium"], MODELS]
    mask, costs = np.array([[1, 0, 0], [0, 1, 1], [1, 1, 1]], bool), 1 + X[:3, [0, 1, 0]] / 8
    twin = make()
    expected = [twin.choose(*request) for request in zip(X, names, costs, strict=False)]
    x = pd.DataFrame(X[:3], list("abc"), FEATURES)
    labelled = [pd.DataFrame(table, x.index, MODELS).iloc[::-1, ::-1] for table in (mask, costs)]
    for limits in ((mask, costs), (names, dict(zip(MODELS, costs.T, strict=True))), labelled):
        assert make().choose_many(x, *limits) == expected
    shared = make().choose_many(x, "medium", {"medium": 0.5})
    assert [(ticket.model, ticket.reserved) for ticket in shared] == [("medium", 0.5)] * 3


def a_log():
    log = pd.DataFrame(X, columns=FEATURES)
    log["model"] = MODELS * 20
    log["loss"] = (log.model != "medium").astype(float).mask(log.index % 7 == 0)
    log["cost"] = (2 * log.model.map(COSTS)).mask(log.index % 5 == 0)
    return log


LEARNING = {
    "names": lambda router, log: router.learn(X, MODELS * 20, log.loss.tolist(), log.cost.values),
    "series": lambda router, log: router.learn(
        log[FEATURES[::-1]], log.model[::-1], log.loss[::-1], log.cost[::-1]
    ),
    "pandas": lambda router, log: router.learn(log.assign(probability=0.5).iloc[:, ::-1]),
    "categories": lambda router, log: router.learn(log.astype({"model": "category"})),
    "polars": lambda router, log: router.learn(pl.from_pandas(log)),
    "arrow": lambda router, log: router.learn(pa.Table.from_pandas(log)),
    "columns": lambda router, log: router.learn(
        log.rename(columns={"model": "m", "loss": "l", "cost": "c"}), "m", "l", "c"
    ),
    "one column": lambda router, log: router.learn(log.rename(columns={"loss": "l"}), losses="l"),
    "models' column": lambda router, log: router.learn(log.rename(columns={"model": "m"}), "m"),
}


@pytest.mark.parametrize("form", LEARNING)
def test_learning_from_a_log(form):
    router, twin, log = make(), make(), a_log()
    twin.learn(X, np.arange(60) % 3, log.loss.to_numpy(), log.cost.to_numpy())
    LEARNING[form](router, log)
    assert state(router) == state(twin)
    losses, costs = router.predict(X.mean(axis=0))
    assert losses.argmin() == 1 and router.account().requests == 0
    assert_allclose(costs, [0.2, 2, 8], rtol=0.15)


def test_a_log_and_features_without_names():
    router, blind = make(features=2), make(features=0)
    with pytest.raises(ValueError, match="features=NAMES"):
        router.learn(a_log().assign(probability=0.5))
    router.learn(a_log())
    assert router.feature_names == tuple(FEATURES)
    blind.learn(a_log().drop(columns="cost"))
    assert blind.predict().losses.argmin() == 1


class Tagged(Router):
    pass


def test_copies_go_on_to_the_same_bits(tmp_path):
    router = Tagged(COSTS, 1.5, features=FEATURES)
    router.tag = "mine"
    serve(router)
    router.add("huge", 9)
    router.retire("medium")
    late = router.choose(X[0])
    router.save(tmp_path / "router")
    copies = [copy.copy(router), copy.deepcopy(router), pickle.loads(pickle.dumps(router))]
    assert [(type(it), it.tag) for it in copies] == [(Tagged, "mine")] * 3
    copies.append(Router.load(tmp_path / "router"))
    assert router.feedback(late, loss=1)
    expected = serve(router)
    for other in copies:
        assert other.feedback(late.id, loss=1) and serve(other) == expected
        assert other.choose(X[0], costs={"small": 1, "large": 1, "huge": 1}).reserved == 1


def test_files_of_another_kind(tmp_path):
    make().save(tmp_path / "router")
    bregot.Aggregator(3).save(tmp_path / "aggregator")
    (tmp_path / "cut").write_bytes((tmp_path / "router").read_bytes()[:-1])
    for kind, name in ((Router, "aggregator"), (Router, "cut"), (bregot.Aggregator, "router")):
        with pytest.raises(ValueError):
            kind.load(tmp_path / name)
    with pytest.raises(FileNotFoundError):
        Router.load(tmp_path / "absent")
    with pytest.raises(OSError):
        make().save(tmp_path / "absent" / "router")
