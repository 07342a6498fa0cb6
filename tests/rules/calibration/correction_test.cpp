#include "tests/rules/calibration/fixture.hpp"

namespace harness {
namespace {

using namespace bregot;

class Correction : public Calibration {
 protected:
  static AggregatorOptions debiased(Index block = 1, Index delay = 0) {
    return {.loss = square_loss(), .delay = delay, .block = block, .debias = true};
  }

  /// The corrected forecasts' loss over the mixture's.
  [[nodiscard]] double gain(const Rounds& data, const AggregatorOptions& options) const {
    const Account account = issued(data, MlPoly{}, options).accounts[0];
    return account.forecast_loss.value_or(NAN) / account.uncorrected_loss.value_or(NAN);
  }
};

TEST_P(Correction, FollowsTheReferenceOnEverySchedule) {
  for (const auto [block, delay] : schedules) {
    SCOPED_TRACE(testing::Message() << "block " << block << ", delay " << delay);
    Rounds data = series(70, 6, 2, [](Index t) { return t == 30 ? 50 : 1; }, 0.7);
    add_naps(data);
    AggregatorOptions options = debiased(block, delay);
    const Issued found = issued(data, MlPoly{}, options);
    options.debias = false;
    const Numbers mixtures = issued(data, MlPoly{}, options).forecasts;
    for (Index problem = 0; problem < 2; ++problem) {
      const auto expected =
          reference::corrected_forecasts(series_of(data, mixtures, problem, options));
      for (Index t = 0; t < data.rounds; ++t) {
        const Index k = 2 * t + problem;
        ASSERT_NEAR(found.forecasts[k], static_cast<double>(expected[t]), tolerance()) << t;
        ASSERT_NEAR(found.corrections[k], found.forecasts[k] - mixtures[k], 8 * epsilon());
      }
    }
  }
}

TEST_P(Correction, RemovesASharedBiasAndLastingErrors) {
  Rounds biased = series(2000, 4);
  for (double& target : biased.targets) target = rounded(target + 5);
  for (const AggregatorOptions& options : {debiased(), debiased(6, 6)}) {
    const Numbers forecasts = issued(biased, MlPoly{}, options).forecasts;
    double loss = 0;
    for (Index t = 1500; t < 2000; ++t) loss += std::pow(forecasts[t] - biased.targets[t], 2);
    EXPECT_LT(loss / 500, 1.5);  // The noise alone costs 1, and the bias 25.
  }
  // A perfect correction would leave 1 − 0.9² of the loss.
  EXPECT_LT(gain(series(600, 4, 1, {}, 0.9), debiased()), 0.3);
}

TEST_P(Correction, OutlivesAWildTargetInAnyRound) {
  for (const Index wild : {0, 1, 2, 3, 50}) {
    Rounds data = series(400, 4);
    for (double& target : data.targets) target = rounded(target + 2);
    data.targets[wild] = 1e6;
    const Numbers forecasts = issued(data, Uniform{}, debiased()).forecasts;
    double loss = 0;
    for (Index t = 0; t < data.rounds; ++t) {
      if (t != wild) loss += std::pow(forecasts[t] - data.targets[t], 2);
    }
    EXPECT_LT(loss / 400, 3) << "round " << wild;  // The mixture pays 5, and the noise costs 1.
  }
}

TEST_P(Correction, CostsLittleWhereThereIsNothingToCorrect) {
  const Rounds data = series(600, 4);
  for (const Loss& loss : {square_loss(), absolute_loss(), pinball_loss(0.9), percentage_loss()}) {
    AggregatorOptions options = debiased();
    options.loss = loss;
    EXPECT_LT(gain(data, options), 1.03) << loss.name();
  }
}

TEST_P(Correction, PassesZeroOnlyForASeriesThatHas) {
  Rounds data{200, 1, 1, Numbers(200, 10), Numbers(200, 5)};
  data.values.back() = 1;
  EXPECT_NEAR(issued(data, Uniform{}, debiased()).forecasts.back(), 0, tolerance());
  data.targets[0] = -1;
  EXPECT_LT(issued(data, Uniform{}, debiased()).forecasts.back(), -0.5);
}

TEST_P(Correction, IsWhatTheAccountCharges) {
  const Rounds data = series(50, 4, 1, {}, 0.9);
  const Issued found = issued(data, Leader{}, debiased());
  const Account plain = issued(data, Leader{}, square()).accounts[0];
  double loss = 0;
  for (Index t = 0; t < data.rounds; ++t) loss += std::pow(found.forecasts[t] - data.targets[t], 2);
  const Account& account = found.accounts[0];
  EXPECT_NEAR(account.forecast_loss.value_or(NAN), loss, loss * 8 * epsilon());
  EXPECT_NEAR(account.regret, loss - plain.best_loss, loss * 8 * epsilon());
  EXPECT_EQ(account.uncorrected_loss, plain.forecast_loss);
  EXPECT_TRUE(plain.regret_bound && !plain.uncorrected_loss);
  EXPECT_FALSE(account.regret_bound || account.a_priori_bound);
}

TEST_P(Correction, IsTheCentreOfTheIntervals) {
  const Rounds data = series(60, 4, 1, {}, 0.9);
  AggregatorOptions options = debiased();
  options.intervals = {0.9};
  const Issued found = issued(data, MlPoly{}, options);
  const auto radii =
      reference::radii(series_of(data, found.forecasts, 0, options), 0.9, 1.6448536269514727);
  for (Index t = 1; t < data.rounds; ++t) {
    ASSERT_NEAR(found.upper[t], found.forecasts[t] + static_cast<double>(radii[t]), tolerance());
  }
}

BREGOT_ON_EVERY_TARGET(Correction);

}  // namespace
}  // namespace harness
