#include "table/columns.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <string_view>
#include <unordered_map>

#include "text.hpp"

namespace bregot::command {
namespace {

/// Such as 20240301.
bool is_compact_date(double value) {
  if (value < 19'000'101 || value > 21'001'231 || value != std::floor(value)) return false;
  const auto digits = static_cast<int>(value);
  const int month = digits / 100 % 100;
  return month >= 1 && month <= 12 && digits % 100 >= 1 && digits % 100 <= 31;
}

/// What the sampled cells of one column hold.
struct Profile {
  double last = 0;
  std::uint32_t numbers = 0;
  std::uint32_t words = 0;
  std::uint32_t decorated = 0;  // Of the words.
  bool whole = true;
  bool rising = true;
  bool counting = true;
  bool dates = true;

  void add(std::string_view cell) {
    if (const double value = read_number(cell); !std::isnan(value)) {
      whole = whole && value == std::floor(value);
      rising = rising && (numbers == 0 || value > last);
      counting = counting && (numbers == 0 || value == last + 1);
      dates = dates && is_compact_date(value);
      last = value;
      ++numbers;
    } else if (content_of(cell) == Content::text) {
      ++words;
      if (is_decorated_number(cell)) ++decorated;
    }
  }
};

enum class Role : std::uint8_t { input, index, label, spacer };

/// Such as "ds", "order_date" or "Timestamp (UTC)".
bool sounds_like_date(std::string_view name) {
  const std::size_t first_end = name.find_first_of(" _.(");
  const std::size_t last_start = name.find_last_of(" _.") + 1;
  const auto names_date = [](std::string_view word) {
    return is_one_of(word, {"date", "datetime", "timestamp", "datum", "fecha"});
  };
  return names_date(name.substr(0, first_end)) || names_date(name.substr(last_start)) ||
         is_one_of(name, {"ds", "dt", "ts"});
}

/// Spreadsheets, pandas and R write dates and row numbers as plain numbers under these names.
bool is_index(std::string_view name, const Profile& profile, Subject subject) {
  if (is_one_of(name, {"date", "datetime", "timestamp", "Unnamed: 0", "...1"})) return true;
  if (profile.numbers > 2 && profile.dates) return true;
  if (profile.numbers > 2 && profile.rising && sounds_like_date(name)) return true;
  // These could also name an input, so the values must agree.
  const bool ordinal =
      profile.numbers > 0 && (profile.whole || (profile.numbers > 2 && profile.rising));
  if (is_one_of(name, {"index", "id", "row", "round"})) return ordinal;
  if (subject == Subject::feature) return false;  // An hour or a year is a likely feature.
  if (is_one_of(name, {"t", "x"})) return profile.numbers > 2 && profile.counting;
  return ordinal && is_one_of(name, {"step", "period", "time", "year", "quarter", "month", "week",
                                     "day", "hour"});
}

/// `truths` is whether a column of TRUE and FALSE is an input.
Role role_of(const Table& table, std::size_t column, const Profile& profile, Subject subject,
             bool truths) {
  const bool unnamed = table.unnamed(column);
  if (unnamed && profile.numbers + profile.words == 0) return Role::spacer;
  if ((unnamed && column == 0) || is_index(table.names()[column], profile, subject))
    return Role::index;
  // A column of "12%" or "$4" is an input, and is refused rather than dropped.
  const bool worded = profile.numbers == 0 && profile.words > 2 * profile.decorated;
  const bool binary = truths && !unnamed && table.holds_truths(column);
  if (worded && !binary) return Role::label;
  return Role::input;
}

/// The columns that a name or a range FIRST:LAST stands for.
std::vector<std::size_t> columns_meant(const Table& table, std::string_view item,
                                       std::string_view option) {
  std::vector<std::size_t> columns = table.columns_named(item);
  if (!columns.empty()) return columns;
  const std::size_t colon = item.find(':');
  if (colon == std::string_view::npos) return {table.column_named(item, option)};  // Throws.
  const std::size_t first = table.column_named(trim(item.substr(0, colon)), option);
  const std::size_t last = table.column_named(trim(item.substr(colon + 1)), option);
  if (last < first) {
    throw InputError("{}: the range {} of {} runs backwards", table.source(), quote(item), option);
  }
  columns.resize(last - first + 1);
  std::iota(columns.begin(), columns.end(), first);
  return columns;
}

std::vector<bool> listed_columns(const Table& table, std::span<const std::string> lists,
                                 std::string_view option) {
  std::vector<bool> listed(table.names().size());
  CellSplitter splitter;
  for (const std::string_view list : lists) {
    const bool one_name = !table.columns_named(list).empty();
    for (const std::string_view item : one_name ? Cells(&list, 1) : splitter.split(list, ',')) {
      for (const std::size_t column : columns_meant(table, item, option)) listed[column] = true;
    }
  }
  return listed;
}

void require_distinct_names(const Table& table, const Columns& columns) {
  std::unordered_map<std::string_view, std::size_t> seen(columns.inputs.size());
  for (const std::size_t column : columns.inputs) {
    const auto [first, fresh] = seen.emplace(table.names()[column], column);
    if (fresh) continue;
    throw InputError("{}: columns {} and {} are both named {}; each {} needs its own name",
                     table.source(), first->second + 1, column + 1, quote(first->first),
                     noun(columns.subject));
  }
}

/// Notes the inputs that are probably something else.
void question_inputs(const Table& table, const Columns& columns,
                     std::span<const Profile> profiles) {
  std::vector<std::string> counters;
  for (const std::size_t column : columns.inputs) {
    const std::string& name = table.names()[column];
    if (profiles[column].numbers >= 8 && profiles[column].whole && profiles[column].rising)
      counters.push_back(name);
    if (!columns.target && is_one_of(name, {"y", "target", "actual", "observed"})) {
      note(
          "{0}: {1} is taken as a learner's losses; if the table holds forecasts of it, give "
          "--target {2}",
          table.source(), quote(name), name);
    }
  }
  if (counters.empty()) return;
  note("{}: taken as {}s, though they count up like row numbers (--ignore leaves them out): {}",
       table.source(), noun(columns.subject), quote_all(counters));
}

}  // namespace

Columns assign_columns(const Table& table, const std::optional<std::string>& target,
                       std::span<const std::string> ignored, Subject subject) {
  const std::size_t count = table.names().size();
  std::vector<bool> taken = listed_columns(table, ignored, "--ignore");
  const bool choosing = !table.file().columns.empty();
  const std::vector<bool> chosen = listed_columns(table, table.file().columns, "--columns");

  Columns columns;
  columns.subject = subject;
  if (target) {
    const std::size_t column = table.column_named(*target, "--target");
    if (taken[column]) throw InputError("--ignore leaves out the target, {}", quote(*target));
    taken[column] = true;
    columns.target = column;
  }

  std::vector<Profile> profiles(count);
  table.preview([&](Cells cells) {
    for (std::size_t column = 0; column < cells.size(); ++column) {
      profiles[column].add(cells[column]);
    }
  });
  // Beside forecasts or other losses, TRUE and FALSE are more likely a remark than a learner.
  bool truths = !target;
  for (std::size_t column = 0; column < count && truths; ++column) {
    truths = taken[column] || profiles[column].numbers == 0 || table.unnamed(column) ||
             is_index(table.names()[column], profiles[column], subject);
  }
  truths = truths || subject == Subject::feature;

  std::vector<std::string> left_out;
  for (std::size_t column = 0; column < count; ++column) {
    if (taken[column]) continue;
    const Role role =
        chosen[column] ? Role::input : role_of(table, column, profiles[column], subject, truths);
    if (choosing && !chosen[column]) {  // Whatever it holds, it is no learner.
      if (role == Role::label || role == Role::index) columns.carried.push_back(column);
      continue;
    }
    if (role == Role::input && table.unnamed(column) && !choosing) {
      throw InputError("{0}: column {1} has numbers but no name; name it, or give --ignore {1}",
                       table.source(), column + 1);
    }
    if (role == Role::input) columns.inputs.push_back(column);
    if (role == Role::label || role == Role::spacer) columns.labels.push_back(column);
    if (role == Role::label || role == Role::index) {
      columns.carried.push_back(column);
      left_out.push_back(table.unnamed(column) ? fmt::format("column {}", column + 1)
                                               : table.names()[column]);
    }
  }

  if (columns.inputs.empty() && choosing) {
    throw InputError("{}: --columns leaves no {} beside the target and the ignored columns",
                     table.source(), noun(subject));
  }
  if (columns.inputs.empty()) {
    throw InputError(
        "{} has no column of numbers left for a {}; its columns are {}. If it was cut up "
        "wrongly, give --delimiter",
        table.source(), noun(subject), quote_all(table.names()));
  }
  require_distinct_names(table, columns);
  if (!left_out.empty()) {
    note("{}: taken as dates, labels or row numbers, not as {}s: {}", table.source(), noun(subject),
         quote_all(left_out));
  }
  if (!choosing) question_inputs(table, columns, profiles);
  return columns;
}

void check_labels(const Table& table, const Columns& columns) {
  for (const std::size_t column : columns.labels) {
    if (column >= table.width()) break;
    const std::string_view cell = table.cell(column);
    if (std::isnan(read_number(cell))) continue;
    throw table.error(
        column, fmt::format("{} is a number, but the column's first rows hold none, so it was not "
                            "taken as a {}. If it is one, name it and write NA where it has "
                            "no value; if not, give --ignore {}",
                            quote(cell), noun(columns.subject), quote(table.names()[column])));
  }
}

void require_float(const Table& table, std::size_t column, double value) {
  using Float = std::numeric_limits<float>;
  const double size = std::abs(value);
  if (size > Float::max() || (size > 0 && size < Float::denorm_min())) {
    throw table.error(column, quote(table.cell(column)) +
                                  " does not fit in f32; rescale it, or give --precision f64");
  }
}

}  // namespace bregot::command
