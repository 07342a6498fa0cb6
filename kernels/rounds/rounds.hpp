// The loop over problems and rounds. A single round and a replay are the same code.

namespace bregot::detail::BREGOT_TARGET {

/// Writes what was played to the traces that the caller asked for.
template <class Team, class Real>
BREGOT_FN void trace(Team& team, const RoundsJob<Real>& job, Index round, Index problem,
                     const Columns<Team> columns, const Play<Real>& play, Real mixture_loss) {
  const bool stands = play.stands();
  if (job.traced_weights) {
    const bool all = job.traces_all;
    team.each([=](auto at) {
      const auto played = stands ? columns.played_weight(at) : Pack<Real>(0);
      at.set(columns.played, all ? at(columns.weight) : played);
    });
    team.store(columns.played, job.traced_weights.row(round, problem));
  }
  if (!team.leads()) return;
  const Real none = not_a_number<Real>;
  if (job.traced_losses) job.traced_losses.at(round, problem) = stands ? mixture_loss : none;
  if (job.traced_forecasts) job.traced_forecasts.at(round, problem) = stands ? play.mixture : none;
  if (job.traced_draws) job.traced_draws.at(round, problem) = stands ? play.draw : -1;
}

template <class Team, class G, class Losses, class Real, class AnyBudgetState>
BREGOT_FN void run_round(Team& team, const G generator, const Losses losses,
                         const RoundsJob<Real>& job, Index round, Index problem,
                         Columns<Team> columns, RunningTotals& running,
                         AnyBudgetState& budget_state) {
  using Job = RoundsJob<Real>;
  constexpr bool extended = is_budget_state<AnyBudgetState>;
  const Index source = job.source(problem);
  columns.value = columns.loss = columns.base = team.scratch(Job::value_slot);
  columns.played = columns.score = team.scratch(Job::score_slot);
  columns.signal = team.scratch(Job::signal_slot);
  columns.wake = team.scratch(Job::wake_slot);

  Play<Real> play{.awake = static_cast<Real>(job.learners)};
  if (columns.sleepers) {
    columns.wake = team.load(job.awake.row(round, source), Job::wake_slot);
    play = wake_up(team, generator, job, columns, running, budget_state);
  }
  // Asked for here, it arrives while the values are mixed.
  const Real target = job.learn && job.targets ? team.read(job.targets.at(round, source)) : 0;
  if (play.stands() && job.values) {
    columns.value = team.load(job.values.row(round, source), Job::value_slot);
    if (round + 1 < job.rounds) {
      team.expect(job.values.row(round + 1, source), {});
      if (job.targets) team.expect(job.targets.at(round + 1, source));
    }
    mix(team, columns, play);
  }
  const bool bandit = extended && job.bandit;
  const bool follows_draw = bandit || columns.costed;
  if (play.stands() && (job.traced_draws || (job.learn && (columns.corrected || follows_draw)))) {
    play.draw = locate(team, uniform(job.seed, job.first_id + problem, running.rounds),
                       [=](auto at) { return columns.played_weight(at); });
  }

  Observation<Real> seen;
  [[maybe_unused]] Drawn<Real> drawn;
  if (play.stands() && job.learn) {
    const auto loss = losses(job, source, target);
    if (job.forecasting && loss.status() != Cause::none) {
      seen.status = {loss.status(), -1, target};
    } else {
      if constexpr (extended) {
        if (follows_draw) drawn = inspect_draw(team, job, round, problem, columns, play.draw, loss);
        if (bandit) seen = observe_draw(team, job, columns, running, play, drawn, loss);
      }
      if (!bandit) seen = observe(team, job, columns, running, play, loss);
    }
    play.status = seen.status;
    if (seen.status.cause == Cause::overflow && (!bandit || job.values)) {
      columns.value = team.load(job.values.row(round, source), Job::value_slot);
      play.status = find_overflow(team, columns, job.loss, target);
    }
  }
  trace(team, job, round, problem, columns, play, seen.mixture_loss);

  const bool counts = !extended || !job.start;
  if (play.status.cause != Cause::none) {
    report(team, job.status_arrays, problem, running.rounds, play.status);
    ++running.skipped;
  } else if (play.idle) {
    ++running.idle;
  } else if (job.learn) {
    if constexpr (extended) {
      if (counts) record_extras(team, columns, running, play, drawn, budget_state);
    }
    learn(team, generator, job, columns, running, budget_state, seen);
    if (job.signals) team.store(columns.signal, job.signals.row(0, problem));
  }
  if (counts) ++running.rounds;
}

template <bool Plain, bool Extended, class Team, class G, class Losses, class Real>
BREGOT_FN void run_problems(Team& team, const G generator, const Losses losses,
                            const RoundsJob<Real>& job, Share share) {
  for (Index problem = share.first; problem < share.end; problem += share.step) {
    if (job.rounds_of(problem) == 0) continue;
    const Columns<Team> columns = load_state<Plain, Extended>(team, job, problem);
    auto&& running = team.hold(job.running[problem]);
    std::conditional_t<Extended, BudgetState, NoBudgetState> budget_state{};
    if constexpr (Extended) {
      if (job.extended()) budget_state = team.read(job.budget_states[problem]);
    }
    for (Index round = 0; round < job.rounds_of(problem); ++round) {
      run_round(team, generator, losses, job, round, problem, columns, running, budget_state);
    }
    if (!job.learn) continue;
    // Read anew, or a GPU would hold every address of the state through the rounds.
    const Index same = team.read(problem);
    store_state(team, job, same, columns);
    // Every round has a reduction, so by now all members have read the old values.
    team.write(job.running[same], running);
    if constexpr (Extended) {
      if (job.extended()) team.write(job.budget_states[same], budget_state);
    }
  }
}

template <class Variant, class Team, class Real>
BREGOT_FN void run(Team& team, const RoundsJob<Real>& job, Share share) {
  if constexpr (requires { typename Variant::Custom; }) {
    run_custom<Variant>(team, job, share);
  } else {
    run_problems<Variant::plain, Variant::extended>(
        team, Generator<Real, Variant::form>(job.geometry), BuiltInLosses{}, job, share);
  }
}

}  // namespace bregot::detail::BREGOT_TARGET
