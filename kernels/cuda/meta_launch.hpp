// The kernels of the forecasting rules, for the host code.
#pragma once

#include "kernels/cuda/launch.hpp"
#include "kernels/rules/job.hpp"

namespace bregot::detail::gpu {

inline constexpr int meta_warp_threads = 128;
inline constexpr int meta_block_threads = 256;

/// To be launched with (MetaJob, Launch). A problem has part of a warp, or else blocks.
template <class Real>
const void* meta_kernel(bool within_warp);

/// To be launched with (QuantileJob, Launch). A distribution has part of a warp.
template <class Real>
const void* quantile_kernel();

}  // namespace bregot::detail::gpu
