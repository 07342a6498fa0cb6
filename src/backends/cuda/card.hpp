// What every runner needs to size and make a launch.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "kernels/cuda/launch.hpp"
#include "src/backends/cuda/check.hpp"

namespace bregot::detail::gpu {

struct Card {
  int device = 0;
  cudaStream_t stream = nullptr;
  int processors = 0;
  int shared_bytes = 0;          ///< The most that one block may ask for.
  std::optional<Regime> forced;  ///< No regime for shorter rows is used.
};

constexpr Index divide_up(Index x, Index y) { return (x + y - 1) / y; }
constexpr Index power_of_two(Index x) {
  return static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(x)));
}
/// At least two, so that a forced regime has a barrier that matters.
constexpr Index whole_warps(Index threads, Index most) {
  return std::clamp(divide_up(threads, warp_size) * warp_size, Index{2} * warp_size, most);
}

/// How many blocks the whole card holds at once.
inline Index resident_blocks(const void* kernel, Index threads, std::size_t shared_bytes,
                             const Card& card) {
  int each = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, static_cast<int>(threads),
                                                      shared_bytes),
        "size a launch");
  return Index{std::max(each, 1)} * card.processors;
}

/// Lets a kernel ask for all the shared memory there is, and returns its bytes. The limit belongs
/// to the kernel, which other runners share, so it is always the most.
inline Index reserve_shared(const void* kernel, const Card& card) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel), "load a kernel");
  const int room = card.shared_bytes - static_cast<int>(attributes.sharedSizeBytes);
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, room),
        "reserve shared memory");
  return room;
}

/// Blocks that wait for each other must be launched `together`.
template <class Job, class Plan>
void launch_kernel(const void* kernel, Index blocks, Index threads, std::size_t shared_bytes,
                   bool together, const Card& card, const Job& job, Plan& plan) {
  std::array<void*, 2> arguments{const_cast<Job*>(&job), &plan};
  const auto launch = together ? &cudaLaunchCooperativeKernel : &cudaLaunchKernel;
  check(launch(kernel, dim3(static_cast<unsigned>(blocks)), dim3(static_cast<unsigned>(threads)),
               arguments.data(), shared_bytes, card.stream),
        "launch a kernel");
}

}  // namespace bregot::detail::gpu
