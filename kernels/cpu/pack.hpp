// A SIMD vector with operators.
#if defined(BREGOT_CPU_PACK_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_PACK_HPP
#undef BREGOT_CPU_PACK_HPP
#else
#define BREGOT_CPU_PACK_HPP
#endif

#include "kernels/common/prelude.hpp"

namespace bregot::detail::BREGOT_TARGET {

namespace hn = hwy::HWY_NAMESPACE;

// The members are mutable because GCC 12 keeps a `const` struct in memory, not in registers.

template <class Real>
struct Mask {
  mutable hn::Mask<hn::ScalableTag<Real>> raw;

  friend BREGOT_HOT Mask operator&&(Mask x, Mask y) { return {hn::And(x.raw, y.raw)}; }
  friend BREGOT_HOT Mask operator||(Mask x, Mask y) { return {hn::Or(x.raw, y.raw)}; }
  friend BREGOT_HOT Mask operator!(Mask x) { return {hn::Not(x.raw)}; }
  friend BREGOT_HOT bool any(Mask x) { return !hn::AllFalse(hn::ScalableTag<Real>(), x.raw); }
};

/// The operations are friends, so that a scalar converts to a pack wherever one is wanted.
template <class R>
struct Pack {
  using Real = R;
  using Tag = hn::ScalableTag<Real>;
  using Raw = hn::Vec<Tag>;
  static constexpr Index width = hn::MaxLanes(Tag());

  mutable Raw raw;

  Pack() = default;
  BREGOT_HOT Pack(Raw vector) : raw(vector) {}
  BREGOT_HOT Pack(Real value) : raw(hn::Set(Tag(), value)) {}

  friend BREGOT_HOT Pack operator+(Pack x, Pack y) { return hn::Add(x.raw, y.raw); }
  friend BREGOT_HOT Pack operator-(Pack x, Pack y) { return hn::Sub(x.raw, y.raw); }
  friend BREGOT_HOT Pack operator*(Pack x, Pack y) { return hn::Mul(x.raw, y.raw); }
  friend BREGOT_HOT Pack operator/(Pack x, Pack y) { return hn::Div(x.raw, y.raw); }
  friend BREGOT_HOT Pack operator-(Pack x) { return hn::Neg(x.raw); }
#if HWY_TARGET == HWY_AVX2
  // GCC cannot see that an intrinsic's result is a mask, and compares it again before each select.
  friend BREGOT_HOT Mask<Real> operator<(Pack x, Pack y) {
    return {{reinterpret_cast<decltype(Raw::raw)>(x.raw.raw < y.raw.raw)}};
  }
  friend BREGOT_HOT Mask<Real> operator<=(Pack x, Pack y) {
    return {{reinterpret_cast<decltype(Raw::raw)>(x.raw.raw <= y.raw.raw)}};
  }
#else
  friend BREGOT_HOT Mask<Real> operator<(Pack x, Pack y) { return {hn::Lt(x.raw, y.raw)}; }
  friend BREGOT_HOT Mask<Real> operator<=(Pack x, Pack y) { return {hn::Le(x.raw, y.raw)}; }
#endif
  friend BREGOT_HOT Mask<Real> operator>(Pack x, Pack y) { return y < x; }
  friend BREGOT_HOT Mask<Real> operator>=(Pack x, Pack y) { return y <= x; }

