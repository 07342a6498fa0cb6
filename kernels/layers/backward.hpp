// The normaliser's backward pass, from its optimality conditions and the weights alone.
//
// On the support, r = ρ / w meets u(r) = y / s″(1) + c, with u(r) = (r^a − 1) / a, and Σ ρ = 1.
// Let v be the weights' cotangent, σ = ρ r^−a the slopes, and m = Σ σ v / Σ σ. The gradients are
//
//   σ (v − m) / s″(1)        in the scores,
//   r (v − m)                in w, and
//   −Σ σ (v − m) ∂u/∂a (r)   in a.
#if defined(BREGOT_LAYERS_BACKWARD_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_LAYERS_BACKWARD_HPP
#undef BREGOT_LAYERS_BACKWARD_HPP
#else
#define BREGOT_LAYERS_BACKWARD_HPP
#endif

#include "kernels/layers/parameters.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// The cotangent counts only on the support. Off it, a loss such as Σ ρ log ρ has none that is
/// finite.
template <class P>
BREGOT_HOT P on_support(P slope, P cotangent) {
  return select(slope > 0, cotangent, 0);
}

/// m, which is 0 for a row that is wholly masked.
template <class Real>
BREGOT_HOT Real mean_cotangent(Real weighed, Real slopes) {
  return slopes == 0 ? 0 : weighed / slopes;
}

/// For a job that is `elementary`. σ is `slope_of(ρ)` times w^a.
template <class Team, class Real, class Slope>
BREGOT_HOT void pull_back_elementary(Team& team, typename Team::Column weights,
                                     typename Team::Column cotangents,
                                     typename Team::Column gradient, Real factor, Slope slope_of) {
  const auto [slopes, weighed] = team.template reduce<2>([=](auto at) {
    const Pack<Real> slope = slope_of(at(weights));
    return std::array{slope, slope * on_support(slope, at(cotangents))};
  });
  const Real mean = mean_cotangent(weighed, slopes);
  team.each([=](auto at) {
    const Pack<Real> slope = slope_of(at(weights));
    at.set(gradient, slope * factor * (on_support(slope, at(cotangents)) - mean));
  });
}

/// What a pack contributes. Ratios are relative to the top one, t, which keeps their digits.
template <class Real, class P>
struct Sensitivity {
  BREGOT_HOT Sensitivity(P rho, P x, Real a)
      : weight(select(x >= smallest<Real>, rho, 0)),
        inverse(select(x >= smallest<Real>, x, 1), -a),
        slope(weight * inverse.power) {}

  P weight;
  Powers<Real, P> inverse;  ///< (r / t)^−a
  P slope;                  ///< σ t^a

  /// σ ∂u/∂a, plus `shift` times σ u, but for a multiple of σ. It has the limit ρ log²(r) / 2.
  [[nodiscard]] BREGOT_HOT P in_exponent(Real shift) const {
    const P remainder = inverse.remainder();
    return weight * fma(fma(remainder, inverse.a, inverse.logarithm), shift, remainder);
  }
};

