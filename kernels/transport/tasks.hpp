// The public solvers' calls, from reading their inputs to writing their outputs, and the loop over
// a batch.
#if defined(BREGOT_TRANSPORT_TASKS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TRANSPORT_TASKS_HPP
#undef BREGOT_TRANSPORT_TASKS_HPP
#else
#define BREGOT_TRANSPORT_TASKS_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/search.hpp"
#include "kernels/transport/columns.hpp"
#include "kernels/transport/exchange.hpp"
#include "kernels/transport/job.hpp"
#include "kernels/transport/rules.hpp"
#include "kernels/transport/sinkhorn.hpp"
#include "kernels/transport/step.hpp"
#include "kernels/transport/sweep.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// One sweep of zeros gives log Z, and stores the shared kernel on its way.
BREGOT_APART void prepare(Workspace& workspace) {
  double* zeros = workspace.task_column(0);
  double* ones = workspace.task_column(1);
  fill(workspace.team, workspace.targets(), 0, zeros);
  fill(workspace.team, workspace.sources(), 1, ones);
  workspace.kernel = {};
  sweep(workspace, zeros, sources_of(workspace, ones), workspace.cost.log_sums,
        workspace.task_column(2));
}

/// Reads the next marginal of a problem, unless an earlier one was bad. All must have one mass.
BREGOT_APART void read_marginal(Workspace& workspace, const Input& input, const Side side,
                                double* column, Reading& so_far) {
  if (so_far.status.cause != Cause::none) return;
  const Reading own = read_distribution(workspace, input, side, column);
  if (own.status.cause != Cause::none || so_far.mass == 0) {
    so_far = own;
  } else if (std::fabs(so_far.mass / own.mass - 1) > workspace.job.mass_tolerance) {
    so_far.status = {Cause::unequal_mass, -1, so_far.mass / own.mass};
  }
}

BREGOT_HOT RoundStatus fault_of(const Reading& reading, const Outcome& outcome) {
  if (reading.status.cause != Cause::none || is_finite(outcome.value)) return reading.status;
  return {Cause::infeasible, -1, infinity<double>};
}

BREGOT_APART void couple(Workspace& workspace) {
  if (head_start(workspace).concluded) return;
  TransportTeam& team = workspace.team;
  const TransportJob& job = workspace.job;
  const CostPlan& cost = workspace.cost;
  const Matching matching{workspace.task_column(0), workspace.task_column(1)};
  Reading reading;
  read_marginal(workspace, job.on_targets, cost.targets, workspace.task_column(0), reading);
  read_marginal(workspace, job.on_sources, cost.sources, workspace.task_column(1), reading);
  Outcome outcome = failed_outcome();
  if (reading.status.cause == Cause::none) {
    const HeadStart head = head_start(workspace);
    if (head.iterate != nullptr) {
      copy(team, workspace.targets(), head.iterate, Matching::iterate(workspace));
    } else if (job.extra) {
      double* x = Matching::iterate(workspace);
      const double inverse = 1 / cost.alpha;
      read_in(workspace, job.extra, cost.targets, 0, x);
      // A start is only a hint, and an earlier solution has +inf for a target out of reach.
      team.each(workspace.targets(), [=](auto at) {
        const Lane start = at(x) * inverse;
        at.set(x, select(abs(start) < 1e15 && at(matching.target) > 0, start, 0));
      });
    }
    outcome = match(workspace, matching, head.iterate != nullptr || job.extra, head.iterations);
  }
  const RoundStatus status = fault_of(reading, outcome);
  const bool solved = status.cause == Cause::none;
  if (job.plan) write_plan(workspace, matching, solved ? reading.mass : 0);
  if (solved) {
    outcome.value *= reading.mass;
    if (job.to_sources) complete_sources(workspace, matching);
  } else {
    fill(team, workspace.targets(), 0, Matching::log_d(workspace));
    fill(team, workspace.sources(), 0, Matching::log_u(workspace));
  }
  write_logs(workspace, Matching::log_d(workspace), cost.targets, job.to_targets, -cost.alpha);
  write_logs(workspace, Matching::log_u(workspace), cost.sources, job.to_sources, -cost.alpha);
  conclude(workspace, status, outcome);
}

/// Adds `factor` times a term's value. An infeasible term makes the sum infinite.
BREGOT_HOT void add_term(Outcome& sum, double factor, const Outcome& term) {
  sum.value += is_finite(term.value) ? factor * term.value : infinity<double>;
  sum.residual = larger(sum.residual, term.residual);
  sum.iterations += term.iterations;
  sum.converged = sum.converged && term.converged;
}

