// Where rounding, underflow or overflow could change the rule that is played, or its account.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/harness.hpp"

namespace {

using namespace harness;
using bregot::Leader;
using bregot::Mirror;

class EdgeCases : public Suite {
 protected:
  /// `pattern` over and over.
  static Rounds repeated(Index times, Index learners, const Numbers& pattern) {
    Rounds data{times * std::ssize(pattern) / learners, 1, learners};
    for (Index k = 0; k < times; ++k)
      data.values.insert(data.values.end(), pattern.begin(), pattern.end());
    return data;
  }
};

TEST_P(EdgeCases, LossesEqualUpToRoundingKeepThePrior) {
  const double next = 0.3 * (1 + epsilon());
  const Outcome got = replay({2, 1, 2, {0.3, 0.3, 0.3, next}}, Leader{}, {.prior = {1, 3}});
  EXPECT_EQ(got.weights, (Numbers{0.25, 0.75}));
  EXPECT_EQ(got.accounts[0].gap.value_or(NAN), 0);
  EXPECT_EQ(got.accounts[0].rate, HUGE_VAL);
}

TEST_P(EdgeCases, AWeightThatUnderflowedComesBack) {
  const Rounds data{2, 1, 2, {0, 5000, 5001, 0}};
  const double second = 1 / (1 + std::exp(-1));
  for (const bregot::Rule& rule :
       {bregot::Rule(Leader{.rate = 1}), bregot::Rule(Mirror{.rate = 1})}) {
    const Outcome got = replay(data, rule);
    EXPECT_EQ(got.played[3], 0);
    EXPECT_NEAR(got.weights[1], second, 4 * epsilon());
    // Σ⟨ρ, h⟩ less M, by hand.
    EXPECT_NEAR(got.accounts[0].gap.value_or(NAN), 2501 + std::log(0.5 / second), 1e4 * epsilon());
  }
}

TEST_P(EdgeCases, UnderflowedWeightsStillRankTheAwake) {
  const Outcome got =
      replay({2, 1, 3, {0, 5000, 5001, 0, 0, 0}, {}, {1, 1, 1, 0, 1, 1}}, Leader{.rate = 1});
  EXPECT_NEAR(got.played[4], 1 / (1 + std::exp(-1)), 4 * epsilon());
}

TEST_P(EdgeCases, OneLearnersOutlierLeavesTheOthersAlone) {
  const Rounds data{3, 1, 3, {0, 1, 0, 0, 0, 1e30, 0.5, 0, 0}};
  const Outcome got = replay(data, Leader{.rate = 1});
  EXPECT_NEAR(got.weights[0], 1 / (1 + std::exp(-0.5)), 4 * epsilon());
  EXPECT_EQ(got.weights[2], 0);
}

TEST_P(EdgeCases, ExtremeRatesAndLossesGiveWeights) {
  const double huge = GetParam().single ? 1e35 : 1e300;
  for (const std::string& name : divergences()) {
    for (const auto& [rate, scale] :
         {std::pair{huge, huge}, {1 / huge, 1.0}, {0.0, huge}, {0.0, 1 / huge}}) {
      const Rounds data{2, 1, 3, {0, scale, scale, 2 * scale, 0, scale}};
      const Outcome got =
          replay(data, rule_of({.divergence = name, .rate = rate}), {.prior = {1, 1e-3, 1}});
      SCOPED_TRACE(name + " at " + testing::PrintToString(rate));
      EXPECT_NEAR(std::accumulate(got.weights.begin(), got.weights.end(), 0.0), 1, 16 * epsilon());
      EXPECT_GE(std::ranges::min(got.weights), 0);
      EXPECT_TRUE(got.accounts[0].gap.value_or(NAN) >= 0 &&
                  got.accounts[0].gap.value_or(NAN) <= 3.01 * scale);
    }
  }
}

TEST_P(EdgeCases, UnderflowedWeightsKeepTheirRatios) {
  const double lag = GetParam().single ? 200 : 200000;
  const Rounds data{2, 1, 3, {0, lag, lag * 1.03125, 0, 0, 0}, {}, {1, 1, 1, 0, 1, 1}};
  for (const char* name : {"tsallis:0.99", "power:0.999", "tsallis:1.000001"}) {
    reference::Aggregator want(3, {.divergence = name, .rate = 1});
    want.update(row_of(data.values, 0, 3), 0, {1, 1, 1}, 0);
    const Outcome got = replay(data, rule_of({.divergence = name, .rate = 1}));
    EXPECT_LT(l1_distance(row_of(got.played, 1, 3), want.play({0, 1, 1})), 100 * epsilon()) << name;
  }
  const Outcome partly_awake =
      replay({2, 1, 3, {0, 60, 61, 0, 0, 0}, {}, {1, 1, 1, 0, 1e-20, 1e-20}}, Leader{.rate = 1});
  EXPECT_NEAR(partly_awake.played[4], 1 / (1 + std::exp(-1)), 16 * epsilon());
}

// The second learner sleeps on the cut-off, so it wakes with no more weight than the third.
TEST_P(EdgeCases, RoundingAtTheCutOffIsNotWeight) {
  for (const char* name : {"euclidean", "chi2", "tsallis:1.2", "tsallis:1.5", "power:3"}) {
    for (const double loss : {0.1, 0.3, 0.7, 1.9}) {
      const Rounds data{
          3, 1, 3, {0, 50, 50, loss, 0, loss + 1, 0, 0, 1}, {}, {1, 1, 1, 1, 0, 1, 0, 1, 1}};
      const Outcome got = replay(data, Mirror{bregot::Divergence::parse(name), 0.7});
      EXPECT_NEAR(got.played[7], 0.5, 100 * epsilon()) << name << " " << loss;
    }
  }
}

TEST_P(EdgeCases, TheAutomaticRateStartsDespiteOutliersAndOffsets) {
  const double offset = 0.5 / epsilon();  // The losses below then differ by two roundings.
  const Outcome shifted = replay(repeated(100, 2, {offset, offset + 1}), Leader{});
  EXPECT_GT(shifted.weights[0], 0.99);

  const double outlier = 1 / epsilon();
  const Outcome hidden =
      replay(repeated(100, 3, {0, 1, outlier}), Leader{}, {.prior = {1, 1, 1 / outlier}});
  EXPECT_LT(hidden.accounts[0].regret, 1.01);
}

// Each pair of rounds gives the second learner λ / 4 of the weight, and takes it back at a loss.
TEST_P(EdgeCases, TinyMovesAcrossTheCutOffHaveTheirGap) {
  const double rate = GetParam().single ? 0x1p-11 : 0x1p-27;
  const Rounds data = repeated(50, 2, {1, 0, 0, 1});
  const Outcome got = replay(data, Mirror{bregot::euclidean(), rate}, {.prior = {1, 0}});
  EXPECT_NEAR(got.accounts[0].gap.value_or(NAN) / (50 * rate / 4), 1, 0.02);
}

TEST_P(EdgeCases, TheGapSurvivesPowersThatOverflow) {
  Rounds data{1, 1, 100, Numbers(100, 1)};
  data.values[0] = 0;
  const double q = GetParam().single ? 21 : 160;
  reference::Aggregator want(100, {.divergence = "tsallis:" + std::to_string(q), .rate = 1});
  want.update(row_of(data.values, 0, 100), 0, reference::Vector(100, 1), 0);
  EXPECT_NEAR(replay(data, Leader{bregot::tsallis(q), 1}).accounts[0].gap.value_or(NAN), want.gap,
              1000 * epsilon());
}

TEST_P(EdgeCases, BoundsHoldAtTheEndsOfTheRange) {
  const Outcome uneven =
      replay(repeated(100, 3, {1e-3, 0, 2e-3}), Leader{bregot::power(5)}, {.prior = {1, 1e-9, 1}});
  EXPECT_LE(uneven.accounts[0].regret, uneven.accounts[0].regret_bound.value_or(NAN));

  const auto bound = [&](double scale) {
    const Outcome got = replay(repeated(10, 2, {scale, 0, 0, 2 * scale}), Leader{});
    return got.accounts[0].gap_bound.value_or(NAN) / scale;
  };
  const double extreme = GetParam().single ? 0x1p90 : 0x1p600;
  EXPECT_NEAR(bound(1), std::sqrt(2 * std::log(2) * 50 / 8) + 2, 1e-12);
  EXPECT_NEAR(bound(extreme), bound(1), 1e-12);
  EXPECT_NEAR(bound(1 / extreme), bound(1), 1e-12);
}

BREGOT_ON_EVERY_TARGET(EdgeCases);

}  // namespace
