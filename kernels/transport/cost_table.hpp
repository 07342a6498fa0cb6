// Copying a caller's table of costs into the solvers' layout, on the back end that holds it.
#pragma once

#include "kernels/common/prelude.hpp"
#include "kernels/transport/job.hpp"

namespace bregot::detail {

/// Of the costs from one source.
struct SourceSummary {
  double least = infinity<double>;     ///< −inf if a cost is that, or NaN.
  double largest = -infinity<double>;  ///< Of the finite costs.
  double stay = 0;                     ///< The cost on the diagonal of a square table.
  bool forbids = false;
  bool symmetric = true;
};

struct CostTable {
  Input costs{};  ///< With a target in each problem's place.
  Index targets = 0;
  Index sources = 0;
  Index row_pitch = 0;
  double* entries = nullptr;  ///< [sources, row pitch]
  SourceSummary* summaries = nullptr;

  constexpr void copy(Index target, Index source, SourceSummary& summary) const {
    const double cost = costs.get(target, source);
    entries[source * row_pitch + target] = cost;
    if (!(cost >= summary.least)) summary.least = cost < summary.least ? cost : -infinity<double>;
    if (cost > summary.largest && cost < infinity<double>) summary.largest = cost;
    summary.forbids = summary.forbids || cost == infinity<double>;
    summary.symmetric =
        summary.symmetric && targets == sources && cost == costs.get(source, target);
    if (target == source) summary.stay = cost;
  }
};

}  // namespace bregot::detail
