// Compiles a program's own generator or loss into the library's rounds. Link bregot::experimental,
// and see docs/own-mathematics.md. It is not covered by the promise of compatibility.
#pragma once

#ifdef __CUDACC__
#error "this header is for the host's compiler; nvcc takes bregot/experimental/on_cuda.cuh"
#endif

#include "bregot/aggregator.hpp"
#include "bregot/experimental/custom_variants.hpp"
#include "kernels/common/custom_maths.hpp"
#include "kernels/cpu/dispatch.hpp"

// clang-format off: after the headers that must not be compiled for one instruction set.
#include "kernels/cpu/custom_target.hpp"
// clang-format on

namespace bregot::detail {

struct Extender {
  template <class Real, class Parts>
  static CustomKernels kernels(Form form) {
    const auto on_cuda = custom_cuda_kernels<Real, Parts>;
    CustomKernels found = on_cuda != nullptr ? on_cuda(form) : CustomKernels{};
    found.host = with_custom_variant<Real, Parts>(form, []<class Variant>(Variant) -> const void* {
      static constexpr std::array<Kernel<RoundsJob<Real>>, 3> versions{
          BREGOT_VERSIONS(kernel<Variant>)};
      return static_cast<const void*>(versions.data());
    });
    return found;
  }

  template <class Real, class Parts>
  static Aggregator<Real> make(const Context& context, Index learners, const Rule& rule,
                               const AggregatorOptions& options, const Parts& parts) {
    CustomMaths custom;
    custom.has_loss = Parts::has_loss;
    custom.parameters = std::as_bytes(std::span(&parts, 1));
    custom.kernels = &kernels<Real, Parts>;
    if constexpr (Parts::has_generator) {
      custom.value = [s = parts.generator](double x) { return s.value(x); };
      custom.slope = [s = parts.generator](double x) { return s.slope(x); };
      if constexpr (requires { parts.generator.weighted; })
        custom.weighted = parts.generator.weighted;
    }
    return {context, learners, rule, options, &custom};
  }
};

}  // namespace bregot::detail

namespace bregot::experimental {

/// An ordinary aggregator whose divergence comes from `generator`, and whose forecasts are scored
/// by `loss`. Either may be `BuiltIn{}`. On a CUDA context the program also needs an `OnCuda`.
template <Precision Real, class G, class L = BuiltIn>
Aggregator<Real> aggregator(const Context& context, Index learners, const Rule& rule,
                            const AggregatorOptions& options, const G& generator,
                            const L& loss = {}) {
  return detail::Extender::make<Real>(context, learners, rule, options,
                                      detail::CustomParts<G, L>{generator, loss});
}

}  // namespace bregot::experimental
