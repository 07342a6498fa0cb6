// Intervals around point forecasts, and widened quantiles. properties_test.cpp cuts their
// histories.

#include <algorithm>
#include <numbers>

#include "fixture.hpp"
#include "tests/support/refusal.hpp"

namespace combine_tests {
namespace {

using harness::refused;

/// One model's normal quantiles of `factor` times the right deviation, which grows with the horizon
/// and differs a thousandfold between the series.
History normal_errors(Index origins, Index series, double factor, double mean = 0) {
  constexpr std::array<std::pair<double, double>, 5> quantiles{
      {{0.05, -1.6449}, {0.25, -0.6745}, {0.5, 0}, {0.75, 0.6745}, {0.95, 1.6449}}};
  std::mt19937_64 random(static_cast<std::uint64_t>(origins));
  std::normal_distribution<double> normal;
  History made;
  for (Index number = 0; number < series; ++number) {
    const std::string name = "s" + std::to_string(number);
    const double scale = std::pow(10, number % 4);
    for (Index time = 1; time < origins + 2; ++time) {
      made.outcomes.push_back({name, time, time, scale * mean});
      for (Index origin = std::max<Index>(time - 2, 0); origin < std::min(time, origins);
           ++origin) {
        const double deviation = scale * std::pow(3, time - origin - 1);
        const double middle = scale * mean + deviation * normal(random);
        for (const auto& [level, z] : quantiles) {
          if (factor > 0 || z == 0)
            made.forecasts.push_back(
                {origin, time, name, "m", level, middle + factor * deviation * z});
        }
      }
    }
  }
  return made;
}

bregot::CombinerScores scores_of(const History& all, const bregot::CombinerOptions& options) {
  Combiner job = fresh(options);
  run(job, all.forecasts, all.outcomes);
  return job.scores();
}

Issued at_level(Issued issued, double level) {
  std::erase_if(issued, [&](const auto& entry) { return std::get<3>(entry.first) != level; });
  return issued;
}

void expect_rising_levels(const Issued& issued) {
  const auto falls = [](const auto& one, const auto& next) {
    return std::get<3>(one.first) < std::get<3>(next.first) && one.second > next.second;
  };
  EXPECT_EQ(std::ranges::adjacent_find(issued, falls), issued.end());
}

TEST(CombinerIntervals, RecoverFromAWildFirstOutcome) {
  History all = normal_errors(60, 1, 0, 100);
  all.outcomes.front().value = 1e9;
  const Issued issued = run(all, {.intervals = {0.9}}).issued;
  EXPECT_NEAR(issued.at({20, "s0", 21, 0.95}) - issued.at({20, "s0", 21, 0.5}), 2, 1.2);
}

TEST(CombinerIntervals, TheFirstFollowsFromOneError) {
  Combiner job = fresh({.intervals = {0.9}});
  const Result result = run(job, {{0, 1, "s", "m", 0.5, 100}, {1, 2, "s", "m", 0.5, 200}},
                            {{"s", 1, 1, 103}, {"s", 2, 2, 220}});
  // The normal quantile, times the deviation for a mean size of 3, doubled for a single error.
  const double radius = 1.6448536269514722 * std::sqrt(std::numbers::pi / 2) * 3 * 2;
  EXPECT_EQ(result.combination.levels, (std::vector{0.5, 0.05, 0.5, 0.95}));
  EXPECT_NEAR(result.issued.at({1, "s", 2, 0.05}), 200 - radius, 1e-9);
  EXPECT_NEAR(result.issued.at({1, "s", 2, 0.95}), 200 + radius, 1e-9);
  EXPECT_TRUE(result.notes("no interval for 1 task"));
  const bregot::CombinerScore::Coverage found = job.scores().all.coverage.at(0);
  EXPECT_EQ(std::tie(found.percent, found.tasks, found.covered), std::tuple(90, 1, 0));
  EXPECT_NEAR(found.width.value_or(0), 2 * radius, 1e-9);
  EXPECT_NEAR(found.score.value_or(0), 2 * radius + 20 * (20 - radius), 1e-9);
}

TEST(CombinerIntervals, CoverAtEachHorizonInShortAndLongHistories) {
  for (const auto& [origins, series] : {std::pair<Index, Index>(10, 200), {1500, 1}}) {
    const auto scores = scores_of(normal_errors(origins, series, 0), {.intervals = {0.5, 0.9}});
    ASSERT_EQ(scores.by_horizon.size(), 2);
    EXPECT_EQ(scores.metric, "mae");
    for (const bregot::CombinerScore& score : scores.by_horizon) {
      EXPECT_NEAR(score.coverage.at(0).covered, 0.5, 0.05) << origins;
      EXPECT_NEAR(score.coverage.at(1).covered, 0.9, 0.03) << origins;
    }
    EXPECT_NEAR(scores.by_horizon[1].coverage[1].width.value_or(0) /
                    scores.by_horizon[0].coverage[1].width.value_or(0),
                3, 0.6);
  }
}

TEST(CombinerIntervals, NestAndLeaveThePointsOfEveryRule) {
  const History all = history(3, {.origins = 24, .levels = {0.5}});
  for (const char* name : {"auto", "median", "trimmed-mean", "mean"}) {
    const bregot::CombiningRule rule = bregot::combining_rule(name);
    const Issued issued = run(all, {.rule = rule, .intervals = {0.8, 0.81, 0.99}}).issued;
    EXPECT_EQ(at_level(issued, 0.5), run(all, {.rule = rule}).issued);
    EXPECT_GT(at_level(issued, 0.995).size(), at_level(issued, 0.5).size() / 2);
    expect_rising_levels(issued);
  }
}

TEST(CombinerIntervals, ARevisionReplacesWhatItsOutcomeTaught) {
  const History all = normal_errors(6, 3, 0);
  History revised = all;
  // It is put right before the last origin, which alone has used it.
  const Outcome right = all.outcomes[4];
  ASSERT_EQ(right.time, 5);
  revised.outcomes[4].value = 1e6;
  Combiner job = fresh({.intervals = {0.9}});
  const Issued expected = run(all, job.options()).issued;
  EXPECT_NE(run(job, revised.forecasts, revised.outcomes).issued, expected);
  EXPECT_EQ(run(job, all.forecasts, {right}).issued, expected);
}

TEST(CombinerIntervals, ALateTableWithSomeTimesKeepsTheirHorizons) {
  const History all = history(4, {.series = 1, .levels = {0.5}, .irregular = false});
  const auto is_late = [](const Forecast& row) { return row.origin == 15 && row.time == 18; };
  Combiner job = fresh({.intervals = {0.9}});
  run(job, where(all.forecasts, std::not_fn(is_late)), all.outcomes);
  const Issued late = run(job, where(all.forecasts, is_late)).issued;
  EXPECT_EQ(late.size(), 3);
  EXPECT_TRUE(std::ranges::includes(run(all, job.options()).issued, late));
}

TEST(CombinerIntervals, AnExcludedModelMayHaveQuantiles) {
  History all = normal_errors(4, 1, 0);
  const Issued expected = run(all, {.intervals = {0.9}}).issued;
  for (Forecast row : normal_errors(4, 1, 1).forecasts) {
    row.model = "hub";
    all.forecasts.push_back(row);
  }
  EXPECT_EQ(run(all, {.intervals = {0.9}, .exclude = {"hub"}}).issued, expected);
}

TEST(CombinerCalibration, WidensAndNarrowsAroundTheSameMedian) {
  for (const double factor : {0.3, 3.0}) {
    const History all = normal_errors(40, 30, factor);
    const bregot::CombinerScore plain = scores_of(all, {}).all;
    const bregot::CombinerScore calibrated = scores_of(all, {.calibrate = true}).all;
    EXPECT_GT(std::abs(plain.coverage.at(0).covered - 0.5), 0.3);
    EXPECT_NEAR(calibrated.coverage.at(0).covered, 0.5, 0.1);
    EXPECT_NEAR(calibrated.coverage.at(1).covered, 0.9, 0.1);
    EXPECT_LT(calibrated.loss, 0.92 * plain.loss);
    EXPECT_EQ(calibrated.median.loss, plain.median.loss);
  }
}

TEST(CombinerCalibration, CostsLittleWhereTheQuantilesAreRight) {
  const History all = normal_errors(40, 30, 1);
  EXPECT_NEAR(scores_of(all, {.calibrate = true}).all.median.relative, 1, 0.01);
}

TEST(CombinerCalibration, KeepsTheWeightsTheMedianAndTheOrder) {
  const History all = history(5, {.origins = 30, .levels = {0, 0.1, 0.25, 0.5, 0.75, 0.8, 1}});
  const Result plain = run(all);
  const Result calibrated = run(all, {.calibrate = true});
  EXPECT_NE(calibrated.issued, plain.issued);
  EXPECT_EQ(calibrated.combination.weights.values, plain.combination.weights.values);
  EXPECT_EQ(at_level(calibrated.issued, 0.5), at_level(plain.issued, 0.5));
  expect_rising_levels(calibrated.issued);
}

TEST(CombinerCalibration, OnlyASeriesThatWasNegativeGetsNegativeEnds) {
  for (const double factor : {0.0, 0.2}) {
    const bregot::CombinerOptions options{
        .intervals = factor > 0 ? std::vector<double>{} : std::vector{0.9},
        .calibrate = factor > 0};
    History all = normal_errors(30, 8, factor, 1);
    for (Forecast& row : all.forecasts) row.value = std::max(row.value, 0.0);
    all.outcomes.front().value = -1;
    std::map<std::string, double> least;
    for (const auto& [key, value] : run(all, options).issued)
      least[std::get<1>(key)] = std::min(least[std::get<1>(key)], value);
    ASSERT_EQ(least.size(), 8);
    for (const auto& [series, value] : least) EXPECT_EQ(value < 0, series == "s0") << series;
  }
}

TEST(CombinerCalibration, WrongOptionsAreRefused) {
  const auto make = [](const std::vector<double>& levels) {
    return [=] { return fresh({.intervals = levels}); };
  };
  for (const double level : {0.0, 1.0, 90.0, -0.1, std::nan("")})
    EXPECT_TRUE(refused(make({level}), {"'interval'", "between 0 and 1"}));
  EXPECT_TRUE(refused(make({0.9999999}), {"0.99999"}));
  EXPECT_TRUE(refused(make({0.9, 0.8}), {"must rise"}));
  EXPECT_TRUE(refused([] { return fresh({.intervals = {0.9}, .calibrate = true}); }, {"only one"}));
  EXPECT_TRUE(refused([] { return run(normal_errors(3, 1, 1), {.intervals = {0.9}}); },
                      {"has quantiles", "'calibrate'"}));
  EXPECT_TRUE(refused([] { return run(normal_errors(3, 1, 0), {.calibrate = true}); },
                      {"are points", "'interval'"}));
  Combiner job = fresh({.intervals = {0.8, 0.9}});
  run(job, normal_errors(3, 1, 0).forecasts);
  EXPECT_TRUE(refused([&] { job.set_options({}); }, {"'interval' is none", "has 0.8,0.9"}));
}

TEST(CombinerCalibration, TheStateDoesNotGrowAndHasNoListsUnlessItIsUsed) {
  const auto state_after = [](Index origins, bool calibrate) {
    const History all = normal_errors(origins, 2, 1);
    Combiner job = fresh({.calibrate = calibrate});
    run(job, all.forecasts, all.outcomes);
    return job.checkpoint();
  };
  EXPECT_EQ(state_after(70, true).to_bytes().size(), state_after(300, true).to_bytes().size());
  for (const auto& [name, list] : state_after(20, false).lists)
    EXPECT_EQ(name.find("calibrat"), std::string::npos) << name;
}

TEST(CombinerCalibration, ADamagedCheckpointIsRefusedOrGoesOn) {
  for (const double factor : {0.0, 1.0}) {
    const History all = normal_errors(8, 1, factor);
    Combiner job = fresh({.window = 2,
                          .intervals = factor > 0 ? std::vector<double>{} : std::vector{0.9},
                          .calibrate = factor > 0});
    run(job, origins(all.forecasts, 0, 5), all.outcomes);
    const bregot::Checkpoint whole = job.checkpoint();
    for (const auto& [name, list] : whole.lists) {
      if (name.find("calibrat") == std::string::npos && name.find("interval") == std::string::npos)
        continue;
      bregot::Checkpoint damaged = whole;
      std::visit([](auto& values) { values.pop_back(); }, damaged.lists.at(name));
      EXPECT_TRUE(refused<bregot::CheckpointError>(
          [&] { return Combiner(bregot::Context::cpu(), damaged); }, {"damaged"}))
          << name;
      for (const Index wrong : {Index{-1}, Index{0}, Index{1} << 40U}) {
        damaged = whole;
        if (auto* values = std::get_if<std::vector<Index>>(&damaged.lists.at(name)))
          values->back() = wrong;
        try {
          Combiner again(bregot::Context::cpu(), damaged);
          again.combine(Table(all.forecasts));
          EXPECT_EQ(again.scores().origins, 8) << name;
        } catch (const bregot::Error& error) {
          EXPECT_STRNE(error.what(), "") << name;
        }
      }
    }
  }
}

}  // namespace
}  // namespace combine_tests
