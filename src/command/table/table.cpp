#include "table/table.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "table/sniff.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

constexpr std::size_t sample_records = 1000;
constexpr std::size_t sample_bytes = std::size_t{4} << 20;
constexpr std::size_t sample_cells = std::size_t{1} << 16;  // Of an array.

bool all_empty(Cells cells) {
  return std::ranges::all_of(cells, [](std::string_view cell) { return cell.empty(); });
}

bool has_number(Cells cells) {
  return std::ranges::any_of(
      cells, [](std::string_view cell) { return content_of(cell) == Content::number; });
}

}  // namespace

Table::Table(TableFile file, Totals totals)
    : file_(std::move(file)),
      totals_(totals),
      source_(file_.path),
      records_(source_, file_),
      decimal_(file_.decimal) {
  if (NpyArray::is_in(source_)) {
    open_array();
    return;
  }
  read_sample();
  choose_delimiter();
  read_header();
  find_truths();
}

void Table::open_array() {
  if (file_.delimiter || file_.decimal || file_.header_line.value_or(0) > 0) {
    throw InputError("{0} is a NumPy array, so {1}delimiter, {1}decimal and {1}header do not apply",
                     source(), file_.option_prefix);
  }
  array_ = std::make_unique<NpyArray>(source_);
  decimal_ = Decimal::point;
  names_.reserve(array_->columns());
  while (names_.size() < array_->columns()) names_.push_back(std::to_string(names_.size() + 1));
  unnamed_.resize(names_.size());
  truths_.resize(names_.size());
}

std::string Table::spell(double value) { return std::isnan(value) ? "" : fmt::format("{}", value); }

void Table::preview_array(const std::function<void(Cells)>& visit) const {
  const std::size_t rows = std::min({array_->rows(), sample_records, sample_cells / names_.size()});
  std::vector<std::string> texts;
  for (std::size_t row = 0; row < rows; ++row) {
    texts.clear();
    for (const double value : array_->row(row)) texts.push_back(spell(value));
    visit(std::vector<std::string_view>(texts.begin(), texts.end()));
  }
}

Cells Table::split(const Record& record, CellSplitter& splitter) const {
  const Cells cells = splitter.split(record.text, delimiter_);
  if (cells.size() > most_columns) require_few_columns(cells.size(), place(record.line));
  return cells;
}

void Table::read_sample() {
  Record record;
  std::size_t bytes = 0;
  while (ahead_.size() < sample_records && bytes < sample_bytes && records_.read(record)) {
    if (record.line < file_.header_line.value_or(0)) continue;
    // However wide the table, the sample holds a header and a few rows.
    bytes += std::min(record.text.size(), sample_bytes / 4);
    ahead_.push_back(record);
  }
}

void Table::choose_delimiter() {
  std::optional<char> delimiter = file_.delimiter;
  // Excel takes the delimiter from a first line such as "sep=;".
  if (!ahead_.empty() && ahead_[0].text.size() == 5 && ahead_[0].text.starts_with("sep=")) {
    if (!delimiter) delimiter = ahead_[0].text.back();
    ahead_.erase(ahead_.begin());
  }
  delimiter_ = delimiter ? *delimiter : sniff_delimiter(ahead_);
  if (!delimiter && may_be_spaced(ahead_, delimiter_)) {
    throw InputError(
        "{0}: {1} may be one cell or several. Give {2}delimiter space if spaces separate the "
        "columns, or {2}delimiter semicolon if there is only one",
        place(ahead_.back().line), quote(ahead_.back().text), file_.option_prefix);
  }
}

void Table::read_header() {
  std::erase_if(ahead_, [&](const Record& record) { return all_empty(split(record, splitter_)); });
  const std::size_t asked = file_.header_line.value_or(0);
  if (asked > 0 && (ahead_.empty() || ahead_[0].line != asked)) {
    throw InputError("{}: {}header names this line, but it has no cells", place(asked),
                     file_.option_prefix);
  }
  if (ahead_.empty()) throw InputError("{} is empty", source());
  if (file_.header_line) {
    consumed_ = asked > 0 ? 1 : 0;
    name_columns(ahead_[0], asked > 0);
    return;
  }

  const std::optional<std::size_t> header = sniff_header(ahead_, delimiter_);
  if (!header && is_plainly_data(split(ahead_[0], splitter_))) {
    name_columns(ahead_[0], false);
    note(
        "{}: taken as data, so the columns go by their numbers; if it has their names, give "
        "{}header {}",
        place(ahead_[0].line), file_.option_prefix, ahead_[0].line);
    return;
  }
  if (!header) {
    throw InputError(
        "{0}: no row of column names comes before the numbers. Give {1}header LINE for the line "
        "that has the names, or {1}header none. If there is one column, with commas in its "
        "numbers, give {1}delimiter semicolon",
        place(ahead_[0].line), file_.option_prefix);
  }
  consumed_ = *header + 1;
  name_columns(ahead_[*header], true);
  if (has_number(splitter_.split(ahead_[*header].text, delimiter_))) {
    note("{}: taken as the header, though it has numbers; if it is data, give {}header none",
         place(ahead_[*header].line), file_.option_prefix);
  }
  if (*header > 0) {
    note("{}: taken as the header, and {} above it skipped", place(ahead_[*header].line),
         counted(*header, "row"));
  }
}

