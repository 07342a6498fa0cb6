#include "tests/streams/route/service.hpp"
#include "tests/support/refusal.hpp"

namespace route_test {
namespace {

using harness::refused;

TEST(RouterArguments, BadOptionsAreNamed) {
  const std::vector<std::pair<RouterOptions, std::string>> cases{
      {{}, "give a budget"},
      {{.budget = 0}, "budget must be above 0"},
      {{.budget = NAN}, "budget must be above 0"},
      {{.budget = 1e-200}, "another unit"},
      {{.total = 5}, "go together"},
      {{.total = INFINITY, .requests = 5}, "total must be finite"},
      {{.total = 5, .requests = 0}, "requests must be"},
      {{.budget = 1, .total = 5, .requests = 5}, "not both"},
      {{.budget = 1, .features = -1}, "features must be"},
      {{.budget = 1, .features = Index{1} << 40}, "features must be"},
      {{.budget = 1, .burst = -1}, "burst"},
      {{.budget = 1, .max_credit = NAN}, "max_credit"},
      {{.budget = 1, .explore = 1.5}, "explore"},
      {{.budget = 1, .loss_range = {1, 1}}, "loss_range"},
      {{.budget = 1, .loss_range = {0, INFINITY}}, "loss_range"},
      {{.budget = 1, .max_open = 0}, "max_open"},
      {{.budget = 1, .switching_fee = 1}, "needs switching"},
      {{.budget = 1, .switching = absolute_cost(Vector{1, 2})}, "switching"},
  };
  for (const auto& entry : cases)
    EXPECT_TRUE(refused([&] { Router(three_models(), entry.first); }, {entry.second}));
}

TEST(RouterArguments, BadModelsAreNamed) {
  const std::vector<std::pair<std::vector<RouterModel>, std::string>> cases{
      {{}, "from 1 to"},
      {{{"a", 1}, {"a", 2}}, "already a model named 'a'"},
      {{{"", 1}}, "empty"},
      {{{"a", -1}}, "the cost of 'a'"},
      {{{"a", INFINITY}}, "the cost of 'a'"},
  };
  for (const auto& entry : cases)
    EXPECT_TRUE(refused([&] { Router(entry.first, {.budget = 1}); }, {entry.second}));
  const std::vector<RouterModel> many(4000, {"a", 1});
  EXPECT_THROW(Router(many, {.budget = 1, .features = 4000}), MemoryError);
}

TEST(RouterArguments, ABadCallChangesNothing) {
  Router router(three_models(), {.budget = 1, .features = 2, .seed = 1, .max_open = 50});
  Service{.delay = 5}.serve(router, 40);
  router.retire("medium");
  const Vector x{1, 2};
  const Vector late_nan{1, 2, 3, NAN};
  const Vector rows{1, 2, 3, 4};
  const Vector late_cost{1, 1, 1, 1, 1, -1};
  const std::array<Index, 2> models{0, 2};
  const Ticket ticket = router.choose(x);
  const auto choose = [&](View<const double> features, const RequestOptions& request = {}) {
    std::ignore = router.choose(features, request);
  };
  const auto choose_two = [&](const Vector& features, const RequestOptions& request = {}) {
    std::ignore = router.choose_many(2, view(features, {2, 2}), request);
  };
  const std::vector<std::pair<std::function<void()>, std::string>> cases{
      {[&] { choose({}); }, "needs 2 features"},
      {[&] { choose(Vector{1}); }, "the shape is [1]"},
      {[&] { choose(Vector{1, INFINITY}); }, "feature 1 is inf"},
      {[&] { choose({x.data(), {2}, Device::cuda}); }, "host memory"},
      {[&] { choose(x, {.allowed = std::array{true, true}}); }, "allowed: the shape"},
      {[&] { choose(x, {.allowed = std::array{false, true, false}}); }, "leaves no model"},
      {[&] { choose(x, {.costs = Vector{1, 1, NAN}}); }, "costs"},
      {[&] { choose_two(late_nan); }, "feature 1 of request 1"},
      {[&] { choose_two(rows, {.costs = view(late_cost, {2, 3})}); }, "costs"},
      {[&] { std::ignore = router.choose_many(2, x); }, "the shape is [2]"},
      {[&] { std::ignore = router.choose_many(51); }, "max_open"},
      {[&] { router.feedback(ticket, {}); }, "needs a loss"},
      {[&] { router.feedback(ticket, {1.5, 1}); }, "outside the loss_range"},
      {[&] { router.feedback(ticket, {NAN, 1}); }, "outside the loss_range"},
      {[&] { router.feedback(ticket, {1, -1}); }, "the cost"},
      {[&] { router.learn(view(rows, {2, 2}), models, Vector{0, 2}); }, "call 1: the loss 2"},
      {[&] { router.learn(x, std::array<Index, 1>{3}, Vector{0}); }, "no model 3"},
      {[&] { router.add({"medium", 1}); }, "retired model named 'medium'"},
      {[&] { router.add({"new", NAN}); }, "the cost of 'new'"},
      {[&] { router.retire("Small"); }, "there are 'small', 'medium', 'large'"},
      {[&] { router.set_cost("small", -1); }, "the cost"},
      {[&] { router.set_budget(-1); }, "budget"},
      {[&] { router.set_total(1e-3, 1000); }, "that is spent"},
      {[&] { router.set_total(1000, 41); }, "so far"},
  };
  const std::string before = bytes_of(router);
  for (const auto& [call, words] : cases) {
    EXPECT_TRUE(refused(call, {words}));
    EXPECT_EQ(bytes_of(router), before) << words;
  }
  router.retire("large");
  EXPECT_TRUE(refused([&] { router.retire("small"); }, {"last model"}));
}

TEST(RouterArguments, FeaturesAreRefusedByARouterWithoutAny) {
  Router router(three_models(), {.budget = 1});
  EXPECT_TRUE(refused([&] { std::ignore = router.choose(Vector{1}); }, {"made without any"}));
}

TEST(RouterArguments, ExtremeButValidNumbersGiveChances) {
  for (const double budget : {1e-100, 1.0, 1e100}) {
    Router router({{"a", 0}, {"b", 1e-100}, {"c", 1e100}},
                  {.budget = budget, .features = 3, .seed = 1, .explore = 0.3});
    for (int t = 0; t < 500; ++t) {
      const Vector x{t % 2 == 0 ? 1e100 : -1e100, t == 300 ? 1e100 : 0, 1e-300 * t};
      const Ticket ticket = router.choose(x);
      ASSERT_TRUE(ticket.probability > 0 && ticket.probability <= 1 + 1e-15);
      router.feedback(ticket, {0, t % 50 == 49 ? 1e100 : 0});
    }
    EXPECT_TRUE(std::isfinite(router.account().credit + router.account().price));
  }
}

}  // namespace
}  // namespace route_test
