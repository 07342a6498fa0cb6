// The kernels of online variational inference. Rules, losses and tasks are run-time branches.

#include "kernels/cuda/array_team.cuh"
#include "kernels/cuda/variational_launch.hpp"
#include "kernels/variational/tasks.hpp"

namespace bregot::detail::gpu {

template <class Real, bool WithAuto>
__global__ __launch_bounds__(variational_warp_threads, WithAuto ? 2 : 3) void variational_in_warps(
    const __grid_constant__ VariationalJob<Real> job, const __grid_constant__ Launch<Real> launch) {
  WarpGroup group(launch);
  GpuArrayTeam<Real, WarpGroup> team(group);
  const int first = threadIdx.x / launch.lanes * VariationalJob<Real>::scratch_slots;
  vi::run<WithAuto>(
      team, job, {group.team(), job.problems, group.teams()},
      vi::Scratch<Real>{dynamic_shared<Real>() + first * launch.pitch, launch.pitch, true});
}

template <class Real>
__global__ __launch_bounds__(variational_block_threads, 1) void variational_in_blocks(
    const __grid_constant__ VariationalJob<Real> job, const __grid_constant__ Launch<Real> launch) {
  using Job = VariationalJob<Real>;
  GridGroup<Real> group(launch);
  GpuArrayTeam<Real, GridGroup<Real>> team(group);
  const Index slots = job.gathers ? Job::scratch_slots : Job::work_slots;
  Real* const columns = launch.on_chip ? dynamic_shared<Real>()
                                       : launch.scratch + group.team() * slots * launch.pitch;
  vi::run(team, job, {group.team(), job.problems, group.teams()},
          vi::Scratch<Real>{columns, launch.pitch, launch.on_chip});
}

template <class Real>
const void* variational_kernel(bool within_warp, bool with_auto) {
  if (!within_warp) return reinterpret_cast<const void*>(&variational_in_blocks<Real>);
  return reinterpret_cast<const void*>(with_auto ? &variational_in_warps<Real, true>
                                                 : &variational_in_warps<Real, false>);
}

template const void* variational_kernel<float>(bool, bool);
template const void* variational_kernel<double>(bool, bool);

}  // namespace bregot::detail::gpu
