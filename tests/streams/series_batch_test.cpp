// Named series on every back end: against lone aggregators, and however the rows are cut.

#include <algorithm>
#include <cmath>
#include <limits>

#include "tests/support/harness.hpp"

namespace {

using namespace bregot;

constexpr Index learners = 3;
constexpr Index groups = 40;
constexpr Index row_count = 240;
constexpr double missing = std::numeric_limits<double>::quiet_NaN();

template <class Real>
struct Table {
  std::vector<std::string> names;
  std::vector<Real> values, targets, awake;

  [[nodiscard]] SeriesRows<Real> rows(Index first, Index count) const {
    return {.names = std::span(names).subspan(first, count),
            .values = {&values[first * learners], {count, learners}},
            .targets = {&targets[first], {count}},
            .awake = {&awake[first * learners], {count, learners}}};
  }
};

std::vector<SeriesSettings> cases() {
  const std::vector<std::string> names = {"a", "b", "c"};
  const std::vector<double> criteria = {3, 2, 1};
  const Loss loss = square_loss();
  return {{names, {}, {.loss = loss}},
          {names, make_rule("median"), {.loss = loss}},
          {names, Boa{}, {.levels = {0.2, 0.8}}},
          {names, Leader{}, {.loss = loss, .criteria = criteria, .budgets = {1.5, 2.5}}},
          {names, MlPoly{}, {.loss = loss, .delay = 1}},
          {names, {}, {.loss = loss, .seed = 3, .criteria = criteria, .bandit = true}}};
}

template <class T>
void append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

class Series : public harness::Suite {
 protected:
  static constexpr TraceRequest everything = {true, true, true, true};

  /// New series keep coming, and some rows lack a value or a target, or are partly awake.
  template <class Real>
  Table<Real> make_table() {
    Table<Real> table;
    for (Index row = 0; row < row_count; ++row) {
      const Index series =
          row % 3 == 0 ? row / 3 % groups : integer(0, std::min(row / 3, groups - 1));
      table.names.push_back("shop " + std::to_string(series));
      for (const double value : uniform(learners)) table.values.push_back(static_cast<Real>(value));
      table.targets.push_back(static_cast<Real>(row % 7 == 6 ? missing : uniform(1)[0]));
      table.awake.insert(table.awake.end(), {1, row % 17 == 16 ? Real(0.5) : 1, 1});
      if (row % 5 == 4) table.values[row * learners] = static_cast<Real>(missing);
    }
    return table;
  }

  /// One series' forecasts from an aggregator of its own, row by row.
  template <class Real>
  void expect_as_alone(const Table<Real>& table, SeriesBatch<Real>& batch, Index series,
                       const SeriesTrace<Real>& trace) {
    AggregatorOptions options = batch.settings().options;
    options.first_id = series * batch.variants();
    options.allow_missing = false;
    Aggregator<Real> alone(context(), learners, batch.settings().rule, options);
    for (Index row = 0; row < row_count; ++row) {
      if (table.names[row] != batch.series().names()[series]) continue;
      const View<const Real> values(&table.values[row * learners], {learners});
      std::vector<Real> awake(&table.awake[row * learners],
                              &table.awake[row * learners] + learners);
      if (std::isnan(*values.data())) awake[0] = 0;
      const bool is_round = !std::isnan(table.targets[row]);
      EXPECT_EQ(trace.rounds[row], is_round ? alone.account().rounds : -1);
      std::vector<Real> expected = alone.forecast(values, awake).to_vector();
      if (is_round) {
        alone.replay({.values = {values.data(), {1, learners}},
                      .targets = {&table.targets[row], {1}},
                      .awake = view(awake, {1, learners})},
                     {.forecasts = view(expected, {1, batch.variants()})});
      }
      for (Index variant = 0; variant < batch.variants(); ++variant) {
        EXPECT_NEAR(trace.forecasts[row * batch.variants() + variant], expected[variant],
                    1e4 * epsilon())
            << "row " << row;
      }
    }
    EXPECT_EQ(batch.totals()[series].rounds, alone.account().rounds);
  }

  template <class Real>
  void check_against_lone_aggregators() {
    const Table<Real> table = make_table<Real>();
    for (const SeriesSettings& settings : cases()) {
      SCOPED_TRACE(rule_info(settings.rule).name);
      SeriesBatch<Real> batch(context(), settings);
      const SeriesTrace<Real> trace = batch.replay(table.rows(0, row_count), everything);
      ASSERT_EQ(batch.series().size(), groups);
      for (const Index series : {0, 1, 31, 32, 39}) expect_as_alone(table, batch, series, trace);
    }
  }

