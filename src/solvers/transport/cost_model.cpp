#include "src/solvers/transport/cost_model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace bregot::detail {
namespace {

std::vector<double> expected_by_matrix(const CostModel& cost, std::span<const double> prior) {
  std::vector<double> sums(static_cast<std::size_t>(cost.targets.count));
  for (std::size_t j = 0; j < prior.size(); ++j) {
    const double* row = cost.entries.data() + static_cast<Index>(j) * cost.row_pitch();
    for (std::size_t i = 0; i < sums.size(); ++i)
      sums[i] += prior[j] * std::min(row[i], cost.largest);
  }
  return sums;
}

/// The squared distance to the prior's mean, plus its variance.
std::vector<double> expected_by_moments(const CostModel& cost, std::span<const double> prior) {
  std::vector<double> sums(static_cast<std::size_t>(cost.targets.count));
  for (Index k = 0; k < cost.dimensions; ++k) {
    const double* from = cost.sources.coordinates.data() + k * cost.pitch();
    const double* to = cost.targets.coordinates.data() + k * cost.pitch();
    double mean = 0;
    for (std::size_t j = 0; j < prior.size(); ++j) mean += prior[j] * (from[j] - from[0]);
    const auto square = [&](double x) { return (x - from[0] - mean) * (x - from[0] - mean); };
    double variance = 0;
    for (std::size_t j = 0; j < prior.size(); ++j) variance += prior[j] * square(from[j]);
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += square(to[i]) + variance;
  }
  return sums;
}

/// The expected cost is convex along the line, so it is largest at one of the ends.
std::vector<double> expected_at_ends(const CostModel& cost, std::span<const double> prior) {
  const std::vector<double>& places = cost.targets.coordinates;
  const double mean = std::inner_product(prior.begin(), prior.end(), places.begin(), 0.0);
  return {(cost.slope - cost.tilt) * mean,
          (cost.slope + cost.tilt) * (places[prior.size() - 1] - mean)};
}

}  // namespace

double CostModel::at(Index target, Index source) const {
  const auto i = static_cast<std::size_t>(targets.place(target));
  const auto j = static_cast<std::size_t>(sources.place(source));
  if (kind == CostKind::matrix) return entries[j * static_cast<std::size_t>(row_pitch()) + i];
  if (kind == CostKind::line) {
    const double d = targets.coordinates[i] - targets.coordinates[j];
    return slope * std::fabs(d) + tilt * d;
  }
  double sum = 0;
  for (Index k = 0; k < dimensions; ++k) {
    const auto row = static_cast<std::size_t>(k * pitch());
    const double d = targets.coordinates[row + i] - sources.coordinates[row + j];
    sum += d * d;
  }
  return sum;
}

double CostModel::farthest(std::span<const double> prior) const {
  if (kind == CostKind::matrix) return std::ranges::max(expected_by_matrix(*this, prior));
  return std::ranges::max(kind == CostKind::line ? expected_at_ends(*this, prior)
                                                 : expected_by_moments(*this, prior));
}

}  // namespace bregot::detail
