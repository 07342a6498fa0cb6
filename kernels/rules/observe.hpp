// A round's losses. Each base rule finds its own signal, so this is `observe_all` without one.
#if defined(BREGOT_RULES_OBSERVE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_RULES_OBSERVE_HPP
#undef BREGOT_RULES_OBSERVE_HPP
#else
#define BREGOT_RULES_OBSERVE_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/prelude.hpp"
#include "kernels/rounds/observe.hpp"
#include "kernels/rounds/play.hpp"
#include "kernels/rules/inputs.hpp"
#include "kernels/simplex/losses.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

template <class Real>
struct ObservedLosses {
  Observation<Real> seen;
  Real size;  ///< ⟨played, |values|⟩
};

/// Fills `loss`, in which a sleeper has the mixture's.
template <class Team, class Real>
BREGOT_FN ObservedLosses<Real> observe_losses(Team& team, const Inputs<Team> inputs,
                                              typename Team::Column played,
                                              const RunningTotals& running, const Play<Real>& play,
                                              const LossAt<Real> loss, bool forecasting) {
  const Real forecast = play.mixture;
  const Real even = 1 / larger(play.awake, smallest<Real>);
  const auto pass = [=](auto at, bool sleepers, auto loss_of) BREGOT_LAMBDA {
    const auto x =
        sleepers ? select(at(inputs.wake) > 0, at(inputs.value), forecast) : at(inputs.value);
    const auto paid = loss_of(x);
    at.set(inputs.loss, paid);
    return std::array{at(played) * paid, (sleepers ? at(inputs.wake) * x : x) * even,
                      at(played) * abs(x), abs(paid)};
  };
  const auto loss_of = [=](Pack<Real> x) BREGOT_LAMBDA { return forecasting ? loss(x) : x; };
  const auto square = [y = loss.y](auto x) BREGOT_LAMBDA { return (x - y) * (x - y); };
  const bool usual =
      Team::minds_branches && !inputs.sleepers && forecasting && loss.kind == LossKind::square;
  const auto [mixture_loss, uniform, size, most] =
      usual ? team.template reduce<3>(unrolled([=](auto at) { return pass(at, false, square); }))
            : team.template reduce<3>([=](auto at) { return pass(at, inputs.sleepers, loss_of); });

  Observation<Real> seen{.mixture_loss = mixture_loss};
  seen.paid = first(loss_of(forecast));
  seen.uniform_loss = first(loss_of(uniform));
  seen.magnitude = play.partly_awake ? larger(most, std::fabs(seen.paid)) : most;
  seen.check(running, mixture_loss + seen.paid + seen.uniform_loss);
  return {seen, size};
}

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
