// Estimates from logs, against the tables that the logs were drawn from.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "traffic.hpp"

namespace bregot {
namespace {

struct Record {
  double bias = 0;
  double covered = 0;
  double width = 0;

  void add(const RouteEstimate& estimate, double truth, double runs) {
    if (!std::isnan(estimate.value)) bias += (estimate.value - truth) / runs;
    covered += (estimate.low <= truth && truth <= estimate.high ? 1 : 0) / runs;
    width += (estimate.high - estimate.low) / runs;
  }
};

/// Of the loss and the spend, over 300 logs of 600 requests.
std::pair<Record, Record> measure(const std::vector<double>& chances,
                                  const std::vector<double>& judged) {
  constexpr int runs = 300;
  Record loss;
  Record spend;
  for (std::uint64_t seed = 0; seed < runs; ++seed) {
    Traffic traffic(600, seed);
    const Decisions made(traffic, chances, judged);
    const RouteEvaluation found =
        evaluate_routing(traffic.models, made.log(), {.budgets = {2}, .trace = true});
    const RouteEvaluation::Budget& result = found.budgets.at(0);
    loss.add(result.loss, traffic.mean(traffic.losses, result.trace), runs);
    spend.add(result.spend, traffic.mean(traffic.costs, result.trace), runs);
  }
  return {loss, spend};
}

TEST(RouteLog, IntervalsCoverAtTheirLevel) {
  const auto [loss, spend] = measure(even_chances(), {1, 1, 1});
  EXPECT_NEAR(loss.bias, 0, 0.005);
  EXPECT_GT(loss.covered, 0.92);
  EXPECT_LT(loss.width, 0.13);
  EXPECT_NEAR(spend.bias, 0, 0.015);
  EXPECT_GT(spend.covered, 0.92);
  EXPECT_LT(spend.width, 0.35);
}

TEST(RouteLog, LossesThatOneModelMostlyLacksCauseNoBias) {
  const auto [loss, spend] = measure(even_chances(), {1, 0.2, 0.6});
  EXPECT_NEAR(loss.bias, 0, 0.01);
  EXPECT_GT(loss.covered, 0.92);
}

TEST(RouteLog, IntervalsCoverUnderHeavyWeights) {
  for (const double rare : {0.02, 0.003, 3e-5}) {
    const auto [loss, spend] = measure({1 - 2 * rare, rare, rare}, {1, 1, 1});
    EXPECT_GT(loss.covered, 0.92) << rare;
  }
}

TEST(RouteLog, WeightsCorrectAWrongRegression) {
  // The log ran "large" mostly on hard requests, and has no feature that says so.
  Traffic traffic(20'000, 1);
  Decisions made(traffic, even_chances());
  for (std::size_t row = 0; row < made.models.size(); ++row) {
    const bool hard = traffic.features[row] > 0.5;
    const double chance = hard ? 0.9 : 0.1;
    const bool large = traffic.uniform() < chance;
    made.models[row] = large ? 2 : 0;
    made.probabilities[row] = large ? chance : 1 - chance;
    made.losses[row] = hard ? 1 : 0;
  }
  RouteLog log = made.log();
  log.features = {};
  const RouteEvaluation found = evaluate_routing(traffic.models, log, {.budgets = {1}});
  EXPECT_NEAR(found.models[0].loss.value, 0.5, 0.03);
  EXPECT_NEAR(found.models[2].loss.value, 0.5, 0.03);
}

TEST(RouteLog, NoRowInformsItsOwnChoiceOrAnEarlierOne) {
  Traffic traffic(300, 2);
  Decisions made(traffic, even_chances());
  const RouteOptions options{.budgets = {1}, .trace = true};
  const auto chances = [&] {
    return evaluate_routing(traffic.models, made.log(), options).budgets[0].trace.probabilities;
  };
  const std::vector<double> before = chances();
  made.losses[200] = 1 - made.losses[200];
  made.costs[200] *= 3;
  made.models[200] = (made.models[200] + 1) % 3;
  const std::vector<double> after = chances();
  EXPECT_EQ((std::ranges::mismatch(before, after).in1 - before.begin()) / 3, 201);
}

TEST(RouteLog, AModelThatNeverRanGivesNoEstimate) {
  Traffic traffic(2000, 3);
  const Decisions made(traffic, {0.5, 0.5, 0});
  const RouteEvaluation found =
      evaluate_routing(traffic.models, made.log(), {.budgets = {0.3, 8}, .trace = true});
  EXPECT_EQ(found.budgets[0].warning, "");
  const RouteEvaluation::Budget& rich = found.budgets[1];
  EXPECT_TRUE(std::isnan(rich.loss.value));
  EXPECT_NEAR(rich.unsupported, rich.shares[2], 0.05);
  EXPECT_NE(rich.warning.find("none of 'large'"), std::string::npos) << rich.warning;
  EXPECT_LT(rich.loss.low, traffic.mean(traffic.losses, rich.trace));
  EXPECT_GT(rich.loss.high - rich.loss.low, 0.5);
  EXPECT_EQ(found.models[2].effective_rows, 0);
  EXPECT_NEAR(found.models[2].loss.low, 0, 1e-12);
  EXPECT_NEAR(found.models[2].loss.high, 1, 1e-12);
}

TEST(RouteLog, TheIntervalHoldsIfAModelThatNeverRanAlwaysErrs) {
  Traffic traffic(20'000, 3);
  const Decisions made(traffic, {1, 0, 0});
  for (std::size_t cell = 0; cell < traffic.losses.size(); ++cell) {
    if (cell % Traffic::width > 0) traffic.losses[cell] = 1;
  }
  const RouteEvaluation found =
      evaluate_routing(traffic.models, made.log(), {.budgets = {0.3, 0.6, 2}, .trace = true});
  for (const RouteEvaluation::Budget& result : found.budgets)
    EXPECT_GT(result.loss.high, traffic.mean(traffic.losses, result.trace)) << result.budget;
}

TEST(RouteLog, HeavyWeightsDoNotHideAModelThatNeverRan) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Traffic traffic(1000, seed);
    const Decisions made(traffic, {0.99, 0.01, 0});
    const auto result = evaluate_routing(traffic.models, made.log(), {.budgets = {2}}).budgets[0];
    EXPECT_GE(result.unsupported, result.shares[2] - 1e-9) << seed;
  }
}

TEST(RouteLog, TheLoggedPolicyHasTheLogsMeans) {
  Traffic traffic(500, 4);
  const Decisions made(traffic, {0.6, 0.3, 0.1});
  for (RouterModel& model : traffic.models) model.cost = cost_from_data;
  const RouteEvaluation found = evaluate_routing(traffic.models, made.log());
  const auto mean = [](const std::vector<double>& values) {
    return std::reduce(values.begin(), values.end()) / 500;
  };
  const RouteOutcome logged = found.logged.value_or(RouteOutcome{});
  EXPECT_NEAR(logged.loss.value, mean(made.losses), 1e-12);
  EXPECT_NEAR(logged.spend.value, mean(made.costs), 1e-12);
  EXPECT_NEAR(logged.effective_rows, 500, 1e-9);
  EXPECT_NEAR(found.models[1].model.cost, 1, 0.1);
  EXPECT_EQ(found.budgets.size(), 8);
  EXPECT_NEAR(found.budgets.back().budget, found.models[2].model.cost, 0.05);
}

TEST(RouteLog, ScoresAndUnitsChangeNothing) {
  Traffic traffic(500, 5);
  Decisions made(traffic, even_chances(), {0.8, 0.8, 0.8});
  const auto plain = evaluate_routing(traffic.models, made.log(), {.budgets = {1}}).budgets[0];
  for (double& loss : made.losses) loss = 5 - 4 * loss;
  for (double& cost : made.costs) cost *= 1024;
  for (RouterModel& model : traffic.models) model.cost *= 1024;
  const RouteOptions stars{.budgets = {1024}, .router = {.loss_range = {1, 5}}, .scores = true};
  const auto other = evaluate_routing(traffic.models, made.log(), stars).budgets[0];
  EXPECT_NEAR(other.loss.value, 1 + 4 * plain.loss.value, 1e-6);
  EXPECT_NEAR(other.loss.high, 1 + 4 * plain.loss.high, 1e-6);
  EXPECT_NEAR(other.spend.low / 1024, plain.spend.low, 1e-6);
}

TEST(RouteLog, FreeModelsAndMissingValuesGiveNumbers) {
  Traffic traffic(500, 6);
  Decisions made(traffic, even_chances());
  traffic.models[0].cost = 0;
  for (std::size_t row = 0; row < made.costs.size(); ++row) {
    if (made.models[row] == 0) made.costs[row] = 0;
    if (row % 3 == 0) made.costs[row] = made.features[row] = NAN;
  }
  const RouteEvaluation found = evaluate_routing(traffic.models, made.log(), {.budgets = {0.5}});
  EXPECT_NEAR(found.budgets[0].spend.value, 0.5, 0.1);
  EXPECT_NEAR(found.models[0].spend.high, 0, 1e-3);
}

TEST(RouteLog, AWarmRouterHasLearnedTheLogAndSpentNothing) {
  Traffic traffic(900, 7);
  const Decisions made(traffic, even_chances(), {0.5, 0.5, 0.5});
  const Router warm = warm_router(traffic.models, made.log(), {.budgets = {2}});
  Router by_hand(traffic.models, {.budget = 2, .features = 1});
  by_hand.learn(made.log().features, made.models, made.losses, made.costs);
  const std::array hard{0.9};
  EXPECT_EQ(warm.predict(hard).losses, by_hand.predict(hard).losses);
  EXPECT_EQ(warm.predict(hard).costs, by_hand.predict(hard).costs);
  EXPECT_EQ(warm.account().requests, 0);
  EXPECT_EQ(warm.options().max_open, RouterOptions().max_open);
}

}  // namespace
}  // namespace bregot
