#include <algorithm>
#include <numbers>

#include "tests/rules/calibration/fixture.hpp"

namespace harness {
namespace {

using namespace bregot;

class CalibratedQuantiles : public Calibration {
 protected:
  /// A problem for each level, whose learners add `offset(round, level's index)`.
  static Rounds at_levels(const Rounds& points, Index levels,
                          const std::function<double(Index, Index)>& offset = {}) {
    Rounds data{points.rounds, levels, points.learners};
    for (Index t = 0; t < points.rounds; ++t) {
      for (Index level = 0; level < levels; ++level) {
        data.targets.push_back(points.targets[t]);
        for (Index i = 0; i < points.learners; ++i) {
          const double point = points.values[t * points.learners + i];
          data.values.push_back(rounded(point + (offset ? offset(t, level) : 0)));
        }
      }
    }
    return data;
  }

  /// For each level, the share of targets at or below it, after the first quarter.
  static Numbers shares_below(const Rounds& data, const Issued& found) {
    Numbers shares(static_cast<std::size_t>(data.batch));
    const Index first = data.rounds / 4;
    for (Index k = first * data.batch; k < std::ssize(data.targets); ++k) {
      if (data.targets[k] <= found.forecasts[k])
        shares[k % data.batch] += 1 / static_cast<double>(data.rounds - first);
    }
    return shares;
  }

