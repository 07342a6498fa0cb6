#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "diagnostics.hpp"
#include "table/cells.hpp"
#include "table/data_rows.hpp"
#include "table/missing_marks.hpp"
#include "table/npy.hpp"
#include "table/numbers.hpp"
#include "table/record_file.hpp"
#include "table/records.hpp"
#include "table/table_file.hpp"

namespace bregot::command {

/// What to make of a row that holds the sums or means of others.
enum class Totals : std::uint8_t { keep, skip };

/// The words of a column that has two, and is read as 0 and 1.
struct WordPair {
  std::string column;
  std::string zero, one;  ///< Either is empty until a row has it.

  template <class Lists>
  void visit_state(Lists& lists) {
    lists("column", column);
    lists("zero", zero);
    lists("one", one);
  }
};

/// Streams the rows of a table. Only a bounded sample of the first records is held, from which the
/// delimiter, the header and the decimal mark are worked out. A NumPy array is a table without a
/// header, whose rows stand for lines.
class Table {
 public:
  /// Reads up to the header.
  Table(TableFile file, Totals totals);

  [[nodiscard]] const std::string& source() const { return source_.name; }
  [[nodiscard]] bool is_array() const { return array_ != nullptr; }
  [[nodiscard]] const TableFile& file() const { return file_; }
  /// A column without a name goes by its number, from 1.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// True where a header leaves the column's name empty.
  [[nodiscard]] bool unnamed(std::size_t column) const { return unnamed_[column]; }
  /// True where `number` reads two words as 1 and 0: a `WordPair`, or TRUE and FALSE in a column
  /// whose sample has nothing else.
  [[nodiscard]] bool holds_truths(std::size_t column) const { return truths_[column]; }
  /// True where a sampled cell is a number.
  [[nodiscard]] bool holds_numbers(std::size_t column) const { return array_ || numeric_[column]; }
  /// The columns with this name, or else those that have it in another letter case.
  [[nodiscard]] std::vector<std::size_t> columns_named(std::string_view name) const;
  /// The one column with this name. `option` is what asked for it, for the error.
  [[nodiscard]] std::size_t column_named(std::string_view name, std::string_view option) const;

  /// Visits the sampled rows that have a cell for every named column. A mark of a missing value is
  /// an empty cell there.
  void preview(const std::function<void(Cells)>& visit) const;
  /// The same rows of an array, with NaN for a missing value.
  void preview_numbers(const std::function<void(std::span<const double>)>& visit) const;
  /// Whether those are all rows.
  [[nodiscard]] bool all_sampled() const { return all_sampled_; }

  // These three come before the first `next`.
  /// Takes the decimal mark from the columns that will be read as numbers.
  void settle_decimal(std::span<const std::size_t> columns);
  /// Reads the columns of these as 0 and 1. They must outlast the table, and gain any word that
  /// they lack.
  void read_as_pairs(std::span<WordPair> pairs);
  /// Stops at each row until `visit` returns false, and then goes back to the start. The rows
  /// wait in a temporary file, so the table may be a stream.
  void scan(const std::function<bool()>& visit);

  /// Moves to the next row. False at the end.
  bool next();
  [[nodiscard]] bool in_sample() const { return rows_ <= sample_.size(); }
  [[nodiscard]] const Record& record() const { return row_; }
  /// Makes an earlier `record` the current row again, and leaves other memory in its place.
  void revisit(Record& record);
  [[nodiscard]] std::size_t line() const { return row_.line; }
  /// How many cells the row has; any column past them is empty.
  [[nodiscard]] std::size_t width() const { return array_ ? numbers_.size() : cells_.size(); }
  [[nodiscard]] std::string_view cell(std::size_t column) const {
    if (array_) return spelled_.emplace_back(spell(numbers_[column]));
    return text_of(column);
  }
  /// The cell's finite number, or NaN if it is missing. Anything else is an error.
  double number(std::size_t column) {
    if (column < numbers_.size() && std::isfinite(numbers_[column])) return numbers_[column];
    return parse_number(column);
  }
  /// Writes the numbers of `columns` to `values`, for as long as they are plain, and returns
  /// their count. It is faster than `number`, which the rest need.
  template <class Real>
  std::size_t read_plain(std::span<const std::size_t> columns, Real* values) const;
  /// The same for `count` columns in a row, all at once. False unless the table is an array and all
  /// of them are plain.
  template <class Real>
  bool read_span(std::size_t first, std::size_t count, Real* values) const;
  /// Whether the cell is empty, or has a mark of a missing value.
  [[nodiscard]] bool missing(std::size_t column) const;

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
  std::size_t read_header();
  void name_columns(std::span<const Record> records, bool header);
  [[nodiscard]] bool has_row_names(std::size_t header_cells, std::span<const Record> rows) const;
  void keep_data_rows(std::size_t first, Totals totals);
  void visit_sample(const std::function<void(Cells)>& visit) const;
  void find_marks();
  void find_truths();
  void set_decimal(std::optional<Decimal> decimal);
  void load_array_row();
  void check_row();
  double parse_number(std::size_t column) {
    double value = 0;
    const bool plain = read_short(text_of(column), short_mark_, value);
    return plain && !given_marks_.has_numbers() ? value : unusual_number(column);
  }
  double unusual_number(std::size_t column);
  [[nodiscard]] bool is_found_mark(std::string_view text) const;
  bool takes_mark(std::size_t column);
  double pair_number(std::size_t column, WordPair& pair) const;
  void decide_decimal(std::size_t column);
  [[nodiscard]] std::string why_no_number(std::string_view text) const;

