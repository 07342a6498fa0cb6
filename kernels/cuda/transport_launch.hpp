// The transport kernels and their argument beside the job. Plain C++, shared with the host code.
#pragma once

#include <array>

#include "kernels/cuda/launch.hpp"
#include "kernels/transport/workspace_layout.hpp"

namespace bregot::detail::gpu {

/// The costs that one kernel serves.
enum class CostFamily : std::uint8_t { dense, line };

/// The most in a block. More would leave each too few registers for a matrix's rows, or for the
/// interior point's scan.
inline constexpr int transport_threads = 256;

/// A scan takes one turn if no thread has more elements than this.
inline constexpr int longest_run = 9;

/// Holds the map of any scan.
using MapRoom = std::array<double, 25>;

struct TransportLaunch {
  Launch<double> group;
  WorkspaceLayout layout;
  double* memory = nullptr;
  MapRoom* block_maps = nullptr;
  Index first = 0;                ///< The problems before it are left out.
  bool interior_on_chip = false;  ///< The interior point's columns are in shared memory.
};

template <TaskFamily Tasks, CostFamily Costs>
const void* transport_kernel();

}  // namespace bregot::detail::gpu
