// What the drivers of variational learners hand to a back end.
#pragma once

#include "bregot/learner_set.hpp"
#include "bregot/variational_rule.hpp"
#include "kernels/common/prelude.hpp"
#include "kernels/variational/candidates.hpp"

namespace bregot::detail {

/// The last two are those of SVB's theorem, whose steps are divided by σ².
enum class Schedule : std::uint8_t { automatic, constant, decaying, lipschitz, strongly_convex };

/// No step, and no argument of a square, may be larger. Sums of such steps stop growing through
/// rounding long before they overflow.
template <class Real>
inline constexpr Real widest_step = by_precision<Real>(0x1p60, 0x1p480);
/// Deviations stay between this and its inverse, so that variances stay normal.
template <class Real>
inline constexpr Real least_deviation = by_precision<Real>(0x1p-50, 0x1p-400);

/// One problem's rule, with its automatic choices made.
template <class Real>
struct Configuration {
  Real rate = 0;
  Real delay = 0;
  Real damping = 0;  ///< The curvature that the mean's step allows for; 0 for none.
  Real prior_scale = 1;
  Real forget = 0;
  Real radius = infinity<Real>;
  Real low = -infinity<Real>;
  Real high = infinity<Real>;
  Real positive = 1;
  Update update = Update::oga;
  Schedule schedule = Schedule::constant;
  bool one_against_all = false;
  bool stands_in = false;  ///< This is `ngvi` in place of `auto`, whose candidates are too large.

  [[nodiscard]] constexpr bool over_variance() const { return schedule >= Schedule::lipschitz; }
  /// Whether the posterior is carried along as the running statistics move. These rules' steps fall
  /// as 1 / t, too fast to catch up by themselves.
  [[nodiscard]] constexpr bool carries() const { return update >= Update::svb; }
};

/// Running statistics, of a pack of features or of the target.
template <class T>
struct Moments {
  T centre;
  T spread;  ///< The deviation about the centre.
  T count;
};

/// The unit of a posterior's deviations. A target that has not varied yet has none, and 0 would
/// read as certainty, so its size stands in.
template <class Real>
constexpr Real unit_of_deviations(Real unit, Real centre) {
  if (unit > 0) return unit;
  return centre == 0 ? 1 : (centre < 0 ? -centre : centre);
}

/// The scalars of one problem's state.
template <class Real>
struct VariationalState {
  Index rounds;
  Index skipped;
  double forecast_loss;
  double expected_loss;
  Real rate;
  Moments<Real> target;
  bool saw_zero;  ///< A label of 0, after which −1 is a third one.
  bool saw_minus;
  CandidateTotals<Real> totals;  ///< Only for `auto`.
};

/// Trapezoid rules for the expectations of the logistic loss. Each column has whole packs.
template <class Real>
struct LogisticRules {
  static constexpr Index narrow_nodes = std::is_same_v<Real, float> ? 16 : 24;
  static constexpr Index wide_nodes = std::is_same_v<Real, float> ? 48 : 96;
  static constexpr Real probit_scale = Real(1.75);  ///< Φ(t / this) is close to the sigmoid.

  /// For a variance below 1: nodes and weights of the standard normal law.
  alignas(64) std::array<Real, narrow_nodes> points;
  std::array<Real, narrow_nodes> masses;
  /// For the rest: nodes t, and the step times what the probit leaves of the loss and of its two
  /// derivatives there.
  std::array<Real, wide_nodes> margins;
  std::array<Real, wide_nodes> losses;
  std::array<Real, wide_nodes> slopes;
  std::array<Real, wide_nodes> curvatures;
};

enum class VariationalTask : std::uint8_t {
  start,    ///< Sets zeroed state to the prior.
  predict,  ///< A linear model's rounds, without learning.
  learn,    ///< The same, with it.
  draw,     ///< Writes a round's draws.
  follow,   ///< Learns from the gradients at them.
};

template <class R>
struct VariationalJob {
  using Real = R;

