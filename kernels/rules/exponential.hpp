// Exponential weights: w ∝ π exp(η R), where R = Σ r. This is `fixed-share` with a share of 0.
#if defined(BREGOT_RULES_EXPONENTIAL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_RULES_EXPONENTIAL_HPP
#undef BREGOT_RULES_EXPONENTIAL_HPP
#else
#define BREGOT_RULES_EXPONENTIAL_HPP
#endif

#include "kernels/common/prelude.hpp"
#include "kernels/rounds/state.hpp"
#include "kernels/rules/inputs.hpp"
#include "kernels/rules/update.hpp"
#include "kernels/rules/weights.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

struct Exponential : RuleDefaults {
  static constexpr bool is_meta_rule = true;

  template <class Team, class Scalar = ScalarOf<Team>>
  static BREGOT_FN ScoredWeights<Scalar> weights(Team& team, const Inputs<Team> inputs,
                                                 const RuleArrays<Team>& arrays) {
    auto scored =
        fill_scores(team, inputs, [regret = arrays.regret](auto at, PackOf<Scalar> prior) {
          return Score<PackOf<Scalar>>{prior, at(regret)};
        });
    scored.speed = arrays.rate();
    return scored;
  }

  template <class Team, class Scalar>
  static BREGOT_FN void update(Team& team, const Inputs<Team> inputs,
                               const RuleArrays<Team>& arrays, const Step<Scalar> step) {
    add_regrets<false>(team, inputs, arrays, step.to);
  }
};

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
