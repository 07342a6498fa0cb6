// Codes for missing values are found wherever they stand, and real extremes are not.

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <tuple>
#include <vector>

#include "bregot/screening.hpp"
#include "tests/support/refusal.hpp"

namespace bregot {
namespace {

using Found = std::vector<std::tuple<double, std::size_t, std::size_t, std::size_t>>;

Found found_by(const MissingCodeScreen& screen) {
  Found found;
  for (const auto& [value, column, row, count] : screen.codes())
    found.emplace_back(value, column, row, count);
  return found;
}

/// Three columns and a target, all uniform in one range.
struct UniformTable {
  static constexpr Index width = 4;
  Index rows;
  std::vector<double> cells;

  UniformTable(double low, double high, Index count = 3000) : rows(count) {
    std::mt19937 random(15);
    std::uniform_real_distribution<double> uniform(low, high);
    while (std::ssize(cells) < rows * width) cells.push_back(uniform(random));
  }

  UniformTable& with(double value, Index column, std::initializer_list<Index> in_rows) {
    for (const Index row : in_rows) cells[static_cast<std::size_t>(row * width + column)] = value;
    return *this;
  }

  [[nodiscard]] Found codes(Inputs inputs = Inputs::forecasts,
                            Index rows_per_call = 1 << 20) const {
    MissingCodeScreen screen(width - 1, inputs);
    for (Index first = 0; first < rows; first += rows_per_call) {
      const Index count = std::min(rows_per_call, rows - first);
      const double* start = cells.data() + first * width;
      screen.add(ScreenedRows<double>{{start, Layout::strided({count, width - 1}, {width, 1})},
                                      {start + width - 1, Layout::strided({count}, {width})}});
    }
    return found_by(screen);
  }
};

// Rows that lie in order are first measured in tiles, whose edges these codes stand on.
TEST(MissingCodes, AWideTableHasTheSameCodesInEitherOrder) {
  constexpr Index rows = 203;
  constexpr Index columns = 1030;
  std::vector<float> by_rows(rows * columns);
  for (Index k = 0; k < rows * columns; ++k)
    by_rows[k] = k % 7 == 0 ? NAN : static_cast<float>(k % 3);
  const Found codes{{-999, 1023, 127, 1}, {9999, 1024, 160, 1}, {-999, 1029, 202, 1}};
  for (const auto& [value, column, row, count] : codes)
    by_rows[row * columns + column] = static_cast<float>(value);
  std::vector<float> by_columns(by_rows.size());
  for (Index k = 0; k < rows * columns; ++k) by_columns[k] = by_rows[k % rows * columns + k / rows];
  for (const View<const float>& table :
       {View<const float>(by_rows.data(), Layout{rows, columns}),
        View<const float>(by_columns.data(), Layout::strided({rows, columns}, {1, rows}))}) {
    MissingCodeScreen screen(columns, Inputs::losses);
    screen.add(ScreenedRows<float>{table});
    EXPECT_EQ(found_by(screen), codes);
  }
}

TEST(MissingCodes, OneUseOfACodeIsFoundInAnyRowAndColumn) {
  for (const double code : {-999., -9999., 9999., -99.9, -99., 99999., 1e20, -32768., 999.9}) {
    for (const Inputs inputs : {Inputs::forecasts, Inputs::features}) {
      for (const auto& [row, column] : {std::pair{0, 0}, {2999, 1}, {1500, 3}}) {
        EXPECT_EQ(UniformTable(-5, 30).with(code, column, {row}).codes(inputs),
                  (Found{{code, column, row, 1}}));
      }
    }
  }
}

TEST(MissingCodes, SmallCodesAreFoundAmongLargeLoads) {
  for (const double code : {-1., -999., 9999.}) {
    EXPECT_EQ(UniformTable(30'000, 80'000).with(code, 2, {7}).codes(), (Found{{code, 2, 7, 1}}));
  }
}

TEST(MissingCodes, AnyNumberIsACodeIfItRecursFarAway) {
  EXPECT_EQ(UniformTable(0, 30).with(-500, 0, {0, 9, 2500}).codes(), (Found{{-500, 0, 0, 3}}));
  EXPECT_EQ(UniformTable(0, 30).with(123456, 3, {5, 6, 7}).codes(), (Found{{123456, 3, 5, 3}}));
}

TEST(MissingCodes, OneCodeDoesNotHideAnother) {
  EXPECT_EQ(UniformTable(0, 30).with(-999, 1, {4, 8}).with(-9999, 1, {2}).codes(),
            (Found{{-9999, 1, 2, 1}, {-999, 1, 4, 2}}));
}

TEST(MissingCodes, RealExtremesAreNoCodes) {
  EXPECT_EQ(UniformTable(990, 1010).with(999, 0, {0, 5, 9}).codes(), Found());
  EXPECT_EQ(UniformTable(1000, 1010).with(999, 0, {0, 5, 9}).codes(), Found());
  EXPECT_EQ(UniformTable(95, 99).with(99.9, 0, {0, 5, 9}).codes(), Found());
  EXPECT_EQ(UniformTable(20, 100).with(3000, 3, {3, 4, 5, 6}).codes(), Found());  // A price cap.
  EXPECT_EQ(UniformTable(-20, 100).with(-500, 3, {3, 4, 5, 6}).codes(), Found());
  EXPECT_EQ(UniformTable(20, 100).with(61'250'000, 1, {3}).codes(), Found());  // The wrong unit.
  EXPECT_EQ(UniformTable(30'000, 80'000).with(0, 1, {3, 4, 5, 6}).codes(), Found());
  EXPECT_EQ(UniformTable(0, 50).with(-1, 1, {3, 4, 5, 6}).codes(), Found());
  EXPECT_EQ(UniformTable(0, 0).with(5000, 1, {3, 4, 5, 6}).codes(Inputs::features), Found());
}

TEST(MissingCodes, PricesThatEndInNinesAreNoCodes) {
  UniformTable table(5, 19);
  EXPECT_EQ(table.with(99.99, 0, {3, 4}).codes(Inputs::features), (Found{{99.99, 0, 3, 2}}));
  EXPECT_EQ(table.with(4.99, 0, {1}).with(19.99, 0, {2}).codes(Inputs::features), Found());
}

TEST(MissingCodes, OtherColumnsBearOutASpikeUnlessTheyAreFeatures) {
  UniformTable table(20, 100);
  table.with(8100, 0, {9}).with(9020, 1, {9}).with(7750, 2, {9}).with(9999, 3, {9});
  EXPECT_EQ(table.codes(), Found());
  EXPECT_EQ(table.codes(Inputs::features), (Found{{9999, 3, 9, 1}}));
}

TEST(MissingCodes, OneRowIsJudgedByItsOtherCells) {
  EXPECT_EQ(UniformTable(40, 60, 1).with(-999, 1, {0}).codes(), (Found{{-999, 1, 0, 1}}));
  EXPECT_EQ(UniformTable(4000, 6000, 1).with(-1, 1, {0}).codes(), (Found{{-1, 1, 0, 1}}));
  EXPECT_EQ(UniformTable(-999, -999, 1).codes().size(), 4);
  EXPECT_EQ(UniformTable(200, 300, 1).with(999, 1, {0}).codes(), Found());
}

TEST(MissingCodes, HowRowsAreCutChangesNothing) {
  UniformTable table(2000, 9000, 500);
  table.with(-1, 0, {0, 130}).with(99999, 3, {499});
  for (const Index rows_per_call : {1, 7, 128, 500}) {
    EXPECT_EQ(table.codes(Inputs::forecasts, rows_per_call),
              (Found{{-1, 0, 0, 2}, {99999, 3, 499, 1}}));
  }
}

TEST(MissingCodes, FloatsGiveTheCodeAsWrittenAndSleepersAreSkipped) {
  const std::vector<float> values = {1, -99.9F, -999, 2};
  const std::vector<float> awake = {1, 1, 0, 1};
  const std::vector<std::size_t> lines = {12, 13};
  MissingCodeScreen screen(2, Inputs::losses);
  screen.add(ScreenedRows<float>{view(values, {2, 2}), {}, view(awake, {2, 2}), lines});
  EXPECT_EQ(found_by(screen), (Found{{-99.9, 1, 12, 1}}));
  EXPECT_TRUE(harness::refused([&] { screen.add(ScreenedRows<float>{view(values, {1, 4})}); },
                               {"[rows, 2]"}));
}

}  // namespace
}  // namespace bregot