  /// A problem's state is these columns, in this order.
  enum Slot : std::uint8_t {
    mean_slot,  ///< In the target's own units, so that a change of its scale touches no coordinate.
    sigma_slot,
    free_slot,  ///< For `sva`, the mean before its projection.
    sum_slot,   ///< For `sva`, Σ η g_σ; for `ngvi`, 1 / σ².
    centre_slot,
    spread_slot,
    count_slot,
    state_slots
  };
  static constexpr int work_slots = 5;
  /// A team's own columns: those to work in, then room for a copy of the state.
  static constexpr int scratch_slots = work_slots + state_slots;

  Index problems = 0;
  Index features = 0;
  Index learners = 0;  ///< The most coordinates that one round touches.
  StatusArrays status_arrays{};

  LossKind loss = LossKind::square;
  bool intercept = false;
  bool standardize = false;
  bool allow_missing = false;
  Index sparse_entries = 0;
  /// A sparse round touches only its own coordinates, and works on a copy of them.
  bool gathers = false;
  const Configuration<Real>* configurations = nullptr;
  const LogisticRules<Real>* quadrature = nullptr;
  std::uint64_t seed = 0;
  Index first_id = 0;
  Table<const Real> origin{};  ///< The prior's mean, from which `mean_slot` counts.

  Index pitch = 0;  ///< From a column of the state to the next; more than `features`.
  Real* state = nullptr;
  Real* roots = nullptr;  ///< For each problem, the rows of an S with S Sᵀ the covariance.
  VariationalState<Real>* scalars = nullptr;
  // Only if a problem's rule is `auto`.
  const CandidateSettings<Real>* candidate_settings = nullptr;
  Real* candidates = nullptr;
  Real* candidate_work = nullptr;

  VariationalTask task = VariationalTask::start;
  Index rounds = 0;            ///< For draws and gradients, the samples.
  Index first_round = 0;       ///< Where this tile starts in the call.
  Table<const Real> values{};  ///< Features or gradients.
  Table<const Real> targets{};
  Table<const Real> weights{};  ///< Absent: all are 1.
  Table<const Index> begins{};  ///< Of sparse rows. Absent: one row of all the entries.
  Table<const Index> ends{};
  Row<const Index> indices{};
  Row<const Real> entries{};
  Index entry_count = 0;
  Table<Real> means{};  ///< Predictions or draws.
  Table<Real> variances{};
  Table<Real> losses{};

  [[nodiscard]] constexpr Index coordinates() const { return features + (intercept ? 1 : 0); }
  [[nodiscard]] constexpr bool labelled() const {
    return loss == LossKind::hinge || loss == LossKind::logistic;
  }
  [[nodiscard]] constexpr bool keeps_moments() const { return standardize || allow_missing; }
  [[nodiscard]] constexpr bool centres_features() const { return intercept && sparse_entries == 0; }
  [[nodiscard]] constexpr bool scales_target() const { return standardize && !labelled(); }
  [[nodiscard]] constexpr Real* state_of(Index problem) const {
    return state + problem * state_slots * pitch;
  }
  [[nodiscard]] constexpr Real* root_of(Index problem) const {
    return roots + problem * coordinates() * pitch;
  }
  [[nodiscard]] constexpr bool keeps_residuals() const { return loss == LossKind::square; }
  [[nodiscard]] constexpr Index candidates_size() const {
    return Candidates<Real>::size(features + 2, keeps_residuals());
  }
  [[nodiscard]] constexpr Index candidate_work_size() const {
    return CandidateWork<Real>::size(features + 2, allow_missing);
  }
  [[nodiscard]] constexpr Candidates<Real> candidates_of(Index problem) const {
    return {candidates + problem * candidates_size(), features + 2};
  }
  [[nodiscard]] constexpr CandidateWork<Real> candidate_work_of(Index problem) const {
    return {candidate_work + problem * candidate_work_size(), features + 2};
  }
};

}  // namespace bregot::detail
