#include "src/solvers/oracle/linear_model/scaling.hpp"

#include <algorithm>
#include <cmath>

namespace bregot::hindsight {
namespace {

constexpr std::size_t most_sampled_rows = 1000;
constexpr std::size_t most_sampled_cells = std::size_t{1} << 18;
constexpr double wild = 1000;  // Times the distance from the median that nine in ten stay within.

double quantile(Vector& values, double level) {
  const auto at = values.begin() + std::lround(level * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

/// The numbers of the first `count` columns in evenly spaced rows.
std::vector<Vector> sample_columns(Design& design, std::size_t count) {
  const auto rows = std::clamp<std::size_t>(most_sampled_cells / count, 10, most_sampled_rows);
  const std::size_t stride = (design.rows() + rows - 1) / rows;
  std::vector<Vector> columns(count);
  std::size_t row = 0;
  design.pass([&](Values features, double) {
    if (row++ % stride != 0) return;
    for (std::size_t k = 0; k < count; ++k) {
      if (!std::isnan(features[k])) columns[k].push_back(features[k]);
    }
  });
  return columns;
}

}  // namespace

void discount_wild_values(Design& design, std::span<Scale> scales, bool centred) {
  std::vector<Vector> columns = sample_columns(design, scales.size());
  for (std::size_t k = 0; k < scales.size(); ++k) {
    Vector& values = columns[k];
    const double median = centred && !values.empty() ? quantile(values, 0.5) : 0;
    std::erase(values, median);
    if (values.empty()) continue;
    for (double& value : values) value = std::abs(value - median);
    if (const double unit = wild * quantile(values, 0.9); unit < scales[k].unit) {
      scales[k].centre = median;
      scales[k].unit = unit;
    }
  }
}

}  // namespace bregot::hindsight
