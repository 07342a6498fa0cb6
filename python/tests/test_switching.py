"""Coupled draws. The C++ tests check their law."""

import itertools
import pickle
import re
from pathlib import Path

import bregot
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

NAMES = ["a", "b", "c"]
TABLE = np.array([[0, 1, 7], [2, 0, 3], [5, 4, 0]], float)  # [to, from]
LOSSES = np.random.default_rng(0).random((200, 3))
RULE = bregot.FixedShare(rate=3, share=0.2)


def test_a_labelled_table_is_matched_by_name_and_charged_from_column_to_row():
    table = pd.DataFrame(TABLE, NAMES, NAMES).loc[["c", "a", "b"], ["b", "c", "a"]]
    mix = bregot.Aggregator(NAMES, RULE, switching=table)
    draws, account = mix.replay(LOSSES, draws=True).draws, mix.account()
    assert account.switches == np.count_nonzero(np.diff(draws)) > 10
    assert account.switching_cost == sum(TABLE[to, last] for last, to in itertools.pairwise(draws))
    assert account.drawn_loss == pytest.approx(LOSSES[np.arange(200), draws].sum())
    assert bregot.Aggregator(3).account().switches is None


def test_rounds_and_pickles_draw_as_a_replay_does():
    options = {"criteria": [1, 5, 2], "switching": "absolute", "seed": 9}
    whole, mix = bregot.Aggregator(3, RULE, **options), bregot.Aggregator(3, RULE, **options)
    draws = []
    for round_, losses in enumerate(LOSSES):
        if round_ % 50 == 1:
            mix = pickle.loads(pickle.dumps(mix))
        draws.append(mix.draw())
        mix.update(losses)
    assert_array_equal(draws, whole.replay(LOSSES, draws=True).draws)
    assert mix.account() == whole.account()


@pytest.mark.parametrize("kind", [bregot.Aggregator, bregot.SeriesBatch])
def test_new_learners_need_the_larger_cost(kind):
    mix = kind(NAMES[:2], RULE, switching=TABLE[:2, :2])
    first = mix.replay(LOSSES[:100, :2], draws=True).draws
    with pytest.raises(ValueError, match=r"switching: .* all 3 learners"):
        mix.add_learners(["c"])
    mix.add_learners(["c"], switching=TABLE)
    mix = pickle.loads(pickle.dumps(mix))
    draws = np.r_[first, mix.replay(LOSSES[100:], draws=True).draws]
    assert 2 in draws
    (account,) = mix.accounts().values() if kind is bregot.SeriesBatch else mix.accounts()
    assert account.switching_cost == TABLE[draws[1:], draws[:-1]].sum()


def test_refusals():
    with pytest.raises(ValueError, match="needs the option criteria"):
        bregot.Aggregator(3, switching="absolute")
    with pytest.raises(ValueError, match="Router"):
        bregot.Aggregator(3, switching=TABLE, bandit=True)
    with pytest.raises(AttributeError, match="is an option"):
        bregot.Aggregator(3).switching = TABLE


def test_the_example_in_the_manual(capsys):
    manual = (Path(__file__).parents[2] / "docs/switching.md").read_text()
    code, output = re.search(r"```python\n(.*?)```\s*```\n(.*?)```", manual, re.S).groups()
    exec(code, {})
    assert capsys.readouterr().out == output
