// What `leader` and `mirror` observe in an interleaved batch: `observe_all` and `observe_draw` in
// lanes.
#if defined(BREGOT_CPU_INTERLEAVED_SIGNAL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_INTERLEAVED_SIGNAL_HPP
#undef BREGOT_CPU_INTERLEAVED_SIGNAL_HPP
#else
#define BREGOT_CPU_INTERLEAVED_SIGNAL_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/cpu/interleaved/batch.hpp"
#include "kernels/rounds/bandit.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// A column in brief. `flaw` is 0, or NaN if a value or their sum is not finite.
template <class Scalar>
struct Survey {
  Scalar mixture, uniform, low, high, flaw;
};

/// h − min h is `slope` times (x − `origin`), for each x of `column`.
template <class Scalar>
struct Signal {
  const Scalar* column;
  Scalar slope;
  Scalar origin;
  Scalar range;
  Scalar rounding = 0;  ///< How far rounding may have moved an h near the minimum.
};

/// The doubles of `LossLevel`, in its order.
template <class Double>
struct LossLevelLanes {
  Double least, mean, deviation, peak;
};
static_assert(sizeof(LossLevelLanes<double>) == sizeof(LossLevel));

/// Of the values that `value_of(at)` gives.
template <class Real, class Values, class Scalar = Lanes<Real>>
BREGOT_HOT Survey<Scalar> survey(const InterleavedBatch<Real>& batch, const Values value_of) {
  const auto [mixture, sum, minus_low, high] =
      batch.team.template reduce<2>([=, played = batch.played](auto at) {
        const Scalar x = value_of(at);
        return std::array{at(played) * x, x, -x, x};
      });
  return {mixture, sum * (1 / static_cast<Real>(batch.job.learners)), -minus_low, high,
          (mixture + sum) * 0};
}

/// Points the batch's `losses` at those of its values: in `spare`, unless they are losses already.
template <class Real, class Scalar>
BREGOT_FN Survey<Scalar> survey_losses(InterleavedBatch<Real>& batch, const Survey<Scalar>& values,
                                       Scalar* spare) {
  batch.losses = batch.job.forecasting ? spare : batch.value;
  if (!batch.job.forecasting) return values;
  const auto survey_with = [&](const LossAt<Scalar> loss) BREGOT_LAMBDA {
    return survey(batch, [=, value = batch.value](auto at) BREGOT_LAMBDA {
      const Scalar paid = loss(at(value));
      at.set(spare, paid);
      return paid;
    });
  };
  // The default gets a loop of its own, without a branch.
  return batch.loss.kind == LossKind::square ? survey_with({LossKind::square, 0, batch.loss.y})
                                             : survey_with(batch.loss);
}

template <class Real, class Scalar>
BREGOT_HOT Signal<Scalar> observe_all(InterleavedBatch<Real>& batch, const Survey<Scalar>& values,
                                      Scalar* spare) {
  const RoundsJob<Real>& job = batch.job;
  const Survey<Scalar> losses = survey_losses(batch, values, spare);
  batch.mixture_loss = losses.mixture;
  batch.paid = job.forecasting ? batch.loss(values.mixture) : values.mixture;
  batch.uniform_loss = job.forecasting ? batch.loss(values.uniform) : values.uniform;
  Scalar most = max(abs(losses.low), abs(losses.high));
  Signal<Scalar> signal{batch.losses, 1, losses.low, losses.high - losses.low, abs(losses.low)};
  if (job.gradient) {
    const Scalar slope = batch.loss.slope(values.mixture);
    const Scalar origin = select(slope > 0, values.low, values.high);
    signal = {batch.value, slope, origin, abs(slope) * (values.high - values.low),
              abs(slope) * max(abs(origin - values.mixture), abs(values.mixture))};
    most = max(most, abs(slope) * max(values.high - values.mixture, values.mixture - values.low));
  }
  signal.rounding = 4 * epsilon<Real> * signal.rounding;
  batch.magnitude = fma(losses.flaw + signal.range + batch.paid + batch.uniform_loss, 0, most);
  return signal;
}

/// For a problem that has seen three losses. It fills `estimates` with h.
template <class Real, class Scalar, class Double>
BREGOT_FN Signal<Scalar> observe_draws(InterleavedBatch<Real>& batch, const Survey<Scalar>& values,
                                       const LossLevelLanes<Double>& level, Scalar* spare,
                                       Scalar* estimates) {
  const RoundsJob<Real>& job = batch.job;
  const Drawn<Scalar>& drawn = batch.drawn;
  const auto baseline = baseline_of<Scalar>(level, job.geometry);
  const Scalar unclipped =
      (narrowed<Scalar>(clipped(widened(drawn.loss), level)) - baseline) / drawn.weight;
  const Scalar gain = most_gain(job.geometry, drawn.weight / job.geometry.unit,
                                narrowed<Scalar>(batch.running.rate));
  const Scalar signal = larger(unclipped, -gain);
  const auto is_drawn = [draw = batch.draw](auto at)
                            BREGOT_LAMBDA { return abs(draw - static_cast<Real>(at.index)) < 1; };
  batch.team.each([=](auto at) { at.set(estimates, select(is_drawn(at), signal, 0)); });

  Survey<Scalar> losses;
  if (job.values) {
    losses = survey_losses(batch, values, spare);
  } else {
    batch.losses = spare;
    losses = survey(
        batch, [=, own = baseline + (drawn.loss - baseline) / drawn.weight](auto at) BREGOT_LAMBDA {
          at.set(spare, select(is_drawn(at), own, baseline));
          return at(spare);
        });
  }
  batch.paid = batch.mixture_loss = job.values ? losses.mixture : drawn.loss;
  batch.uniform_loss = losses.uniform;
  const Scalar most = max(abs(signal), max(abs(losses.low), abs(losses.high)));
  batch.magnitude = fma(losses.flaw + unclipped + drawn.value, 0, most);
  return {estimates, 1, min(signal, 0), abs(signal)};
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
