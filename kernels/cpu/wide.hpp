// Packs that go through each operation together. A processor looks only a few dozen instructions
// ahead, so it cannot overlap chains as long as a power's by itself.
#if defined(BREGOT_CPU_WIDE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_WIDE_HPP
#undef BREGOT_CPU_WIDE_HPP
#else
#define BREGOT_CPU_WIDE_HPP
#endif

#include "kernels/cpu/pack.hpp"

namespace bregot::detail::BREGOT_TARGET {

template <class Half>
struct TwinMask {
  mutable Half low, high;

  friend BREGOT_HOT TwinMask operator&&(TwinMask x, TwinMask y) {
    return {x.low && y.low, x.high && y.high};
  }
  friend BREGOT_HOT TwinMask operator||(TwinMask x, TwinMask y) {
    return {x.low || y.low, x.high || y.high};
  }
  friend BREGOT_HOT TwinMask operator!(TwinMask x) { return {!x.low, !x.high}; }
  friend BREGOT_HOT bool any(TwinMask x) { return any(x.low || x.high); }
};

/// Two packs, or two twins, as one.
template <class Half>
struct Twin {
  using Real = typename Half::Real;
  using Test = TwinMask<decltype(Half() < Half())>;
  static constexpr Index width = 2 * Half::width;

  mutable Half low, high;

  Twin() = default;
  BREGOT_HOT Twin(Half first, Half second) : low(first), high(second) {}
  BREGOT_HOT Twin(Real value) : low(value), high(value) {}

  friend BREGOT_HOT Twin operator+(Twin x, Twin y) { return {x.low + y.low, x.high + y.high}; }
  friend BREGOT_HOT Twin operator-(Twin x, Twin y) { return {x.low - y.low, x.high - y.high}; }
  friend BREGOT_HOT Twin operator*(Twin x, Twin y) { return {x.low * y.low, x.high * y.high}; }
  friend BREGOT_HOT Twin operator/(Twin x, Twin y) { return {x.low / y.low, x.high / y.high}; }
  friend BREGOT_HOT Twin operator-(Twin x) { return {-x.low, -x.high}; }
  friend BREGOT_HOT Test operator<(Twin x, Twin y) { return {x.low < y.low, x.high < y.high}; }
  friend BREGOT_HOT Test operator>(Twin x, Twin y) { return y < x; }
  friend BREGOT_HOT Test operator>=(Twin x, Twin y) { return {x.low >= y.low, x.high >= y.high}; }
  friend BREGOT_HOT Test operator<=(Twin x, Twin y) { return y >= x; }

  friend BREGOT_HOT Twin fma(Twin x, Twin y, Twin z) {
    return {fma(x.low, y.low, z.low), fma(x.high, y.high, z.high)};
  }
  friend BREGOT_HOT Twin min(Twin x, Twin y) { return {min(x.low, y.low), min(x.high, y.high)}; }
  friend BREGOT_HOT Twin max(Twin x, Twin y) { return {max(x.low, y.low), max(x.high, y.high)}; }
  friend BREGOT_HOT Twin abs(Twin x) { return {abs(x.low), abs(x.high)}; }
  friend BREGOT_HOT Twin sqrt(Twin x) { return {sqrt(x.low), sqrt(x.high)}; }
  friend BREGOT_HOT Twin floor(Twin x) { return {floor(x.low), floor(x.high)}; }
  friend BREGOT_HOT Twin select(Test test, Twin yes, Twin no) {
    return {select(test.low, yes.low, no.low), select(test.high, yes.high, no.high)};
  }

  // As in kernels/common/elementary.hpp.
  friend BREGOT_HOT Twin larger(Twin x, Twin y) { return select(x > y, x, y); }
  friend BREGOT_HOT Twin clamp(Twin x, Twin least, Twin most) {
    return select(x > least, select(x < most, x, most), least);
  }
  friend BREGOT_HOT Test is_finite(Twin x) { return abs(x) < infinity<Real>; }

  friend BREGOT_HOT Twin add_exponent(Twin x, Twin n) {
    return {add_exponent(x.low, n.low), add_exponent(x.high, n.high)};
  }
  friend BREGOT_HOT Twin take_exponent(Twin& x) {
    return {take_exponent(x.low), take_exponent(x.high)};
  }
};

#if HWY_TARGET == HWY_AVX3
template <class Half>
  requires std::is_same_v<typename Half::Real, double>
BREGOT_HOT Twin<Half> quotient(std::type_identity_t<Twin<Half>> x, Twin<Half> y) {
  return {quotient(x.low, y.low), quotient(x.high, y.high)};
}
#endif

template <class Real>
using Wide = Twin<Twin<Pack<Real>>>;

/// Starts to bring `count` values of a row into the cache, unless the row is null.
template <bool Writes, class Real>
BREGOT_HOT void prefetch(const Real* row, Index index, Index count) {
  if (row == nullptr) return;
  for (Index k = 0; k < count; k += 64 / Index{sizeof(Real)}) {
    __builtin_prefetch(row + index + k, Writes, 2);
  }
}

/// A wide pack's place in a row.
template <class Real>
struct WideCursor {
  Index index;
  const Real* next_input;
  const Real* next_output;

  template <class P = Wide<Real>>
  BREGOT_HOT P operator()(const Real* column) const {
    if constexpr (std::is_same_v<P, Pack<Real>>) {
      return hn::LoadU(typename P::Tag(), column + index);
    } else {
      using Half = decltype(P::low);
      return {operator()<Half>(column), operator()<Half>(column + Half::width)};
    }
  }
  BREGOT_HOT void set(Real* column, Pack<Real> x) const {
    hn::StoreU(x.raw, typename Pack<Real>::Tag(), column + index);
  }
  template <class Half>
  BREGOT_HOT void set(Real* column, Twin<Half> x) const {
    set(column, x.low);
    set(column + Half::width, x.high);
  }

  BREGOT_HOT void fetch_input() const { prefetch<false>(next_input, index, Wide<Real>::width); }
  BREGOT_HOT void fetch_ahead() const {
    fetch_input();
    prefetch<true>(next_output, index, Wide<Real>::width);
  }
};

/// How a loop goes along a row. With `whole` there is no partial pack at the end.
enum class UnrollMode : std::uint8_t { single, whole, wide };

/// Wide for a pass that is marked `unrolled`, where there are lanes.
template <class Pass, class Real>
inline constexpr UnrollMode unroll_mode_of = Pack<Real>::width > 1 && requires {
  requires Pass::is_unrolled;
} ? UnrollMode::wide : UnrollMode::single;

}  // namespace bregot::detail::BREGOT_TARGET

#endif
