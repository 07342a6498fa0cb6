// Bandit feedback: h = (ℓ − b) / ρ for the learner drawn, and 0 for the rest. The baseline b comes
// from earlier rounds, so h estimates ℓ − b without bias, and it moves with the losses' offset.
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

/// `earlier` is the number of losses before this one.
BREGOT_HOT void record_loss(LossLevel& level, double loss, Index earlier) {
  constexpr Index memory = 100;
  if (earlier == 0) level = {loss, loss, 0};
  const auto count = static_cast<double>(earlier < memory ? earlier + 1 : memory);
  const double distance = loss - level.mean;
  level.least = loss < level.least ? loss : level.least;
  level.mean += distance / count;
  level.deviation += (std::fabs(distance) - level.deviation) / count;
}

/// Makes the learner that the feedback names the round's draw.
template <class Team, class Real>
BREGOT_FN void take_named(Team& team, const Columns<Team>& columns, Index learner,
                          Play<Real>& play) {
  const bool exists = learner >= 0 && learner < team.size();
  play.draw = exists ? learner : 0;
  const Real weight = pick(team, columns.sleepers ? columns.played : columns.weight, play.draw);
  if (!exists || weight == 0) play.status = {Cause::not_drawn, -1, static_cast<double>(learner)};
}

/// `observe_all` for a bandit. The account has the true losses where a table gives them, and
/// otherwise the estimates b + h.
template <class Team, class Real, class Loss>
BREGOT_FN Observation<Real> observe_draw(Team& team, const RoundsJob<Real>& job, Index problem,
                                         const Columns<Team>& columns, const RunningTotals& running,
                                         const Play<Real>& play, const Drawn<Real> drawn,
                                         const Loss loss) {
  if (!is_finite(drawn.value)) return {.status = {Cause::value, play.draw, drawn.value}};
  const bool table = static_cast<bool>(job.values);
  const bool forecasting = job.forecasting;
  const Index draw = play.draw;
  const Real baseline = baseline_of(team.read(job.loss_levels[problem]), job.geometry);
  const Real estimate = (drawn.loss - baseline) / drawn.weight;
  // One loss alone does not tell whether it is high or low.
  const bool teaches = running.learned() > 0;
  const Real signal = teaches ? estimate : 0;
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
                         .sleeper_signal = teaches ? drawn.loss - baseline : 0,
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
