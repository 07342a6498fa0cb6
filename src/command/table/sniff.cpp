#include "table/sniff.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

#include "table/cells.hpp"
#include "table/numbers.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

std::size_t text_bytes(std::span<const Record> sample, char delimiter) {
  CellSplitter splitter;
  std::size_t bytes = 0;
  for (const Record& record : sample) {
    for (const std::string_view cell : splitter.split(record.text, delimiter)) {
      if (content_of(cell) == Content::text) bytes += cell.size();
    }
  }
  return bytes;
}

/// TRUE and FALSE are data, like numbers.
Content kind_of(std::string_view cell) {
  return read_truth(cell) ? Content::number : content_of(cell);
}

/// Where the record with the most numbers has them; every column if no record has any.
std::vector<std::size_t> number_columns(std::span<const Record> sample, char delimiter) {
  CellSplitter splitter;
  std::vector<std::size_t> most;
  std::vector<std::size_t> columns;
  std::size_t widest = 0;
  for (const Record& record : sample) {
    const Cells cells = splitter.split(record.text, delimiter);
    widest = std::max(widest, cells.size());
    columns.clear();
    for (std::size_t column = 0; column < cells.size(); ++column) {
      if (kind_of(cells[column]) == Content::number) columns.push_back(column);
    }
    if (columns.size() >= most.size()) most.swap(columns);
  }
  if (most.empty()) {
    most.resize(widest);
    std::iota(most.begin(), most.end(), std::size_t{0});
  }
  return most;
}

/// In any letter case. Folding a wide row is slow, so that comes last.
bool holds_any(Cells cells, std::vector<std::string> names) {
  if (names.empty()) return false;
  if (std::ranges::find_first_of(cells, names) != cells.end()) return true;
  std::ranges::transform(names, names.begin(), fold_case);
  return std::ranges::any_of(cells, [&](std::string_view cell) {
    return content_of(cell) == Content::text && std::ranges::count(names, fold_case(cell)) > 0;
  });
}

}  // namespace

char sniff_delimiter(std::span<const Record> sample) {
  std::string present;
  for (const char delimiter : usual_delimiters) {
    const auto holds = [&](const Record& record) {
      return record.text.find(delimiter) != std::string::npos;
    };
    if (std::ranges::any_of(sample, holds)) present += delimiter;
  }
  if (present.size() == 1) return present.front();

  char best = usual_delimiters.front();
  std::size_t least = std::numeric_limits<std::size_t>::max();
  for (const char delimiter : present) {
    if (const std::size_t bytes = text_bytes(sample, delimiter); bytes < least) {
      least = bytes;
      best = delimiter;
    }
  }
  return best;
}

bool may_be_spaced(std::span<const Record> sample, char delimiter) {
  CellSplitter splitter;
  const auto is_cut = [&](const Record& record, char by) {
    return splitter.split(record.text, by).size() > 1;
  };
  // The last record alone may be a remark below the table.
  if (sample.empty() || is_cut(sample.back(), delimiter) ||
      is_cut(sample[sample.size() / 2], delimiter) || !is_cut(sample.front(), ' ')) {
    return false;
  }
  return std::ranges::count(splitter.split(sample.back().text, ' '), Content::number, content_of) >
         1;
}

std::optional<std::size_t> sniff_header(std::span<const Record> sample, char delimiter,
                                        std::span<const std::string> names) {
  const std::vector<std::size_t> columns = number_columns(sample, delimiter);
  std::vector<std::string> wanted;
  for (const std::string& name : names) {
    if (content_of(name) == Content::text) wanted.push_back(name);
  }
  CellSplitter splitter;
  std::optional<std::size_t> header;
  std::tuple<bool, std::size_t, std::size_t> best;
  bool seen_numbers = false;
  for (std::size_t row = 0; row < sample.size(); ++row) {
    const Cells cells = splitter.split(sample[row].text, delimiter);
    std::size_t words = 0;
    std::size_t numbers = 0;
    for (const std::size_t column : columns) {
      if (column >= cells.size()) break;
      const Content content = kind_of(cells[column]);
      words += content == Content::text ? 1 : 0;
      numbers += content == Content::number ? 1 : 0;
    }
    // A title may hold a name too, but it stands above few of the columns.
    const bool named =
        !seen_numbers && 2 * (words + numbers) > columns.size() && holds_any(cells, wanted);
    if (named && numbers > 0 && !std::get<0>(best)) return row;
    if (words == 0 && 2 * numbers > columns.size()) break;
    // A second row with numbers is data too, whatever else it holds.
    if (numbers > 0 && std::exchange(seen_numbers, true)) break;
    // A tie goes to the earlier row: if that is wrong, the real header is refused as data, where
    // the opposite mistake would lose a row.
    if (const std::tuple score(named, words, numbers); words > 0 && score > best) {
      best = score;
      header = row;
    }
  }
  return header;
}

bool is_plainly_data(Cells cells) {
  if (cells.front().empty()) return false;  // The corner above a column of row names.
  std::vector<double> numbers;
  bool whole = true;
  for (const std::string_view cell : cells) {
    const double value = read_number(cell);
    if (std::isnan(value)) continue;
    numbers.push_back(value);
    whole = whole && value == std::floor(value);
  }
  const auto ordered = [&](auto breaks) {
    return std::ranges::adjacent_find(numbers, breaks) == numbers.end();
  };
  if (ordered(std::greater_equal()) || ordered(std::less_equal()) || numbers.size() < 3) {
    return false;
  }
  std::ranges::sort(numbers);
  return !whole || !ordered(std::equal_to());
}

}  // namespace bregot::command
