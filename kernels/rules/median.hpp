// `median`: all the weight goes to the forecast with half the mass on either side, or half of it to
// each of two such forecasts. Learners that tie share in proportion to their mass.
#if defined(BREGOT_RULES_MEDIAN_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_RULES_MEDIAN_HPP
#undef BREGOT_RULES_MEDIAN_HPP
#else
#define BREGOT_RULES_MEDIAN_HPP
#endif

#include "kernels/rules/inputs.hpp"
#include "kernels/rules/order_statistics.hpp"
#include "kernels/rules/weights.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

struct Median : RuleDefaults {
  static constexpr bool learns = false;

  template <class Team, class Scalar = ScalarOf<Team>>
  static BREGOT_FN DirectWeights<Scalar> weights(Team& team, const Inputs<Team> inputs,
                                                 const RuleArrays<Team>& /*arrays*/) {
    const Extent<Scalar> extent = find_extent(team, inputs);
    Kept<Scalar> kept{};
    if (any(extent.usable())) {
      const auto [lower, upper] =
          find_cuts(team, inputs, extent, extent.mass / 2, /*by_count=*/false);
      const Scalar tied = lower.tied + upper.tied;
      kept = {lower.value, upper.value, upper.tied / tied, 0, lower.tied / tied};
    }
    return kept_weights(team, inputs, kept);
  }
};

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
