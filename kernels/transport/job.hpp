// What a driver hands to the transport kernel. Everything that it computes is in double, since
// potentials reach 10⁶ α; only the caller's arrays and Sinkhorn's stored kernel may be float.
#pragma once

#include "bregot/transport_step.hpp"
#include "kernels/common/jobs.hpp"

namespace bregot::detail {

/// Stands for log 0. It is finite, so that sums and differences of logarithms are never NaN.
inline constexpr double nil = -1e200;
/// Scaled losses are cut off here, which leaves them apart from `nil`.
inline constexpr double least_score = -1e150;
/// Beyond this size, a logarithm can only have come from `nil`.
inline constexpr double endless = 1e180;

/// Elements from one row to the next, so that each starts on a cache line in either precision.
constexpr Index pitch_for(Index length) { return (length + 15) / 16 * 16; }

/// A caller's array, in whichever precision.
template <class Single, class Twice>
struct EitherTable {
  Table<Single> single{};
  Table<Twice> twice{};

  constexpr explicit operator bool() const { return single || twice; }
  template <class Real>
  [[nodiscard]] constexpr auto& as() {
    if constexpr (std::is_same_v<Real, float>) {
      return single;
    } else {
      return twice;
    }
  }
  /// Calls `use` with the problem's row, so that a loop over it has no branch on the precision.
  template <class Use>
  constexpr void with_row(Index problem, Use use) const {
    if (single) use(single.row(0, problem));
    if (twice) use(twice.row(0, problem));
  }
  [[nodiscard]] constexpr double get(Index problem, Index i) const {
    return single ? cell(single, problem, i, 0) : cell(twice, problem, i, 0);
  }
  /// `outer` is the first of a plan's two indices.
  constexpr void put(Index problem, Index i, double value, Index outer = 0) const {
    if (single) cell(single, problem, i, outer) = static_cast<float>(value);
    if (twice) cell(twice, problem, i, outer) = value;
  }

 private:
  template <class T>
  static constexpr T& cell(const Table<T>& table, Index problem, Index i, Index outer) {
    return table.row(outer, problem).data[i * table.learner_stride];
  }
};
using Input = EitherTable<const float, const double>;
using Output = EitherTable<float, double>;

/// The targets or the sources of a cost. Both may lie in one list of places, sorted on a line.
struct Side {
  Index count = 0;                 ///< The caller's.
  Index places = 0;                ///< The kernel's.
  const int* ranks = nullptr;      ///< From the caller's index to a place. Null: the same.
  const int* order = nullptr;      ///< The reverse, with -1 for a place of the other side.
  const double* points = nullptr;  ///< [dimensions, places], with the job's pitch.

  [[nodiscard]] constexpr Index place(Index i) const { return ranks == nullptr ? i : ranks[i]; }
};

/// exp(target_offset_i + source_offset_j − C_ij / α), a row for each source. No entry exceeds 1.
struct StoredKernel {
  void* rows = nullptr;
  double* target_offsets = nullptr;
  double* source_offsets = nullptr;
};

enum class CostKind : std::uint8_t { matrix, points, line };

struct CostPlan {
  CostKind kind = CostKind::matrix;
  Side targets{};
  Side sources{};
  Index pitch = 0;      ///< Of a column that can hold either side.
  Index row_pitch = 0;  ///< Of a matrix's row, which runs over the targets.
  double alpha = 1;
  double range = 0;
  double largest = 0;      ///< Of the finite costs.
  bool forbids = false;    ///< Some cost is +inf.
  bool symmetric = false;  ///< But for a tilt.

  const double* entries = nullptr;  ///< matrix: C, a row for each source.
  Index dimensions = 0;             ///< points: C is the squared distance.
  double slope = 0;                 ///< line: C = slope |d| + tilt d.
  double tilt = 0;
  const double* steps = nullptr;   ///< line: slope times the distance from the place before.
  const double* decays = nullptr;  ///< line: exp(−step / α). Null if K may underflow.

