// `trimmed-mean`: of n forecasts, ⌊trim · n⌋ / n of the mass is dropped at each end, and the rest
// is the weights. With equal masses that drops whole forecasts, as R and SciPy do. `share` is the
// trim.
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

  template <class Team, class Real = typename Team::Real>
  static BREGOT_FN DirectWeights<Real> weights(Team& team, const Inputs<Team> inputs,
                                               const RuleArrays<Team>& arrays) {
    const Extent<Real> extent = find_extent(team, inputs);
    const double dropped = std::floor(arrays.rule.share * extent.count);
    Kept<Real> kept;
    if (extent.usable() && dropped > 0) {
      const auto mass = static_cast<Real>(extent.mass * dropped / extent.count);
      const auto [lower, upper] = find_cuts(team, inputs, extent, mass);
      const auto rest_of = [=](const Cut<Real>& cut) BREGOT_LAMBDA {
        const Real rest = cut.reached - mass;
        // What rounding leaves of a forecast that is dropped whole could be an outlier's.
        return rest > 16 * epsilon<Real> * mass ? clamp<Real>(rest / cut.tied, 0, 1) : 0;
      };
      kept = {lower.value, upper.value, lower.value < upper.value ? rest_of(lower) : 1, 1,
              rest_of(upper)};
    }
    return kept_weights(team, inputs, kept);
  }
};

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
