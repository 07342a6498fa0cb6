// Columns are judged by what they hold, under names that say nothing.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "bregot/screening.hpp"
#include "tests/support/refusal.hpp"

namespace bregot {
namespace {

using enum ColumnRole;
using Values = std::vector<double>;
using Formula = std::function<double(int row)>;
using Formulas = std::map<std::string, Formula>;
using Roles = std::map<std::string, ColumnRole>;

struct NamedColumn {
  std::string name;
  Values values;
  ColumnRole role = undecided;
};
using Columns = std::vector<NamedColumn>;

Values values_of(const Formula& formula, int rows = 60) {
  Values values(static_cast<std::size_t>(rows));
  std::ranges::generate(values, [&, row = 0]() mutable { return formula(row++); });
  return values;
}

/// A sample with the names that it borrows.
struct Sampled {
  std::vector<std::string> names;
  TableSample sample;

  Sampled(const Columns& columns, Inputs inputs) : sample{inputs} {
    for (const NamedColumn& column : columns) {
      names.push_back(column.name);
      sample.roles.push_back(column.role);
    }
    sample.names = names;
    for (std::size_t row = 0; row < columns[0].values.size(); ++row) {
      for (const NamedColumn& column : columns) sample.cells.push_back(column.values[row]);
    }
  }
};

Roles roles_of(const Columns& columns, Inputs inputs = Inputs::forecasts) {
  Roles roles;
  for (const ColumnVerdict& verdict : judge_columns(Sampled(columns, inputs).sample)) {
    roles.emplace(columns[roles.size()].name, verdict.role);
  }
  return roles;
}

class Screening : public testing::Test {
 protected:
  double noise() { return std::normal_distribution<double>()(random_); }
  int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }

  /// A target and two forecasts of it.
  Columns forecasts_of(const Formula& formula, int rows = 60) {
    const Values y = values_of(formula, rows);
    const auto forecast = [&](int row) { return y[static_cast<std::size_t>(row)] + 2 * noise(); };
    return {{"y", y, target}, {"a", values_of(forecast, rows)}, {"b", values_of(forecast, rows)}};
  }
  static Columns three_of(const Formula& formula) {
    return {{"a", values_of(formula)}, {"b", values_of(formula)}, {"c", values_of(formula)}};
  }
  static ColumnRole role_beside(Columns columns, const std::string& name, const Formula& formula,
                                Inputs inputs = Inputs::forecasts) {
    columns.push_back({name, values_of(formula, static_cast<int>(columns[0].values.size()))});
    const Roles roles = roles_of(columns, inputs);
    EXPECT_EQ(roles.at("a"), input);
    return roles.at(name);
  }

