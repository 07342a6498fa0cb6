// The calls of `TransportStep`, from reading their inputs to writing their outputs.
#if defined(BREGOT_TRANSPORT_STEP_TASKS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TRANSPORT_STEP_TASKS_HPP
#undef BREGOT_TRANSPORT_STEP_TASKS_HPP
#else
#define BREGOT_TRANSPORT_STEP_TASKS_HPP
#endif

#include "kernels/common/prelude.hpp"
#include "kernels/common/search.hpp"
#include "kernels/transport/columns.hpp"
#include "kernels/transport/exchange.hpp"
#include "kernels/transport/job.hpp"
#include "kernels/transport/step.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// Where a call of `solve` keeps its problem.
BREGOT_HOT StepData step_data(const Workspace& workspace) {
  return {.losses = workspace.task_column(0),
          .least = 0,
          .factor = 1,
          .prior = workspace.task_column(1),
          .weights = workspace.task_column(2),
          .warm = static_cast<bool>(workspace.job.extra)};
}

/// Fills the columns of `step_data` and finds the least loss, unless some number is bad.
BREGOT_FN RoundStatus read_step(Workspace& workspace, StepData& data) {
  const TransportJob& job = workspace.job;
  const CostPlan& cost = workspace.cost;
  double* losses = workspace.task_column(0);
  double* prior = workspace.task_column(1);
  read_in(workspace, job.on_targets, cost.targets, 0, losses);
  RoundStatus status =
      find_bad(workspace, job.on_targets, cost.targets, losses, -largest<double>, Cause::value);
  if (!job.on_sources) {
    fill_uniform(workspace, cost.sources, prior);
  } else if (status.cause == Cause::none) {
    status = read_distribution(workspace, job.on_sources, cost.sources, prior).status;
  }
  if (job.extra && status.cause == Cause::none) {
    status = read_distribution(workspace, job.extra, cost.targets, data.weights).status;
  }
  if (status.cause != Cause::none) return status;
  if (cost.targets.places > cost.targets.count) {
    read_in(workspace, job.on_targets, cost.targets, infinity<double>, losses);
  }
  data.least = -max_of(workspace.team, workspace.targets(), [=](auto at) { return -at(losses); });
  return status;
}

/// `outcome` is for the losses less their least.
BREGOT_FN void write_step(Workspace& workspace, const StepData& data, RoundStatus status,
                          Outcome outcome) {
  outcome.value += data.least;
  write_out(workspace, data.weights, workspace.cost.targets, workspace.job.to_targets);
  conclude(workspace, status, outcome);
}

BREGOT_APART void take_step(Workspace& workspace) {
  const HeadStart head = head_start(workspace);
  if (head.concluded) return;
  StepData data = step_data(workspace);
  const RoundStatus status = read_step(workspace, data);
  if (status.cause != Cause::none) {
    fill_uniform(workspace, workspace.cost.targets, data.weights);
    return write_step(workspace, data, status, failed_outcome());
  }
  if (head.iterate != nullptr) {
    copy(workspace.team, workspace.targets(), head.iterate, data.weights);
    data.warm = true;
    data.spent = head.iterations;
  }
  write_step(workspace, data, status, solve_step(workspace, data));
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

}  // namespace bregot::detail::BREGOT_TARGET

#endif
