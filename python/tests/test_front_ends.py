"""Every rule with every option and pair of options, through C++, the command and Python."""

import itertools
import json
import os
import re
import subprocess
from pathlib import Path

import bregot
import numpy as np
import pandas as pd
import pytest
from bregot import _core, _rules
from numpy.testing import assert_allclose

PROGRAMS = Path(os.environ.get("BREGOT_PROGRAMS", ""))
pytestmark = pytest.mark.skipif(
    not (PROGRAMS / "bregot_replay_cases").exists(), reason="needs the build's programs"
)

NAMES = ["a", "b", "c", "d", "e"]
RANDOM = np.random.default_rng(1)
X, Y = RANDOM.integers(1, 64, (12, 5)) / 64, RANDOM.integers(1, 64, 12) / 64
GAPS = X.copy()
GAPS[[1, 4, 4, 9], [2, 1, 3, 4]] = np.nan
AWAKE = np.where(RANDOM.random(X.shape) < 0.3, 0.5, 1)
AWAKE[[2, 7], [1, 3]] = 0
CRITERIA, PRIOR = [1, 2, 3, 4, 5], [3, 1, 2, 1, 1]

OPTIONS = [
    {"loss": None},
    {"loss": "absolute"},
    {"loss": None, "levels": [0.25, 0.75]},
    {"calibrate": False},
    {"calibrate": True},
    {"interval": [0.5, 0.9]},
    {"debias": True},
    {"gradient": False},
    {"gradient": True},
    {"divergence": "hellinger"},
    {"rate": 0.5},
    {"correction": "quadratic"},
    {"correction": "none"},
    {"share": 0},
    {"penalty": 2},
    {"forget": 0.1},
    {"alpha": 0.5},
    {"trim": 0.4},
    {"cost": "absolute", "criteria": CRITERIA},
    {"prior": PRIOR},
    {"criteria": CRITERIA},
    {"budget": 2.5, "criteria": CRITERIA},
    {"bandit": True, "seed": 7},
    {"switching": "squared", "criteria": CRITERIA},
    {"delay": 2},
    {"block": 3},
    {"values": GAPS},
    {"awake": AWAKE},
    {"single": True},
]
SETTINGS = {name for settings in _core.rule_table().values() for name in settings} - {"solver"}
LOSSES = ["quantile_loss", "forecast_loss", "mixture_loss"]  # The first that a run has counts.
SWITCHING = ["switches", "switching_cost", "planned_switching_cost", "drawn_loss"]
FLAGS = {
    "bandit": "--feedback bandit",
    "criteria": "--criterion",
    "levels": "--quantiles",
    "penalty": "--ridge",
}


def cases(rule):
    takes = _core.rule_table()[rule]
    for one, other in itertools.combinations_with_replacement([{}, *OPTIONS], 2):
        if one is not other and one.keys() & other.keys() - {"criteria"}:
            continue
        case = {"loss": "square", "values": X} | one | other
        if "cost" in takes:
            case |= {"cost": "absolute", "criteria": CRITERIA}
        if "bandit" in case:
            # The command has defaults of its own for a bandit, so they are spelled out. It also
            # draws and learns in one step, so there alone NaN can stand for a wakefulness of 0.
            defaults = {"divergence": "tsallis:0.5", "correction": "none"}
            case = {key: value for key, value in defaults.items() if key in takes} | case
            if case["values"] is GAPS:
                case["awake"] = ~np.isnan(GAPS) * 1.0
        if case["loss"] or "levels" in case:
            case["targets"] = Y
        yield {key: value for key, value in case.items() if value is not None}


def listed(value):
    return value if isinstance(value, str) else ",".join(map(str, np.ravel(value) * 1))


def in_cpp(rule, all_cases):
    lines = (
        " ".join([rule, "learners=5", *(f"{key}={listed(value)}" for key, value in case.items())])
        for case in all_cases
    )
    answers = subprocess.check_output(
        [PROGRAMS / "bregot_replay_cases"], input="\n".join(lines), text=True
    )
    return [
        line.removeprefix("refused: ")
        if line.startswith("refused")
        else np.array(line.split(), float)
        for line in answers.splitlines()
    ]


def in_python(rule, case):
    kind = _rules._RULES[rule]
    settings = {key: case[key] for key in case.keys() & SETTINGS}
    if "correction" not in _core.rule_table()[rule] and case.get("correction") == "none":
        del settings["correction"]  # Its class has no such field to leave at none.
    apart = SETTINGS | {"values", "targets", "awake", "single"}
    options = {key: case[key] for key in case.keys() - apart}
    try:
        dtype = "float32" if "single" in case else "float64"
        mix = bregot.Aggregator(5, kind(**settings), **options, dtype=dtype)
        mix.replay(case["values"], case.get("targets"), awake=case.get("awake"))
    except (ValueError, TypeError) as error:
        return error
    totals = ([getattr(account, key) for key in LOSSES] for account in mix.accounts())
    losses = [next(loss for loss in each if loss is not None) for each in totals]
    intervals = [(one.coverage, one.mean_score) for one in mix.account().intervals or ()]
    draws = [getattr(mix.account(), key) for key in SWITCHING if "switching" in case]
    return np.concatenate([losses, np.ravel(intervals), draws, np.ravel(mix.weights())])


