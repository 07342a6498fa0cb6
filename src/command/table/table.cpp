#include "table/table.hpp"

#include <algorithm>
#include <utility>

#include "table/sniff.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

constexpr std::size_t sample_records = 1000;
constexpr std::size_t sample_bytes = std::size_t{4} << 20;
constexpr std::size_t sample_cells = std::size_t{1} << 16;  // Of an array.

bool has_number(Cells cells) {
  return std::ranges::any_of(
      cells, [](std::string_view cell) { return content_of(cell) == Content::number; });
}

/// What the options call columns, among other pieces of their lists and ranges.
std::vector<std::string> names_in_options(const TableFile& file) {
  std::vector<std::string> names;
  for (const auto* name : {&file.target, &file.group, &file.time}) {
    if (*name) names.push_back(**name);
  }
  CellSplitter items;
  CellSplitter ends;
  for (const auto* lists : {&file.columns, &file.ignored}) {
    for (const std::string& list : *lists) {
      for (const std::string_view item : items.split(list, ',')) {
        for (const std::string_view end : ends.split(item, ':')) names.emplace_back(end);
      }
    }
  }
  return names;
}

}  // namespace

Table::Table(TableFile file, Totals totals)
    : file_(std::move(file)),
      source_(file_.path),
      records_(source_, file_),
      given_marks_(file_.missing) {
  if (NpyArray::is_in(source_)) {
    open_array();
    return;
  }
  set_decimal(file_.decimal);
  read_sample();
  choose_delimiter();
  keep_data_rows(read_header(), totals);
  find_marks();
  find_truths();
}

void Table::open_array() {
  if (file_.delimiter || file_.decimal || file_.header_line.value_or(0) > 0) {
    throw InputError("{0} is a NumPy array, so {1}delimiter, {1}decimal and {1}header do not apply",
                     source(), file_.option_prefix);
  }
  array_ = std::make_unique<NpyArray>(source_);
  set_decimal(Decimal::point);
  names_.reserve(array_->columns());
  while (names_.size() < array_->columns()) names_.push_back(std::to_string(names_.size() + 1));
  unnamed_.resize(names_.size());
  truths_.resize(names_.size());
  numeric_.resize(names_.size());
}

std::string Table::spell(double value) { return std::isnan(value) ? "" : fmt::format("{}", value); }

void Table::preview_numbers(const std::function<void(std::span<const double>)>& visit) const {
  const std::size_t rows = std::min({array_->rows(), sample_records, sample_cells / names_.size()});
  std::vector<double> numbers(names_.size());
  for (std::size_t row = 0; row < rows; ++row) {
    std::ranges::replace_copy_if(
        array_->row(row), numbers.begin(), [&](double value) { return given_marks_.has(value); },
        double{NAN});
    visit(numbers);
  }
}

void Table::preview_array(const std::function<void(Cells)>& visit) const {
  std::vector<std::string> texts(names_.size());
  preview_numbers([&](std::span<const double> numbers) {
    std::ranges::transform(numbers, texts.begin(), spell);
    visit(std::vector<std::string_view>(texts.begin(), texts.end()));
  });
}

Cells Table::split(const Record& record, CellSplitter& splitter) const {
  const Cells cells = splitter.split(record.text, delimiter_);
  if (cells.size() > most_columns) require_few_columns(cells.size(), place(record.line));
  return cells;
}

void Table::read_sample() {
  Record record;
  for (std::size_t bytes = 0; sample_.size() < sample_records && bytes < sample_bytes;) {
    all_sampled_ = !records_.read(record);
    if (all_sampled_) return;
    if (record.line < file_.header_line.value_or(0)) continue;
    // However wide the table, the sample holds a header and a few rows.
    bytes += std::min(record.text.size(), sample_bytes / 4);
    sample_.push_back(record);
  }
}

void Table::choose_delimiter() {
  std::optional<char> delimiter = file_.delimiter;
  // Excel takes the delimiter from a first line such as "sep=;".
  if (!sample_.empty() && sample_[0].text.size() == 5 && sample_[0].text.starts_with("sep=")) {
    if (!delimiter) delimiter = sample_[0].text.back();
    sample_.erase(sample_.begin());
  }
  delimiter_ = delimiter ? *delimiter : sniff_delimiter(sample_);
  if (!delimiter && may_be_spaced(sample_, delimiter_)) {
    throw InputError(
        "{0}: {1} may be one cell or several. Give {2}delimiter space if spaces separate the "
        "columns, or {2}delimiter semicolon if there is only one",
        place(sample_.back().line), quote(sample_.back().text), file_.option_prefix);
  }
}

