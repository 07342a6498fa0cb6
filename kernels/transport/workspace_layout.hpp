// How much memory one team needs for a transport job.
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

inline bool solves_steps(const TransportJob& model) {
  return model.task == Task::step ||
         (model.task == Task::move_rule && takes_steps(model.rule.kind));
}

/// For the tasks of the object that `model` describes, with products split into `slabs`.
inline Workbench plan_workbench(const TransportJob& model, Index slabs) {
  const CostPlan& cost = model.cost;
  const bool line = cost.kind == CostKind::line;
  const bool sinkhorn = model.task == Task::sinkhorn;
  const bool steps = solves_steps(model);
  Index columns = Workbench::cost_columns + Index{Workbench::task_columns};
  if (sinkhorn) columns += Workbench::sinkhorn_columns;
  if (steps) {
    columns += Workbench::step_columns +
               Index{line ? Workbench::interior_columns : Workbench::newton_columns};
  }

  Workbench bench{.size = columns * cost.pitch};
  const auto take = [&](Index size) { return (bench.size += pitch_for(size)) - pitch_for(size); };
  if (!line) bench.slabs = take(slabs * cost.row_pitch);
  // Within these ranges the shared kernel serves any potentials.
  const bool wide = cost.range / cost.alpha > (cost.single ? 25 : 200) || cost.forbids;
  if ((sinkhorn || steps) && cost.kernel.rows != nullptr && wide) {
    bench.own_kernel = take(cost.sources.places * cost.row_pitch / (cost.single ? 2 : 1));
  }
  const bool forced = model.method == StepMethod::newton;
  if (steps && (forced || model.method == StepMethod::automatic)) {
    const bool small = line && !forced;
    const Index row = pitch_for(small ? few_sources : cost.sources.places);
    const Index most = small ? 8 * few_sources : std::clamp<Index>((1 << 25) / row, 64, 2048);
    bench.most_atoms = std::min(most, cost.targets.places);
    bench.tableau = take((bench.most_atoms + tableau_vectors) * pitch_for(bench.most_atoms));
    bench.atom_rows = take(bench.most_atoms * row);
  }
  return bench;
}

}  // namespace bregot::detail
