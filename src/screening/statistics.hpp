// Summaries of a few numbers, none of which is NaN.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <span>
#include <vector>

namespace bregot::detail {

/// The value with this share of the others below it, rounded down. There must be one.
inline double quantile_of(std::vector<double> values, double share) {
  const auto place = static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, values.begin() + place);
  return values[static_cast<std::size_t>(place)];
}

inline double median_of(std::vector<double> values) { return quantile_of(std::move(values), 0.5); }

inline double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

inline double mean_distance(std::span<const double> values, double centre) {
  double total = 0;
  for (const double value : values) total += std::abs(value - centre);
  return total / static_cast<double>(values.size());
}

/// The mean distance from the median.
inline double deviation_of(const std::vector<double>& values) {
  return mean_distance(values, median_of(values));
}

inline std::size_t count_distinct(std::vector<double> values) {
  std::ranges::sort(values);
  return static_cast<std::size_t>(std::ranges::unique(values).begin() - values.begin());
}

/// Whether the values come from a short list, as those of a category do.
inline bool has_few_values(const std::vector<double>& values) {
  return 4 * count_distinct(values) <= values.size();
}

}  // namespace bregot::detail
