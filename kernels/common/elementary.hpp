// Small functions that the other formulas share.
#if defined(BREGOT_COMMON_ELEMENTARY_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_COMMON_ELEMENTARY_HPP
#undef BREGOT_COMMON_ELEMENTARY_HPP
#else
#define BREGOT_COMMON_ELEMENTARY_HPP
#endif

#include "kernels/common/prelude.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// Maps NaN to `low`. By value, since device code cannot refer to a host constant.
template <class Real>
BREGOT_HOT Real clamp(Real x, Real low, Real high) {
  return x > low ? (x < high ? x : high) : low;
}

template <class Real>
BREGOT_HOT Real larger(Real x, Real y) {
  return x > y ? x : y;
}

template <class Real>
BREGOT_HOT bool is_finite(Real x) {
  return std::fabs(x) < infinity<Real>;
}

/// log(1 + x) from x and the rounded sum. Far from 1, the result depends on `sum` alone.
template <class P>
BREGOT_HOT P log1p(P x, P sum) {
  const P lost = (x - (sum - 1)) * (1 - x);
  return log(sum) + select(abs(x) < 0.5F, lost, 0);
}

/// x / y within about 2 ε, where y or 1 / y may count as 0 if it is below the normal range. A back
/// end may overload it with a faster version.
template <class T>
BREGOT_HOT T quotient(std::type_identity_t<T> x, T y) {
  return x / y;
}

template <bool Wanted, class Pass>
struct Unrolled : Pass {
  static constexpr bool is_unrolled = Wanted;
};

/// Marks a pass that takes packs of any width, so that a CPU can unroll it over several.
template <bool Wanted = true, class Pass>
BREGOT_HOT Unrolled<Wanted, Pass> unrolled(const Pass& pass) {
  return {pass};
}

/// SplitMix64's output function: a bijection whose output bits each depend on all input bits.
BREGOT_HOT std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31U);
}

/// Uniform on [0, 1), from the key alone, so a draw needs no state.
BREGOT_HOT double uniform(std::uint64_t seed, Index id, Index round) {
  constexpr std::uint64_t golden = 0x9e3779b97f4a7c15U;
  std::uint64_t bits = scramble(seed + golden);
  bits = scramble(bits + golden * (static_cast<std::uint64_t>(id) + 1));
  bits = scramble(bits + golden * (static_cast<std::uint64_t>(round) + 1));
  return static_cast<double>(bits >> 11U) * 0x1p-53;
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
