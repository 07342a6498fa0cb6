#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "bregot/cost.hpp"
#include "bregot/divergence.hpp"
#include "bregot/transport_step.hpp"

namespace bregot {

/// The rate λ: automatic, one number, or one number for each problem of a batch.
class BREGOT_API Rate {
 public:
  /// Automatic, which ignores the losses' scale and offset. `Leader` and `Transport` play
  /// λ = R / Γ; `Mirror`, `Tracking` and `FixedShare` run a grid of rates and combine them.
  Rate() = default;
  Rate(double rate);
  Rate(std::vector<double> rates);
  Rate(std::initializer_list<double> rates) : Rate(std::vector<double>(rates)) {}

  [[nodiscard]] bool automatic() const noexcept { return values_.empty(); }
  [[nodiscard]] const std::vector<double>& values() const noexcept { return values_; }

 private:
  std::vector<double> values_;
};

enum class Correction : std::uint8_t {
  none,
  /// Draws a learner g and adds (λ / 2)(ℓ_i − ℓ_g)² to each loss, over α in a transport
  /// rule. Needs a fixed rate.
  quadratic,
};

/// The rule that needs no settings, and ignores the units and the learners' order. What it does may
/// improve between releases. At present it combines a grid of the forecasting rules below; on
/// losses or under a budget it is `Leader{}`, and for a bandit that with `tsallis(0.5)`.
struct Auto {};

/// Generalized Bayes: plays argmin λ⟨ρ, h_1 + … + h_t⟩ + B(ρ, π).
struct Leader {
  Divergence divergence{};
  Rate rate{};
  Correction correction = Correction::none;
};

/// Mirror descent: plays argmin λ⟨ρ, h_t⟩ + B(ρ, ρ_t).
struct Mirror {
  Divergence divergence{};
  Rate rate{};
  Correction correction = Correction::none;
};

// The transport rules take a cost whose targets and sources are the learners. K is exp(−C / α), and
// an α left out is the cost's `default_alpha`.

/// Each learner j hands its prior weight on by softmax over i of −(λ H_i + C(i, j)) / α. Its regret
/// is O(√T), and it is the transport rule to try first.
struct Transport {
  Cost cost;
  std::optional<double> alpha{};
  Rate rate{};
  Correction correction = Correction::none;
};

/// Exponential weights that spread by K after every round, and so follow a best learner that moves.
/// With an automatic rate, an α left out is tuned too.
struct Tracking {
  Cost cost;
  std::optional<double> alpha{};
  Rate rate{};
};

/// Chee and Loustau's Algorithm 3: ρ takes the transport step for λ h_t from where it is, and Π(ρ)
/// is played. Needs a fixed rate. Its regret can grow linearly.
struct TransportProximal {
  Cost cost;
  std::optional<double> alpha{};
  Rate rate{};
  Correction correction = Correction::quadratic;
  StepSolver solver{};
};

/// ρ takes the transport step for λ H_t from the prior, and Π(ρ) is played. Needs a fixed rate.
struct TransportLeader {
  Cost cost;
  std::optional<double> alpha{};
  Rate rate{};
  Correction correction = Correction::quadratic;
  StepSolver solver{};
};

// The forecasting rules learn from each learner's regret r, as those of R's opera do. They take
// losses too, except `Ridge`, but no budget and no bandit feedback. With `forget`, in [0, 1), what
// a round taught fades by that share in each later round.

/// Exponential weights that give `share` of their mass back to all learners after every round. What
/// is left out is tuned while running. Only with a share of 0 does it take `forget`.
struct FixedShare {
  Rate rate{};
  std::optional<double> share{};
  double forget = 0;
};

/// Bernstein online aggregation, with a rate for each learner.
struct Boa {
  double forget = 0;
};

/// Weights in proportion to the positive part of the regret, with a rate for each learner.
struct MlPoly {
  double forget = 0;
};

/// Products of 1 + η r, with a rate for each learner. Its rates depend on the units.
struct MlProd {
  double forget = 0;
};

/// Exponential weights with a rate for each learner.
struct MlEwa {
  double forget = 0;
};

/// Online gradient descent, projected on the simplex.
struct Ogd {
  double forget = 0;
};

/// Ridge regression of the target on the forecasts, shrunk towards the prior by `penalty`, which is
/// tuned while running if left out. Its weights are free of sign and sum, so it has no draws. It
/// takes the square loss only.
struct Ridge {
  std::optional<double> penalty{};
  double forget = 0;
};

/// Plays the prior, among the learners that are awake.
struct Uniform {};

// The rules that rank each round's forecasts learn nothing, so a delay or blocks do not change
// them. They need a loss with a target. A learner's mass is its prior weight times its wakefulness.

/// The median of the forecasts, weighted by mass.
struct Median {};

/// The mean, weighted by mass, of n forecasts without the ⌊trim · n⌋ lowest and highest. `trim` is
/// in [0, 0.5).
struct TrimmedMean {
  double trim = 0.2;
};

/// Any of the rules above. rule_table.hpp describes them, and makes one from its name.
class Rule {
  // Private, so that a new rule breaks no visitor.
  using Any = std::variant<Auto, Leader, Mirror, Transport, Tracking, TransportProximal,
                           TransportLeader, FixedShare, Boa, MlPoly, MlProd, MlEwa, Ogd, Ridge,
                           Uniform, Median, TrimmedMean>;

 public:
  Rule() = default;
  template <class R>
    requires std::is_convertible_v<R, Any>
  Rule(R rule) : rule_(std::move(rule)) {}

 private:
  friend detail::Access;

  Any rule_;
};

}  // namespace bregot
