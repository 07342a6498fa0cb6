// The ends of a model's interval lie on both sides of its forecast in every row, and are named
// after it or after each other.

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "src/screening/verdicts.hpp"

namespace bregot::detail {
namespace {

using Words = std::vector<std::string>;
using ColumnsByName = std::multimap<Words, std::size_t>;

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
  for (const auto& [words, column] : columns) {
    for (std::ptrdiff_t cut = 1; cut < std::ssize(words); ++cut) {
      for (const Words& part :
           {Words(words.begin(), words.begin() + cut), Words(words.begin() + cut, words.end())}) {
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

/// Such as `Lo 80` and `Hi 80`, or `lower` and `upper`, round any forecast.
void mark_named_as_pair(const SampleReader& sample, const ColumnsByName& columns,
                        std::span<ColumnVerdict> verdicts) {
  for (const auto& [words, lower] : columns) {
    const auto is_lower = [&](const std::string& word) {
      return word == "lower" || (word == "lo" && words.size() > 1);
    };
    if (std::ranges::none_of(words, is_lower)) continue;
    Words partner = words;
    std::string& side = *std::ranges::find_if(partner, is_lower);
    side = side == "lo" ? "hi" : "upper";
    const auto [first, end] = columns.equal_range(partner);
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

bool is_number(const std::string& word) { return word.front() >= '0' && word.front() <= '9'; }

}  // namespace

void mark_interval_ends(const SampleReader& sample, std::span<ColumnVerdict> verdicts) {
  ColumnsByName columns;
  for (std::size_t column = 0; column < sample.columns(); ++column) {
    const ColumnRole role = sample.role(column);
    if (role != ColumnRole::undecided && role != ColumnRole::input) continue;
    Words words = words_of(sample.name(column));
    if (!std::ranges::all_of(words, is_number)) columns.emplace(std::move(words), column);
  }
  mark_named_after_forecast(sample, columns, verdicts);
  mark_named_as_pair(sample, columns, verdicts);
  for (const auto& [words, column] : columns) {
    if (sample.role(column) == ColumnRole::input) verdicts[column] = an_input;
  }
}

}  // namespace bregot::detail
