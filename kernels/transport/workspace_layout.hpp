// What one team needs for a transport job: its code and its memory.
#pragma once

#include <algorithm>

#include "kernels/transport/job.hpp"

namespace bregot::detail {

/// Up to this many sources with mass, Newton's method beats the interior point on a line.
inline constexpr Index few_sources = 16;

/// Teams beyond the first share this much workspace, in doubles.
inline constexpr Index workspace_budget = Index{1} << 27;

/// The elements that one product with the kernel touches.
inline Index sweep_size(const CostPlan& cost) {
  return cost.targets.places * (cost.kind == CostKind::line ? 1 : cost.sources.places);
}

inline Index tableau_size(Index atoms) { return (atoms + tableau_vectors) * pitch_for(atoms); }

/// Tasks that share their code and their workspace. All the calls of one object are of one family.
enum class TaskFamily : std::uint8_t {
  sinkhorn,
  steps,   ///< Also the rules that take steps.
  sweeps,  ///< The other rules, and preparing a cost.
};

constexpr TaskFamily family_of(const TransportJob& job) {
  switch (job.task) {
    case Task::prepare:
      return TaskFamily::sweeps;
    case Task::sinkhorn:
    case Task::debiased:
    case Task::bregman:
      return TaskFamily::sinkhorn;
    case Task::step:
    case Task::smooth:
      return TaskFamily::steps;
    default:
      return takes_steps(job.rule.kind) ? TaskFamily::steps : TaskFamily::sweeps;
  }
}

/// The costs that one compilation of the mathematics serves. It has no code for the others.
struct Served {
  bool lines = true;
  bool dense = true;  ///< Matrices and points.
  bool float_kernels = true;
};

/// For the tasks of the object that `job_template` describes, with products split into `slabs`.
inline WorkspaceLayout plan_workspace(const TransportJob& job_template, Index slabs) {
  const CostPlan& cost = job_template.cost;
  const bool line = cost.kind == CostKind::line;
  const bool sinkhorn = job_template.task == Task::sinkhorn;
  const bool steps = family_of(job_template) == TaskFamily::steps;
  Index columns = WorkspaceLayout::cost_columns + Index{WorkspaceLayout::task_columns};
  if (sinkhorn) columns += WorkspaceLayout::sinkhorn_columns;
  if (steps) {
    columns += WorkspaceLayout::step_columns +
               Index{line ? WorkspaceLayout::interior_columns : WorkspaceLayout::newton_columns};
  }

  WorkspaceLayout layout{.size = columns * cost.pitch};
  const auto take = [&](Index size) { return (layout.size += pitch_for(size)) - pitch_for(size); };
  if (!line || cost.inverse != nullptr) layout.slabs = take(slabs * cost.row_pitch);
  // Within these ranges the shared kernel serves any potentials.
  const bool wide = cost.range / cost.alpha > (cost.single ? 25 : 200) || cost.forbids;
  if ((sinkhorn || steps) && cost.kernel.rows != nullptr && wide) {
    layout.own_kernel = take(cost.sources.places * cost.row_pitch / (cost.single ? 2 : 1));
  }
  // Only at a small α do Sinkhorn's iterations stall. A line's workspace must stay about linear.
  const Index nodes = std::min(cost.targets.places, cost.sources.places);
  if (sinkhorn && job_template.accelerate && (cost.range / cost.alpha > 25 || cost.forbids) &&
      nodes <= (line ? 1024 : 8192)) {
    layout.hessian = take((nodes + coupling_rows) * pitch_for(nodes));
  }
  const bool forced = job_template.method == StepMethod::newton;
  if (steps && (forced || job_template.method == StepMethod::automatic)) {
    const bool small = line && !forced;
    const Index row = pitch_for(small ? few_sources : cost.sources.places);
    const Index most = small ? 8 * few_sources : std::clamp<Index>((1 << 25) / row, 64, 2048);
    layout.most_atoms = std::min(most, cost.targets.places);
    layout.tableau = take(tableau_size(layout.most_atoms));
    layout.atom_rows = take(layout.most_atoms * row);
  }
  return layout;
}

}  // namespace bregot::detail