  StoredKernel kernel{};            ///< Shared by all problems. Null rows: none is kept.
  bool single = false;              ///< Stored kernels are float.
  const double* inverse = nullptr;  ///< K⁻¹, a row for each source, for the closed form.
  double* log_sums = nullptr;       ///< log Z_j, where Z_j = Σ_i K_ij.
};

enum class Task : std::uint8_t {
  prepare,  ///< Fills the cost's shared kernel and `log_sums`.
  sinkhorn,
  debiased,
  bregman,
  step,
  smooth,
  start_rule,
  move_rule,  ///< Follows a round.
  show_logs,  ///< Precedes a round with sleepers.
  residual,   ///< Δ_T
};

enum class TransportRuleKind : std::uint8_t { transport, tracking, proximal, leader };

constexpr bool takes_steps(TransportRuleKind kind) {
  return kind == TransportRuleKind::proximal || kind == TransportRuleKind::leader;
}

/// How a solve ended.
struct Outcome {
  double value = 0;
  double residual = 0;
  Index iterations = 0;
  StepMethod method = StepMethod::automatic;
  bool converged = false;
};

/// What the batched iterations did for a problem before the transport kernel sees it.
struct HeadStart {
  bool concluded = false;  ///< Its outputs and its outcome are written.
  Index iterations = 0;
  const double* iterate = nullptr;  ///< f / α or a step's weights, by place. Null: none.
};

/// The scalars of one problem under a transport rule, beside its `RunningTotals`.
struct TransportState {
  Index learned = 0;        ///< The rounds that the weights reflect.
  double radius = 0;        ///< R of the automatic rate.
  double potential = 0;     ///< Σ π_j log u_j behind the current weights.
  double step_sum = 0;      ///< Σ F(λ h_t, ρ_t), less λ min H.
  double log_mass = 0;      ///< log A of the current ρ.
  double log_mass_sum = 0;  ///< Over the rounds played.
  double price = 0;         ///< A budget's μ / λ. `sums` holds H plus this times the costs.
  double give = 1;          ///< How fast the spending fell with μ, beside that of plain softmax.
};

struct TransportRulePlan {
  /// A problem's columns, in the cost's order.
  enum Column : std::uint8_t { sums, weights, logs, atoms, columns };

  TransportRuleKind kind = TransportRuleKind::transport;
  bool automatic = false;
  Table<const double> prior{};
  double* state = nullptr;
  TransportState* scalars = nullptr;
  RunningTotals* running = nullptr;
  Table<const double> costs{};                 ///< As `RoundsJob::costs`, in the cost's order.
  const BudgetState* budget_states = nullptr;  ///< Null without a budget.
  double spend_tolerance = 0;
};

/// Where things lie in one team's workspace, in doubles from its start. Columns come first.
struct WorkspaceLayout {
  enum : std::uint8_t {
    cost_columns = 8,
    task_columns = 4,
    sinkhorn_columns = 18,
    step_columns = 5,
    newton_columns = 4,
    interior_columns = 18,
  };

  Index slabs = 0;       ///< Partial sums of a product with a matrix; a row for each.
  Index own_kernel = 0;  ///< 0 if a problem never needs a kernel of its own.
  Index tableau = 0;     ///< Newton's [most_atoms, most_atoms] and its vectors.
  Index atom_rows = 0;   ///< Newton's [atoms, the prior's support].
  Index most_atoms = 0;
  Index hessian = 0;  ///< Of Sinkhorn's dual, and `coupling_rows`. 0: it takes no Newton steps.
  Index size = 0;
};

/// Rows after Newton's tableau.
inline constexpr Index tableau_vectors = 8;
/// So many rows of a coupling are added to its Hessian at a time.
inline constexpr Index coupling_rows = 64;

struct TransportJob {
  using Real = double;

  Task task = Task::prepare;
  Index problems = 0;
  Index first_problem = 0;  ///< Where this tile starts in the batch, for outcomes and statuses.
  Index call = 0;
  CostPlan cost{};
  StatusArrays status_arrays{};
  Outcome* outcomes = nullptr;

  double tolerance = 0;
  bool default_tolerance = false;  ///< It may then grow to what rounding allows.
  double rounding = 0;             ///< What the caller's precision adds to a step's gap, over α.
  double mass_tolerance = 0;
  Index max_iterations = 0;
  StepMethod method = StepMethod::automatic;
  bool anneal = false;
  bool accelerate = false;
  const HeadStart* head_starts = nullptr;

  Input on_targets{};    ///< A marginal, the losses or a round's signal.
  Input on_sources{};    ///< A marginal or the prior.
  Input extra{};         ///< On the targets: a start, a Bregman divergence's π, or who is awake.
  Input round_values{};  ///< A round's losses or forecasts, where NaN puts a learner to sleep.
  Index fan = 1;         ///< So many problems in a row have the same learners awake.
  Output values{};
  Output to_targets{};
  Output to_sources{};
  Output plan{};

  TransportRulePlan rule{};
};

}  // namespace bregot::detail
