#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/refusal.hpp"
#include "traffic.hpp"

namespace bregot {
namespace {

class BadRouteLog : public testing::Test {
 protected:
  testing::AssertionResult refuses(std::initializer_list<std::string_view> words) {
    return harness::refused([&] { return evaluate_routing(traffic.models, made.log(), options); },
                            words);
  }

  Traffic traffic{400, 8};
  Decisions made{traffic, even_chances()};
  RouteOptions options{.budgets = {1}};
};

TEST_F(BadRouteLog, NamesTheRow) {
  made.probabilities[7] = 0;
  EXPECT_TRUE(refuses({"row 7", "without rounding"}));
  made.probabilities[6] = NAN;
  EXPECT_TRUE(refuses({"row 6", "missing"}));
  made.probabilities[5] = 33;
  EXPECT_TRUE(refuses({"row 5", "at most 1"}));
  made.features[4] = HUGE_VAL;
  EXPECT_TRUE(refuses({"row 4", "infinite"}));
  made.costs[3] = -1;
  EXPECT_TRUE(refuses({"row 3", "negative"}));
  made.losses[2] = 1.5;
  EXPECT_TRUE(refuses({"row 2", "outside the range"}));
  made.models[1] = 3;
  EXPECT_TRUE(refuses({"row 1", "no model 3"}));
}

TEST_F(BadRouteLog, RefusesBadOptionsAndShapes) {
  options.level = 1;
  EXPECT_TRUE(refuses({"level"}));
  options = {.delay = 1};
  EXPECT_TRUE(refuses({"delay"}));
  options = {.router = {.budget = 1}};
  EXPECT_TRUE(refuses({"'budgets'"}));
  options = {.budgets = {1, -1}};
  EXPECT_TRUE(refuses({"budget"}));
  EXPECT_TRUE(harness::refused([&] { return warm_router(traffic.models, made.log(), options); },
                               {"one budget"}));
  options = {};
  made.probabilities.pop_back();
  EXPECT_TRUE(refuses({"probabilities", "400 requests"}));
  made.costs.pop_back();
  EXPECT_TRUE(refuses({"costs", "400 requests"}));
}

TEST_F(BadRouteLog, NeedsALossAndEveryModelsCost) {
  std::ranges::fill(made.losses, NAN);
  EXPECT_TRUE(refuses({"no request has a loss"}));
  traffic.models.push_back({"new", cost_from_data});
  EXPECT_TRUE(refuses({"'new'", "usual cost"}));
}

TEST_F(BadRouteLog, RefusesRowsThatAreNoDrawsInOrder) {
  const Decisions fair = made;
  std::ranges::sort(made.models);
  EXPECT_TRUE(refuses({"sorted or repeated"}));
  made = fair;
  std::ranges::sort(made.losses);
  EXPECT_TRUE(refuses({"sorted by their loss"}));
  made = fair;
  std::ranges::fill(made.probabilities, 0.1);
  EXPECT_TRUE(refuses({"far more often than its probabilities"}));
}

}  // namespace
}  // namespace bregot
