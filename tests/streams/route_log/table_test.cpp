// Routers on full tables, and the page.
#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/refusal.hpp"
#include "traffic.hpp"

namespace bregot {
namespace {

TEST(RouteTable, IsARouterWithLateFeedback) {
  const Traffic traffic(500, 9);
  for (const std::size_t delay : {0U, 7U, 9999U}) {
    Router router(traffic.models, {.budget = 1, .features = 1, .seed = 0});
    std::vector<std::pair<Ticket, CallResult>> calls;
    double loss = 0;
    double spent = 0;
    for (std::size_t row = 0; row < 500; ++row) {
      const Ticket ticket = router.choose(std::span(traffic.features).subspan(row, 1));
      const std::size_t cell = 3 * row + static_cast<std::size_t>(ticket.index);
      calls.emplace_back(ticket, CallResult{traffic.losses[cell], traffic.costs[cell]});
      loss += traffic.losses[cell];
      spent += traffic.costs[cell];
      if (row >= delay) router.feedback(calls[row - delay].first, calls[row - delay].second);
    }
    const RouteOptions options{.budgets = {3, 1}, .delay = static_cast<Index>(delay)};
    const auto found = evaluate_routing(traffic.models, traffic.table(), options).budgets[1];
    EXPECT_NEAR(found.loss.value, loss / 500, 1e-12) << delay;
    EXPECT_NEAR(found.spend.value, spent / 500, 1e-12) << delay;
  }
}

TEST(RouteTable, ScoresEachModelAndTheBestMixture) {
  // By column, to try strides.
  const std::vector<double> losses = {1, 1, 1, 0, 0, 1, 0, 0};
  const RouteTable table{.losses = view(losses, Layout::strided({4, 2}, {1, 4}))};
  const RouteEvaluation found =
      evaluate_routing({{"a", 1}, {"b", 3}}, table, {.budgets = {0.5, 2, HUGE_VAL}});
  EXPECT_EQ(found.models[0].loss.value, 0.75);
  EXPECT_EQ(found.models[1].spend.value, 3);
  // Agresti and Coull's interval for 1 of 4.
  EXPECT_NEAR(found.models[1].loss.low, 0.0341, 1e-4);
  EXPECT_NEAR(found.models[1].loss.high, 0.7109, 1e-4);
  EXPECT_EQ(found.budgets[0].best_mixture, std::nullopt);
  EXPECT_EQ(found.budgets[1].best_mixture, 0.5);
  EXPECT_EQ(found.budgets[2].best_mixture, 0.25);
  EXPECT_FALSE(found.logged);
}

TEST(RouteTable, TheBestMixtureLeavesOutAModelThatHadOnlyEasyRequests) {
  std::vector<double> losses = {0, 0, 0, NAN, 1, NAN, 1, NAN};
  const auto best = [&] {
    const RouteTable table{.losses = view(losses, {4, 2})};
    const RouteEvaluation found = evaluate_routing({{"a", 1}, {"b", 1}}, table, {.budgets = {2}});
    EXPECT_EQ(route_report(found).find("nan"), std::string::npos);
    return found.budgets.at(0).best_mixture;
  };
  EXPECT_EQ(best(), 0.5);
  losses[0] = NAN;
  EXPECT_EQ(best(), std::nullopt);
}

TEST(RouteTable, NeverDrawsAModelWithoutALoss) {
  Traffic traffic(200, 10);
  for (std::size_t row = 0; row < 100; ++row) traffic.losses[3 * row + 2] = NAN;
  const RouteOptions options{.budgets = {9}, .router = {.explore = 0.5}, .trace = true};
  const RouteEvaluation found = evaluate_routing(traffic.models, traffic.table(), options);
  EXPECT_GE(
      std::ranges::find(found.budgets[0].trace.models, 2) - found.budgets[0].trace.models.begin(),
      100);
  EXPECT_GT(found.budgets[0].shares[2], 0.05);
  EXPECT_EQ(found.models[2].effective_rows, 100);

  traffic.losses[15] = traffic.losses[16] = NAN;
  EXPECT_TRUE(harness::refused([&] { return evaluate_routing(traffic.models, traffic.table()); },
                               {"row 5", "no model has a loss"}));
}

TEST(RouteTable, WarmsARouterWithEveryCell) {
  const Traffic traffic(1000, 11);
  const Router router = warm_router(traffic.models, traffic.table(), {.budgets = {1}});
  const RoutePrediction expected = router.predict(std::array{0.5});
  EXPECT_NEAR(expected.losses[0], 0.445, 0.04);
  EXPECT_NEAR(expected.losses[2], 0.106, 0.04);
  EXPECT_NEAR(expected.costs[2], 5, 0.3);
}

TEST(RouteReport, KeepsNamesAsTextAndShowsRefusals) {
  Traffic traffic(1000, 12);
  traffic.models[2].name = "<script>x";
  const Decisions made(traffic, {0.5, 0.5, 0});
  const std::string of_log =
      route_report(evaluate_routing(traffic.models, made.log(), {.budgets = {0.3, 8}}));
  const std::string of_table = route_report(evaluate_routing(traffic.models, traffic.table()));
  for (const std::string& page : {of_log, of_table}) {
    EXPECT_EQ(page.find("<script"), std::string::npos);
    EXPECT_EQ(page.find("nan"), std::string::npos);
    EXPECT_NE(page.find("&#60;script&#62;x"), std::string::npos);
  }
  EXPECT_NE(of_log.find("no estimate"), std::string::npos);
  EXPECT_NE(of_log.find("Left out for too few losses: 1 model."), std::string::npos);
  EXPECT_NE(of_table.find("best fixed weights"), std::string::npos);
}

}  // namespace
}  // namespace bregot
