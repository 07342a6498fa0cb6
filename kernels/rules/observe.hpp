// A round's losses. Each base rule finds its own signal, so this is `observe_all` without one.
#if defined(BREGOT_RULES_OBSERVE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_RULES_OBSERVE_HPP
#undef BREGOT_RULES_OBSERVE_HPP
#else
#define BREGOT_RULES_OBSERVE_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/prelude.hpp"
#include "kernels/rules/inputs.hpp"
#include "kernels/simplex/losses.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

template <class Scalar>
struct Losses {
  Scalar mixture;  ///< ⟨played, ℓ⟩
  Scalar paid;     ///< The loss of the mixture's forecast.
  Scalar uniform;  ///< The same for equal weights.
  Scalar size;     ///< ⟨played, |values|⟩
  Scalar most;     ///< The largest |ℓ|.
};

/// Fills `loss`, in which a sleeper has the mixture's. `awake` is the sum of the wakefulness.
template <class Team, class Scalar>
BREGOT_FN Losses<Scalar> find_losses(Team& team, const Inputs<Team> inputs,
                                     typename Team::Column played, Scalar forecast, Scalar awake,
                                     const LossAt<Scalar> loss, bool forecasting) {
  const Scalar even = 1 / larger(awake, smallest<RealOf<Scalar>>);
  const auto pass = [=](auto at, bool sleepers, auto loss_of) BREGOT_LAMBDA {
    const auto x =
        sleepers ? select(at(inputs.wake) > 0, at(inputs.value), forecast) : at(inputs.value);
    const auto paid = loss_of(x);
    at.set(inputs.loss, paid);
    return std::array{at(played) * paid, (sleepers ? at(inputs.wake) * x : x) * even,
                      at(played) * abs(x), abs(paid)};
  };
  const auto loss_of = [=](PackOf<Scalar> x) BREGOT_LAMBDA { return forecasting ? loss(x) : x; };
  const auto square = [y = loss.y](auto x) BREGOT_LAMBDA { return (x - y) * (x - y); };
  const bool usual =
      Team::minds_branches && !inputs.sleepers && forecasting && loss.kind == LossKind::square;
  const auto [mixture_loss, uniform, size, most] =
      usual ? team.template reduce<3>(unrolled([=](auto at) { return pass(at, false, square); }))
            : team.template reduce<3>([=](auto at) { return pass(at, inputs.sleepers, loss_of); });
  return {mixture_loss, first(loss_of(forecast)), first(loss_of(uniform)), size, most};
}

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
