// The ends of a model's interval lie on both sides of its forecast in every row, and are named
// after it or after each other.

#include <algorithm>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "src/screening/verdicts.hpp"

namespace bregot::detail {
namespace {

/// Each name's words, with a space before and after each, and its column.
using NamedColumns = std::vector<std::pair<std::string, std::size_t>>;

constexpr ColumnVerdict an_interval_end{ColumnRole::bound, "it is an end of a forecast's interval"};

/// The "1" of "model 1" is no forecast's name.
bool has_letters(std::string_view name) {
  return std::ranges::any_of(name,
                             [](char byte) { return byte != ' ' && (byte < '0' || byte > '9'); });
}

/// Whether `lower` is never above `upper`, and is below it in so many rows.
bool stays_below(const SampleReader& sample, std::size_t lower, std::size_t upper,
                 std::size_t least_rows) {
  std::size_t below = 0;
  for (std::size_t row = 0; row < sample.rows(); ++row) {
    const double gap = sample.number(row, upper) - sample.number(row, lower);
    if (gap < 0) return false;
    if (gap > 0) ++below;
  }
  return below >= least_rows;
}

/// Such as `ets-lo-90` and `ets-hi-90` round `ets`.
void mark_named_after_forecast(const SampleReader& sample, const NamedColumns& columns,
                               std::span<ColumnVerdict> verdicts) {
  std::unordered_set<std::size_t> lengths;
  for (const auto& [name, column] : columns) lengths.insert(name.size());
  // Most tables have few parts that could be a name, so those are indexed, and not the names.
  std::unordered_map<std::string_view, std::vector<std::size_t>> parts;
  for (const auto& [words, column] : columns) {
    const std::string_view name = words;
    for (std::size_t cut = name.find(' ', 1); cut + 1 < name.size();
         cut = name.find(' ', cut + 1)) {
      for (const std::string_view part : {name.substr(0, cut + 1), name.substr(cut)}) {
        if (has_letters(part) && lengths.contains(part.size())) parts[part].push_back(column);
      }
    }
  }
  for (const auto& [name, forecast] : columns) {
    const auto named_after = parts.find(name);
    if (named_after == parts.end()) continue;
    std::vector<std::size_t> ends;
    bool lower = false;
    bool upper = false;
    for (const std::size_t other : named_after->second) {
      const bool below = stays_below(sample, other, forecast, enough_rows);
      const bool above = stays_below(sample, forecast, other, enough_rows);
      if (below || above) ends.push_back(other);
      lower = lower || below;
      upper = upper || above;
    }
    // A variant with a bias lies on one side only.
    if (!lower || !upper) continue;
    for (const std::size_t end : ends) verdicts[end] = an_interval_end;
  }
}

/// What the upper end would be called, if this is the name of a lower one; or else nothing.
std::string upper_name(std::string name) {
  if (const std::size_t at = name.find(" lower "); at != std::string::npos)
    return name.replace(at, 7, " upper ");
  // Alone, "lo" and "hi" are likelier two forecasts.
  const std::size_t at = name.find(" lo ");
  return at == std::string::npos || name == " lo " ? "" : name.replace(at, 4, " hi ");
}

/// Such as `Lo 80` and `Hi 80`, or `lower` and `upper`, round any forecast.
void mark_named_as_pair(const SampleReader& sample, const NamedColumns& columns,
                        std::span<ColumnVerdict> verdicts) {
  std::unordered_map<std::string, std::vector<std::size_t>> lower_ends;  // By the upper's name.
  for (const auto& [name, lower] : columns) {
    if (name.find(" lo") != std::string::npos) lower_ends[upper_name(name)].push_back(lower);
  }
  for (const auto& named : columns) {
    const auto found = lower_ends.find(named.first);
    if (found == lower_ends.end()) continue;
    const std::size_t upper = named.second;
    for (const std::size_t lower : found->second) {
      const auto is_between = [&](const auto& other) {
        return stays_below(sample, lower, other.second, 1) &&
               stays_below(sample, other.second, upper, 1);
      };
      if (std::ranges::any_of(columns, is_between))
        verdicts[lower] = verdicts[upper] = an_interval_end;
    }
  }
}

}  // namespace

void mark_interval_ends(const SampleReader& sample, std::span<ColumnVerdict> verdicts) {
  NamedColumns columns;
  columns.reserve(sample.columns());
  for (std::size_t column = 0; column < sample.columns(); ++column) {
    const ColumnRole role = sample.role(column);
    if (role != ColumnRole::undecided && role != ColumnRole::input) continue;
    std::string name = " ";
    for (const std::string& word : words_of(sample.name(column))) (name += word) += ' ';
    if (has_letters(name)) columns.emplace_back(std::move(name), column);
  }
  mark_named_after_forecast(sample, columns, verdicts);
  mark_named_as_pair(sample, columns, verdicts);
  for (const auto& [name, column] : columns) {
    if (sample.role(column) == ColumnRole::input) verdicts[column] = an_input;
  }
}

}  // namespace bregot::detail