  template <class Real>
  void check_cuts() {
    const Table<Real> table = make_table<Real>();
    for (const SeriesSettings& settings : cases()) {
      SCOPED_TRACE(rule_info(settings.rule).name);
      SeriesBatch<Real> whole(context(), settings);
      const SeriesTrace<Real> expected = whole.replay(table.rows(0, row_count), everything);
      SeriesBatch<Real> cut(context(), settings);
      SeriesTrace<Real> found;
      for (Index first = 0, count = 1; first < row_count; first += count, count *= 3) {
        const auto trace =
            cut.replay(table.rows(first, std::min(count, row_count - first)), everything);
        append(found.weights, trace.weights);
        append(found.draws, trace.draws);
        cut = SeriesBatch<Real>(context(), Checkpoint::from_bytes(cut.checkpoint().to_bytes()));
      }
      EXPECT_EQ(found.weights, expected.weights);
      EXPECT_EQ(found.draws, expected.draws);
      EXPECT_EQ(cut.series().names(), whole.series().names());
      EXPECT_EQ(cut.weights(), whole.weights());
      EXPECT_EQ(cut.totals().back().covered, whole.totals().back().covered);
      EXPECT_EQ(cut.totals().back().full_spend, whole.totals().back().full_spend);
    }
  }

  template <class Real>
  void check_bad_rows() {
    Table<Real> table = make_table<Real>();
    const std::vector<Index> bad = {117, 153};  // The second has no target.
    ASSERT_TRUE(std::isnan(table.targets[bad[1]]));
    SeriesBatch<Real> clean(context(), cases()[0]);
    const SeriesTrace<Real> expected = clean.replay(table.rows(0, row_count), everything);
    for (const Index row : bad) table.values[row * learners + 2] = INFINITY;
    SeriesBatch<Real> batch(context(), cases()[0]);
    SeriesTrace<Real> trace;
    try {
      batch.replay(table.rows(0, row_count), everything, trace);
      FAIL() << "bad data passed";
    } catch (const RowError& error) {
      EXPECT_EQ(error.rows(), bad);
      EXPECT_EQ(error.statuses()[0].problem, 39);
      EXPECT_TRUE(std::string(error.what()).starts_with("row 117, series 'shop 39', learner 'c': "))
          << error.what();
    }
    for (Index row = 0; row < row_count; ++row) {
      if (std::ranges::count(bad, row) > 0) {
        EXPECT_TRUE(std::isnan(trace.forecasts[row]));
      } else if (table.names[row] != "shop 39") {
        EXPECT_EQ(trace.forecasts[row], expected.forecasts[row]) << "row " << row;
      }
    }
  }
};

TEST_P(Series, EachPlaysAsAnAggregatorOfItsOwn) {
  in_precision([&]<class Real>(Real) { check_against_lone_aggregators<Real>(); });
}

TEST_P(Series, CutsAndCheckpointsChangeNoBit) {
  in_precision([&]<class Real>(Real) { check_cuts<Real>(); });
}

TEST_P(Series, BadDataNamesItsRowAndSparesTheOthers) {
  in_precision([&]<class Real>(Real) { check_bad_rows<Real>(); });
}

BREGOT_ON_EVERY_TARGET(Series);

TEST(SeriesArguments, ABudgetWithADelayTakesNoSleepers) {
  SeriesBatch<double> batch(
      Context::cpu(), {{"a", "b", "c"},
                       Leader{},
                       {.loss = square_loss(), .criteria = {3, 2, 1}, .budgets = {2}, .delay = 1}});
  Table<double> table{{"p", "q"}, {1, 2, 3, 4, missing, 6}, {1, 2}, {1, 1, 1, 1, 1, 0}};
  EXPECT_THROW(batch.replay(table.rows(0, 2)), ArgumentError);
  EXPECT_EQ(batch.series().size(), 0);
  table.awake.back() = 1;
  EXPECT_THROW(batch.replay(table.rows(0, 2)), RowError);
  EXPECT_EQ(batch.accounts()[0].skipped_rounds, 0);
  EXPECT_EQ(batch.accounts()[1].skipped_rounds, 1);
}

TEST(SeriesArguments, BadOnesChangeNothing) {
  SeriesBatch<double> batch(Context::cpu(), cases()[0]);
  const Table<double> table{{"p", "q"}, {1, 2, 3, 4, 5, 6}, {1, 2}, {1, 1, 1, 1, 1, 1}};
  const std::vector<Index> unknown = {0, 0};
  std::vector<SeriesRows<double>> refused(5, table.rows(0, 2));
  refused[0].values = view(table.values, {3, 2});
  refused[1].targets = {};
  refused[2].names = refused[2].names.first(1);
  refused[3].awake = table.awake;
  refused[4].names = {};
  refused[4].series = unknown;
  for (const SeriesRows<double>& rows : refused) EXPECT_THROW(batch.replay(rows), ArgumentError);
  EXPECT_EQ(batch.series().size(), 0);
  EXPECT_THROW(static_cast<void>(batch.report()), ArgumentError);
  EXPECT_THROW(SeriesBatch<double>(Context::cpu(), SeriesSettings{{"a", "a"}}), ArgumentError);
  EXPECT_THROW(SeriesBatch<double>(Context::cpu(), SeriesSettings{{"a"}, {}, {.batch = 2}}),
               ArgumentError);
}

}  // namespace
