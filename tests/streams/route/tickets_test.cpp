#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "tests/streams/route/service.hpp"
#include "tests/support/allocations.hpp"

namespace route_test {
namespace {

TEST(RouterTickets, AreDrawnWithTheirStatedChances) {
  // With this burst every model always fits.
  Router router(three_models(),
                {.budget = 3, .features = 1, .seed = 5, .burst = 100, .explore = 0.1});
  Service service;
  Vector surplus(3);
  Vector variance(3);
  Vector chances;
  for (int t = 0; t < 20'000; ++t) {
    const Vector x = service.features(1);
    const Vector announced = router.probabilities(x);
    const Ticket ticket = router.choose(x, {.probabilities = &chances});
    ASSERT_EQ(chances, announced);
    ASSERT_EQ(ticket.probability, chances[ticket.index]);
    ASSERT_NEAR(std::accumulate(chances.begin(), chances.end(), 0.0), 1, 1e-14);
    for (Index i = 0; i < 3; ++i) {
      ASSERT_GE(chances[i], 0.1 / 3);
      surplus[i] += (i == ticket.index ? 1 : 0) - chances[i];
      variance[i] += chances[i] * (1 - chances[i]);
    }
    router.feedback(ticket, {.loss = service.error(ticket.index, x)});
  }
  for (Index i = 0; i < 3; ++i) EXPECT_LT(std::abs(surplus[i]), 4 * std::sqrt(variance[i]));
}

TEST(RouterTickets, GiveAChanceJustToModelsThatAreAllowedAndFit) {
  for (const double explore : {0.0, 1.0}) {
    const Router router({{"a", 0.1}, {"b", 1}, {"c", 10.9}, {"d", 11.1}},
                        {.budget = 1, .explore = explore});
    const Vector chances =
        router.probabilities({}, {.allowed = std::array{true, false, true, true}});
    EXPECT_GT(chances[0], 0);
    EXPECT_EQ(chances[1], 0);
    EXPECT_GT(chances[2], 0);
    EXPECT_EQ(chances[3], 0);
  }
}

TEST(RouterTickets, DifferBetweenReplicasWithoutASeed) {
  Router first(three_models(), {.budget = 1});
  Router second(three_models(), {.budget = 1});
  EXPECT_NE(first.options().seed, second.options().seed);
  int taken = 0;
  for (int t = 0; t < 10; ++t) {
    std::ignore = second.choose();
    taken += second.feedback(first.choose(), {.loss = 1}) ? 1 : 0;
  }
  EXPECT_LE(taken, 1);  // Each has a chance of 2⁻²².
}

TEST(RouterTickets, TakeEachPartOnceAndInAnyOrder) {
  Router router(three_models(), {.budget = 1, .seed = 1});
  const Ticket first = router.choose();
  const Ticket second = router.choose();
  EXPECT_TRUE(router.feedback(second.id, {.loss = 1}));
  EXPECT_TRUE(router.feedback(first, {.cost = 0.5}));
  const RouterAccount before = router.account();
  EXPECT_FALSE(router.feedback(second, {.loss = 0}));
  EXPECT_FALSE(router.feedback(first, {.loss = 0, .cost = 9}));
  EXPECT_FALSE(router.cancel(first));
  EXPECT_FALSE(router.cancel(second));
  for (const std::int64_t id : {0L, 1L, -1L, second.id + 1, first.id - 1, INT64_MIN, INT64_MAX})
    EXPECT_FALSE(router.feedback(id, {.loss = 0}));
  EXPECT_EQ(router.account().ignored, 11);
  EXPECT_EQ(router.account().open, 2);
  EXPECT_EQ(router.account().spent, before.spent);
  EXPECT_EQ(router.account().models[0].level, before.models[0].level);

  EXPECT_TRUE(router.feedback(first, {.loss = 0}));
  EXPECT_TRUE(router.feedback(second, {.cost = 0.25}));
  EXPECT_FALSE(router.feedback(second, {.cost = 0.25}));
  EXPECT_EQ(router.account().open, 0);
  EXPECT_DOUBLE_EQ(router.account().spent, 0.75);
}

TEST(RouterTickets, ExpireOldestFirstAndOnlyBeyondMaxOpen) {
  constexpr Index most = 40;
  Router router(three_models(), {.budget = 1, .features = 1, .seed = 1, .max_open = most});
  Service service;
  std::vector<std::int64_t> ids;
  std::set<Index> open;
  Index expired = 0;
  for (Index t = 0; t < 20'000; ++t) {
    ids.push_back(router.choose(service.features(1)).id);
    open.insert(t);
    if (std::ssize(open) > most) {
      open.erase(open.begin());
      ++expired;
    }
    // At times most are answered at once, so that a few old ones outlast many others.
    const auto back = static_cast<Index>(service.random() % 1000);
    const Index other = t / 2000 % 2 == 0 && back > 10 ? t : std::max<Index>(t - back, 0);
    ASSERT_EQ(router.feedback(ids[other], {0, 1}), open.erase(other) == 1) << t;
  }
  EXPECT_EQ(router.account().open, std::ssize(open));
  EXPECT_EQ(router.account().expired, expired);
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), ids.size());
}

