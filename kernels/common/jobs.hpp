// What a driver hands to a back end: plain data, with pointers into that back end's memory.
#pragma once

#include <cstdint>
#include <type_traits>

#include "bregot/status.hpp"
#include "bregot/view.hpp"

namespace bregot::detail {

/// Elements at a fixed distance.
template <class T>
struct Row {
  T* data = nullptr;
  Index stride = 1;
};

/// Up to three axes. One that is absent or shared has stride 0; null data means "not given".
template <class T>
struct Table {
  T* data = nullptr;
  Index round_stride = 0;
  Index problem_stride = 0;
  Index learner_stride = 1;

  constexpr explicit operator bool() const { return data != nullptr; }
  [[nodiscard]] constexpr Row<T> row(Index round, Index problem) const {
    return {data + round * round_stride + problem * problem_stride, learner_stride};
  }
  [[nodiscard]] constexpr T& at(Index round, Index problem) const {
    return *row(round, problem).data;
  }
};

/// The problems of a batch that fall to one team.
struct Share {
  Index first = 0;
  Index end = 0;
  Index step = 1;
};

/// Exponents whose ψ needs no logarithm, and the rest. `any` picks among them at run time.
enum class Form : std::uint8_t { entropy, linear, square, inverse_square, inverse, general, any };

/// A generator with s′(x) = scale · (x^a − 1) / a + s′(1), and the weights w of its terms.
template <class Real>
struct Geometry {
  Form form = Form::entropy;
  Real a = 0;           ///< The exponent q, less 1; rounded after the subtraction.
  Real q = 1;           ///< Rounded by itself, for exponents near 0.
  Real scale = 1;       ///< s″(1)
  Real derivative = 1;  ///< s′(1)
  Real unit = 1;        ///< Every w_i, when there is no `reference`; else 1.
  Real total = 1;       ///< Σ w
  Real least = 1;       ///< The smallest positive w_i in the batch.
  Table<const Real> reference{};
};

/// Where bad data is noted: a status for each problem, and a flag that saves reading them all.
struct StatusArrays {
  Status* statuses = nullptr;
  int* raised = nullptr;
};

template <class R>
struct NormaliseJob {
  using Real = R;

  /// The columns that a team holds. The weights replace the scores.
  enum Slot : std::uint8_t { score_slot, reference_slot, slots };
  static constexpr int scratch_slots = 1;

  Index problems = 0;
  Index learners = 0;
  Geometry<Real> geometry{};
  StatusArrays status_arrays{};
  bool bisect = false;
  Index call = 0;
  Index first_row = 0;  ///< Where this tile starts in the batch, for references and statuses.
  Table<const Real> scores{};
  Table<Real> weights{};
  Table<Real> constants{};

  [[nodiscard]] constexpr int slots_used() const { return geometry.reference ? 2 : 1; }
};

enum class LossKind : std::uint8_t {
  square,
  absolute,
  percentage,
  pinball,
  hinge,
  logistic,
  log,
  log_wealth
};

/// The scalars of one problem's state. They are doubles in either precision, since they add up.
struct alignas(16) RunningTotals {
  Index rounds = 0;
  Index idle = 0;
  Index skipped = 0;
  double mixture_loss = 0;
  double forecast_loss = 0;
  double uniform_loss = 0;
  double gap = 0;
  double rate = 0;    ///< Infinite until an automatic rate has seen a gap.
  double radius = 0;  ///< R of the automatic rate; for a `relative` one, the signal's usual range.
  double variation = 0;  ///< Σ range(h)², or for x² Σ Σ w (h − mean)², over `range_max`².
  double range_sum = 0;  ///< Σ range(h)
  double range_max = 0;
  double magnitude = 0;  ///< Σ of each round's largest number: no running total exceeds twice it.
  double least = 0;      ///< min H, which the next round subtracts.
  double top = 0;        ///< The largest score behind the current weights.
  double ratio = 0;      ///< ρ / w at that score.

  [[nodiscard]] constexpr Index learned() const { return rounds - idle - skipped; }
};

/// The scalars of one problem with criteria, a budget or bandit feedback. Spending is in the units
/// of `RoundsJob::costs`.
struct alignas(16) BudgetState {
  double budget = 0;  ///< In the caller's units, for statuses.
  double grain = 0;   ///< So little of it left counts as none.
  double price = 0;   ///< μ / λ. `sums` holds H plus this times the costs.
  double slack = 0;   ///< What the current weights leave of the budget.
  double spend_sum = 0;
  double spend_max = -1;
  double drawn_sum = 0;
  double drawn_max = -1;
  double drawn_loss = 0;
  Index capped = 0;        ///< Whether some learner costs more than the budget.
  Index partly_awake = 0;  ///< The rounds in which some learner was less than fully awake.
};

/// What a bandit has seen of the drawn learners' losses.
struct alignas(16) LossLevel {
  double least = 0;
  double mean = 0;       ///< Of the recent ones.
  double deviation = 0;  ///< Their mean distance from it.
  double peak = 0;       ///< The largest such distance.
};

/// The rounds in which one learner slept, each counted as far as it did.
struct alignas(16) Absence {
  double rounds = 0;
  double loss = 0;  ///< What it was charged for them.
};

/// Kernels that a program compiled from its own generator or loss, in place of the library's.
struct CustomKernels {
  const void* host = nullptr;  ///< Three `Kernel`s, one for each instruction set.
  const void* shared = nullptr;
  const void* grid = nullptr;
  const void* parameters = nullptr;  ///< The program's structs, in the back end's memory.
};

/// What stays the same through a rule's life.
template <class Real>
struct RuleParameters {  // NOLINT(clang-analyzer-optin.performance.Padding): grouped by meaning.
  Index problems = 0;
  Index learners = 0;
  Geometry<Real> geometry{};
  StatusArrays status_arrays{};

