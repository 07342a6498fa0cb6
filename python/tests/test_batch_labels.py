"""A batch's problems are matched by label, from call to call."""

import copy
import pickle

import bregot
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

pd = pytest.importorskip("pandas")

CITIES = ["Oslo", "Rome", "Lima"]
TURNED = ["Lima", "Oslo", "Rome"]
ROWS = pd.DataFrame({"low": [10.0, 30.0, 50.0], "high": [20.0, 40.0, 70.0]}, CITIES)
SOLD = pd.Series([10.0, 40.0, 55.0], CITIES)
X = np.random.default_rng(0).random((20, 2))
TARGETS = pd.DataFrame(X @ [[1, 0, 0.3], [0, 1, 0.7]], columns=CITIES)


def mixture(**options):
    return bregot.Aggregator(2, bregot.Leader(rate=0.01), loss="square", **{"batch": 3} | options)


def taught(model=None):
    model = model or mixture()
    model.update(ROWS, SOLD)
    return model


def test_rows_in_another_order():
    mix, plain = taught(), mixture()
    awake = pd.DataFrame({"high": [1, 0.5, 0.2], "low": 1}, CITIES)
    mix.update(ROWS.loc[TURNED], SOLD[::-1], awake=awake[::-1])
    mix.update(ROWS.loc[TURNED], SOLD[TURNED].to_numpy())
    mix.update(ROWS.loc[TURNED], SOLD.to_dict())
    for wakeful in (None, awake[["low", "high"]].to_numpy(), None, None):
        plain.update(ROWS.to_numpy(), SOLD.to_numpy(), awake=wakeful)
    assert mix.batch_labels == tuple(CITIES) and list(mix.weights().index) == CITIES
    assert_array_equal(mix.weights(), plain.weights())
    for call in (mix.forecast, lambda rows: mix.weights(forecasts=rows), lambda r: mix.draw(r / r)):
        assert call(ROWS.loc[TURNED]).equals(call(ROWS).loc[TURNED])
    assert mix.account("Rome").forecast_loss == plain.account(1).forecast_loss
    assert_array_equal(mix.learner_losses("Lima"), plain.learner_losses(2))


def test_linear_models():
    model, plain = (taught(bregot.VariationalLinear(2, batch=3)) for _ in "ab")
    model.update(ROWS.loc[TURNED] * 2, SOLD + 1)
    model.replay(X, TARGETS[TURNED])
    plain.update(ROWS.to_numpy() * 2, SOLD.to_numpy() + 1)
    plain.replay(X, TARGETS.to_numpy())
    assert_array_equal(model.posterior("Lima").mean, plain.posterior(2).mean)
    assert model.forecast(ROWS.loc[TURNED]).mean.equals(plain.forecast(ROWS).mean[TURNED])


@pytest.mark.parametrize("kind", ["pandas", "dict", "polars"])
def test_the_columns_of_the_targets(kind):
    make = {"pandas": pd.DataFrame, "dict": dict}.get(kind)
    make = make or pytest.importorskip("polars").DataFrame
    mix, plain = mixture(), mixture()
    for order in (CITIES, TURNED):
        found = mix.replay(X, make(TARGETS[order].to_dict("list")), weights=True)
        expected = plain.replay(X, TARGETS.to_numpy(), weights=True)
        places = [CITIES.index(city) for city in order]
        assert_array_equal(found.forecasts, expected.forecasts[:, places])
        assert_array_equal(found.weights, expected.weights[:, places])
    frame = pd.DataFrame(X)
    assert list(mix.replay(frame, TARGETS[TURNED], weights=True).weights["Oslo"]) == [0, 1]
    assert list(mix.predict(frame)) == CITIES


def test_lengths_and_drawn_values():
    mix = mixture(batch=CITIES)
    mix.replay(X, X[:, 0], lengths={"Lima": 3, "Oslo": 1, "Rome": 2})
    assert [account.rounds for account in mix.accounts()] == [1, 2, 3]
    bandit, plain = (bregot.Aggregator(2, bandit=True, batch=b) for b in (CITIES, 3))
    bandit.replay(drawn=TARGETS[TURNED])
    plain.replay(drawn=TARGETS.to_numpy())
    assert_array_equal(bandit.weights(), plain.weights())


@pytest.mark.parametrize(
    "rows, message",
    [
        (ROWS.rename({"Rome": "Riga"}), "lacks 'Rome' and has the unknown 'Riga'"),
        (ROWS.loc[["Rome"]], "lacks 'Oslo', 'Lima'"),
        (ROWS.loc[["Rome", "Rome", "Oslo"]], "repeats 'Rome'"),
    ],
)
def test_other_labels_are_refused(rows, message):
    mix = taught()
    for call in (mix.forecast, lambda rows: mix.update(rows, 1.0)):
        with pytest.raises(ValueError, match=message):
            call(rows)
    assert mix.account().rounds == 1


def test_an_array_beside_labels_in_another_order_is_refused():
    mix = taught()
    with pytest.raises(ValueError, match="values has none to say which it follows"):
        mix.update(ROWS.to_numpy(), SOLD[TURNED])
    mix.update(ROWS.to_numpy(), SOLD)
    mix.update(X[0], SOLD[TURNED])
    assert mix.account().rounds == 3


