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

  template <class Team, class Scalar = ScalarOf<Team>>
  static BREGOT_FN DirectWeights<Scalar> weights(Team& team, const Inputs<Team> inputs,
                                                 const RuleArrays<Team>& arrays) {
    return stored_weights(team, inputs, arrays);
  }

  /// The gradient is what the mixture paid less the regrets, and a regret is at most twice its
  /// norm.
  template <class Team, class Scalar>
  static BREGOT_FN RoundSize<Scalar> measure(Team& team, const Inputs<Team> inputs,
                                             const Regrets<Scalar> regrets, Scalar widest) {
    const Scalar centre = regrets.centre;
    const auto unit = larger(larger(abs(centre), regrets.widest()), smallest<RealOf<Scalar>>);
    const Scalar inverse = 1 / unit;
    const auto [squares] = team.template reduce<1>([=](auto at) {
      const auto term = (centre - at(inputs.signal)) * inverse;
      return std::array{term * term};
    });
    return {abs(widened(regrets.slope)) * widened(unit) * sqrt(widened(squares)), widest / 4, true};
  }

  template <class Team, class Scalar>
  static BREGOT_FN void update(Team& team, const Inputs<Team> inputs,
                               const RuleArrays<Team>& arrays, const Step<Scalar> step) {
    const auto stored = arrays.regret;
    const Scalar length = step.to.signal / narrowed<Scalar>(sqrt(arrays.scalars.energy));
    const auto moved = step.moved;
    const auto [top, guess] = team.template reduce<0>([=](auto at) {
      const auto weight = select(moved, at(stored), inputs.prior_of(at));
      const auto score = 2 * fma(at(inputs.signal), length, weight);
      at.set(inputs.spare, score);
      return std::array{score, weight};
    });
    project(team, step.geometry, inputs.spare, top, guess, stored);
  }

 private:
  /// Projects half the scores on the simplex, as the normaliser of the Euclidean geometry does.
  template <class Team, std::floating_point Real, class Column>
  static BREGOT_HOT void project(Team& team, const Geometry<Real>& geometry, Column scores,
                                 Real top, Real guess, Column weights) {
    const Generator<Real, Form::linear> generator(geometry);
    const Scores<Team> row{scores, scores, scores, false, top};
    const Root<Real> root = solve<false>(team, generator, geometry, row, guess);
    team.each([=](auto at) { at.set(weights, weight_at(generator, row, root, at)); });
  }

  /// The same in lanes, by Michelot's method, which needs no bracket and ends within p passes.
  template <class Team, class Real, class Column, class Scalar>
  static BREGOT_HOT void project(Team& team, const Geometry<Real>& /*geometry*/, Column scores,
                                 Scalar top, Scalar /*guess*/, Column weights) {
    const auto below_top = [=](auto at) BREGOT_LAMBDA { return (at(scores) - top) / 2; };
    Scalar cut_off = -1;
    for (bool rises = true; rises;) {
      const auto [sum, count] = team.template reduce<2>([=](auto at) {
        const auto kept = below_top(at) > cut_off;
        return std::array{select(kept, below_top(at), 0), select(kept, Scalar(1), 0)};
      });
      const Scalar next = (sum - 1) / count;
      rises = any(next > cut_off);
      cut_off = larger(next, cut_off);
    }
    team.each([=](auto at) { at.set(weights, max(below_top(at) - cut_off, 0)); });
  }
};

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
