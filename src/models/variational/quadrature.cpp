#include "src/models/variational/quadrature.hpp"

#include <numbers>

namespace bregot::detail {
namespace {

double density(double z) {
  return std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

/// Node k of `count`, which lie evenly about 0.
double node(Index k, Index count, double step) {
  return (static_cast<double>(k) - static_cast<double>(count - 1) / 2) * step;
}

}  // namespace

// The sigmoid's nearest poles are at ±iπ, so a trapezoid rule's error falls as exp(−2π² / step).
// The steps balance that against the tails beyond the last node.
template <class Real>
LogisticRules<Real> logistic_rules() {
  using Rules = LogisticRules<Real>;
  constexpr double narrow_step = std::is_same_v<Real, float> ? 0.75 : 0.6;
  constexpr double wide_step = std::is_same_v<Real, float> ? 0.75 : 0.59;
  Rules rules{};
  for (Index k = 0; k < Rules::narrow_nodes; ++k) {
    const double z = node(k, Rules::narrow_nodes, narrow_step);
    rules.points.at(k) = static_cast<Real>(z);
    rules.masses.at(k) = static_cast<Real>(narrow_step * density(z));
  }
  for (Index k = 0; k < Rules::wide_nodes; ++k) {
    const double t = node(k, Rules::wide_nodes, wide_step);
    // By symmetry, from the side where nothing cancels.
    const double tail = std::exp(-std::fabs(t));
    const double z = -std::fabs(t) / Rules::probit_scale;
    const double probit = std::erfc(-z / std::numbers::sqrt2) / 2;
    const double ramp = Rules::probit_scale * (z * probit + density(z));
    rules.margins.at(k) = static_cast<Real>(t);
    rules.losses.at(k) = static_cast<Real>(wide_step * (std::log1p(tail) - ramp));
    rules.slopes.at(k) =
        static_cast<Real>((t < 0 ? 1 : -1) * wide_step * (tail / (1 + tail) - probit));
    rules.curvatures.at(k) = static_cast<Real>(wide_step * tail / ((1 + tail) * (1 + tail)));
  }
  return rules;
}

template LogisticRules<float> logistic_rules();
template LogisticRules<double> logistic_rules();

}  // namespace bregot::detail
