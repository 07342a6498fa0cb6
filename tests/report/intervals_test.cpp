// The report's cards for intervals, the bias correction and calibrated quantiles.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "bregot/array.hpp"
#include "bregot/checkpoint.hpp"
#include "bregot/report.hpp"
#include "pages.hpp"

namespace bregot {
namespace {

using Numbers = std::vector<double>;

constexpr Index total = 1000;
constexpr const char* band_card = "Forecasts and intervals";

/// Two learners that are both too low.
struct Table {
  Numbers forecasts, targets;

  Table() {
    for (int round = 0; round < total; ++round) {
      const double mean = 10 + 3 * std::sin(0.04 * round);
      forecasts.insert(forecasts.end(), {mean + 0.3 * std::sin(round), mean - 0.2});
      targets.push_back(mean + 1 + std::sin(1.0 * round * round));
    }
  }
  [[nodiscard]] Feedback<double> rounds(Index first = 0, Index end = total) const {
    return {.values = {&forecasts[2 * first], {end - first, 2}},
            .targets = {&targets[first], {end - first}}};
  }
};

AggregatorOptions with_intervals(Numbers levels, Index batch = 1) {
  return {.batch = batch, .loss = square_loss(), .intervals = std::move(levels), .debias = true};
}

struct Charted {
  Aggregator<double> mix;
  Report report;

  explicit Charted(const AggregatorOptions& options,
                   const Context& context = Context::cpu({.threads = 1}))
      : mix(context, 2, MlPoly{}, options), report(options) {}

