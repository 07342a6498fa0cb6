// The values of --quantiles and --interval, and the columns that hold each level's forecasts.
#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "table/table.hpp"

namespace bregot::command {

/// A list with commas, or a count of evenly spaced levels; rising. Empty for "header".
std::vector<double> parse_levels(std::string_view text);
/// A list with commas; rising.
std::vector<double> parse_intervals(std::string_view text);

struct LearnerColumns {
  /// In place of a column, for a learner of the state that the table lacks.
  static constexpr std::size_t absent = std::numeric_limits<std::size_t>::max();

  std::vector<std::string> names;
  std::vector<double> levels;
  /// [copies, learners]: one copy for each level if any learner tells the levels apart, else one.
  std::vector<std::size_t> columns;
  bool by_level = false;    ///< Some column's name has a level.
  bool has_points = false;  ///< Some column's name has none.

  [[nodiscard]] std::size_t copies() const { return columns.size() / names.size(); }
  /// The learners, by their first columns.
  [[nodiscard]] std::vector<std::size_t> table_order() const;
};

/// Without `levels`, each of `inputs` is a learner. With them, those named like `model@0.1` are one
/// learner's, and if they are empty those names give them.
LearnerColumns learner_columns(const Table& table, std::span<const std::size_t> inputs,
                               const std::optional<std::vector<double>>& levels);

}  // namespace bregot::command
