// The CPU's plain `kl` rounds agree with the general ones, which a given wakefulness selects.

#include <algorithm>
#include <cmath>

#include "tests/support/harness.hpp"

namespace {

using namespace harness;
using bregot::AggregatorOptions;
using bregot::Leader;

class PlainKlRounds : public Suite {
 protected:
  void SetUp() override {
    if (on_gpu()) GTEST_SKIP() << "it is about the CPU's kernels";
    Suite::SetUp();
  }

  /// Their moves take each series of the gap, and then its form for large moves.
  static std::vector<Leader> rules() {
    return {{.rate = 1e-9}, {.rate = 0.02}, {.rate = 0.7}, {.rate = 4.0}, {}};
  }

  static void expect_close(double fused, double general, double units, const char* what) {
    EXPECT_NEAR(fused, general, units * epsilon() * std::abs(general)) << what;
  }

  void expect_as_general(const Rounds& data, const AggregatorOptions& options = {}) const {
    Rounds awake = data;
    awake.awake.assign(data.values.size(), 1);
    for (const Leader& rule : rules()) {
      const Outcome fused = replay(data, rule, options);
      const Outcome general = replay(awake, rule, options);
      const bregot::Account& account = fused.accounts[0];
      const bregot::Account& expected = general.accounts[0];
      SCOPED_TRACE(testing::Message() << data.learners << " learners, rate " << expected.rate);
      EXPECT_LE(max_distance(fused.played, general.played), 500 * epsilon());
      EXPECT_LE(max_distance(fused.weights, general.weights), 500 * epsilon());
      EXPECT_LE(max_distance(fused.learner_losses[0], general.learner_losses[0]),
                4 * epsilon() * std::ranges::max(general.learner_losses[0]));
      expect_close(account.mixture_loss, expected.mixture_loss, 100, "mixture");
      expect_close(account.forecast_loss.value_or(0), expected.forecast_loss.value_or(0), 100,
                   "forecasts");
      expect_close(account.uniform_loss, expected.uniform_loss, 20, "uniform");
      // In double the general gap has the larger error, from the end of its series.
      expect_close(account.gap.value_or(NAN), expected.gap.value_or(NAN),
                   GetParam().single ? 200 : 5000, "gap");
      expect_close(account.gap_bound.value_or(NAN), expected.gap_bound.value_or(NAN), 5000,
                   "bound");
    }
  }
};

TEST_P(PlainKlRounds, Losses) {
  for (const Index learners : {2, 10, 37, 150, 2100}) expect_as_general(losses(12, 1, learners));
}

TEST_P(PlainKlRounds, Forecasts) {
  for (const char* loss : {"square", "pinball:0.3", "logistic"}) {
    for (const bool gradient : {true, false}) {
      SCOPED_TRACE(testing::Message() << loss << ", gradient " << gradient);
      for (const Index learners : {5, 77}) {
        expect_as_general(forecasts(6, 1, learners, loss),
                          {.loss = bregot::Loss::parse(loss), .gradient = gradient});
      }
    }
  }
}

// A replay carries the weights' factor from round to round, and into the general rounds among them.
TEST_P(PlainKlRounds, AReplayWithoutTracesHasTheBitsOfSingleRounds) {
  Rounds data = forecasts(30, 1, 45, "square");
  for (const Index round : {4, 5, 17}) data.values[round * data.learners + round] = NAN;
  const AggregatorOptions options{.loss = bregot::square_loss(), .allow_missing = true};
  for (const Leader& rule : rules()) {
    const Outcome single = round_by_round(data, rule, options);
    in_precision([&]<class Real>(Real) {
      const std::vector<Real> values(data.values.begin(), data.values.end());
      const std::vector<Real> targets(data.targets.begin(), data.targets.end());
      bregot::Aggregator<Real> mix(context(), data.learners, rule, options);
      mix.replay(
          {.values = bregot::view(values, {data.rounds, data.learners}), .targets = targets});
      EXPECT_TRUE(std::ranges::equal(mix.weights().to_vector(), single.weights));
      EXPECT_EQ(mix.accounts()[0].gap, single.accounts[0].gap);
      EXPECT_EQ(mix.accounts()[0].forecast_loss, single.accounts[0].forecast_loss);
    });
    EXPECT_EQ(replay(data, rule, options).forecasts, single.forecasts);
  }
}

BREGOT_ON_EVERY_TARGET(PlainKlRounds);

}  // namespace
