#include "src/solvers/price_relatives.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace bregot::detail {
namespace {

/// A price changes often, but little beside its distance from 1. Relatives go back to 1 at once.
bool wanders(const std::vector<double>& column) {
  double distance = 0;
  double farthest = 0;
  double movement = 0;
  Index changes = 0;
  for (std::size_t t = 1; t < column.size(); ++t) {
    const double level = std::abs(std::log(column[t]));
    distance += level;
    farthest = std::max(farthest, level);
    movement += std::abs(std::log(column[t] / column[t - 1]));
    if (column[t] != column[t - 1]) ++changes;
  }
  return changes >= 4 && 2 * changes >= std::ssize(column) && farthest > 0.15 &&
         movement < 0.35 * distance;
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
      if (at(t, i) > 0 && std::isfinite(at(t, i))) column.push_back(at(t, i));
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
