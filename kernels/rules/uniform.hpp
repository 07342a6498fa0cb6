// `uniform`: w = π.
#if defined(BREGOT_RULES_UNIFORM_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_RULES_UNIFORM_HPP
#undef BREGOT_RULES_UNIFORM_HPP
#else
#define BREGOT_RULES_UNIFORM_HPP
#endif

#include "kernels/common/prelude.hpp"
#include "kernels/rules/inputs.hpp"
#include "kernels/rules/weights.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

struct Uniform : RuleDefaults {
  static constexpr bool learns = false;

  template <class Team, class Scalar = ScalarOf<Team>>
  static BREGOT_FN DirectWeights<Scalar> weights(Team& team, const Inputs<Team> inputs,
                                                 const RuleArrays<Team>& /*arrays*/) {
    return fill_weights(team, inputs,
                        [](auto at, const Inputs<Team>& in) { return in.prior_of(at); });
  }
};

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
