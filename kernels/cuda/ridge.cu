// Ridge regression, with a block for a problem and part of a warp for each of its factors.

#include "kernels/cuda/groups.cuh"
#include "kernels/cuda/ridge_launch.hpp"
#include "kernels/rules/ridge.hpp"

namespace bregot::detail::gpu {

struct RidgeLanes : WarpGroup {
  using WarpGroup::WarpGroup;

  BREGOT_FN double sum(double own) const {
    Reduction<1, double, 1> reduction;
    reduction.values[0] = own;
    combine(reduction);
    return reduction.values[0];
  }
};

struct RidgeTeam {
  RidgeLanes lanes;
  int factor;
  bool idle;  ///< The thread only fills the last warp.
  double* row;

  BREGOT_FN void sync() const { __syncthreads(); }
  template <class Work>
  BREGOT_FN void each_factor(Work work) const {
    if (!idle) work(lanes, factor, row);
  }
};

template <class Real, bool OnChip>
__global__ __launch_bounds__(ridge_threads) void ridge_rounds(
    const __grid_constant__ RidgeJob<Real> job, const __grid_constant__ RidgeLaunch launch) {
  extern __shared__ double held_factors[];
  const Index size = job.factors * job.factor_size();
  const Index pitch = job.learners + 1;
  double* const rows =
      OnChip ? held_factors + size : launch.rows + blockIdx.x * pitch * job.factors;
  const int factor = threadIdx.x / launch.lanes;
  const RidgeTeam team{RidgeLanes(launch.lanes), factor, factor >= job.factors,
                       rows + factor * pitch};
  const auto copy = [&](double* to, const double* from) {
    for (int k = threadIdx.x; OnChip && k < size; k += blockDim.x) to[k] = from[k];
  };
  for (Index problem = blockIdx.x; problem < job.problems; problem += gridDim.x) {
    if (job.rounds_of(problem) == 0) continue;
    auto& stored = *reinterpret_cast<RidgeScalars*>(job.state_of(problem));
    double* const factors = job.state_of(problem) + job.scalars;
    RidgeScalars scalars = stored;
    copy(held_factors, factors);
    team.sync();
    regression::run(team, job, problem, OnChip ? held_factors : factors, scalars);
    team.sync();
    if (!job.learn) continue;
    copy(factors, held_factors);
    if (threadIdx.x == 0) stored = scalars;
  }
}

template <class Real>
const void* ridge_kernel(bool on_chip) {
  return reinterpret_cast<const void*>(on_chip ? &ridge_rounds<Real, true>
                                               : &ridge_rounds<Real, false>);
}

template const void* ridge_kernel<float>(bool);
template const void* ridge_kernel<double>(bool);

}  // namespace bregot::detail::gpu
