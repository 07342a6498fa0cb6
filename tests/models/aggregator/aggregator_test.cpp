// The aggregator against the reference, round by round and in its account.

#include <algorithm>
#include <cmath>

#include "tests/support/harness.hpp"

namespace {

using namespace harness;
using reference::Vector;
using Case = reference::Setup;

class Aggregator : public Suite {
 protected:
  void check(const Case& setup, const Rounds& data) const {
    SCOPED_TRACE(setup.divergence + (setup.mirror ? " mirror" : " leader") + " at " +
                 std::to_string(setup.rate) + " " + setup.loss +
                 ", p = " + std::to_string(data.learners));
    const Outcome got = replay(data, rule_of(setup), options_of(setup, data.batch));
    ASSERT_TRUE(got.statuses.empty()) << got.statuses[0].message();
    // Rounding adds up over the rounds. For q > 2, ψ is only Hölder continuous at its cut-off.
    const double q = static_cast<double>(reference::Generator(setup.divergence).q);
    const double tolerance = (GetParam().single ? 3e-5 : 1e-11) * (q > 2 ? 30 : 1);
    for (Index b = 0; b < data.batch; ++b) check_problem(setup, data, got, b, tolerance);
  }

 private:
  static void check_problem(const Case& setup, const Rounds& data, const Outcome& got, Index b,
                            double tolerance) {
    const Index p = data.learners;
    reference::Aggregator want(p, setup);
    for (Index t = 0; t < data.rounds; ++t) {
      const Index row = t * data.batch + b;
      const Vector awake = data.awake.empty() ? Vector(p, 1) : row_of(data.awake, row, p);
      ASSERT_LT(l1_distance(row_of(got.played, row, p), want.play(awake)), tolerance)
          << "round " << t;
      const auto before = want.mixture_loss;
      const auto forecast =
          want.update(row_of(data.values, row, p), data.targets.empty() ? 0 : data.targets[row],
                      awake, static_cast<std::size_t>(got.draws[row]));
      if (std::isnan(forecast)) {
        ASSERT_TRUE(std::isnan(got.mixture_losses[row]));
        continue;
      }
      ASSERT_NEAR(got.mixture_losses[row], want.mixture_loss - before, 10 * tolerance);
      if (!setup.loss.empty()) {
        ASSERT_NEAR(got.forecasts[row], forecast, 3 * tolerance);
      }
    }
    EXPECT_LT(l1_distance(row_of(got.weights, b, p), want.weights), tolerance);

    const auto expect_close = [&](const char* what, double value, reference::Number expected) {
      EXPECT_NEAR(value, expected, tolerance * std::abs(expected) + 8 * epsilon()) << what;
    };
    const bregot::Account& account = got.accounts[b];
    EXPECT_EQ(account.rounds, data.rounds);
    expect_close("mixture", account.mixture_loss, want.mixture_loss);
    expect_close("uniform", account.uniform_loss, want.uniform_loss);
    expect_close("gap", account.gap.value_or(NAN), want.gap);
    expect_close("1 / rate", 1 / account.rate, 1 / want.rate);
    // Among sleepers the least total need not be the best's, which guard_test.cpp covers.
    expect_close(
        "best", account.best_loss,
        data.awake.empty() ? std::ranges::min(want.totals) : want.totals[account.best_learner]);
    expect_close("its learner", account.best_loss, want.totals.at(account.best_learner));
    ASSERT_EQ(account.forecast_loss.has_value(), !setup.loss.empty());
    const double paid = account.forecast_loss.value_or(account.mixture_loss);
    expect_close("paid", paid, want.forecast_loss);
    EXPECT_EQ(account.regret, paid - account.best_loss);
    EXPECT_LT(max_distance(got.learner_losses[b], want.totals), tolerance * (1 + paid));
  }
};

TEST_P(Aggregator, EveryDivergenceAndRule) {
  const Rounds data = losses(12, 2, 7);
  const Numbers prior = uniform(7, 0.1, 1);
  for (const std::string& name : divergences()) {
    check({.divergence = name, .rate = 0.75}, data);
    check({.divergence = name, .rate = 0.75, .prior = prior}, data);
    check({.divergence = name, .mirror = true, .rate = 1.5, .prior = prior}, data);
    check({.divergence = name, .prior = prior}, data);
  }
}

TEST_P(Aggregator, PriorsWithZeros) {
  Rounds data = losses(10, 2, 5);
  for (std::size_t i = 1; i < data.values.size(); i += 5) data.values[i] /= 8;  // The best one.
  for (const std::string& name : divergences()) {
    // Just above q = 1, R and λ H are near 1 / (q − 1), and the weights hang on λ's last bits.
    const double rate = name == "tsallis:1.000001" ? 3 : 0;
    check({.divergence = name, .rate = rate, .prior = {1, 0, 2, 0, 3}}, data);
    check({.divergence = name, .mirror = true, .rate = 2, .prior = {1, 0, 2, 0, 3}}, data);
  }
  for (const std::string& name : few_divergences()) {
    check({.divergence = name, .prior = {0, 0, 1, 0, 0}}, data);
  }
}

TEST_P(Aggregator, EveryLossWithAndWithoutTheGradientTrick) {
  for (const char* loss :
       {"square", "absolute", "percentage", "pinball:0.75", "hinge", "logistic"}) {
    const Rounds data = forecasts(12, 2, 6, loss);
    for (const bool gradient : {true, false}) {
      check({.loss = loss, .gradient = gradient}, data);
      check({.divergence = "chi2", .rate = 0.25, .loss = loss, .gradient = gradient}, data);
    }
  }
}

TEST_P(Aggregator, SleepersAndGradedWakefulness) {
  for (const bool graded : {false, true}) {
    Rounds table = losses(16, 2, 5);
    Rounds series = forecasts(16, 2, 5, "square");
    add_sleepers(table, 0.55, graded);  // Some rounds have nobody awake.
    add_sleepers(series, 0.3, graded);
    for (const std::string& name : few_divergences()) {
      check({.divergence = name, .rate = 4, .prior = {1, 0, 2, 1, 3}}, table);
      check({.divergence = name, .mirror = true, .rate = 4}, table);
      check({.divergence = name, .loss = "square"}, series);
      check({.divergence = name, .rate = 0.25, .loss = "square", .gradient = false}, series);
    }
  }
}

TEST_P(Aggregator, QuadraticCorrection) {
  Rounds table = losses(12, 2, 9);
  const Rounds series = forecasts(12, 2, 9, "absolute");
  for (const std::string& name : few_divergences()) {
    check({.divergence = name, .rate = 1.5, .corrected = true}, table);
    for (const bool gradient : {true, false}) {
      check({name, true, 0.25, true, {}, "absolute", gradient}, series);
    }
  }
  add_sleepers(table, 0.3, true);
  check({.rate = 1.5, .corrected = true}, table);
}

TEST_P(Aggregator, SizesAroundEveryBoundary) {
  std::vector<Index> sizes{1, 2, 3, 100};
  for (Index edge = 4; edge <= 4096; edge *= 2)
    sizes.insert(sizes.end(), {edge - 1, edge, edge + 1});
  sizes.insert(sizes.end(), {3000, 5000, 7000});  // Where shared memory ends.
  for (std::size_t k = 0; k < sizes.size(); ++k) {
    Rounds data = forecasts(2, sizes[k] < 300 ? 3 : 2, sizes[k], "square");
    if (k % 2 == 1) add_sleepers(data, 0.2, false);
    check({.divergence = k % 4 < 2 ? "chi2" : "reverse-kl",
           .rate = 0.5,
           .corrected = k % 3 == 0,
           .prior = uniform(sizes[k], 0.1, 1),
           .loss = "square"},
          data);
    if (sizes[k] < 1100) check({.rate = 0.5, .loss = "square"}, data);
  }
}

// Short rows share a warp, and idle rounds part their paths. Small enough for compute-sanitizer.
TEST_P(Aggregator, TeamsThatDriftApart) {
  for (const auto& [batch, learners] : {std::pair<Index, Index>{65, 5}, {17, 37}, {2, 1500}}) {
    Rounds data = losses(3, batch, learners);
    const Solved solved = normalise(data.values, learners, {bregot::hellinger()});
    const auto last = row_of(data.values, 3 * batch - 1, learners);
    const Vector even(learners, 1.0L / learners);
    EXPECT_LT(
        l1_distance(row_of(solved.weights, 3 * batch - 1, learners),
                    reference::normalise(reference::Generator("hellinger"), last, even).weights),
        64 * epsilon());
    add_sleepers(data, 0.6, false);
    check({.divergence = learners == 37 ? "kl" : "hellinger", .rate = 1, .corrected = true}, data);
  }
}

TEST_P(Aggregator, RandomSettings) {
  for (int trial = 0; trial < 100; ++trial) {
    SCOPED_TRACE("trial " + std::to_string(trial));
    const Index learners = integer(1, 20);
    Case setup{.divergence = (trial % 2 == 0 ? "power:" : "tsallis:") +
                             std::to_string(uniform(1, 0.01, 2)[0]),
               .mirror = integer(0, 2) == 0};
    if (setup.mirror || integer(0, 1) == 0) setup.rate = rounded(std::exp(uniform(1, -3, 1)[0]));
    if (integer(0, 1) == 0) setup.prior = uniform(learners, 0.05, 1);
    Rounds data = losses(8, 2, learners);
    if (integer(0, 1) == 0) add_sleepers(data, 0.2, true);
    check(setup, data);
  }
}

// The gap is about λ var(h) / 2 here, far below the rounding of the potentials that define it.
TEST_P(Aggregator, GapKeepsItsDigitsAtTinyRates) {
  const Rounds data{1, 1, 4, {0, 1, 0, 1}};
  for (const double rate : {1e-3, 1e-5, 1e-8, 1e-12}) {
    for (const auto& [name, curvature] : {std::pair{"kl", 1.0},
                                          {"chi2", 2.0},
                                          {"hellinger", 0.5},
                                          {"reverse-kl", 1.0},
                                          {"power:1.3", 1.3}}) {
      const double gap =
          replay(data, rule_of({.divergence = name, .rate = rate})).accounts[0].gap.value_or(NAN);
      EXPECT_NEAR(gap / (rate / 8 / curvature), 1, 1e-5) << name << " at " << rate;
    }
  }
}

BREGOT_ON_EVERY_TARGET(Aggregator);

}  // namespace
