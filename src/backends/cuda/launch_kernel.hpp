#pragma once

#include <array>

#include "src/backends/cuda/card.hpp"

namespace bregot::detail::gpu {

struct LaunchShape {
  std::array<Index, 3> blocks;
  Index threads;
  Index shared_bytes = 0;
  bool cooperative = false;  ///< The blocks wait for each other, so all must be resident together.
};

/// Queues it on the card's stream. The arguments must have the types of the kernel's parameters.
template <class... Arguments>
void launch_kernel(const Card& card, const void* kernel, const LaunchShape& shape,
                   const Arguments&... arguments) {
  const OnDevice scope(card.device);
  const auto narrow = [](Index size) { return static_cast<unsigned>(size); };
  const auto [x, y, z] = shape.blocks;
  std::array<void*, sizeof...(Arguments)> addresses{const_cast<Arguments*>(&arguments)...};
  const auto start = shape.cooperative ? &cudaLaunchCooperativeKernel : &cudaLaunchKernel;
  check(start(kernel, dim3(narrow(x), narrow(y), narrow(z)), dim3(narrow(shape.threads)),
              addresses.data(), narrow(shape.shared_bytes), card.stream),
        "launch a kernel");
}

}  // namespace bregot::detail::gpu