  bool mirror = false;
  bool automatic = false;
  bool relative = false;  ///< The rate is over the signal's usual range, so it has no units.
  bool corrected = false;
  bool forecasting = false;
  bool gradient = false;
  /// Apart from the flags, or nvcc 13.0 merges their loads and marks `gradient`'s byte as unused.
  alignas(4) LossKind loss = LossKind::square;
  Real level = 0;
  Real correction_scale = 1;  ///< The quadratic correction is this times λ / 2.
  std::uint64_t seed = 0;
  Index first_id = 0;
  Table<const Real> prior{};  ///< s′(π / w) less its maximum; -inf rules out. Absent: zeros.

  bool bandit = false;
  /// The criteria less the budget, scaled into [-1, 1]. Under a cap, none is 0.
  Table<const Real> costs{};
  CustomKernels custom{};
};

/// What the rounds change. The tables are [B, p].
template <class Real>
struct RuleState {
  Table<Real> weights{};
  Table<Real> sums{};  ///< H, relative to its minimum of the round before.
  Table<Real> sum_errors{};
  Table<Real> totals{};  ///< L
  Table<Real> total_errors{};
  RunningTotals* running = nullptr;
  /// Given for a rule whose weights and rate another job moves, after each round: h − min h is left
  /// here for it, and `prior` holds the logarithms of the current weights.
  Table<Real> signals{};

  Absence* absences = nullptr;  ///< [B, p], unless nobody reads this job's account.

  BudgetState* budget_states = nullptr;
  LossLevel* loss_levels = nullptr;  ///< For a bandit.
  Real* draw_weights = nullptr;  ///< For a bandit, [B, p]: each learner's when it was last drawn.
  Table<Real> means{};           ///< Of the weights played.
  Table<Real> mean_errors{};
};

/// The data of some rounds.
template <class Real>
struct RoundInputs {  // NOLINT(clang-analyzer-optin.performance.Padding): grouped by meaning.
  Index rounds = 0;
  Index first_round = 0;  ///< Where this tile starts in the call.
  bool learn = false;     ///< Otherwise they are only played, and the state stays as it is.
  Table<const Index> lengths{};
  Table<const Real> values{};
  bool allow_missing = false;  ///< A learner whose value is NaN sleeps.
  Table<const Real> targets{};
  Table<const Real> awake{};
  Table<const Real> drawn{};
  Table<const Index> named{};  ///< For a single round: whose value `drawn` is, in place of a draw.
  bool start = false;  ///< A round of zeros that is not counted, to bring ρ_1 within the budget.
  Table<const Real> levels{};  ///< In place of the rule's level, one for each source.
  /// So many problems in a row share a *source*: one problem's inputs.
  std::uint32_t fan = 1;

  [[nodiscard]] constexpr Index source(Index problem) const {
    return fan == 1 ? problem : static_cast<std::uint32_t>(problem) / fan;
  }
  /// How many of this tile's rounds a problem takes.
  [[nodiscard]] constexpr Index rounds_of(Index problem) const {
    if (!lengths) return rounds;
    const Index length = lengths.at(0, source(problem));
    return length <= first_round ? 0
                                 : (length - first_round < rounds ? length - first_round : rounds);
  }
};

/// Where those rounds record what they played.
template <class Real>
struct RoundTrace {
  Table<Real> traced_losses{};
  Table<Real> traced_forecasts{};
  Table<Index> traced_draws{};
  Table<Real> traced_weights{};
  bool traces_all = false;  ///< Those weights are the ones to play with everyone awake.
};

/// One call to a rule.
template <class Real>
struct Rounds : RoundInputs<Real>, RoundTrace<Real> {
  /// Moves every table on by so many rounds.
  constexpr void skip(Index count) {
    const auto move = [count](auto&... tables) {
      ((tables.data += tables ? count * tables.round_stride : 0), ...);
    };
    move(this->values, this->targets, this->awake, this->drawn, this->traced_losses,
         this->traced_forecasts, this->traced_draws, this->traced_weights);
    this->first_round += count;
  }
};

template <class R>
struct RoundsJob : RuleParameters<R>, RuleState<R>, Rounds<R> {
  using Real = R;

  /// Floats drift over long runs, so their running sums carry the rounding error in a second array.
  static constexpr bool compensated = std::is_same_v<Real, float>;

  /// The columns that a team holds. The scratch ones come first and the optional ones last.
  enum Slot : std::uint8_t {
    value_slot,
    signal_slot,
    score_slot,
    wake_slot,
    weight_slot,
    sum_slot,
    total_slot,
    sum_error_slot = total_slot + (compensated ? 1 : 0),
    total_error_slot = total_slot + (compensated ? 2 : 0),
    prior_slot,
    reference_slot,
    cost_slot,
    mean_slot,
    mean_error_slot = mean_slot + (compensated ? 1 : 0),
    slots
  };
  static constexpr int scratch_slots = weight_slot;

  [[nodiscard]] constexpr int slots_used() const {
    if (this->means) return slots;
    if (this->costs) return mean_slot;
    if (this->geometry.reference) return cost_slot;
    return this->prior ? reference_slot : prior_slot;
  }
  [[nodiscard]] constexpr bool extended() const { return this->budget_states != nullptr; }
  /// No wakefulness is given, the prior is uniform and the signal is left as it is.
  [[nodiscard]] constexpr bool plain() const {
    return !this->awake && !this->prior && !this->geometry.reference && !this->corrected &&
           !this->relative;
  }
};

}  // namespace bregot::detail
