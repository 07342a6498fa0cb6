#include "table/columns.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "table/matching.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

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
  for (const std::size_t column : columns_listed(table, lists, option)) listed[column] = true;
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

/// Such as model@0.9.
bool names_level(std::string_view name) {
  const std::size_t at = name.rfind('@');
  return at != std::string_view::npos && !std::isnan(read_number(trim(name.substr(at + 1))));
}

/// What the header and the kinds of cell say, before the library sees any number.
ColumnRole role_by_form(const Table& table, std::size_t column, const CellCounts& counts) {
  if (table.unnamed(column) && counts.numbers + counts.words == 0) return ColumnRole::ignored;
  if (table.unnamed(column) && column == 0) return ColumnRole::key;
  if (counts.worded()) return counts.dates == counts.words ? ColumnRole::key : ColumnRole::label;
  // A high quantile may rightly lie far from every target.
  return names_level(table.names()[column]) ? ColumnRole::input : ColumnRole::undecided;
}

/// Beside forecasts or other losses, TRUE and FALSE are more likely a remark than a learner.
void take_truths(const Table& table, const Sampling& sampling, std::span<ColumnVerdict> verdicts) {
  const Inputs inputs = sampling.sample.inputs;
  if (inputs == Inputs::forecasts) return;
  for (std::size_t column = 0; column < verdicts.size() && inputs == Inputs::losses; ++column) {
    const bool numbers = sampling.counts[column].numbers > 0 && !table.unnamed(column);
    if (numbers && verdicts[column].role == ColumnRole::input) return;
  }
  for (std::size_t column = 0; column < verdicts.size(); ++column) {
    const bool truths = table.holds_truths(column) && !table.unnamed(column);
    const ColumnRole role = verdicts[column].role;
    if (truths && (role == ColumnRole::label || role == ColumnRole::key))
      verdicts[column] = {ColumnRole::input};
  }
}

/// The role of every column, which the sample then has too. `taken` are those of --ignore.
std::vector<ColumnVerdict> judge(const Table& table, const Columns& columns,
                                 const std::vector<bool>& taken, const KnownColumns& known,
                                 Sampling& sampling) {
  using enum ColumnRole;
  std::vector<ColumnRole>& roles = sampling.sample.roles;
  const bool choosing = !table.file().columns.empty();
  std::vector<bool> chosen = listed_columns(table, table.file().columns, "--columns");
  if (!choosing && !known.inputs.empty()) {
    for (const auto column : match_names(known.inputs, table.names())) {
      if (column) chosen[*column] = true;
    }
  }
  for (std::size_t column = 0; column < roles.size(); ++column) {
    roles[column] = chosen[column] ? input : role_by_form(table, column, sampling.counts[column]);
    if (taken[column]) roles[column] = ignored;
  }
  if (known.group) roles[*known.group] = group;
  if (columns.target) roles[*columns.target] = target;

  std::vector<ColumnVerdict> verdicts = judge_columns(sampling.sample);
  take_truths(table, sampling, verdicts);
  for (std::size_t column = 0; column < roles.size(); ++column) {
    ColumnRole& role = verdicts[column].role;
    if (choosing && !chosen[column] && role != label && role != key && role != target &&
        role != group) {
      role = ignored;
    }
    if (role == undecided && !known.inputs.empty()) {
      const bool may_join = columns.subject == Subject::learner &&
                            std::ranges::count(known.carried, table.names()[column]) == 0;
      if (!may_join) role = input;  // For the state to settle.
    }
    roles[column] = role;
    if (role == input && table.unnamed(column) && !chosen[column]) {
      throw InputError("{0}: column {1} has numbers but no name; name it, or give --ignore {1}",
                       table.source(), column + 1);
    }
  }
  return verdicts;
}

std::vector<std::string> names_with(const Table& table, std::span<const ColumnRole> roles,
                                    std::initializer_list<ColumnRole> wanted) {
  std::vector<std::string> names;
  for (std::size_t column = 0; column < roles.size(); ++column) {
    if (std::ranges::count(wanted, roles[column]) == 0) continue;
    names.push_back((table.unnamed(column) ? "column " : "") + table.names()[column]);
  }
  return names;
}

