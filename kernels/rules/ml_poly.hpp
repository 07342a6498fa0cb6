// `ml-poly`: w ∝ π max(R, 0) / (B² + V), where R = Σ r, V = Σ r² and B is the largest |r| so far.
#if defined(BREGOT_RULES_ML_POLY_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_RULES_ML_POLY_HPP
#undef BREGOT_RULES_ML_POLY_HPP
#else
#define BREGOT_RULES_ML_POLY_HPP
#endif

#include "kernels/common/prelude.hpp"
#include "kernels/rules/inputs.hpp"
#include "kernels/rules/update.hpp"
#include "kernels/rules/weights.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

struct MlPoly : RuleDefaults {
  static constexpr bool is_meta_rule = true;

  template <class Team, class Scalar = ScalarOf<Team>, class Real = typename Team::Real>
  static BREGOT_FN DirectWeights<Scalar> weights(Team& team, const Inputs<Team> inputs,
                                                 const RuleArrays<Team>& arrays) {
    return fill_weights(
        team, inputs,
        [regret = arrays.regret, variance = arrays.variance](auto at, const Inputs<Team>& in) {
          // A regret that is positive only by rounding would take all the weight.
          const auto weight =
              select(at(regret) > 32 * epsilon<Real>, at(regret), 0) / (1 + at(variance));
          return in.has_prior ? weight * at(in.prior) : weight;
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
