// What is forecast and learned, and how it is scored.

#include "reference.hpp"
#include "tests/support/harness.hpp"

namespace combine_tests {
namespace {

using bregot::CombiningRule;

void expect_near(const Issued& found, const Issued& expected) {
  ASSERT_EQ(found.size(), expected.size());
  for (const auto& [key, value] : expected)
    ASSERT_NEAR(found.at(key), value, 1e-11 * std::abs(value)) << "origin " << std::get<0>(key);
}

/// One task, with a model for each value.
Forecasts points(const std::vector<double>& values) {
  Forecasts rows;
  rows.reserve(values.size());
  for (const double value : values)
    rows.push_back({0, 1, "s", "m" + std::to_string(rows.size()), 0.5, value});
  return rows;
}

double only(const Result& result) {
  EXPECT_EQ(result.issued.size(), 1);
  return result.issued.begin()->second;
}

TEST(CombinerMethod, AgreesWithTheReference) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    const History all = history(seed, {.models = 2 + 2 * static_cast<Index>(seed)});
    expect_near(run(all, {.window = 100}).issued, reference(all));
  }
}

TEST(CombinerMethod, ClosingRoundsLosesNothingThatCameInTime) {
  History all = history(5, {.origins = 30});
  std::erase_if(all.outcomes, [](const Outcome& row) { return row.as_of > row.time + 8; });
  // So that one round closes long after those that follow it.
  for (const Forecast& row :
       where(all.forecasts, [](const Forecast& its) { return its.origin == 0 && its.time == 1; }))
    all.forecasts.push_back({0, 15, row.series, row.model, row.level, row.value});
  expect_near(run(all).issued, reference(all));
}

TEST(CombinerMethod, PlainRules) {
  const History all{points({1, 2, 4, 8, 100}), {}};
  EXPECT_EQ(only(run(all, {.rule = CombiningRule::median})), 4);
  EXPECT_DOUBLE_EQ(only(run(all, {.rule = CombiningRule::mean})), 23);
  EXPECT_DOUBLE_EQ(only(run(all, {.rule = CombiningRule::trimmed_mean, .trim = 0.2})), 14.0 / 3);
  EXPECT_DOUBLE_EQ(only(run(all)), 0.3 * 2 + 0.4 * 4 + 0.3 * 8);
}

TEST(CombinerMethod, AWildValueOfTheBestModelIsGuarded) {
  History all =
      history(1, {.origins = 60, .series = 1, .horizons = 1, .levels = {0.5}, .irregular = false});
  for (Forecast row : points({1e88, 18, 19, 20, 21})) {
    row.origin = 60;
    row.time = 61;
    row.series = "s0";
    all.forecasts.push_back(row);
  }
  const Result result = run(all);
  EXPECT_GT(result.weight(all.forecasts, 60, "s0", "m0"), 0.25);
  EXPECT_LE(result.issued.at({60, "s0", 61, 0.5}), 20 + 3 * 1);
}

TEST(CombinerMethod, ARevisionReplacesWhatTheOutcomeTaught) {
  const History right = history(2, {.irregular = false});
  History revised = right;
  for (Outcome& row : revised.outcomes) row.as_of += row.time == 5 ? 3 : 0;
  for (const char* series : {"s0", "s1", "s2"}) revised.outcomes.push_back({series, 5, 5, 1e6});
  const Issued first = run(right).issued;
  const Issued second = run(revised).issued;
  EXPECT_EQ(origins(first, 0, 4), origins(second, 0, 4));
  EXPECT_NE(origins(first, 5, 5), origins(second, 5, 5));
  // The forecasts of origins 5 to 7 were issued, and teach as they stand; the others are unlearned.
  const auto without_those = [](History all) {
    std::erase_if(all.forecasts,
                  [](const Forecast& row) { return row.origin >= 5 && row.origin <= 7; });
    return run(all).issued;
  };
  EXPECT_EQ(without_those(right), without_those(revised));
}

TEST(CombinerMethod, TheWindowTakesARevisionForEightPeriods) {
  const History all = history(3, {.origins = 20, .irregular = false});
  const Issued plain = run(all).issued;
  const auto revised_at = [&](Index as_of) {
    History revised = all;
    revised.outcomes.push_back({"s0", 4, as_of, -1e6});
    revised.outcomes.push_back({"s1", 4, as_of, 1e6});
    return run(revised);
  };
  EXPECT_NE(origins(revised_at(12).issued, 12, 12), origins(plain, 12, 12));
  EXPECT_FALSE(revised_at(12).notes("too late"));
  EXPECT_EQ(revised_at(13).issued, plain);
  EXPECT_TRUE(revised_at(13).notes("2 outcomes that came, or were revised, too late"));
}

