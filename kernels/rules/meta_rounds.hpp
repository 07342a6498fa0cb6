// The rounds of the forecasting rules, for a team with one problem. `Mixture` chooses the weights;
// the rest is `run_round`.
#if defined(BREGOT_RULES_META_ROUNDS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_RULES_META_ROUNDS_HPP
#undef BREGOT_RULES_META_ROUNDS_HPP
#else
#define BREGOT_RULES_META_ROUNDS_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/search.hpp"
#include "kernels/common/teams.hpp"
#include "kernels/rounds/extras.hpp"
#include "kernels/rounds/observe.hpp"
#include "kernels/rounds/play.hpp"
#include "kernels/rounds/round.hpp"
#include "kernels/rounds/state.hpp"
#include "kernels/rules/blend.hpp"
#include "kernels/rules/inputs.hpp"
#include "kernels/rules/job.hpp"
#include "kernels/rules/mixture.hpp"
#include "kernels/rules/observe.hpp"
#include "kernels/rules/update.hpp"
#include "kernels/simplex/losses.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

template <class Team>
class MetaRounds {
  using Real = typename Team::Real;
  using Job = MetaJob<Real>;
  using Column = typename Team::Column;

 public:
  BREGOT_HOT MetaRounds(Team& team, const Job& job, Index problem, const MixtureState<Real>& state)
      : team_(team),
        job_(job),
        problem_(problem),
        running_(team.read(job.running[problem])),
        mixture_(team, job, state) {
    if (job.extended()) budget_state_ = team.read(job.budget_states[problem]);
  }

  BREGOT_HOT void run(Index rounds) {
    Columns<Team> columns = load_account();
    for (round_ = 0; round_ < rounds; ++round_) {
      // Until values are loaded, any finite column will do for the base rules' forecasts.
      columns.value = columns.total.value;
      columns.sleepers = static_cast<bool>(job_.awake);
      awake_ = {static_cast<Real>(job_.learners), 1};
      if (job_.schedule.lags()) {
        saved_to_ = job_.schedule.saved_to(running_.rounds);
        issued_from_ = job_.schedule.issued_from(running_.rounds);
      }
      run_round(team_, *this, job_, round_, problem_, /*source=*/problem_, columns, running_,
                budget_state_);
      team_.sync();
    }
    if (!job_.learn) return;
    for_account(columns, [&](Column column, const Table<Real>& table, int /*slot*/)
                             BREGOT_LAMBDA { team_.store(column, table.row(0, problem_)); });
    if (!team_.leads()) return;
    store_totals(job_.running[problem_]);
    if (job_.extended()) store_spending(job_.budget_states[problem_]);
  }

  // What `run_round` needs.

  static constexpr bool may_be_bandit = false;

  BREGOT_HOT Play<Real> wake_up(const Columns<Team>& columns) {
    const Inputs<Team> inputs = mixture_.offered();
    const bool capped = budget_state_.capped != 0;
    const auto is_bad = [wake = columns.wake](auto at) { return !is_wakefulness(at(wake)); };
    const auto [count, prior, bad, sleep, affordable] = team_.template reduce<2>([=](auto at) {
      const auto wake = at(columns.wake);
      const auto weight = wake * inputs.prior_of(at);
      const auto allowed = inputs.confined ? weight : wake;
      return std::array{wake, weight, select(is_bad(at), Pack<Real>(1), 0), 1 - wake,
                        capped ? select(at(columns.cost) <= 0, allowed, 0) : allowed};
    });
    awake_ = {count, prior};
    if (bad > 0) return {.status = find_invalid(team_, Cause::wakefulness, columns.wake, is_bad)};
    if ((inputs.confined ? prior : count) < smallest<Real>) return {.idle = true};
    if (affordable == 0) return {.status = {Cause::unaffordable, -1, budget_state_.budget}};
    return {.partly_awake = sleep > 0, .awake = count};
  }

  BREGOT_HOT void expect(Index round) { team_.expect(job_.values.row(round, problem_), {}); }

  /// Chooses weights for a round that is not valid too, since a later one may be issued with
  /// them.
  BREGOT_HOT void play(const Columns<Team>& columns, Play<Real>& played) {
    Inputs<Team>& inputs = mixture_.offered();
    inputs.value = columns.value;
    inputs.has_values = played.valid() && job_.values;
    inputs.wake = columns.wake;
    inputs.sleepers = columns.sleepers;
    const Choice<Real> choice = mixture_.choose(*this, awake_, running_.rate, columns.played);
    has_weights_ = choice.skipped == 0;
    if (!inputs.has_values) return;
    played.mixture = choice.last_issued;
    if (job_.size > 1 || !is_finite(played.mixture)) mix(team_, columns, played);
  }

  [[nodiscard]] BREGOT_HOT bool has_weights() const { return has_weights_; }
  [[nodiscard]] BREGOT_HOT LossAt<Real> loss_at(Real target) const {
    return BuiltInLosses{}(job_, problem_, target);
  }

  BREGOT_HOT Observation<Real> observe(const Columns<Team>& columns, const Play<Real>& played,
                                       const Drawn<Real> /*drawn*/, const LossAt<Real> loss) {
    const Losses<Real> losses = find_losses(team_, mixture_.offered(), columns.played,
                                            played.mixture, played.awake, loss, job_.forecasting);
    round_loss_ = {loss, losses.size, job_.forecasting};
    Observation<Real> seen{
        .mixture_loss = losses.mixture, .paid = losses.paid, .uniform_loss = losses.uniform};
    seen.magnitude = played.partly_awake ? larger(losses.most, abs(losses.paid)) : losses.most;
    seen.check(running_, losses.mixture + losses.paid + losses.uniform);
    if (!has_weights_) seen.status.cause = Cause::overflow;
    return seen;
  }

