"""An assignment to an option raises, and other attributes are the user's."""

import pickle

import bregot
import pytest

LEARNERS = bregot.LearnerSet.draws(3, 2)
OPTIONS = [
    (bregot.Aggregator(2), "budget rate rule loss prior delay forget criteria allow_missing batch"),
    (bregot.Aggregator(2), "interval debias calibrate"),
    (bregot.Ensemble(LEARNERS), "budget rate rule loss learners"),
    (bregot.SeriesBatch(2), "budget rate rule loss levels interval debias calibrate"),
    (bregot.VariationalLinear(2), "rule loss steps forget standardize"),
    (bregot.VariationalModel(2), "rule samples centre prior_scale"),
    (bregot.Normaliser(1, 2), "divergence reference method"),
    (bregot.Report(bregot.Aggregator(2)), "title runs"),
    (bregot.FitReport(bregot.VariationalLinear(2)), "title facts"),
    (LEARNERS, "link coefficients scale"),
    (bregot.LossSample([1, 2], 3), "delta prior"),
    (bregot.Cost("absolute", [1, 2]), "values kind"),
    (bregot.Context(), "threads stream"),
]


@pytest.mark.parametrize("subject, names", OPTIONS, ids=[type(one).__name__ for one, _ in OPTIONS])
def test_options_are_fixed(subject, names):
    for name in names.split():
        with pytest.raises(AttributeError, match=name):
            setattr(subject, name, 0.5)
    subject.owner = "me"
    assert subject.owner == "me"


def test_a_subclass_has_attributes_of_its_own():
    class Router(bregot.Aggregator):
        delay = None

        def __init__(self, region):
            super().__init__(2)
            self.region, self.delay = region, 3

    assert (Router("north").region, Router("north").delay) == ("north", 3)
    with pytest.raises(AttributeError, match="fixed when the Router is made"):
        Router("north").budget = 1


def test_a_stored_attribute_with_the_name_of_an_option_opens():
    mix = bregot.Aggregator(2)
    vars(mix)["budget"] = "mine"
    assert pickle.loads(pickle.dumps(mix)).budget == "mine"
