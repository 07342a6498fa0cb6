// The transport kernel. There is one, since its tasks share nearly all their code.

#include "kernels/cuda/array_team.cuh"
#include "kernels/cuda/transport_launch.hpp"
#include "kernels/transport/tasks.hpp"

namespace bregot::detail::gpu {

__global__ __launch_bounds__(transport_threads,
                             1) void transport(const __grid_constant__ TransportJob job,
                                               const __grid_constant__ TransportLaunch launch) {
  GridGroup<double> group(launch.group);
  TransportTeam team(group, launch.block_maps + group.team() * launch.group.blocks);
  run(team, job, launch.layout, launch.memory + group.team() * launch.layout.size,
      {group.team(), job.problems, group.teams()});
}

const void* transport_kernel() { return reinterpret_cast<const void*>(&transport); }

}  // namespace bregot::detail::gpu
