// The kernels of learner sets. Plain C++, shared with the host code.
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/cuda/launch.hpp"
#include "kernels/learners/job.hpp"

namespace bregot::detail::gpu {

inline constexpr int learner_threads = 256;

/// Each takes the job as its one argument. Where a step has rows, they are the grid's y.
struct LearnerKernels {
  const void* screen;  ///< A block for each row.
  const void* packs;   ///< A thread for each pack of learners: stumps, and finishing.
  const void* items;   ///< A thread for each item, or sparse model.
  const void* slabs;   ///< A block for each task.
};

template <class Real>
LearnerKernels learner_kernels();

/// The workspace of `SetStep::select`.
template <class Real>
struct SortedForecasts {
  Real* forecasts = nullptr;          ///< [learners], rising.
  std::uint32_t* learners = nullptr;  ///< Whose they are.
  /// [problems, learners]: the running count of their weights. It goes on from one problem to the
  /// next, modulo 2^64.
  Count* counts = nullptr;
  void* temporary = nullptr;  ///< CUB's.
  std::size_t temporary_bytes = 0;
};

/// Queues that step. Without temporary storage it only sets `temporary_bytes`, as CUB does.
template <class Real>
cudaError_t select_quantiles(const LearnerJob<Real>& job, SortedForecasts<Real>& sorted,
                             cudaStream_t stream);

}  // namespace bregot::detail::gpu
