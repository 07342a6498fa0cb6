// The best in hindsight, to compare an online rule with. All of it runs on one host thread.
#pragma once

#include <optional>
#include <vector>

#include "bregot/export.hpp"
#include "bregot/loss.hpp"
#include "bregot/view.hpp"

namespace bregot {

/// T rounds of p learners, in host memory.
///
/// A sleeper stands for the mean of the learners that are awake, so its weight is shared among
/// them. One that never wakes is not chosen, and a round with nobody awake costs nothing.
struct History {
  View<const double> values{};   ///< Losses or forecasts, [T, p]. A sleeper's may be anything.
  View<const double> targets{};  ///< [T], if the loss has a target.
  View<const double> awake{};    ///< Wakefulness in [0, 1], [T, p]. Left out: all awake.
  std::optional<Loss> loss{};    ///< With a loss the values are forecasts, and without, losses.
};

/// Consecutive rounds in which a path follows one learner.
struct Segment {
  Index first_round = 0;  ///< From 0.
  Index rounds = 0;
  Index learner = 0;

  bool operator==(const Segment&) const = default;
};

/// What an oracle plays, and what that loses.
struct Oracle {
  double loss = 0;  ///< The total.
  /// Up to rounding, nothing of this kind loses less than `loss` − `gap`.
  double gap = 0;
  /// Whether the gap is at most 10⁻⁷ of the loss, or else lost in rounding.
  bool converged = true;
  std::vector<double> weights{};  ///< [p]; empty for a path.
  std::vector<Segment> path{};    ///< Empty for the other kinds.
  /// For a path, the least total with at most 0, 1, … switches, up to the number that it makes.
  std::vector<double> losses_by_switches{};

  std::vector<double> round_losses{};  ///< [T]; NaN with nobody awake.
  std::vector<double> forecasts{};     ///< The same; empty without a loss.

  Index best_learner = 0;                ///< As `Account::best_learner`.
  std::vector<double> learner_losses{};  ///< [p]; NaN for a learner that never wakes.
};

// Each throws `ArgumentError` for a bad shape or if nobody ever wakes, and `DataError` for the
// first bad datum.

BREGOT_API Oracle best_learner(const History& history);

/// Fixed weights that are not negative and sum to 1. Of losses, the best learner is such a mixture.
BREGOT_API Oracle best_convex_mixture(const History& history);

/// Any fixed weights. Throws `ArgumentError` where none are best: without a loss, under log-wealth,
/// and under the logistic loss if the labels can be separated. Under the log loss, every round's
/// mixture stays a probability.
BREGOT_API Oracle best_linear_mixture(const History& history);

/// One learner in each round, with at most `switches` changes and no more than it gains by. Takes
/// O(T p switches) time and O(p (T + switches)) memory.
BREGOT_API Oracle best_path(const History& history, Index switches);

}  // namespace bregot