TEST(RouterTickets, AllocateNothing) {
  const Vector logs{-2, 0, 2};
  for (const auto& switching : {std::optional<Cost>(), std::optional(absolute_cost(logs))}) {
    Router router(three_models(),
                  {.budget = 1, .features = 16, .max_open = 500, .switching = switching});
    const Vector x = Service().features(2000);
    Vector chances(3);
    const auto before = harness::allocations();
    for (Index t = 0; t < 1900; ++t) {
      const Ticket ticket = router.choose(std::span(x).subspan(t, 16), {.probabilities = &chances});
      if (t % 3 == 0) router.feedback(ticket, {0.5, 1});
      if (t % 7 == 0) router.cancel(ticket);
    }
    EXPECT_EQ(harness::allocations(), before);
    EXPECT_GT(router.account().expired, 0);
  }
}

TEST(RouterBatch, HasTheBitsOfSingleChoices) {
  constexpr Index count = 75;
  constexpr Index width = 19;
  std::vector<RouterModel> models(11);
  for (int i = 0; i < 11; ++i) models[i] = {std::to_string(i), 0.2 + 0.3 * i};
  Router single(models, {.budget = 1, .features = width, .seed = 1});
  Service service{.error = [](Index model, const Vector& x) { return x[model] > 0 ? 0.9 : 0.1; },
                  .cost = [](Index, const Vector& x) { return std::exp(0.2 * x[0]); }};
  service.serve(single, 500);
  Router batched(single.checkpoint());

  const Vector by_column = service.features(count * width);
  std::array<bool, count * 11> allowed{};
  for (std::size_t i = 0; i < allowed.size(); ++i) allowed[i] = i % 4 != 0;
  Vector all_chances;
  const std::vector<Ticket> tickets =
      batched.choose_many(count, {by_column.data(), Layout::strided({count, width}, {1, count})},
                          {.allowed = view(allowed, {count, 11}), .probabilities = &all_chances});
  Vector chances;
  for (Index t = 0; t < count; ++t) {
    const Ticket ticket = single.choose(
        {&by_column[t], Layout::strided({width}, {count})},
        {.allowed = std::span(allowed).subspan(11 * t, 11), .probabilities = &chances});
    EXPECT_EQ(tickets[t].id, ticket.id);
    EXPECT_TRUE(std::ranges::equal(chances, std::span(all_chances).subspan(11 * t, 11)));
  }
  EXPECT_EQ(bytes_of(batched), bytes_of(single));
  EXPECT_TRUE(batched.choose_many(0, {by_column.data(), {0, width}}).empty());
}

// Alike models without a limit have equal weights, and a cancel keeps them so.
TEST(RouterSwitching, KeepsEachDrawsLawAndPaysThePlansCost) {
  const Vector places{0, 1, 3};
  const std::vector<RouterModel> models{{"a", 1}, {"b", 1}, {"c", 1}};
  const std::array<std::array<bool, 3>, 3> masks{
      {{true, true, true}, {true, true, false}, {false, true, true}}};
  for (const double explore : {0.0, 0.2}) {
    Router router(
        models,
        {.budget = INFINITY, .seed = 1, .explore = explore, .switching = absolute_cost(places)});
    constexpr int cycles = 10'000;
    std::array<Vector, 3> shares{Vector(3), Vector(3), Vector(3)};
    double inverse_chances = 0;
    for (int t = 0; t < 3 * cycles; ++t) {
      const Ticket ticket = router.choose({}, {.allowed = masks[t % 3]});
      shares[t % 3][ticket.index] += 1.0 / cycles;
      inverse_chances += 1 / ticket.probability;
      router.cancel(ticket);
    }
    for (Index m = 0; m < 3; ++m) {
      for (Index i = 0; i < 3; ++i)
        EXPECT_NEAR(shares[m][i], m == 0 ? 1.0 / 3 : masks[m][i] ? 0.5 : 0, 0.025);
    }
    // On a line, the plans cost 5/6, 3/2 and 2/3; independent draws cost 4/3, 3/2 and 4/3.
    const RouterAccount account = router.account();
    EXPECT_NEAR(account.switching_cost / account.planned_switching_cost, 1, 0.02);
    if (explore == 0) {
      EXPECT_NEAR(account.switching_cost / cycles, 3, 0.09);
    } else {  // If they are exact, the mean inverse chance is the number of allowed models.
      EXPECT_NEAR(inverse_chances / cycles, 7, 0.15);
    }
  }
}

TEST(RouterSwitching, AFeeSavesFarMoreThanItLoses) {
  const Vector places{0, 1, 2};
  RouterOptions options{.budget = 2, .seed = 1, .switching = absolute_cost(places)};
  Router eager(three_models(), options);
  options.switching_fee = 2;
  Router coupled(three_models(), options);
  const double error = Service{.delay = 20}.serve(eager, 20'000).error;
  const Service::Totals totals = Service{.delay = 20}.serve(coupled, 20'000);
  EXPECT_NEAR(totals.error, error, 0.02);
  EXPECT_LE(totals.cost, 2 * 1.005);
  EXPECT_LT(coupled.account().switching_cost, eager.account().switching_cost / 10);
  EXPECT_NEAR(coupled.account().switching_cost / coupled.account().planned_switching_cost, 1, 0.2);

  const Vector more{0, 1, 2, 5};
  EXPECT_THROW(coupled.add({"huge", 6}), ArgumentError);
  EXPECT_THROW(coupled.add({"huge", 6}, absolute_cost(places)), ArgumentError);
  coupled.add({"huge", 6}, absolute_cost(more));
  const double before = coupled.account().switching_cost;
  EXPECT_EQ(coupled.choose({}, {.allowed = std::array{false, false, false, true}}).index, 3);
  EXPECT_GE(coupled.account().switching_cost, before + 3);
}

}  // namespace
}  // namespace route_test
