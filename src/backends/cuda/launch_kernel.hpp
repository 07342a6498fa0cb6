#pragma once

#include <array>

#include "src/backends/cuda/card.hpp"

namespace bregot::detail::gpu {

struct LaunchShape {
  std::array<Index, 3> blocks;
  Index threads;
  Index shared_bytes = 0;
};

/// For a kernel whose blocks never wait for each other. The card must be current.
template <class... Arguments>
void launch_kernel(const Card& card, const void* kernel, const LaunchShape& shape,
                   Arguments... arguments) {
  const auto narrow = [](Index size) { return static_cast<unsigned>(size); };
  const auto [x, y, z] = shape.blocks;
  std::array<void*, sizeof...(Arguments)> addresses{&arguments...};
  check(cudaLaunchKernel(kernel, dim3(narrow(x), narrow(y), narrow(z)), dim3(narrow(shape.threads)),
                         addresses.data(), narrow(shape.shared_bytes), card.stream),
        "launch a kernel");
}

}  // namespace bregot::detail::gpu
