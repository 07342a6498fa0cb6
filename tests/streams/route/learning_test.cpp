#include <algorithm>
#include <numeric>

#include "tests/streams/route/reference.hpp"
#include "tests/streams/route/service.hpp"

namespace route_test {
namespace {

constexpr double no_limit = INFINITY;

TEST(RouterLearning, FollowsTheMethodWithLateFeedback) {
  constexpr Index width = 9;
  constexpr std::size_t delay = 7;
  Router router(three_models(), {.budget = 1.5, .features = width, .seed = 3});
  reference::Method method({0.1, 1, 5}, width, 1.5);
  std::mt19937_64 random(2);
  std::uniform_real_distribution unit;
  std::deque<std::pair<Ticket, reference::Numbers>> open;
  Vector chances;
  for (int t = 0; t < 400; ++t) {
    Vector given(width);
    for (double& value : given) value = 100 + unit(random);
    const Ticket ticket = router.choose(given, {.probabilities = &chances});
    const reference::Numbers x = method.admit({given.begin(), given.end()});
    const reference::Numbers wanted = method.chances(x);
    for (Index i = 0; i < 3; ++i) ASSERT_NEAR(chances[i], wanted[i], 1e-7 * wanted[i]) << t;
    ASSERT_NEAR(ticket.reserved, method.cost(ticket.index, x), 1e-10);
    method.credit -= ticket.reserved;
    ++method.awaited[ticket.index];
    open.emplace_back(ticket, x);
    if (open.size() <= delay) continue;

    const auto& [old, old_x] = open.front();
    const double loss =
        unit(random) < 0.5 - 0.15 * static_cast<double>(old.index) * (1 + old_x[0]) ? 1 : 0;
    const double cost = three_models()[old.index].cost * (unit(random) + (old_x[1] > 0 ? 1 : 0.3));
    router.feedback(old, {loss, cost});
    method.learn_loss(old.index, old_x, loss);
    method.learn_cost(old.index, old_x, cost);
    method.credit += old.reserved - cost;
    open.pop_front();
  }
}

TEST(RouterLearning, NearsTheBestMixtureWithFeedbackFarBehind) {
  Router router(three_models(), {.budget = 2, .seed = 1});
  Service service{.delay = 200};
  service.serve(router, 5000);
  // Three quarters to the medium model and one to the large.
  EXPECT_NEAR(service.serve(router, 10'000).error, 0.25, 0.01);
}

TEST(RouterLearning, SpendsOnTheRequestsThatGainMost) {
  Router router(three_models(), {.budget = 3, .features = 2, .seed = 1});
  Service service{
      .error = [](Index model, const Vector& x) { return model == 2 || x[0] < 0.3 ? 0.05 : 0.8; }};
  service.serve(router, 5000);
  // Without the features, the best is 0.167.
  EXPECT_LT(service.serve(router, 5000).error, 0.1);
  EXPECT_GT(router.account().trust, 0.7);
}

TEST(RouterLearning, LosesTrustInFeaturesThatAreNoise) {
  double trust = 0;
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    Router router(three_models(), {.budget = 2, .features = 16, .seed = seed});
    Service{.random = std::mt19937_64(seed)}.serve(router, 4000);
    trust += router.account().trust / 5;
  }
  EXPECT_LT(trust, 0.35);
}

TEST(RouterLearning, TellsApartLossesThatUseLittleOfTheirRange) {
  Router router({{"a", 1}, {"b", 1}}, {.budget = no_limit, .seed = 1, .loss_range = {0, 30'000}});
  Service service;
  for (int t = 0; t < 5000; ++t) {
    const Ticket ticket = router.choose();
    router.feedback(ticket,
                    {.loss = (ticket.index == 0 ? 500 : 300) + 50 * service.features(1)[0]});
  }
  const RouterAccount account = router.account();
  EXPECT_GT(account.models[1].draws, 4500);
  EXPECT_NEAR(account.models[1].level, 300, 20);
  EXPECT_NEAR(account.models[1].mean_loss, 300, 5);
}

TEST(RouterLearning, LeavesAModelInAnOutageAndComesBack) {
  Router router(three_models(), {.budget = no_limit, .seed = 1});
  Service service{.delay = 200};
  const Service::OfCall usual = service.error;
  service.serve(router, 30'000);
  service.error = [&](Index model, const Vector& x) { return model == 2 ? 1 : usual(model, x); };
  EXPECT_LT(service.serve(router, 10'000).shares[2], 0.15);
  service.error = usual;
  service.serve(router, 5000);
  EXPECT_GT(service.serve(router, 1000).shares[2], 0.9);
}

TEST(RouterLearning, FindsACheapModelThatIsBetterThanItsPriceSuggests) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Router router(three_models(), {.budget = 8, .seed = seed});
    Service service{.error = [](Index model, const Vector&) { return model == 0 ? 0.1 : 0.25; },
                    .delay = 50,
                    .random = std::mt19937_64(seed)};
    service.serve(router, 3000);
    EXPECT_GT(service.serve(router, 500).shares[0], 0.9) << seed;
  }
}

TEST(RouterLearning, IsNotBlindedByOneWildFeature) {
  // The early one comes before anything can be clipped.
  for (const auto& [before, wild] : {std::pair{100, 1e12}, {10, -9999.0}}) {
    Router router({{"only", 1}}, {.budget = 1, .features = 1});
    Service service{.error = [](Index, const Vector& x) { return 0.5 + 0.2 * x[0]; }};
    service.serve(router, before);
    router.feedback(router.choose(Vector{wild}), {0, 1});
    service.serve(router, 8000);
    EXPECT_NEAR(router.predict(Vector{1}).losses[0], 0.7, 0.08) << wild;
    EXPECT_NEAR(router.predict(Vector{-1}).losses[0], 0.3, 0.08) << wild;
  }
}

TEST(RouterLearning, DoesAsWellUnderARangeThatIsFarTooWide) {
  for (const std::array<double, 2> range : {std::array{0.0, 1000.0}, {-1e9, 1e9}}) {
    Router router(three_models(), {.budget = 5, .seed = 1, .loss_range = range});
    Service service{.error = [](Index model, const Vector&) { return model == 0 ? 0.1 : 0.4; }};
    EXPECT_LT(service.serve(router, 2000).error, 0.14);
    EXPECT_NEAR(router.account().models[0].level, 0.1, 0.06);
  }
}

TEST(RouterLearning, WidensItsUnitWhenTheFirstLossesWereAllSmall) {
  Router router(three_models(), {.budget = 5, .seed = 1});
  for (int t = 0; t < 30; ++t) router.feedback(router.choose(), {.loss = 1e-6 * t});
  Service service{.error = [](Index model, const Vector&) { return model == 1 ? 0.1 : 0.4; }};
  EXPECT_LT(service.serve(router, 3000).error, 0.14);
  EXPECT_NEAR(router.account().models[1].level, 0.1, 0.06);
}

TEST(RouterLearning, TakesABatchOfLossesThatIsSorted) {
  constexpr Index count = 5000;
  Vector losses(count);
  std::fill_n(losses.begin(), 1500, 1.0);
  Router live({{"only", 1}}, {.budget = 1});
  Router taught({{"only", 1}}, {.budget = 1});
  for (int night = 0; night < 2; ++night) {
    const std::vector<Ticket> tickets = live.choose_many(count);
    for (Index t = 0; t < count; ++t) live.feedback(tickets[t], {.loss = losses[t]});
    taught.learn({}, std::vector<Index>(count), losses);
  }
  EXPECT_NEAR(live.account().models[0].level, 0.3, 0.1);
  EXPECT_NEAR(taught.account().models[0].level, 0.3, 0.1);
}

TEST(RouterLearning, RationsByNeedWhenCostsAreCloseOrThereIsNoBurst) {
  for (const auto& [dear, burst] : {std::pair{1.2, 10.0}, {2.0, 0.0}}) {
    Router router({{"a", 1}, {"b", dear}},
                  {.budget = (1 + dear) / 2, .features = 1, .seed = 1, .burst = burst});
    Service service{
        .error = [](Index model,
                    const Vector& x) { return model == 1 ? 0.1
                                              : x[0] > 0 ? 0.8
                                                         : 0.35; },
        .cost = [cost = dear](Index model, const Vector&) { return model == 1 ? cost : 1; }};
    service.serve(router, 5000);
    // The best is 0.225, and 0.3375 without the feature.
    EXPECT_LT(service.serve(router, 5000).error, 0.26) << dear;
  }
}

TEST(RouterLearning, GivesTheSameDrawsInOtherUnits) {
  Router plain(three_models(), {.budget = 1, .features = 2, .seed = 4});
  Router other({{"small", 1e-7}, {"medium", 1e-6}, {"large", 5e-6}},
               {.budget = 1e-6, .features = 2, .seed = 4, .loss_range = {-100, 0}});
  Service service;
  for (int t = 0; t < 2000; ++t) {
    const Vector x = service.features(3);
    const Ticket first = plain.choose(Vector{x[0], x[1]});
    const Ticket second = other.choose(Vector{1e-30 * x[0], 5e9 + 1e6 * x[1]});
    ASSERT_EQ(first.index, second.index) << t;
    const double loss = x[2] + x[0] > static_cast<double>(first.index) ? 1 : 0;
    const double cost = service.cost(first.index, x) * std::exp(0.3 * x[1]);
    plain.feedback(first, {loss, cost});
    other.feedback(second, {100 * loss - 100, 1e-6 * cost});
  }
}

TEST(RouterLearning, LearnsFromALogAsFromTicketsButSpendsNothing) {
  const RouterOptions options{.budget = no_limit, .features = 2, .seed = 1, .explore = 0.5};
  Router live(three_models(), options);
  Service service;
  const Vector rows = service.features(400);
  std::vector<Index> models(200);
  Vector losses(200);
  Vector costs(200);
  for (Index t = 0; t < 200; ++t) {
    const Ticket ticket = live.choose(std::span(rows).subspan(2 * t, 2));
    models[t] = ticket.index;
    losses[t] = t % 3 == 0 ? NAN : rows[2 * t] > 0 ? 1.0 : 0.0;
    costs[t] = std::exp(rows[2 * t + 1]);
    live.feedback(ticket, {t % 3 == 0 ? std::nullopt : std::optional(losses[t]), costs[t]});
  }
  Router taught(three_models(), options);
  taught.learn(view(rows, {200, 2}), models, losses, costs);
  const Vector x{0.5, -1};
  // Only with tickets does time pass between the rows.
  for (Index i = 0; i < 3; ++i) {
    EXPECT_NEAR(taught.predict(x).losses[i], live.predict(x).losses[i], 0.01);
    EXPECT_NEAR(taught.predict(x).costs[i], live.predict(x).costs[i],
                0.1 * live.predict(x).costs[i]);
  }
  EXPECT_EQ(taught.account().requests, 0);
  EXPECT_EQ(taught.account().spent, 0);
}

TEST(RouterModels, ANewOneStartsAsIfItHadWaitedAndChangesNoOther) {
  // Its log cost is the others' mean, so both routers have the same prior.
  const std::vector<RouterModel> models{{"a", 0.8}, {"b", 1.25}, {"c", 1}};
  Router whole(models, {.budget = 2, .features = 2, .seed = 1});
  Router grown({models[0], models[1]}, {.budget = 2, .features = 2, .seed = 1});
  Service service;
  for (int t = 0; t < 20; ++t) {
    const Vector x = service.features(2);
    const std::array<Index, 1> model{t % 2};
    for (Router* router : {&whole, &grown})
      router->learn(x, model, Vector{x[0] > -0.5 ? 1.0 : 0.0});
  }
  const RouterAccount before = grown.account();
  const Vector x{1, 2};
  const Vector predicted = grown.predict(x).losses;
  EXPECT_EQ(grown.add(models[2]), 2);
  for (Index i = 0; i < 2; ++i) {
    EXPECT_EQ(grown.account().models[i].deviation, before.models[i].deviation);
    EXPECT_EQ(grown.predict(x).losses[i], predicted[i]);
  }
  for (int t = 0; t < 2; ++t) {
    for (Index i = 0; i < 3; ++i) {
      EXPECT_NEAR(grown.account().models[i].level, whole.account().models[i].level, 2e-3);
      EXPECT_NEAR(grown.account().models[i].deviation, whole.account().models[i].deviation, 1e-3);
    }
    for (Router* router : {&whole, &grown}) router->learn(x, std::array<Index, 1>{2}, Vector{0});
  }
}

TEST(RouterModels, ABetterNewOneTakesOverAndARetiredOneSettles) {
  Router router({{"small", 0.1}, {"medium", 1}}, {.budget = 6, .seed = 1});
  Service service{.delay = 50};
  const std::string_view name = router.models()[0];
  service.serve(router, 3000);
  router.add({"large", 5});
  EXPECT_GT(service.serve(router, 3000).shares[2], 0.8);
  router.retire("large");
  EXPECT_EQ(service.serve(router, 500).shares[2], 0);
  const RouterAccount::Model large = router.account().models[2];
  EXPECT_TRUE(large.retired);
  EXPECT_EQ(large.losses, large.draws);
  EXPECT_EQ(name, "small");
  EXPECT_EQ(router.index_of("large"), 2);
}

}  // namespace
}  // namespace route_test
