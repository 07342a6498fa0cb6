// The card that a context runs on, and the arithmetic of launch sizes.
#pragma once

#include <algorithm>
#include <bit>
#include <optional>

#include "kernels/cuda/launch.hpp"
#include "src/backends/cuda/on_device.hpp"

namespace bregot::detail::gpu {

class VendorLibraries;

struct Card {
  int device = 0;
  cudaStream_t stream = nullptr;
  int processors = 0;
  int shared_bytes = 0;          ///< The most that one block may ask for.
  std::optional<Regime> forced;  ///< No regime for shorter rows is used.
  VendorLibraries* libraries = nullptr;
  bool cooperative = true;  ///< Whether the blocks of a launch can wait for each other.
};

constexpr Index divide_up(Index x, Index y) { return (x + y - 1) / y; }
constexpr Index power_of_two(Index x) {
  return static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(x)));
}
/// At least two, so that a forced regime has a barrier that matters.
constexpr Index whole_warps(Index threads, Index most) {
  return std::clamp(divide_up(threads, warp_size) * warp_size, Index{2} * warp_size, most);
}

}  // namespace bregot::detail::gpu
