// The kernels of the forecasting rules and of quantiles. Rules, losses and options are run-time
// branches.

#include "kernels/cuda/array_team.cuh"
#include "kernels/cuda/meta_launch.hpp"
#include "kernels/rules/meta_rounds.hpp"
#include "kernels/rules/quantiles.hpp"

namespace bregot::detail::gpu {

template <class Real, class Group, int Threads>
__global__ __launch_bounds__(Threads,
                             1) void meta_rounds(const __grid_constant__ MetaJob<Real> job,
                                                 const __grid_constant__ Launch<Real> launch) {
  GridTeam<MetaJob<Real>, Group> team(job, launch);
  rules::run(team, job, team.share(job.problems));
}

template <class Real>
__global__ __launch_bounds__(meta_warp_threads) void quantiles(
    const __grid_constant__ QuantileJob<Real> job, const __grid_constant__ Launch<Real> launch) {
  WarpGroup group(launch);
  GpuArrayTeam<Real, WarpGroup> team(group);
  rules::sort_quantiles(team, job, {group.team(), job.problems, group.teams()});
}

template <class Real>
const void* meta_kernel(bool within_warp) {
  return reinterpret_cast<const void*>(
      within_warp ? &meta_rounds<Real, WarpGroup, meta_warp_threads>
                  : &meta_rounds<Real, GridGroup<Real>, meta_block_threads>);
}

template <class Real>
const void* quantile_kernel() {
  return reinterpret_cast<const void*>(&quantiles<Real>);
}

template const void* meta_kernel<float>(bool);
template const void* meta_kernel<double>(bool);
template const void* quantile_kernel<float>();
template const void* quantile_kernel<double>();

}  // namespace bregot::detail::gpu
