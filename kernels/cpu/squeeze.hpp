// Packs some of a pack's lanes together.
#if defined(BREGOT_CPU_SQUEEZE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_SQUEEZE_HPP
#undef BREGOT_CPU_SQUEEZE_HPP
#else
#define BREGOT_CPU_SQUEEZE_HPP
#endif

#include "kernels/cpu/pack.hpp"

namespace bregot::detail::BREGOT_TARGET {

#if HWY_TARGET == HWY_AVX2
/// For each mask, the 32-bit words of its lanes.
template <class Real>
inline constexpr auto squeeze_orders = [] {
  std::array<std::array<std::uint8_t, 8>, 1U << Pack<Real>::width> table{};
  for (unsigned mask = 0; mask < table.size(); ++mask) {
    for (unsigned word = 0, kept = 0; word < 8; ++word) {
      if ((mask >> (word * Pack<Real>::width / 8) & 1U) != 0)
        table[mask][kept++] = static_cast<std::uint8_t>(word);
    }
  }
  return table;
}();
#endif

/// Stores a whole pack that starts with the lanes to keep, and returns their number.
template <class Real>
BREGOT_HOT Index squeeze(Pack<Real> x, Mask<Real> keep, Real* to) {
  const typename Pack<Real>::Tag tag;
  // Where Highway 1.0's Compress has a table, it copies it to the stack on every call.
#if HWY_TARGET == HWY_AVX2
  const hn::Repartition<std::uint32_t, typename Pack<Real>::Tag> words;
  std::array<std::uint8_t, 8> bits{};
  hn::StoreMaskBits(tag, keep.raw, bits.data());
  const auto order =
      hn::LoadU(hn::Rebind<std::uint8_t, decltype(words)>(), squeeze_orders<Real>[bits[0]].data());
  const auto indices = hn::IndicesFromVec(words, hn::PromoteTo(words, order));
  hn::StoreU(hn::BitCast(tag, hn::TableLookupLanes(hn::BitCast(words, x.raw), indices)), tag, to);
  return std::popcount(bits[0]);
#elif HWY_TARGET == HWY_AVX3
  // Compressing straight into memory is slow on Zen 4.
  if constexpr (std::is_same_v<Real, float>) {
    _mm512_storeu_ps(to, _mm512_mask_compress_ps(x.raw.raw, keep.raw.raw, x.raw.raw));
  } else {
    _mm512_storeu_pd(to, _mm512_mask_compress_pd(x.raw.raw, keep.raw.raw, x.raw.raw));
  }
  return std::popcount(keep.raw.raw);
#else
  hn::StoreU(hn::Compress(x.raw, keep.raw), tag, to);
  return static_cast<Index>(hn::CountTrue(tag, keep.raw));
#endif
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
