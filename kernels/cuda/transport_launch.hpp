// The transport kernel's argument beside the job. Plain C++, shared with the host code.
#pragma once

#include "kernels/cuda/launch.hpp"
#include "kernels/transport/scan.hpp"
#include "kernels/transport/workspace_layout.hpp"

namespace bregot::detail::gpu {

inline constexpr int transport_threads = 512;  ///< The most in a block.

struct TransportLaunch {
  Launch<double> group;
  WorkspaceLayout layout;
  double* memory = nullptr;
  Affine2* block_maps = nullptr;
};

const void* transport_kernel();

}  // namespace bregot::detail::gpu
