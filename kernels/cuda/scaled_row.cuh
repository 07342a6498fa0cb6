// Arithmetic on one problem's row of `ScaledRows`.
#pragma once

#include "kernels/cuda/array_team.cuh"
#include "kernels/cuda/sinkhorn_launch.hpp"

namespace bregot::detail::gpu {

/// fraction · 2^exponent
template <class Real>
struct Scaled {
  Pack<Real> fraction;
  Pack<Real> exponent = 0;

  friend BREGOT_FN Scaled operator*(Scaled x, Scaled y) {
    return {x.fraction * y.fraction, x.exponent + y.exponent};
  }
  friend BREGOT_FN Scaled operator/(Scaled x, Scaled y) {
    return {x.fraction / y.fraction, x.exponent - y.exponent};
  }
  friend BREGOT_FN Pack<Real> log(Scaled x) {
    return fma(x.exponent, std::numbers::ln2_v<Real>, log(x.fraction));
  }
};

template <class Real>
class ScaledRow {
 public:
  BREGOT_FN ScaledRow(ScaledRows<Real> rows, Index offset)
      : fractions_(rows.fractions + offset),
        exponents_(rows.exponents == nullptr ? nullptr : rows.exponents + offset) {}

  BREGOT_FN Scaled<Real> operator()(ArrayCursor<Real> at) const {
    return {at(fractions_), exponents_ == nullptr ? Pack<Real>(0) : at(exponents_)};
  }
  BREGOT_FN void set(ArrayCursor<Real> at, Scaled<Real> x) const {
    at.set(fractions_, x.fraction);
    if (exponents_ != nullptr) at.set(exponents_, x.exponent);
  }

  /// exp(x), in this row's form.
  BREGOT_FN Scaled<Real> exponential(Pack<Real> x) const {
    const auto whole = by_lane<Pack<Real>>([&](int k) { return exponent_of(x[k]); });
    return {exp(fma(whole, -std::numbers::ln2_v<Real>, x)), whole};
  }
  /// A number of this row's form as a plain one, kept from overflow if it has an exponent.
  BREGOT_FN Pack<Real> plain(Scaled<Real> x) const {
    if (exponents_ == nullptr) return x.fraction;
    return by_lane<Pack<Real>>([&](int k) {
      return std::ldexp(x.fraction[k], static_cast<int>(std::fmin(x.exponent[k], Real{100})));
    });
  }

  // In double, for potentials.

  BREGOT_FN double log_at(Index i) const {
    const double whole = exponents_ == nullptr ? 0 : exponents_[i];
    return std::log(static_cast<double>(fractions_[i])) + whole * std::numbers::ln2;
  }
  BREGOT_FN void set_log(Index i, double x) const {
    const double whole = exponent_of(x);
    fractions_[i] = static_cast<Real>(std::exp(x - whole * std::numbers::ln2));
    if (exponents_ != nullptr) exponents_[i] = static_cast<Real>(whole);
  }

 private:
  template <class T>
  BREGOT_FN T exponent_of(T logarithm) const {
    return exponents_ == nullptr ? 0 : std::rint(logarithm * std::numbers::log2e_v<T>);
  }

  Real* fractions_;
  Real* exponents_;
};

}  // namespace bregot::detail::gpu
