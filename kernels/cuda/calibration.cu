// The kernels that sum up each round's forecasts, and that calibrate them.

#include "kernels/cuda/calibration_launch.hpp"
#include "kernels/cuda/row_teams.cuh"
// After the packs.
#include "kernels/calibration/calibrate.hpp"
#include "kernels/calibration/summarise.hpp"

namespace bregot::detail::gpu {

template <class Real, class Group, int Threads>
__global__ __launch_bounds__(Threads) void summarise_rounds(
    const __grid_constant__ SummaryJob<Real> job, const __grid_constant__ Launch<Real> launch) {
  GridTeam<SummaryJob<Real>, Group> team(job, launch);
  summary::run(team, job, team.share(job.problems));
}

// Without the least number of blocks, ptxas spills to fit more of them.
template <class Real>
__global__ __launch_bounds__(calibration_threads, 1) void calibrate_rounds(
    const __grid_constant__ CalibrationJob<Real> job) {
  calibrate(job, {Index{blockIdx.x} * blockDim.x + threadIdx.x, job.problems,
                  Index{gridDim.x} * blockDim.x});
}

template <class Real>
const void* summary_kernel(bool within_warp) {
  return reinterpret_cast<const void*>(
      within_warp ? &summarise_rounds<Real, WarpGroup, summary_warp_threads>
                  : &summarise_rounds<Real, GridGroup<Real>, summary_block_threads>);
}

template <class Real>
const void* calibration_kernel() {
  return reinterpret_cast<const void*>(&calibrate_rounds<Real>);
}

template const void* summary_kernel<float>(bool);
template const void* summary_kernel<double>(bool);
template const void* calibration_kernel<float>();
template const void* calibration_kernel<double>();

}  // namespace bregot::detail::gpu
