#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "bregot/context.hpp"
#include "bregot/cost.hpp"
#include "bregot/status.hpp"
#include "bregot/view.hpp"

namespace bregot {

struct SinkhornOptions {
  std::optional<double> alpha{};  ///< Left out: the cost's `default_alpha`.
  Index batch = 1;                ///< The most problems in one call. They share the cost.
  /// For the marginal error. Left out: 1e-9 in double and 1e-5 in float, or the rounding error of
  /// C / α where that is larger.
  std::optional<double> tolerance{};
  Index max_iterations = 10000;
  bool anneal = true;      ///< Reach a small α through larger ones, unless there is a `start`.
  bool accelerate = true;  ///< Anderson's extrapolation, and Newton's method where that stalls.
  OnBadData on_bad_data = OnBadData::raise;
};

/// Each view has the batch as a first axis, or lacks it and is shared. The batch is the longest.
/// The marginals may have zeros, and must have the same total mass.
template <Precision Real>
struct Marginals {
  View<const Real> target{};  ///< ρ, [targets]
  View<const Real> source{};  ///< π, [sources]
  View<const Real> start{};   ///< Optional: the target potential of a similar problem.
};

/// Each view is optional, and with one problem may lack the batch axis.
template <Precision Real>
struct Coupling {
  View<Real> value{};             ///< W_α, [B]
  View<Real> target_potential{};  ///< f, [B, targets]: the gradient of W_α in ρ.
  View<Real> source_potential{};  ///< g, [B, sources]
  View<Real> plan{};              ///< Λ, [B, targets, sources]
};

struct SinkhornReport {
  double value = 0;  ///< What the call computed; +inf for bad data or an infeasible problem.
  /// A bound on the 1-norm between the plan's marginals and the given ones, all scaled to sum 1.
  double marginal_error = 0;
  Index iterations = 0;
  bool converged = false;
};

/// Entropic optimal transport: W_α(ρ, π) = min ⟨C, Λ⟩ + α KL(Λ ‖ ρ ⊗ π) over the couplings Λ.
/// For a mass other than 1, values and plans are those of the normalised marginals times the
/// target's mass.
///
/// Calls queue work and return; they wait only if an output is in host memory, and then `check`.
/// On a GPU, a call for a large batch or for large clouds returns when its iterations have ended.
template <Precision Real>
class BREGOT_API Sinkhorn {
 public:
  /// Validates and allocates, once.
  Sinkhorn(const Context& context, const Cost& cost, const SinkhornOptions& options = {});
  Sinkhorn(Sinkhorn&&) noexcept;
  Sinkhorn& operator=(Sinkhorn&&) noexcept;
  Sinkhorn(const Sinkhorn&) = delete;
  Sinkhorn& operator=(const Sinkhorn&) = delete;
  ~Sinkhorn();

  [[nodiscard]] double alpha() const noexcept;
  /// The marginal error that counts as converged.
  [[nodiscard]] double tolerance() const noexcept;

  void solve(const Marginals<Real>& marginals, const Coupling<Real>& coupling = {});

  /// W_α(ρ, π) − (W_α(ρ, ρ) + W_α(π, π)) / 2, with ρ over the targets and π over the sources.
  /// If the cost has sources of its own, the first call allocates for the costs within each side.
  /// A table lacks those, so it must be that of one set of points against itself.
  void divergence(View<const Real> rho, View<const Real> pi, View<Real> value = {});
  /// The Bregman divergence of W_α(·, anchor): W_α(ρ, anchor) − W_α(π, anchor) − ⟨f, ρ − π⟩, with f
  /// taken at (π, anchor). ρ and π are over the targets, and `anchor` is over the sources.
  void bregman(View<const Real> rho, View<const Real> pi, View<const Real> anchor,
               View<Real> value = {});

  /// Calls `check`, and returns a report for each problem of the last call.
  [[nodiscard]] std::vector<SinkhornReport> reports();

  /// Waits, and throws `DataError` for problems that were bad or did not converge, unless the
  /// options say `record`.
  void check();
  /// Waits, and returns the status of every such problem, earliest call first.
  [[nodiscard]] std::vector<Status> statuses();
  void clear_statuses();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bregot
