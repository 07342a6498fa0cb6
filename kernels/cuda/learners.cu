// The kernels of learner sets that no library has: their own layout, links and models. Steps with
// the same shape of launch share one.

#include <cub/block/block_reduce.cuh>

#include "kernels/cuda/learner_access.cuh"
#include "kernels/cuda/learner_launch.hpp"
#include "kernels/learners/forecasts.hpp"
#include "kernels/learners/items.hpp"
#include "kernels/learners/sums.hpp"

namespace bregot::detail::gpu {
namespace sets {

template <class Real>
__global__ void screen(const __grid_constant__ LearnerJob<Real> job) {
  const bool bad = __syncthreads_or(copy_features(job, blockIdx.y, threadIdx.x, blockDim.x)) != 0;
  if (threadIdx.x == 0) mark_row(job, blockIdx.y, bad);
}

template <class Real>
__global__ __launch_bounds__(learner_threads) void packs(
    const __grid_constant__ LearnerJob<Real> job) {
  const Index learner = thread_index() * Pack<Real>::width;
  if (learner >= job.set.pitch) return;
  if (job.set.kind != SetKind::stumps) return finish_pack(job, blockIdx.y, learner);
  store(job.tile_row(blockIdx.y) + learner,
        stump_forecasts(job, blockIdx.y, learner, job.set.parameters + learner));
}

template <class Real>
__global__ __launch_bounds__(learner_threads) void items(
    const __grid_constant__ LearnerJob<Real> job) {
  const Index item = thread_index();
  if (job.step != SetStep::evaluate) {
    if (item < job.items) run_item(job, blockIdx.y, item);
  } else if (item < job.set.pitch) {
    job.tile_row(blockIdx.y)[item] = sparse_margin(job, blockIdx.y, item);
  }
}

template <class Real>
__global__ __launch_bounds__(learner_threads) void slabs(
    const __grid_constant__ LearnerJob<Real> job) {
  const Slab slab = slab_of(job, blockIdx.x);
  const double own = weighted_sum(job, slab, slab.begin, slab.end, threadIdx.x, learner_threads);
  const double sum = cub::BlockReduce<double, learner_threads>().Sum(own);
  if (threadIdx.x == 0) job.partials[slab.place] = sum;
}

}  // namespace sets

template <class Real>
LearnerKernels learner_kernels() {
  const auto address = [](auto* kernel) { return reinterpret_cast<const void*>(kernel); };
  return {address(&sets::screen<Real>), address(&sets::packs<Real>), address(&sets::items<Real>),
          address(&sets::slabs<Real>)};
}

template LearnerKernels learner_kernels<float>();
template LearnerKernels learner_kernels<double>();

}  // namespace bregot::detail::gpu
