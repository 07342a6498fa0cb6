// The Fenchel–Young loss of a row's weights ρ and its target k, and the loss's backward pass.
//
//   L = Σ ρ_i (y_i − y_k) + κ D,   with κ = s″(1) / q and D = u(1 / w_k) − Σ ρ_i u(ρ_i / w_i).
//
// κ D is Φ(δ_k) − Φ(ρ). Since ρ maximises L, it is held fixed in every derivative.
#if defined(BREGOT_LAYERS_LOSS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_LAYERS_LOSS_HPP
#undef BREGOT_LAYERS_LOSS_HPP
#else
#define BREGOT_LAYERS_LOSS_HPP
#endif

#include "kernels/common/search.hpp"
#include "kernels/layers/parameters.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// A row's target, with what it and the weights say about the row.
template <class Real>
struct Labelled {
  template <class Team>
  BREGOT_HOT Labelled(Team& team, const NormaliserLayerJob<Real>& job, Index problem,
                      typename Team::Column weights) {
    const Real given = team.read(job.targets.at(0, problem));
    const auto [total] = team.template reduce<1>([=](auto at) { return std::array{at(weights)}; });
    const bool known =
        given >= 0 && given < static_cast<Real>(job.learners) && given == floor(given);
    target = known ? static_cast<Index>(given) : 0;
    counts = given != job.ignored && known && total > 0;
    otherwise = given == job.ignored || (known && total == 0) ? 0 : not_a_number<Real>;
  }

  Index target;
  bool counts;
  Real otherwise;  ///< Of a row that does not count: 0 if it is ignored or wholly masked, else NaN.

  /// `x` in the target's lane, and 0 in the others.
  template <class At>
  [[nodiscard]] BREGOT_HOT Pack<Real> at_target(At at, Real x) const {
    return select(at.before(target + 1) && !at.before(target), Pack<Real>(x), 0);
  }
};

template <class Real>
struct Regularisation {
  Real gap;          ///< D
  Real in_exponent;  ///< ∂D/∂a
  Real vertex;       ///< w_k^−q, or 0 if w_k is.
};

template <class Team, class Real = typename Team::Real>
BREGOT_HOT Regularisation<Real> regularisation(Team& team, const RowParameters<Team>& parameters,
                                               typename Team::Column weights, Index target) {
  using P = Pack<Real>;
  const Real a = parameters.geometry.a;
  const auto link = [](const Powers<Real, P>& x) BREGOT_LAMBDA {  // u and ∂u/∂a
    const P remainder = x.remainder();
    const P u = fma(remainder, x.a, x.logarithm);
    return std::array{u, x.logarithm * u - remainder};
  };
  const Ratios<Team> ratio(weights, parameters);
  const auto [mean, mean_in_exponent] = team.template reduce<2>([=](auto at) {
    const P r = ratio(at);
    const auto alive = r >= smallest<Real>;
    if (!any(alive)) return std::array{P(0), P(0)};
    const auto terms = link({select(alive, r, 1), a});
    return std::array{at(weights) * terms[0], at(weights) * terms[1]};
  });
  const Real w =
      parameters.weighted ? pick(team, parameters.reference, target) : parameters.geometry.unit;
  const Powers<Real, P> vertex(w > 0 ? 1 / w : 1, a);
  const auto terms = link(vertex);
  return {first(terms[0]) - mean, first(terms[1]) - mean_in_exponent,
          w > 0 ? first(vertex.power) / w : 0};
}

template <class Team, class Real>
BREGOT_FN void run_loss(Team& team, const NormaliserLayerJob<Real>& job, Share share) {
  using Job = NormaliserLayerJob<Real>;
  RowParameters<Team> parameters(team, job, Job::reference_slot);
  for (Index problem = share.first; problem < share.end; problem += share.step) {
    parameters.read(team, job, problem, problem == share.first, Job::reference_slot);
    const auto weights = team.load(job.weights.row(0, problem), Job::weight_slot);
    const auto scores = team.load(job.scores.row(0, problem), Job::value_slot);
    const Labelled<Real> row(team, job, problem, weights);
    Real loss = row.otherwise;
    if (row.counts) {
      const Real own = pick(team, scores, row.target);
      const auto [lead] = team.template reduce<1>([=](auto at) {
        return std::array{select(at(weights) > 0, at(weights) * (at(scores) - own), 0)};
      });
      const auto terms = regularisation(team, parameters, weights, row.target);
      const Real kappa = parameters.geometry.scale / parameters.geometry.q;
      loss = terms.vertex > 0 ? lead + kappa * terms.gap : infinity<Real>;
    }
    if (team.leads()) job.output.at(0, problem) = loss;
  }
}

template <class Team, class Real>
BREGOT_FN void run_loss_backward(Team& team, const NormaliserLayerJob<Real>& job, Share share) {
  using Job = NormaliserLayerJob<Real>;
  using P = Pack<Real>;
  RowParameters<Team> parameters(team, job, Job::reference_slot);
  for (Index problem = share.first; problem < share.end; problem += share.step) {
    parameters.read(team, job, problem, problem == share.first, Job::reference_slot);
    const auto weights = team.load(job.weights.row(0, problem), Job::weight_slot);
    const Labelled<Real> row(team, job, problem, weights);
    const Real cotangent = team.read(job.cotangents.at(0, problem));
    const auto unless_skipped = [=](P x) BREGOT_LAMBDA { return row.counts ? x : row.otherwise; };

    const auto gradient = team.stage(job.output.row(0, problem), Job::value_slot);
    team.each([=](auto at) {
      at.set(gradient, unless_skipped((at(weights) - row.at_target(at, 1)) * cotangent));
    });
    team.store(gradient, job.output.row(0, problem));
    if (!job.exponent_gradient && !job.reference_gradient) continue;

    const Geometry<Real>& geometry = parameters.geometry;
    const auto terms = regularisation(team, parameters, weights, row.target);
    const Real factor = cotangent * geometry.scale / geometry.q;
    if (job.exponent_gradient && team.leads()) {
      const Real in_kappa = job.entmax ? -terms.gap / geometry.q : 0;
      job.exponent_gradient.at(0, problem) =
          row.counts ? factor * (terms.in_exponent + in_kappa) : row.otherwise;
    }
    if (!job.reference_gradient) continue;
    // In w it is κ r^q, less κ w_k^−q at the target. Its mean under w is −κ a D.
    const Ratios<Team> ratio(weights, parameters);
    const auto output = team.stage(job.reference_gradient.row(0, problem), Job::value_slot);
    team.each([=, a = geometry.a, scale = factor / parameters.mass](auto at) {
      const P r = ratio(at);
      const P power = r * Powers<Real, P>(select(r >= smallest<Real>, r, 1), a).power;
      const P slope = power - row.at_target(at, terms.vertex) + a * terms.gap;
      at.set(output, unless_skipped(select(at(ratio.reference) > 0, slope * scale, 0)));
    });
    team.store(output, job.reference_gradient.row(0, problem));
  }
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