def in_command(rule, case, folder):
    def saved(name, table, header):
        np.savetxt(folder / name, table, "%.17g", ",", header=",".join(header), comments="")
        return name

    words = ["run", "--rule", rule, "--json", "--threads", "1"]
    if "targets" in case:
        words += [saved("t.csv", np.c_[case["values"], Y], [*NAMES, "y"]), "--target", "y"]
    else:
        words += [saved("t.csv", case["values"], NAMES)]
    if "criteria" in case or "prior" in case:
        words += ["--learners", "learners.csv"]
    spelled = {
        "awake": lambda table: ["--awake", saved("awake.csv", table, NAMES)],
        "bandit": lambda _: ["--feedback", "bandit"],
        "calibrate": lambda on: ["--calibrate", "on" if on else "off"],
        "debias": lambda _: ["--debias"],
        "criteria": lambda _: ["--criterion", "joules"],
        "gradient": lambda on: ["--gradient", "on" if on else "off"],
        "prior": lambda _: ["--prior", "column:trust"],
        "single": lambda _: ["--precision", "f32"],
    }
    for key in case.keys() - {"values", "targets"}:
        value = case[key]
        words += (
            spelled[key](value) if key in spelled else [FLAGS.get(key, f"--{key}"), listed(value)]
        )
    done = subprocess.run([PROGRAMS / "bregot", *words], cwd=folder, text=True, capture_output=True)
    if done.returncode != 0:
        assert done.returncode == 2, done.stderr
        return done.stderr
    result = json.loads(done.stdout)
    loss = next(result[key] for key in LOSSES if key in result)
    intervals = [(one["coverage"], one["mean_score"]) for one in result.get("intervals", ())]
    draws = [result[key] for key in SWITCHING if "switching" in case]
    return np.concatenate([np.ravel(loss), np.ravel(intervals), draws, np.ravel(result["weights"])])


def test_the_options_cover_every_setting():
    assert {key for option in OPTIONS for key in option} >= SETTINGS


@pytest.mark.parametrize("rule", _core.rule_table())
def test_the_same_result_or_the_same_refusal(rule, tmp_path):
    rows = (",".join(map(str, row)) for row in zip(NAMES, CRITERIA, PRIOR, strict=True))
    (tmp_path / "learners.csv").write_text("\n".join(["name,joules,trust", *rows]))
    all_cases, ran = list(cases(rule)), 0
    for case, cpp in zip(all_cases, in_cpp(rule, all_cases), strict=True):
        python, command = in_python(rule, case), in_command(rule, case, tmp_path)
        said = f"{sorted(case)}: C++ {cpp}; Python {python}; the command {command}"
        if not isinstance(cpp, str):
            assert isinstance(python, np.ndarray) and isinstance(command, np.ndarray), said
            tolerance = 1e-5 if "single" in case else 1e-12
            assert_allclose(python, cpp, tolerance, tolerance, err_msg=said)
            assert_allclose(command, cpp, tolerance, tolerance, err_msg=said)
            ran += 1
            continue
        assert isinstance(python, Exception) and isinstance(command, str), said
        # A Python class refuses a setting that it lacks before the library sees it.
        assert str(python) == cpp or ("no effect" in cpp and isinstance(python, TypeError)), said
        reason = cpp.split(": ")[-1].replace("`cost`", "--cost NAME or --cost-matrix FILE")
        reason = re.sub(r"`(\w+)`", lambda word: FLAGS.get(word[1], f"--{word[1]}"), reason)
        gradient_on_losses = "targets" not in case and case.get("gradient")
        assert reason in command or (gradient_on_losses and "--gradient" in command), said
    assert ran >= 10


@pytest.mark.parametrize("late", [{}, {"delay": 2}, {"block": 3}], ids=str)
@pytest.mark.parametrize("rule", ["auto", "ridge", "median"])
def test_the_same_trace_where_targets_are_missing(rule, late, tmp_path):
    x = np.random.default_rng(2).normal(1, size=(60, 5))
    y = np.random.default_rng(3).normal(size=60)
    y[54:] = np.nan
    if not late:  # Those count rows, and so allow gaps only at the end.
        y[[20, 30, 31, 32]] = np.nan
    np.savetxt(tmp_path / "t.csv", np.c_[x, y], "%.17g", ",", header="a,b,c,d,e,y", comments="")

    def traced(*flags):
        words = ["run", "t.csv", "--target", "y", "--rule", rule, "--trace", "trace.csv", *flags]
        words += [f"--{key}={value}" for key, value in late.items()]
        subprocess.run([PROGRAMS / "bregot", *words], cwd=tmp_path, check=True, capture_output=True)
        return pd.read_csv(tmp_path / "trace.csv")

    mix = bregot.Aggregator(5, rule, loss="square", interval=[0.8, 0.95], debias=True, **late)
    trace, found = mix.replay(x, y), traced("--interval", "0.8,0.95", "--debias")
    assert_allclose(found["forecast"], trace.forecasts, 1e-12)
    assert_allclose(found["correction"], trace.corrections, 1e-12)
    assert_allclose(found[["lower@0.8", "lower@0.95"]], trace.lower, 1e-12)
    assert_allclose(found[["upper@0.8", "upper@0.95"]], trace.upper, 1e-12)
    if rule != "ridge":  # Which has only the square loss.
        quantiles = bregot.Aggregator(5, rule, levels=[0.1, 0.9], **late).replay(x, y).forecasts
        found = traced("--quantiles", "0.1,0.9")
        assert_allclose(found.filter(like="forecast").to_numpy().reshape(-1, 2), quantiles, 1e-12)
