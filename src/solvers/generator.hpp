// A generator s on the host, in double: for priors, radii and bounds, never for rounds.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>

#include "bregot/divergence.hpp"
#include "kernels/common/custom_maths.hpp"

namespace bregot::detail {

double derivative_at_one(const Divergence& divergence);

class HostGenerator {
 public:
  /// A generator in `custom` replaces the divergence's.
  explicit HostGenerator(const Divergence& divergence, const CustomMaths* custom = nullptr)
      : q(divergence.exponent()), a(q - 1), scale(q == 0 ? 1 : q) {
    if (custom == nullptr) return;
    value_ = custom->value;
    slope_ = custom->slope;
  }

  double q;
  double a;
  double scale;  ///< s″(1)

  [[nodiscard]] bool custom() const { return static_cast<bool>(value_); }
  /// Whether s(0) is infinite, which puts each δ_i infinitely far away.
  [[nodiscard]] bool barrier() const { return custom() ? std::isinf(value_(0)) : q == 0; }
  /// Whether s′(0) is finite, so that weights can be exactly 0 and come back.
  [[nodiscard]] bool cuts_off() const { return custom() ? std::isfinite(slope_(0)) : a > 0; }

  [[nodiscard]] Form form() const {
    if (q == 1) return Form::entropy;
    if (q == 2) return Form::linear;
    if (q == 1.5) return Form::square;
    if (q == 0.5) return Form::inverse_square;
    return q == 0 ? Form::inverse : Form::general;
  }

  /// s′(x) − s′(top)
  [[nodiscard]] double score(double x, double top) const {
    if (custom()) return slope_(x) - slope_(top);
    return x == top ? 0 : scale * std::pow(top, a) * deformed_log(x / top, a);
  }

  /// s(x) − s(m) − s′(m)(x − m): one term of the divergence, before its weight w.
  [[nodiscard]] double divergence(double x, double m) const {
    if (x == m) return 0;
    if (custom()) return std::max(value_(x) - value_(m) - slope_(m) * (x - m), 0.0);
    if (x == 0) return q == 0 ? HUGE_VAL : std::pow(m, q);
    if (q >= 1.5 || m == 0) {
      return a > 0 ? (std::pow(x, q) - std::pow(m, a) * (q * x - a * m)) / a : HUGE_VAL;
    }
    // The closed form divides by a and by q; each of these two is free of one division.
    const double r = x / m;
    const double unit =
        q < 0.5 ? scale * (deformed_log(r, q) - (r - 1)) / a : r * deformed_log(r, a) - (r - 1);
    return std::pow(m, q) * unit;
  }

 private:
  /// (x^e − 1) / e
  static double deformed_log(double x, double e) {
    return e == 0 ? std::log(x) : std::expm1(e * std::log(x)) / e;
  }

  std::function<double(double)> value_;
  std::function<double(double)> slope_;
};

}  // namespace bregot::detail
