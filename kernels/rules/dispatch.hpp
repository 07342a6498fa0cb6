// Runs the two steps of a rule whose kind is known only at run time. What rules share is outside
// the choice, so that it is compiled once. With `Meta`, only the meta-rules are compiled.
#if defined(BREGOT_RULES_DISPATCH_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_RULES_DISPATCH_HPP
#undef BREGOT_RULES_DISPATCH_HPP
#else
#define BREGOT_RULES_DISPATCH_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/rules/inputs.hpp"
#include "kernels/rules/job.hpp"
#include "kernels/rules/list.hpp"
#include "kernels/rules/update.hpp"
#include "kernels/rules/weights.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

/// Fills `weight` with the rule's weights up to a factor, and returns their sum over the awake.
template <bool Meta, class Team, class Scalar = ScalarOf<Team>>
BREGOT_FN Scalar find_weights(Team& team, const Inputs<Team> inputs,
                              const RuleArrays<Team>& arrays) {
  Scalar mass = 0;
  ScoredWeights<Scalar> scores{};
  bool scored = false;
  with_rule(arrays.kind, [&]<class Rule>(Rule) BREGOT_LAMBDA {
    if constexpr (!Meta || Rule::is_meta_rule) {
      const auto found = Rule::weights(team, inputs, arrays);
      if constexpr (std::is_same_v<decltype(found), const ScoredWeights<Scalar>>) {
        scores = found;
        scored = true;
      } else {
        mass = found.mass;
      }
    }
  });
  return scored ? exponentiate(team, inputs, arrays, scores) : mass;
}

BREGOT_HOT bool learns(RuleKind kind) {
  bool found = false;
  with_rule(kind, [&]<class Rule>(Rule) BREGOT_LAMBDA { found = Rule::learns; });
  return found;
}

/// Moves the arrays and `arrays.scalars`.
template <bool Meta, class Team, class Real, class Scalar>
BREGOT_FN void update(Team& team, const Inputs<Team> inputs, RuleArrays<Team>& arrays,
                      const Geometry<Real>& geometry, const Regrets<Scalar> regrets) {
  const auto moved = arrays.moved();
  const Scalar widest = select(regrets.widest() < smallest<Real>, 0, regrets.widest());
  if (!any(is_finite(widest))) return;  // An interleaved batch hands such rounds over.
  RoundSize<Scalar> size{abs(widened(regrets.slope)) * widened(widest), widest};
  with_rule(arrays.kind, [&]<class Rule>(Rule) BREGOT_LAMBDA {
    if constexpr ((!Meta || Rule::is_meta_rule) && Rule::measures) {
      size = Rule::measure(team, inputs, regrets, widest);
    }
  });
  const Step<Scalar> step{regrets, convert(arrays.scalars, arrays.rule, size, regrets.slope), moved,
                          geometry};
  with_rule(arrays.kind, [&]<class Rule>(Rule) BREGOT_LAMBDA {
    if constexpr ((!Meta || Rule::is_meta_rule) && Rule::learns) {
      Rule::update(team, inputs, arrays, step);
    }
  });
}

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
