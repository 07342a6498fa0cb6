// `trimmed-mean`: of the n forecasts that have mass, the ⌊trim · n⌋ lowest and highest are dropped,
// and the rest keep their mass. Learners that tie at a cut each keep the same part of theirs.
#if defined(BREGOT_RULES_TRIMMED_MEAN_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_RULES_TRIMMED_MEAN_HPP
#undef BREGOT_RULES_TRIMMED_MEAN_HPP
#else
#define BREGOT_RULES_TRIMMED_MEAN_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/rules/inputs.hpp"
#include "kernels/rules/order_statistics.hpp"
#include "kernels/rules/weights.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

struct TrimmedMean : RuleDefaults {
  static constexpr bool learns = false;

  template <class Team, class Scalar = ScalarOf<Team>>
  static BREGOT_FN DirectWeights<Scalar> weights(Team& team, const Inputs<Team> inputs,
                                                 const RuleArrays<Team>& arrays) {
    const Extent<Scalar> extent = find_extent(team, inputs);
    const auto dropped = narrowed<Scalar>(floor(arrays.rule.share * widened(extent.count)));
    Kept<Scalar> kept{};
    if (any(extent.usable() && dropped > 0)) {
      const auto [lower, upper] = find_cuts(team, inputs, extent, dropped, /*by_count=*/true);
      const auto rest_of = [=](const Cut<Scalar>& cut)
                               BREGOT_LAMBDA { return (cut.reached - dropped) / cut.tied; };
      kept = {lower.value, upper.value, select(lower.value < upper.value, rest_of(lower), 1), 1,
              rest_of(upper)};
    }
    return kept_weights(team, inputs, kept);
  }
};

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
