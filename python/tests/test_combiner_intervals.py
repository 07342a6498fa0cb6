"""A `Combiner`'s intervals and calibrated quantiles, in each layout and kind of frame."""

import pickle

import bregot
import numpy as np
import pytest
from long_tables import (
    MODELS,
    backtest,
    combined,
    each_kind,
    hub,
    lists_of,
    outcomes,
    pd,
    week,
    where,
)

pytestmark = pytest.mark.filterwarnings("error")
KEYS = ["cutoff", "unique_id", "ds"]


def floats(frame, name):
    return np.array(lists_of(frame)[name], float)


def wide_output(interval):
    return combined(pd.DataFrame(backtest()), interval=interval)[1].sort_values(KEYS)


@each_kind
def test_a_wide_frame_gets_nixtlas_columns(make):
    job, out = combined(make(backtest()), interval=[0.975, 0.8])
    ends = ["bregot-lo-97.5", "bregot-lo-80", "bregot-hi-80", "bregot-hi-97.5"]
    assert list(lists_of(out))[-5:] == ["bregot", *ends]
    assert job.options["interval"] == [0.8, 0.975]
    y, lower, upper = (floats(out, name) for name in ("y", *ends[1:3]))
    given = pd.DataFrame(backtest())
    known = given["cutoff"] - week(0) >= given["ds"] - given["cutoff"]
    assert np.array_equal(~np.isnan(lower), known)
    row = job.scores().rows()[0]
    beyond = np.maximum(np.maximum(lower - y, y - upper), 0)[known]
    assert row["coverage_80"] == np.mean(beyond == 0)
    assert row["width_80"] == pytest.approx(np.nanmean(upper - lower))
    assert row["interval_score_80"] == pytest.approx(row["width_80"] + 10 * beyond.mean())
    assert [its.percent for its in job.scores().by_horizon[1].coverage] == [80, 97.5]
    assert "Interval score at 97.5%" in job.report()


def test_the_models_own_intervals_are_passed_over():
    frame = pd.DataFrame(backtest())
    own = frame.assign(**{"good-lo-80": frame["good"] - 1, "good-hi-80": frame["good"] + 1})
    own["good-median"] = 0.5
    job, out = combined(own, interval=0.9)
    assert any("2 columns of quantiles" in note for note in job.notes)
    assert out.drop(columns=own.columns[-3:]).equals(combined(frame, interval=0.9)[1])
    with pytest.raises(ValueError, match="only quantiles; the option 'calibrate'"):
        combined(own.drop(columns=[*MODELS, "good-median"]), interval=0.9)


@each_kind
@pytest.mark.parametrize(
    ("interval", "names"),
    [(0.8, ["lower", "upper"]), ([0.8, 0.9], ["lower@0.8", "upper@0.8", "lower@0.9", "upper@0.9"])],
)
def test_a_column_of_models_gets_lower_and_upper(make, interval, names):
    long = pd.DataFrame(backtest()).melt([*KEYS, "y"], var_name="model").to_dict("list")
    out, wide = combined(make(long), interval=interval)[1], wide_output(interval)
    assert list(lists_of(out)) == [*long, *names]
    for name, same in (("value", "bregot"), (names[0], "bregot-lo-80"), (names[1], "bregot-hi-80")):
        np.testing.assert_array_equal(floats(out, name), wide[same])


@each_kind
@pytest.mark.parametrize(("kind", "level"), [("median", None), ("mean", "NA"), ("quantile", 0.5)])
def test_a_hub_gets_rows_of_quantiles(make, kind, level):
    points = where(hub(), "output_type_id", lambda its: its == 0.5)
    rows = len(points["value"])
    points |= {"output_type": [kind] * rows, "output_type_id": [level] * rows}
    points["team"] = points["model_id"]
    out = combined(make(points), make(outcomes()), interval=0.9, output_type=kind)[1]
    found = pd.DataFrame(lists_of(out))
    assert list(found) == list(points)
    assert set(found["output_type"]) == {"quantile"}
    assert found["team"].isna().all()
    last = found[found["reference_date"] == week(5)]
    assert last["output_type_id"].tolist() == [0.05, 0.5, 0.95] * 6
    assert (np.diff(last["value"].to_numpy().reshape(-1, 3)) > 0).all()


def test_calibrated_quantiles_go_on_after_a_pickle():
    frame, observed = pd.DataFrame(hub()), pd.DataFrame(outcomes())
    whole = combined(frame, observed, calibrate=True)[1]
    assert not whole.equals(combined(frame, observed)[1])
    job = combined(frame[frame["reference_date"] < week(4)], observed, calibrate=True)[0]
    job = pickle.loads(pickle.dumps(job))
    assert job.combine(frame).equals(whole)
    assert repr(job) == "Combiner(calibrate=True)"


def test_wrong_options(tmp_path):
    with pytest.raises(ValueError, match=r"as 0\.9 does for 90%, not 90"):
        bregot.Combiner(interval=90)
    with pytest.raises(TypeError, match="calibrate"):
        bregot.Combiner(calibrate="off")
    combined(pd.DataFrame(backtest()))[0].save(tmp_path / "state")
    with pytest.raises(ValueError, match=r"'interval' is 0\.9, but the state has none"):
        bregot.Combiner.load(tmp_path / "state", interval=0.9)