  static double crps(const Issued& found) { return found.accounts[0].crps.value_or(NAN); }
};

TEST_P(CalibratedQuantiles, OfPointForecastsAreRightByDefault) {
  Rounds points = series(long_run(), 4);
  // Skewed, and off by several deviations.
  const Numbers extra = normal(points.rounds);
  for (Index t = 0; t < points.rounds; ++t)
    points.targets[t] = rounded(points.targets[t] + 6 + std::exp(extra[t]));
  for (const Numbers& levels : {Numbers{0.05, 0.5, 0.95}, {0.1, 0.9}, {0.7, 0.95}}) {
    const Rounds data = at_levels(points, std::ssize(levels));
    const Issued found = issued(data, MlPoly{}, {.levels = levels});
    EXPECT_LT(max_distance(shares_below(data, found), levels), 0.02);
    EXPECT_TRUE(found.accounts[0].calibrated);

    const Issued plain = issued(data, MlPoly{}, {.levels = levels, .calibrate = false});
    EXPECT_LT(shares_below(data, plain).back(), 0.01);
    EXPECT_FALSE(plain.accounts[0].calibrated);
    EXPECT_LT(crps(found), crps(plain) / 3);
  }
}

TEST_P(CalibratedQuantiles, OfIntermittentDemandAreMostlyZeroUpToItsShareOfZeros) {
  const Index rounds = long_run();
  Rounds points{rounds, 1, 1, Numbers(rounds, 0.5), uniform(rounds, 0, 1)};
  for (double& target : points.targets) target = target < 0.1 ? 5 : 0;
  const Numbers found = issued(at_levels(points, 2), Uniform{}, {.levels = {0.05, 0.5}}).forecasts;
  EXPECT_EQ(std::ranges::min(found), 0);
  // Were a tie to count as above its quantile, half of the medians would be positive.
  Index positive = 0;
  for (Index t = rounds / 2; t < rounds; ++t) positive += found[2 * t + 1] > 0 ? 1 : 0;
  EXPECT_LT(positive, rounds / 2 * 3 / 10);
}

TEST_P(CalibratedQuantiles, OnEveryTeam) {
  for (const Index learners : {1, 5, 130, 1500}) {
    const Rounds points = series(2, learners);
    const AggregatorOptions options{.levels = {0.05, 0.5, 0.95}};
    const Rounds data = at_levels(points, 3);
    const Numbers found = issued(data, Median{}, options).forecasts;
    // After one error e, the bias is e / 3 and two scales are |e|. The third is that times
    // (1 + s / s′) / 2, with the spreads of the two rounds.
    const auto spread = [&](Index t) {
      Numbers gaps(&points.values[t * learners], &points.values[t * learners] + learners);
      const auto middle = [&] {
        std::ranges::sort(gaps);
        return (gaps[(gaps.size() - 1) / 2] + gaps[gaps.size() / 2]) / 2;
      };
      const double centre = middle();
      for (double& gap : gaps) gap = std::fabs(gap - centre);
      return std::pair(centre, middle());
    };
    const double error = points.targets[0] - spread(0).first;
    const double multiple = 1.6448536269514727 * std::sqrt(std::numbers::pi / 2);
    const double ratio = std::min(learners == 1 ? 1 : spread(1).second / spread(0).second,
                                  3 + 5 * spread(1).second / std::fabs(error));
    const double offset = 2 * multiple * std::fabs(error) * (2 + (1 + ratio) / 2) / 3;
    for (Index level = 0; level < 3; ++level) {
      EXPECT_NEAR(found[level], spread(0).first, tolerance());
      EXPECT_NEAR(
          found[3 + level],
          std::max(spread(1).first + error / 3 + static_cast<double>(level - 1) * offset, 0.0),
          tolerance());
    }

    // One learner with a width is enough.
    Rounds mixed = data;
    mixed.values[3 * learners - 1] += 1;
    EXPECT_FALSE(issued(mixed, Median{}, options).accounts[0].calibrated);
  }
}

TEST_P(CalibratedQuantiles, LeaveQuantileForecastsAloneEvenInRoundsWithoutWidth) {
  const Rounds data = at_levels(series(60, 4), 3, [](Index t, Index level) {
    return t % 3 == 2 ? 0 : static_cast<double>(level - 1);
  });
  const Numbers levels{0.1, 0.5, 0.9};
  const Issued found = issued(data, Boa{}, {.levels = levels});
  expect_same(found, issued(data, Boa{}, {.levels = levels, .calibrate = false}));
  EXPECT_FALSE(found.accounts[0].calibrated);
}

TEST_P(CalibratedQuantiles, WidenNarrowForecastsWhenAsked) {
  const Numbers sizes = uniform(long_run(), 1, 10);
  const Rounds points = series(long_run(), 4, 1, [&](Index t) { return sizes[t]; });
  const Numbers levels{0.1, 0.5, 0.9};
  const auto scaled_by = [&](double factor) {
    return at_levels(points, 3, [&](Index t, Index level) {
      return factor * 1.2816 * sizes[t] * static_cast<double>(level - 1);
    });
  };
  const Rounds narrow = scaled_by(0.3);
  const Issued found = issued(narrow, MlPoly{}, {.levels = levels, .calibrate = true});
  EXPECT_LT(max_distance(shares_below(narrow, found), levels), 0.02);
  // The learners' own widths still tell the easy rounds from the hard.
  const double best = crps(issued(scaled_by(1), MlPoly{}, {.levels = levels}));
  EXPECT_LT(crps(found), 1.04 * best);
  EXPECT_GT(crps(issued(narrow, MlPoly{}, {.levels = levels})), 1.1 * best);
}

TEST_P(CalibratedQuantiles, AtOneLevelAreCalibratedOnlyWhenAsked) {
  const Rounds data = series(long_run(), 4);
  EXPECT_LT(shares_below(data, issued(data, MlPoly{}, {.levels = {0.9}}))[0], 0.7);
  const Issued found = issued(data, MlPoly{}, {.levels = {0.9}, .calibrate = true});
  EXPECT_NEAR(shares_below(data, found)[0], 0.9, 0.02);
}

TEST_P(CalibratedQuantiles, NeverCrossAndAreWhatIsScored) {
  Numbers levels;
  for (int k = 1; k < 20; ++k) levels.push_back(k / 20.0);
  const Rounds data = at_levels(series(40, 3), 19);
  const Issued found = issued(data, MlPoly{}, {.levels = levels});
  Numbers losses(levels.size());
  for (Index k = 0; k < std::ssize(data.targets); ++k) {
    ASSERT_TRUE(k % 19 == 0 || found.forecasts[k - 1] <= found.forecasts[k]);
    const double error = data.targets[k] - found.forecasts[k];
    losses[k % 19] += std::max(levels[k % 19] * error, (levels[k % 19] - 1) * error);
  }
  for (std::size_t level = 0; level < levels.size(); ++level) {
    EXPECT_NEAR(found.accounts[level].quantile_loss.value_or(NAN), losses[level], tolerance());
  }
}

TEST_P(CalibratedQuantiles, AreIssuedAsAReplayChargesThem) {
  const Rounds data = at_levels(series(40, 3), 2);
  in_precision([&]<class Real>(Real) {
    const AggregatorOptions options{.batch = 2, .delay = 4, .block = 4, .levels = {0.1, 0.9}};
    Aggregator<Real> live(context(), 3, MlPoly{}, options);
    issue(live, part_of(data, 0, 20));
    Aggregator<Real> resumed(context(), live.checkpoint());
    const Issued expected = predict(live, part_of(data, 24, 4));
    issue(resumed, part_of(data, 20, 4));
    const Issued found = issue(resumed, part_of(data, 24, 4));
    EXPECT_LT(max_distance(found.forecasts, expected.forecasts), tolerance());
  });
}

TEST_P(CalibratedQuantiles, CanStartAndStopAtACheckpoint) {
  const Rounds data = at_levels(series(400, 3), 2);
  const AggregatorOptions usual{.batch = 2, .block = 4, .levels = {0.1, 0.9}};
  AggregatorOptions off = usual;
  off.calibrate = false;
  in_precision([&]<class Real>(Real) {
    Aggregator<Real> plain(context(), 3, MlPoly{}, off);
    Aggregator<Real> calibrated(context(), 3, MlPoly{}, usual);
    issue(plain, part_of(data, 0, 50));
    calibrated.restore(plain.checkpoint());
    const Rounds middle = part_of(data, 50, 340);
    EXPECT_LT(max_distance(shares_below(middle, issue(calibrated, middle)), usual.levels), 0.05);

    plain.restore(calibrated.checkpoint());
    EXPECT_EQ(issue(plain, part_of(data, 390, 10)).forecasts.back(),
              issued(data, MlPoly{}, off).forecasts.back());
  });
}

BREGOT_ON_EVERY_TARGET(CalibratedQuantiles);

}  // namespace
}  // namespace harness
