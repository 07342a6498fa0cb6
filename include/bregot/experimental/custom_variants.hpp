// The variants that a program compiles for its own generator and loss.
#pragma once

#include <type_traits>

#include "bregot/experimental/own.hpp"
#include "kernels/common/variants.hpp"

namespace bregot::detail {

template <class G, class L>
struct CustomParts {
  static_assert(std::is_trivially_copyable_v<G> && std::is_trivially_copyable_v<L>,
                "a generator or loss is copied to the device byte by byte");
  static constexpr bool has_generator = !std::is_same_v<G, experimental::BuiltIn>;
  static constexpr bool has_loss = !std::is_same_v<L, experimental::BuiltIn>;
  static_assert(has_generator || has_loss, "with neither of your own, use bregot::Aggregator");

  G generator;
  L loss;
};

template <class Real, class Parts, Form Known>
struct CustomVariant : Extended<Variant<RoundsJob<Real>, Known, true>> {
  using Custom = Parts;
};

template <class Real, class Parts, class Use>
auto with_custom_variant([[maybe_unused]] Form form, Use use) {
  if constexpr (!Parts::has_generator) {
    if (form == Form::entropy) return use(CustomVariant<Real, Parts, Form::entropy>{});
  }
  return use(CustomVariant<Real, Parts, Form::any>{});
}

/// Set by an `experimental::OnCuda`, since only nvcc can name the GPU's kernels.
template <class Real, class Parts>
inline CustomKernels (*custom_cuda_kernels)(Form) = nullptr;

}  // namespace bregot::detail
