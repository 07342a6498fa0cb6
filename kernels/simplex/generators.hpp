// The generators s, as the solver and the gap see them.
//
// All are of one family. With u(x) = (x^a − 1) / a, s′ is an affine function of u, and the inverse
// of u is (1 + a z)^(1/a), cut off at 0. Weights are found relative to the top score: with
// t = ρ / w there and θ = t^a, a learner whose score is z below it has ρ / w = t (1 + g z)^(1/a),
// where g = a / (s″(1) θ). That keeps the digits of weights as small as 1 / p.
#if defined(BREGOT_SIMPLEX_GENERATORS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_SIMPLEX_GENERATORS_HPP
#undef BREGOT_SIMPLEX_GENERATORS_HPP
#else
#define BREGOT_SIMPLEX_GENERATORS_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/prelude.hpp"
#include "kernels/common/scalars.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// s = x log x, the limit a = 0.
template <class Real>
struct Entropy {
  static constexpr bool closed_form = true;
  static constexpr bool custom = false;  ///< Whether it is a program's own, outside the family.

  BREGOT_HOT explicit Entropy(const Geometry<Real>& /*geometry*/) {}

  static constexpr Real a = 0;
  static constexpr Real q = 1;
  static constexpr Real scale = 1;

  template <class Scalar>
  [[nodiscard]] BREGOT_HOT Scalar power(Scalar /*x*/) const {
    return 1;
  }
  template <class Scalar>
  [[nodiscard]] BREGOT_HOT Scalar link(Scalar x) const {
    return log(x);
  }
};

/// Every other exponent. The switches fold away unless `Known` is `Form::any`.
template <class Real, Form Known>
struct Power {
  static constexpr bool closed_form = false;
  static constexpr bool custom = false;
  /// How many of `terms` the solver's steps use.
  static constexpr int orders = Known == Form::linear ? 2 : 3;

  BREGOT_HOT explicit Power(const Geometry<Real>& geometry)
      : a(known_or(geometry.a)),
        q(geometry.q),
        scale(geometry.scale),
        inverse_a(1 / a),
        chosen(geometry.form) {}

  Real a;
  Real q;
  Real scale;
  Real inverse_a;
  Form chosen;

  [[nodiscard]] BREGOT_HOT Form form() const { return Known == Form::any ? chosen : Known; }

  [[nodiscard]] BREGOT_HOT bool cuts_off() const { return a > 0; }

  /// x^a, kept positive and finite.
  template <class Scalar>
  [[nodiscard]] BREGOT_HOT Scalar power(Scalar x) const {
    return clamp(raw_power(x), smallest<Real>, largest<Real>);
  }

  /// u(x), without cancellation near x = 1 or a = 0.
  template <class Scalar>
  [[nodiscard]] BREGOT_HOT Scalar link(Scalar x) const {
    switch (form()) {
      case Form::linear:
        return x - 1;
      case Form::square:
        return quotient(2 * (x - 1), sqrt(x) + 1);
      case Form::inverse_square:
        return quotient(2 * (x - 1), sqrt(x) + x);
      case Form::inverse:
        return quotient(x - 1, x);
      default:
        return expm1(a * log(x)) * inverse_a;
    }
  }

  /// The inverse of u: 0 beyond the cut-off, and infinite beyond the pole.
  template <class Scalar>
  [[nodiscard]] BREGOT_HOT Scalar unlink(Scalar z) const {
    const Scalar base = 1 + a * z;
    return select(base > 0, root(z, base), a > 0 ? 0 : infinity<Real>);
  }

  /// g for the top ratio t.
  template <class Scalar>
  [[nodiscard]] BREGOT_HOT Scalar slope(Scalar t) const {
    return slope_at(power(t));
  }

  /// g from θ. Never 0 or infinite, which would make NaN of a score of -inf or 0.
  template <class Scalar>
  [[nodiscard]] BREGOT_HOT Scalar slope_at(Scalar top_base) const {
    const auto size =
        clamp(quotient(std::fabs(a), scale * top_base), smallest<Real>, largest<Real>);
    return a > 0 ? size : -size;
  }

  /// How far rounding moves (ρ / w)^a near the cut-off, as a share of the top's, when the scores
  /// come from numbers of this size.
  [[nodiscard]] BREGOT_HOT Real noise(Real t, Real scores) const {
    return clamp<Real>(64 * epsilon<Real> * (1 + scores * slope(t)), 0, 0x1p-10);
  }

  /// With b = 1 + g z: b^(1/a), and that over b and over b², which give the derivatives in c.
  template <class Scalar, class P>
  [[nodiscard]] BREGOT_HOT std::array<P, 3> terms(Scalar g, P z) const {
    // Fused by hand: for q > 2 the last bit matters, and every pass must see the same one.
    const P base = fma(z, g, 1);
    switch (form()) {
      case Form::linear:
        return {max(base, 0), select(base > 0, P(1), 0), 0};
      case Form::square: {
        const P kept = max(base, 0);
        return {kept * kept, kept, select(base > 0, P(1), 0)};
      }
      case Form::inverse_square: {
        const P inverse = quotient(P(1), base);
        const P value = inverse * inverse;
        return {value, value * inverse, value * value};
      }
      case Form::inverse: {
        const P inverse = quotient(P(1), base);
        return {inverse, inverse * inverse, inverse * inverse * inverse};
      }
      default:
        return general_terms(g * z, base);
    }
  }

 private:
  /// As a constant, so that the branches on it fold away.
  static BREGOT_HOT Real known_or(Real given) {
    if (Known == Form::linear) return 1;
    if (Known == Form::square) return 0.5;
    if (Known == Form::inverse_square) return -0.5;
    return Known == Form::inverse ? -1 : given;
  }

  template <class Scalar>
  [[nodiscard]] BREGOT_HOT Scalar raw_power(Scalar x) const {
    switch (form()) {
      case Form::linear:
        return x;
      case Form::square:
        return sqrt(x);
      case Form::inverse_square:
        return quotient(1, sqrt(x));
      case Form::inverse:
        return quotient(1, x);
      default:
        return exp(a * log(x));
    }
  }

  /// `base`^(1/a), where that is 1 + a z.
  template <class Scalar>
  [[nodiscard]] BREGOT_HOT Scalar root(Scalar z, Scalar base) const {
    switch (form()) {
      case Form::linear:
        return base;
      case Form::square:
        return base * base;
      case Form::inverse_square:
        return quotient(1, base * base);
      case Form::inverse:
        return quotient(1, base);
      default:
        return exp(log1p(a * z) * inverse_a);
    }
  }

  template <class P>
  [[nodiscard]] BREGOT_HOT std::array<P, 3> general_terms(P excess, P base) const {
    const auto alive = base > 0 && base < infinity<Real>;
    if (!any(alive)) return {0, 0, 0};
    const P safe = select(alive, base, 1);
    const P inverse = quotient(P(1), safe);
    const P value = select(alive, power1p(excess, safe, inverse_a), 0);
    return {value, value * inverse, value * inverse * inverse};
  }
};

template <class Real, Form Known>
using Generator = std::conditional_t<Known == Form::entropy, Entropy<Real>, Power<Real, Known>>;

}  // namespace bregot::detail::BREGOT_TARGET

#endif
