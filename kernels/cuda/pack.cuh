// Sixteen bytes of values with operators: what one thread moves in one access.
#pragma once

#include <numbers>

#include "kernels/common/prelude.hpp"

#define BREGOT_TARGET gpu
// Registers stay registers only if everything that names them is inlined.
#define BREGOT_FN __device__ __forceinline__
#define BREGOT_HOT BREGOT_FN
#define BREGOT_APART inline __device__ __noinline__
#define BREGOT_LAMBDA __attribute__((always_inline))
#define BREGOT_UNROLL _Pragma("unroll")

namespace bregot::detail::gpu {

template <class Real>
inline constexpr int pack_width = 16 / sizeof(Real);

/// The polynomial with these coefficients, from the constant up.
template <class Real, class... Reals>
BREGOT_FN Real horner(Real x, Real lowest, Reals... higher) {
  if constexpr (sizeof...(higher) > 0) return std::fma(horner(x, higher...), x, lowest);
  return lowest;
}

// Overloads of kernels/common/elementary.hpp, on the special function unit and without branches.

BREGOT_FN float quotient(float x, float y) {
  float inverse;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(y));
  return x * inverse;
}

BREGOT_FN double quotient(double x, double y) {
  double rough;  // To 20 bits, which one cubic step makes 60.
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(rough) : "d"(y));
  const double error = std::fma(-y, rough, 1);
  return x * (std::fabs(error) < 1 ? std::fma(rough, std::fma(error, error, error), rough) : rough);
}

BREGOT_FN float power1p(float x, float sum, float exponent) {
  // The unit's logarithm has a fixed absolute error, so near 1 it is 2 atanh(s) instead.
  const float s = quotient(x, 2 + x);
  const float z = s * s;
  const float series = horner(z, 2.88539F, 0.9617976F, 0.5772426F, 0.40572542F, 0.39716476F);
  float logarithm, power;
  asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(logarithm) : "f"(sum));
  if (z < 1 / 9.0F) logarithm = s * series;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(logarithm * exponent));
  return power;
}

BREGOT_FN double power1p(double x, double sum, double exponent) {
  // sum = 2^n (1 + f), with 1 + f in [√½, √2), and log(1 + f) = 2 atanh(s).
  const int high = __double2hiint(sum);
  const int n = (high - 0x3fe6a09e) >> 20;
  const double f = n == 0 ? x : __hiloint2double(high - n * (1 << 20), __double2loint(sum)) - 1;
  const double s = quotient(f, 2 + f);
  const double z = s * s;
  const double series =
      horner(z, 2.0, 0.6666666666666698, 0.3999999999961188, 0.28571428703866814,
             0.22222202139531486, 0.1818339415789501, 0.15318097039772174, 0.14757975473981563);
  return std::exp(std::fma(n, std::numbers::ln2, s * series) * exponent);
}

/// Calls `body(k)` for each k below `Count`. nvcc analyses a loop long before it unrolls it, and
/// with one in each operation of a pack that takes most of the build.
template <int Count, class Body>
BREGOT_FN void repeat(Body body) {
  if constexpr (Count > 0) {
    repeat<Count - 1>(body);
    body(Count - 1);
  }
}

/// A pack or mask whose lane k is `lane(k)`.
template <class Result, class Lane>
BREGOT_FN Result by_lane(Lane lane) {
  Result result;
  repeat<Result::width>([&](int k) { result.lanes[k] = lane(k); });
  return result;
}

template <class Real>
struct Mask {
  static constexpr int width = pack_width<Real>;
  bool lanes[width];

  friend BREGOT_FN Mask operator&&(Mask x, Mask y) {
    return by_lane<Mask>([&](int k) { return x.lanes[k] && y.lanes[k]; });
  }
  friend BREGOT_FN Mask operator!(Mask x) {
    return by_lane<Mask>([&](int k) { return !x.lanes[k]; });
  }
  friend BREGOT_FN bool any(Mask x) {
    bool found = false;
    repeat<width>([&](int k) { found |= x.lanes[k]; });
    return found;
  }
};

#define BREGOT_BY_LANE(Result, signature, expression)          \
  friend BREGOT_FN Result signature {                          \
    return by_lane<Result>([&](int k) { return expression; }); \
  }

/// The operations are friends, so that a scalar converts to a pack wherever one is wanted.
template <class Real>
struct alignas(16) Pack {
  static constexpr int width = pack_width<Real>;
  Real lanes[width];

  Pack() = default;
  BREGOT_FN Pack(Real value) {
    repeat<width>([&](int k) { lanes[k] = value; });
  }

  BREGOT_FN Real operator[](int k) const { return lanes[k]; }

  BREGOT_BY_LANE(Pack, operator+(Pack x, Pack y), x[k] + y[k])
  BREGOT_BY_LANE(Pack, operator-(Pack x, Pack y), x[k] - y[k])
  BREGOT_BY_LANE(Pack, operator*(Pack x, Pack y), x[k] * y[k])
  BREGOT_BY_LANE(Pack, operator/(Pack x, Pack y), x[k] / y[k])
  BREGOT_BY_LANE(Pack, operator-(Pack x), -x[k])
  BREGOT_BY_LANE(Mask<Real>, operator<(Pack x, Pack y), x[k] < y[k])
  BREGOT_BY_LANE(Mask<Real>, operator>(Pack x, Pack y), x[k] > y[k])
  BREGOT_BY_LANE(Mask<Real>, operator<=(Pack x, Pack y), x[k] <= y[k])
  BREGOT_BY_LANE(Mask<Real>, operator>=(Pack x, Pack y), x[k] >= y[k])
  BREGOT_BY_LANE(Pack, fma(Pack x, Pack y, Pack z), std::fma(x[k], y[k], z[k]))
  BREGOT_BY_LANE(Pack, min(Pack x, Pack y), std::fmin(x[k], y[k]))
  BREGOT_BY_LANE(Pack, max(Pack x, Pack y), std::fmax(x[k], y[k]))
  BREGOT_BY_LANE(Pack, abs(Pack x), std::fabs(x[k]))
  BREGOT_BY_LANE(Pack, sqrt(Pack x), std::sqrt(x[k]))
  BREGOT_BY_LANE(Pack, exp(Pack x), std::exp(x[k]))
  BREGOT_BY_LANE(Pack, log(Pack x), std::log(x[k]))
  BREGOT_BY_LANE(Pack, quotient(Pack x, Pack y), quotient(x[k], y[k]))
  BREGOT_BY_LANE(Pack, power1p(Pack x, Pack sum, Real exponent), power1p(x[k], sum[k], exponent))

  friend BREGOT_FN Real first(Pack x) { return x[0]; }
};

#undef BREGOT_BY_LANE

template <class Real>
BREGOT_FN Pack<Real> select(Mask<Real> mask, std::type_identity_t<Pack<Real>> yes,
                            std::type_identity_t<Pack<Real>> no) {
  return by_lane<Pack<Real>>([&](int k) { return mask.lanes[k] ? yes[k] : no[k]; });
}

}  // namespace bregot::detail::gpu
