// Tables whose rows have keys, as a `Combiner` takes them.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "bregot/view.hpp"

namespace bregot {

/// A date is its midnight, and a time without a zone is taken to be in UTC.
using Instant = std::chrono::sys_time<std::chrono::microseconds>;

/// A view of host memory. NaN, `Instant::min()` and an empty text are missing values. Texts serve
/// in any role, if they spell a time or a number where one is needed.
struct Column {
  std::string name;
  std::variant<std::span<const double>, std::span<const Index>, std::span<const Instant>,
               std::span<const std::string>>
      values;
  /// If given, row r has `values[codes[r]]`, or is missing where that code is negative.
  std::span<const std::int32_t> codes{};
};

/// Columns of one length, below 2³¹. The order of rows and of columns means nothing.
struct LongTable {
  std::vector<Column> columns;
  /// What an error calls a row, such as "a.csv line 7". By default "row 0" and so on.
  std::function<std::string(Index row)> name_row{};
};

/// Which column has which role. One that is left empty goes by its name in the layouts of the
/// hubverse and of Nixtla, or by the name of the member.
struct ColumnNames {
  /// When a forecast was made. "none" says that each was made just before its time.
  std::string origin{};
  std::string time{};  ///< What it is for.
  std::vector<std::string> series{};
  /// With these two, a row has one model's value. Without, each other column is a model.
  std::string model{}, value{};
  std::string level{};    ///< Of the quantile, from 0 to 1. Without it, all values are at 0.5.
  std::string horizon{};  ///< For scores and intervals. Without it, times count from 1.
  std::string outcome{};
  std::string outcome_time{};         ///< In a table of outcomes, if it is not named like `time`.
  std::string as_of{};                ///< When that version of the outcome became known.
  std::vector<std::string> ignore{};  ///< Columns that have no role.

  bool operator==(const ColumnNames&) const = default;
};

/// The place of each role's column in one table.
struct TableLayout {
  std::optional<std::size_t> origin, time, model, value, level, output_type, horizon, outcome,
      as_of;
  std::vector<std::size_t> series;
  /// In a table of forecasts without `model`: the columns that are models if they hold numbers.
  std::vector<std::size_t> models;
};

/// These throw `ArgumentError` if a role that is needed has no column.
[[nodiscard]] BREGOT_API TableLayout forecast_layout(std::span<const std::string> header,
                                                     const ColumnNames& names = {});
[[nodiscard]] BREGOT_API TableLayout outcome_layout(std::span<const std::string> header,
                                                    const ColumnNames& names = {});

}  // namespace bregot