/// Returns the place in the sample of the first record below the header.
std::size_t Table::read_header() {
  std::erase_if(sample_, [&](const Record& record) { return is_blank(split(record, splitter_)); });
  const std::size_t asked = file_.header_line.value_or(0);
  if (asked > 0 && (sample_.empty() || sample_[0].line != asked)) {
    throw InputError("{}: {}header names this line, but it has no cells", place(asked),
                     file_.option_prefix);
  }
  if (sample_.empty()) throw InputError("{} is empty", source());
  if (file_.header_line) {
    name_columns(sample_, asked > 0);
    return asked > 0 ? 1 : 0;
  }

  const std::optional<std::size_t> header =
      sniff_header(sample_, delimiter_, names_in_options(file_));
  if (!header && is_plainly_data(split(sample_[0], splitter_))) {
    name_columns(sample_, false);
    note(
        "{}: taken as data, so the columns go by their numbers; if it has their names, give "
        "{}header {}",
        place(sample_[0].line), file_.option_prefix, sample_[0].line);
    return 0;
  }
  if (!header) {
    throw InputError(
        "{0}: no row of column names comes before the numbers. Give {1}header LINE for the line "
        "that has the names, or {1}header none. If there is one column, with commas in its "
        "numbers, give {1}delimiter semicolon",
        place(sample_[0].line), file_.option_prefix);
  }
  name_columns(std::span(sample_).subspan(*header), true);
  if (has_number(splitter_.split(sample_[*header].text, delimiter_))) {
    note("{}: taken as the header, though it has numbers; if it is data, give {}header none",
         place(sample_[*header].line), file_.option_prefix);
  }
  if (*header > 0) {
    note("{}: taken as the header, and {} above it skipped", place(sample_[*header].line),
         counted(*header, "row"));
  }
  return *header + 1;
}