  friend BREGOT_HOT Pack fma(Pack x, Pack y, Pack z) { return hn::MulAdd(x.raw, y.raw, z.raw); }
  friend BREGOT_HOT Pack min(Pack x, Pack y) { return hn::Min(x.raw, y.raw); }
  friend BREGOT_HOT Pack max(Pack x, Pack y) { return hn::Max(x.raw, y.raw); }
  friend BREGOT_HOT Pack abs(Pack x) { return hn::Abs(x.raw); }
  friend BREGOT_HOT Pack sqrt(Pack x) { return hn::Sqrt(x.raw); }
  friend BREGOT_HOT Pack floor(Pack x) { return hn::Floor(x.raw); }
  friend BREGOT_HOT Real first(Pack x) { return hn::GetLane(x.raw); }
};

template <class Real>
BREGOT_HOT Pack<Real> select(Mask<Real> mask, std::type_identity_t<Pack<Real>> yes,
                             std::type_identity_t<Pack<Real>> no) {
  return hn::IfThenElse(mask.raw, yes.raw, no.raw);
}

#if HWY_TARGET == HWY_AVX3
/// Dividing eight doubles takes longer than refining a 14-bit reciprocal, unless that is 0 or ∞.
BREGOT_HOT Pack<double> quotient(Pack<double> x, Pack<double> y) {
  using P = Pack<double>;
  const P rough = P::Raw{_mm512_rcp14_pd(y.raw.raw)};
  const P error = hn::NegMulAdd(y.raw, rough.raw, P(1).raw);
  const P half = fma(error, error, error);
  return x * select(abs(error) < 1, fma(rough, fma(half, error * error, half), rough), rough);
}
#endif

/// x 2^n, where the low bits of `n` hold the integer, and the result is normal.
template <class Real>
BREGOT_HOT Pack<Real> add_exponent(Pack<Real> x, Pack<Real> n) {
  constexpr int fraction_bits = std::numeric_limits<Real>::digits - 1;
  const hn::RebindToUnsigned<typename Pack<Real>::Tag> bits;
  return hn::BitCast(
      typename Pack<Real>::Tag(),
      hn::Add(hn::BitCast(bits, x.raw), hn::ShiftLeft<fraction_bits>(hn::BitCast(bits, n.raw))));
}

/// Divides a positive normal x by the 2^n that brings it into [√½, √2), and returns n.
template <class Real>
BREGOT_HOT Pack<Real> take_exponent(Pack<Real>& x) {
  using Bits = hwy::MakeUnsigned<Real>;
  constexpr int fraction_bits = std::numeric_limits<Real>::digits - 1;
  constexpr Real integer = by_precision<Real>(0x1p23, 0x1p52);
  constexpr auto one = std::bit_cast<Bits>(Real(1));
  constexpr auto root_half = std::bit_cast<Bits>(1 / std::numbers::sqrt2_v<Real>);
  const typename Pack<Real>::Tag tag;
  const hn::RebindToUnsigned<typename Pack<Real>::Tag> bits;

  const auto raw = hn::BitCast(bits, x.raw);
  const auto biased = hn::ShiftRight<fraction_bits>(hn::Add(raw, hn::Set(bits, one - root_half)));
  x = hn::BitCast(tag,
                  hn::Sub(hn::Add(raw, hn::Set(bits, one)), hn::ShiftLeft<fraction_bits>(biased)));
  return Pack<Real>(hn::BitCast(tag, hn::Or(biased, hn::Set(bits, std::bit_cast<Bits>(integer))))) -
         (integer + static_cast<Real>(one >> fraction_bits));
}

// The rest serves wide packs too.

/// Σ c[k] x^k, by Horner's rule. Two chains take the even and the odd terms side by side.
template <std::size_t Chains, class P, class Real, std::size_t Count>
BREGOT_HOT P polynomial(P x, const std::array<Real, Count>& c) {
  const P step = Chains == 1 ? x : x * x;
  std::array<P, Chains> chains;
  BREGOT_UNROLL
  for (std::size_t done = 1; done <= Count; ++done) {
    const std::size_t k = Count - done;
    chains[k % Chains] = done <= Chains ? P(c[k]) : fma(chains[k % Chains], step, c[k]);
  }
  return Chains == 1 ? chains[0] : fma(chains[Chains - 1], x, chains[0]);
}

// Highway's own Exp and Log are slower, and handle cases that the callers here rule out.
// The coefficients are minimax fits, with errors of a tenth of the rounding unit or less.

/// The coefficients of first · p(ratio · x), from those of p.
template <class Real, std::size_t Count>
consteval std::array<Real, Count> scaled(std::array<double, Count> c, long double first,
                                         long double ratio) {
  std::array<Real, Count> result{};
  for (std::size_t k = 0; k < Count; ++k, first *= ratio)
    result[k] = static_cast<Real>(c[k] * first);
  return result;
}

/// e^r, or 2^r if `Binary`, where that is in [√½, √2].
template <bool Binary, class P, class Real = typename P::Real>
BREGOT_HOT P exp_near_zero(P r) {
  constexpr long double unit = Binary ? std::numbers::ln2_v<long double> : 1;
  if constexpr (std::is_same_v<Real, float>) {
    constexpr std::array c{1.0,        1.0,          0.49999995,  0.16666533,
                           0.04166817, 0.0083675413, 0.0013820216};
    return polynomial<1>(r, scaled<Real>(c, 1, unit));
  } else {
    constexpr std::array c{1.0,
                           0.5000000000000003,
                           0.16666666666666488,
                           0.041666666666588616,
                           0.008333333333470208,
                           0.0013888888929270325,
                           0.0001984126952023122,
                           2.480150703601512e-05,
                           2.7557600220045714e-06,
                           2.762557356613763e-07,
                           2.498931336267996e-08};
    return fma(polynomial<2>(r, scaled<Real>(c, unit, unit)), r, 1);
  }
}

/// Adding it rounds a number to an integer, which the low bits then hold.
template <class Real>
inline constexpr Real rounder = by_precision<Real>(0x1.8p23, 0x1.8p52);

/// For x ≤ 80. Results below the normal range, -inf's too, are 0.
template <class P, class Real = typename P::Real>
BREGOT_HOT P exp(P x) {
  const auto normal = x >= by_precision<Real>(-86.9, -707.5);
  const P shifted = fma(x, std::numbers::log2e_v<Real>, rounder<Real>);
  const P n = shifted - rounder<Real>;
  P r;
  if constexpr (std::is_same_v<Real, float> && HWY_NATIVE_FMA) {
    r = fma(n, -std::numbers::ln2_v<Real>, x);  // That float is within ε / 60 of ln 2.
  } else {
    // Only the leading bits of ln 2, so that n times it is exact.
    // NOLINTNEXTLINE(modernize-use-std-numbers)
    r = fma(n, by_precision<Real>(-0x1.62ep-1, -0x1.62e42feep-1), x);
    r = fma(n, by_precision<Real>(-3.1946184945309415e-05, -1.9082149292705877e-10), r);
  }
  return select(normal, add_exponent(exp_near_zero<false>(r), shifted), 0);
}

/// The logarithm of 2^n (1 + f), natural or `Binary`, with 1 + f in [√½, √2).
template <bool Binary, class P, class Real = typename P::Real>
BREGOT_HOT P log_of_parts(P n, P f) {
  constexpr long double unit = Binary ? std::numbers::log2e_v<long double> : 1;
  const P s = f / (f + 2);
  const P z = s * s;
  P tail;
  if constexpr (std::is_same_v<Real, float>) {
    constexpr std::array c{0.66666765, 0.39978603, 0.2984783};
    tail = polynomial<1>(z, scaled<Real>(c, unit, 1));
  } else {
    constexpr std::array c{0.6666666666666698,  0.3999999999961188, 0.28571428703866814,
                           0.22222202139531486, 0.1818339415789501, 0.15318097039772174,
                           0.14757975473981563};
    tail = polynomial<2>(z, scaled<Real>(c, unit, 1));
  }
  const P series = fma(tail, z, static_cast<Real>(2 * unit));
  return Binary ? fma(s, series, n) : fma(n, std::numbers::ln2_v<Real>, s * series);
}

/// For positive normal x.
template <class P, class Real = typename P::Real>
BREGOT_HOT P log(P x) {
  const P n = take_exponent(x);
  return log_of_parts<false>(n, x - 1);
}

/// (1 + x)^exponent, from x and the rounded sum, which is positive and finite. As `exp`, it gives 0
/// below the normal range, and must not overflow.
template <class P, class Real = typename P::Real>
BREGOT_HOT P power1p(P x, P sum, typename P::Real exponent) {
  const P whole = take_exponent(sum);
  P f = sum - 1;
  // The exponent multiplies the sum's rounding. Near 1, x has the digits that the sum lost.
  if (std::fabs(exponent) > 12) f = select(abs(x) < 0.28125F, x, f);
  const P logarithm = log_of_parts<true>(whole, f);
  const P shifted = fma(logarithm, exponent, rounder<Real>);
  const P n = shifted - rounder<Real>;
  return select(n >= by_precision<Real>(-125, -1021),
                add_exponent(exp_near_zero<true>(fma(logarithm, exponent, -n)), shifted), 0);
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
