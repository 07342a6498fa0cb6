// Standardising by running statistics that include the value in hand. Squares are taken only of
// ratios, so no choice of units overflows or underflows.
#if defined(BREGOT_VARIATIONAL_MOMENTS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_VARIATIONAL_MOMENTS_HPP
#undef BREGOT_VARIATIONAL_MOMENTS_HPP
#else
#define BREGOT_VARIATIONAL_MOMENTS_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/variational/job.hpp"

namespace bregot::detail::BREGOT_TARGET::vi {

/// After this many values the moments settle, since their rounding would soon outweigh their
/// changes. A value far outside them starts them again from half as many.
template <class Real>
inline constexpr Real longest_memory = by_precision<Real>(0x1p16, 0x1p45);

template <class Real>
struct Standardised {
  Moments<Pack<Real>> next;
  Pack<Real> value;  ///< NaN if the value given is not finite.
};

/// What a value is divided by: its deviation about the mean, or else about 0.
template <class Real>
BREGOT_HOT Pack<Real> unit_of(const Moments<Pack<Real>>& moments, bool centred) {
  if (centred) return moments.spread;
  const Pack<Real> size = max(max(abs(moments.centre), moments.spread), smallest<Real>);
  const Pack<Real> inverse = quotient(1, size);
  const Pack<Real> along = moments.centre * inverse;
  const Pack<Real> across = moments.spread * inverse;
  return size * sqrt(fma(along, along, across * across));
}

/// Welford's update. A value that is not `counted` leaves the moments alone. One whose unit is 0,
/// such as a constant feature's, becomes 0.
template <class Real>
BREGOT_HOT Standardised<Real> standardise(const Moments<Pack<Real>>& before, Pack<Real> x,
                                          Mask<Real> counted, bool centred) {
  using P = Pack<Real>;
  const P offset = x - before.centre;
  const auto full = before.count >= longest_memory<Real>;
  counted = counted && !(full && abs(offset) <= 128 * before.spread);
  const P count =
      select(counted, select(full, longest_memory<Real> / 2, before.count + 1), before.count);
  const P share = select(counted, quotient(1, max(count, 1)), 0);

  const P size = max(max(before.spread, abs(offset)), smallest<Real>);
  const P inverse = quotient(1, size);
  const P old = before.spread * inverse;
  const P fresh = offset * inverse;
  // Spelled out for the first value, since a quotient of 1 by 1 need not be exact.
  const P kept = select(before.count > 0, 1 - share, 0);
  const P spread = sqrt(kept * fma(old, old, share * fresh * fresh));
  const Moments<P> next{select(before.count > 0, fma(offset, share, before.centre), offset),
                        select(counted, size * spread, before.spread), count};
  if (centred) return {next, quotient(fresh * kept, max(spread, smallest<Real>))};
  // The product is 0, but carries a NaN through.
  return {next, fma(fresh, 0, quotient(x, max(unit_of(next, false), smallest<Real>)))};
}

/// What keeps a coordinate the same function of the raw feature when its moments move. Both come
/// from differences of stored values, so that rounding does not add up over the rounds.
template <class Real>
struct Carry {
  Pack<Real> growth;  ///< The factor for its mean, less 1.
  Pack<Real> shift;   ///< How far the centre moved, in the new unit.
};

/// The factor for a deviation, less 1. A mean field is too sure of a slope that it learned on a
/// narrow range, so when that range grows, its deviation takes the factor twice.
template <class Real>
BREGOT_HOT Pack<Real> widening(Pack<Real> growth, bool in_full) {
  return in_full ? growth : fma(max(growth, 0), 1 + growth, growth);
}

/// No deviation grows wider than the prior's. So what the data have not pinned down stays with the
/// prior, and is not blown up by a feature that at first barely varied.
template <class Real>
BREGOT_HOT Carry<Real> carry_between(const Moments<Pack<Real>>& before,
                                     const Moments<Pack<Real>>& next, bool centred, bool in_full,
                                     Pack<Real> sigma, Real prior_scale) {
  using P = Pack<Real>;
  const P from = unit_of(before, centred);
  const P to = unit_of(next, centred);
  P growth = quotient(to - from, max(from, smallest<Real>));
  if (any(sigma * widening(growth, in_full) > prior_scale - sigma)) {
    const P room = max(quotient(prior_scale - sigma, sigma), 0);
    growth = min(growth, in_full ? room : sqrt(1 + room) - 1);
  }
  if (!centred) return {growth, Real(0)};
  return {growth, select(to > smallest<Real>, quotient(next.centre - before.centre, to), 0)};
}

template <class Real>
BREGOT_HOT Moments<Pack<Real>> spread_out(const Moments<Real>& moments) {
  return {moments.centre, moments.spread, moments.count};
}

}  // namespace bregot::detail::BREGOT_TARGET::vi

#endif