void Table::name_columns(const Record& record, bool header) {
  const Cells cells = split(record, splitter_);
  names_.reserve(cells.size() + 1);
  if (header && has_row_names(cells.size())) {
    names_.emplace_back("1");
    unnamed_.push_back(true);
  }
  for (const std::string_view cell : cells) {
    const bool named = header && !cell.empty();
    names_.push_back(named ? std::string(cell) : std::to_string(names_.size() + 1));
    unnamed_.push_back(header && !named);
    if (!unnamed_.back()) named_width_ = names_.size();
  }
}

/// R's write.table starts each row with its quoted name, for which the header has no cell.
bool Table::has_row_names(std::size_t header_cells) const {
  CellSplitter splitter;
  const auto rows = std::span(ahead_).subspan(consumed_);
  bool filled = false;  // Or else the rows just end with a delimiter.
  for (const Record& record : rows) {
    if (!record.text.starts_with('"')) return false;
    const Cells cells = split(record, splitter);
    if (cells.size() != header_cells + 1) return false;
    filled = filled || !cells.back().empty();
  }
  return filled;
}

void Table::find_truths() {
  truths_.resize(names_.size());
  std::vector<bool> others(names_.size());
  preview([&](Cells cells) {
    for (std::size_t column = 0; column < cells.size(); ++column) {
      if (others[column]) continue;
      if (read_truth(cells[column])) {
        truths_[column] = true;
      } else if (content_of(cells[column]) != Content::missing) {
        truths_[column] = false;
        others[column] = true;
      }
    }
  });
}

std::vector<std::size_t> Table::columns_named(std::string_view name) const {
  const auto where = [&](const auto& matches) {
    std::vector<std::size_t> columns;
    for (std::size_t column = 0; column < names_.size(); ++column) {
      if (matches(names_[column])) columns.push_back(column);
    }
    return columns;
  };
  std::vector<std::size_t> exact = where([&](const std::string& its) { return its == name; });
  if (!exact.empty()) return exact;
  const std::string folded = fold_case(name);
  return where([&](const std::string& its) { return fold_case(its) == folded; });
}

std::size_t Table::column_named(std::string_view name, std::string_view option) const {
  const std::vector<std::size_t> columns = columns_named(name);
  if (columns.empty()) {
    throw InputError("{} has no column {} for {}; its columns are {}", source(), quote(name),
                     option, quote_all(names_));
  }
  if (columns.size() > 1) {
    throw InputError("{}: {} could mean column {} or {}, as both are named {}", source(), option,
                     columns[0] + 1, columns[1] + 1, quote(name));
  }
  return columns[0];
}

void Table::preview(const std::function<void(Cells)>& visit) const {
  if (array_) return preview_array(visit);
  CellSplitter splitter;
  for (const Record& record : std::span(ahead_).subspan(consumed_)) {
    const Cells cells = split(record, splitter);
    if (cells.size() < named_width_ || is_totals(cells)) continue;
    visit(cells.first(std::min(cells.size(), names_.size())));
  }
}

void Table::settle_decimal(std::span<const std::size_t> columns) {
  if (decimal_) return;
  // The majority decides, so that the error points at the odd cell.
  std::size_t points = 0;
  std::size_t commas = 0;
  preview([&](Cells cells) {
    for (const std::size_t column : columns) {
      if (column >= cells.size()) continue;
      if (const auto mark = decimal_shown(cells[column])) {
        ++(*mark == Decimal::point ? points : commas);
      }
    }
  });
  if (points + commas > 0) decimal_ = points >= commas ? Decimal::point : Decimal::comma;
}

