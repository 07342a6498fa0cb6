// The round's gap, without subtracting the two large potentials that define it.
//
// For `leader` and `mirror` alike, λ · gap is the Bregman divergence of the conjugate of Φ between
// the dual points y + c after and before the round. Its terms are never negative, each has a series
// for small moves, and an error in the change of c enters only squared. So the gap keeps its digits
// in float, and at the small rates of long runs.
#if defined(BREGOT_ROUNDS_GAP_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_ROUNDS_GAP_HPP
#undef BREGOT_ROUNDS_GAP_HPP
#else
#define BREGOT_ROUNDS_GAP_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/prelude.hpp"
#include "kernels/common/scalars.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// Below this size of r max(1, |a|), `gap_series` is more accurate than the closed form.
template <class Real>
inline constexpr Real series_reach = by_precision<Real>(0x1p-3, 0x1p-7);

/// The coefficients of (φ(r) − r) / r², where φ is the integral from 0 of (1 + a r)^(1/a).
template <class Real>
BREGOT_HOT std::array<Real, 6> gap_series(Real a) {
  std::array<Real, 6> series{Real(0.5)};
  BREGOT_UNROLL
  for (int k = 1; k < 6; ++k) {
    series[k] = series[k - 1] * (1 - static_cast<Real>(k) * a) * (1 / static_cast<Real>(k + 2));
  }
  return series;
}

template <class Real, class P>
BREGOT_HOT P sum_series(const std::array<Real, 6>& c, P r) {
  const P square = r * r;
  const P high = fma(fma(r, c[5], c[4]), square, fma(r, c[3], c[2]));
  return fma(high, square, fma(r, c[1], c[0]));
}

/// One learner's place before or after the round: its weight, and (ρ / w)^a.
template <class Scalar>
struct Point {
  PackOf<Scalar> weight;
  PackOf<Scalar> base;
};

/// The change in w (ρ / w)^q / q, which for small q must not be found by dividing a difference.
template <class G, class Scalar, class P = PackOf<Scalar>, class Real = RealOf<Scalar>>
BREGOT_HOT P conjugate_change(const G& generator, Point<Scalar> from, Point<Scalar> to) {
  if constexpr (G::closed_form) {
    return to.weight - from.weight;
  } else {
    const P before = from.weight * from.base;
    if (generator.q >= Real(0.25)) return (to.weight * to.base - before) * (1 / generator.q);
    const P growth = log(max(to.weight, smallest<Real>) / max(from.weight, smallest<Real>));
    const P x = generator.q * growth;
    const P series = fma(x, sum_series(gap_series(Real(0)), x), 1);
    return before * growth * select(abs(x) < series_reach<Real>, series, (exp(x) - 1) / x);
  }
}

/// One learner's term of λ · gap / s″(1), when its u(ρ / w) moves by `move`, or would if not cut
/// off.
template <class G, class Real, class Scalar>
BREGOT_HOT PackOf<Scalar> gap_term(const G& generator, const std::array<Real, 6>& series,
                                   Point<Scalar> from, Point<Scalar> to, PackOf<Scalar> move) {
  using P = PackOf<Scalar>;
  const P r = G::closed_form ? move : quotient(move, from.base);
  const auto small = abs(r) < series_reach<Real> / larger<Real>(1, std::fabs(generator.a));
  const P by_series = from.weight * move * r * sum_series(series, r);
  if (!G::closed_form && !any(!small)) return by_series;
  return select(small, by_series, conjugate_change(generator, from, to) - from.weight * move);
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
