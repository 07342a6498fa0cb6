#include <algorithm>
#include <limits>

#include "tests/rules/calibration/fixture.hpp"

namespace harness {
namespace {

using namespace bregot;

constexpr double z_of_90 = 1.6448536269514727;

class Intervals : public Calibration {
 protected:
  static AggregatorOptions at(Numbers levels, Index block = 1, Index delay = 0) {
    return {.loss = square_loss(), .delay = delay, .block = block, .intervals = std::move(levels)};
  }

  void expect_reference(const Rounds& data, const Rule& rule, const AggregatorOptions& options) {
    const Issued found = issued(data, rule, options);
    for (Index problem = 0; problem < data.batch; ++problem) {
      const reference::Series own = series_of(data, found.forecasts, problem, options);
      const auto radii = reference::radii(own, 0.9, z_of_90);
      const auto lower = reference::lower_ends(own, radii);
      for (Index t = 0; t < data.rounds; ++t) {
        const Index k = t * data.batch + problem;
        const auto radius = static_cast<double>(radii[t]);
        if (std::isinf(radius)) {
          ASSERT_EQ(found.upper[k], radius);
          ASSERT_EQ(found.lower[k], -radius);
          continue;
        }
        ASSERT_NEAR(found.upper[k], found.forecasts[k] + radius, tolerance()) << "round " << t;
        ASSERT_NEAR(found.lower[k], static_cast<double>(lower[t]), tolerance()) << "round " << t;
      }
    }
  }

