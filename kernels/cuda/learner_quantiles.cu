// Weighted quantiles by CUB: one sort for all problems and levels, one scan, and a binary search
// for each quantile. The weights are added as integers, so the scan's order changes no bit.

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/thread/thread_search.cuh>

#include "kernels/cuda/learner_access.cuh"
#include "kernels/cuda/learner_launch.hpp"
#include "kernels/learners/quantiles.hpp"
#include "kernels/learners/sums.hpp"

namespace bregot::detail::gpu {
namespace sets {

__global__ void enumerate(std::uint32_t* learners, Index size) {
  const Index learner = thread_index();
  if (learner < size) learners[learner] = static_cast<std::uint32_t>(learner);
}

/// The weight at a place of [problems, sorted learners].
template <class Real>
struct SortedWeight {
  const Real* weights;
  const std::uint32_t* learners;
  Index size;

  BREGOT_FN Count operator()(Index place) const {
    const Index rank = place % size;
    return count_of(weights[place - rank + learners[rank]]);
  }
};

/// One problem's running counts, from 0.
struct CountsFrom {
  const Count* counts;
  Count start;

  BREGOT_FN Count operator[](Index rank) const { return counts[rank] - start; }
};

using Levels = std::array<double, LearnerJob<float>::most_levels>;

/// A thread for each problem and level.
template <class Real>
__global__ void search_ranks(const __grid_constant__ LearnerJob<Real> job,
                             const SortedForecasts<Real> sorted,
                             const __grid_constant__ Levels levels) {
  const Index search = thread_index();
  if (search >= job.problems * job.outputs) return;
  const Index last = job.set.learners - 1;
  const Count* const own = sorted.counts + search / job.outputs * job.set.learners;
  const CountsFrom counts{own, own == sorted.counts ? 0 : own[-1]};
  const Count rank = rank_of(levels[search % job.outputs], counts[last]);
  put_result(job, search, sorted.forecasts[cub::LowerBound(counts, last, rank)]);
}

}  // namespace sets

template <class Real>
cudaError_t select_quantiles(const LearnerJob<Real>& job, SortedForecasts<Real>& sorted,
                             cudaStream_t stream) {
  const Index size = job.set.learners;
  auto* const unsorted = reinterpret_cast<std::uint32_t*>(sorted.counts);  // Free until the scan.
  const auto blocks = [](Index threads) {
    return static_cast<unsigned>((threads + learner_threads - 1) / learner_threads);
  };
  const bool runs = sorted.temporary != nullptr;
  if (runs) sets::enumerate<<<blocks(size), learner_threads, 0, stream>>>(unsorted, size);

  std::size_t sort_bytes = sorted.temporary_bytes;
  cudaError_t code =
      cub::DeviceRadixSort::SortPairs(sorted.temporary, sort_bytes, job.tile, sorted.forecasts,
                                      unsorted, sorted.learners, size, 0, 8 * sizeof(Real), stream);
  if (code != cudaSuccess) return code;

  std::size_t scan_bytes = sorted.temporary_bytes;
  const auto weights =
      thrust::make_transform_iterator(thrust::make_counting_iterator(Index{0}),
                                      sets::SortedWeight<Real>{job.weights, sorted.learners, size});
  code = cub::DeviceScan::InclusiveSum(sorted.temporary, scan_bytes, weights, sorted.counts,
                                       job.problems * size, stream);
  sorted.temporary_bytes = std::max(sort_bytes, scan_bytes);
  if (code != cudaSuccess || !runs) return code;

  sets::Levels levels{};
  std::ranges::copy(job.levels, levels.begin());
  sets::search_ranks<<<blocks(job.problems * job.outputs), learner_threads, 0, stream>>>(
      job, sorted, levels);
  return cudaGetLastError();
}

template cudaError_t select_quantiles(const LearnerJob<float>&, SortedForecasts<float>&,
                                      cudaStream_t);
template cudaError_t select_quantiles(const LearnerJob<double>&, SortedForecasts<double>&,
                                      cudaStream_t);

}  // namespace bregot::detail::gpu
