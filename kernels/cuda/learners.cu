// The kernels of learner sets. Steps with the same shape of launch share one.

#include "kernels/cuda/learner_access.cuh"
#include "kernels/cuda/learner_launch.hpp"
#include "kernels/learners/forecasts.hpp"
#include "kernels/learners/items.hpp"
#include "kernels/learners/quantiles.hpp"
#include "kernels/learners/sums.hpp"

namespace bregot::detail::gpu {
namespace sets {

BREGOT_FN Index thread_index() { return Index{blockIdx.x} * blockDim.x + threadIdx.x; }

template <class Real>
__global__ void screen(const __grid_constant__ LearnerJob<Real> job) {
  const bool bad = __syncthreads_or(copy_features(job, blockIdx.y, threadIdx.x, blockDim.x)) != 0;
  if (threadIdx.x == 0) mark_row(job, blockIdx.y, bad);
}

/// Reads each parameter once, in whole cache lines, and applies the link on the way out.
template <class Real>
__global__ __launch_bounds__(learner_threads) void multiply(
    const __grid_constant__ LearnerJob<Real> job) {
  const SetPlan<Real>& set = job.set;
  const Index column = thread_index() * Pack<Real>::width;
  if (column >= set.row_size()) return;
  const Real* const x = job.input_row(blockIdx.y);
  const Real* from = set.parameters + column;
  Pack<Real> margin = Real(0);
#pragma unroll 8
  for (Index j = 0; j < set.depth; ++j, from += set.depth_stride()) {
    margin = fma(load_once(from), x[j], margin);
  }
  store(job.tile_row(blockIdx.y) + column, linked(set.link, margin));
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
BREGOT_FN void sum_slab(const LearnerJob<Real>& job, const Slab& slab) {
  __shared__ double by_warp[learner_threads / warp_size];
  double sum = weighted_sum(job, slab, slab.begin, slab.end, threadIdx.x, learner_threads);
  for (int distance = warp_size / 2; distance > 0; distance /= 2) {
    sum += __shfl_xor_sync(~0U, sum, distance);
  }
  if (threadIdx.x % warp_size == 0) by_warp[threadIdx.x / warp_size] = sum;
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (int warp = 1; warp < learner_threads / warp_size; ++warp) sum += by_warp[warp];
  job.partials[slab.place] = sum;
}

template <class Real>
BREGOT_FN void count_slab(const LearnerJob<Real>& job, const Slab& slab) {
  static_assert(Selection::bins == learner_threads);
  __shared__ Count counts[Selection::bins];
  counts[threadIdx.x] = 0;
  __syncthreads();
  count_digits(job, slab, threadIdx.x, learner_threads, [&](Count bin, Count weight) {
    if (weight > 0) atomicAdd(&counts[bin], weight);
  });
  __syncthreads();
  const Count count = counts[threadIdx.x];
  if (count > 0) atomicAdd(&job.selections[slab.search].counts[threadIdx.x], count);
}

template <class Real>
__global__ __launch_bounds__(learner_threads) void slabs(
    const __grid_constant__ LearnerJob<Real> job) {
  const Slab slab = slab_of(job, blockIdx.x);
  if (job.step == SetStep::sum) return sum_slab(job, slab);
  count_slab(job, slab);
}

}  // namespace sets

template <class Real>
LearnerKernels learner_kernels() {
  const auto address = [](auto* kernel) { return reinterpret_cast<const void*>(kernel); };
  return {address(&sets::screen<Real>), address(&sets::multiply<Real>), address(&sets::packs<Real>),
          address(&sets::items<Real>), address(&sets::slabs<Real>)};
}

template LearnerKernels learner_kernels<float>();
template LearnerKernels learner_kernels<double>();

}  // namespace bregot::detail::gpu
