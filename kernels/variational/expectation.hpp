// A loss and its first two derivatives, averaged over a normal score.
#if defined(BREGOT_VARIATIONAL_EXPECTATION_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_VARIATIONAL_EXPECTATION_HPP
#undef BREGOT_VARIATIONAL_EXPECTATION_HPP
#else
#define BREGOT_VARIATIONAL_EXPECTATION_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/simplex/losses.hpp"
#include "kernels/variational/job.hpp"

namespace bregot::detail::BREGOT_TARGET::vi {

template <class Real>
struct Expectation {
  Real loss;
  Real slope;      ///< ∂_a
  Real curvature;  ///< 2 ∂_v
};

template <class Real>
inline constexpr Real normal_peak = static_cast<Real>(0.3989422804014327);

/// Of max(u, 0), for u with this mean and deviation.
template <class Real>
BREGOT_APART Expectation<Real> expect_ramp(Real mean, Real deviation) {
  const Real z = mean / deviation;
  const Real cdf = std::erfc(z * Real(-0.7071067811865476)) / 2;
  const Real pdf = normal_peak<Real> * std::exp(-z * z / 2);
  return {mean * cdf + deviation * pdf, cdf, pdf / deviation};
}

/// Of log(1 + exp(u)). A narrow law is integrated over its own bell. Under a wide one the sigmoid
/// is a step that such nodes would miss, so the nodes stay with the sigmoid: a probit takes the
/// tails exactly, and what it leaves is smooth and soon 0.
template <class Team, class Real>
BREGOT_FN Expectation<Real> expect_softplus(Team& team, const LogisticRules<Real>* rules, Real mean,
                                            Real variance) {
  using Rules = LogisticRules<Real>;
  const Real deviation = std::sqrt(variance);
  if (variance < 1) {
    const auto sums = team.template reduce_short<3>(Rules::narrow_nodes, [=](auto at) {
      const auto u = fma(at(rules->points.data()), deviation, mean);
      const auto tail = exp(-abs(u));
      const auto upper = quotient(1, 1 + tail);
      const auto mass = at(rules->masses.data());
      return std::array{mass * (max(u, 0) + log1p(tail, 1 + tail)),
                        mass * upper * select(u > 0, 1, tail), mass * upper * upper * tail};
    });
    return {sums[0], sums[1], sums[2]};
  }
  const Real inverse = 1 / deviation;
  const auto rest = team.template reduce_short<3>(Rules::wide_nodes, [=](auto at) {
    const auto z = (at(rules->margins.data()) - mean) * inverse;
    const auto density = exp(z * z * Real(-0.5)) * (normal_peak<Real> * inverse);
    return std::array{density * at(rules->losses.data()), density * at(rules->slopes.data()),
                      density * at(rules->curvatures.data())};
  });
  const auto probit =
      expect_ramp(mean, std::sqrt(variance + Rules::probit_scale * Rules::probit_scale));
  return {probit.loss + rest[0], probit.slope + rest[1], rest[2]};
}

/// For a score with mean `a` and variance `v`. Under a label, `at_mean` is the loss of `a`.
template <class Team, class Real>
BREGOT_HOT Expectation<Real> expect(Team& team, const VariationalJob<Real>& job, Real y, Real a,
                                    Real v, Real at_mean) {
  const Real error = a - y;
  if (job.loss == LossKind::square) return {error * error + v, 2 * error, 2};
  if (v < smallest<Real>) {
    return {job.labelled() ? at_mean : std::fabs(error), LossAt<Real>{job.loss, 0, y}.slope(a), 0};
  }
  if (job.loss == LossKind::absolute) {
    // |e| = |mean| + 2 max(u, 0) in expectation, for u centred on −|mean|.
    const auto tail = expect_ramp(-std::fabs(error), std::sqrt(v));
    return {std::fabs(error) + 2 * tail.loss, std::copysign(1 - 2 * tail.slope, error),
            2 * tail.curvature};
  }
  const auto inner = job.loss == LossKind::hinge ? expect_ramp(1 - y * a, std::sqrt(v))
                                                 : expect_softplus(team, job.quadrature, -y * a, v);
  return {inner.loss, -y * inner.slope, inner.curvature};
}

}  // namespace bregot::detail::BREGOT_TARGET::vi

#endif
