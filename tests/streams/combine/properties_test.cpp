// Seeded properties: how a history is cut into runs, and what comes later, change no forecast.

#include <algorithm>

#include "fixture.hpp"

namespace combine_tests {
namespace {

class CombinerProperty : public testing::TestWithParam<std::uint64_t> {
 protected:
  Index between(Index low, Index high) { return std::uniform_int_distribution(low, high)(random_); }

  /// In another order, and with some rows twice.
  template <class Row>
  std::vector<Row> jumbled(std::vector<Row> rows) {
    for (std::size_t k = 0, size = rows.size(); k < size; k += 7) rows.push_back(rows[k]);
    std::ranges::shuffle(rows, random_);
    return rows;
  }

  // Each seed comes twice, the second time with intervals for points or calibration for quantiles.
  std::uint64_t seed_ = GetParam() / 2;
  bool calibrates_ = GetParam() % 2 == 1;
  bool points_ = seed_ % 2 == 0;
  std::mt19937_64 random_{seed_};
  bregot::CombinerOptions options_{
      .window = between(2, 8),
      .intervals = calibrates_ && points_ ? std::vector{0.5, 0.9} : std::vector<double>{},
      .calibrate = calibrates_ && !points_};
  Index origins_ = seed_ % 8 == 0 ? 70 : 24;  // More than the log of origins holds.
  History all_ = history(seed_, {.origins = origins_,
                                 .series = 2,
                                 .horizons = between(2, 4),
                                 .models = between(2, 5),
                                 .levels = points_ ? std::vector{0.5} : std::vector{0.1, 0.9}});
  Issued whole_ = run(all_, options_).issued;
};

TEST_P(CombinerProperty, TheOrderOfRowsMeansNothing) {
  Combiner one = fresh(options_);
  Combiner other = fresh(options_);
  const bregot::Combination first = run(one, all_.forecasts, all_.outcomes).combination;
  const bregot::Combination second =
      run(other, jumbled(all_.forecasts), jumbled(all_.outcomes)).combination;
  EXPECT_EQ(first.columns[0].values, second.columns[0].values);
  EXPECT_EQ(first.weights.values, second.weights.values);
  EXPECT_EQ(first.notes, second.notes);
  EXPECT_TRUE(bytes_of(one) == bytes_of(other));
}

TEST_P(CombinerProperty, CuttingTheInputsChangesNoEarlierForecast) {
  for (Index cut = between(0, 4); cut < origins_; cut += between(1, origins_ / 4))
    ASSERT_EQ(run({origins(all_.forecasts, 0, cut), known_by(all_.outcomes, cut)}, options_).issued,
              origins(whole_, 0, cut))
        << cut;
}

TEST_P(CombinerProperty, AnySplitEqualsOneRunAndEachRunCanBeRepeated) {
  Combiner job = fresh(options_);
  Index observed = -1;
  Outcomes of_run;
  for (Index done = -1; done < origins_;) {
    const Index last = done + (between(0, 2) == 0 ? between(1, origins_) : 1);
    const Index first = std::array<Index, 3>{done + 1, done - between(0, 14), 0}[between(0, 2)];
    const Forecasts forecasts = jumbled(origins(all_.forecasts, first, last));
    if (forecasts.empty()) {
      done = last;
      continue;
    }
    // All outcomes so far or just the new ones, and perhaps some of the future.
    const Index since = between(0, 1) == 0 ? -1 : observed;
    observed = std::max(observed, last + between(0, 1) * between(0, 9));
    const Outcomes outcomes = jumbled(where(known_by(all_.outcomes, observed),
                                            [&](const Outcome& row) { return row.as_of > since; }));
    SCOPED_TRACE(testing::Message() << "origins " << first << " to " << last << " after " << done
                                    << ", outcomes after " << since);

    // A call that brings nothing new belongs to the run before it, whose outcomes it still has.
    if (!outcomes.empty() || !origins(forecasts, done + 1, last).empty()) of_run = outcomes;

    const Issued issued = run(job, forecasts, outcomes).issued;
    ASSERT_TRUE(std::ranges::includes(whole_, issued));
    const Index complete_from =
        first <= 0 && since < 0 ? 0
                                : std::max(first, std::min(done + 1, last - options_.window + 1));
    ASSERT_EQ(origins(issued, complete_from, last), origins(whole_, complete_from, last));

    const std::string state = bytes_of(job);
    Combiner again = reloaded(job);
    ASSERT_EQ(run(again, forecasts, of_run).issued, issued);
    ASSERT_TRUE(bytes_of(again) == state);
    if (between(0, 1) == 0) {
      job = reloaded(job);
      of_run.clear();
    }
    done = last;
  }
}

TEST_P(CombinerProperty, ARunForEachOriginLeavesTheStateOfOneRun) {
  Combiner one = fresh(options_);
  run(one, all_.forecasts, all_.outcomes);
  Combiner job = fresh(options_);
  Issued issued;
  for (Index origin = 0; origin < origins_; ++origin) {
    const Forecasts forecasts = origins(all_.forecasts, origin, origin);
    if (forecasts.empty()) continue;
    // A late submission, or a part of the series, comes in a run of its own.
    const auto is_late = [&](const Forecast& row) {
      return origin % 3 == 0 ? row.model == "m1" : origin % 3 == 1 && row.series == "s1";
    };
    run(job, where(forecasts, std::not_fn(is_late)), known_by(all_.outcomes, origin));
    if (const Forecasts late = where(forecasts, is_late); !late.empty()) {
      ASSERT_TRUE(std::ranges::includes(whole_, run(job, late).issued)) << origin;
    }
    issued.merge(run(job, forecasts).issued);
    job = reloaded(job);
  }
  job.observe(Table(all_.outcomes));
  EXPECT_EQ(issued, whole_);
  EXPECT_TRUE(bytes_of(job) == bytes_of(one));
}

INSTANTIATE_TEST_SUITE_P(Seed, CombinerProperty, testing::Range<std::uint64_t>(0, 48));
// A run has the whole history of forecasts, but none of the outcomes that came before it.
INSTANTIATE_TEST_SUITE_P(WithoutOutcomes, CombinerProperty, testing::Values(60, 61, 118));

}  // namespace
}  // namespace combine_tests
