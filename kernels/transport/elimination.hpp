// Eliminating the places of a line from the system of kernels/transport/riccati.hpp, as maps that
// compose, so that a scan can do it.
//
// Eliminating a place is a fractional map of the quadratic form that the places below it have left.
// In the coordinates (1, stiffness, yield, echo, stiffness · yield + echo²), up to a common factor,
// it is linear, and its 5 × 5 matrix has no negative entry. So composing subtracts nothing, and
// every entry keeps its digits, however far apart the interior point's diagonals have grown.
#if defined(BREGOT_TRANSPORT_ELIMINATION_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TRANSPORT_ELIMINATION_HPP
#undef BREGOT_TRANSPORT_ELIMINATION_HPP
#else
#define BREGOT_TRANSPORT_ELIMINATION_HPP
#endif

#include "kernels/common/prelude.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// What the places below an edge have left of the system. Without any, it is the default.
struct Form {
  double stiffness = 0;
  double echo = 1;
  double yield = 0;
};

/// A form's coordinates. Only their ratios count.
struct Homogeneous {
  double one = 0;
  double stiffness = 0;
  double yield = 0;
  double echo = 0;
  double determinant = 0;

  /// This, plus `factor` times the other.
  [[nodiscard]] BREGOT_HOT Homogeneous plus(double factor, const Homogeneous& other) const {
    return {one + factor * other.one, stiffness + factor * other.stiffness,
            yield + factor * other.yield, echo + factor * other.echo,
            determinant + factor * other.determinant};
  }
  [[nodiscard]] BREGOT_HOT Homogeneous times(double factor) const {
    return {one * factor, stiffness * factor, yield * factor, echo * factor, determinant * factor};
  }
};

/// The elimination of several places in a row.
struct Transfer {
  std::array<Homogeneous, 5> columns{
      {{.one = 1}, {.stiffness = 1}, {.yield = 1}, {.echo = 1}, {.determinant = 1}}};

  static BREGOT_HOT Form start() { return {}; }

  BREGOT_HOT Form operator()(const Form below) const {
    const auto [stiffness, echo, yield] = below;
    const Homogeneous x = linear({1, stiffness, yield, echo, stiffness * yield + echo * echo});
    const double inverse = 1 / x.one;
    return {x.stiffness * inverse, x.echo * inverse, x.yield * inverse};
  }

  [[nodiscard]] BREGOT_HOT Transfer after(const Transfer& first) const { return first.then(*this); }

  /// Scaled so that its first entry is 1, which keeps the others from overflowing.
  template <class Map>
  [[nodiscard]] BREGOT_HOT Transfer then(const Map& next) const {
    const double inverse = 1 / next.linear(columns[0]).one;
    Transfer both;
    BREGOT_UNROLL
    for (int k = 0; k < 5; ++k) both.columns[k] = next.linear(columns[k]).times(inverse);
    return both;
  }

  [[nodiscard]] BREGOT_HOT Homogeneous linear(const Homogeneous& x) const {
    return columns[0]
        .times(x.one)
        .plus(x.stiffness, columns[1])
        .plus(x.yield, columns[2])
        .plus(x.echo, columns[3])
        .plus(x.determinant, columns[4]);
  }
};

/// The elimination of one place: crossing the edge below it, then its u, then its x.
struct Elimination {
  double up;
  double down;
  double own;
  double curvature;
  double barrier;

  /// The place's columns of `Riccati`.
  struct Factors {
    Form form;
    double damping;
    double inverse;
  };

  static BREGOT_HOT Form start() { return {}; }

  [[nodiscard]] BREGOT_HOT Factors factors(const Form below) const {
    const double yield = below.yield * (up * up);
    const double open_echo = (1 - up * down) + up * down * below.echo;
    const double damping = 1 / (1 + curvature * yield);
    const double echo = open_echo * damping;
    const double stiffness = below.stiffness * (down * down) + curvature * open_echo * echo;
    return {{stiffness, echo, yield}, damping, 1 / (barrier + own * own * stiffness)};
  }

  BREGOT_HOT Form operator()(const Form below) const {
    const auto [form, damping, inverse] = factors(below);
    const double kept = barrier * inverse;
    return {form.stiffness * kept, form.echo * kept,
            form.yield * damping + (own * form.echo) * (own * form.echo) * inverse};
  }

  [[nodiscard]] BREGOT_HOT Transfer after(const Transfer& first) const { return first.then(*this); }

  [[nodiscard]] BREGOT_HOT Homogeneous linear(const Homogeneous& x) const {
    const double through = up * down;
    const double compliance = own * own / barrier;
    const double echo = (1 - through) * x.one + through * x.echo;
    const double determinant =
        through * through * x.determinant + (1 - through) * (through * x.echo + echo);
    const double yield = up * up * x.yield;
    const double stiffness = down * down * x.stiffness + curvature * determinant;
    return {x.one + curvature * yield + compliance * stiffness, stiffness,
            yield + compliance * determinant, echo, determinant};
  }
};

}  // namespace bregot::detail::BREGOT_TARGET

#endif
