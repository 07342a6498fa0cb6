// The entry point of the transport kernel.
#pragma once

#include <algorithm>

#include "kernels/cpu/dispatch.hpp"
#include "kernels/transport/job.hpp"

namespace bregot::detail {

/// Fewer elements of a matrix than this do not pay for waking a thread.
inline constexpr Index slab_grain = 65536;

/// Into how many runs of rows a product is split. Each costs about five rows more.
inline Index slabs_for(Index rows, Index length) {
  return std::clamp<Index>(std::min(rows / 128, rows * length / slab_grain), 1, 64);
}

/// What one thread needs to run its share of a job.
struct Assignment {
  const WorkspaceLayout& layout;
  double* memory;
  Share share;
  int threads;  ///< That it may fork into.
  Index slabs;
};

using TransportKernel = void (*)(const TransportJob&, const Assignment&);
TransportKernel transport_kernel(const InstructionSet& set);

}  // namespace bregot::detail
