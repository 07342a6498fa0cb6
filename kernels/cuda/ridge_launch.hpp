// The kernel of ridge regression, for the host code.
#pragma once

#include "kernels/rules/ridge_job.hpp"

namespace bregot::detail::gpu {

inline constexpr int ridge_threads = 512;

struct RidgeLaunch {
  int lanes = 0;           ///< For each factor: a power of two, up to a warp.
  double* rows = nullptr;  ///< Each block's scratch rows, if they and the factors are not on chip.
};

/// To be launched with (RidgeJob, RidgeLaunch). A block takes one problem at a time.
template <class Real>
const void* ridge_kernel(bool on_chip);

}  // namespace bregot::detail::gpu
