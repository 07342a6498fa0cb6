// The kernels of the calibration, for the host code.
#pragma once

#include "kernels/calibration/job.hpp"
#include "kernels/cuda/launch.hpp"

namespace bregot::detail::gpu {

inline constexpr int summary_warp_threads = 128;
inline constexpr int summary_block_threads = 256;
/// Few, so that a small batch spreads over the processors.
inline constexpr int calibration_threads = 32;

/// To be launched with (SummaryJob, Launch). A summary has part of a warp, or else blocks.
template <class Real>
const void* summary_kernel(bool within_warp);

/// To be launched with (CalibrationJob). A problem has a thread.
template <class Real>
const void* calibration_kernel();

}  // namespace bregot::detail::gpu
