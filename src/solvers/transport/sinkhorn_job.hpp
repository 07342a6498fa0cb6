#pragma once

#include "bregot/sinkhorn.hpp"
#include "kernels/common/prelude.hpp"
#include "src/core/require.hpp"
#include "src/solvers/transport/device_cost.hpp"

namespace bregot::detail {

inline void require_iterations(Index most) {
  require(most >= 1, "max_iterations must be at least 1, not {}", most);
}

/// What Sinkhorn's solves under one cost have in common.
template <class Real>
TransportJob sinkhorn_job(const DeviceCost& cost, const SinkhornOptions& options) {
  return {.task = Task::sinkhorn,
          .cost = cost.plan(),
          .tolerance = cost.tolerance(options.tolerance, by_precision<Real>(1e-5, 1e-9)),
          .mass_tolerance = by_precision<Real>(1e-4, 1e-6),
          .max_iterations = options.max_iterations,
          .anneal = options.anneal,
          .accelerate = options.accelerate};
}

}  // namespace bregot::detail
