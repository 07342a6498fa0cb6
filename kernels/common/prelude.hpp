// What the mathematics needs once, outside any instruction set's namespace.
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

/// The most values that one reduction returns.
inline constexpr int widest_reduction = 7;

}  // namespace bregot::detail
