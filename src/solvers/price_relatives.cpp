#include "src/solvers/price_relatives.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace bregot::detail {
namespace {

/// A price changes often, but by little beside its range or its distance from 1. Relatives go back
/// to their usual level at once. `logs` are those of one column.
bool wanders(const std::vector<double>& logs) {
  const auto count = static_cast<double>(logs.size());
  const double mean = std::accumulate(logs.begin(), logs.end(), 0.0) / count;
  double spread = 0;
  double farthest = 0;
  double movement = 0;
  double changes = 0;
  for (std::size_t t = 1; t < logs.size(); ++t) {
    spread += std::abs(logs[t] - mean);
    farthest = std::max(farthest, std::abs(logs[t]));
    movement += std::abs(logs[t] - logs[t - 1]);
    if (logs[t] != logs[t - 1]) ++changes;
  }
  // Interest wanders too, but close to 1.
  if (changes < 4 || 2 * changes < count || farthest < 0.06) return false;
  const bool far_from_one = std::abs(mean) > 0.5 && movement < 0.2 * count * std::abs(mean);
  return far_from_one || (count >= 20 && movement < 0.5 * spread);
}

}  // namespace

template <Precision Real>
void refuse_prices(const Operand<const Real>& values) {
  if (values.data == nullptr || values.device != Device::cpu) return;
  const auto& [extents, strides] = values.placement;
  const Index rounds = std::min<Index>(extents[round_axis], 256);
  const Index assets = std::min<Index>(extents[learner_axis], 16);
  const auto at = [&](Index t, Index i) -> double {
    return values.data[t * strides[round_axis] + i * strides[learner_axis]];
  };
  Index wandering = 0;
  for (Index i = 0; i < assets && rounds > 4; ++i) {
    std::vector<double> column;
    for (Index t = 0; t < rounds; ++t) {
      if (at(t, i) < 0) return;  // These are returns, which the rounds refuse as such.
      if (at(t, i) > 0 && std::isfinite(at(t, i))) column.push_back(std::log(at(t, i)));
    }
    if (wanders(column)) ++wandering;
  }
  // One row tells too, since no market lets every asset triple at once.
  bool all_triple = assets > 1;
  for (Index i = 0; i < extents[learner_axis] && all_triple; ++i) all_triple = at(0, i) > 3;
  require(
      !all_triple && 2 * wandering <= assets,
      "the table seems to hold prices, but the log-wealth loss needs price relatives, which lie "
      "near 1; divide each price by the one before it");
}

template void refuse_prices(const Operand<const float>&);
template void refuse_prices(const Operand<const double>&);

}  // namespace bregot::detail
