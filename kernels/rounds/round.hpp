// One round of any rule: play, observe, record, learn. It changes no state before it knows that the
// data is good.
//
// `rule` brings what differs between rules:
//   may_be_bandit                        a constant: whether the job's `bandit` can be set
//   wake_up(columns)                     finds who is awake, and whether there is a round to play
//   expect(round)                        hints that this round's inputs come next
//   play(columns, play)                  chooses the weights, and mixes the values
//   has_weights()                        false if a rule that it depends on has skipped the round
//   loss_at(target)                      the round's loss
//   observe(columns, play, drawn, loss)  each learner's loss, and what to learn from
//   counts()                             false if the job only sets up the first weights
//   has_extras()                         false if there is no spending or mean to record
//   learn(columns, play, seen)           moves the state
#if defined(BREGOT_ROUNDS_ROUND_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_ROUNDS_ROUND_HPP
#undef BREGOT_ROUNDS_ROUND_HPP
#else
#define BREGOT_ROUNDS_ROUND_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/prelude.hpp"
#include "kernels/common/search.hpp"
#include "kernels/rounds/bandit.hpp"
#include "kernels/rounds/extras.hpp"
#include "kernels/rounds/observe.hpp"
#include "kernels/rounds/play.hpp"
#include "kernels/rounds/state.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// Writes what was played to the traces that the caller asked for.
template <class Team, class Real>
BREGOT_FN void trace(Team& team, const RoundsJob<Real>& job, Index round, Index problem,
                     const Columns<Team>& columns, const Play<Real>& play, Real mixture_loss) {
  const bool valid = play.valid();
  if (job.traced_weights) {
    const bool all = job.traces_all;
    team.each([=](auto at) {
      const auto played = valid ? columns.played_weight(at) : Pack<Real>(0);
      at.set(columns.played, all ? at(columns.weight) : played);
    });
    team.store(columns.played, job.traced_weights.row(round, problem));
  }
  if (!team.leads()) return;
  const Real none = not_a_number<Real>;
  if (job.traced_losses) job.traced_losses.at(round, problem) = valid ? mixture_loss : none;
  if (job.traced_forecasts) job.traced_forecasts.at(round, problem) = valid ? play.mixture : none;
  if (job.traced_draws) job.traced_draws.at(round, problem) = valid ? play.draw : -1;
}

/// Whether the round's bad data is only a missing value.
template <class Real>
BREGOT_HOT bool is_missing(const Play<Real>& play) {
  return play.status.cause == Cause::value && std::isnan(play.status.value);
}

/// Puts the learners whose value is NaN to sleep. `wake` is the team's own column for that.
template <class Team>
BREGOT_HOT void put_missing_to_sleep(Team& team, Columns<Team>& columns,
                                     typename Team::Column wake) {
  using Real = typename Team::Real;
  const auto [missing] = team.template reduce<0>([=](auto at) {
    const auto present = at(columns.value) >= -infinity<Real>;
    at.set(wake, select(present, columns.sleepers ? at(columns.wake) : Pack<Real>(1), 0));
    return std::array{select(present, 0, Pack<Real>(1))};
  });
  columns.wake = wake;
  columns.sleepers = columns.sleepers || missing > 0;
}

/// A team that `checks_missing_late` first plays as if nothing were missing, so that complete data
/// pays for no search. On a GPU the loop would cost every round more than the search costs those
/// that ask for it.
template <class Team, class Rule, class Job, class Real = typename Job::Real>
BREGOT_HOT Play<Real> play_round(Team& team, Rule& rule, const Job& job, Index round, Index source,
                                 Columns<Team>& columns) {
  // Before the load, since `scratch` may clear the slot.
  const auto own_wake = columns.allow_missing ? team.scratch(Job::wake_slot) : columns.wake;
  if (columns.sleepers) columns.wake = team.load(job.awake.row(round, source), Job::wake_slot);
  for (bool searches = columns.allow_missing && (columns.sleepers || !Team::checks_missing_late);;
       searches = true) {
    if (searches) {
      columns.value = team.load(job.values.row(round, source), Job::value_slot);
      put_missing_to_sleep(team, columns, own_wake);
    }
    Play<Real> play{.awake = static_cast<Real>(job.learners)};
    if (columns.sleepers) play = rule.wake_up(columns);
    if (play.valid() && job.values) {
      columns.value = team.load(job.values.row(round, source), Job::value_slot);
      if (round + 1 < job.rounds) rule.expect(round + 1);
    }
    rule.play(columns, play);
    if (!Team::checks_missing_late || !columns.allow_missing || searches || !is_missing(play))
      return play;
  }
}

/// `source` is the problem whose inputs this one reads.
template <class Team, class Rule, class Job, class AnyBudgetState>
BREGOT_HOT void run_round(Team& team, Rule& rule, const Job& job, Index round, Index problem,
                          Index source, Columns<Team>& columns, RunningTotals& running,
                          AnyBudgetState& budget_state) {
  using Real = typename Job::Real;
  constexpr bool extended = is_budget_state<AnyBudgetState>;

  // Asked for here, it arrives while the values are mixed.
  const Real target = job.learn && job.targets ? team.read(job.targets.at(round, source)) : 0;
  Play<Real> play = play_round(team, rule, job, round, source, columns);
  const bool bandit = Rule::may_be_bandit && job.bandit;
  const bool follows_draw = bandit || columns.costed;
  Real named_weight = 0;
  if (bandit && job.named && play.valid()) {
    named_weight = take_named(team, job, problem, columns, play);
  } else if (play.valid() && rule.has_weights() &&
             (job.traced_draws || (job.learn && (columns.corrected || follows_draw)))) {
    play.draw = locate(team, uniform(job.seed, job.first_id + problem, running.rounds),
                       [=](auto at) { return columns.played_weight(at); });
    if (bandit && !job.learn) remember_draw(team, job, problem, columns, play.draw);
  }

  Observation<Real> seen;
  Drawn<Real> drawn;
  if (play.valid() && job.learn) {
    const auto loss = rule.loss_at(target);
    if (job.forecasting && loss.status() != Cause::none) {
      seen.status = {loss.status(), -1, target};
    } else {
      if constexpr (extended) {
        if (follows_draw) drawn = inspect_draw(team, job, round, problem, columns, play.draw, loss);
        if (named_weight > 0) drawn.weight = named_weight;
      }
      seen = rule.observe(columns, play, drawn, loss);
    }
    play.status = seen.status;
    if (seen.status.cause == Cause::overflow && (!Rule::may_be_bandit || job.values)) {
      columns.value = team.load(job.values.row(round, source), Job::value_slot);
      play.status = find_overflow(team, columns, job.loss, target);
    }
  }
  trace(team, job, round, problem, columns, play, seen.mixture_loss);

  const bool refused = play.status.cause != Cause::none;
  if (refused) report(team, job.status_arrays, problem, running.rounds, play.status);
  if (!job.learn) return;  // A round that is only played counts for nothing.

  const bool counts = rule.counts();
  if (refused) {
    ++running.skipped;
  } else if (play.idle) {
    ++running.idle;
  } else {
    if constexpr (extended) {
      if (counts && rule.has_extras())
        record_extras(team, columns, running, play, drawn, budget_state);
    }
    if (bandit && team.leads()) record_loss(job.loss_levels[problem], drawn.loss, running);
    if (play.partly_awake && job.absences)
      record_absences(team, columns, job.absences + problem * job.learners, seen.paid);
    rule.learn(columns, play, seen);
  }
  if (counts) ++running.rounds;
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
