// What bregot/experimental/aggregator.hpp tells the library about a program's generator and loss.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "kernels/common/jobs.hpp"

namespace bregot::detail {

struct CustomMaths {
  const char* version = BREGOT_VERSION;  ///< The kernels share the jobs' layout with this release.
  std::function<double(double)> value;   ///< s. Empty if the generator is the rule's.
  std::function<double(double)> slope;
  bool weighted = false;
  bool has_loss = false;
  std::span<const std::byte> parameters;
  /// Leaves out `parameters`, and the GPU's kernels if the program has none.
  CustomKernels (*kernels)(Form) = nullptr;
};

}  // namespace bregot::detail
