#include <limits>

#include "tests/models/learners/fixture.hpp"
#include "tests/support/refusal.hpp"

namespace learners {
namespace {

using bregot::Cause;
using bregot::DataError;
using bregot::Ensemble;
using bregot::LearnerSet;
using harness::refused;

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double inf = std::numeric_limits<double>::infinity();

#define EXPECT_REFUSED(call, ...) EXPECT_TRUE(refused([&] { return call; }, {__VA_ARGS__}))
#define EXPECT_BAD_DATA(call, ...) \
  EXPECT_TRUE(refused<DataError>([&] { return call; }, {__VA_ARGS__}))

using BadLearnerInput = Fixture;

TEST_P(BadLearnerInput, BadModelsAreRefusedByName) {
  in_precision([&]<class Real>(Real) {
    using Set = LearnerSet<Real>;
    using Indices = std::vector<Index>;
    using Values = std::vector<Real>;
    const bregot::Context& on = context();
    Store<Real> put(on, true);
    const Numbers six(6, 1);
    EXPECT_REFUSED(Set::linear(on, {put(six)}), "coefficients", "[learners, features]");
    EXPECT_REFUSED(Set::linear(on, {put(six, {0, 2})}), "learners", "not 0");
    EXPECT_REFUSED(Set::linear(on, {put(six, {3, 2}), put(six)}), "intercepts", "[6]", "[3]");
    EXPECT_REFUSED(Set::multiclass(on, {put(six, {3, 1, 2})}), "2 classes");
    EXPECT_REFUSED(Set::multiclass(on, {put(six, {3, 2, 1}), put(six, {3, 1})}), "intercepts");

    Models bad = models(Kind::multiclass, 700, 2);
    bad.coefficients[(600 * 3 + 2) * 2 + 1] = inf;
    bad.coefficients.back() = nan;
    EXPECT_REFUSED(make_set<Real>(on, bad, true), "inf of learner 600, class 2, feature 1");
    bad.intercepts[5 * 3 + 1] = nan;
    EXPECT_REFUSED(make_set<Real>(on, bad), "intercepts", "learner 5, class 1 is not finite");

    EXPECT_REFUSED(Set::stumps(on, {2, Indices{0, 2}, Values{0, 0}}), "learner 1", "feature 2");
    EXPECT_REFUSED(Set::stumps(on, {2, Indices{0, 1}, Values{0}}), "thresholds", "[2]");
    EXPECT_REFUSED(Set::stumps(on, {2, Indices{0, 1}, put(Numbers{0, inf})}), "inf of learner 1");
    EXPECT_REFUSED(Set::stumps(on, {}), "indices", "missing");
    const Values two{1, 1};
    EXPECT_REFUSED(Set::sparse(on, {2, Indices{1, 2}, Indices{0, 1}, two}), "first must be 0");
    EXPECT_REFUSED(Set::sparse(on, {2, Indices{0, 3, 2}, Indices{0, 1}, two}), "learner 1 starts");
    EXPECT_REFUSED(Set::sparse(on, {2, Indices{0, 3}, Indices{0, 1}, two}), "indices", "[3]");
    EXPECT_REFUSED(Set::sparse(on, {2, Indices{0, 2}, Indices{1, 1}, two}), "feature 1 twice");
    EXPECT_REFUSED(Set::sparse(on, {2, Indices{0, 2}, Indices{0, -1}, two}), "feature -1");
    EXPECT_REFUSED(Set::sparse(on, {2, Indices{0, 2}, Indices{0, 1}, put(Numbers{1, inf})}),
                   "inf of learner 0, feature 1");

    EXPECT_REFUSED(Set::draws(on, {.learners = 3}), "features", "not 0");
    EXPECT_REFUSED(Set::draws(on, {.learners = 3, .features = 1, .classes = 1}), "classes");
    EXPECT_REFUSED(Set::draws(on, {.learners = 3, .features = 1, .scale = 0}), "scale", "not 0");
    EXPECT_REFUSED(Set::draws(on, {.learners = 3, .features = 2, .centre = {1}}), "2 parameters");
    EXPECT_REFUSED(Set::draws(on, {.learners = 3, .features = 1, .centre = {inf}}), "centre");
    EXPECT_REFUSED(Set::draws(on, {.learners = 99, .features = 1, .scale = 1.7e308}), "overflows");
    EXPECT_REFUSED(Set::draws(on, {.learners = Index{1} << 62, .features = 9}), "any memory");
  });
}

TEST_P(BadLearnerInput, BadCallsChangeNothing) {
  in_precision([&]<class Real>(Real) {
    Store<Real> put(context(), false);
    const auto stumps = make_set<Real>(context(), models(Kind::stumps, 4, 2));
    const auto classes = make_set<Real>(context(), models(Kind::multiclass, 4, 2));
    const Numbers ones(600, 1);
    const auto x = put(ones, {2});
    const auto table = put(ones, {300, 2});
    const auto y = put(ones, {300});
    Ensemble<Real> mix(stumps);
    EXPECT_REFUSED(mix.update(1), "features", "none were played");
    EXPECT_REFUSED(mix.update(put(ones, {3}), 1), "features", "[3]", "[2]");
    EXPECT_REFUSED(mix.update({.features = x}), "targets", "missing");
    EXPECT_REFUSED(mix.replay({table, put(ones, {299})}), "targets", "[299]", "[300]");
    EXPECT_REFUSED(mix.replay({table, y}, {.forecasts = put(ones, {299})}), "trace.forecasts");
    EXPECT_REFUSED(mix.quantiles(x, {0.5, 1.5}), "level 1.5");
    EXPECT_REFUSED(mix.quantiles(x, Numbers(129, 0.5)), "128", "129");
    EXPECT_REFUSED(mix.probabilities(x), "only multiclass");
    EXPECT_REFUSED(mix.posterior_mean(), "stumps");
    EXPECT_REFUSED(stumps.parameters(0), "stumps");
    EXPECT_REFUSED(stumps.evaluate(table, put(ones, {4})), "forecasts", "[300, 4]");
    EXPECT_EQ(mix.aggregator().account().rounds, 0);
    static_cast<void>(mix.forecast(x));
    mix.update(1);
    EXPECT_REFUSED(mix.update(1), "none were played");

    EXPECT_REFUSED(Ensemble<Real>(classes, {}, {.loss = bregot::hinge_loss()}), "log loss",
                   "hinge");
    Ensemble<Real> classifier(classes);
    EXPECT_REFUSED(classifier.forecast(x), "probabilities");
    EXPECT_REFUSED(classifier.quantiles(x, {0.5}), "probabilities");
    EXPECT_REFUSED(classifier.replay({table, y}, {.forecasts = y}), "multiclass");
    EXPECT_REFUSED(classes.parameters(4), "no learner 4");
  });
}

TEST_P(BadLearnerInput, ABadFeatureSkipsItsRoundAndIsNamed) {
  constexpr Index rounds = 10;
  constexpr Index d = 3;
  Models constant = models(Kind::sparse, 5, d);  // It reads no feature, and must still notice.
  std::ranges::fill(constant.coefficients, 0);
  for (const Models& set : {models(Kind::linear, 5, d, Link::logistic, false),
                            models(Kind::linear, 5, d, Link::exp), models(Kind::linear, 5, d),
                            models(Kind::multiclass, 5, d), models(Kind::stumps, 5, d), constant}) {
    Numbers x = normal(rounds * d);
    const Numbers y = labels(rounds);
    x[8 * d + 1] = -inf;
    x[9 * d] = nan;
    in_precision([&]<class Real>(Real) {
      Store<Real> put(context(), true);
      const auto made = make_set<Real>(context(), set);
      Ensemble<Real> clean(made, {}, {.batch = 2});
      clean.replay({put(x, {8, d}), put(y, {8})});
      Ensemble<Real> mix(made, {}, {.batch = 2, .on_bad_data = bregot::OnBadData::record});
      mix.replay({put(x, {rounds, d}), put(y)});
      EXPECT_EQ(numbers(mix.aggregator().weights()), numbers(clean.aggregator().weights()));
      const auto statuses = mix.aggregator().statuses();
      ASSERT_EQ(statuses.size(), 2);
      EXPECT_EQ(statuses[1].cause, Cause::feature);
      EXPECT_EQ(statuses[1].count, 2);
      EXPECT_EQ(statuses[1].message(),
                "round 8, problem 1, feature 1 (counting from 0): the feature is -inf, which is "
                "not finite");

      const auto bad = put(Numbers{0, 0, inf});
      const auto play = [&](Ensemble<Real>& one) {
        return numbers(set.classes > 1 ? one.probabilities(bad) : one.quantiles(bad, {0.5}));
      };
      EXPECT_TRUE(std::isnan(play(mix).back()));
      EXPECT_BAD_DATA(play(clean), "round 8", "feature 2", "inf");
      clean.update(1);
      EXPECT_BAD_DATA(clean.aggregator().check(), "round 8", "feature 2");
      EXPECT_EQ(clean.aggregator().account().skipped_rounds, 1);

      const auto features = put(x, {rounds, d});
      const auto table =
          put(Numbers(rounds * 5 * set.classes),
              set.classes > 1 ? bregot::Layout{rounds, 5, 3} : bregot::Layout{rounds, 5});
      EXPECT_BAD_DATA(made.evaluate(features, table), "round 8", "feature 1", "first of 2");
      EXPECT_TRUE(std::isfinite(put.last()[set.classes * 5 * 8 - 1]));
      EXPECT_TRUE(std::isnan(put.last()[set.classes * 5 * 8]));
    });
  }
}

TEST_P(BadLearnerInput, BadTargetsAndOverflowsAreNamed) {
  in_precision([&]<class Real>(Real) {
    Store<Real> put(context(), false);
    const auto x = put(Numbers{1, 1});
    Ensemble<Real> classifier(make_set<Real>(context(), models(Kind::multiclass, 4, 2)));
    for (const double label : {3.0, -1.0, 0.5, 1e30, nan}) {
      classifier.update(x, static_cast<Real>(label));
      EXPECT_BAD_DATA(classifier.aggregator().check(), "not the index of a class");
    }
    EXPECT_EQ(numbers(classifier.aggregator().weights()), Numbers(4, 0.25));

    // With a trace on the host, the error still waits for the last tile.
    Numbers y = labels(300);
    y[3] = 7;
    Numbers features = normal(600);
    features[560] = nan;  // In the second tile.
    EXPECT_BAD_DATA(classifier.replay({put(features, {300, 2}), put(y)}, {.mixture_loss = put(y)}),
                    "round 8,", "target is 7", "first of 2");
    EXPECT_EQ(classifier.aggregator().account().rounds, 305);

    const auto steep = LearnerSet<Real>::linear(
        context(), {put(Numbers{0, 0, 1, 0, 400, 400}, {3, 2}), {}, Link::exp});
    Ensemble<Real> mix(steep, {}, {.loss = bregot::hinge_loss()});
    EXPECT_BAD_DATA(mix.forecast(x).item(), "learner 2", "forecast overflows");
    mix.update(put(Numbers{0, 0}), 0);
    EXPECT_BAD_DATA(mix.aggregator().check(), "needs -1 or 1");
  });
}

TEST_P(BadLearnerInput, TooLargeASetGivesItsSizeAndLeavesTheContextUsable) {
  in_precision([&]<class Real>(Real) {
    constexpr Index p = Index{1056} << 30;  // Whole panels on either device.
    const auto make = [&](Index learners) {
      return LearnerSet<Real>::draws(context(), {.learners = learners, .features = 512});
    };
    EXPECT_TRUE(refused<bregot::MemoryError>([&] { return make(p); },
                                             {std::to_string(p * 512 * sizeof(Real))}));
    EXPECT_NEAR(Ensemble<Real>(make(4), bregot::Leader{}).effective_sample_size().item(), 4,
                4 * epsilon());
  });
}

INSTANTIATE_TEST_SUITE_P(, BadLearnerInput, testing::ValuesIn(targets()), harness::name_of);

}  // namespace
}  // namespace learners
