// The variational kernels, for the host code.
#pragma once

#include "kernels/cuda/launch.hpp"
#include "kernels/variational/job.hpp"

namespace bregot::detail::gpu {

inline constexpr int variational_warp_threads = 128;
inline constexpr int variational_block_threads = 256;

/// To be launched with (VariationalJob, Launch). A problem has part of a warp, or else blocks.
template <class Real>
const void* variational_kernel(bool within_warp, bool with_auto);

}  // namespace bregot::detail::gpu