/// The debiased and the Bregman divergence of ρ from π. For the first, the targets and the sources
/// lie in one list of places.
BREGOT_APART void compare(Workspace& workspace) {
  if (head_start(workspace).concluded) return;
  const TransportJob& job = workspace.job;
  const CostPlan& cost = workspace.cost;
  double* rho = workspace.task_column(0);
  double* pi = workspace.task_column(1);
  double* anchor = workspace.task_column(2);
  Reading reading;
  read_marginal(workspace, job.on_targets, cost.targets, rho, reading);
  if (job.task == Task::bregman) read_marginal(workspace, job.extra, cost.targets, pi, reading);
  read_marginal(workspace, job.on_sources, cost.sources, job.task == Task::bregman ? anchor : pi,
                reading);
  if (reading.status.cause != Cause::none)
    return conclude(workspace, reading.status, failed_outcome());

  Outcome sum{.converged = true};
  if (job.task == Task::debiased) {
    add_term(sum, 1, match(workspace, {rho, pi}, false));
    add_term(sum, -0.5, match(workspace, {rho, rho}, false));
    add_term(sum, -0.5, match(workspace, {pi, pi}, false));
  } else {
    add_term(sum, -1, match(workspace, {pi, anchor}, false));
    const double* log_d = Matching::log_d(workspace);
    const double slope = mean_of(workspace.team, workspace.targets(), rho, log_d) -
                         mean_of(workspace.team, workspace.targets(), pi, log_d);
    if (is_finite(sum.value)) {
      sum.value += cost.alpha * slope;
      add_term(sum, 1, match(workspace, {rho, anchor}, false));
    }
  }
  sum.value *= reading.mass;
  conclude(workspace, fault_of(reading, sum), sum);
}

BREGOT_APART void take_step(Workspace& workspace) {
  const TransportJob& job = workspace.job;
  const CostPlan& cost = workspace.cost;
  double* losses = workspace.task_column(0);
  double* prior = workspace.task_column(1);
  double* weights = workspace.task_column(2);
  read_in(workspace, job.on_targets, cost.targets, 0, losses);
  RoundStatus status =
      find_bad(workspace, job.on_targets, cost.targets, losses, -largest<double>, Cause::value);
  if (!job.on_sources) {
    fill_uniform(workspace, cost.sources, prior);
  } else if (status.cause == Cause::none) {
    status = read_distribution(workspace, job.on_sources, cost.sources, prior).status;
  }
  if (job.extra && status.cause == Cause::none) {
    status = read_distribution(workspace, job.extra, cost.targets, weights).status;
  }

  Outcome outcome = failed_outcome();
  if (status.cause == Cause::none) {
    if (cost.targets.places > cost.targets.count) {
      read_in(workspace, job.on_targets, cost.targets, infinity<double>, losses);
    }
    const double least =
        -max_of(workspace.team, workspace.targets(), [=](auto at) { return -at(losses); });
    outcome = solve_step(workspace, losses, least, 1, prior, static_cast<bool>(job.extra), weights);
    outcome.value += least;
  } else {
    fill_uniform(workspace, cost.targets, weights);
  }
  write_out(workspace, weights, cost.targets, job.to_targets);
  conclude(workspace, status, outcome);
}

BREGOT_APART void take_smoothing(Workspace& workspace) {
  double* atoms = workspace.task_column(0);
  double* weights = workspace.task_column(1);
  const RoundStatus status =
      read_distribution(workspace, workspace.job.on_sources, workspace.cost.sources, atoms).status;
  Outcome outcome = failed_outcome();
  if (status.cause == Cause::none) {
    outcome = {.value = smooth(workspace, atoms, workspace.task_column(2), weights),
               .converged = true};
  } else {
    fill_uniform(workspace, workspace.cost.targets, weights);
  }
  write_out(workspace, weights, workspace.cost.targets, workspace.job.to_targets);
  conclude(workspace, status, outcome);
}

BREGOT_FN void run(TransportTeam& team, const TransportJob& job, const WorkspaceLayout& layout,
                   double* memory, Share share) {
  static_assert(ArrayTeam<TransportTeam>);
  Workspace workspace{team, job, job.cost, layout, memory};
  for (workspace.problem = share.first; workspace.problem < share.end;
       workspace.problem += share.step) {
    workspace.use_alpha(job.cost.alpha);
    workspace.products = 0;
    switch (job.task) {
      case Task::prepare:
        prepare(workspace);
        break;
      case Task::sinkhorn:
        couple(workspace);
        break;
      case Task::debiased:
      case Task::bregman:
        compare(workspace);
        break;
      case Task::step:
        take_step(workspace);
        break;
      case Task::smooth:
        take_smoothing(workspace);
        break;
      case Task::start_rule:
        start_rule(workspace);
        break;
      case Task::move_rule:
        move_rule(workspace);
        break;
      case Task::show_logs:
        show_logs(workspace);
        break;
      case Task::residual:
        find_residual(workspace);
        break;
    }
  }
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