void Table::name_columns(std::span<const Record> records, bool header) {
  const Cells cells = split(records[0], splitter_);
  names_.reserve(cells.size() + 1);
  if (header && has_row_names(cells.size(), records.subspan(1))) {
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
bool Table::has_row_names(std::size_t header_cells, std::span<const Record> rows) const {
  CellSplitter splitter;
  bool filled = false;  // Or else the rows just end with a delimiter.
  for (const Record& record : rows) {
    const Cells cells = split(record, splitter);
    if (filled && cells.size() < header_cells) break;  // At text below the table.
    if (!record.text.starts_with('"') || cells.size() != header_cells + 1) return false;
    filled = filled || !cells.back().empty();
  }
  return filled;
}

/// Leaves the rows of data in the sample, of which the one at `first` may be the first.
void Table::keep_data_rows(std::size_t first, Totals totals) {
  if (file_.group) {
    if (const auto groups = columns_named(*file_.group); groups.size() == 1) group_ = groups[0];
  }
  DataRows& rows =
      data_rows_.emplace(records_, std::span(sample_).subspan(first), all_sampled_,
                         RowLayout{.source = source(),
                                   .delimiter = delimiter_,
                                   .decimal = decimal_,
                                   .width = std::max<std::size_t>(named_width_, 1),
                                   .header = first > 0 ? sample_[first - 1].text : "",
                                   .group = group_ < named_width_ ? group_ : std::nullopt,
                                   .skips_totals = totals == Totals::skip});
  sample_.clear();
  while ((all_sampled_ || !rows.past_sample()) && rows.read(row_, splitter_, cells_)) {
    sample_.push_back(row_);
  }
}

void Table::visit_sample(const std::function<void(Cells)>& visit) const {
  CellSplitter splitter;
  for (const Record& record : sample_) {
    const Cells cells = split(record, splitter);
    if (cells.size() >= named_width_) visit(cells.first(std::min(cells.size(), names_.size())));
  }
}

void Table::find_marks() {
  found_marks_ = FoundMarks(names_.size());
  visit_sample([&](Cells cells) { found_marks_.add(cells); });
  if (file_.finds_marks) found_marks_.settle();
  for (std::size_t column = 0; column < names_.size(); ++column) {
    numeric_.push_back(found_marks_.has_numbers(column));
  }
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
  const bool any_marks = !file_.missing.empty() || found_marks_.any_in_sample();
  if (!any_marks) return visit_sample(visit);
  std::vector<std::string_view> unmarked;
  visit_sample([&](Cells cells) {
    unmarked.assign(cells.begin(), cells.end());
    for (std::size_t column = 0; column < cells.size(); ++column) {
      const std::string_view cell = cells[column];
      if (given_marks_.has(cell) || (found_marks_.in_sample(column) && looks_like_mark(cell))) {
        unmarked[column] = {};
      }
    }
    visit(unmarked);
  });
}

void Table::settle_decimal(std::span<const std::size_t> columns) {
  for (const std::size_t column : columns) numeric_[column] = true;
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
  if (points + commas > 0) set_decimal(points >= commas ? Decimal::point : Decimal::comma);
}

void Table::set_decimal(std::optional<Decimal> decimal) {
  decimal_ = decimal;
  short_mark_ = decimal ? symbol(*decimal) : '\0';
}

void Table::read_as_pairs(std::span<WordPair> pairs) {
  pairs_.clear();
  for (WordPair& pair : pairs) {
    for (const std::size_t column : columns_named(pair.column)) {
      truths_[column] = true;
      pairs_[column] = &pair;
    }
  }
}

void Table::scan(const std::function<bool()>& visit) {
  scanning_ = true;
  while (next() && visit()) {
  }
  scanning_ = false;
  rows_ = 0;
  next_scanned_ = {};
}

bool Table::next() {
  numbers_ = {};
  if (array_) {
    if (rows_ == array_->rows()) return false;
    row_.line = ++rows_;
    load_array_row();
    return true;
  }
  if (rows_ < sample_.size()) {
    row_ = sample_[rows_];
    cells_ = split(row_, splitter_);
  } else if (scanned_.read(next_scanned_, row_)) {
    cells_ = split(row_, splitter_);
  } else {
    if (!data_rows_ || !data_rows_->read(row_, splitter_, cells_)) return false;
    if (!given_marks_.has_numbers()) numbers_ = data_rows_->numbers(decimal_);
    if (scanning_) scanned_.append(row_.text, row_.line);
    next_scanned_.offset = scanned_.end();
  }
  ++rows_;
  check_row();
  return true;
}

void Table::revisit(Record& record) {
  std::swap(row_, record);
  numbers_ = {};
  if (array_) return load_array_row();
  cells_ = split(row_, splitter_);
}

void Table::load_array_row() {
  numbers_ = array_->row(row_.line - 1);
  if (!spelled_.empty()) spelled_.clear();
  if (!given_marks_.has_numbers()) return;
  unmarked_.assign(numbers_.begin(), numbers_.end());
  std::ranges::replace_if(unmarked_, [&](double value) { return given_marks_.has(value); }, NAN);
  numbers_ = unmarked_;
}

void Table::check_row() {
  if (group_ && text_of(*group_) == "\"") {
    throw error(*group_, "a ditto mark names no group; write the name in every row");
  }
  const std::size_t found = cells_.size();
  if (rows_ == 1) first_width_ = found;
  if (found >= named_width_ && found <= names_.size()) return;
  // Some programs end every row but the header with a delimiter.
  if (found > names_.size() && found == first_width_ && is_blank(cells_.subspan(names_.size()))) {
    return;
  }
  require_few_columns(found, place(line()));
  const std::string hint = rows_ > 1
                               ? ""
                               : fmt::format(
                                     ". Every column needs a cell in the header; if the "
                                     "file was cut up wrongly, give {0}delimiter or {0}header",
                                     file_.option_prefix);
  throw InputError("{}: {}, but the table has {}{}", place(line()), counted(found, "cell"),
                   counted(names_.size(), "column"), hint);
}

std::string Table::place(std::size_t line, std::optional<std::size_t> column) const {
  const std::string row = fmt::format("{}, {} {}", source(), array_ ? "row" : "line", line);
  return column ? fmt::format("{}, column {}", row, quote(names_[*column])) : row;
}

}  // namespace bregot::command
