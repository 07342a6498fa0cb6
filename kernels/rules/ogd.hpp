// `ogd`: w ← the projection on the simplex of w − g / (G √t), where g is the gradient and G its
// largest Euclidean norm so far. The first array holds w.
#if defined(BREGOT_RULES_OGD_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_RULES_OGD_HPP
#undef BREGOT_RULES_OGD_HPP
#else
#define BREGOT_RULES_OGD_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/prelude.hpp"
#include "kernels/rules/inputs.hpp"
#include "kernels/rules/update.hpp"
#include "kernels/rules/weights.hpp"
#include "kernels/simplex/generators.hpp"
#include "kernels/simplex/solve.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

struct Ogd : RuleDefaults {
  static constexpr bool measures = true;

  template <class Team, class Real = typename Team::Real>
  static BREGOT_FN DirectWeights<Real> weights(Team& team, const Inputs<Team> inputs,
                                               const RuleArrays<Team>& arrays) {
    return stored_weights(team, inputs, arrays);
  }

  /// The gradient is `paid` less the regrets, and a regret is at most twice its norm.
  template <class Team, class Real>
  static BREGOT_FN RoundSize<Real> measure(Team& team, const Inputs<Team> inputs,
                                           const Regrets<Real> regrets, Real widest) {
    if (regrets.slope == 0) return {0, widest / 4, true};
    const auto centre = static_cast<Real>(regrets.paid / regrets.slope);
    const Real unit = larger(larger(std::fabs(centre), regrets.widest()), smallest<Real>);
    const Real inverse = 1 / unit;
    const auto [squares] = team.template reduce<1>([=](auto at) {
      const auto term = (centre - at(inputs.signal)) * inverse;
      return std::array{term * term};
    });
    return {std::fabs(regrets.slope) * unit * std::sqrt(static_cast<double>(squares)), widest / 4,
            true};
  }

  /// The step's geometry is the Euclidean one, whose normaliser projects half the scores.
  template <class Team, class Real>
  static BREGOT_FN void update(Team& team, const Inputs<Team> inputs,
                               const RuleArrays<Team>& arrays, const Step<Real> step) {
    const auto stored = arrays.regret;
    const Real length = step.to.signal / static_cast<Real>(std::sqrt(arrays.scalars.energy));
    const bool moved = step.moved;
    const auto [top, guess] = team.template reduce<0>([=](auto at) {
      const auto weight = moved ? at(stored) : inputs.prior_of(at);
      const auto score = 2 * fma(at(inputs.signal), length, weight);
      at.set(inputs.spare, score);
      return std::array{score, weight};
    });
    const Generator<Real, Form::linear> generator(step.geometry);
    const Scores<Team> row{inputs.spare, inputs.spare, inputs.spare, false, top};
    const Root<Real> root = solve<false>(team, generator, step.geometry, row, guess);
    team.each([=](auto at) { at.set(stored, weight_at(generator, row, root, at)); });
  }
};

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
