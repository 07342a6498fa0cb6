// The transport step: the paper's closed form, the choice of a method, and the smoothing Π.
#if defined(BREGOT_TRANSPORT_STEP_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TRANSPORT_STEP_HPP
#undef BREGOT_TRANSPORT_STEP_HPP
#else
#define BREGOT_TRANSPORT_STEP_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/transport/certificate.hpp"
#include "kernels/transport/columns.hpp"
#include "kernels/transport/exchange.hpp"
#include "kernels/transport/interior.hpp"
#include "kernels/transport/job.hpp"
#include "kernels/transport/newton.hpp"
#include "kernels/transport/product.hpp"
#include "kernels/transport/sweep.hpp"
#include "kernels/transport/workspace_layout.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// Equal weights on the targets, plus `factor` times those that are there.
BREGOT_APART void blend_with_uniform(Workspace& workspace, Step& step, double factor) {
  double* weights = step.weights;
  double* even = step.spare;
  fill_uniform(workspace, workspace.cost.targets, even);
  workspace.team.each(workspace.targets(), [=](auto at) {
    at.set(weights, factor > 0 ? fma(at(weights), factor, at(even)) : at(even));
  });
  rescale(workspace.team, workspace.targets(), weights);
  certify(workspace, step);
}

// The closed form is K z = exp(−v), Kᵀ x = π / z and ρ = exp(−v) x: two products with K⁻¹.

/// exp(−v), up to a factor.
BREGOT_FN void fill_boost(Workspace& workspace, const Step& step) {
  const double* scores = step.scores;
  double* boost = step.spare;
  const double top =
      max_of(workspace.team, workspace.targets(), [=](auto at) { return -at(scores); });
  workspace.team.each(workspace.targets(), [=](auto at) { at.set(boost, exp(-at(scores) - top)); });
}

/// Turns x, which is in the weights' place, into ρ. Negative weights are cut off, and the
/// certificate says whether what is left will do. False if nothing is.
BREGOT_FN bool apply_boost(Workspace& workspace, const Step& step) {
  const double* boost = step.spare;
  double* weights = step.weights;
  const double sum = sum_of(workspace.team, workspace.targets(), [=](auto at) {
    const Lane weight = at(weights) * at(boost);
    at.set(weights, select(weight > 0, weight, 0));
    return at(weights);
  });
  if (sum < 1e-100 || !(sum < 1e100)) return false;
  rescale(workspace.team, workspace.targets(), weights);
  return true;
}

BREGOT_APART void solve_in_closed_form(Workspace& workspace, Step& step) {
  const CostPlan& cost = workspace.cost;
  step.outcome.method = StepMethod::closed_form;
  ++step.outcome.iterations;
  if (cost.inverse == nullptr) return blend_with_uniform(workspace, step, 0);
  fill_boost(workspace, step);
  multiply<double>(workspace,
                   {cost.inverse, cost.row_pitch, workspace.targets(), step.sources.list,
                    step.spare, step.sources.mass, step.log_u, true},
                   step.sources.count, step.weights);
  if (!apply_boost(workspace, step)) return blend_with_uniform(workspace, step, 0);
  certify(workspace, step);
}

/// From certified weights. With `impatient`, only while each iteration halves the gap.
BREGOT_APART void solve_by_sinkhorn(Workspace& workspace, Step& step, bool impatient) {
  step.outcome.method = StepMethod::sinkhorn;
  while (step.goes_on(workspace.job)) {
    const double before = step.outcome.residual;
    reweigh(workspace, step);
    certify(workspace, step);
    ++step.outcome.iterations;
    if (impatient && !(step.outcome.residual < before / 2)) break;
  }
  if (step.outcome.converged) drop_dust(workspace, step);
}

/// Where Newton's method begins if it is given no start.
BREGOT_APART void start_at_least_loss(Workspace& workspace, const Step& step) {
  double* weights = step.weights;
  const Index best = first_reaching(workspace.team, workspace.targets(), step.scores, 0);
  workspace.team.each(workspace.targets(), [=](auto at) {
    at.set(weights, select(at.before(best + 1) && !at.before(best), Lane(1), 0));
  });
}

/// Whether the weights have few enough atoms for Newton's method to begin with them.
BREGOT_FN bool is_sparse(Workspace& workspace, const Step& step) {
  const Index most = workspace.layout.most_atoms;
  return count_positive(workspace.team, workspace.targets(), step.weights) <=
         larger(most / 2, most < 64 ? most : 64);
}

