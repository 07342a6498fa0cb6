import io

import bregot
import matplotlib
import numpy as np
import pandas as pd
import pytest
from bregot.plotting import plot
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose

matplotlib.use("agg")

rng = np.random.default_rng(0)
DAYS = pd.date_range("2020-01-01", periods=200)
Y = pd.Series(rng.normal(size=200), DAYS)
TABLE = pd.DataFrame(
    {name: Y + size * rng.normal(size=200) for name, size in [("_a", 2), ("$b^$", 0.2), ("c", 1)]}
)
A, B, C = "_a", r"\$b^\$", "c"


@pytest.fixture(autouse=True)
def render_and_close():
    yield
    for number in plt.get_fignums():
        plt.figure(number).savefig(io.BytesIO(), dpi=30)
    plt.close("all")


def run(rule="leader", table=TABLE, **options):
    mix = bregot.Aggregator(3, rule, loss="square", **options)
    return mix, mix.replay(table, Y.to_numpy(), weights=True)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()][::-1]


def bars(ax):
    labels = (label.get_text() for label in ax.get_yticklabels())
    return dict(zip(labels, (bar.get_width() for bar in ax.patches), strict=True))


def top_of(area):
    """The height of a stacked area's upper edge at each x."""
    return pd.DataFrame(area.get_paths()[0].vertices).groupby(0)[1].max()


def test_weights_are_stacked_by_date_with_the_heaviest_lowest():
    _, trace = run()
    ax = plot(trace, top=1)
    assert legend(ax) == [B, "2 others"]
    assert_allclose(top_of(ax.collections[0]), trace.weights["$b^$"])
    assert_allclose(top_of(ax.collections[1]), 1)
    assert_allclose(ax.get_xlim(), matplotlib.dates.date2num(DAYS[[0, -1]]))


def test_each_interval_is_a_band_around_the_forecasts():
    mix = bregot.Aggregator(3, loss="square", interval=[0.9, 0.5], batch=["Oslo", "Rome"])
    trace = mix.replay(TABLE[::-1], pd.DataFrame({"Oslo": Y, "Rome": 2 * Y}))
    ax = trace.plot(problem="Rome")
    assert_allclose(ax.lines[0].get_ydata(), trace.forecasts["Rome"][::-1])
    for band, level in zip(ax.collections, [0.9, 0.5], strict=True):
        assert_allclose(
            top_of(band), trace.upper["Rome", level][::-1][1:]
        )  # The first is infinite.
    assert not plot(run()[1], "forecasts").collections
    with pytest.raises(ValueError, match="no forecasts"):
        plot(bregot.Aggregator(3).replay(TABLE), "forecasts")


def test_a_long_run_is_averaged():
    trace = bregot.Aggregator(2).replay(rng.random((2999, 2)) * [1, 2], weights=True)
    ax = plot(trace, names=["good", "bad"])
    assert legend(ax) == ["good", "bad"]
    means = pd.Series(trace.weights[:, 0]).groupby(np.arange(2999) // 3).mean()
    assert_allclose(top_of(ax.collections[0]), means)


@pytest.mark.parametrize("table", [TABLE, TABLE.to_numpy()], ids=["pandas", "numpy"])
def test_one_problem_of_a_batch(table):
    mix, trace = run(bregot.Leader(rate=[1e-9, 1]), table)
    assert_allclose(top_of(plot(trace).collections[0]), 1 / 3, rtol=1e-4)
    assert top_of(plot(trace, problem=1).collections[0]).max() > 0.9
    assert max(bars(plot(mix, "weights", problem=1)).values()) == np.max(mix.weights())


def test_negative_weights_are_lines():
    _, trace = run(bregot.Ridge(penalty=0.1))
    assert_allclose(plot(trace).lines[0].get_ydata(), trace.weights["$b^$"])


@pytest.mark.parametrize(
    "index", [DAYS.to_period(), DAYS.tz_localize("UTC"), DAYS.astype(str), DAYS[::-1]]
)
def test_a_trace_without_weights_shows_the_mean_loss(index):
    losses = TABLE.set_axis(index).abs()
    losses.iloc[[0, 5]] = np.nan
    trace = bregot.Aggregator(3).replay(losses)
    expected = trace.mixture_loss.sort_index().expanding().mean()
    assert_allclose(plot(trace).lines[0].get_ydata(), expected)


def test_mean_losses_in_order_on_given_axes():
    mix, trace = run()
    _, ax = plt.subplots()
    assert plot(mix, ax=ax) is ax
    found = bars(ax)
    assert list(found.values()) == sorted(found.values())
    forecasts = [trace.forecasts, TABLE.mean(axis=1), *(TABLE[name] for name in TABLE)]
    for name, forecast in zip(["mixture", "equal weights", A, B, C], forecasts, strict=True):
        assert found[name] == pytest.approx(((forecast - Y) ** 2).mean())


def test_budgets():
    mix, _ = run(criteria=[0.01, 10, 1], budget=[5, 0.02, 1])
    spent, losses = plot(mix, "budgets").lines[0].get_data()
    assert_allclose(spent, [mix.account(problem).spending.mean for problem in (1, 2, 0)])
    assert losses[0] > losses[1] > losses[2]


def test_a_posterior():
    model = bregot.VariationalLinear(3)
    model.replay(TABLE, Y)
    ax = plot(model, top=1)
    assert [label.get_text() for label in ax.get_yticklabels()] == [B]
    mean, stddev = model.posterior().mean["$b^$"], model.posterior().stddev["$b^$"]
    bar = ax.collections[0].get_segments()[0]
    assert_allclose(bar[:, 0], [mean - 2 * stddev, mean + 2 * stddev])


def test_refusals_leave_no_figure():
    mix, trace = run()
    for subject, options, message in [
        (trace, {"kind": "budgets"}, "one of weights, forecasts, losses"),
        (trace, {"problem": 1}, "from 0 to 0"),
        (trace, {"top": 0}, "at least 1"),
        (trace, {"names": ["one"]}, "there are 1, not 3"),
        (bregot.Aggregator(3).replay(TABLE), {"kind": "weights"}, "weights=True"),
        (bregot.Aggregator(3).replay(TABLE[:0]), {}, "no rounds"),
        (mix, {"kind": "budgets"}, "criteria"),
        (bregot.Aggregator(3), {}, "not learned"),
    ]:
        with pytest.raises(ValueError, match=message):
            plot(subject, **options)
    with pytest.raises(TypeError, match="not DataFrame"):
        plot(TABLE)
    assert not plt.get_fignums()
