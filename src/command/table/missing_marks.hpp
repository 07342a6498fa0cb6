// What stands for a missing value, beside an empty cell and the words of `content_of`.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "table/cells.hpp"

namespace bregot::command {

/// The marks of --missing.
class GivenMarks {
 public:
  explicit GivenMarks(std::span<const std::string> marks);

  [[nodiscard]] bool has_numbers() const { return !numbers_.empty(); }
  [[nodiscard]] bool has(double value) const { return std::ranges::count(numbers_, value) > 0; }
  /// As a word in any letter case, or as a number in any spelling.
  [[nodiscard]] bool has(std::string_view cell) const;

 private:
  std::vector<std::string> words_;
  std::vector<double> numbers_;
};

/// Whether a cell looks like a mark: a few signs, an abbreviation such as "ND" or "n/e", or a
/// spreadsheet's error. A whole word may mean a quantity, and a digit shows a mistyped number.
bool looks_like_mark(std::string_view cell);

/// The marks that a table's own cells show.
class FoundMarks {
 public:
  explicit FoundMarks(std::size_t columns = 0) : columns_(columns) {}

  /// Takes in a row of the sample.
  void add(Cells cells);
  /// After the sample.
  void settle();

  /// Whether the sample has marks in this column, and beside them numbers or nothing.
  [[nodiscard]] bool in_sample(std::size_t column) const { return columns_[column].marked; }
  [[nodiscard]] bool has_numbers(std::size_t column) const { return columns_[column].numbers; }
  /// Whether the first row has words and no digit, and no later row bears them out as marks.
  [[nodiscard]] bool starts_with_units() const { return !units_.empty(); }
  /// Whether a cell in a column of numbers is a mark.
  [[nodiscard]] bool is_mark(std::string_view cell) const;
  [[nodiscard]] bool any_in_sample() const {
    return std::ranges::any_of(columns_, &Column::marked);
  }

 private:
  struct Column {
    std::vector<std::string> marks;
    bool numbers = false;
    bool words = false;
    bool marked = false;
  };

  std::vector<Column> columns_;
  std::size_t rows_ = 0;
  std::vector<std::string> units_;  // The first row's cells, until they come again.
  std::vector<std::pair<std::size_t, char>> letters_;  // Each lone letter, after its column.
  std::string recurring_;                              // Those that stand twice among numbers.
};

}  // namespace bregot::command
