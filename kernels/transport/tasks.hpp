// The calls of `Sinkhorn`, from reading their inputs to writing their outputs, and the loop over a
// batch for every task.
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
#include "kernels/transport/step_tasks.hpp"
#include "kernels/transport/sweep.hpp"
#include "kernels/transport/workspace_layout.hpp"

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

/// Makes the caller's start the iterate. It is only a hint, and an earlier solution has +inf for a
/// target out of reach.
BREGOT_APART void read_start(Workspace& workspace, const double* target) {
  double* x = Matching::iterate(workspace);
  read_in(workspace, workspace.job.extra, workspace.cost.targets, 0, x);
  const double inverse = 1 / workspace.cost.alpha;
  workspace.team.each(workspace.targets(), [=](auto at) {
    const Lane start = at(x) * inverse;
    at.set(x, select(abs(start) < 1e15 && at(target) > 0, start, 0));
  });
}

BREGOT_APART void couple(Workspace& workspace) {
  if (head_start(workspace).concluded) return;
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
      copy(workspace.team, workspace.targets(), head.iterate, Matching::iterate(workspace));
    } else if (job.extra) {
      read_start(workspace, matching.target);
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
    fill(workspace.team, workspace.targets(), 0, Matching::log_d(workspace));
    fill(workspace.team, workspace.sources(), 0, Matching::log_u(workspace));
  }
  write_logs(workspace, Matching::log_d(workspace), cost.targets, job.to_targets, -cost.alpha);
  write_logs(workspace, Matching::log_u(workspace), cost.sources, job.to_sources, -cost.alpha);
  conclude(workspace, status, outcome);
}

/// Adds `factor` times W_α of the two. An infeasible term makes the sum infinite.
BREGOT_APART void add_term(Workspace& workspace, Outcome& sum, double factor,
                           const Matching matching) {
  const Outcome term = match(workspace, matching, false);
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
    add_term(workspace, sum, 1, {rho, pi});
    add_term(workspace, sum, -0.5, {rho, rho});
    add_term(workspace, sum, -0.5, {pi, pi});
  } else {
    add_term(workspace, sum, -1, {pi, anchor});
    const double* log_d = Matching::log_d(workspace);
    const double slope = mean_of(workspace.team, workspace.targets(), rho, log_d) -
                         mean_of(workspace.team, workspace.targets(), pi, log_d);
    if (is_finite(sum.value)) {
      sum.value += cost.alpha * slope;
      add_term(workspace, sum, 1, {rho, anchor});
    }
  }
  sum.value *= reading.mass;
  conclude(workspace, fault_of(reading, sum), sum);
}

template <TaskFamily Family>
BREGOT_HOT void run_task(Workspace& workspace) {
  const Task task = workspace.job.task;
  if constexpr (Family == TaskFamily::sinkhorn) {
    return task == Task::sinkhorn ? couple(workspace) : compare(workspace);
  } else {
    constexpr bool steps = Family == TaskFamily::steps;
    if (task == Task::start_rule) return start_rule<steps>(workspace);
    if (task == Task::move_rule) return move_rule<steps>(workspace);
    if (task == Task::show_logs) return show_logs<steps>(workspace);
    if constexpr (steps) {
      if (task == Task::residual) return find_residual(workspace);
      return task == Task::step ? take_step(workspace) : take_smoothing(workspace);
    } else {
      return prepare(workspace);
    }
  }
}

/// The job's task must be of this family.
template <TaskFamily Family>
BREGOT_FN void run(Workspace& workspace, Share share) {
  static_assert(ArrayTeam<TransportTeam>);
  for (Index problem = share.first; problem < share.end; problem += share.step) {
    workspace.begin(problem);
    run_task<Family>(workspace);
  }
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
