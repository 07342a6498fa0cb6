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
template <class Scalar>
struct AwakeSums {
  Scalar count;
  Scalar prior;
};

template <class Team, class Scalar = ScalarOf<Team>>
BREGOT_FN AwakeSums<Scalar> sum_awake(Team& team, const Inputs<Team> inputs) {
  const auto [count, prior, sleep] = team.template reduce<2>([=](auto at) {
    const auto wake = at(inputs.wake);
    return std::array{wake, wake * inputs.prior_of(at), 1 - wake};
  });
  return {count, select(sleep > 0, prior, 1)};
}

/// Makes a u · factor + a π · fallback + a · level out of a base rule's weights u.
template <class Scalar>
struct Scale {
  Scalar factor = 1;
  Scalar fallback = 0;
  Scalar level = 0;
};

/// Renormalises. A base rule that has no weight on the awake plays the prior, or else equal
/// weights.
template <class Scalar, class Real = RealOf<Scalar>>
BREGOT_HOT Scale<Scalar> renormalising(Scalar mass, const AwakeSums<Scalar> awake) {
  const auto sound = mass > smallest<Real> / epsilon<Real>;
  if (!any(!sound)) return {1 / mass};
  const auto has_prior = awake.prior >= smallest<Real>;
  const Scalar inverse =
      1 / select(sound, mass, select(has_prior, awake.prior, larger(awake.count, smallest<Real>)));
  return {select(sound, inverse, 0), select(!sound && has_prior, inverse, 0),
          select(!sound && !has_prior, inverse, 0)};
}

/// For weights that took no heed of who is awake. `linear` ones keep their sum, as if each sleeper
/// had forecast the mean of the awake.
template <class Team, class Scalar>
BREGOT_FN Scale<Scalar> scale_of(Team& team, const Inputs<Team> inputs,
                                 typename Team::Column weights, bool linear,
                                 const AwakeSums<Scalar> awake) {
  const auto [mass, asleep] = team.template reduce<2>([=](auto at) {
    const auto weight = inputs.awake(at, at(weights));
    return std::array{weight, at(weights) - weight};
  });
  if (!linear) return renormalising(mass, awake);
  return {1, 0, asleep / larger(awake.count, smallest<RealOf<Scalar>>)};
}

/// One base rule's part in the weights played.
template <class Team>
struct Part {
  typename Team::Column played;
  ScalarOf<Team> share;
  bool first;  ///< `played` holds nothing yet.
};

/// Adds a base rule's part, and returns the base rule's forecast and the sum of its weights.
template <class Team, class Scalar>
BREGOT_FN std::array<Scalar, 2> blend(Team& team, const Inputs<Team> inputs,
                                      typename Team::Column weights, const Scale<Scalar> scale,
                                      bool masked, const Part<Team> part) {
  const bool scaled_only = !any(abs(scale.fallback) + abs(scale.level) > 0);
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
