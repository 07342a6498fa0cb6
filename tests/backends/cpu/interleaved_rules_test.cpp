// The other rules and options in interleaved batches.

#include <numeric>

#include "tests/backends/cpu/interleaved_fixture.hpp"

namespace interleaving {
namespace {

constexpr Index learners = 6;

struct Case {
  std::string name;
  Rule rule;
  AggregatorOptions options{};
};

std::vector<Case> forecasting_cases() {
  const Numbers prior{3, 1, 0, 2, 1, 1};
  return {{"auto", Auto{}},
          {"auto, late", Auto{}, {.delay = 2}},
          {"auto, in blocks", Auto{}, {.delay = 1, .block = 3}},
          {"auto, with a prior", Auto{}, {.prior = prior}},
          {"ml-poly", MlPoly{}},
          {"ml-poly, forgetting and late", MlPoly{0.1}, {.delay = 1}},
          {"ml-poly, with criteria", MlPoly{}, {.criteria = prior, .average = true}},
          {"boa", Boa{}},
          {"ml-prod", MlProd{0.05}},
          {"ml-ewa", MlEwa{}, {.gradient = false}},
          {"ogd", Ogd{}},
          {"fixed-share", FixedShare{}},
          {"exponential weights", FixedShare{.rate = 0.5, .share = 0, .forget = 0.1}},
          {"uniform", Uniform{}, {.prior = prior}},
          {"median", Median{}},
          {"trimmed-mean", TrimmedMean{}},
          {"mirror, tuned", Mirror{}},
          {"leader, late", Leader{}, {.delay = 2}}};
}

std::vector<Case> bregman_cases() {
  const Numbers criteria{0, 1, 2, 3, 5, 8};
  std::vector<Case> cases;
  for (const std::string name : {"kl", "euclidean", "tsallis:1.5", "tsallis:1.25", "tsallis:0.5",
                                 "tsallis:0.7", "itakura-saito"}) {
    const Divergence divergence = Divergence::parse(name);
    for (const Rule& rule : {Rule(Leader{divergence}), Rule(Mirror{divergence, 0.4})}) {
      cases.push_back({name, rule, {.average = true}});
      cases.push_back({name + ", with a budget", rule, {.criteria = criteria, .budgets = {2}}});
      if (divergence.exponent() > 1) continue;
      cases.push_back({name + ", a bandit", rule, {.bandit = true}});
      cases.push_back({name + ", a bandit with a budget",
                       rule,
                       {.criteria = criteria, .budgets = {2}, .bandit = true}});
    }
  }
  cases.push_back(
      {"a budget that only one learner meets", Leader{}, {.criteria = criteria, .budgets = {0}}});
  cases.push_back({"a budget that all meet", Leader{}, {.criteria = criteria, .budgets = {9}}});
  return cases;
}

std::vector<Case> all_cases() {
  std::vector<Case> cases = forecasting_cases();
  std::ranges::move(bregman_cases(), std::back_inserter(cases));
  for (Case& each : cases) each.options.loss = square_loss();
  return cases;
}

class InterleavedRules : public Interleaved {
 protected:
  /// Rates that adapt to the data magnify its rounding, and a budget is met only to a tolerance.
  static double loose() { return GetParam().single ? 3e-3 : 1e-9; }

