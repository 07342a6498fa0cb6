// The transport step's problem, and the duality gap by which every method is judged.
//
// With v = −(h − min h) / α, the step minimises −Σ π_j log u_j, where u = Kᵀ (ρ exp(v)). Its
// gradient is −d, with d = exp(v) K (π / u), and no ρ is better by more than log max d.
#if defined(BREGOT_TRANSPORT_CERTIFICATE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TRANSPORT_CERTIFICATE_HPP
#undef BREGOT_TRANSPORT_CERTIFICATE_HPP
#else
#define BREGOT_TRANSPORT_CERTIFICATE_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/transport/columns.hpp"
#include "kernels/transport/job.hpp"
#include "kernels/transport/product.hpp"
#include "kernels/transport/sweep.hpp"

namespace bregot::detail::BREGOT_TARGET {

struct Step {
  double* scores;  ///< v; `nil` at places without a target.
  const double* prior;
  Sources sources;  ///< The prior with its least masses raised, which can only raise d.
  double* weights;  ///< ρ, summing to 1.
  double* log_u;
  double* log_d;
  double* spare;
  Outcome outcome;  ///< For `weights`, in units of α.

  [[nodiscard]] BREGOT_HOT bool goes_on(const TransportJob& job) const {
    return !outcome.converged && outcome.iterations < job.max_iterations;
  }
};

/// Fills the outcome from a sweep of the current weights, and adds the scores to its log d.
BREGOT_FN void judge(Workspace& workspace, Step& step) {
  TransportTeam& team = workspace.team;
  const double* scores = step.scores;
  double* log_d = step.log_d;
  const double gap = max_of(team, workspace.targets(), [=](auto at) {
    const Lane d = select(at(scores) > nil, at(log_d) + at(scores), nil);
    at.set(log_d, d);
    return d;
  });
  step.outcome.value = -mean_of(team, workspace.sources(), step.prior, step.log_u);
  double noise = 0;
  if (workspace.cost.forbids) {
    // A source may reach only learners far behind the best, whose scores have lost digits.
    const double* log_u = step.log_u;
    const double* prior = step.prior;
    noise = 4 * epsilon<double> * max_of(team, workspace.sources(), [=](auto at) {
              return select(at(prior) > 0, abs(at(log_u)), 0);
            });
  }
  const double leeway = workspace.job.default_tolerance ? clamp(3 * noise, 0.0, 1e-4) : 0;
  step.outcome.residual = larger(gap, 0.0) + workspace.job.rounding + noise;
  step.outcome.converged = step.outcome.residual <= larger(workspace.job.tolerance, leeway);
}

/// Fills log u, log d and the outcome for the current weights.
BREGOT_APART void certify(Workspace& workspace, Step& step) {
  const double* scores = step.scores;
  const double* weights = step.weights;
  double* v = workspace.solver_column(0);
  workspace.team.each(workspace.targets(),
                      [=](auto at) { at.set(v, max(log_or_nil(at(weights)) + at(scores), nil)); });
  sweep(workspace, v, step.sources, step.log_u, step.log_d);
  judge(workspace, step);
}

/// ρ ← ρ d: Sinkhorn's iteration with a free marginal. It never makes the value worse.
BREGOT_APART void reweigh(Workspace& workspace, const Step& step) {
  double* weights = step.weights;
  const double* log_d = step.log_d;
  workspace.team.each(workspace.targets(), [=](auto at) {
    const Lane weight = at(weights);
    at.set(weights, select(weight > 0, capped_exp(log_or_nil(weight) + at(log_d)), 0));
  });
  rescale(workspace.team, workspace.targets(), weights);
}

/// Tells the weights that are only on their way to 0.
struct Dust {
  const double* weights;
  const double* log_d;
  double noise;

  BREGOT_HOT explicit Dust(const Step& step)
      : weights(step.weights), log_d(step.log_d), noise(100 * step.outcome.residual + 1e-13) {}
  template <class At>
  BREGOT_HOT auto operator()(At at) const {
    return -at(log_d) > max(at(weights), noise) && at(weights) > 0;
  }
};

/// Sets the dust to 0, if the certificate then holds.
/// Otherwise only the weights and the outcome are as before.
BREGOT_APART bool drop_dust(Workspace& workspace, Step& step) {
  TransportTeam& team = workspace.team;
  const Index size = workspace.targets();
  const Outcome before = step.outcome;
  double* weights = step.weights;
  const Dust is_dust(step);
  copy(team, size, weights, step.spare);
  const auto [kept, dropped] = team.reduce<2>(size, [=](auto at) {
    const Lane weight = at(weights);
    const auto dust = is_dust(at);
    at.set(weights, select(dust, 0, weight));
    return std::array{select(dust, 0, weight), select(dust, Lane(1), 0)};
  });
  if (dropped == 0) return true;
  if (kept > 0.5) {
    rescale(team, size, weights);
    certify(workspace, step);
    if (step.outcome.converged) return true;
  }
  copy(team, size, step.spare, weights);
  step.outcome = before;
  return false;
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