TEST(CombinerMethod, APeriodIsTheLongerOfTheTwoSteps) {
  History all;  // Each time is forecast from 13 origins, and known 20 origins later.
  for (Index origin = 0; origin < 60; ++origin) {
    const Index time = (origin / 13 + 1) * 13;
    all.forecasts.insert(all.forecasts.end(),
                         {{origin, time, "s", "good", 0.5, 1}, {origin, time, "s", "bad", 0.5, 9}});
    if (origin % 13 == 0) all.outcomes.push_back({"s", time, time + 20, 1});
  }
  EXPECT_EQ(run(all).weight(all.forecasts, 32, "s", "good"), 0.5);
  EXPECT_GT(run(all).weight(all.forecasts, 33, "s", "good"), 0.6);
}

TEST(CombinerMethod, AModelThatLacksALevelSleeps) {
  History all = history(4, {.irregular = false});
  const auto in_task = [](const Forecast& row) {
    return row.origin == 3 && row.time == 4 && row.series == "s1" && row.model == "m2";
  };
  History partial = all;
  std::erase_if(partial.forecasts,
                [&](const Forecast& row) { return in_task(row) && row.level == 0.75; });
  std::erase_if(all.forecasts, in_task);
  EXPECT_EQ(run(partial).issued, run(all).issued);
  EXPECT_TRUE(run(partial).notes("In 1 case, a model lacked some levels"));
  EXPECT_TRUE(run(all).notes("In 1 case, a model lacked a task"));
}

TEST(CombinerMethod, OneModelsExtraLevelPutsNobodyToSleep) {
  const History all = history(4, {.irregular = false});
  History extra = all;
  for (const Forecast& row : all.forecasts) {
    if (row.model == "m1" && row.level == 0.75)
      extra.forecasts.push_back({row.origin, row.time, row.series, row.model, 0.99, 2 * row.value});
  }
  EXPECT_EQ(run(extra).issued, run(all).issued);
  EXPECT_TRUE(run(extra).notes("levels that most others lacked"));
}

TEST(CombinerMethod, SeriesMayHaveOtherLevels) {
  const History all{{{0, 1, "a", "m", 0.1, 3},
                     {0, 1, "a", "m", 0.9, 1},
                     {0, 1, "b", "m", 0.5, 7},
                     {0, 1, "c", "m", 0.5, 8}},
                    {}};
  const Result result = run(all);
  EXPECT_EQ(result.issued, (Issued{{{0, "a", 1, 0.1}, 1},
                                   {{0, "a", 1, 0.9}, 3},
                                   {{0, "b", 1, 0.5}, 7},
                                   {{0, "c", 1, 0.5}, 8}}));
  EXPECT_TRUE(result.notes("In 1 case, a model's quantiles crossed"));
}

TEST(CombinerMethod, ExcludedModelsAndItsOwnChangeNothing) {
  const History all = history(6);
  History more = all;
  for (const Forecast& row :
       where(all.forecasts, [](const Forecast& its) { return its.model == "m0"; })) {
    for (const char* model : {"hub", "bregot-ensemble"})
      more.forecasts.push_back({row.origin, row.time, row.series, model, row.level, row.value});
  }
  Combiner job = fresh({.exclude = {"hub"}});
  EXPECT_EQ(run(job, more.forecasts, more.outcomes).issued, run(all).issued);
  const auto rivals = job.scores().all.models;
  ASSERT_EQ(rivals.size(), 6);
  EXPECT_EQ(rivals[0].name, "hub");
  EXPECT_EQ(rivals[0].relative, rivals[1].relative);
}

