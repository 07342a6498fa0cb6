// The kernels of panels. Schemes, losses and options are run-time branches.

#include "kernels/cuda/meta_launch.hpp"
#include "kernels/cuda/teams.cuh"
#include "kernels/rounds/all.hpp"
#include "kernels/rules/all.hpp"

namespace bregot::detail::gpu {

template <class Real, class Group, int Threads>
__global__ __launch_bounds__(Threads, 1) void sit(const __grid_constant__ MetaJob<Real> job,
                                                  const __grid_constant__ Launch<Real> launch) {
  const Group group(launch);
  GridTeam<MetaJob<Real>, Group> team(job, launch);
  panel::run(team, job, team.share(job.problems), group.rank(), group.size());
}

template <class Real>
const void* meta_kernel(bool within_warp) {
  return reinterpret_cast<const void*>(within_warp
                                           ? &sit<Real, WarpGroup, meta_warp_threads>
                                           : &sit<Real, GridGroup<Real>, meta_block_threads>);
}

template const void* meta_kernel<float>(bool);
template const void* meta_kernel<double>(bool);

}  // namespace bregot::detail::gpu
