// Compiles a program's own generator or loss into the library's GPU kernels. See
// docs/own-mathematics.md. It is not covered by the promise of compatibility.
#pragma once

#include "bregot/experimental/custom_variants.hpp"
#include "kernels/cuda/kernels.cuh"

namespace bregot::detail::gpu {

template <class Function, class Real, class... More>
BREGOT_FN Pack<Real> map_lanes(const Function function, Pack<Real> x, More... more) {
  return by_lane<Pack<Real>>([&](int k) { return function(x[k], more[k]...); });
}

}  // namespace bregot::detail::gpu

#include "kernels/rounds/custom.hpp"

namespace bregot::experimental {

/// While the program has one of these, `aggregator` with the same types runs on a CUDA context.
/// Define it as a global.
template <Precision Real, class G, class L = BuiltIn>
struct OnCuda {
  using Parts = detail::CustomParts<G, L>;

  OnCuda() noexcept { detail::custom_cuda_kernels<Real, Parts> = &kernels; }

  static detail::CustomKernels kernels(detail::Form form) {
    return detail::with_custom_variant<Real, Parts>(form, []<class Variant>(Variant) {
      return detail::CustomKernels{
          .shared = detail::gpu::memory_kernel_of<Variant>(detail::gpu::Regime::shared),
          .grid = detail::gpu::memory_kernel_of<Variant>(detail::gpu::Regime::grid)};
    });
  }
};

}  // namespace bregot::experimental