TEST(CombinerMethod, ScoresAreThoseOfTheOutput) {
  const History all = history(7, {.origins = 25, .irregular = false});
  const auto losses = [&](const Issued& issued) {
    std::map<Index, double> by_horizon;
    for (const auto& [key, value] : issued) {
      const auto& [origin, series, time, level] = key;
      const double outcome = all.outcomes.at(Index{series.back() - '0'} * 28 + time).value;
      by_horizon[time - origin] +=
          2 * ((outcome < value ? 1 : 0) - level) * (value - outcome) / (3 * 25 * 3);
    }
    return by_horizon;
  };
  Combiner job = fresh();
  const Issued issued = run(job, all.forecasts, all.outcomes).issued;
  const auto own = losses(issued);
  const auto median = losses(run(all, {.rule = CombiningRule::median}).issued);
  const bregot::CombinerScores scores = job.scores();
  EXPECT_EQ(
      std::tuple(scores.metric, scores.origins, scores.series, scores.tasks, scores.all.tasks),
      std::tuple("wis", 25, 3, 225, 225));
  ASSERT_EQ(scores.by_horizon.size(), 3);
  for (const bregot::CombinerScore& score : scores.by_horizon) {
    const Index horizon = score.horizon.value_or(0);
    EXPECT_NEAR(score.loss, own.at(horizon), 1e-10);
    EXPECT_NEAR(score.median.relative, own.at(horizon) / median.at(horizon), 1e-10);
  }
  double covered = 0;
  for (const Outcome& row : all.outcomes) {
    for (Index origin = std::max<Index>(row.time - 3, 0); origin < std::min<Index>(row.time, 25);
         ++origin) {
      const auto at = [&](double level) {
        return issued.at({origin, row.series, row.time, level});
      };
      covered += at(0.25) <= row.value && row.value <= at(0.75) ? 1 : 0;
    }
  }
  ASSERT_EQ(scores.all.coverage.size(), 1);
  EXPECT_EQ(scores.all.coverage[0].percent, 50);
  EXPECT_DOUBLE_EQ(scores.all.coverage[0].covered, covered / 225);
}

/// The MAE over the median's from the origin `first` on, where a model's errors have that `spread`.
double long_run(Index first, const std::function<double(Index origin, Index model)>& spread) {
  std::mt19937_64 random(11);
  std::normal_distribution<double> normal;
  History all;
  for (Index task = 0; task < 2000; ++task) {
    const Index origin = task / 4;
    const std::string series = std::to_string(task % 4);
    const double shared = normal(random);
    all.outcomes.push_back({series, origin + 1, origin + 1, 0});
    for (Index model = 0; model < 6; ++model)
      all.forecasts.push_back({origin, origin + 1, series, std::to_string(model), 0.5,
                               0.5 * shared + spread(origin, model) * normal(random)});
  }
  const auto error = [&](CombiningRule rule) {
    double sum = 0;
    for (const auto& [key, value] : origins(run(all, {.rule = rule}).issued, first, 500))
      sum += std::abs(value);
    return sum;
  };
  return error(CombiningRule::automatic) / error(CombiningRule::median);
}

TEST(CombinerMethod, TheRatesSuitFiveHundredOrigins) {
  EXPECT_LT(long_run(250, [](Index, Index) { return 1; }), 1.01);
  EXPECT_LT(long_run(250, [](Index, Index model) { return model < 2 ? 0.3 : 2; }), 0.92);
  EXPECT_LT(
      long_run(350, [](Index origin, Index model) { return model / 2 == origin / 250 ? 0.3 : 2; }),
      0.92);
}

TEST(CudaCombiner, HasTheBitsOfTheCpu) {
  if (!harness::cuda_problem().empty()) GTEST_SKIP() << harness::cuda_problem();
  const History all = history(8, {.origins = 24});
  Combiner on_cpu = fresh();
  const Issued expected = run(on_cpu, all.forecasts, all.outcomes).issued;
  Combiner on_gpu(bregot::Context::cuda());
  EXPECT_EQ(run(on_gpu, all.forecasts, all.outcomes).issued, expected);
  EXPECT_EQ(bytes_of(on_gpu), bytes_of(on_cpu));
}

TEST(CudaCombiner, CalibratesLikeTheCpu) {
  if (!harness::cuda_problem().empty()) GTEST_SKIP() << harness::cuda_problem();
  const auto expect_same = [](const History& all, const bregot::CombinerOptions& options) {
    Combiner on_gpu(bregot::Context::cuda(), options);
    EXPECT_EQ(run(on_gpu, all.forecasts, all.outcomes).issued, run(all, options).issued);
  };
  expect_same(history(8), {.calibrate = true});
  expect_same(history(8, {.levels = {0.5}}), {.intervals = {0.9}});
}

}  // namespace
}  // namespace combine_tests
