// The five rules for a mean-field Gaussian, and the projection of its mean.
#if defined(BREGOT_VARIATIONAL_UPDATES_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_VARIATIONAL_UPDATES_HPP
#undef BREGOT_VARIATIONAL_UPDATES_HPP
#else
#define BREGOT_VARIATIONAL_UPDATES_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/variational/columns.hpp"
#include "kernels/variational/job.hpp"

namespace bregot::detail::BREGOT_TARGET::vi {

/// η in the round that follows `learned` others. Under SVB's theorem, η σ².
template <class Real>
BREGOT_HOT Real rate_after(const Configuration<Real>& configuration, Index learned) {
  if (configuration.schedule == Schedule::constant) return configuration.rate;
  const Real t = static_cast<Real>(learned + 1) + configuration.delay;
  return configuration.rate /
         (configuration.schedule == Schedule::strongly_convex ? t : std::sqrt(t));
}

/// What multiplies a coordinate's gradient in the mean's step, beside the rate.
template <class Real, class T>
BREGOT_HOT T metric_of(const Configuration<Real>& configuration, T one, T variance) {
  if (configuration.update == Update::sva)
    return one * (configuration.prior_scale * configuration.prior_scale);
  return configuration.update < Update::sva || configuration.over_variance() ? one : variance;
}

/// η g_m = slope × `along`, and η g_σ / σ = curvature × `left` × `right`.
template <class Real>
struct Gradient {
  const Real* along;
  const Real* left;
  const Real* right;
  Real slope;
  Real curvature;
};

/// k(x) = √(1 + x²) − x, without the cancellation.
template <class Real>
BREGOT_HOT Pack<Real> shrinkage(Pack<Real> x) {
  using P = Pack<Real>;
  // Most steps are small, and there the series is exact to rounding.
  if (!any(abs(x) > by_precision<Real>(0x1p-2, 0x1p-5))) {
    const P z = x * x;
    const P series =
        fma(fma(z, Real(-5) / 128, Real(1) / 16), z * z, fma(z, Real(-0.125), Real(0.5)));
    return 1 + fma(z, series, -x);
  }
  const P size = min(abs(x), widest_step<Real>);
  const P sum = sqrt(fma(size, size, 1)) + size;
  return select(x > 0, quotient(1, sum), sum);
}

/// Moves the mean to the nearest point of the ball, with distances divided by `metric`, as the
/// rule's own argmin does: m_k / (1 + λ metric_k). 1 / ‖m‖ is concave in λ, so Newton's steps from
/// 0 rise to the root.
template <class Team, class Real>
BREGOT_FN void project_on_ball(Team& team, Index size, Real* mean, const Real* metric,
                               Real radius) {
  // In units of the largest coordinate, so that no square overflows.
  const Real top = team.template reduce_padded<0>(
      size, [=](auto at) { return std::array{max(abs(at(mean)), smallest<Real>)}; })[0];
  const Real inverse = 1 / top;
  const Real reach = radius * inverse;
  Real multiplier = 0;
  Real norm = 0;
  for (int pass = 1;; ++pass) {
    const auto [square, fall] = team.template reduce_padded<2>(size, [=](auto at) {
      const auto factor = quotient(1, fma(at(metric), multiplier, 1));
      const auto m = at(mean) * inverse * factor;
      return std::array{m * m, m * m * at(metric) * factor};
    });
    norm = std::sqrt(square);
    const Real step = (norm / reach - 1) * (square / fall);
    if (norm <= reach * (1 + 16 * epsilon<Real>) || !is_finite(multiplier + step) || pass == 40) {
      break;
    }
    multiplier += step;
  }
  if (multiplier == 0 && norm <= reach) return;
  const Real rest = norm > reach ? reach / norm : 1;
  team.each_padded(size, [=](auto at) {
    at.set(mean, quotient(at(mean) * rest, fma(at(metric), multiplier, 1)));
  });
}

template <class Real>
struct Moved {
  Pack<Real> mean;
  Pack<Real> metric;
};

/// `unit` is what the mean has been multiplied by, and its slope with it.
template <class Team, class Real>
BREGOT_HOT void move(Team& team, const Configuration<Real>& configuration,
                     const Columns<Real> columns, const Gradient<Real> gradient, Real unit) {
  using P = Pack<Real>;
  constexpr Real least = least_deviation<Real>;
  const bool ball = configuration.radius < infinity<Real>;
  Real* const metric = columns.spare(2);
  const auto apply = [&](auto rule) BREGOT_LAMBDA {
    team.each_padded(columns.size, [=](auto at) BREGOT_LAMBDA {
      const Moved<Real> moved = rule(at, at(gradient.along) * gradient.slope,
                                     at(gradient.left) * at(gradient.right) * gradient.curvature);
      at.set(columns.mean(),
             min(max(moved.mean, configuration.low * unit), configuration.high * unit));
      if (ball) at.set(metric, moved.metric);
    });
  };
  const Real s = configuration.prior_scale;
  // Only sampled curvatures widen a posterior beyond the prior, and their noise can feed on itself.
  const Real most = configuration.damping > 0 ? s : 1 / least;
  const auto bounded = [=](P sigma) BREGOT_LAMBDA { return min(max(sigma, least), most); };
  switch (configuration.update) {
    case Update::oga:
      apply([=](auto at, P g, P /*h*/) { return Moved<Real>{at(columns.mean()) - g, Real(1)}; });
      break;
    case Update::oga_el:
      apply([=](auto at, P g, P h) {
        const P sigma = min(at(columns.sigma()) * (1 - h), most);
        at.set(columns.sigma(), select(sigma < least, 0, sigma));
        return Moved<Real>{at(columns.mean()) - g, Real(1)};
      });
      break;
    case Update::sva:
      apply([=](auto at, P g, P h) {
        const P sum = fma(h, at(columns.sigma()), at(columns.sum()));
        const P free = fma(g, -s * s, at(columns.free()));
        at.set(columns.sum(), sum);
        at.set(columns.free(), free);
        at.set(columns.sigma(), bounded(s * shrinkage(sum * (s / 2))));
        return Moved<Real>{free, Real(1)};
      });
      break;
    case Update::svb:
      apply([=](auto at, P g, P h) {
        const P sigma = at(columns.sigma());
        const P weight = configuration.over_variance() ? P(Real(1)) : sigma * sigma;
        at.set(columns.sigma(), bounded(sigma * shrinkage(weight * h * Real(0.5))));
        return Moved<Real>{at(columns.mean()) - weight * g, weight};
      });
      break;
    default:
      apply([=, pull = configuration.forget / (s * s)](auto at, P g, P h) {
        const P kept = fma(at(columns.sum()), 1 - configuration.forget, pull);
        // A sampled curvature can be negative, so a round may at most double the variance.
        const P precision = max(max(kept + h, kept * Real(0.5)), least * least);
        const P variance = quotient(1, precision);
        const P mean = at(columns.mean());
        // Damping already allows for the row's curvature, as a Kalman gain does.
        const P weight =
            configuration.damping > 0 ? at(columns.sigma()) * at(columns.sigma()) : variance;
        at.set(columns.sum(), precision);
        at.set(columns.sigma(), sqrt(variance));
        return Moved<Real>{mean - fma(variance * pull, mean, weight * g), weight};
      });
  }
  if (ball)
    project_on_ball(team, columns.size, columns.mean(), metric, configuration.radius * unit);
}

}  // namespace bregot::detail::BREGOT_TARGET::vi

#endif