  TableFile file_;
  Source source_;
  RecordReader records_;
  std::optional<DataRows> data_rows_;
  std::vector<Record> sample_;
  bool all_sampled_ = false;
  RecordFile scanned_;  // The rows after the sample that `scan` has read.
  RecordFile::Cursor next_scanned_;
  bool scanning_ = false;

  char delimiter_ = ',';
  std::optional<Decimal> decimal_;
  char short_mark_ = '\0';  // For `read_short`.
  std::vector<std::string> names_;
  std::vector<bool> unnamed_;
  std::vector<bool> truths_;
  std::vector<bool> numeric_;  // The sample has numbers there, or they will be read.
  std::map<std::size_t, WordPair*> pairs_;
  std::optional<std::size_t> group_;
  std::size_t named_width_ = 0;  // Up to the last column with a name.
  std::size_t first_width_ = 0;  // Of the first row.

  GivenMarks given_marks_;
  FoundMarks found_marks_;
  std::vector<std::string> marks_taken_;

  Record row_;
  CellSplitter splitter_;
  Cells cells_;
  std::span<const double> numbers_;  // Those of the row that are known already, or NaN.
  std::size_t rows_ = 0;

  std::unique_ptr<NpyArray> array_;
  std::vector<double> unmarked_;             // Its current row, if --missing lists numbers.
  mutable std::deque<std::string> spelled_;  // Its numbers that were asked for as text.
};

template <class Real>
bool Table::read_span(std::size_t first, std::size_t count, Real* values) const {
  // A double may be too small for a float, which takes a closer look.
  if (!array_ || (std::same_as<Real, float> && array_->holds_doubles())) return false;
  const double* const numbers = &numbers_[first];
  std::uint64_t flaws = 0;  // The bits of each 0 x, which is ±0 just if x is finite.
  const auto copy = [&](std::size_t from, std::size_t length) {
    for (std::size_t i = from; i < from + length; ++i) {
      values[i] = static_cast<Real>(numbers[i]);
      flaws |= std::bit_cast<std::uint64_t>(0 * numbers[i]);
    }
  };
  constexpr std::size_t line = 8;
  std::size_t done = 0;
  for (; done + line <= count; done += line) {
    __builtin_prefetch(numbers + done + 512);  // The processor's own prefetch stops at each page.
    copy(done, line);
  }
  copy(done, count - done);
  return std::bit_cast<double>(flaws) == 0;
}

template <class Real>
std::size_t Table::read_plain(std::span<const std::size_t> columns, Real* values) const {
  // Copies, which the stores cannot change.
  const Cells cells = given_marks_.has_numbers() ? Cells() : cells_;
  const std::span<const double> known = numbers_;
  const char mark = short_mark_;
  for (std::size_t place = 0; place < columns.size(); ++place) {
    const std::size_t column = columns[place];
    double value = 0;
    if (column < known.size() && !std::isnan(known[column])) {
      value = known[column];
      const auto rounded = static_cast<Real>(value);
      if (std::isinf(rounded) || (std::same_as<Real, float> && rounded == 0 && value != 0))
        return place;
    } else if (column >= cells.size() || !read_short(cells[column], mark, value)) {
      return place;
    }
    values[place] = static_cast<Real>(value);
  }
  return columns.size();
}

}  // namespace bregot::command
