// How the mathematics of learner sets reaches memory on the GPU.
#pragma once

#include "kernels/cuda/pack.cuh"
#include "kernels/learners/job.hpp"

namespace bregot::detail::gpu::sets {

BREGOT_FN Index thread_index() { return Index{blockIdx.x} * blockDim.x + threadIdx.x; }

template <class Real>
BREGOT_FN Pack<Real> load(const Real* from) {
  return *reinterpret_cast<const Pack<Real>*>(from);
}

template <class Real>
BREGOT_FN void store(Real* to, Pack<Real> values) {
  *reinterpret_cast<Pack<Real>*>(to) = values;
}

/// With zeros from lane `count` on. `from` need not be aligned.
template <class Real>
BREGOT_FN Pack<Real> load_first(const Real* from, Index count) {
  const bool aligned = reinterpret_cast<std::uintptr_t>(from) % sizeof(Pack<Real>) == 0;
  if (aligned && count >= Pack<Real>::width) return load(from);
  return by_lane<Pack<Real>>([&](int k) { return k < count ? from[k] : 0; });
}

template <class Real>
BREGOT_FN Pack<Real> gather(const Real* from, const std::int32_t* indices) {
  return by_lane<Pack<Real>>([&](int k) { return from[indices[k]]; });
}

template <class Real>
BREGOT_FN double lane_sum(Pack<Real> values) {
  double sum = 0;
  repeat<Pack<Real>::width>([&](int k) { sum += values[k]; });
  return sum;
}

BREGOT_FN void keep_least(Count* least, Count value) { atomicMin(least, value); }

}  // namespace bregot::detail::gpu::sets
