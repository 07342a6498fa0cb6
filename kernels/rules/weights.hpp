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
template <class Scalar>
struct DirectWeights {
  Scalar mass;  ///< Their sum over the awake.
};

/// The weights are `weight` times exp(speed · `spare`).
template <class Scalar>
struct ScoredWeights {
  Scalar top = 0;  ///< The largest score among the awake that have weight.
  Scalar speed = 1;
  Scalar newcomers = 0;  ///< Positive if learners without variance are to get their prior instead.
};

/// Fills `weight` with `weight_of(at, inputs)`, which takes packs of any width.
template <class Team, class Weight>
BREGOT_HOT DirectWeights<ScalarOf<Team>> fill_weights(Team& team, const Inputs<Team> inputs,
                                                      const Weight weight_of) {
  return {reduce_inputs<1>(team, inputs, [=](auto at, const Inputs<Team>& in) {
    at.fetch_ahead();
    const auto weight = weight_of(at, in);
    at.set(in.weight, weight);
    return std::array{in.awake(at, weight)};
  })[0]};
}

/// The first array once the rule has moved, and until then the prior.
template <class Team>
BREGOT_FN DirectWeights<ScalarOf<Team>> stored_weights(Team& team, const Inputs<Team> inputs,
                                                       const RuleArrays<Team>& arrays) {
  return fill_weights(
      team, inputs,
      [stored = arrays.regret, moved = arrays.moved()](auto at, const Inputs<Team>& in) {
        return select(moved, at(stored), in.prior_of(at));
      });
}

template <class P>
struct Score {
  P factor;
  P exponent;
  P newcomer = 0;
};

/// Fills `weight` and `spare` with the `Score` that `score_of(at, prior)` gives.
template <class Team, class ScoreOf, class Real = typename Team::Real>
BREGOT_HOT ScoredWeights<ScalarOf<Team>> fill_scores(Team& team, const Inputs<Team> inputs,
                                                     const ScoreOf score_of) {
  const auto [top, newcomers] =
      reduce_inputs<0, false>(team, inputs, [=](auto at, const Inputs<Team>& in) {
        const auto score = score_of(at, in.prior_of(at));
        at.set(in.weight, score.factor);
        at.set(in.spare, score.exponent);
        return std::array{
            select(in.awake(at, score.factor) > 0, score.exponent, -largest<Real> / 4),
            score.newcomer};
      });
  return {.top = top, .newcomers = newcomers};
}

/// Where `wanted`, gives the learners whose regret has always been 0 their prior, and the rest
/// share what is left.
template <class Team, class Scalar>
BREGOT_FN Scalar admit_newcomers(Team& team, const Inputs<Team> inputs,
                                 typename Team::Column variance, Scalar mass,
                                 TestOf<Scalar> wanted) {
  const auto [others] = team.template reduce<1>([=](auto at) {
    return std::array{select(at(variance) > 0, inputs.awake(at, inputs.prior_of(at)), 0)};
  });
  const Scalar factor = select(mass > smallest<RealOf<Scalar>>, others / mass, 0);
  return team.template reduce<1>([=](auto at) {
    const auto admitted = select(at(variance) > 0, at(inputs.weight) * factor, inputs.prior_of(at));
    const auto weight = select(wanted, admitted, at(inputs.weight));
    at.set(inputs.weight, weight);
    return std::array{inputs.awake(at, weight)};
  })[0];
}

/// Turns scores into weights, and returns their sum over the awake.
template <class Team, class Scalar>
BREGOT_FN Scalar exponentiate(Team& team, const Inputs<Team> inputs, const RuleArrays<Team>& arrays,
                              const ScoredWeights<Scalar> scored) {
  const Scalar mass =
      fill_weights(team, inputs, [=](auto at, const Inputs<Team>& in) {
        return at(in.weight) * exp(min(at(in.spare) - scored.top, 0) * scored.speed);
      }).mass;
  const auto admits = scored.newcomers > 0;
  return any(admits) ? admit_newcomers(team, inputs, arrays.variance, mass, admits) : mass;
}

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
