#include "tests/streams/route/service.hpp"

namespace route_test {
namespace {

TEST(RouterBudget, HoldsAfterEveryRequestWithoutAnyFeedback) {
  for (const double burst : {0.0, 10.0}) {
    Router router(three_models(), {.budget = 0.7, .seed = 1, .burst = burst});
    double reserved = 0;
    for (int t = 1; t <= 3000; ++t) {
      reserved += router.choose().reserved;
      ASSERT_LE(reserved, 0.7 * (t + burst) + 1e-9) << t;
    }
    EXPECT_NEAR(router.account().spent, reserved, 1e-9);
    EXPECT_NEAR(router.account().estimated, reserved, 1e-9);
    EXPECT_NEAR(router.account().credit, 0.7 * 3000 - reserved, 1e-8);
    EXPECT_GT(reserved, 0.9 * 0.7 * 3000);
  }
}

TEST(RouterBudget, CapsRealCostsThatAreAboveTheListAndVary) {
  Router router(three_models(), {.budget = 1.5, .features = 1, .seed = 1});
  Service service{.cost = [](Index model, const Vector& x) {
    return 2 * three_models()[model].cost * std::exp(0.5 * x[0]);
  }};
  service.delay = 8;
  const double cost = service.serve(router, 4000).cost;
  EXPECT_LE(cost, 1.005 * 1.5);
  EXPECT_GE(cost, 0.95 * 1.5);
  EXPECT_NEAR(router.predict(Vector{0}).costs[1], 2 * std::exp(0.125), 0.3);
  EXPECT_GT(router.predict(Vector{1}).costs[1], 2 * router.predict(Vector{-1}).costs[1]);
}

TEST(RouterBudget, LongThriftPaysForNoMoreThanMaxCredit) {
  for (const double most : {1000.0, 50.0}) {
    Router router(three_models(), {.budget = 1, .seed = 1, .max_credit = most});
    for (int t = 0; t < 50'000; ++t)
      std::ignore = router.choose({}, {.allowed = std::array{true, false, false}});
    EXPECT_EQ(router.account().credit, most - 0.1);
    EXPECT_LE(2000 * Service().serve(router, 2000).cost, 2000 + 10 + most);
  }
}

TEST(RouterBudget, ACutTakesEffectAtOnceAndARiseGivesNoCredit) {
  Router router(three_models(), {.budget = 6, .seed = 1});
  Service service;
  service.serve(router, 300);
  const double saved = router.account().credit;
  router.set_budget(0.6);
  EXPECT_DOUBLE_EQ(router.account().credit, saved / 10);
  EXPECT_LE(service.serve(router, 2000).cost, 0.6 + (saved / 10 + 6) / 2000);
  const double credit = router.account().credit;
  router.set_budget(3);
  EXPECT_EQ(router.account().credit, credit);
  router.set_budget(INFINITY);
  EXPECT_GT(service.serve(router, 2000).shares[2], 0.9);
  EXPECT_EQ(router.account().price, 0);
  router.set_budget(0.6);
  EXPECT_LE(service.serve(router, 2000).cost, 0.6 * 1.005);
}

TEST(RouterBudget, TheCheapestAllowedModelAlwaysRunsAndTheDebtIsRepaid) {
  Router router(three_models(), {.budget = 0.5, .seed = 1});
  for (int t = 0; t < 100; ++t)
    EXPECT_GT(router.choose({}, {.allowed = std::array{false, true, true}}).index, 0);
  EXPECT_EQ(router.probabilities({}, {.allowed = std::array{false, true, true}}),
            Vector({0, 1, 0}));
  EXPECT_EQ(router.probabilities(), Vector({1, 0, 0}));
  Service().serve(router, 400);
  EXPECT_LE(router.account().spent, 0.5 * 510);
}

TEST(RouterBudget, TheCallersEstimatesReplaceItsOwn) {
  Router router({{"free", 0}, {"paid", 1}}, {.budget = 1, .seed = 1});
  EXPECT_EQ(router.probabilities({}, {.costs = Vector{0, 11.5}}), Vector({1, 0}));
  const Ticket ticket = router.choose({}, {.costs = Vector{100, 0.25}});
  EXPECT_EQ(ticket.model, "paid");
  EXPECT_EQ(ticket.reserved, 0.25);
  router.feedback(ticket, {.cost = 0.75});
  EXPECT_EQ(router.account().credit, 0.25);
  EXPECT_EQ(router.account().estimated, 0);
}

TEST(RouterBudget, AModelThatWasListedAsFreeIsChargedWhatItCosts) {
  Router router({{"small", 0.1}, {"medium", 1}, {"large", 0}},
                {.budget = 1, .seed = 1, .explore = 0.05});
  EXPECT_LE(Service().serve(router, 3000).cost, 1.005);
  EXPECT_GT(router.predict().costs[2], 4);
}

TEST(RouterBudget, ANewPriceIsNotMixedWithTheOldOne) {
  Router router({{"only", 5}}, {.budget = 5, .seed = 1});
  for (int t = 0; t < 20; ++t) router.feedback(router.choose(), {.cost = 10});
  const Ticket old = router.choose();
  router.set_cost("only", 5);
  EXPECT_GT(router.predict().costs[0], 9);
  router.set_cost("only", 2);
  router.feedback(old, {.cost = 10});
  EXPECT_EQ(router.choose().reserved, 2);
  EXPECT_NEAR(router.account().spent, 212, 1e-12);
}

TEST(RouterBudget, OneDearCallDoesNotShutOutTheCheapModel) {
  for (const double spike : {10.0, 1000.0}) {
    Router router({{"small", 1}, {"large", 3}}, {.budget = 2, .seed = 1});
    router.feedback(router.choose({}, {.allowed = std::array{true, false}}), {0, spike});
    Service service{.cost = [](Index model, const Vector&) { return model == 0 ? 1 : 3; }};
    service.serve(router, 5000);
    EXPECT_LT(router.account().spent, 2 * 5011) << spike;
  }
}

TEST(RouterBudget, AModelComesBackWhenItsCostHasFallenAgain) {
  Router router(three_models(), {.budget = 0.5, .seed = 1});
  Service service;
  Service surge{.cost = [](Index model, const Vector&) {
    return model == 0 ? 2 : three_models()[model].cost;
  }};
  service.serve(router, 2000);
  surge.serve(router, 3000);
  service.serve(router, 20'000);
  EXPECT_LT(router.account().spent, 0.5 * 25'010);
}

TEST(RouterBudget, ACancelAfterACutMakesNoDebt) {
  Router router({{"only", 1}}, {.budget = 40});
  const std::vector<Ticket> tickets = router.choose_many(500);
  router.set_budget(2);
  for (const Ticket& ticket : tickets) router.cancel(ticket);
  EXPECT_NEAR(router.account().credit, 0, 1e-9);
}

TEST(RouterTotal, SpendsLaterWhatItSavedEarly) {
  Router router(three_models(), {.total = 30'000, .requests = 20'000, .seed = 1});
  for (int t = 0; t < 10'000; ++t) std::ignore = router.choose({}, {.costs = Vector{0, 0, 0}});
  Service().serve(router, 10'000);
  EXPECT_GT(router.account().spent, 29'000);
  EXPECT_LE(router.account().spent, 30'000);
}

TEST(RouterBudget, RetriesAfterACancelEarnNoCredit) {
  Router router(three_models(), {.budget = 1, .seed = 1});
  for (int t = 0; t < 2000; ++t) {
    EXPECT_TRUE(router.cancel(router.choose()));
    std::ignore = router.choose();
  }
  EXPECT_LE(router.account().spent, 2010);
  EXPECT_NEAR(router.account().credit, 2000 - router.account().spent, 1e-8);
  EXPECT_EQ(router.account().cancelled, 2000);
}

TEST(RouterTotal, LastsForItsRequestsAndThenEnds) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Router router(three_models(), {.total = 300, .requests = 500, .seed = seed});
    Service service{.delay = 5};
    EXPECT_GT(service.serve(router, 500).cost, 0.9 * 0.6);
    EXPECT_THROW(service.serve(router, 1000), BudgetExhausted);
    EXPECT_LE(router.account().spent, 300 + 1e-9);
    EXPECT_GT(router.account().spent, 299.9 - 1e-9);

    const std::string before = bytes_of(router);
    EXPECT_THROW(std::ignore = router.choose(), BudgetExhausted);
    EXPECT_EQ(bytes_of(router), before);
    router.set_budget(INFINITY);
    EXPECT_THROW(std::ignore = router.choose(), BudgetExhausted);

    router.set_total(500, router.account().requests + 100);
    service.serve(router, 100);
    EXPECT_LE(router.account().spent, 500 + 1e-9);
  }
}

TEST(RouterTotal, IsNotMissedByRounding) {
  Router router({{"only", 0.1}}, {.total = 100, .requests = 1000});
  EXPECT_EQ(router.choose_many(1000).size(), 1000);
  EXPECT_THROW(std::ignore = router.choose(), BudgetExhausted);
}

TEST(RouterTotal, HoldsWhenCostsVary) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Router router(three_models(), {.total = 400, .requests = 1000, .seed = seed});
    Service service{.delay = 4, .random = std::mt19937_64(seed)};
    service.cost = [&](Index model, const Vector&) {
      return three_models()[model].cost * std::exp(0.5 * service.features(1)[0]);
    };
    EXPECT_LE(service.serve(router, 1000).cost, 0.4) << seed;
  }
}

TEST(RouterTotal, RefusesAWholeBatchThatDoesNotFit) {
  Router router(three_models(), {.total = 5, .requests = 10, .seed = 1});
  const std::string before = bytes_of(router);
  EXPECT_THROW(std::ignore = router.choose_many(60), BudgetExhausted);
  EXPECT_EQ(bytes_of(router), before);
}

}  // namespace
}  // namespace route_test
