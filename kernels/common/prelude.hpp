// What the mathematics needs once, outside any instruction set's namespace.
//
// The mathematics itself is written once for every back end, in the namespace BREGOT_TARGET. The
// CPU compiles it again for each instruction set, so its headers have Highway's guards, which open
// once for each. Before them, a back end defines that macro; the qualifiers BREGOT_FN, BREGOT_HOT
// (which forces inlining, as BREGOT_LAMBDA does for a lambda) and BREGOT_APART (which keeps a
// function out of line); BREGOT_UNROLL; and `Pack<Real>`, a few values with arithmetic,
// comparisons, select, any, first, min, max, abs, fma, sqrt, exp, log and power1p.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/common/jobs.hpp"

namespace bregot::detail {

template <class Real>
inline constexpr Real infinity = std::numeric_limits<Real>::infinity();
template <class Real>
inline constexpr Real not_a_number = std::numeric_limits<Real>::quiet_NaN();
template <class Real>
inline constexpr Real largest = std::numeric_limits<Real>::max();
template <class Real>
inline constexpr Real smallest = std::numeric_limits<Real>::min();
template <class Real>
inline constexpr Real epsilon = std::numeric_limits<Real>::epsilon();

/// The constant that suits the precision.
template <class Real>
constexpr Real by_precision(double for_float, double for_double) {
  return static_cast<Real>(std::is_same_v<Real, float> ? for_float : for_double);
}

/// A binding budget is met to this share of ⟨ρ, |criteria − budget|⟩, from below.
template <class Real>
inline constexpr double spend_tolerance = by_precision<Real>(0x1p-18, 0x1p-42);

/// Of a scan.
enum class Direction : std::uint8_t { up, down };

/// The most values that one reduction returns.
inline constexpr int widest_reduction = 7;

}  // namespace bregot::detail