  /// Every third problem has a forecast that goes wild, and with `gaps` every fourth has missing
  /// ones.
  Rounds rough_data(Index rounds, bool gaps) {
    Rounds data = data_for("square", rounds, learners);
    for (Index t = 0; t < rounds; ++t) {
      for (Index k = 0; k < batch; ++k) {
        double* row = &data.values[(t * batch + k) * learners];
        if (k % 3 == 0 && t >= k % 7) row[k % learners] += 256;
        if (gaps && k % 4 == 0) row[integer(0, learners - 1)] = NAN;
      }
    }
    return data;
  }
};

TEST_P(InterleavedRules, AgreeWithSmallBatches) {
  for (const auto& [name, rule, options] : all_cases()) {
    SCOPED_TRACE(name);
    expect_agreement(data_for("square", 10, learners), rule, options, loose());
  }
}

TEST_P(InterleavedRules, AgreeOnLossesAndUnderEveryLoss) {
  for (const std::string loss :
       {"", "absolute", "percentage", "pinball:0.8", "hinge", "logistic", "log", "log-wealth"}) {
    SCOPED_TRACE(loss);
    AggregatorOptions options;
    if (!loss.empty()) options.loss = Loss::parse(loss);
    for (const Rule& rule : {Rule(Auto{}), Rule(MlPoly{})})
      expect_agreement(data_for(loss, 5, learners), rule, options, loose());
    options.bandit = true;
    expect_agreement(data_for(loss, 6, learners), Auto{}, options, loose());
  }
}

TEST_P(InterleavedRules, AgreeAmongSleepersAndWildOrMissingForecasts) {
  for (auto [name, rule, options] : forecasting_cases()) {
    SCOPED_TRACE(name);
    options.loss = square_loss();
    Rounds data = data_for("square", 8, learners);
    add_sleepers(data, 0.4, true);
    expect_agreement(data, rule, options, loose());
    expect_agreement(spoiled(data_for("square", 6, learners)), rule, options, loose());
  }
  const AggregatorOptions options{.loss = square_loss(), .allow_missing = true};
  const Outcome outcome = expect_agreement(rough_data(14, true), Auto{}, options, loose());
  EXPECT_EQ(outcome.accounts[3].set_aside.size(), 1U);
}

TEST_P(InterleavedRules, AccountForSpendingAmongMissingForecasts) {
  const AggregatorOptions options{.loss = square_loss(),
                                  .criteria = {3, 1, 0, 2, 1, 1},
                                  .average = true,
                                  .allow_missing = true};
  for (const Rule& rule : {Rule(Auto{}), Rule(Mirror{})})
    expect_agreement(rough_data(14, true), rule, options, loose());
}

TEST_P(InterleavedRules, OweNoBitToTheirNeighbours) {
  constexpr Index rounds = 12;
  for (auto [name, rule, options] : all_cases()) {
    SCOPED_TRACE(name);
    options.allow_missing = !options.bandit;
    const Rounds calm = data_for("square", rounds, learners);
    Rounds mixed = spoiled(rough_data(rounds, options.allow_missing));
    for (Index row = 0; row < rounds * batch; ++row) {
      if (row % batch % 2 == 0) continue;
      std::copy_n(&calm.values[row * learners], learners, &mixed.values[row * learners]);
      mixed.targets[row] = calm.targets[row];
    }
    const Outcome among_calm = replay(calm, rule, options);
    const Outcome among_rough = replay(mixed, rule, options);
    for (Index k = 1; k < batch; k += 2) {
      ASSERT_EQ(distance(numbers_of(among_calm, k), numbers_of(among_rough, k)), 0) << k;
    }
  }
}

TEST_P(InterleavedRules, ReplayAsTheyPlayRoundByRound) {
  for (const auto& [name, rule, options] : all_cases()) {
    SCOPED_TRACE(name);
    const Rounds data = rough_data(9, false);
    const Outcome whole = replay(data, rule, options);
    const Outcome stepped = round_by_round(data, rule, options);
    EXPECT_EQ(whole.weights, stepped.weights);
    // Under a delay, a replay traces what was forecast earlier.
    if (options.delay == 0) {
      EXPECT_EQ(whole.forecasts, stepped.forecasts);
    }
    for (Index k = 0; k < batch; ++k) {
      ASSERT_EQ(numbers_of(whole.accounts[k]), numbers_of(stepped.accounts[k])) << k;
    }
  }
}

TEST_P(InterleavedRules, KeepEveryRoundWithinItsBudget) {
  const Numbers criteria{0, 1, 2, 3, 5, 8};
  const Numbers budgets = uniform(batch, 0.01, 9);
  const Rounds data = data_for("", 60, learners);
  for (const bool bandit : {false, true}) {
    const Outcome outcome =
        replay(data, Auto{}, {.criteria = criteria, .budgets = budgets, .bandit = bandit});
    for (Index row = 0; row < data.rounds * batch; ++row) {
      const double spend = std::inner_product(criteria.begin(), criteria.end(),
                                              &outcome.played[row * learners], 0.0);
      ASSERT_LE(spend, budgets[row % batch] * (1 + 4 * epsilon())) << row;
    }
  }
}

TEST_P(InterleavedRules, TakeABanditsFeedbackOneValueAtATime) {
  const Rounds data = data_for("", 12, learners);
  in_precision([&]<class Real>(Real) {
    // The weights after the rounds, for `count` problems from `first` on.
    const auto play = [&](Index first, Index count, bool names) {
      Aggregator<Real> mix(context(), learners, Auto{},
                           {.batch = count, .first_id = first, .bandit = true});
      for (Index t = 0; t < data.rounds; ++t) {
        const std::vector<Index> draws = mix.draw().to_vector();
        std::vector<Real> seen(draws.size());
        for (Index k = 0; k < count; ++k)
          seen[k] = static_cast<Real>(data.values[(t * batch + first + k) * learners + draws[k]]);
        mix.update(
            {.drawn = seen, .learner = names ? View<const Index>(draws) : View<const Index>()});
      }
      const std::vector<Real> weights = mix.weights().to_vector();
      return Numbers(weights.begin(), weights.end());
    };
    const Numbers weights = play(0, batch, false);
    EXPECT_EQ(play(0, batch, true), weights);
    EXPECT_EQ(replay(data, Auto{}, {.bandit = true}).weights, weights);
    EXPECT_LE(distance(slice(weights, 1, batch, 22, small_batch), play(22, small_batch, true)),
              loose());
  });
}

TEST_P(InterleavedRules, TakeLateSeriesThatAreAtDifferentRounds) {
  constexpr Index rounds = 7;
  const Rounds data = rough_data(rounds, false);
  in_precision([&]<class Real>(Real) {
    const std::vector<Real> values(data.values.begin(), data.values.end());
    const std::vector<Real> targets(data.targets.begin(), data.targets.end());
    const auto weights_after = [&](const std::vector<Index>& lengths) {
      Aggregator<Real> mix(context(), learners, Auto{},
                           {.batch = batch, .loss = square_loss(), .delay = 2, .block = 2});
      const Feedback<Real> all{view(values, {rounds, batch, learners}),
                               view(targets, {rounds, batch})};
      mix.replay({.values = all.values, .targets = all.targets, .lengths = lengths});
      mix.replay(all);
      return mix.weights().to_vector();
    };
    std::vector<Index> lengths(batch);
    for (Index k = 0; k < batch; ++k) lengths[k] = k % 5;
    const std::vector<Real> uneven = weights_after(lengths);
    for (Index length = 0; length < 5; ++length) {
      const std::vector<Real> even = weights_after(std::vector<Index>(batch, length));
      for (Index k = length; k < batch; k += 5)
        EXPECT_EQ(slice(uneven, 1, batch, k), slice(even, 1, batch, k)) << k;
    }
  });
}

INSTANTIATE_TEST_SUITE_P(, InterleavedRules, testing::ValuesIn(cpu_targets()), harness::name_of);

}  // namespace
}  // namespace interleaving
