// The rounds of `leader` and `mirror`, which the transport rules also play. A single round and a
// replay are the same code.
#if defined(BREGOT_ROUNDS_ROUNDS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_ROUNDS_ROUNDS_HPP
#undef BREGOT_ROUNDS_ROUNDS_HPP
#else
#define BREGOT_ROUNDS_ROUNDS_HPP
#endif

#include "kernels/common/prelude.hpp"
#include "kernels/common/teams.hpp"
#include "kernels/rounds/bandit.hpp"
#include "kernels/rounds/extras.hpp"
#include "kernels/rounds/learn.hpp"
#include "kernels/rounds/observe.hpp"
#include "kernels/rounds/play.hpp"
#include "kernels/rounds/round.hpp"
#include "kernels/rounds/state.hpp"
#include "kernels/simplex/generators.hpp"
#include "kernels/simplex/losses.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// What `run_round` needs of a Bregman rule.
template <class Team, class G, class Losses, class AnyBudgetState, class Real = typename Team::Real>
struct BregmanRule {
  static constexpr bool may_be_bandit = is_budget_state<AnyBudgetState>;

  Team& team;
  const G generator;
  const Losses losses;
  const RoundsJob<Real>& job;
  Index problem;
  Index source;
  RunningTotals& running;
  AnyBudgetState& budget_state;

  [[nodiscard]] BREGOT_HOT Play<Real> wake_up(const Columns<Team>& columns) const {
    return play_among_awake(team, generator, job, columns, running, budget_state);
  }
  BREGOT_HOT void expect(Index round) const {
    team.expect(job.values.row(round, source), {});
    if (job.targets) team.expect(job.targets.at(round, source));
  }
  BREGOT_HOT void play(const Columns<Team>& columns, Play<Real>& played) const {
    if (played.valid() && job.values) mix(team, columns, played);
  }
  [[nodiscard]] static BREGOT_HOT bool has_weights() { return true; }
  [[nodiscard]] BREGOT_HOT auto loss_at(Real target) const { return losses(job, source, target); }

  template <class Loss>
  [[nodiscard]] BREGOT_HOT Observation<Real> observe(const Columns<Team>& columns,
                                                     const Play<Real>& played,
                                                     [[maybe_unused]] const Drawn<Real> drawn,
                                                     const Loss loss) const {
    if constexpr (may_be_bandit) {
      if (job.bandit)
        return observe_draw(team, job, problem, columns, running, played, drawn, loss);
    }
    return observe_all(team, job, columns, running, played, loss);
  }

  [[nodiscard]] BREGOT_HOT bool counts() const {
    return !is_budget_state<AnyBudgetState> || !job.start;
  }
  [[nodiscard]] static BREGOT_HOT bool has_extras() { return true; }
  BREGOT_HOT void learn(const Columns<Team>& columns, const Play<Real>& /*played*/,
                        const Observation<Real>& seen) const {
    learn_signal(team, generator, job, columns, running, budget_state, seen);
    if (job.signals) team.store(columns.signal, job.signals.row(0, problem));
  }
};

template <class Team, class G, class Losses, class Real, class AnyBudgetState>
BREGOT_FN void run_bregman_round(Team& team, const G generator, const Losses losses,
                                 const RoundsJob<Real>& job, Index round, Index problem,
                                 Columns<Team> columns, RunningTotals& running,
                                 AnyBudgetState& budget_state) {
  using Job = RoundsJob<Real>;
  columns.value = columns.loss = columns.base = team.scratch(Job::value_slot);
  columns.played = columns.score = team.scratch(Job::score_slot);
  columns.signal = team.scratch(Job::signal_slot);
  columns.wake = team.scratch(Job::wake_slot);
  const Index source = job.source(problem);
  const BregmanRule<Team, G, Losses, AnyBudgetState> rule{
      team, generator, losses, job, problem, source, running, budget_state};
  run_round(team, rule, job, round, problem, source, columns, running, budget_state);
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
      run_bregman_round(team, generator, losses, job, round, problem, columns, running,
                        budget_state);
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

template <class Variant, RowTeam Team, class Real>
BREGOT_FN void run(Team& team, const RoundsJob<Real>& job, Share share) {
  if constexpr (requires { typename Variant::Custom; }) {
    run_custom<Variant>(team, job, share);
  } else {
    run_problems<Variant::plain, Variant::extended>(
        team, Generator<Real, Variant::form>(job.geometry), BuiltInLosses{}, job, share);
  }
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
