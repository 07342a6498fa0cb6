// The exponentials and the logarithm of `KlRounds`, each for just the arguments that it has there.
#if defined(BREGOT_CPU_KL_SERIES_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_KL_SERIES_HPP
#undef BREGOT_CPU_KL_SERIES_HPP
#else
#define BREGOT_CPU_KL_SERIES_HPP
#endif

#include "kernels/cpu/wide.hpp"

namespace bregot::detail::BREGOT_TARGET {

#if HWY_TARGET == HWY_AVX3
/// 2^(n / 16), where the low bits of `n` hold the integer, and the result is normal.
BREGOT_HOT Pack<double> power_of_sixteenths(Pack<double> n) {
  constexpr int shift = 48;  // Takes n / 16 to the exponent, and leaves n mod 16 below it.
  alignas(64) static constexpr auto table = [] {
    auto bits = std::bit_cast<std::array<std::uint64_t, 16>>(std::array{
        0x1.0000000000000p+0, 0x1.0b5586cf9890fp+0, 0x1.172b83c7d517bp+0, 0x1.2387a6e756238p+0,
        0x1.306fe0a31b715p+0, 0x1.3dea64c123422p+0, 0x1.4bfdad5362a27p+0, 0x1.5ab07dd485429p+0,
        0x1.6a09e667f3bcdp+0, 0x1.7a11473eb0187p+0, 0x1.8ace5422aa0dbp+0, 0x1.9c49182a3f090p+0,
        0x1.ae89f995ad3adp+0, 0x1.c199bdd85529cp+0, 0x1.d5818dcfba487p+0, 0x1.ea4afa2a490dap+0});
    for (std::uint64_t j = 0; j < 16; ++j) bits[j] -= j << shift;
    return bits;
  }();
  const hn::ScalableTag<std::uint64_t> tag;
  const auto whole = hn::BitCast(tag, n.raw);
  const decltype(whole) entry{_mm512_permutex2var_epi64(hn::Load(tag, table.data()).raw, whole.raw,
                                                        hn::Load(tag, table.data() + 8).raw)};
  return hn::BitCast(Pack<double>::Tag(), hn::Add(entry, hn::ShiftLeft<shift>(whole)));
}
template <class Half>
BREGOT_HOT Twin<Half> power_of_sixteenths(Twin<Half> n) {
  return {power_of_sixteenths(n.low), power_of_sixteenths(n.high)};
}
#endif

/// 2^(x y), for x y ≤ 0, without rounding the product. Results below the normal range are 0.
template <class P, class Real = typename P::Real>
BREGOT_HOT P exp2_of_product(P x, Real y) {
  // A table that fits two registers halves the polynomial.
  constexpr bool by_table = HWY_TARGET == HWY_AVX3 && std::is_same_v<Real, double>;
  constexpr Real round_off = by_table ? rounder<Real> / 16 : rounder<Real>;
  const P shifted = fma(x, y, round_off);
  const P minus_n = round_off - shifted;
  const P r = fma(x, y, minus_n);
  const auto normal = minus_n <= by_precision<Real>(125, 1021);
  if constexpr (by_table) {
    // NOLINTNEXTLINE(modernize-use-std-numbers): it is a fit.
    constexpr std::array c{0.6931471805599457,   0.24022650695910086,   0.055504108656639295,
                           0.009618129106525682, 0.0013333781576844936, 0.0001540375624549976};
    const P scale = power_of_sixteenths(shifted);
    return select(normal, fma(polynomial<1>(r, c) * r, scale, scale), 0);
  } else {
    return select(normal, add_exponent(exp_near_zero<true>(r), shifted), 0);
  }
}

/// (e^r − 1 − r) / r² for |r| ≤ 1, or for |r| ≤ 1/4 if `Near`. These are Taylor's series,
/// economised, and within ε in float and 4 ε in double.
template <bool Near, class P, class Real = typename P::Real>
BREGOT_HOT P exp_remainder(P r) {
  if constexpr (std::is_same_v<Real, float>) {
    constexpr std::array c{0.5,          0.16666697,    0.041666697,  0.0083308842,
                           0.0013886446, 0.00020329201, 2.5288567e-05};
    return polynomial<1>(r, scaled<Real>(c, 1, 1));
  } else if constexpr (Near) {
    constexpr std::array c{0.5,
                           0.16666666666665322,
                           0.04166666666666555,
                           0.008333333336202953,
                           0.0013888888891279926,
                           0.0001984125331394571,
                           2.4801573530422853e-05,
                           2.7592570323405784e-06,
                           2.7586692571328275e-07};
    return polynomial<2>(r, c);
  } else {
    constexpr std::array c{0.5,
                           0.16666666666666421,
                           0.04166666666666651,
                           0.008333333333402138,
                           0.0013888888888931832,
                           0.00019841269786253693,
                           2.4801587267247532e-05,
                           2.755733807269571e-06,
                           2.7557330989867163e-07,
                           2.5048970810497182e-08,
                           2.0874798159538886e-09,
                           1.6309430441065555e-10,
                           1.162710800220449e-11};
    return polynomial<2>(r, c);
  }
}

/// log(1 + z) − first, for z = first + rest. It keeps the digits of a `rest` that is tiny.
BREGOT_HOT double log1p_less(double first, double rest) {
  const double z = first + rest;
  if (!(std::fabs(z) < 0x1p-6)) return std::log1p(z) - first;
  const double square = z * z;
  const double low = (1.0 / 2 - z * (1.0 / 3)) + square * (1.0 / 4 - z * (1.0 / 5));
  const double high = (1.0 / 6 - z * (1.0 / 7)) + square * (1.0 / 8 - z * (1.0 / 9));
  return rest - square * (low + square * square * high);
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
