#include "table/data_rows.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "diagnostics.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

constexpr std::size_t most_judged_rows = 200;
constexpr std::size_t most_judged_columns = 64;
constexpr std::size_t most_totals_on_top = 4;
constexpr std::size_t most_statistics = 10;
constexpr double bits_of_statistics = 20;

TotalsJudge judge_of(std::span<const Record> sample, bool whole_table, const RowLayout& layout) {
  CellSplitter splitter;
  std::vector<std::vector<std::string>> rows;
  std::size_t points = 0;
  std::size_t commas = 0;
  for (const Record& record : sample.first(std::min(sample.size(), most_judged_rows))) {
    Cells cells = splitter.split(record.text, layout.delimiter);
    if (cells.size() < layout.width) continue;
    cells = cells.first(std::min(layout.width, most_judged_columns));
    rows.emplace_back(cells.begin(), cells.end());
    for (const std::string_view cell : cells) {
      if (const auto mark = decimal_shown(cell)) ++(*mark == Decimal::point ? points : commas);
    }
  }
  std::optional<Decimal> decimal = layout.decimal;
  if (!decimal && points + commas > 0) decimal = points >= commas ? Decimal::point : Decimal::comma;
  // A long table's sums are telling enough in three columns, and it has more rows to add up.
  return {rows, decimal, layout.group, whole_table ? most_summed_columns : 3};
}

bool is_number(std::string_view cell) { return content_of(cell) == Content::number; }

}  // namespace

DataRows::DataRows(RecordReader& records, std::span<const Record> sample, bool whole_table,
                   RowLayout layout)
    : records_(&records),
      layout_(std::move(layout)),
      whole_table_(whole_table),
      judge_(judge_of(sample, whole_table, layout_)),
      last_sampled_line_(sample.empty() ? 0 : sample.back().line),
      numbers_(judge_.summed().empty() ? 0 : std::ranges::max(judge_.summed()) + 1, NAN) {
  for (const Record& record : sample) ahead_.append(record.text, record.line);
}

bool DataRows::read(Record& record, CellSplitter& splitter, Cells& cells) {
  while (!ended_ && take(record)) {
    last_line_ = record.line;
    cells = splitter.split(record.text, layout_.delimiter);
    if (takes_as_ordinary(record, cells)) return true;
    if (cells.size() > most_columns || (!is_blank(cells) && is_data(record, cells))) return true;
  }
  finish();
  return false;
}

bool DataRows::take(Record& record) {
  if (ahead_.end() == 0) return records_->read(record);
  ahead_.read(next_, record);
  if (next_.offset == ahead_.end()) {
    ahead_ = {};
    next_ = {};
  }
  return true;
}

template <class Visit>
bool DataRows::look_ahead(const Visit& visit) {
  RecordFile::Cursor cursor{next_.offset};
  Record record;
  CellSplitter splitter;
  while (true) {
    if (!ahead_.read(cursor, record)) {
      if (!records_->read(record)) return true;
      ahead_.append(record.text, record.line);
      cursor.offset = ahead_.end();
    }
    const Cells cells = splitter.split(record.text, layout_.delimiter);
    if (!is_blank(cells) && !visit(cells, record.line)) return false;
  }
}

/// Whether more follows than any statistics and remarks below a table would take.
bool DataRows::is_far_from_end(const Record& record) const {
  return records_->bytes_at_hand() > 2 * most_statistics * record.text.size() + 2048;
}

/// The short way through `is_data`, which nearly all rows of a long table take.
bool DataRows::takes_as_ordinary(const Record& record, Cells cells) {
  return past_sample() && cells.size() == layout_.width && is_far_from_end(record) &&
         record.text != layout_.header && judge_.add_ordinary(section_, earlier_, cells, numbers_);
}

