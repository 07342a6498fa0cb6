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
#include "kernels/common/scalars.hpp"
#include "kernels/common/search.hpp"
#include "kernels/rounds/extras.hpp"
#include "kernels/rounds/observe.hpp"
#include "kernels/rounds/play.hpp"
#include "kernels/rounds/state.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// A low but usual loss, so that h is small and seldom negative. Where weights are exponential in
/// H, a negative h would hand a rare learner all of them, so there it is the least loss.
template <class Scalar, class Level>
BREGOT_HOT Scalar baseline_of(const Level level, const Geometry<RealOf<Scalar>>& geometry) {
  const auto usual = level.mean - 1.5 * level.deviation;
  return narrowed<Scalar>(geometry.a < 0 ? larger(usual, level.least) : level.least);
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
template <class Double, class Level>
BREGOT_HOT Double clipped(Double loss, const Level level) {
  const Double reach = 2 * level.peak;
  return select(reach > 0, clamp(loss, level.mean - reach, level.mean + reach), loss);
}

/// The level with one more loss, after so many rounds that were learned from.
template <class Double, class Level>
BREGOT_HOT Level with_loss(Level level, Double loss, Double learned) {
  constexpr double memory = 100;
  loss = clipped(loss, level);
  const Double count = select(learned < memory, learned + 1, memory);
  const Double distance = loss - level.mean;
  level.least = select(loss < level.least, loss, level.least);
  level.mean = level.mean + distance / count;
  level.deviation = level.deviation + (abs(distance) - level.deviation) / count;
  level.peak = larger(level.peak, abs(distance));
  return level;
}

BREGOT_HOT void record_loss(LossLevel& stored, double loss, const RunningTotals& running) {
  stored =
      with_loss(level_for(stored, loss, running), loss, static_cast<double>(running.learned()));
}

/// The −h that halves the drawn learner's (ρ / w)^a, where `ratio` is its ρ / w. More, from one
/// lucky draw of a rare learner, could hand it all the weight for a long time.
template <class Scalar, class Real>
BREGOT_HOT Scalar most_gain(const Geometry<Real>& geometry, Scalar ratio, Scalar rate) {
  if (geometry.a >= 0) return infinity<Real>;
  const Scalar base = first(exp(geometry.a * log(PackOf<Scalar>(ratio))));
  return select(rate > 0, base * geometry.scale / (-2 * geometry.a * rate), infinity<Real>);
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
  const Real baseline = baseline_of<Real>(stored, job.geometry);
  const Real estimate = (drawn.loss - baseline) / drawn.weight;
  const LossLevel level = level_for(stored, drawn.loss, running);
  const Real excess = running.learned() < 2
                          ? 0
                          : static_cast<Real>(clipped<double>(drawn.loss, level)) -
                                baseline_of<Real>(level, job.geometry);
  Real signal = excess / drawn.weight;
  if (signal < 0) {
    const Real unit = columns.weighted ? pick(team, columns.reference, draw) : job.geometry.unit;
    signal =
        larger(signal, -most_gain(job.geometry, drawn.weight / unit, rate_in_use<Real>(running)));
  }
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
