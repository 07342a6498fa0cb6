// The ways in which a rule gives its weights, and the passes that rules share for that.
#if defined(BREGOT_RULES_WEIGHTS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_RULES_WEIGHTS_HPP
#undef BREGOT_RULES_WEIGHTS_HPP
#else
#define BREGOT_RULES_WEIGHTS_HPP
#endif

#include "kernels/common/prelude.hpp"
#include "kernels/rules/inputs.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

/// The column `weight` holds the weights, up to a factor.
template <class Real>
struct DirectWeights {
  Real mass;  ///< Their sum over the awake.
};

/// The weights are `weight` times exp(speed · `spare`).
template <class Real>
struct ScoredWeights {
  Real top;  ///< The largest score among the awake that have weight.
  Real speed = 1;
  Real newcomers = 0;  ///< Positive if learners without variance are to get their prior instead.
};

/// Fills `weight` with `weight_of(at, inputs)`, which takes packs of any width.
template <class Team, class Weight, class Real = typename Team::Real>
BREGOT_HOT DirectWeights<Real> fill_weights(Team& team, const Inputs<Team> inputs,
                                            const Weight weight_of) {
  return {reduce_inputs<1>(team, inputs, [=](auto at, const Inputs<Team>& in) {
    at.fetch_ahead();
    const auto weight = weight_of(at, in);
    at.set(in.weight, weight);
    return std::array{in.awake(at, weight)};
  })[0]};
}

/// The first array once the rule has moved, and until then the prior.
template <class Team, class Real = typename Team::Real>
BREGOT_FN DirectWeights<Real> stored_weights(Team& team, const Inputs<Team> inputs,
                                             const RuleArrays<Team>& arrays) {
  return fill_weights(
      team, inputs,
      [stored = arrays.regret, moved = arrays.scalars.peak > 0](auto at, const Inputs<Team>& in) {
        return moved ? at(stored) : in.prior_of(at);
      });
}

template <class Real>
struct Score {
  Pack<Real> factor;
  Pack<Real> exponent;
  Pack<Real> newcomer = 0;
};

/// Fills `weight` and `spare` with the `Score` that `score_of(at, prior)` gives.
template <class Team, class ScoreOf, class Real = typename Team::Real>
BREGOT_HOT ScoredWeights<Real> fill_scores(Team& team, const Inputs<Team> inputs,
                                           const ScoreOf score_of) {
  const auto [top, newcomers] =
      reduce_inputs<0, false>(team, inputs, [=](auto at, const Inputs<Team>& in) {
        const Score<Real> score = score_of(at, in.prior_of(at));
        at.set(in.weight, score.factor);
        at.set(in.spare, score.exponent);
        return std::array{
            select(in.awake(at, score.factor) > 0, score.exponent, -largest<Real> / 4),
            score.newcomer};
      });
  return {.top = top, .newcomers = newcomers};
}

/// Gives the learners whose regret has always been 0 their prior, and the rest share what is left.
template <class Team, class Real>
BREGOT_FN Real admit_newcomers(Team& team, const Inputs<Team> inputs,
                               typename Team::Column variance, Real mass) {
  const auto [others] = team.template reduce<1>([=](auto at) {
    return std::array{select(at(variance) > 0, inputs.awake(at, inputs.prior_of(at)), 0)};
  });
  const Real factor = mass > smallest<Real> ? others / mass : 0;
  return team.template reduce<1>([=](auto at) {
    const auto weight = select(at(variance) > 0, at(inputs.weight) * factor, inputs.prior_of(at));
    at.set(inputs.weight, weight);
    return std::array{inputs.awake(at, weight)};
  })[0];
}

/// Turns scores into weights, and returns their sum over the awake.
template <class Team, class Real>
BREGOT_FN Real exponentiate(Team& team, const Inputs<Team> inputs, const RuleArrays<Team>& arrays,
                            const ScoredWeights<Real> scored) {
  const Real mass = fill_weights(team, inputs, [=](auto at, const Inputs<Team>& in) {
                      return at(in.weight) * exp(min(at(in.spare) - scored.top, 0) * scored.speed);
                    }).mass;
  return scored.newcomers > 0 ? admit_newcomers(team, inputs, arrays.variance, mass) : mass;
}

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
