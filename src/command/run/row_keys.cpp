#include "run/row_keys.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "text.hpp"

namespace bregot::command {

RowKeys::RowKeys(const Table& table, const Columns& columns, std::optional<std::size_t> group,
                 const Table& other, std::span<const std::size_t> inputs) {
  if (table.file().ignores_time) return;
  add_times(table, time_columns(table, columns.inputs), other, time_columns(other, inputs));
  const std::size_t times = parts_.size();
  if (group) add_namesake(table, *group, other);
  const bool lacks_group = group && parts_.size() == times;
  for (const std::size_t column : columns.carried) {
    if (empty() && !table.unnamed(column)) add_ids(table, column, other);
    if (!empty() && !table.unnamed(column) && repeats(other, Side::other)) {
      add_namesake(table, column, other);
    }
  }
  shared_ =
      !empty() && !repeats(other, Side::other) && (lacks_group || repeats(table, Side::table));
}

void RowKeys::add_times(const Table& table, std::span<const TimeColumn> own, const Table& other,
                        std::span<const TimeColumn> others) {
  using Rank = TimeColumn::Rank;
  if (own.empty() || others.empty()) return;
  bool dated = false;
  for (const TimeColumn& time : own) {
    const std::vector<std::size_t> namesakes = other.columns_named(table.names()[time.column]);
    for (const TimeColumn& its : others) {
      if (namesakes.size() != 1 || its.column != namesakes[0]) continue;
      parts_.push_back({{{time.column, time}, {its.column, its}}});
      dated = dated || time.rank > Rank::cyclic;
    }
  }
  // The dates may go by different names.
  const TimeColumn& time = *std::ranges::max_element(own, {}, &TimeColumn::rank);
  const TimeColumn& its = *std::ranges::max_element(others, {}, &TimeColumn::rank);
  if (!dated && time.rank > Rank::cyclic && its.rank > Rank::cyclic) {
    parts_.push_back({{{time.column, time}, {its.column, its}}});
  }
  // Whether the day or the month comes first shows in which way more of the dates agree.
  for (Part& part : parts_) {
    Part trial = part;
    std::size_t most = 0;
    for (const auto& [first, second] : {std::pair(1U, 1U), {2, 2}, {1, 2}, {2, 1}}) {
      trial[0].reading = first;
      trial[1].reading = second;
      std::vector<std::string> common;
      std::ranges::set_intersection(sampled_keys(table, Side::table, {&trial, 1}),
                                    sampled_keys(other, Side::other, {&trial, 1}),
                                    std::back_inserter(common));
      if (common.size() + 1 <= most) continue;
      most = common.size() + 1;
      part = trial;
    }
  }
}

void RowKeys::add_namesake(const Table& table, std::size_t column, const Table& other) {
  const std::vector<std::size_t> namesakes = other.columns_named(table.names()[column]);
  if (namesakes.size() == 1 && !uses(namesakes[0])) {
    parts_.push_back({{{column, std::nullopt}, {namesakes[0], std::nullopt}}});
  }
}

/// Without times, labels name the rows if each file has a different one in every row.
void RowKeys::add_ids(const Table& table, std::size_t column, const Table& other) {
  add_namesake(table, column, other);
  if (!empty() && (repeats(table, Side::table) || repeats(other, Side::other))) parts_.clear();
}

bool RowKeys::uses(std::size_t column) const {
  return std::ranges::any_of(parts_, [&](const Part& part) { return part[1].column == column; });
}

void RowKeys::Source::append(std::string_view cell, std::string& key) const {
  double value = read_number(cell);
  if (time && time->kind != TimeKind::none) {
    const Instants instants = time->read(cell);
    value = instants[reading];
    for (const double instant : instants) value = std::isnan(value) ? instant : value;
  }
  key += std::isnan(value) ? fold_case(cell) : fmt::format("{}", value);
  key += '\n';
}

std::string RowKeys::of(const Table& file, Side side) const {
  std::string key;
  for (const Part& part : parts_) {
    const Source& source = part[static_cast<std::size_t>(side)];
    source.append(file.cell(source.column), key);
  }
  return key;
}

std::string RowKeys::spelled(const Table& table) const {
  std::string text;
  for (const Part& part : parts_) (text += ' ') += table.cell(part[0].column);
  return text.substr(1);
}

/// Sorted.
std::vector<std::string> RowKeys::sampled_keys(const Table& file, Side side,
                                               std::span<const Part> parts) {
  std::vector<std::string> keys;
  file.preview([&](Cells cells) {
    std::string& key = keys.emplace_back();
    for (const Part& part : parts) {
      const Source& source = part[static_cast<std::size_t>(side)];
      source.append(source.column < cells.size() ? cells[source.column] : "", key);
    }
  });
  std::ranges::sort(keys);
  return keys;
}

bool RowKeys::repeats(const Table& file, Side side) const {
  const std::vector<std::string> keys = sampled_keys(file, side, parts_);
  return std::ranges::adjacent_find(keys) != keys.end();
}

}  // namespace bregot::command