def test_only_learning_gives_the_labels():
    mix = mixture()
    mix.forecast(ROWS.rename(str.upper))
    with pytest.raises(ValueError, match="other labels"):
        mix.update(ROWS.rename(str.lower), SOLD)
    assert mix.batch_labels == (0, 1, 2) and taught(mix).batch_labels == tuple(CITIES)


def test_dates_name_no_problem():
    by_city, by_hour, plain = mixture(), mixture(), mixture()
    for day, order in zip(pd.date_range("2024-01-01", periods=2), (CITIES, TURNED), strict=True):
        stacked = pd.concat({day: ROWS.assign(y=SOLD).loc[order]})
        by_city.update(stacked[list(ROWS)], stacked["y"])
        hours = dict(zip(CITIES, pd.date_range(day, periods=3, freq="h"), strict=True))
        by_hour.update(ROWS.loc[order].rename(hours), SOLD.rename(hours))
        plain.update(ROWS.to_numpy(), SOLD.to_numpy())
    assert by_city.batch_labels == tuple(CITIES)
    assert_array_equal(by_city.weights(), plain.weights())
    assert_array_equal(by_hour.weights(), plain.weights())


def test_levels_are_labels():
    mix, plain = (bregot.Aggregator(2, levels=[0.1, 0.5, 0.9]) for _ in "ab")
    mix.update(ROWS.set_axis([0.1, 0.5, 0.9])[::-1], 33.0)
    plain.update(ROWS.to_numpy(), 33.0)
    assert_array_equal(mix.weights(), plain.weights())
    assert list(mix.weights().index) == [0.1, 0.5, 0.9]


def test_labelled_options():
    budget, rate = pd.Series([1.2, 1.5, 1.9], CITIES), pd.Series([0.1, 1.0, 10.0], CITIES)
    plain = bregot.Aggregator(
        2, bregot.Leader(rate=[*rate]), criteria=[2, 1], prior=ROWS.to_numpy(), budget=[*budget]
    )
    plain.replay(X)
    for batch, prior in ((None, ROWS), (CITIES, ROWS.loc[TURNED])):
        rule = bregot.Leader(rate=rate[::-1])
        mix = bregot.Aggregator(
            2, rule, criteria=[2, 1], prior=prior, budget=budget[TURNED].to_dict(), batch=batch
        )
        mix.replay(X)
        assert mix.batch_labels == tuple(CITIES)
        assert_array_equal(mix.weights(), plain.weights())


def test_the_labels_are_saved(tmp_path):
    mix, restored = taught(), mixture()
    mix.save(tmp_path / "state")
    restored.restore(tmp_path / "state")
    twins = mix.load(tmp_path / "state"), pickle.loads(pickle.dumps(mix)), copy.copy(mix), restored
    for twin in twins:
        assert_allclose(twin.forecast(ROWS.loc[TURNED]), mix.forecast(ROWS)[TURNED], 0)
    mixture(batch=[*CITIES, "Riga"]).restore(tmp_path / "state")
    for batch in (TURNED, 4):
        with pytest.raises(ValueError, match="its problems are 'Oslo', 'Rome', 'Lima'"):
            mixture(batch=batch).restore(tmp_path / "state")


def test_a_checkpoint_of_an_ensemble_has_the_names_of_its_features(tmp_path):
    one, other = (bregot.Ensemble(bregot.LearnerSet.draws(5, 2)) for _ in "ab")
    one.replay(ROWS, SOLD)
    one.aggregator.save(tmp_path / "state")
    other.aggregator.restore(tmp_path / "state")
    assert other.predict(ROWS[["high", "low"]]).equals(one.predict(ROWS))


def test_reports_and_plots_use_the_labels():
    report = bregot.Report(mixture())
    trace = report.replay(pd.DataFrame(X), TARGETS)
    assert "Lima" in pickle.loads(pickle.dumps(report)).html()
    figure = pytest.importorskip("matplotlib.figure").Figure
    (line,) = trace.plot(problem="Lima", ax=figure().add_subplot()).lines
    assert_allclose(line.get_ydata(), trace.mixture_loss["Lima"].expanding().mean())
    with pytest.raises(ValueError, match="not 'Riga'"):
        report.aggregator.plot(problem="Riga")


def test_the_row_numbers_of_a_long_table_name_no_problem():
    table = pd.DataFrame(X[:18])
    sliced, plain = mixture(), mixture()
    for first in range(0, 18, 3):
        rows = table[first : first + 3]
        sliced.update(rows, rows[0])
        plain.update(rows.to_numpy(), rows[0].to_numpy())
    assert_array_equal(sliced.weights(), plain.weights())

    stores = mixture(batch=[7, 8, 9])
    for index in (pd.Index([10, 11, 12], name="store"), [7, 8, 12]):
        with pytest.raises(ValueError, match="unknown"):
            stores.update(ROWS.set_axis(index), 1.0)
