// `fixed-share`: v ∝ w exp(η r), and then w ← (1 − share) v + share / p. The first array holds w.
#if defined(BREGOT_RULES_FIXED_SHARE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_RULES_FIXED_SHARE_HPP
#undef BREGOT_RULES_FIXED_SHARE_HPP
#else
#define BREGOT_RULES_FIXED_SHARE_HPP
#endif

#include "kernels/common/prelude.hpp"
#include "kernels/rules/inputs.hpp"
#include "kernels/rules/update.hpp"
#include "kernels/rules/weights.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

struct FixedShare : RuleDefaults {
  template <class Team, class Scalar = ScalarOf<Team>>
  static BREGOT_FN DirectWeights<Scalar> weights(Team& team, const Inputs<Team> inputs,
                                                 const RuleArrays<Team>& arrays) {
    return stored_weights(team, inputs, arrays);
  }

  template <class Team, class Scalar, class Real = typename Team::Real>
  static BREGOT_FN void update(Team& team, const Inputs<Team> inputs,
                               const RuleArrays<Team>& arrays, const Step<Scalar> step) {
    const auto stored = arrays.regret;
    const Scalar rate = arrays.rate();
    const Scalar to_regret = step.to.signal;
    const Scalar best = select(to_regret < 0, step.regrets.low, step.regrets.high);
    const auto moved = step.moved;
    const auto [mass] = reduce_inputs<1>(team, inputs, [=](auto at, const Inputs<Team>& in) {
      // The best learner may have no weight, so the others' must not all vanish.
      const auto exponent =
          max((at(in.signal) - best) * to_regret * rate, by_precision<Real>(-30, -300));
      const auto weight = select(moved, at(stored), in.prior_of(at)) * exp(exponent);
      at.set(stored, weight);
      return std::array{weight};
    });
    const auto share = static_cast<Real>(arrays.rule.share);
    const Scalar factor = (1 - share) / mass;
    team.each([=](auto at) {
      at.set(stored,
             fma(at(stored), factor, share * (inputs.confined ? at(inputs.prior) : inputs.even)));
    });
  }
};

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
