// What one rule works on. To the meta-rule, the base rules are the learners.
#if defined(BREGOT_RULES_INPUTS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_RULES_INPUTS_HPP
#undef BREGOT_RULES_INPUTS_HPP
#else
#define BREGOT_RULES_INPUTS_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/scalars.hpp"
#include "kernels/rules/job.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

/// A column for each thing known about the learners in this round.
template <class Team>
struct Inputs {
  using Real = typename Team::Real;
  using Column = typename Team::Column;

  Column value;
  Column loss;
  Column wake;
  Column prior;
  // These last while one rule works.
  Column weight;
  Column signal;
  Column spare;

  Real even;  ///< 1 / p
  Real log_size;
  bool has_values;  ///< False where only the weights are asked for.
  bool sleepers;
  bool has_prior;
  bool confined;  ///< Only with a prior.

  template <class At>
  [[nodiscard]] BREGOT_HOT auto prior_of(At at) const {
    return has_prior ? at(prior) : decltype(at(prior))(even);
  }
  /// `x` times the wakefulness.
  template <class At, class P>
  [[nodiscard]] BREGOT_HOT P awake(At at, P x) const {
    return sleepers ? at(wake) * x : x;
  }
  /// `x` for the learners that are awake at all, else 0.
  template <class At, class P>
  [[nodiscard]] BREGOT_HOT P if_awake(At at, P x) const {
    return sleepers ? select(at(wake) > 0, x, 0) : x;
  }
};

/// As `reduce_columns`: on the CPU, the pass is compiled again for everyone awake and no prior.
/// That copy is unrolled, unless the pass takes only single packs.
template <int Sums, bool AnyWidth = true, class Team, class Pass>
BREGOT_HOT auto reduce_inputs(Team& team, const Inputs<Team> inputs, const Pass pass) {
  if constexpr (Team::minds_branches) {
    if (!inputs.sleepers && !inputs.has_prior) {
      return team.template reduce<Sums>(unrolled<AnyWidth>([=](auto at) {
        Inputs<Team> usual = inputs;
        usual.sleepers = usual.has_prior = usual.confined = false;
        return pass(at, usual);
      }));
    }
  }
  return team.template reduce<Sums>([=](auto at) { return pass(at, inputs); });
}

/// What a rule's struct says of itself, unless it says otherwise.
struct RuleDefaults {
  static constexpr bool learns = true;         ///< It has `update`.
  static constexpr bool measures = false;      ///< It has `measure`, for the size of a round.
  static constexpr bool is_meta_rule = false;  ///< It can also weigh other rules.
};

/// One rule's state. Measuring it in the largest regret so far keeps every square in range. Each
/// rule's file says what it keeps in the arrays.
template <class Team>
struct RuleArrays {
  using Scalar = ScalarOf<Team>;
  using Double = DoubleOf<Scalar>;

  typename Team::Column regret;
  typename Team::Column variance;
  typename Team::Column third;
  const BaseRule& rule;  ///< No copy, so that a GPU loads only what this kind of rule uses.
  RuleKind kind;
  RuleScalarsOf<Double> scalars;
  Double fixed_rate;

  /// Whether it has learned from any round.
  [[nodiscard]] BREGOT_HOT TestOf<Scalar> moved() const {
    return narrowed_test<Scalar>(scalars.peak > 0);
  }

  /// For a rule with one rate for all learners: that rate, in the unit of the arrays.
  [[nodiscard]] BREGOT_HOT Scalar rate() const {
    const Double rate = rule.rate == 0 ? fixed_rate * scalars.peak
                                       : rule.rate / sqrt(larger(scalars.energy, 0x1p-20));
    return narrowed<Scalar>(clamp(rate, 0.0, double{largest<typename Team::Real>} / 4));
  }
};

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