bool DataRows::is_data(const Record& record, Cells cells) {
  const bool full = cells.size() >= layout_.width;
  SummedNumbers numbers{};
  if (full) numbers = judge_.read(cells);
  if (!full || std::isnan(numbers[0]) || cells.back().empty() || cells.size() > layout_.width) {
    if (is_remark(cells) && ends_table()) {
      note("{}, line {}: skipped from here on, as text below the table", layout_.source,
           record.line);
      ended_ = true;
      return false;
    }
  }
  if (record.text == layout_.header && !std::ranges::all_of(cells, is_number)) {
    note("{}, line {}: skipped, as the header comes again", layout_.source, record.line);
    return false;
  }
  const std::vector<std::size_t>& summed = judge_.summed();
  for (std::size_t place = 0; place < summed.size(); ++place) {
    numbers_[summed[place]] = full ? numbers[place] : NAN;
  }
  if (!full) return true;  // The table refuses it.
  if (const std::size_t rows = count_closing_statistics(record, cells, numbers); rows > 0) {
    count_totals(rows, record, cells);
    ended_ = true;
    return false;
  }
  if (layout_.skips_totals && is_total(cells, numbers)) {
    count_totals(1, record, cells);
    if (section_.rows > 0) earlier_.extend(closed_ = std::exchange(section_, {}));
    return false;
  }
  require_uncut(record, cells);
  judge_.add(section_, cells, numbers);
  if (layout_.group) judge_.add(groups_[std::string(cells[*layout_.group])], cells, numbers);
  return true;
}

/// Whether the row has words where the others have none, and is no row of data that is cut short.
bool DataRows::is_remark(Cells cells) const {
  const auto* first = &*std::ranges::find_if_not(cells, &std::string_view::empty);
  const auto column = static_cast<std::size_t>(first - cells.data());
  if (!is_prose(*first)) return false;
  const bool numbers = std::ranges::any_of(cells, is_number);
  if (cells.size() != layout_.width) return !numbers || judge_.is_typed(column);
  // Such as "Rows:,365" or "Exported,2024-03-01", which a spreadsheet pads with empty cells.
  if (column + 4 <= cells.size() && judge_.is_typed(column) && is_blank(cells.subspan(column + 2)))
    return true;
  if (numbers) return false;
  const bool sentence = first->find_first_of(" :") != std::string_view::npos;
  if (layout_.width == 1) return sentence && judge_.is_typed(0) && !is_decorated_number(*first);
  return is_blank(cells.subspan(column + 1)) ? sentence || judge_.is_typed(column)
                                             : sentence && judge_.is_typed(column);
}

/// Whether only totals and text follow.
bool DataRows::ends_table() {
  if (section_.rows + earlier_.rows == 0 || last_line_ < data_until_) return false;
  return look_ahead([&](Cells cells, std::size_t line) {
    if (cells.size() < layout_.width || std::ranges::none_of(cells, is_number)) {
      // A row that starts with its date is data, even if it is cut short or has no values yet.
      if (read_time(cells[0]).kind != TimeKind::date) return true;
    } else {
      const SummedNumbers numbers = judge_.read(cells);
      if (weigh_above(cells, numbers) != Evidence::none) return true;
      if (judge_.has_word_for_key(cells)) return true;
    }
    data_until_ = line;
    return false;
  });
}

Section DataRows::rows_above() const {
  Section all = earlier_;
  all.extend(section_);
  return all;
}

/// The rows from this one to the table's end, if they are a block such as Min, Max, Mean and SD;
/// or else 0.
std::size_t DataRows::count_closing_statistics(const Record& record, Cells cells,
                                               const SummedNumbers& numbers) {
  using enum Statistic::Kind;
  if (is_far_from_end(record) || !layout_.skips_totals) return 0;
  const Section above = rows_above();
  const std::optional<Statistic> first = judge_.statistic_of(cells, numbers, above);
  if (!first) return 0;
  std::set kinds = {first->kind};
  double bits = first->bits;
  std::size_t rows = 1;
  const bool ends = look_ahead([&](Cells later, std::size_t /*line*/) {
    if (later.size() < layout_.width || std::ranges::none_of(later, is_number)) return true;
    const std::optional<Statistic> its = judge_.statistic_of(later, judge_.read(later), above);
    if (its) bits += its->bits;
    return ++rows <= most_statistics && (!its || kinds.insert(its->kind).second);
  });
  // The last row of data may be all zeros, say, and so hold the least values.
  const bool lone_extreme =
      first->kind <= greatest && kinds.contains(least) != kinds.contains(greatest);
  // The other rows are taken for medians and the like.
  const bool mostly_known = kinds.size() >= 2 && 2 * kinds.size() >= rows;
  return ends && mostly_known && !lone_extreme && bits >= bits_of_statistics ? rows : 0;
}

