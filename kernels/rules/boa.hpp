// `boa`: w ∝ π η exp(η Q), where Q = Σ (r − η r²), η = 1 / √(2.2 V) and V = Σ r². A learner whose V
// is still 0 has no rate, and gets its prior. The arrays hold Q, V and η.
#if defined(BREGOT_RULES_BOA_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_RULES_BOA_HPP
#undef BREGOT_RULES_BOA_HPP
#else
#define BREGOT_RULES_BOA_HPP
#endif

#include "kernels/common/prelude.hpp"
#include "kernels/rounds/state.hpp"
#include "kernels/rules/inputs.hpp"
#include "kernels/rules/update.hpp"
#include "kernels/rules/weights.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

struct Boa : RuleDefaults {
  static constexpr bool is_meta_rule = true;

  template <class Team, class Scalar = ScalarOf<Team>>
  static BREGOT_FN ScoredWeights<Scalar> weights(Team& team, const Inputs<Team> inputs,
                                                 const RuleArrays<Team>& arrays) {
    return fill_scores(team, inputs,
                       [regret = arrays.regret, variance = arrays.variance, rate = arrays.third](
                           auto at, PackOf<Scalar> prior) {
                         const auto has_rate = at(variance) > 0;
                         return Score<PackOf<Scalar>>{select(has_rate, prior * at(rate), 0),
                                                      at(regret) * at(rate),
                                                      select(has_rate, 0, prior)};
                       });
  }

  template <class Team, class Scalar, class Real = typename Team::Real>
  static BREGOT_FN void update(Team& team, const Inputs<Team> inputs,
                               const RuleArrays<Team>& arrays, const Step<Scalar> step) {
    update_sums(team, inputs, arrays, step.to, [rates = arrays.third](auto at, const auto& sums) {
      const auto rate = 1 / sqrt(max(static_cast<Real>(2.2) * sums.variance, smallest<Real>));
      at.set(rates, rate);
      return sums.regret - sums.r * sums.r * rate;
    });
  }
};

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
