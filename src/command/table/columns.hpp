#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bregot/screening.hpp"
#include "table/long_table.hpp"
#include "table/table.hpp"

namespace bregot::command {

/// What a column of numbers stands for.
enum class Subject : std::uint8_t { learner, feature };

inline std::string_view noun(Subject subject) {
  return subject == Subject::learner ? "learner" : "feature";
}

/// What the columns of a table of rounds are for.
struct Columns {
  Subject subject = Subject::learner;
  std::optional<std::size_t> target;
  std::vector<std::size_t> inputs;  ///< The learners or the features.
  /// Left out because their first rows hold no number, which later rows must bear out.
  std::vector<std::size_t> labels;
  std::vector<std::size_t> carried;  ///< The dates, labels, ids and row numbers, for the outputs.
  std::unique_ptr<LongTableWatch> watch;  ///< Only where there is one learner.
};

inline Inputs inputs_of(const Columns& columns) {
  if (columns.subject == Subject::feature) return Inputs::features;
  return columns.target ? Inputs::forecasts : Inputs::losses;
}

/// What the options and a state say of the columns, beside the target.
struct KnownColumns {
  std::optional<std::size_t> group{};
  /// A resumed state's. They stay inputs whatever the sample holds.
  std::span<const std::string> inputs{};
  /// Those that it took for labels. A doubt about them is no error.
  std::span<const std::string> carried{};
};

/// In the order given. Each of `lists` is a name, a range FIRST:LAST, or several joined by commas.
std::vector<std::size_t> columns_listed(const Table& table, std::span<const std::string> lists,
                                        std::string_view option);

/// Tells inputs from all else by the first rows, notes what it left out, and refuses a table that
/// leaves that open. Each of `ignored`, as of the file's `columns`, is a list as above.
Columns assign_columns(const Table& table, const std::optional<std::string>& target,
                       std::span<const std::string> ignored, Subject subject,
                       const KnownColumns& known = {});

/// Throws if the current row has a number in a column that was taken for labels, or shows that the
/// table is long.
void check_labels(const Table& table, const Columns& columns);

/// Throws unless `value`, from this column of the current row, is missing or fits in f32.
void require_float(const Table& table, std::size_t column, double value);

/// `Table::number`, in the precision of the run.
template <Precision Real>
Real number_as(Table& table, std::size_t column) {
  const double value = table.number(column);
  if constexpr (std::same_as<Real, float>) require_float(table, column, value);
  return static_cast<Real>(value);
}

/// Writes the numbers of these columns to `numbers`, unrounded, if they fit the run's precision.
/// One that the table lacks gives NaN.
template <Precision Real>
void read_numbers(Table& table, std::span<const std::size_t> columns, double* numbers) {
  for (std::size_t cell = table.read_plain(columns, numbers); cell < columns.size(); ++cell) {
    numbers[cell] = columns[cell] < table.names().size() ? table.number(columns[cell]) : NAN;
  }
  for (std::size_t cell = 0; std::same_as<Real, float> && cell < columns.size(); ++cell) {
    require_float(table, columns[cell], numbers[cell]);
  }
}

}  // namespace bregot::command
