"""The grid on which `tracking` tunes its α and its rate."""

import pathlib

import bregot
import numpy as np
import pytest

CRITERIA = np.geomspace(0.1, 200, 40)


def drifting(spells):
    """0/1 losses of learners that err half the time, but for one in each spell."""
    random = np.random.default_rng(spells)
    errors = np.full((spells, 1200 // spells, 40), 0.5)
    errors[range(spells), :, [12, 15, 11][:spells]] = 0.05
    return (random.random(errors.shape) < errors).reshape(-1, 40).astype(float)


def error(rule, losses):
    return bregot.Aggregator(40, rule).replay(losses).mixture_loss.mean()


@pytest.mark.parametrize("spells", [1, 3])
@pytest.mark.parametrize("kind", ["absolute", "squared"])
def test_it_keeps_up_with_fixed_share_on_uneven_criteria(kind, spells):
    losses = drifting(spells)
    tracking = bregot.Tracking(bregot.Cost(kind, CRITERIA))
    assert error(tracking, losses) < error("fixed-share", losses) + 0.03


def test_neither_the_order_nor_the_unit_nor_the_form_of_the_cost_matters():
    losses, order = drifting(3), np.random.default_rng(0).permutation(40)
    expected = error(bregot.Tracking(bregot.Cost("absolute", CRITERIA)), losses)
    moved = 1000 * CRITERIA[order]
    for cost in (bregot.Cost("absolute", moved), abs(moved[:, None] - moved)):
        assert error(bregot.Tracking(cost), losses[:, order]) == pytest.approx(expected, rel=1e-6)


def test_a_checkpoint_without_a_grid_goes_on_with_the_one_that_it_began_with(tmp_path):
    # Release 0.1.0 saved it after 20 of these rounds, and had these weights after all 40.
    losses = np.sin(np.arange(120.0).reshape(40, 3) ** 2) + np.array([0, 0.1, 0.2])
    expected = [0.42787111510318854, 0.31150552022190503, 0.26062336467490654]
    mix = bregot.Aggregator.load(pathlib.Path(__file__).with_name("tracking-without-grid.bregot"))
    mix.replay(losses[20:30])
    mix.save(tmp_path / "s")
    mix = bregot.Aggregator.load(tmp_path / "s")
    mix.replay(losses[30:])
    assert mix.weights() == pytest.approx(expected, rel=1e-9)
