// When Sinkhorn's iterations change their α or their method.
#pragma once

#include <algorithm>

#include "kernels/transport/job.hpp"

namespace bregot::detail {

/// The most iterations that average the two potentials of a distribution against itself.
inline constexpr Index most_mean_iterations = 60;

/// Newton's method takes over after so many iterations, which cost about as much as its steps.
constexpr Index newton_patience(const CostPlan& cost) {
  const Index nodes = std::min(cost.targets.places, cost.sources.places);
  return std::min<Index>(300 + (cost.kind == CostKind::line ? 16 : 2) * nodes, 5000);
}

/// No potential needs to move further at this α, in units of it.
constexpr double reach_of(const CostPlan& cost, double alpha) { return cost.range / alpha + 50; }

/// The stages at larger α through which a solve without a start reaches the cost's.
struct Annealing {
  const TransportJob& job;

  /// Mass that a stage leaves in the wrong place is ever slower to move, so a smaller final α needs
  /// tighter stages.
  [[nodiscard]] constexpr double tolerance() const {
    const double wanted = 50 * job.cost.alpha / job.cost.range;
    return wanted > job.tolerance ? std::min(wanted, 1e-2) : job.tolerance;
  }
  /// Of the iterations in all stages.
  [[nodiscard]] constexpr Index limit() const {
    return job.max_iterations - job.max_iterations / 4 - 1;
  }
  /// The cost's own α if there are no stages.
  [[nodiscard]] constexpr double first_alpha(Index spent = 0) const {
    const bool wanted = job.anneal && job.cost.range > 300 * job.cost.alpha && spent < limit();
    return wanted ? job.cost.range / 30 : job.cost.alpha;
  }
  [[nodiscard]] constexpr double alpha_after(double alpha, Index iterations) const {
    return alpha <= 8 * job.cost.alpha || iterations >= limit() ? job.cost.alpha : alpha / 4;
  }
};

}  // namespace bregot::detail
