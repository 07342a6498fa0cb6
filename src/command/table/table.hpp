#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "diagnostics.hpp"
#include "table/cells.hpp"
#include "table/npy.hpp"
#include "table/numbers.hpp"
#include "table/records.hpp"
#include "table/table_file.hpp"

namespace bregot::command {

/// What to make of a last row that starts with a word such as "Total".
enum class Totals : std::uint8_t { keep, skip };

/// Streams the rows of a table. Only a bounded sample of the first records is held, from which the
/// delimiter, the header and the decimal mark are worked out. A NumPy array is a table without a
/// header, whose rows stand for lines.
class Table {
 public:
  /// Reads up to the header.
  Table(TableFile file, Totals totals);

  [[nodiscard]] const std::string& source() const { return source_.name; }
  [[nodiscard]] const TableFile& file() const { return file_; }
  /// A column without a name goes by its number, from 1.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// True where a header leaves the column's name empty.
  [[nodiscard]] bool unnamed(std::size_t column) const { return unnamed_[column]; }
  /// True where the sampled rows hold only TRUE and FALSE, which `number` then reads as 1 and 0.
  [[nodiscard]] bool holds_truths(std::size_t column) const { return truths_[column]; }
  /// The columns with this name, or else those that have it in another letter case.
  [[nodiscard]] std::vector<std::size_t> columns_named(std::string_view name) const;
  /// The one column with this name. `option` is what asked for it, for the error.
  [[nodiscard]] std::size_t column_named(std::string_view name, std::string_view option) const;

  // These two look at the sampled rows, so they come before the first `next`.
  /// Visits the rows that have a cell for every named column, without consuming them.
  void preview(const std::function<void(Cells)>& visit) const;
  /// Takes the decimal mark from the columns that will be read as numbers.
  void settle_decimal(std::span<const std::size_t> columns);

  /// Moves to the next row. False at the end.
  bool next();
  [[nodiscard]] std::size_t line() const { return row_.line; }
  /// How many cells the row has; any column past them is empty.
  [[nodiscard]] std::size_t width() const { return array_ ? numbers_.size() : cells_.size(); }
  [[nodiscard]] std::string_view cell(std::size_t column) const {
    if (array_) return spelled_.emplace_back(spell(numbers_[column]));
    return text_of(column);
  }
  /// The cell's finite number, or NaN if it is missing. Anything else is an error.
  double number(std::size_t column) {
    if (array_) return std::isinf(numbers_[column]) ? unusual_number(column) : numbers_[column];
    double value = 0;
    const char mark = decimal_ ? symbol(*decimal_) : '\0';
    return read_short(text_of(column), mark, value) ? value : unusual_number(column);
  }

  /// "file, line 3, column 'name'", or without the column.
  [[nodiscard]] std::string place(std::size_t line, std::optional<std::size_t> column = {}) const;
  /// An error about a cell of the current row.
  [[nodiscard]] InputError error(std::size_t column, std::string_view what) const {
    return InputError("{}: {}", place(line(), column), what);
  }

 private:
  [[nodiscard]] std::string_view text_of(std::size_t column) const {
    return column < cells_.size() ? cells_[column] : std::string_view();
  }
  static std::string spell(double value);
  void open_array();
  void preview_array(const std::function<void(Cells)>& visit) const;
  Cells split(const Record& record, CellSplitter& splitter) const;
  void read_sample();
  void choose_delimiter();
  void read_header();
  void name_columns(const Record& record, bool header);
  [[nodiscard]] bool has_row_names(std::size_t header_cells) const;
  void find_truths();
  bool read_filled(Record& record, CellSplitter& splitter, Cells& cells);
  [[nodiscard]] bool is_totals(Cells cells) const;
  bool is_last();
  void check_width();
  double unusual_number(std::size_t column);
  void decide_decimal(std::size_t column);
  [[nodiscard]] std::string why_no_number(std::string_view text) const;

  TableFile file_;
  Totals totals_;
  Source source_;
  RecordReader records_;
  std::vector<Record> ahead_;  // Read but not yet consumed, from `consumed_` on.
  std::size_t consumed_ = 0;

  char delimiter_ = ',';
  std::optional<Decimal> decimal_;
  std::vector<std::string> names_;
  std::vector<bool> unnamed_;
  std::vector<bool> truths_;
  std::size_t named_width_ = 0;  // Up to the last column with a name.
  std::size_t first_width_ = 0;  // Of the first row.

  Record row_;
  CellSplitter splitter_;
  Cells cells_;
  std::size_t rows_ = 0;

  std::unique_ptr<NpyArray> array_;
  std::span<const double> numbers_;          // Its current row.
  mutable std::deque<std::string> spelled_;  // Those of them that were asked for as text.
};

}  // namespace bregot::command
