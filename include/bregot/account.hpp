#pragma once

#include <optional>
#include <vector>

#include "bregot/view.hpp"

namespace bregot {

/// What the rounds learned from cost, in the criteria's units. All are 0 before the first.
struct Spending {
  double mean = 0;        ///< Of ⟨weights played, criteria⟩, a draw's expected cost.
  double most = 0;        ///< Its largest in any round, which is what a budget caps.
  double drawn_mean = 0;  ///< Of the drawn learners' criteria.
  double drawn_most = 0;
};

/// A learner whose forecast the guard of `Auto` gave no weight, because it was wild.
struct SetAside {
  Index learner = 0;
  Index rounds = 0;  ///< In float, the count stops at 2^24.
};

/// How a prediction interval has fared, in the rounds in which it was finite.
struct IntervalAccount {
  double level = 0;  ///< The coverage that it aims at.
  Index rounds = 0;
  Index covered = 0;  ///< Those whose target lay in it, the ends included.
  double width = 0;   ///< The sum of its widths.
  /// The sum of its interval scores: the width, plus 2 / (1 − level) times the distance by which
  /// the target lay outside.
  double score = 0;

  /// NaN without any round.
  [[nodiscard]] double coverage() const {
    return static_cast<double>(covered) / static_cast<double>(rounds);
  }
};

/// How one problem has fared. Losses are sums over the rounds that it learned from.
struct Account {
  Index rounds = 0;          ///< All that were offered, idle and skipped ones included.
  Index idle_rounds = 0;     ///< Those in which no learner that may have weight was awake.
  Index skipped_rounds = 0;  ///< Those with bad data.

  double mixture_loss = 0;                ///< Σ⟨played weights, losses⟩
  std::optional<double> forecast_loss{};  ///< The loss of the mixture's forecasts.
  /// What equal weights on the awake learners paid, to compare with `forecast_loss` where there is
  /// one and with `mixture_loss` otherwise.
  double uniform_loss = 0;

  /// The first learner with the least loss, among those within the budget. While it sleeps, a
  /// learner is charged what the mixture paid, so regret against it counts only the rounds in which
  /// it was awake, and learners are compared by how they did against the mixture per round played.
  /// A bandit that is told only the drawn learner's loss has unbiased estimates here and in
  /// `uniform_loss`.
  Index best_learner = 0;
  double best_loss = 0;
  double regret = 0;  ///< `forecast_loss`, or else `mixture_loss`, minus `best_loss`.

  /// Γ, in the units of what the rule learns from. Only `Leader`, `Transport` and, at a fixed rate,
  /// `Mirror` and `Tracking` keep it and the bounds below; none of them with a delay or blocks.
  std::optional<double> gap{};
  /// λ for the next round; infinite while an automatic rate has seen no gap, and 0 for a rule that
  /// has no single rate.
  double rate = 0;

  /// B(best learner, prior) / λ + Γ, which `regret` never exceeds. Absent under the quadratic
  /// correction, when the prior rules the best learner out, and for a bandit. Under a budget, also
  /// once a learner has slept, and for s = −log x if the prior is over the budget.
  std::optional<double> regret_bound{};
  /// A bound on Γ from the size of the losses alone. Absent for exponents above 2.
  std::optional<double> gap_bound{};
  /// `regret_bound` with `gap_bound` in place of Γ: what the theory promises for losses this size.
  std::optional<double> a_priori_bound{};

  /// For `TransportProximal`: Δ_T = (Σ F(λ h_t, ρ_t) − F(λ H_T, π)) / λ, where F is the value of
  /// the transport step.
  std::optional<double> transport_residual{};
  /// For `TransportProximal` and `TransportLeader`: Σ log A(ρ_t), from the smoothing.
  std::optional<double> log_smoothing_mass{};

  std::optional<Spending> spending{};  ///< With criteria.
  /// What the draws lost; with criteria or `switching`, and for a bandit.
  std::optional<double> drawn_loss{};
  /// The least ⟨ρ, the learners' losses⟩ of any fixed weights within the budget.
  std::optional<double> best_mixture_loss{};
  /// As `regret_bound`, against those weights.
  std::optional<double> mixture_regret_bound{};

  /// With levels: the pinball loss of this level's forecasts after calibration and sorting.
  /// `forecast_loss` has it before.
  std::optional<double> quantile_loss{};
  /// With levels: the total CRPS of the distribution that this problem belongs to. That is twice
  /// the mean `quantile_loss`, each level weighted by the distance between its neighbours, 0 and 1
  /// standing beyond the ends.
  std::optional<double> crps{};

  /// In the learners' order. The losses above include the forecasts that were set aside.
  std::vector<SetAside> set_aside{};

  std::vector<IntervalAccount> intervals{};  ///< One for each of the option `intervals`.
  /// With `debias`: the loss of the mixture's own forecasts. `forecast_loss` and `regret` are then
  /// those of the corrected ones, which have no regret bound.
  std::optional<double> uncorrected_loss{};
  bool calibrated = false;  ///< With levels: whether the calibration has learned from any round.

  // With `switching`.
  std::optional<Index> switches{};         ///< Draws of another learner than the last.
  std::optional<double> switching_cost{};  ///< What going from each draw to the next has cost.
  /// The sum of the plans' costs, which is the mean of `switching_cost` over all seeds.
  std::optional<double> planned_switching_cost{};
};

}  // namespace bregot
