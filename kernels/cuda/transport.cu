// One transport kernel. The build compiles this file for each family of tasks, BREGOT_TASKS, and of
// costs, BREGOT_COSTS, so that no kernel pays for the registers and the stack of another.

#include "kernels/cuda/transport_launch.hpp"
#include "kernels/cuda/transport_team.cuh"

#undef BREGOT_TARGET
#define BREGOT_TARGET gpu::BREGOT_COSTS::BREGOT_TASKS

namespace bregot::detail::BREGOT_TARGET {

constexpr TaskFamily task_family = TaskFamily::BREGOT_TASKS;
constexpr CostFamily cost_family = CostFamily::BREGOT_COSTS;

using TransportTeam = GpuTransportTeam<TransportGroup>;
constexpr Served served{.lines = cost_family == CostFamily::line,
                        .dense = cost_family == CostFamily::dense,
                        .float_kernels = task_family == TaskFamily::sinkhorn};

}  // namespace bregot::detail::BREGOT_TARGET

#include "kernels/transport/tasks.hpp"

namespace bregot::detail::BREGOT_TARGET {

__global__ __launch_bounds__(transport_threads,
                             1) void transport(const __grid_constant__ TransportJob job,
                                               const __grid_constant__ TransportLaunch launch) {
  TransportGroup group(launch.group);
  TransportTeam team(group, launch.block_maps + group.team() * group.blocks());
  Workspace workspace(team, job, launch.layout, launch.memory + group.team() * launch.layout.size);
  if (launch.interior_on_chip) {
    workspace.interior = dynamic_shared<double>();
    fill(team, WorkspaceLayout::interior_columns * job.cost.pitch, 0, workspace.interior);
  }
  run<task_family>(workspace, {launch.first + group.team(), job.problems, group.teams()});
}

}  // namespace bregot::detail::BREGOT_TARGET

namespace bregot::detail::gpu {

template <TaskFamily Tasks, CostFamily Costs>
const void* transport_kernel() {
  return reinterpret_cast<const void*>(&BREGOT_TARGET::transport);
}

template const void* transport_kernel<TaskFamily::BREGOT_TASKS, CostFamily::BREGOT_COSTS>();

}  // namespace bregot::detail::gpu