  [[nodiscard]] static BREGOT_HOT bool counts() { return true; }
  [[nodiscard]] BREGOT_HOT bool has_extras() const { return job_.extended(); }
  BREGOT_HOT void learn(const Columns<Team>& columns, const Play<Real>& played,
                        const Observation<Real>& seen) {
    seen.charge(running_);
    team_.each([=, paid = seen.paid](auto at) {
      columns.total.add(at, columns.by_wakefulness(at, at(columns.loss), paid));
    });
    mixture_.learn(*this, round_loss_, played.mixture, running_.rate);
  }

  // What `Mixture` needs.

  [[nodiscard]] BREGOT_HOT Column base_weights(int rule, Column spare) const {
    return team_.fetch(job_.weights_of(round_, problem_, rule).data, job_.learners, spare);
  }
  template <class Some>
  BREGOT_HOT void save(Some& team, typename Some::Column column, const Ring<Real> ring) const {
    if (saved_to_ >= 0) team.store(column, {&ring.rows.at(saved_to_, problem_)});
  }
  [[nodiscard]] BREGOT_HOT Column issued(const Ring<Real> ring, Column spare) const {
    return team_.fetch(&ring.rows.at(issued_from_, problem_), ring.length, spare);
  }
  [[nodiscard]] BREGOT_HOT GuardScalars delayed(const GuardScalars& latest) const {
    GuardScalars* ring = job_.guard_ring + problem_ * job_.schedule.slots();
    if (saved_to_ >= 0) team_.write(ring[saved_to_], latest);
    return issued_from_ == saved_to_ ? latest : team_.read(ring[issued_from_]);
  }
  [[nodiscard]] BREGOT_HOT double learned() const {
    return static_cast<double>(running_.learned());
  }
  [[nodiscard]] BREGOT_HOT bool starts_block() const {
    return job_.schedule.starts_block(running_.rounds);
  }

 private:
  /// Calls `visit(column, table, slot)` for each array of the account that is in use.
  template <class Visit>
  BREGOT_HOT void for_account(Columns<Team>& columns, const Visit visit) const {
    visit(columns.total.value, job_.totals, Job::total_slot);
    if (Job::compensated) visit(columns.total.error, job_.total_errors, Job::total_error_slot);
    if (!job_.means) return;
    visit(columns.mean.value, job_.means, Job::mean_slot);
    if (Job::compensated) visit(columns.mean.error, job_.mean_errors, Job::mean_error_slot);
  }

  /// Only those that `run_round` moves, so that a GPU need not hold the others in registers.
  BREGOT_HOT void store_totals(RunningTotals& stored) const {
    stored.rounds = running_.rounds;
    stored.idle = running_.idle;
    stored.skipped = running_.skipped;
    stored.mixture_loss = running_.mixture_loss;
    stored.forecast_loss = running_.forecast_loss;
    stored.uniform_loss = running_.uniform_loss;
    stored.magnitude = running_.magnitude;
  }
  BREGOT_HOT void store_spending(BudgetState& stored) const {
    stored.spend_sum = budget_state_.spend_sum;
    stored.spend_max = budget_state_.spend_max;
    stored.drawn_sum = budget_state_.drawn_sum;
    stored.drawn_max = budget_state_.drawn_max;
    stored.drawn_loss = budget_state_.drawn_loss;
    stored.partly_awake = budget_state_.partly_awake;
  }

  [[nodiscard]] BREGOT_HOT Columns<Team> load_account() const {
    Columns<Team> columns{};
    columns.allow_missing = job_.allow_missing && job_.values;
    columns.costed = static_cast<bool>(job_.costs);
    columns.averaged = static_cast<bool>(job_.means);
    for_account(columns, [&](Column& column, const Table<Real>& table, int slot) BREGOT_LAMBDA {
      column = team_.load(Row<const Real>{table.row(0, problem_).data}, slot);
    });
    if (columns.costed) columns.cost = team_.load(job_.costs.row(0, problem_), Job::cost_slot);
    columns.weight = columns.played = team_.scratch(Job::played_slot);
    columns.loss = team_.scratch(Job::loss_slot);
    columns.signal = team_.scratch(Job::signal_slot);
    return columns;
  }

  Team& team_;
  const Job& job_;
  Index problem_;
  RunningTotals running_;
  BudgetState budget_state_{};
  Mixture<Team> mixture_;

  // Of the round at hand.
  Index round_ = 0;
  Index saved_to_ = -1;
  Index issued_from_ = 0;
  AwakeSums<Real> awake_{};
  bool has_weights_ = true;
  RoundLoss<Real> round_loss_{};
};

template <RowTeamInMemory Team, class Real>
BREGOT_FN void run(Team& team, const MetaJob<Real>& job, Share share) {
  for (Index problem = share.first; problem < share.end; problem += share.step) {
    const Index rounds = job.rounds_of(problem);
    if (rounds > 0) MetaRounds<Team>(team, job, problem, state_in_job(job, problem)).run(rounds);
  }
}

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
