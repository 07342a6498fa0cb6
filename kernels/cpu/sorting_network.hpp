// Sorts a row in each SIMD lane.
#if defined(BREGOT_CPU_SORTING_NETWORK_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_SORTING_NETWORK_HPP
#undef BREGOT_CPU_SORTING_NETWORK_HPP
#else
#define BREGOT_CPU_SORTING_NETWORK_HPP
#endif

#include <bit>

#include "kernels/common/prelude.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// Batcher's merge exchange, a sorting network for any length n with about n log₂² n / 4 steps.
/// Each calls `order(i, j)`, which puts the lesser of two entries at i and the greater at j.
template <class Order>
BREGOT_HOT void merge_exchange(Index length, const Order order) {
  // Orders each entry whose index has `bit` as in `first` with the one `distance` further on.
  const auto pass = [=](Index bit, Index first, Index distance) BREGOT_LAMBDA {
    for (Index k = first; k + distance < length; k = (((k | bit) + 1) & ~bit) | first) {
      order(k, k + distance);
    }
  };
  const auto top = static_cast<Index>(std::bit_floor(static_cast<std::size_t>(length - 1)));
  for (Index bit = top; bit > 0; bit /= 2) {
    pass(bit, 0, bit);
    for (Index span = top; span > bit; span /= 2) pass(bit, bit, span - bit);
  }
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