  /// The share of the rounds that `counts` whose target is in their one interval.
  static double coverage(const Rounds& data, const Issued& found,
                         const std::function<bool(Index)>& counts) {
    double rounds = 0;
    double covered = 0;
    for (Index t = 0; t < data.rounds; ++t) {
      if (!counts(t)) continue;
      ++rounds;
      covered += found.lower[t] <= data.targets[t] && data.targets[t] <= found.upper[t] ? 1 : 0;
    }
    return covered / rounds;
  }
};

TEST_P(Intervals, FollowTheReferenceOnEverySchedule) {
  for (const auto [block, delay] : schedules) {
    SCOPED_TRACE(testing::Message() << "block " << block << ", delay " << delay);
    Rounds data = series(70, 6, 3, [](Index t) { return t == 30 ? 100 : 1; });
    add_naps(data);
    expect_reference(data, MlPoly{}, at({0.9}, block, delay));
  }
}

TEST_P(Intervals, OnEveryTeam) {
  for (const Index learners : {1, 2, 3, 8, 17, 48, 49, 130, 1500}) {
    SCOPED_TRACE(learners);
    Rounds data = series(8, learners, 2);
    expect_reference(data, Uniform{}, at({0.9}));
    for (double& value : data.values) value = std::round(value * 8) / 8;  // Ties.
    add_naps(data);
    expect_reference(data, Uniform{}, at({0.9}));
  }
}

TEST_P(Intervals, GoWithEveryRuleAndLeaveItsForecasts) {
  const Rounds data = series(24, 5);
  NamedRules rules = untuned_rules();
  rules.insert(rules.end(), {{"leader", Leader{}},
                             {"ridge", Ridge{}},
                             {"median", Median{}},
                             {"transport", Transport{.cost = absolute_cost(ladder(5))}}});
  for (const auto& [name, rule] : rules) {
    SCOPED_TRACE(name);
    for (const Index block : {1, 4}) {
      expect_reference(data, rule, at({0.9}, block));
      EXPECT_EQ(issued(data, rule, at({0.9}, block)).forecasts,
                issued(data, rule, at({}, block)).forecasts);
    }
  }
}

TEST_P(Intervals, IgnoreALearnerThatThePriorRulesOut) {
  AggregatorOptions options = at({0.9});
  options.prior = {1, 0, 2, 0, 1};
  expect_reference(series(30, 5), MlPoly{}, options);
}

TEST_P(Intervals, CoverTheirShareWhateverTheErrors) {
  const Index rounds = long_run();
  const Numbers sizes = normal(rounds);
  const std::vector<std::pair<std::string, std::function<double(Index)>>> noises{
      {"heavy tails", [&](Index t) { return std::exp(1.5 * sizes[t]); }},
      {"a jump", [&](Index t) { return t < rounds / 2 ? 1 : 50; }},
      {"growth", [&](Index t) { return std::exp(static_cast<double>(5 * t) / 1e3); }}};
  for (const auto& [name, noise] : noises) {
    const Issued found = issued(series(rounds, 4, 1, noise), MlPoly{}, at({0.5, 0.8, 0.95}));
    for (const IntervalAccount& interval : found.accounts[0].intervals) {
      EXPECT_NEAR(interval.coverage(), interval.level, 0.025) << name;
    }
    for (Index k = 0; k < std::ssize(found.lower); ++k) {
      if (k % 3 == 0) continue;
      ASSERT_LE(found.lower[k], found.lower[k - 1]) << name;
      ASSERT_GE(found.upper[k], found.upper[k - 1]) << name;
    }
  }
}

TEST_P(Intervals, AreWiderAtTheHardPlaceOfABlock) {
  const auto is_hard = [](Index t) { return t % 4 == 2; };
  const Rounds data = series(long_run(), 4, 1, [&](Index t) { return is_hard(t) ? 10 : 1; });
  const Issued found = issued(data, MlPoly{}, at({0.9}, 4));
  EXPECT_NEAR(coverage(data, found, is_hard), 0.9, 0.05);
}

TEST_P(Intervals, AreWiderWhereTheLearnersDisagree) {
  const auto is_hard = [](Index t) { return t % 50 == 49; };
  Rounds data = series(long_run(), 9, 1, [&](Index t) { return is_hard(t) ? 300 : 1; });
  const Numbers doubts = normal(std::ssize(data.values), 100);
  for (Index k = 0; k < std::ssize(doubts); ++k) {
    if (is_hard(k / 9)) data.values[k] = rounded(data.values[k] + doubts[k]);
  }
  const Issued found = issued(data, Uniform{}, at({0.9}));
  EXPECT_GT(coverage(data, found, is_hard), 0.25);  // The usual width would cover 0.5%.
}

TEST_P(Intervals, ComeBackAfterASeriesStoodStill) {
  const Index stop = 200;
  const Index restart = stop + long_run();
  Rounds data = series(restart + 100, 2);
  std::fill(&data.targets[stop], &data.targets[restart], 0);
  std::fill(&data.values[2 * stop], &data.values[2 * restart], 0);
  const Issued found = issued(data, Uniform{}, at({0.9}));
  EXPECT_GT(coverage(data, found, [&](Index t) { return t >= restart; }), 0.75);
}

TEST_P(Intervals, ForgetAWildTarget) {
  Rounds data = series(140, 4);
  data.targets[100] = 1e12;
  const Issued found = issued(data, Uniform{}, at({0.9}));
  EXPECT_LT(found.upper.back() - found.lower.back(), 2 * 2 * z_of_90);
}

TEST_P(Intervals, ForgetAWildFirstTarget) {
  for (const Index block : {1, 6}) {
    Rounds data = series(30, 4);
    data.targets[0] = 1e12;
    const Issued found = issued(data, Uniform{}, at({0.9}, block));
    EXPECT_NEAR(found.upper.back() - found.forecasts.back(), z_of_90, 1) << block;
  }
}

TEST_P(Intervals, RestartInAnotherUnit) {
  for (const auto& [unit, rounds] : {std::pair(1e5, 60), {1e-6, 130}}) {
    Rounds data = series(150 + rounds, 4);
    for (double& value : std::span(data.values).subspan(Index{4} * 150))
      value = rounded(value * unit);
    for (double& target : std::span(data.targets).subspan(150)) target = rounded(target * unit);
    const Issued found = issued(data, Uniform{}, at({0.9}));
    const auto radii = reference::radii(series_of(data, found.forecasts, 0, at({})), 0.9, z_of_90);
    const double radius = (found.upper.back() - found.forecasts.back()) / unit;
    EXPECT_NEAR(radius, static_cast<double>(radii.back()) / unit, tolerance());
    EXPECT_NEAR(radius, z_of_90, 1) << unit;
  }
}

TEST_P(Intervals, TakeNoSizeFromErrorsOfRounding) {
  Rounds data{12, 1, 1, Numbers(12, 1), Numbers(12, 1 + epsilon())};
  data.targets[10] = 2;
  // One error of 1 among eleven makes the recent mean 1 / 5, and the two others 1 / 11.
  const double radius = issued(data, Uniform{}, at({0.9})).upper.back() - 1;
  EXPECT_NEAR(radius, 0.3, 0.2);
}

TEST_P(Intervals, StayNarrowWhenLearnersThatAgreedDifferALittle) {
  Rounds data = series(60, 3);
  for (Index row = 0; row < Index{3} * 59; row += 3) {
    data.values[row + 1] = rounded(data.values[row] + 1e-5);
  }
  const Issued found = issued(data, Uniform{}, at({0.9}));
  EXPECT_LT(found.upper.back() - found.forecasts.back(), 3 * z_of_90);
}

TEST_P(Intervals, IgnoreAWildLearnerOfTwoThatHasNoWeight) {
  Rounds data = series(60, 2);
  for (Index t = 0; t < data.rounds; ++t) data.values[2 * t] = rounded(data.values[2 * t] + 10);
  data.values[Index{2} * 59] = 1e6;
  const Issued found = issued(data, MlPoly{}, at({0.9}));
  EXPECT_NEAR(found.upper.back() - found.forecasts.back(), z_of_90, 1);
}

TEST_P(Intervals, EndAtZeroUntilSomethingIsNegative) {
  Rounds data{8, 1, 1, {1, 1, 1, -1, 1, 1, 1, 1}, {0, 3, 0, 0, 2, 0, 0, 4}};
  Issued found = issued(data, Uniform{}, at({0.9}));
  for (Index t = 1; t < 8; ++t) EXPECT_EQ(std::min(found.lower[t], 0.0) < 0, t >= 3) << t;
  EXPECT_EQ(found.lower[2], 0);
  data.values[3] = 1;
  data.targets[5] = -1;
  found = issued(data, Uniform{}, at({0.9}));
  EXPECT_EQ(found.lower[5], 0);
  EXPECT_NEAR(found.lower[6], 2 - found.upper[6], tolerance());
  EXPECT_EQ(found.accounts[0].intervals[0].covered, 6);
}

TEST_P(Intervals, ScaleWithTheData) {
  const Rounds data = series(60, 4);
  AggregatorOptions options = at({0.9});
  options.loss = absolute_loss();
  options.debias = true;
  const Issued usual = issued(data, Uniform{}, options);
  for (const int sign : {-1, 1}) {
    const double unit = std::ldexp(1, sign * (GetParam().single ? 80 : 800));
    Rounds scaled = data;
    for (double& value : scaled.values) value *= unit;
    for (double& target : scaled.targets) target *= unit;
    const Issued found = issued(scaled, Uniform{}, options);
    for (Index t = 1; t < data.rounds; ++t) {
      ASSERT_NEAR(found.upper[t] / unit, usual.upper[t], tolerance());
    }
  }
}

TEST_P(Intervals, PassOverIdleAndBadRounds) {
  const Rounds clean = series(30, 3);
  Rounds data = part_of(clean, 0, 10);
  const double nan = std::numeric_limits<double>::quiet_NaN();
  data.values.insert(data.values.end(), {nan, nan, nan, 1, HUGE_VAL, 2, 1, 2, 3});
  data.targets.insert(data.targets.end(), {1, 1, nan});
  data.values.insert(data.values.end(), clean.values.begin() + 30, clean.values.end());
  data.targets.insert(data.targets.end(), clean.targets.begin() + 10, clean.targets.end());
  data.rounds = 33;
  AggregatorOptions options = at({0.9});
  options.allow_missing = true;
  const Issued found = issued(data, Uniform{}, options);
  const Issued expected = issued(clean, Uniform{}, options);
  for (Index t = 10; t < 13; ++t) {
    EXPECT_TRUE(std::isnan(found.lower[t]) && std::isnan(found.upper[t]));
  }
  EXPECT_EQ(found.upper.back(), expected.upper.back());
  EXPECT_EQ(found.accounts[0].intervals[0].rounds, 29);
}

TEST_P(Intervals, HaveTheAccountOfTheirTrace) {
  const Rounds data = series(80, 4, 2);
  const Issued found = issued(data, MlPoly{}, at({0.5, 0.9}, 5));
  for (Index item = 0; item < 4; ++item) {
    IntervalAccount expected{item % 2 == 0 ? 0.5 : 0.9};
    for (Index t = 5; t < data.rounds; ++t) {
      const double y = data.targets[2 * t + item / 2];
      const double lower = found.lower[4 * t + item];
      const double upper = found.upper[4 * t + item];
      const double outside = std::max({lower - y, y - upper, 0.0});
      expected.covered += outside == 0 ? 1 : 0;
      expected.width += upper - lower;
      expected.score += upper - lower + 2 * outside / (1 - expected.level);
    }
    const IntervalAccount& account = found.accounts[item / 2].intervals.at(item % 2);
    EXPECT_EQ(account.level, expected.level);
    EXPECT_EQ(account.rounds, 75);
    EXPECT_EQ(account.covered, expected.covered);
    EXPECT_NEAR(account.width, expected.width, 1e-9);
    EXPECT_NEAR(account.score, expected.score, 1e-9);
  }
}

BREGOT_ON_EVERY_TARGET(Intervals);

}  // namespace
}  // namespace harness
