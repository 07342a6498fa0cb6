// `ml-ewa`: w ∝ π exp(η R), where R = Σ r, η = √(log p / V) and V = Σ r².
#if defined(BREGOT_RULES_ML_EWA_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_RULES_ML_EWA_HPP
#undef BREGOT_RULES_ML_EWA_HPP
#else
#define BREGOT_RULES_ML_EWA_HPP
#endif

#include "kernels/common/prelude.hpp"
#include "kernels/rounds/state.hpp"
#include "kernels/rules/inputs.hpp"
#include "kernels/rules/update.hpp"
#include "kernels/rules/weights.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

struct MlEwa : RuleDefaults {
  template <class Team, class Scalar = ScalarOf<Team>, class Real = typename Team::Real>
  static BREGOT_FN ScoredWeights<Scalar> weights(Team& team, const Inputs<Team> inputs,
                                                 const RuleArrays<Team>& arrays) {
    return fill_scores(
        team, inputs,
        [=, regret = arrays.regret, variance = arrays.variance](auto at, PackOf<Scalar> prior) {
          const auto rate = sqrt(inputs.log_size / max(at(variance), 64 * smallest<Real>));
          return Score<PackOf<Scalar>>{prior, select(at(variance) > 0, at(regret) * rate, 0)};
        });
  }

  template <class Team, class Scalar>
  static BREGOT_FN void update(Team& team, const Inputs<Team> inputs,
                               const RuleArrays<Team>& arrays, const Step<Scalar> step) {
    add_regrets<true>(team, inputs, arrays, step.to);
  }
};

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
