// The ends of a model's interval lie on both sides of its forecast in every row, and are named
// after it or after each other.

#include <algorithm>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "src/screening/verdicts.hpp"

namespace bregot::detail {
namespace {

/// By their names' words, with a space before and after each.
using ColumnsByName = std::unordered_multimap<std::string, std::size_t>;

constexpr ColumnVerdict an_interval_end{ColumnRole::bound, "it is an end of a forecast's interval"};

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
void mark_named_after_forecast(const SampleReader& sample, const ColumnsByName& columns,
                               std::span<ColumnVerdict> verdicts) {
  std::map<std::size_t, std::vector<std::size_t>> named_after;
  for (const auto& [name, column] : columns) {
    for (std::size_t cut = name.find(' ', 1); cut + 1 < name.size();
         cut = name.find(' ', cut + 1)) {
      for (const std::string& part : {name.substr(0, cut + 1), name.substr(cut)}) {
        const auto [first, end] = columns.equal_range(part);
        for (auto found = first; found != end; ++found)
          named_after[found->second].push_back(column);
      }
    }
  }
  for (const auto& [forecast, others] : named_after) {
    std::vector<std::size_t> ends;
    bool lower = false;
    bool upper = false;
    for (const std::size_t other : others) {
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
void mark_named_as_pair(const SampleReader& sample, const ColumnsByName& columns,
                        std::span<ColumnVerdict> verdicts) {
  for (const auto& [name, lower] : columns) {
    const auto [first, end] = columns.equal_range(upper_name(name));
    for (auto found = first; found != end; ++found) {
      const std::size_t upper = found->second;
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
  ColumnsByName columns(sample.columns());
  for (std::size_t column = 0; column < sample.columns(); ++column) {
    const ColumnRole role = sample.role(column);
    if (role != ColumnRole::undecided && role != ColumnRole::input) continue;
    std::string name = " ";
    for (const std::string& word : words_of(sample.name(column))) (name += word) += ' ';
    // The "1" of "model 1" is no forecast's name.
    if (name.find_first_not_of(" 0123456789") != std::string::npos)
      columns.emplace(std::move(name), column);
  }
  mark_named_after_forecast(sample, columns, verdicts);
  mark_named_as_pair(sample, columns, verdicts);
  for (const auto& [name, column] : columns) {
    if (sample.role(column) == ColumnRole::input) verdicts[column] = an_input;
  }
}

}  // namespace bregot::detail
