// The option `allow_missing`, under which a learner whose value is NaN sleeps.

#include <algorithm>

#include "tests/rules/forecast/fixture.hpp"

namespace {

using namespace bregot;
using namespace harness;

class Missing : public Suite {
 protected:
  /// NaN alone must do what a wakefulness of 0 does. `data` has both.
  void expect_asleep(const Rounds& data, const Rule& rule, AggregatorOptions options) const {
    const Outcome expected = replay(data, rule, options);
    ASSERT_TRUE(expected.statuses.empty());
    options.allow_missing = true;
    Rounds bare = data;
    bare.awake.clear();
    if (std::ranges::any_of(data.awake, [](double share) { return share > 0 && share < 1; })) {
      // What is given for a missing learner does not count, whatever it is.
      for (const double share : data.awake)
        bare.awake.push_back(share > 0 ? share : (bare.awake.size() % 2 == 0 ? 1 : NAN));
    }
    const Outcome got = replay(bare, rule, options);
    EXPECT_TRUE(got.statuses.empty());
    EXPECT_LT(max_distance(got.played, expected.played), 1000 * epsilon());
    EXPECT_LT(max_distance(got.weights, expected.weights), 1000 * epsilon());
    EXPECT_LT(max_distance(got.learner_losses[0], expected.learner_losses[0]), 1000 * epsilon());
    EXPECT_EQ(got.accounts[0].idle_rounds, expected.accounts[0].idle_rounds);
  }

  /// Its first round is complete, and in its third every value is missing.
  Rounds with_gaps(Index batch, Index learners, bool graded) {
    Rounds data = forecasts(6, batch, learners, "square");
    const Numbers whole = data.values;
    add_sleepers(data, 0.2, graded);
    const Index width = batch * learners;
    std::copy_n(whole.begin(), width, data.values.begin());
    std::fill_n(data.awake.begin(), width, 1);
    std::fill_n(data.values.begin() + 2 * width, width, NAN);
    std::fill_n(data.awake.begin() + 2 * width, width, 0);
    return data;
  }
};

TEST_P(Missing, EveryRule) {
  const Index learners = 6;
  for (const RuleInfo& info : rules()) {
    if (!info.traits.draws) continue;  // The harness traces draws, so `ridge` has its own test.
    RuleSettings settings;
    if (info.takes("cost")) settings.cost = absolute_cost(ladder(learners));
    if (info.traits.needs_rate) settings.rate = 0.5;
    const Rule rule = make_rule(info.name, settings);
    for (const bool graded : {false, true}) {
      SCOPED_TRACE(testing::Message() << info.name << (graded ? ", graded" : ""));
      expect_asleep(with_gaps(2, learners, graded), rule,
                    {.loss = square_loss(), .delay = graded ? 1 : 0});
    }
  }
}

TEST_P(Missing, UnderABudgetAndWithLevels) {
  Rounds data = with_gaps(2, 5, false);
  for (Index k = 0; k < std::ssize(data.values); k += 5) {
    data.values[k] = data.awake[k] = 1;  // The cheapest is always awake.
  }
  for (const Rule& rule : {Rule(Leader{}), Rule(Transport{absolute_cost(ladder(5))})}) {
    expect_asleep(data, rule, {.loss = square_loss(), .criteria = ladder(5), .budgets = {1.5}});
  }
  expect_asleep(data, Auto{}, {.levels = {0.25, 0.75}});
}

TEST_P(Missing, OnEveryTeam) {
  for (const auto& [batch, learners] : {std::pair{70, 3}, {1, 300}, {1, 2100}}) {
    SCOPED_TRACE(learners);
    if (simulated() && batch > 1 && !GetParam().forced.empty()) continue;
    const Rounds data = with_gaps(batch, learners, false);
    expect_asleep(data, Leader{.rate = 0.5}, {.loss = square_loss()});
    expect_asleep(data, MlPoly{}, {.loss = square_loss()});
  }
}

TEST_P(Missing, ChangesNoBitOfCompleteRoundsOrOfOtherProblems) {
  Rounds data = forecasts(5, 2, 9, "square");
  for (const Rule& rule : {Rule(Auto{}), Rule(Leader{})}) {
    const AggregatorOptions options{.loss = square_loss(), .allow_missing = true};
    const Outcome complete = replay(data, rule, options);
    Rounds holed = data;
    holed.values[2 * 9 + 4] = NAN;
    const Outcome got = replay(holed, rule, options);
    EXPECT_EQ(got.learner_losses[1], complete.learner_losses[1]);
    EXPECT_NE(got.learner_losses[0], complete.learner_losses[0]);
    EXPECT_EQ(got.weights, round_by_round(holed, rule, options).weights);
    // A GPU has another kernel for rounds that allow no sleeper.
    EXPECT_LE(max_distance(complete.played, replay(data, rule, {.loss = square_loss()}).played),
              on_gpu() ? 30 * epsilon() : 0);
  }
}

TEST_P(Missing, IsBadDataWhereNobodyCanSleep) {
  const Rounds data{1, 1, 3, {1, NAN, 2}};
  const auto cause = [&](const Rounds& rounds, const AggregatorOptions& options) {
    const Outcome got = replay(rounds, Leader{}, options);
    return got.statuses.empty() ? Cause::none : got.statuses[0].cause;
  };
  EXPECT_EQ(cause(data, {}), Cause::value);
  EXPECT_EQ(cause(data, {.allow_missing = true}), Cause::none);
  EXPECT_EQ(cause({1, 1, 3, {NAN, HUGE_VAL, 2}}, {.allow_missing = true}), Cause::value);
  EXPECT_EQ(cause(data, {.bandit = true, .allow_missing = true}), Cause::missing);
  EXPECT_EQ(cause(data, {.criteria = ladder(3), .budgets = {1}, .delay = 1, .allow_missing = true}),
            Cause::missing);
}

TEST(MissingApi, Ridge) {
  Aggregator<double> masked(Context::cpu(), 3, Ridge{}, {.loss = square_loss()});
  Aggregator<double> bare(Context::cpu(), 3, Ridge{},
                          {.loss = square_loss(), .allow_missing = true});
  for (const double x : {1.0, 4.0, 2.0}) {
    const Numbers values{x, NAN, 1 - x};
    const Numbers awake{1, 0, 1};
    masked.update({.values = values, .targets = {&x, {1}}, .awake = awake});
    bare.update(values, x);
  }
  EXPECT_GT(bare.weights().to_vector()[0], 0.5);
  EXPECT_EQ(bare.weights().to_vector(), masked.weights().to_vector());
}

TEST(MissingApi, IsSavedButIsNoConflict) {
  const Context cpu = Context::cpu();
  const Numbers values{1, NAN, 3};
  Aggregator<double> mix(cpu, 3, Uniform{}, {.loss = square_loss(), .allow_missing = true});
  EXPECT_EQ(mix.forecast(values).item(), 2);
  EXPECT_EQ(mix.weights({}, values).to_vector(), (Numbers{0.5, 0, 0.5}));
  EXPECT_TRUE(Aggregator<double>(cpu, mix.checkpoint()).options().allow_missing);

  Aggregator<double> strict(cpu, 3, Uniform{}, {.loss = square_loss()});
  strict.restore(mix.checkpoint());
  EXPECT_TRUE(refused<DataError>([&] { return strict.forecast(values).item(); }, {"not finite"}));
  strict.allow_missing(true);
  EXPECT_EQ(strict.forecast(values).item(), 2);
}

BREGOT_ON_EVERY_TARGET(Missing);

}  // namespace
