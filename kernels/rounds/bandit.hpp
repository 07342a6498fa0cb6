// Bandit feedback: h = (ℓ − b) / ρ for the learner drawn, and 0 for the rest. The baseline b comes
// from earlier rounds, so it moves with the losses' offset and adds no bias.
#if defined(BREGOT_ROUNDS_BANDIT_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_ROUNDS_BANDIT_HPP
#undef BREGOT_ROUNDS_BANDIT_HPP
#else
#define BREGOT_ROUNDS_BANDIT_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/prelude.hpp"
#include "kernels/common/search.hpp"
#include "kernels/rounds/extras.hpp"
#include "kernels/rounds/observe.hpp"
#include "kernels/rounds/play.hpp"
#include "kernels/rounds/state.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// A low but usual loss, so that h is small and seldom negative. Where weights are exponential in
/// H, a negative h would hand a rare learner all of them, so there it is the least loss.
template <class Real>
BREGOT_HOT Real baseline_of(const LossLevel level, const Geometry<Real>& geometry) {
  const double usual = level.mean - 1.5 * level.deviation;
  return static_cast<Real>(geometry.a < 0 ? larger(usual, level.least) : level.least);
}

/// The level that `loss` is measured from. A loss tells little until two have come before it.
BREGOT_HOT LossLevel level_for(LossLevel level, double loss, const RunningTotals& running) {
  if (running.learned() == 0) return {loss, loss, 0, 0};
  if (running.learned() == 2) {
    // If the third loss shows one of the first two to be far out, as after a cold start, it goes.
    const double near = loss < level.mean ? level.least : 2 * level.mean - level.least;
    const double distance = std::fabs(loss - near);
    if (distance > 0 && 32 * distance < level.peak) return {near, near, 0, 0};
  }
  if (level.peak == 0) level.peak = running.range_max;  // A checkpoint may have only that.
  return level;
}

/// So that one outlier cannot outweigh all that follows, while a lasting change soon gets through.
BREGOT_HOT double clipped(double loss, const LossLevel level) {
  return level.peak > 0 ? clamp(loss, level.mean - 2 * level.peak, level.mean + 2 * level.peak)
                        : loss;
}

BREGOT_HOT void record_loss(LossLevel& stored, double loss, const RunningTotals& running) {
  constexpr Index memory = 100;
  LossLevel level = level_for(stored, loss, running);
  loss = clipped(loss, level);
  const auto count =
      static_cast<double>(running.learned() < memory ? running.learned() + 1 : memory);
  const double distance = loss - level.mean;
  level.least = loss < level.least ? loss : level.least;
  level.mean += distance / count;
  level.deviation += (std::fabs(distance) - level.deviation) / count;
  level.peak = larger(level.peak, std::fabs(distance));
  stored = level;
}

/// The −h that halves the drawn learner's (ρ / w)^a. More, from one lucky draw of a rare learner,
/// could hand it all the weight for a long time.
template <class Team, class Real>
BREGOT_FN Real most_gain(Team& team, const Geometry<Real>& geometry, const Columns<Team>& columns,
                         const RunningTotals& running, Index draw, Real weight) {
  const Real rate = rate_in_use<Real>(running);
  if (geometry.a >= 0 || rate == 0) return infinity<Real>;
  const Real unit = columns.weighted ? pick(team, columns.reference, draw) : geometry.unit;
  const Real base = first(exp(geometry.a * log(Pack<Real>(weight / unit))));
  return base * geometry.scale / (-2 * geometry.a * rate);
}

/// Keeps the weight of a draw whose feedback may come after other updates.
template <class Team, class Real>
BREGOT_FN void remember_draw(Team& team, const RoundsJob<Real>& job, Index problem,
                             const Columns<Team>& columns, Index draw) {
  const Real weight = pick(team, columns.sleepers ? columns.played : columns.weight, draw);
  if (team.leads()) job.draw_weights[problem * job.learners + draw] = weight;
}

/// Makes the learner that the feedback names the round's draw. Returns the weight that it was drawn
/// with, or its present one if it never was.
template <class Team, class Real>
BREGOT_FN Real take_named(Team& team, const RoundsJob<Real>& job, Index problem,
                          const Columns<Team>& columns, Play<Real>& play) {
  const Index learner = team.read(job.named.at(0, problem));
  const bool exists = learner >= 0 && learner < job.learners;
  play.draw = exists ? learner : 0;
  const bool asleep = columns.sleepers && pick(team, columns.wake, play.draw) == 0;
  Real weight = team.read(job.draw_weights[problem * job.learners + play.draw]);
  if (weight == 0)
    weight = pick(team, columns.sleepers ? columns.played : columns.weight, play.draw);
  if (!exists || asleep || weight == 0)
    play.status = {Cause::not_drawn, -1, static_cast<double>(learner)};
  return weight;
}

/// `observe_all` for a bandit. The account has the true losses where a table gives them, and
/// otherwise unbiased estimates, which are not clipped.
template <class Team, class Real, class Loss>
BREGOT_FN Observation<Real> observe_draw(Team& team, const RoundsJob<Real>& job, Index problem,
                                         const Columns<Team>& columns, const RunningTotals& running,
                                         const Play<Real>& play, const Drawn<Real> drawn,
                                         const Loss loss) {
  if (!is_finite(drawn.value)) return {.status = {Cause::value, play.draw, drawn.value}};
  const bool table = static_cast<bool>(job.values);
  const bool forecasting = job.forecasting;
  const Index draw = play.draw;
  const LossLevel stored = team.read(job.loss_levels[problem]);
  const Real baseline = baseline_of(stored, job.geometry);
  const Real estimate = (drawn.loss - baseline) / drawn.weight;
  const LossLevel level = level_for(stored, drawn.loss, running);
  const Real excess = running.learned() < 2 ? 0
                                            : static_cast<Real>(clipped(drawn.loss, level)) -
                                                  baseline_of(level, job.geometry);
  Real signal = excess / drawn.weight;
  if (signal < 0)
    signal = larger(signal, -most_gain(team, job.geometry, columns, running, draw, drawn.weight));
  const Real even = 1 / play.awake;
  const auto [mixture, uniform, size] = team.template reduce<2>([=](auto at) BREGOT_LAMBDA {
    const auto here = at.before(draw + 1) && !at.before(draw);
    auto paid = table ? columns.if_awake(at, at(columns.value), drawn.value)
                      : select(here, Pack<Real>(baseline + estimate), baseline);
    if (table && forecasting) paid = loss(paid);
    at.set(columns.loss, paid);
    at.set(columns.signal, select(here, Pack<Real>(signal), 0));
    return std::array{columns.played_weight(at) * paid, columns.by_wakefulness(at, paid, 0) * even,
                      abs(paid)};
  });
  Observation<Real> seen{.mixture_loss = table ? mixture : drawn.loss,
                         .uniform_loss = uniform,
                         .sleeper_signal = signal * drawn.weight,
                         .low = signal < 0 ? signal : 0,
                         .range = std::fabs(signal),
                         .magnitude = larger(std::fabs(signal), size)};
  seen.paid = seen.mixture_loss;
  seen.check(running, mixture + signal);
  if (seen.status.cause == Cause::overflow && !table)
    seen.status = {Cause::overflow, draw, drawn.value};
  return seen;
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
