// The arguments of the kernels that iterate a batch of Sinkhorn problems in step. Plain C++, shared
// with the host code.
//
// An iteration is two products with K for the whole batch, and a kernel after each:
//   u = Kᵀ (ρ b),  `scale_sources`,  d = K (π / u),  `advance`, which takes b to about 1 / d.
// The scaling b is exp(f / α), less the offsets of a stored K.
#pragma once

#include "kernels/cuda/launch.hpp"
#include "kernels/transport/anderson_fit.hpp"
#include "kernels/transport/job.hpp"

namespace bregot::detail::gpu {

inline constexpr int sinkhorn_threads = 512;  ///< The most in a problem's block.

/// A row for each problem, of numbers fraction · 2^exponent. The exponents are whole, so that a
/// scaling far outside the range of `Real` keeps all its digits.
template <class Real>
struct ScaledRows {
  Real* fractions = nullptr;
  Real* exponents = nullptr;  ///< Null, for all 0, with a stored K.
};

/// A marginal, and the run of the cost's places that it lies on.
struct Marginal {
  Input weights{};
  bool on_sources = false;
  Index first_place = 0;
  Index count = 0;
};

/// Where both sides lie in one list, the sources follow the targets.
constexpr Index first_source_place(const CostPlan& cost) {
  return cost.sources.places - cost.sources.count;
}

/// The targets' or the sources' rows.
template <class Real>
struct SideRows {
  Marginal marginal{};
  Real* mass = nullptr;        ///< The marginal, scaled to sum 1.
  ScaledRows<Real> weights{};  ///< What K is applied to: ρ b, or π / u.
  ScaledRows<Real> sums{};     ///< What it gives: d, or u.
  ScaledRows<Real> last_sums{};
};

/// The scalars of one problem.
struct SinkhornProgress {
  bool active = false;
  bool averages = false;  ///< The marginals are equal, under a symmetric cost.
  bool trusted = false;   ///< Underflow has not spoiled this iteration so far.
  bool complete = false;  ///< Nor the potentials that are wanted of points without mass.
  Index iterations = 0;
  Index best_iteration = 0;
  double best_error = 0;
  double alpha = 0;     ///< The cost's, except while annealing.
  double shift = 0;     ///< What log b lacks of f / α, beside the offsets.
  double gain = 0;      ///< Of the dual value since the last iteration, over α.
  double heaviest = 0;  ///< Of the weights in the product under way.
  double target_total = 0;
};

/// The terms of one problem's value so far.
struct SinkhornSum {
  Outcome outcome{};
  double mass = 0;
  Index terms =
      0;  ///< Fewer than the batch has had if the problem was left to the transport kernel.
};

/// One term of the job's value, for a run of its problems.
template <class Real>
struct SinkhornBatch {
  static constexpr int history_rows = 2 * AndersonFit::depth + 1;

  Index first_problem = 0;
  Index problems = 0;
  Index pitch = 0;
  Index term = 0;
  Index terms = 1;
  double factor = 1;   ///< Of this term.
  Index patience = 0;  ///< The iterations after which the transport kernel's Newton steps follow.

  SideRows<Real> targets{};
  SideRows<Real> sources{};
  ScaledRows<Real> scaling{};
  Real* history = nullptr;  ///< Anderson's rows, [problems, history_rows, pitch]
  AndersonFit* fits = nullptr;
  SinkhornProgress* progress = nullptr;
  SinkhornSum* sums = nullptr;

  HeadStart* head_starts = nullptr;  ///< For all the job's problems, as are the `iterates`.
  double* iterates = nullptr;
  unsigned* ended = nullptr;       ///< Counts the problems that are no longer active.
  std::byte* all_ended = nullptr;  ///< In host memory.
};

/// Each is launched with (TransportJob, SinkhornBatch) and a block for each problem.
struct SinkhornKernels {
  const void* start;
  const void* scale_sources;
  const void* advance;
};

template <class Real>
SinkhornKernels sinkhorn_kernels();

}  // namespace bregot::detail::gpu