void DataRows::count_totals(std::size_t rows, const Record& first, Cells cells) {
  if (totals_ == 0) first_total_ = {std::string(cells[0]), first.line};
  totals_ += rows;
}

Evidence DataRows::weigh_above(Cells cells, const SummedNumbers& numbers) const {
  Evidence evidence = judge_.weigh(cells, numbers, section_.rows > 0 ? section_ : closed_);
  if (earlier_.rows > 0) evidence = std::max(evidence, judge_.weigh(cells, numbers, rows_above()));
  const auto group =
      layout_.group ? groups_.find(std::string(cells[*layout_.group])) : groups_.end();
  if (group == groups_.end() || !judge_.lacks_key(cells)) return evidence;
  return std::max(evidence, judge_.weigh(cells, numbers, group->second));
}

bool DataRows::is_total(Cells cells, const SummedNumbers& numbers) {
  const bool keyless = judge_.lacks_key(cells);
  if (!keyless && !whole_table_ && section_.rows > 0 &&
      !judge_.may_match(cells, numbers, section_, earlier_)) {
    return false;
  }
  const bool after_total = section_.rows == 0 && earlier_.rows > 0;
  const Evidence evidence = weigh_above(cells, numbers);
  if (evidence == Evidence::anywhere) return true;
  if (evidence == Evidence::at_an_end && (after_total || ends_table())) return true;
  // Such as the median, beside the means.
  if (keyless && judge_.has_word_for_key(cells) && (after_total || leads_to_total())) return true;
  return (keyless || section_.rows + earlier_.rows == 0) &&
         is_total_of_rows_below(cells, numbers, keyless);
}

/// Whether totals come before the next row that has its date.
bool DataRows::leads_to_total() {
  bool found = false;
  std::size_t rows = 0;
  look_ahead([&](Cells cells, std::size_t /*line*/) {
    if (cells.size() < layout_.width || !judge_.has_word_for_key(cells)) return false;
    found = weigh_above(cells, judge_.read(cells)) != Evidence::none;
    return !found && ++rows < most_statistics;
  });
  return found;
}

bool DataRows::is_total_of_rows_below(Cells cells, const SummedNumbers& numbers, bool keyless) {
  const bool on_top = section_.rows + earlier_.rows == 0;
  if (on_top ? !(keyless || whole_table_ || judge_.is_outsize(numbers))
             : !(judge_.is_outsize(numbers) || std::ranges::any_of(cells, is_prose))) {
    return false;
  }
  // Other totals may stand right below it, so there is a section for each number of those.
  std::vector<Section> below(on_top && !keyless ? most_totals_on_top : 1);
  std::size_t rows = 0;
  std::size_t others = 0;
  const auto is_met = [&] {
    return std::ranges::any_of(below, [&](const Section& section) {
      return judge_.weigh(cells, numbers, section) != Evidence::none;
    });
  };
  look_ahead([&](Cells later, std::size_t /*line*/) {
    if (later.size() < layout_.width) return true;
    if (judge_.lacks_key(later)) {
      return rows == 0 ? ++others < most_statistics : on_top && !is_met();
    }
    const SummedNumbers its = judge_.read(later);
    ++rows;
    for (Section& section : std::span(below).first(std::min(rows, below.size()))) {
      judge_.add(section, later, its);
    }
    return true;
  });
  return is_met();
}

void DataRows::require_uncut(const Record& record, Cells cells) {
  const std::string_view cell = cells.back();
  if (record.line == records_->unended_line() && record.text.ends_with(cell) &&
      last_column_.is_cut(cell)) {
    throw InputError(
        "{}, line {}: the file seems cut short, as it stops without a line end at {}, which is "
        "shorter than the numbers above it. If that number is whole, add a line end",
        layout_.source, record.line, quote(cell));
  }
  if (!past_sample() || !is_far_from_end(record)) last_column_.add(cell);
}

void DataRows::finish() {
  ended_ = true;
  last_line_ = std::max(last_line_, last_sampled_line_);
  if (totals_ == 0) return;
  note("{}, line {}: the row{} holds the sums or means of others, so it is skipped{}",
       layout_.source, first_total_.line,
       is_prose(first_total_.text) ? ' ' + quote(first_total_.text) : "",
       totals_ == 1 ? "" : ", like " + counted(totals_ - 1, "later one"));
  totals_ = 0;
}

}  // namespace bregot::command