  Formula level_ = [this](int) { return 100 + 5 * noise(); };
  Formula trend_ = [this](int row) { return 100 + row + noise(); };
  Formula cumulative_ = [this, total = 500](int) mutable { return total += 1 + below(19); };
  Formula fraction_ = [this](int) { return below(1000) / 1000.0; };
  Formula mistake_ = [this](int) { return below(3) == 0; };
  Formulas counters_ = {
      {"row number", [](int row) { return row + 1; }},
      {"newest first", [](int row) { return 60 - row; }},
      {"restarting", [](int row) { return row % 20 + 1; }},
      {"horizon", [](int row) { return row % 6 + 1; }},
      {"fold", [](int row) { return std::floor(row / 12.0); }},
      {"202401", [](int row) { return 202001 + std::floor(row / 12.0) * 100 + row % 12; }},
      {"2024.01", [](int row) { return 2020.01 + std::floor(row / 12.0) + row % 12 / 100.0; }},
      {"1995.1", [](int row) { return 1995.1 + std::floor(row / 4.0) + row % 4 / 10.0; }},
      {"working days", [](int row) { return 45352 + row + 2 * std::floor(row / 5.0); }},
      {"weeks", [](int row) { return 45352 + 7 * row; }},
      {"Unix hours", [](int row) { return 1.7e9 + 3600 * row; }},
      {"Unix events", [this](int row) { return 1.7e9 + 900 * row + below(900); }}};
  std::mt19937 random_{15};
};

TEST_F(Screening, CountersAreKeysBesideAnyTarget) {
  for (const Formula& formula : {level_, trend_, cumulative_}) {
    for (const auto& [kind, counter] : counters_) {
      EXPECT_EQ(role_beside(forecasts_of(formula), "k", counter), key) << kind;
    }
  }
}

TEST_F(Screening, CountersAreNoLosses) {
  for (const Formula& formula : {fraction_, mistake_}) {
    for (const auto& [kind, counter] : counters_) {
      EXPECT_EQ(role_beside(three_of(formula), "k", counter, Inputs::losses), key) << kind;
    }
  }
}

TEST_F(Screening, IdsAreKeysOrInDoubt) {
  const Columns table = forecasts_of(level_);
  EXPECT_EQ(role_beside(table, "k", [&](int) { return 10001 + 30300 * below(3); }), key);
  EXPECT_EQ(role_beside(table, "k", [&](int) { return 1 + below(4); }), key);
  EXPECT_EQ(role_beside(table, "k", [&](int) { return 100000 + below(900000); }), undecided);
  EXPECT_EQ(role_beside(table, "k", [](int) { return 90210; }), undecided);
  EXPECT_EQ(role_beside(table, "StoreId", [](int) { return 101; }), key);
}

TEST_F(Screening, PeriodsAreKeysAtTheTargetsLevel) {
  const Columns table = forecasts_of([&](int) { return 2000 + 100 * noise(); });
  EXPECT_EQ(role_beside(table, "k", counters_.at("1995.1")), key);
  EXPECT_EQ(role_beside(table, "k", [](int row) { return 2100 + row; }), key);
  EXPECT_EQ(role_beside(table, "k", [](int row) { return 2300 + row; }), undecided);
  EXPECT_EQ(role_beside(table, "k", [](int row) { return 1990 + 0.37 * row; }), input);
}

TEST_F(Screening, PoorForecastsAreLearners) {
  for (const Formula& formula : {level_, trend_, cumulative_}) {
    const Columns table = forecasts_of(formula);
    const auto y = [&](int row) { return table[0].values[static_cast<std::size_t>(row)]; };
    const auto before = [&](int row) { return std::round(y(std::max(row - 1, 0))); };
    const Formulas forecasts = {
        {"zero", [](int) { return 0; }},
        {"constant", [&](int) { return std::round(y(30)); }},
        {"biased", [&](int row) { return std::round(y(row) + 400 + noise()); }},
        {"counting", [&](int row) { return std::round(y(0)) + row; }},
        {"kilowatts", [&](int row) { return std::round(1000 * (y(row) + noise())); }},
        {"gigawatts", [&](int row) { return y(row) / 1000; }},
        {"day", before},
        {"week", [&](int row) { return std::round(y(row) + 3 * noise()); }}};
    for (const auto& [name, forecast] : forecasts) {
      // A count by one that misses the target's trend may as well be a date.
      if (name == "counting" && std::abs(y(59) - y(0) - 59) > 20) continue;
      EXPECT_EQ(role_beside(table, name, forecast), input) << name;
    }
  }
}

TEST_F(Screening, HorizonsAndClocksAmongTheTargetsAreNoForecasts) {
  const Columns table = forecasts_of(level_);
  EXPECT_EQ(role_beside(table, "k", [](int row) { return 24 * (row % 3 + 1); }), key);
  EXPECT_EQ(role_beside(table, "k", [](int row) { return row / 2 % 24 * 100 + row % 2 * 30; }),
            key);
}

TEST_F(Screening, FiveRowsShowWhatIsFarOff) {
  const Formula postcode = [](int row) { return std::array{10115, 80331, 20095}.at(row % 3); };
  const Columns forecasts = forecasts_of(level_, 5);
  EXPECT_EQ(role_beside(forecasts, "k", counters_.at("row number")), key);
  EXPECT_EQ(role_beside(forecasts, "k", postcode), undecided);
  EXPECT_EQ(role_beside(forecasts, "k", [](int) { return 0; }), input);
  const auto kilowatts = [&](int row) { return std::round(1000 * forecasts[1].values.at(row)); };
  EXPECT_EQ(role_beside(forecasts, "k", kilowatts), input);
  const Columns losses = {{"a", values_of(fraction_, 5)}, {"b", values_of(fraction_, 5)}};
  EXPECT_EQ(role_beside(losses, "k", counters_.at("row number"), Inputs::losses), key);
  EXPECT_EQ(role_beside(losses, "k", postcode, Inputs::losses), undecided);
  EXPECT_EQ(role_beside(losses, "k", mistake_, Inputs::losses), input);
}

TEST_F(Screening, NaiveForecastInOtherUnitsIsALearner) {
  for (const int rows : {5, 14, 60}) {
    const Columns table = forecasts_of([&](int) { return 80 + below(40); }, rows);
    const auto naive = [&](int row) { return 1000 * table[0].values.at(std::max(row - 1, 0)); };
    EXPECT_EQ(role_beside(table, "k", naive), input) << rows;
  }
}

TEST_F(Screening, LevelSaysNothingAmongColumnsOfEveryScale) {
  Columns table = {{"y", values_of(level_), target}};
  for (const double scale : {0.1, 1.0, 10.0, 5000.0}) {
    table.push_back({std::string(1, static_cast<char>('a' + table.size() - 1)),
                     values_of([&](int row) { return scale * (fraction_(row) + 1e-4); })});
  }
  EXPECT_EQ(role_beside(table, "tax", [&](int) { return 700 + 55 * below(9); }), input);
  EXPECT_EQ(role_beside(table, "k", counters_.at("row number")), key);
  EXPECT_EQ(role_beside(table, "store_id", [&](int) { return 700 + 55 * below(9); }), key);
}

TEST_F(Screening, TheBestOfWholeLossesIsALearner) {
  const auto milliseconds = [&](double mean) {
    return [=, this](int) { return std::round(mean * (1 + noise() / 20)); };
  };
  const Columns times = {{"a", values_of(milliseconds(200))}, {"b", values_of(milliseconds(900))}};
  EXPECT_EQ(role_beside(times, "k", milliseconds(20), Inputs::losses), input);
  const Formula rank = [&](int) { return 2 + below(3); };
  const Columns ranks = {{"a", values_of(rank, 12)}, {"b", values_of(rank, 12)}};
  EXPECT_EQ(role_beside(ranks, "k", [](int) { return 1; }, Inputs::losses), input);
}

TEST_F(Screening, VotesForALabelAreLearners) {
  Columns table = forecasts_of([&](int) { return 2 * below(2) - 1; });
  const auto votes = [&](int row) {
    return table[0].values[static_cast<std::size_t>(row)] * (20 + below(5));
  };
  EXPECT_EQ(role_beside(table, "votes", votes), input);
}

TEST_F(Screening, AConstantThatWouldWinIsInDoubtUnlessLossesAreMistakes) {
  const auto role_of = [&](const Formula& others, const std::string& name, double value) {
    return role_beside(three_of(others), name, [=](int) { return value; }, Inputs::losses);
  };
  EXPECT_EQ(role_of(fraction_, "k", 0), undecided);
  EXPECT_EQ(role_of(level_, "k", 1), undecided);
  EXPECT_EQ(role_of(mistake_, "k", 0), input);
  EXPECT_EQ(role_of(mistake_, "fold", 0), key);
  EXPECT_EQ(role_of(fraction_, "k", 0.5), input);
  EXPECT_EQ(role_of([&](int) { return 1.001 + noise() / 100; }, "cash", 1), input);
}

TEST_F(Screening, KeysAreFoundWithinGroups) {
  // The series alternate, and each has its own level and its own dates.
  Columns table = forecasts_of([&](int row) { return (row % 2 == 0 ? 50 : 5000) + 5 * noise(); });
  table.push_back({"g", values_of([](int row) { return row % 2; }), group});
  EXPECT_EQ(
      role_beside(table, "k", [](int row) { return row % 2 * 300 + std::floor(row / 2.0) + 300; }),
      key);
  EXPECT_EQ(role_beside(table, "k", [](int row) { return row % 2 == 0 ? 10001 : 94105; }), key);
  EXPECT_EQ(role_beside(table, "k", [](int row) { return row % 2 == 0 ? 50 : 5000; }), input);
}

TEST_F(Screening, FeaturesLoseOnlyIdsAndRowNumbers) {
  const auto role_of = [&](const Formula& y, const std::string& name, const Formula& feature) {
    return role_beside(forecasts_of(y), name, feature, Inputs::features);
  };
  const Formula& row_number = counters_.at("row number");
  EXPECT_EQ(role_of(level_, "No", row_number), key);
  EXPECT_EQ(role_of(level_, "PassengerId", [&](int) { return below(900000); }), key);
  EXPECT_EQ(role_of(trend_, "elapsed", row_number), input);
  for (const char* name : {"t", "x", "hour", "year", "days_open"}) {
    EXPECT_EQ(role_of(level_, name, row_number), input) << name;
  }
  EXPECT_EQ(role_of(level_, "uv_index", [&](int) { return below(9); }), input);
}

TEST_F(Screening, IntervalEndsBracketTheirForecast) {
  Columns table = forecasts_of(level_);
  const auto add = [&](const std::string& name, std::size_t model, double shift) {
    table.push_back({name, table[model].values});
    for (double& value : table.back().values) value += shift;
  };
  add("a-p10", 1, -3);
  add("a-p90", 1, 3);
  add("b-adjusted", 2, 1);
  add("Lo 80", 2, -2);
  add("Hi 80", 2, 2);
  add("cautious", 2, -4);
  const Roles expected = {{"y", target},    {"a", input},     {"b", input},
                          {"a-p10", bound}, {"a-p90", bound}, {"b-adjusted", input},
                          {"Lo 80", bound}, {"Hi 80", bound}, {"cautious", input}};
  EXPECT_EQ(roles_of(table), expected);
  table[3].values[40] += 4;  // It crosses its forecast, and so is another.
  EXPECT_EQ(roles_of(table).at("a-p10"), input);
}

TEST_F(Screening, NeitherOrderNorUnitsChangeAVerdict) {
  Columns table = forecasts_of(trend_);
  for (const auto& [kind, counter] : counters_) table.push_back({kind, values_of(counter)});
  table.push_back({"serial", values_of([&](int) { return 1e8 + below(900'000'000); })});
  const Roles expected = roles_of(table);
  for (const double unit : {1e-3, 7.0, 1.0}) {
    Columns changed = table;
    for (std::size_t column = 0; column < 3; ++column) {
      for (double& value : changed[column].values) value *= unit;
    }
    std::ranges::shuffle(changed, random_);
    EXPECT_EQ(roles_of(changed), expected) << unit;
  }
}

TEST_F(Screening, ALongTableRepeatsItsTargetForEachModel) {
  const Values outcomes = values_of(level_);
  const auto table_with = [&](int rows_per_target) {
    const auto y = [&](int row) {
      return outcomes[static_cast<std::size_t>(row / rows_per_target)];
    };
    return Columns{{"n", values_of(counters_.at("row number")), key},
                   {"when", values_of([](int row) { return std::floor(row / 3.0); }), key},
                   {"who", values_of([](int row) { return row % 3; }), label},
                   {"value", values_of(level_), input},
                   {"y", values_of(y), target}};
  };
  const auto models_in = [](const Columns& table) {
    return find_model_column(Sampled(table, Inputs::forecasts).sample);
  };
  Columns table = table_with(3);
  EXPECT_EQ(models_in(table), 2);
  EXPECT_EQ(models_in(table_with(1)), std::nullopt);  // Three series.
  table.push_back({"other", values_of(level_), input});
  EXPECT_EQ(models_in(table), std::nullopt);  // Two learners at three horizons.
  table[2].name = "model_id";
  EXPECT_EQ(models_in(table), 2);
}

TEST_F(Screening, ASampleNeedsWholeRows) {
  const std::vector<std::string> names = {"a", "b"};
  const TableSample sample{Inputs::losses, names, {undecided, undecided}, {1, 2, 3}};
  EXPECT_TRUE(harness::refused([&] { return judge_columns(sample); }, {"whole rows"}));
}

}  // namespace
}  // namespace bregot
