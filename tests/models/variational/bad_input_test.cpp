#include "tests/models/variational/fixture.hpp"
#include "tests/support/refusal.hpp"

namespace variational {
namespace {

using bregot::Cause;
using bregot::Steps;
using harness::refused;

TEST_P(Variational, ABadRowIsSkippedAndChangesNothing) {
  struct Case {
    const char* loss;
    double feature;
    double target;
    Cause cause;
    Index culprit;
  };
  const double huge = GetParam().single ? 3e38 : 1e308;
  for (const bool standardize : {true, false}) {
    for (const auto& [loss, feature, target, cause, culprit] :
         {Case{"square", NAN, 1, Cause::feature, 2}, Case{"hinge", -HUGE_VAL, 1, Cause::feature, 2},
          Case{"absolute", 1, NAN, Cause::target, -1}, Case{"logistic", 1, 2, Cause::label, -1},
          Case{"hinge", 1, 0, Cause::label, -1}, Case{"square", 1, huge, Cause::step, -1}}) {
      Data clean = data_for(loss, 4, 3);
      clean.y[0] = -1;
      Data dirty = clean;
      dirty.x.insert(dirty.x.begin() + 6, {1, 1, feature});
      dirty.y.insert(dirty.y.begin() + 2, target);
      const Options options{.loss = bregot::Loss::parse(loss), .standardize = standardize};
      const Fit found = fit(dirty, every_rule({}), options);
      expect_alike(found, fit(clean, every_rule({}), options), 0);
      ASSERT_EQ(found.statuses.size(), 5);
      EXPECT_EQ(found.statuses[4].cause, cause);
      EXPECT_EQ(found.statuses[4].learner, culprit);
      EXPECT_EQ(found.statuses[4].round, 2);
      EXPECT_EQ(found.accounts[4].skipped_rounds, 1);
      EXPECT_TRUE(std::isnan(found.means[10]));
    }
  }
}

TEST_P(Variational, ARateThatDivergesLeavesNoNan) {
  const Data data = data_for("square", 60, 8, 100);
  Rules rules = every_rule(1e6, 100);
  rules.push_back({Update::sva, 1e6, 100, 0, bregot::Constraint::ball(1e6)});
  const Fit found = fit(data, rules, raw("square"));
  ASSERT_FALSE(found.statuses.empty());
  for (const bregot::Status& status : found.statuses) EXPECT_EQ(status.cause, Cause::step);
  for (std::size_t b = 0; b < rules.size(); ++b) {
    for (std::size_t k = 0; k < 8; ++k) {
      EXPECT_TRUE(std::isfinite(found.posteriors[b].mean[k]));
      EXPECT_TRUE(b < 2 ? found.posteriors[b].stddev[k] >= 0 : found.posteriors[b].stddev[k] > 0);
    }
  }
}

TEST_P(Variational, ABadSparseRowIsNamed) {
  struct Case {
    std::vector<Index> offsets;
    std::vector<Index> indices;
    const char* reason;
  };
  const std::vector<Case> cases{
      {{0, 2}, {3, 3, 4}, "the index 3 of"},   {{1, 3}, {0, 1, 5}, "the index 5 of"},
      {{0, 1}, {-1, 1, 2}, "the index -1 of"}, {{0, 3}, {0, 1, 2}, "has 3 entries"},
      {{2, 1}, {0, 1, 2}, "offsets"},          {{2, 4}, {0, 1, 2}, "offsets"}};
  in_precision([&]<class Real>(Real) {
    bregot::VariationalLinear<Real> learner(context(), 5, {},
                                            {.standardize = false, .sparse_entries = 2});
    const std::vector<Real> values{1, 2, 3};
    const std::vector<Real> target{1};
    for (const auto& [offsets, indices, reason] : cases) {
      learner.update({.targets = target, .sparse = {offsets, indices, values}});
      EXPECT_NE(learner.statuses().at(0).reason().find(reason), std::string::npos) << reason;
      learner.clear_statuses();
    }
    EXPECT_EQ(learner.posterior().mean, Numbers(5));
  });
}

TEST(VariationalArguments, APosteriorBeyondADoubleIsRefused) {
  bregot::VariationalLinear<double> learner(bregot::Context::cpu(), 1);
  learner.update(Numbers{1e-250}, 1);
  learner.update(Numbers{2e-250}, 1e100);
  EXPECT_TRUE(refused([&] { return learner.posterior(); }, {"overflows"}));
}

TEST(VariationalArguments, BadSettingsAreNamed) {
  const auto cpu = bregot::Context::cpu();
  const auto make = [&](const bregot::VariationalRule& rule, const Options& options = {},
                        Index features = 2) {
    return bregot::VariationalLinear<float>(cpu, features, rule, options);
  };
  EXPECT_TRUE(refused([&] { return bregot::parse_update("sgd"); }, {"oga-el"}));
  EXPECT_TRUE(refused([&] { return Steps(0); }, {"rate"}));
  EXPECT_TRUE(refused([&] { return Steps::decaying(1, NAN); }, {"delay"}));
  EXPECT_TRUE(refused([&] { return bregot::Constraint::box(1, 2); }, {"prior's mean"}));
  EXPECT_TRUE(refused([&] { return make({}, {}, 0); }, {"dimension"}));
  EXPECT_TRUE(refused([&] { return make({.steps = 1e30}); }, {"rate"}));
  EXPECT_TRUE(refused([&] { return make({.prior_scale = 0}); }, {"prior_scale"}));
  EXPECT_TRUE(refused([&] { return make({.forget = 1}); }, {"forget"}));
  EXPECT_TRUE(refused([&] { return make({.update = Update::svb, .forget = 0.5}); }, {"only ngvi"}));
  EXPECT_TRUE(
      refused([&] { return make({.steps = Steps::strongly_convex(1)}); }, {"only for svb"}));
  EXPECT_TRUE(refused([&] { return make({.positive = 2}); }, {"labels"}));
  EXPECT_TRUE(refused([&] { return make({}, {.loss = bregot::pinball_loss(0.5)}); }, {"pinball"}));
  EXPECT_TRUE(
      refused([&] { return make({Update::sva}, {.full_covariance = true}); }, {"full covariance"}));
  EXPECT_TRUE(refused([&] { return make({}, {.allow_missing = true, .sparse_entries = 1}); },
                      {"allow_missing"}));
  EXPECT_TRUE(refused(
      [&] {
        return bregot::VariationalLinear<float>::batched(cpu, 2, every_rule({}), {.batch = 3});
      },
      {"rules"}));
  EXPECT_TRUE(refused([&] { return bregot::VariationalModel<float>(cpu, 2, {}, {.centre = {1}}); },
                      {"centre"}));

  auto learner = make({});
  const std::vector<float> three(3);
  EXPECT_TRUE(refused([&] { return learner.update(three, 1); }, {"[features] = [2]"}));
  EXPECT_TRUE(
      refused([&] { return learner.update({.features = {three.data(), {2}}}); }, {"targets"}));
  EXPECT_TRUE(
      refused([&] { return learner.update({.sparse = {.values = three}}); }, {"sparse_entries"}));
  EXPECT_TRUE(refused([&] { return learner.posterior(1); }, {"no problem 1"}));
  EXPECT_EQ(learner.account().rounds, 0);
}

}  // namespace
}  // namespace variational
