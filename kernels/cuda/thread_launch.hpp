// The kernels that give each problem one thread, for the host code. A block is one warp.
#pragma once

#include "kernels/cuda/launch.hpp"
#include "kernels/rules/job.hpp"

namespace bregot::detail::gpu {

template <class Real>
constexpr int packs_of(Index length) {
  constexpr Index width = pack_bytes / sizeof(Real);
  return static_cast<int>((length + width - 1) / width);
}

/// The packs that each thread has.
struct ThreadMemory {
  int scratch = 0;  ///< In shared memory.
  int state = 0;    ///< After those, or in the launch's `scratch` if it has one.
};

template <class Real>
constexpr ThreadMemory thread_memory(const RoundsJob<Real>& job) {
  return {job.slots_used() * packs_of<Real>(job.learners)};
}

template <class Real>
constexpr ThreadMemory thread_memory(const MetaJob<Real>& job) {
  static_assert(sizeof(RuleScalars) == pack_bytes);
  const int row = packs_of<Real>(job.learners);
  const int meta_row = packs_of<Real>(job.size);
  const auto rows =
      static_cast<int>(job.base_rows().count + job.guard_rows().count) + (job.origin ? 1 : 0);
  return {job.slots_used() * row + job.meta_slots * meta_row,
          rows * row + (job.most_arrays + 1) * meta_row + job.size + 1};
}

/// To be launched with (Job, Launch). Of `RoundsJob`s, it runs those that are `extended()`.
template <class Job>
const void* thread_kernel_for(const Job& job_template);

}  // namespace bregot::detail::gpu
