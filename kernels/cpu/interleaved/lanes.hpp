// The scalars of an interleaved batch, which have a SIMD lane for each problem.
#if defined(BREGOT_CPU_INTERLEAVED_LANES_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_INTERLEAVED_LANES_HPP
#undef BREGOT_CPU_INTERLEAVED_LANES_HPP
#else
#define BREGOT_CPU_INTERLEAVED_LANES_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/scalars.hpp"
#include "kernels/cpu/pack.hpp"
#include "kernels/cpu/wide.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// Two packs, so that one's work fills the waits in the other's.
template <class Real>
using Lanes = Twin<Pack<Real>>;
template <class Real>
inline constexpr Index lane_count = Lanes<Real>::width;

BREGOT_HOT Pack<double> to_double(Pack<double> x) { return x; }

template <class P>
  requires std::is_same_v<P, Pack<float>>
BREGOT_HOT auto to_double(P x) {
  const Pack<double>::Tag tag;
  if constexpr (P::width == 1) {
    return Pack<double>(hn::PromoteTo(tag, x.raw));
  } else {
    const hn::Half<typename P::Tag> half;
    return Twin<Pack<double>>(hn::PromoteTo(tag, hn::LowerHalf(half, x.raw)),
                              hn::PromoteTo(tag, UpperHalf(half, x.raw)));
  }
}

template <class P, class Doubles>
BREGOT_HOT P from_double(Doubles x) {
  const typename P::Tag tag;
  if constexpr (std::is_same_v<P, Doubles>) {
    return x;
  } else if constexpr (P::width == 1) {
    return hn::DemoteTo(tag, x.raw);
  } else {
    const hn::Half<typename P::Tag> half;
    return Combine(tag, hn::DemoteTo(half, x.high.raw), hn::DemoteTo(half, x.low.raw));
  }
}

template <class P>
struct ScalarTypes<Twin<P>> {
  using Real = typename P::Real;
  using Double = Twin<decltype(to_double(P()))>;
  using Packs = Twin<P>;

  static BREGOT_HOT Double widened(Packs x) { return {to_double(x.low), to_double(x.high)}; }
  static BREGOT_HOT Packs narrowed(Double x) {
    return {from_double<P>(x.low), from_double<P>(x.high)};
  }
};

/// A pass computes on scalars here.
template <class P>
BREGOT_HOT Twin<P> first(Twin<P> x) {
  return x;
}

template <class P>
BREGOT_HOT Twin<P> log1p(Twin<P> x) {
  return log1p(x, 1 + x);
}

/// Kahan's way: the rounding of e^x cancels between the difference and the logarithm.
template <class P>
BREGOT_HOT Twin<P> expm1(Twin<P> x) {
  const Twin<P> power = exp(min(x, 80));
  const auto cancels = abs(x) < 1 && abs(power - 1) > 0;
  return select(cancels, (power - 1) * x / log(power), select(abs(x) < 1, x, power - 1));
}

/// One problem's value.
template <class P>
BREGOT_HOT typename P::Real& lane_of(Twin<P>& x, Index lane) {
  return reinterpret_cast<typename P::Real*>(&x)[lane];
}

/// A set of an interleaved batch's problems, with a bit for each lane.
using LaneSet = std::uint64_t;
constexpr LaneSet only(Index lane) { return LaneSet{1} << static_cast<unsigned>(lane); }
constexpr LaneSet leading(Index count) { return only(count) - 1; }

template <class Visit>
BREGOT_HOT void each_lane(LaneSet lanes, const Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(Index{std::countr_zero(lanes)});
}

template <class Test>
inline constexpr unsigned mask_width = 2 * mask_width<decltype(Test::low)>;
template <class Real>
inline constexpr unsigned mask_width<Mask<Real>> = Pack<Real>::width;

template <class Real>
BREGOT_HOT LaneSet where(Mask<Real> mask) {
  std::array<std::uint8_t, 8> bytes{};
  hn::StoreMaskBits(typename Pack<Real>::Tag(), mask.raw, bytes.data());
  return bytes[0] | LaneSet{bytes[1]} << 8U;
}
template <class Half>
BREGOT_HOT LaneSet where(TwinMask<Half> mask) {
  return where(mask.low) | where(mask.high) << mask_width<Half>;
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