BREGOT_FN void choose_and_solve(Workspace& workspace, Step& step, bool warm) {
  const TransportJob& job = workspace.job;
  const bool line = workspace.on_line();
  if (workspace.cost.inverse != nullptr && step.sources.count == workspace.sources()) {
    double* start = workspace.solver_column(WorkspaceLayout::step_columns);
    if (warm) copy(workspace.team, workspace.targets(), step.weights, start);
    solve_in_closed_form(workspace, step);
    if (!step.goes_on(job)) return;
    if (warm) copy(workspace.team, workspace.targets(), start, step.weights);
  }
  if (!line && !warm && step.sources.count > few_sources &&
      workspace.cost.range > 1e3 * workspace.alpha) {
    // At small α each source may have one clear target, and then the support is too large for
    // Newton but a few plain iterations are enough.
    blend_with_uniform(workspace, step, 0);
    solve_by_sinkhorn(workspace, step, true);
    if (!step.goes_on(job)) return;
  }
  if (!line || step.sources.count <= few_sources) {
    if (!warm) start_at_least_loss(workspace, step);
    solve_by_newton(workspace, step);
    if (!step.goes_on(job)) return;
  }
  if (line) solve_by_interior_point(workspace, step);
  if (!step.goes_on(job)) return;
  // A point at which another method stalled far from the optimum is a worse start than none.
  blend_with_uniform(workspace, step, step.outcome.residual < 1e-6 ? 100 : 0);
  solve_by_sinkhorn(workspace, step, false);
}

/// The certificate feels a source however little mass it has, but Newton's model does not. So the
/// least masses are raised, by a quarter of the tolerance in all.
BREGOT_FN void raise_least(Workspace& workspace, Step& step) {
  const double* prior = step.prior;
  const Sources sources = sources_of(workspace, prior, true);
  const double spare = clamp((workspace.job.tolerance - workspace.job.rounding) / 4, 0.0, 1e-9);
  const double floor = spare / static_cast<double>(sources.count);
  double* raised = workspace.solver_column(4);
  workspace.team.each(workspace.sources(), [=](auto at) {
    at.set(raised, select(at(prior) > 0, max(at(prior), floor), 0));
  });
  step.sources = {raised, sources.list, sources.count};
}

/// rate / α, kept finite, since it multiplies losses of 0.
BREGOT_HOT double speed_of(const Workspace& workspace, double rate) {
  return clamp(rate / workspace.alpha, 0.0, largest<double>);
}

/// A step in the workspace's columns. Only the mass of its sources is known.
BREGOT_HOT Step step_in(const Workspace& workspace, const double* prior, double* weights) {
  return {workspace.task_column(WorkspaceLayout::task_columns - 1),
          prior,
          {workspace.solver_column(4), nullptr, 0},
          weights,
          workspace.solver_column(1),
          workspace.solver_column(2),
          workspace.solver_column(3),
          {}};
}

/// The step for `factor` times the losses, whose least is `least`.
struct StepData {
  const double* losses;
  double least;
  double factor;
  const double* prior;
  double* weights;
  bool warm;        ///< `weights` holds a start.
  Index spent = 0;  ///< The iterations that Newton's method took to reach it.
};

BREGOT_FN Step pose_step(Workspace& workspace, const StepData& data) {
  Step step = step_in(workspace, data.prior, data.weights);
  step.outcome.iterations = data.spent;
  const double* losses = data.losses;
  const double least = data.least;
  const double speed = speed_of(workspace, data.factor);
  double* scores = step.scores;
  workspace.team.each(workspace.targets(), [=](auto at) {
    const Lane score = max((least - at(losses)) * speed, least_score);
    at.set(scores, select(at(losses) < infinity<double>, score, nil));
  });
  raise_least(workspace, step);
  return step;
}

/// The step's outcome in the losses' units, for losses measured from their least.
BREGOT_HOT Outcome outcome_of(const Workspace& workspace, const Step& step) {
  Outcome outcome = step.outcome;
  const bool covered = outcome.residual < endless;
  outcome.value = covered ? outcome.value * workspace.alpha : infinity<double>;
  outcome.residual = covered ? outcome.residual * workspace.alpha : infinity<double>;
  return outcome;
}

BREGOT_APART Outcome solve_step(Workspace& workspace, const StepData& data) {
  workspace.use_alpha(workspace.cost.alpha);
  Step step = pose_step(workspace, data);
  const bool warm = data.warm;
  const bool sparse_start = warm && (data.spent > 0 || is_sparse(workspace, step));
  switch (workspace.job.method) {
    case StepMethod::closed_form:
      solve_in_closed_form(workspace, step);
      break;
    case StepMethod::sinkhorn:
      if (warm) certify(workspace, step);
      if (!step.outcome.converged) blend_with_uniform(workspace, step, warm ? 100 : 0);
      solve_by_sinkhorn(workspace, step, false);
      break;
    case StepMethod::newton:
      if (!sparse_start) start_at_least_loss(workspace, step);
      solve_by_newton(workspace, step);
      break;
    case StepMethod::interior_point:
      if (workspace.on_line()) solve_by_interior_point(workspace, step);
      break;
    default:
      choose_and_solve(workspace, step, sparse_start);
  }
  return outcome_of(workspace, step);
}

/// Fills Π(ρ) and its logarithms, and returns log A(ρ).
BREGOT_APART double smooth(Workspace& workspace, const double* atoms, double* logs,
                           double* weights) {
  double* in = workspace.cost_column(4);
  take_logs(workspace.team, workspace.sources(), atoms, in);
  push(workspace, in, logs);
  if (const Side side = workspace.cost.targets; side.places > side.count) {
    fill_uniform(workspace, side, weights);
    workspace.team.each(side.places,
                        [=](auto at) { at.set(logs, select(at(weights) > 0, at(logs), nil)); });
  }
  return normalise_logs(workspace.team, workspace.targets(), logs, weights);
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