template <class Team, class Real>
BREGOT_HOT void pull_back(Team& team, const NormaliserLayerJob<Real>& job, Index problem,
                          const RowParameters<Team>& parameters, typename Team::Column weights,
                          typename Team::Column cotangents, typename Team::Column gradient) {
  using Job = NormaliserLayerJob<Real>;
  const Geometry<Real>& geometry = parameters.geometry;
  const Real a = geometry.a;
  const Ratios<Team> ratio(weights, parameters);
  const auto [total, most, lowest] = team.template reduce<1>([=](auto at) {
    const Pack<Real> r = ratio(at);
    return std::array{at(weights), r, select(r > 0, -r, -infinity<Real>)};
  });
  // One slope may outweigh all others together: below q = 1 that of the top ratio, and beyond q = 2
  // that of the least. Its v − m keeps its digits only if v is measured from there.
  Real pivot = 0;
  if ((a < 0 || a > 1) && total > 0) {
    const Real steepest = a < 0 ? most : -lowest;
    pivot = team.template reduce<0>([=](auto at) {
      const auto near = abs(ratio(at) - steepest) <= steepest * 0x1p-10F;
      return std::array{select(near, at(cotangents), -infinity<Real>)};
    })[0];
  }
  const Real top = larger(most, smallest<Real>);
  const auto sensitivity = [=, inverse_top = 1 / top](auto at) BREGOT_LAMBDA {
    return Sensitivity(at(weights), ratio(at) * inverse_top, a);
  };
  const Real log_top = log(top);
  // Where s″(1) is q, the exponent also scales the scores.
  const Real shift = log_top + (job.entmax ? 0 : 1 / geometry.q);
  const bool to_exponent = bool{job.exponent_gradient};
  const bool to_reference = bool{job.reference_gradient};
  // It may take the weights' place. It gets the reference's gradient, or else keeps the slopes.
  const auto spare = team.stage(
      (to_reference ? job.reference_gradient : job.output).row(0, problem), Job::weight_slot);

  const auto sums = team.template reduce<5>(unrolled([=](auto at) {
    const auto own = sensitivity(at);
    const auto v = on_support(own.weight, at(cotangents) - pivot);
    const auto in_exponent = to_exponent ? own.in_exponent(shift) : own.slope;
    if (!to_reference) at.set(spare, own.slope);
    return std::array{own.slope, own.slope * v, own.weight * v, in_exponent, in_exponent * v};
  }));
  const Real mean = is_finite(total) ? mean_cotangent(sums[1], sums[0]) : not_a_number<Real>;
  if (to_exponent && team.leads()) job.exponent_gradient.at(0, problem) = mean * sums[3] - sums[4];

  const Real factor = clamp<Real>(exp(-a * log_top) / geometry.scale, 0, largest<Real>);
  if (!to_reference) {
    return team.each([=](auto at) {
      const Pack<Real> slope = at(spare);
      at.set(gradient, slope * (on_support(slope, at(cotangents) - pivot) - mean) * factor);
    });
  }
  const Real inverse_mass = 1 / parameters.mass;
  const Real centre = sums[2] - mean;  // Since w is the caller's reference over its sum.
  team.each(unrolled([=](auto at) {
    const auto own = sensitivity(at);
    const auto v = on_support(own.weight, at(cotangents) - pivot) - mean;
    at.set(spare, select(at(ratio.reference) > 0, (ratio(at) * v - centre) * inverse_mass, 0));
    at.set(gradient, own.slope * v * factor);
  }));
  team.store(spare, job.reference_gradient.row(0, problem));
}

template <class Team, class Real>
BREGOT_FN void run_backward(Team& team, const NormaliserLayerJob<Real>& job, Share share) {
  using Job = NormaliserLayerJob<Real>;
  using P = Pack<Real>;
  RowParameters<Team> parameters(team, job, Job::reference_slot);
  const Real unit = job.geometry.unit;
  const Real inverse_scale = 1 / job.geometry.scale;
  for (Index problem = share.first; problem < share.end; problem += share.step) {
    const auto weights = team.load(job.weights.row(0, problem), Job::weight_slot);
    const auto cotangents = team.load(job.cotangents.row(0, problem), Job::value_slot);
    const auto gradient = team.stage(job.output.row(0, problem), Job::value_slot);
    const auto elementary = [&](Real factor, auto slope_of) BREGOT_LAMBDA {
      pull_back_elementary(team, weights, cotangents, gradient, factor * inverse_scale, slope_of);
    };
    if (!job.elementary()) {
      parameters.read(team, job, problem, problem == share.first, Job::reference_slot);
      pull_back(team, job, problem, parameters, weights, cotangents, gradient);
    } else if (job.geometry.form == Form::entropy) {
      elementary(1, [](P rho) BREGOT_LAMBDA { return rho; });
    } else if (job.geometry.form == Form::linear) {
      elementary(unit, [](P rho) BREGOT_LAMBDA { return select(rho > 0, 1, rho); });
    } else {
      elementary(sqrt(unit), [](P rho) BREGOT_LAMBDA { return sqrt(rho); });
    }
    team.store(gradient, job.output.row(0, problem));
  }
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