  std::string play(const Feedback<double>& rounds, const Trace<double>& trace = {},
                   const RoundLabels& labels = {}) {
    report.replay(mix, rounds, trace, labels);
    return report.html(mix);
  }
};

/// The last card with this heading.
std::string card_in(const std::string& page, const std::string& heading) {
  const std::size_t start = page.rfind("<h2>" + heading);
  if (start == std::string::npos) return "";
  return page.substr(start, page.find("</figure>", start) - start);
}

TEST(ReportIntervals, DrawsTheLatestRoundsOfTheTrace) {
  const Table table;
  Numbers forecasts(total);
  Numbers lower(total);
  Numbers upper(total);
  const std::string page =
      Charted(with_intervals({0.9}))
          .play(table.rounds(), {.forecasts = forecasts, .lower = lower, .upper = upper});
  EXPECT_TRUE(page == Charted(with_intervals({0.9})).play(table.rounds()));

  const auto line = corners(page, band_card, "forecast");
  const auto outline = corners(page, band_card, "90% interval");
  ASSERT_EQ(line.size(), 300U);
  ASSERT_EQ(outline.size(), 600U);
  const Index first = total - 300;
  const auto [low, high] = std::minmax_element(forecasts.begin() + first, forecasts.end());
  const double bottom = line[low - forecasts.begin() - first].second;
  const double top = line[high - forecasts.begin() - first].second;
  const auto height = [&](double y) { return std::lerp(bottom, top, (y - *low) / (*high - *low)); };
  std::size_t misses = 0;
  for (Index i = 0; i < 300; ++i) {
    const Index round = first + i;
    ASSERT_NEAR(line[i].second, height(forecasts[round]), 2e-3) << i;
    ASSERT_NEAR(outline[i].second, height(upper[round]), 2e-3) << i;
    ASSERT_NEAR(outline[599 - i].second, height(lower[round]), 2e-3) << i;
    misses += table.targets[round] < lower[round] || table.targets[round] > upper[round] ? 1 : 0;
  }
  EXPECT_GT(misses, 10U);
  EXPECT_EQ(count(card_in(page, band_card), "<circle"), 300U);
  EXPECT_EQ(count(card_in(page, band_card), "<circle class=\"c3\""), misses);
}

TEST(ReportIntervals, ShowsCoverageScoresAndTheCorrection) {
  Charted run(with_intervals({0.5, 0.6, 0.8, 0.9, 0.95}));
  const std::string page = run.play(Table().rounds());
  EXPECT_TRUE(has(page, "The bands are the 50%, 80% and 95% intervals."));
  for (const std::string level : {"50%", "80%", "95%"}) {
    const auto line = corners(page, "Coverage over time", level + " interval");
    ASSERT_GT(line.size(), 200U);
    double mean = 0;
    for (const auto& [x, y] : line) mean += y / static_cast<double>(line.size());
    EXPECT_NEAR(mean, corners(page, "Coverage over time", "level " + level).at(0).second, 0.05);
  }
  const std::string scores = card_in(page, "Scores of the intervals");
  EXPECT_EQ(count(scores, "<td>999</td>"), 5U);
  const long tenths = std::lround(1000 * run.mix.account().intervals[1].coverage());
  EXPECT_TRUE(has(scores, "<td>60%</td><td>999</td><td>" + std::to_string(tenths / 10) + '.' +
                              std::to_string(tenths % 10) + "%<"));

  const Account account = run.mix.account();
  EXPECT_TRUE(has(page, "Uncorrected</small>"));
  EXPECT_NEAR(corners(page, "Cumulative loss", "mixture").back().second /
                  corners(page, "Cumulative loss", "without the correction").back().second,
              account.forecast_loss.value_or(0) / account.uncorrected_loss.value_or(0), 2e-3);
  const std::string plain = Charted({.loss = square_loss()}).play(Table().rounds());
  EXPECT_FALSE(has(plain, "interval") || has(plain, "correct") || has(plain, "calibrat"));
}

TEST(ReportIntervals, FindsEachProblemInEveryShapeOfTrace) {
  const Table table;
  Numbers targets;
  for (const double target : table.targets) targets.insert(targets.end(), {-target, target});
  const std::vector<Index> lengths = {total, 640};
  Feedback<double> both = table.rounds();
  both.targets = view(targets, {total, 2});
  both.lengths = lengths;
  Numbers lower(2 * total);
  const Trace<double> trace = {.lower = view(lower, {total, 2})};
  const std::string alone = Charted(with_intervals({0.9})).play(table.rounds(0, 640));
  const std::string batch = Charted(with_intervals({0.9}, 2)).play(both, trace);
  EXPECT_EQ(card_in(batch, band_card), card_in(alone, band_card));
  EXPECT_TRUE(has(card_in(batch, "The runs"), "Coverage at 90%"));
  // The same shape now means two intervals of one problem.
  EXPECT_EQ(Charted(with_intervals({0.5, 0.9})).play(table.rounds(), trace),
            Charted(with_intervals({0.5, 0.9})).play(table.rounds()));
}

TEST(ReportIntervals, SurviveSavingAndLoading) {
  const Table table;
  const AggregatorOptions options = with_intervals({0.8, 0.95});
  const auto from = [](Index first) {
    return [=](Index round, Index) { return "day " + std::to_string(first + round); };
  };
  Charted run(options);
  run.play(table.rounds(0, 900), {}, from(0));
  const std::vector<std::byte> history = run.report.save(run.mix);
  const Checkpoint saved = run.mix.checkpoint();
  Charted resumed(options);
  resumed.mix.restore(saved);
  resumed.report.load(history);
  const std::string page = resumed.play(table.rounds(900), {}, from(900));
  const std::string whole = Charted(options).play(table.rounds(), {}, from(0));
  for (const char* heading : {band_card, "Coverage over time", "Cumulative loss"})
    EXPECT_EQ(card_in(page, heading), card_in(whole, heading));
  EXPECT_TRUE(has(card_in(page, band_card), ">day 700<"));

  // An aggregator that is further back drops the later rounds, and one with other levels all.
  Charted earlier(options);
  earlier.mix.replay(table.rounds(0, 700));
  earlier.report.load(history);
  EXPECT_TRUE(has(earlier.report.html(earlier.mix), "these last 100 rounds"));
  Charted other(with_intervals({0.5}));
  other.mix.replay(table.rounds(0, 900));
  other.report.load(history);
  EXPECT_TRUE(has(other.play(table.rounds(900)), "the 50% interval. In these last 100 rounds"));
}

TEST(ReportIntervals, KeepABoundedHistory) {
  const Table table;
  Charted run(with_intervals({0.9}));
  for (int pass = 0; pass < 100; ++pass) run.report.replay(run.mix, table.rounds());
  EXPECT_LT(run.report.save(run.mix).size(), 110'000U);
}

/// It starts with infinite intervals, and has a round with nobody awake and labels with markup.
std::string short_page() {
  Table table;
  table.forecasts[20] = table.forecasts[21] = NAN;
  AggregatorOptions options = with_intervals({0.5, 0.9});
  options.allow_missing = true;
  return Charted(options).play(table.rounds(0, 40), {}, [](Index, Index) { return "<img src=x>"; });
}

TEST(ReportIntervals, LeaveGapsAndKeepLabelsAsText) {
  const std::string page = short_page();
  const std::string card = card_in(page, band_card);
  EXPECT_EQ(count(card, "l0 0"), 6U);  // Two stretches of each band and of the line.
  EXPECT_TRUE(has(card, "<title>&#60;img src=x&#62;: "));
  EXPECT_FALSE(has(page, "<img") || has(page, "nan") || has(page, "∞"));
  const std::string first = Charted(with_intervals({0.9})).play(Table().rounds(0, 1));
  EXPECT_TRUE(has(first, "<td>90%</td><td>0</td><td>–</td>"));
}

TEST(ReportIntervals, SaysWhenQuantilesAreCalibrated) {
  AggregatorOptions options{.batch = 3, .levels = {0.1, 0.5, 0.9}};
  const std::string page = Charted(options).play(Table().rounds());
  EXPECT_EQ(count(page, "The quantiles are calibrated."), 3U);
  EXPECT_LT(corners(page, "Pinball loss", "after calibration").back().second,
            corners(page, "Pinball loss", "mixture").back().second);
  options.calibrate = false;
  EXPECT_FALSE(has(Charted(options).play(Table().rounds()), "calibrat"));
}

TEST(CudaReport, DrawsIntervalsFromDeviceMemory) {
  if (const std::string why = capabilities().cuda_problem; !why.empty()) GTEST_SKIP() << why;
  const Context context = Context::cuda();
  const Table table;
  const Array<double> targets(context, table.targets);
  Array<double> upper(context, total);
  Feedback<double> rounds = table.rounds();
  const std::string from_host = Charted(with_intervals({0.9}), context).play(rounds);
  rounds.targets = targets;
  const std::string page = Charted(with_intervals({0.9}), context).play(rounds, {.upper = upper});
  EXPECT_EQ(count(card_in(page, band_card), "<circle"), 300U);
  EXPECT_EQ(card_in(page, band_card), card_in(from_host, band_card));
}

TEST(Browser, LaysOutIntervals) {
  const std::string batch = Charted(with_intervals({0.5, 0.8, 0.99}, 2)).play(Table().rounds());
  expect_tidy_layout({{"short.html", short_page(), 6}, {"batch.html", batch, 12}});
}

}  // namespace
}  // namespace bregot
