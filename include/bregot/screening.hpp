// Finds what a table holds beside its data: dates, ids, the ends of intervals, and codes such as
// -999 that stand for a missing value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bregot/view.hpp"

namespace bregot {

/// What the columns that are learned from hold.
enum class Inputs : std::uint8_t { losses, forecasts, features };

enum class ColumnRole : std::uint8_t {
  undecided,  ///< Numbers that are yet to be judged or, in a verdict, that the sample leaves open.
  input,      ///< A learner or a feature.
  target,
  group,  ///< It names each row's series.
  label,  ///< Text.
  key,    ///< A date, an id or a row number.
  bound,  ///< An end of the interval round another column's forecast.
  ignored,
};

/// The first rows of a table, such as a thousand.
struct TableSample {
  Inputs inputs = Inputs::losses;
  std::span<const std::string> names{};
  std::vector<ColumnRole> roles{};  ///< For each column, what the caller knows.
  /// [rows, columns]. NaN is a missing value. Any number may stand for a text, if equal texts have
  /// the same.
  std::vector<double> cells{};
};

struct ColumnVerdict {
  ColumnRole role = ColumnRole::undecided;
  /// Why a column was not taken as an input, as in "it counts like a row number"; or empty.
  std::string_view reason{};
};

/// Gives each undecided column the role `input`, `key` or `bound` if its content shows one, and
/// leaves the other roles as they are. The order of the columns changes no verdict.
[[nodiscard]] BREGOT_API std::vector<ColumnVerdict> judge_columns(const TableSample& sample);

/// If the table is long, with a row for each model and date, the column that names the models.
/// The sample's roles are those of `judge_columns`.
[[nodiscard]] BREGOT_API std::optional<std::size_t> find_model_column(const TableSample& sample);

/// A number that seems to stand for a missing value in one column.
struct MissingCode {
  double value = 0;
  std::size_t column = 0;  ///< The target's comes after those of the inputs.
  std::size_t row = 0;     ///< Of its first use.
  std::size_t count = 0;
};

/// Consecutive rows in host memory, with any strides.
template <Precision Real>
struct ScreenedRows {
  View<const Real> values{};   ///< [T, p]
  View<const Real> targets{};  ///< [T], or left out.
  View<const Real> awake{};    ///< [T, p], or left out. A value is passed over where this is 0.
  /// [T]: a number for each row, such as its line. Left out: rows count from 0 over all
  /// calls.
  std::span<const std::size_t> numbers{};
};

/// Watches a stream of rows for values that have a code's form or recur exactly, and lie far
/// outside all else. Memory does not grow with the rows, and how they are cut into calls changes
/// nothing.
class BREGOT_API MissingCodeScreen {
 public:
  MissingCodeScreen(std::size_t columns, Inputs inputs);
  MissingCodeScreen(MissingCodeScreen&&) noexcept;
  MissingCodeScreen& operator=(MissingCodeScreen&&) noexcept;
  MissingCodeScreen(const MissingCodeScreen&) = delete;
  MissingCodeScreen& operator=(const MissingCodeScreen&) = delete;
  ~MissingCodeScreen();

  void add(const ScreenedRows<float>& rows);
  void add(const ScreenedRows<double>& rows);
  /// Says that earlier rows, which it will not see, had values from `low` to `high` in a column.
  void add_range(std::size_t column, double low, double high);
  /// As all rows so far show them, by their first use.
  [[nodiscard]] std::vector<MissingCode> codes() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace bregot
