// The feedback of a round: each learner's loss ℓ, and the signal h that the rule learns from.
// Nothing here changes the state, so a round with bad data can still be dropped.
#if defined(BREGOT_ROUNDS_OBSERVE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_ROUNDS_OBSERVE_HPP
#undef BREGOT_ROUNDS_OBSERVE_HPP
#else
#define BREGOT_ROUNDS_OBSERVE_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/prelude.hpp"
#include "kernels/common/search.hpp"
#include "kernels/rounds/play.hpp"
#include "kernels/rounds/state.hpp"
#include "kernels/simplex/losses.hpp"

namespace bregot::detail::BREGOT_TARGET {

template <class Real>
struct Observation {
  RoundStatus status{};
  Real mixture_loss = 0;    ///< ⟨played, ℓ⟩
  Real paid = 0;            ///< The loss of the mixture's forecast, or else `mixture_loss`.
  Real uniform_loss = 0;    ///< The same for equal weights.
  Real sleeper_signal = 0;  ///< h for a learner that sleeps.
  Real low = 0;             ///< min h over the learners that may have weight.
  Real range = 0;
  Real rounding = 0;   ///< How far rounding may have moved an h near the minimum.
  Real magnitude = 0;  ///< The largest number that the round adds to any sum.

  /// `witness` is a sum that any NaN or overflow in the round has reached.
  BREGOT_HOT void check(const RunningTotals& running, Real witness) {
    const bool fits = running.magnitude + magnitude < largest<Real> / 16;
    if (!fits || !is_finite(witness)) status.cause = Cause::overflow;
  }

  BREGOT_HOT void charge(RunningTotals& running) const {
    running.mixture_loss += mixture_loss;
    running.forecast_loss += paid;
    running.uniform_loss += uniform_loss;
    running.magnitude += magnitude;
  }
};

/// Traces a loss that is not finite to a forecast that the loss does not allow, or else to the
/// largest input: a learner's value, or the target.
template <class Team, class Real>
BREGOT_FN RoundStatus find_overflow(Team& team, const Columns<Team>& columns, LossKind kind,
                                    Real target) {
  const auto value = [=](auto at) { return columns.if_awake(at, at(columns.value), 0); };
  const auto extremes =
      team.template reduce<0>([=](auto at) { return std::array{value(at), -value(at)}; });
  const Real most = larger(extremes[0], extremes[1]);
  const Real ceiling = LossAt<Real>{kind, 0, target}.ceiling();
  const bool outside = kind >= LossKind::log && (extremes[0] > ceiling || extremes[1] > 0);
  if (!outside && std::fabs(target) >= most) return {Cause::overflow, -1, target};
  const Cause domain = kind == LossKind::log ? Cause::probability : Cause::price;
  return find_invalid(team, outside ? domain : Cause::overflow, columns.value, [=](auto at) {
    return outside ? !(value(at) >= 0 && value(at) <= ceiling) : abs(value(at)) >= most;
  });
}

/// Fills `loss` and `signal` for the awake learners; on chip, `loss` replaces `value`.
template <class Team, class Real, class Loss>
BREGOT_FN Observation<Real> observe_all(Team& team, const RoundsJob<Real>& job,
                                        const Columns<Team>& columns, const RunningTotals& running,
                                        const Play<Real>& play, const Loss loss) {
  using P = Pack<Real>;
  const bool forecasting = job.forecasting;
  const bool gradient = job.gradient;

  const Real forecast = play.mixture;
  const Real slope = gradient ? loss.slope(forecast) : 0;
  const auto loss_of = [=](P x) BREGOT_LAMBDA { return forecasting ? loss(x) : x; };
  // Centring the gradient trick on the forecast changes no weight and keeps digits.
  const auto signal_of = [=](P x, P paid)
                             BREGOT_LAMBDA { return gradient ? slope * (x - forecast) : paid; };
  Real drawn = 0;
  if (columns.corrected) {
    const P x = pick(team, columns.value, play.draw);
    drawn = first(signal_of(x, loss_of(x)));
  }
  const Real half_rate = rate_in_use<Real>(running) * job.correction_scale / 2;

  const auto sums =
      reduce_columns<2>(team, columns, [=](auto at, const Columns<Team>& row) BREGOT_LAMBDA {
        const P x = row.if_awake(at, at(row.value), forecast);
        const P paid = loss_of(x);
        P signal = signal_of(x, paid);
        if (row.corrected) signal = fma(half_rate * (signal - drawn), signal - drawn, signal);
        at.set(row.loss, paid);
        at.set(row.signal, signal);
        const auto counted = [=](P h) BREGOT_LAMBDA {
          return row.if_awake(at, row.if_allowed(at, h, -infinity<Real>), -infinity<Real>);
        };
        const P weight = row.played_weight(at);
        return std::array{weight * paid, weight * signal, counted(signal), counted(-signal),
                          abs(paid)};
      });

  Observation<Real> seen{.mixture_loss = sums[0]};
  seen.paid = first(loss_of(forecast));
  seen.uniform_loss = first(loss_of(play.uniform));
  // The clamp makes the mean of equal signals exact.
  seen.sleeper_signal = forecasting && !gradient ? seen.paid : clamp(sums[1], -sums[3], sums[2]);
  const Real high = play.partly_awake ? larger(sums[2], seen.sleeper_signal) : sums[2];
  seen.low = -(play.partly_awake ? larger(sums[3], -seen.sleeper_signal) : sums[3]);
  seen.range = high - seen.low;
  seen.rounding = 4 * epsilon<Real> * larger(std::fabs(seen.low), std::fabs(slope * forecast));
  seen.magnitude = larger(larger(high, -seen.low), sums[4]);
  seen.check(running, sums[0] + sums[1] + seen.paid + seen.uniform_loss);
  return seen;
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