void refuse_undecided(const Table& table, std::span<const ColumnVerdict> verdicts,
                      Subject subject) {
  std::vector<std::string> names;
  std::string_view reason;
  for (std::size_t column = 0; column < verdicts.size(); ++column) {
    if (verdicts[column].role != ColumnRole::undecided) continue;
    if (names.empty()) reason = verdicts[column].reason;
    names.push_back(table.names()[column]);
  }
  if (names.empty()) return;
  throw InputError(
      "{0}: column {1} may be no {2}, as {3}{4}. Give --ignore {1} to leave it out, or list the "
      "{2}s in --columns",
      table.source(), quote(names.front()), noun(subject), reason,
      names.size() > 1 ? "; also in doubt: " + quote_all(std::span(names).subspan(1)) : "");
}

void require_inputs(const Table& table, const Columns& columns) {
  if (!columns.inputs.empty()) return;
  if (!table.file().columns.empty()) {
    throw InputError("{}: --columns leaves no {} beside the target and the ignored columns",
                     table.source(), noun(columns.subject));
  }
  throw InputError(
      "{0} has no column of numbers left for a {1}; its columns are {2}. If it was cut up "
      "wrongly, give --delimiter; if not, list the {1}s in --columns",
      table.source(), noun(columns.subject), quote_all(table.names()));
}

void note_guesses(const Table& table, const Columns& columns, std::span<const ColumnRole> roles) {
  const auto note_left_out = [&](std::string_view kinds, std::initializer_list<ColumnRole> wanted) {
    const std::vector<std::string> names = names_with(table, roles, wanted);
    if (names.empty()) return;
    note("{}: taken as {}, not as {}s: {}", table.source(), kinds, noun(columns.subject),
         quote_all(names));
  };
  note_left_out("dates, labels, ids or row numbers", {ColumnRole::label, ColumnRole::key});
  note_left_out("the ends of intervals", {ColumnRole::bound});
  for (const std::size_t column : columns.inputs) {
    const std::string& name = table.names()[column];
    if (columns.target || !is_one_of(name, {"y", "target", "actual", "observed"})) continue;
    note(
        "{0}: {1} is taken as a learner's losses; if the table holds forecasts of it, give "
        "--target {2}",
        table.source(), quote(name), name);
  }
}

}  // namespace

std::vector<std::size_t> columns_listed(const Table& table, std::span<const std::string> lists,
                                        std::string_view option) {
  std::vector<std::size_t> columns;
  CellSplitter splitter;
  for (const std::string_view list : lists) {
    const bool one_name = !table.columns_named(list).empty();
    for (const std::string_view item : one_name ? Cells(&list, 1) : splitter.split(list, ',')) {
      for (const std::size_t column : columns_meant(table, item, option)) columns.push_back(column);
    }
  }
  return columns;
}

Columns assign_columns(const Table& table, const std::optional<std::string>& target,
                       std::span<const std::string> ignored, Subject subject,
                       const KnownColumns& known) {
  const std::vector<bool> taken = listed_columns(table, ignored, "--ignore");
  Columns columns;
  columns.subject = subject;
  if (target) {
    const std::size_t column = table.column_named(*target, "--target");
    if (taken[column]) throw InputError("--ignore leaves out the target, {}", quote(*target));
    columns.target = column;
  }
  Sampling sampling(table, inputs_of(columns));
  const std::vector<ColumnVerdict> verdicts = judge(table, columns, taken, known, sampling);
  const bool resumed = !known.inputs.empty();
  if (!resumed) refuse_long_table(table, sampling.sample);
  refuse_undecided(table, verdicts, subject);

  const bool choosing = !table.file().columns.empty();
  for (std::size_t column = 0; column < verdicts.size(); ++column) {
    const ColumnRole role = verdicts[column].role;
    const bool carried = role == ColumnRole::label || role == ColumnRole::key;
    const bool spacer = role == ColumnRole::ignored && !taken[column];
    const bool row_names = table.unnamed(column) && column == 0;
    const bool worded = carried && !row_names && sampling.counts[column].worded();
    if (role == ColumnRole::input) columns.inputs.push_back(column);
    if (carried) columns.carried.push_back(column);
    if ((worded || spacer) && !choosing) columns.labels.push_back(column);
  }
  require_inputs(table, columns);
  require_distinct_names(table, columns);
  if (!choosing) note_guesses(table, columns, sampling.sample.roles);
  if (!resumed && subject == Subject::learner && columns.inputs.size() == 1) {
    columns.watch = std::make_unique<LongTableWatch>(std::move(sampling));
  }
  return columns;
}

void check_labels(const Table& table, const Columns& columns) {
  if (columns.watch) columns.watch->check(table);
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
