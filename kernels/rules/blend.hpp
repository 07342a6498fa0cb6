// From the base rules' weights to those that are played.
#if defined(BREGOT_RULES_BLEND_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_RULES_BLEND_HPP
#undef BREGOT_RULES_BLEND_HPP
#else
#define BREGOT_RULES_BLEND_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/prelude.hpp"
#include "kernels/rules/inputs.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

/// Sums over the learners, each as far as it is awake.
template <class Real>
struct AwakeSums {
  Real count;
  Real prior;
};

template <class Team, class Real = typename Team::Real>
BREGOT_FN AwakeSums<Real> sum_awake(Team& team, const Inputs<Team> inputs) {
  const auto [count, prior] = team.template reduce<2>(
      [=](auto at) { return std::array{at(inputs.wake), at(inputs.wake) * inputs.prior_of(at)}; });
  return {count, prior};
}

/// Makes a u · factor + a π · fallback + a · level out of a base rule's weights u.
template <class Real>
struct Scale {
  Real factor = 1;
  Real fallback = 0;
  Real level = 0;
};

/// Renormalises. A base rule that has no weight on the awake plays the prior, or else equal
/// weights.
template <class Real>
BREGOT_HOT Scale<Real> renormalising(Real mass, const AwakeSums<Real> awake) {
  constexpr Real faint = smallest<Real> / epsilon<Real>;
  if (mass > faint) return {1 / mass};
  if (awake.prior >= smallest<Real>) return {0, 1 / awake.prior};
  return {0, 0, 1 / larger(awake.count, smallest<Real>)};
}

/// For weights that took no heed of who is awake. `linear` ones keep their sum, as if each sleeper
/// had forecast the mean of the awake.
template <class Team, class Real>
BREGOT_FN Scale<Real> scale_of(Team& team, const Inputs<Team> inputs, typename Team::Column weights,
                               bool linear, const AwakeSums<Real> awake) {
  const auto [mass, asleep] = team.template reduce<2>([=](auto at) {
    const auto weight = inputs.awake(at, at(weights));
    return std::array{weight, at(weights) - weight};
  });
  if (!linear) return renormalising(mass, awake);
  return {1, 0, asleep / larger(awake.count, smallest<Real>)};
}

/// One base rule's part in the weights played.
template <class Team>
struct Part {
  typename Team::Column played;
  typename Team::Real share;
  bool first;  ///< `played` holds nothing yet.
};

/// Adds a base rule's part, and returns the base rule's forecast and the sum of its weights.
template <class Team, class Real>
BREGOT_FN std::array<Real, 2> blend(Team& team, const Inputs<Team> inputs,
                                    typename Team::Column weights, const Scale<Real> scale,
                                    bool masked, const Part<Team> part) {
  const bool scaled_only = scale.fallback == 0 && scale.level == 0;
  return reduce_inputs<2>(team, inputs, [=](auto at, const Inputs<Team>& in) {
    auto weight = at(weights) * scale.factor;
    if (!scaled_only) weight = weight + fma(in.prior_of(at), scale.fallback, scale.level);
    if (!masked) weight = in.awake(at, weight);
    at.set(part.played,
           part.first ? weight * part.share : fma(weight, part.share, at(part.played)));
    return std::array{weight * in.if_awake(at, at(in.value)), weight};
  });
}

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