bool Table::next() {
  if (array_) {
    if (rows_ == array_->rows()) return false;
    numbers_ = array_->row(rows_);
    row_.line = ++rows_;
    spelled_.clear();
    return true;
  }
  if (!read_filled(row_, splitter_, cells_)) return false;
  if (is_totals(cells_) && is_last()) {
    note("{}: skipped, as it is the last row and starts with {}", place(line()), quote(cells_[0]));
    return false;
  }
  ++rows_;
  check_width();
  return true;
}

/// Reads the next record that has something in a cell.
bool Table::read_filled(Record& record, CellSplitter& splitter, Cells& cells) {
  do {
    if (consumed_ < ahead_.size()) {
      record = std::move(ahead_[consumed_++]);
    } else if (!records_.read(record)) {
      return false;
    }
    cells = split(record, splitter);
  } while (all_empty(cells));
  return true;
}

bool Table::is_totals(Cells cells) const {
  return totals_ == Totals::skip && !cells[0].empty() && cells[0][0] >= 'A' &&
         is_one_of(cells[0], {"total", "totals", "grand total", "sum", "mean", "average"});
}

bool Table::is_last() {
  if (consumed_ < ahead_.size()) return false;
  Record following;
  CellSplitter splitter;
  Cells cells;
  if (!read_filled(following, splitter, cells)) return true;
  ahead_.assign(1, following);
  consumed_ = 0;
  return false;
}

void Table::check_width() {
  const std::size_t found = cells_.size();
  if (rows_ == 1) first_width_ = found;
  if (found >= named_width_ && found <= names_.size()) return;
  // Some programs end every row but the header with a delimiter.
  if (found > names_.size() && found == first_width_ && all_empty(cells_.subspan(names_.size()))) {
    return;
  }
  const std::string hint = rows_ > 1
                               ? ""
                               : fmt::format(
                                     ". Every column needs a cell in the header; if the "
                                     "file was cut up wrongly, give {0}delimiter or {0}header",
                                     file_.option_prefix);
  throw InputError("{}: {}, but the table has {}{}", place(line()), counted(found, "cell"),
                   counted(names_.size(), "column"), hint);
}

double Table::unusual_number(std::size_t column) {
  const std::string_view text = cell(column);
  if (text.empty()) return std::numeric_limits<double>::quiet_NaN();
  if (truths_[column]) {
    if (const std::optional<bool> truth = read_truth(text)) return *truth ? 1 : 0;
  }
  if (!decimal_ && text.find_first_of(".,") != std::string_view::npos) decide_decimal(column);
  const double value = read_number(text, decimal_.value_or(Decimal::point));
  if (std::isinf(value)) throw error(column, quote(text) + " is not a finite number");
  if (std::isnan(value) && content_of(text) != Content::missing) {
    throw error(column, why_no_number(text));
  }
  return value;
}

/// For the first cell with a point or a comma, where the sample did not show which is decimal.
void Table::decide_decimal(std::size_t column) {
  const std::string_view text = cell(column);
  decimal_ = decimal_shown(text);
  if (decimal_ || content_of(text) != Content::number) return;
  // Where decimal commas are the custom, cells are not separated by commas or spaces.
  if ((delimiter_ == ',' || delimiter_ == ' ') && text.find('.') != std::string_view::npos) {
    decimal_ = Decimal::point;
    return;
  }
  throw error(column, fmt::format("{0} may be {1} or {2}; give {3}decimal point for the first, or "
                                  "{3}decimal comma for the second",
                                  quote(text), read_number(text, Decimal::point),
                                  read_number(text, Decimal::comma), file_.option_prefix));
}

std::string Table::why_no_number(std::string_view text) const {
  if (decimal_ && content_of(text) == Content::number) {
    return fmt::format(
        "{} is a number only with a decimal {}, but the file is read with a decimal {}; correct "
        "it, or give {}decimal {}",
        quote(text), name_of(other(*decimal_)), name_of(*decimal_), file_.option_prefix,
        name_of(other(*decimal_)));
  }
  const std::string why = quote(text) + " is not a number";
  if (is_decorated_number(text)) return why + "; write it without a unit, and any minus sign first";
  if (rows_ == 1 && !has_number(cells_)) {
    return fmt::format(
        "{}. If this row has the column names, give {}header {}; if it has units, delete it", why,
        file_.option_prefix, line());
  }
  if (file_.option_prefix != "--") return why + "; a missing value is an empty cell or NA";
  return why + "; a missing value is an empty cell or NA, and --ignore leaves a column out";
}

std::string Table::place(std::size_t line, std::optional<std::size_t> column) const {
  const std::string row = fmt::format("{}, {} {}", source(), array_ ? "row" : "line", line);
  return column ? fmt::format("{}, column {}", row, quote(names_[*column])) : row;
}

}  // namespace bregot::command
