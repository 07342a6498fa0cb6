// What must hold of every run, whatever the numbers: invariances, batches, draws and long runs.

#include <algorithm>
#include <cmath>

#include "tests/support/harness.hpp"

namespace {

using namespace harness;
using bregot::Leader;
using bregot::Mirror;

class Properties : public Suite {};

TEST_P(Properties, ReplayEqualsSingleRoundsBitForBit) {
  for (const std::string& name : few_divergences()) {
    for (const bool sleepers : {false, true}) {
      Rounds data = forecasts(6, 3, 37, "square");
      if (sleepers) add_sleepers(data, 0.3, true);
      const reference::Setup setup{name,     sleepers,    sleepers ? 0.25 : 0,
                                   sleepers, uniform(37), "square"};
      const Outcome whole = replay(data, rule_of(setup), options_of(setup, 3));
      const Outcome single = round_by_round(data, rule_of(setup), options_of(setup, 3));
      EXPECT_EQ(whole.weights, single.weights) << name;
      EXPECT_EQ(whole.played, single.played) << name;
      EXPECT_EQ(whole.forecasts, single.forecasts) << name;
      EXPECT_EQ(whole.draws, single.draws) << name;
      EXPECT_EQ(whole.learner_losses, single.learner_losses) << name;
      EXPECT_EQ(whole.accounts[2].gap.value_or(NAN), single.accounts[2].gap.value_or(NAN)) << name;
    }
  }
}

TEST_P(Properties, EachProblemHasItsOwnRateAndPrior) {
  constexpr Index batch = 21;  // More than the simulator has teams, in the grid regime.
  constexpr Index learners = 6;
  const Rounds one = losses(5, 1, learners);
  const Numbers rates = uniform(batch, 0.1, 3);
  const Numbers priors = uniform(batch * learners, 0.1, 1);
  for (const char* name : {"kl", "chi2"}) {
    const Numbers weights = in_precision([&]<class Real>(Real) {
      const std::vector<Real> shared(one.values.begin(), one.values.end());
      bregot::Aggregator<Real> mix(context(), learners,
                                   Mirror{bregot::Divergence::parse(name), rates},
                                   {.batch = batch, .prior = priors});
      mix.replay(bregot::view(shared, {one.rounds, learners}));
      const auto result = mix.weights().to_vector();
      return Numbers(result.begin(), result.end());
    });
    for (Index b = 0; b < batch; ++b) {
      const auto prior = row_of(priors, b, learners);
      reference::Aggregator want(learners,
                                 {name, true, rates[b], false, {prior.begin(), prior.end()}});
      for (Index t = 0; t < one.rounds; ++t) {
        want.update(row_of(one.values, t, learners), 0, reference::Vector(learners, 1), 0);
      }
      EXPECT_LT(l1_distance(row_of(weights, b, learners), want.weights), 100 * epsilon()) << b;
    }
  }
}

TEST_P(Properties, AutomaticRateIgnoresScaleOffsetAndOrder) {
  Rounds data = losses(20, 1, 8);
  for (double& loss : data.values) loss = std::round(loss * 256) / 256;  // So the maps are exact.
  for (const std::string& name : few_divergences()) {
    const Leader rule{bregot::Divergence::parse(name)};
    const Numbers weights = replay(data, rule).weights;
    for (const auto& [scale, offset] : {std::pair{0x1p60, 0.0}, {0x1p-60, 0.0}, {1.0, -4096.0}}) {
      Rounds moved = data;
      for (double& loss : moved.values) loss = loss * scale + offset;
      EXPECT_LT(max_distance(replay(moved, rule).weights, weights), 16 * epsilon()) << name;
    }
    Rounds turned = data;
    for (auto row = turned.values.begin(); row != turned.values.end(); row += 8) {
      std::reverse(row, row + 8);
    }
    const Numbers reversed(weights.rbegin(), weights.rend());
    EXPECT_LT(max_distance(replay(turned, rule).weights, reversed), 200 * epsilon()) << name;
  }
}

TEST_P(Properties, AutoIsLeaderWithTheAutomaticRate) {
  const Rounds data = losses(5, 1, 4);
  EXPECT_EQ(replay(data, bregot::Auto{}).weights, replay(data, Leader{}).weights);
}

TEST_P(Properties, MirrorForgivesWhatLeaderRemembers) {
  const Rounds data{2, 1, 2, {4, 0, 0, 2}};
  EXPECT_NEAR(replay(data, Mirror{bregot::euclidean(), 1}).weights[0], 0.5, 8 * epsilon());
  EXPECT_NEAR(replay(data, Leader{bregot::euclidean(), 1}).weights[0], 0, 8 * epsilon());
}

TEST_P(Properties, DrawsFollowTheWeightsPlayed) {
  const Index rounds = 5000;
  const Numbers prior{1, 0, 4, 2, 0, 3, 5};
  Rounds data{rounds, 2, 7, Numbers(rounds * 14), {}, Numbers(rounds * 14, 1)};
  for (std::size_t i = 6; i < data.awake.size(); i += 7) data.awake[i] = 0;
  const std::vector<Index> draws = replay(data, Leader{}, {.prior = prior, .seed = 5}).draws;
  const auto total = static_cast<double>(draws.size());
  for (Index i = 0; i < 7; ++i) {
    const double chance = i == 6 ? 0 : prior[i] / 10;
    EXPECT_NEAR(static_cast<double>(std::ranges::count(draws, i)), chance * total,
                4 * std::sqrt(total * chance * (1 - chance)))
        << "learner " << i;
  }
}

TEST_P(Properties, DrawsDependOnSeedIdAndRoundAlone) {
  const auto draws = [&](Index batch, std::uint64_t seed, Index first_id) {
    const Rounds data{3, batch, 1024, Numbers(3 * batch * 1024)};
    return replay(data, Leader{}, {.seed = seed, .first_id = first_id}).draws;
  };
  // floor(1024 u) for the generator that docs/api.md describes, worked out apart from the library.
  EXPECT_EQ(draws(2, 7, 0), (std::vector<Index>{624, 172, 418, 53, 1020, 237}));
  EXPECT_EQ(draws(1, 7, 1), (std::vector<Index>{172, 53, 237}));
  EXPECT_NE(draws(1, 8, 1), draws(1, 7, 1));
}

// The learners are equally good, so their sums wander far apart and come back with their rounding.
TEST_P(Properties, FloatFollowsDoubleOverAMillionRounds) {
  if (!GetParam().single) GTEST_SKIP() << "it compares float with double";
  // A forced regime spends its barriers on four learners, so it gets fewer rounds.
  const Index rounds = on_gpu() && !GetParam().forced.empty() ? 2000 : 1000000;
  constexpr Index learners = 4;
  const Numbers values = uniform(rounds * learners);
  const std::vector<float> floats(values.begin(), values.end());
  std::vector<bregot::Rule> rules{Leader{}, Leader{.rate = 0.1}};
  if (!simulated() || full_run()) {
    rules.insert(rules.end(), {Leader{bregot::hellinger()}, Leader{bregot::tsallis(1.5)},
                               Mirror{bregot::euclidean(), 0.01}});
  }
  for (std::size_t k = 0; k < rules.size(); ++k) {
    bregot::Aggregator<float> narrow(context(), learners, rules[k]);
    bregot::Aggregator<double> wide(bregot::Context::cpu(), learners, rules[k]);
    std::vector<float> got(values.size());
    Numbers want(values.size());
    const bregot::Layout table{rounds, learners};
    narrow.replay({bregot::view(floats, table)}, {.weights = bregot::view(got, table)});
    wide.replay({bregot::view(values, table)}, {.weights = bregot::view(want, table)});
    EXPECT_LT(max_distance(Numbers(got.begin(), got.end()), want), 1e-4) << "rule " << k;
    EXPECT_NEAR(narrow.account().gap.value_or(NAN) / wide.account().gap.value_or(NAN), 1, 1e-4)
        << "rule " << k;
    EXPECT_NEAR(narrow.account().regret, wide.account().regret, 0.05) << "rule " << k;
  }
}

BREGOT_ON_EVERY_TARGET(Properties);

}  // namespace
