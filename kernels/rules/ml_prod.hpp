// `ml-prod`: w ∝ π η exp(Z), where Z ← (η / η_old) Z + log(1 + η r) and
// η = min(1 / (2 E), √(log p / (1 + V))). E is the learner's largest |r|, and V = Σ r². The arrays
// hold Z, V and E.
#if defined(BREGOT_RULES_ML_PROD_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_RULES_ML_PROD_HPP
#undef BREGOT_RULES_ML_PROD_HPP
#else
#define BREGOT_RULES_ML_PROD_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/rounds/state.hpp"
#include "kernels/rules/inputs.hpp"
#include "kernels/rules/job.hpp"
#include "kernels/rules/update.hpp"
#include "kernels/rules/weights.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

struct MlProd : RuleDefaults {
  template <class Team, class Scalar = ScalarOf<Team>>
  static BREGOT_FN ScoredWeights<Scalar> weights(Team& team, const Inputs<Team> inputs,
                                                 const RuleArrays<Team>& arrays) {
    const auto one = unit_variance<Scalar>(arrays.scalars);
    return fill_scores(team, inputs,
                       [=, logs = arrays.regret, variance = arrays.variance, extent = arrays.third](
                           auto at, PackOf<Scalar> prior) {
                         return Score<PackOf<Scalar>>{
                             prior * rate_of(at(extent), at(variance), one, inputs.log_size),
                             at(logs)};
                       });
  }

  template <class Team, class Scalar, class Real = typename Team::Real>
  static BREGOT_FN void update(Team& team, const Inputs<Team> inputs,
                               const RuleArrays<Team>& arrays, const Step<Scalar> step) {
    const auto one = unit_variance<Scalar>(arrays.scalars);
    const Scalar past = step.to.past;
    update_sums(
        team, inputs, arrays, step.to,
        [=, logs = arrays.regret, extent = arrays.third](auto at, const auto& sums) {
          const auto old_rate =
              rate_of(at(extent) * past, sums.old_variance * past * past, one, inputs.log_size);
          at.set(extent, min(max(at(extent) * sums.fade, abs(sums.r)), Real{largest_sum<Real>}));
          const auto rate = rate_of(at(extent), sums.variance, one, inputs.log_size);
          return fma(at(logs) * sums.keep, rate / old_rate,
                     log1p(rate * sums.r, fma(rate, sums.r, 1)));
        });
  }

 private:
  /// The 1 beside V, in the unit of the arrays.
  template <class Scalar, class Double>
  static BREGOT_HOT Scalar unit_variance(const RuleScalarsOf<Double>& scalars) {
    constexpr double reach = std::is_same_v<RealOf<Scalar>, float> ? 0x1p40 : 0x1p400;
    const Double peak = clamp(scalars.peak, 1 / reach, reach);
    return narrowed<Scalar>(1 / (peak * peak));
  }

  template <class P, class Scalar, class Real>
  static BREGOT_HOT P rate_of(P extent, P variance, Scalar one, Real log_size) {
    return 1 / max(2 * extent, sqrt((variance + one) * (1 / log_size)));
  }
};

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
