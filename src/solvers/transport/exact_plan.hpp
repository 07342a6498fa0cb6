// Optimal transport under a table of costs, without smoothing, by successive shortest paths.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "bregot/cost.hpp"

namespace bregot::detail {

/// Masses and costs are whole numbers here, so that ties are exact and every search ends.
using Mass = std::int64_t;

/// A plan is optimal to within 10⁻¹⁵ of the cost's range. That much is added to every move, so that
/// of two plans with the same cost, the one that moves less mass wins.
class ExactPlan {
 public:
  /// For a square table of finite costs, [sources, targets].
  ExactPlan(std::span<const double> costs, Index size);

  /// Whether no detour beats a direct move. An optimal plan then leaves all it can in place.
  [[nodiscard]] bool obeys_triangle_inequality() const;

  /// Moves all the supply to the demand, and so leaves both 0. Their sums must be equal.
  void solve(std::span<Mass> supply, std::span<Mass> demand);

  /// Calls `visit(source, target, mass)` for each part of the last plan.
  template <class Visit>
  void each_move(Visit visit) const {
    for (const int target : targets_) {
      for (const int source : sources_) {
        if (const Mass mass = flow(source, target); mass > 0) visit(source, target, mass);
      }
    }
  }

 private:
  using Length = std::int64_t;

  [[nodiscard]] const Length* costs_from(int source) const { return &costs_[source * size_]; }
  [[nodiscard]] Mass flow(int source, int target) const { return flows_[target * size_ + source]; }
  Mass& flow(int source, int target) { return flows_[target * size_ + source]; }

  void start(std::span<Mass> supply, std::span<Mass> demand);
  int nearest_demand(int root, std::span<const Mass> demand);
  Mass augment(int root, int end, Mass most);

  Index size_;
  std::vector<Length> costs_;  // [sources, targets]
  std::vector<Mass> flows_;    // [targets, sources]
  std::vector<int> sources_;   // Those with mass.
  std::vector<int> targets_;   // Likewise. A search keeps those that it has settled in front.
  // The targets'. A source sends mass only where its cost less the potential is least.
  std::vector<Length> potentials_;
  std::vector<Length> distances_;
  std::vector<int> source_before_;  // By target, on its shortest path.
  std::vector<int> target_before_;  // By source; -1 until the search reaches it.
};

}  // namespace bregot::detail
