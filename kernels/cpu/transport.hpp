// The entry point of the transport kernel.
#pragma once

#include "kernels/cpu/dispatch.hpp"
#include "kernels/transport/job.hpp"

namespace bregot::detail {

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
