// Couples a draw to the one before, by an optimal transport plan between their weights.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "bregot/cost.hpp"
#include "src/solvers/transport/exact_plan.hpp"

namespace bregot::detail {

/// Throws `ArgumentError` unless the cost can be the option `switching` of so many learners.
void require_switching_cost(const Cost& cost, Index learners);

/// If the last draw had the law `from`, one that follows `step` has the law `to`, and no other way
/// of drawing has a lower expected cost. A cost on one criterion takes O(p) for a step, and any
/// other up to about O(p³), in the learners that have weight. One object serves one thread at a
/// time.
class DrawCoupling {
 public:
  /// For a cost that is not on one criterion.
  static constexpr Index most_in_a_table = 1024;

  /// Validates and allocates, once.
  explicit DrawCoupling(const Cost& cost);

  [[nodiscard]] Index size() const { return std::ssize(supply_); }
  /// What a draw of `next` after `last` costs. That includes staying, if the table charges for it.
  [[nodiscard]] double cost(Index last, Index next) const;

  /// Fills `next` with the law of the next draw, and returns the plan's cost. The weights are
  /// scaled to sum 1, and `next` is 0 wherever `to` is. If `last` is -1, or has under 2⁻⁶¹ of
  /// `from`, then `next` is `to`. A first draw has zeros for `from`, and costs 0.
  ///
  /// It does not allocate, and the result depends on nothing but the arguments.
  double step(std::span<const double> from, std::span<const double> to, Index last,
              std::span<double> next);

 private:
  template <class Move>
  void keep_in_place(Move move);
  template <class Move>
  void move_in_order(Move move);

  std::shared_ptr<const CostModel> model_;
  std::vector<int> order_;         // The learners by their criterion, if there is just one.
  std::vector<double> table_;      // Otherwise the costs, [sources, targets],
  std::optional<ExactPlan> plan_;  // and their solver.
  bool stays_first_ = false;       // An optimal plan leaves all that it can in place.
  std::vector<Mass> supply_;
  std::vector<Mass> demand_;
};

}  // namespace bregot::detail
