// The rounds of the forecasting rules. The base rules and the meta-rule choose the weights; the
// rest is `run_round`.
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
#include "kernels/rules/dispatch.hpp"
#include "kernels/rules/guard.hpp"
#include "kernels/rules/inputs.hpp"
#include "kernels/rules/job.hpp"
#include "kernels/rules/observe.hpp"
#include "kernels/rules/update.hpp"
#include "kernels/simplex/losses.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

/// One problem's rounds.
template <class Team>
class MetaRounds {
  using Real = typename Team::Real;
  using Job = MetaJob<Real>;
  using Column = typename Team::Column;

 public:
  BREGOT_HOT MetaRounds(Team& team, const Job& job, Index problem)
      : team_(team),
        job_(job),
        problem_(problem),
        running_(team.read(job.running[problem])),
        lags_(job.learn && job.schedule.lags()),
        meta_scratch_(job.meta_scratch + problem * Job::meta_slots * job.meta_pitch) {
    if (job.extended()) budget_state_ = team.read(job.budget_states[problem]);
    inputs_ = inputs_of<Team>(job.learners, job.origin.row(0, problem).data, team);
    inputs_.log_size = job.log_size;
    inputs_.loss = team.scratch(Job::loss_slot);
    // A lone rule's weights become those played where they lie, which spares the cache a column.
    inputs_.weight = team.scratch(keeps_forecasts() ? Job::base_weight_slot : Job::played_slot);
    inputs_.signal = team.scratch(Job::signal_slot);
    inputs_.spare = team.scratch(Job::spare_slot);
    inputs_.confined = inputs_.has_prior && job.confined;
  }

  BREGOT_HOT void run(Index rounds) {
    Columns<Team> columns = account_columns();
    for (round_ = 0; round_ < rounds; ++round_) {
      // Until values are loaded, any finite column will do for the base rules' forecasts.
      columns.value = columns.total.value;
      columns.sleepers = static_cast<bool>(job_.awake);
      awake_ = {static_cast<Real>(job_.learners), 1};
      run_round(team_, *this, job_, round_, problem_, /*source=*/problem_, columns, running_,
                budget_state_);
      // The guard goes by the count of rounds, to which one that is only played does not add.
      if (!job_.learn) running_ = team_.read(job_.running[problem_]);
      team_.sync();
    }
    if (!job_.learn) return;
    team_.write(job_.running[problem_], running_);
    if (job_.extended()) team_.write(job_.budget_states[problem_], budget_state_);
  }

  // What `run_round` needs.

  static constexpr bool may_be_bandit = false;

  BREGOT_HOT Play<Real> wake_up(const Columns<Team>& columns) {
    const Inputs<Team> inputs = inputs_;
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
    inputs_.value = columns.value;
    inputs_.has_values = played.valid() && job_.values;
    inputs_.wake = columns.wake;
    inputs_.sleepers = columns.sleepers;
    if (job_.guard_scalars && guard().screen(inputs_, lags_)) awake_ = sum_awake(team_, inputs_);
    const Real last_issued = choose_weights(columns.played);
    if (!inputs_.has_values) return;
    played.mixture = last_issued;
    if (job_.size > 1 || !is_finite(last_issued)) mix(team_, columns, played);
  }

  [[nodiscard]] BREGOT_HOT bool has_weights() const { return has_weights_; }
  [[nodiscard]] BREGOT_HOT LossAt<Real> loss_at(Real target) const {
    return BuiltInLosses{}(job_, problem_, target);
  }

  BREGOT_HOT Observation<Real> observe(const Columns<Team>& columns, const Play<Real>& played,
                                       const Drawn<Real> /*drawn*/, const LossAt<Real> loss) {
    auto observed = observe_losses(team_, offered(columns), columns.played, running_, played, loss,
                                   job_.forecasting);
    if (!has_weights_) observed.seen.status.cause = Cause::overflow;
    round_loss_ = {loss, observed.size, job_.forecasting};
    return observed.seen;
  }

  [[nodiscard]] static BREGOT_HOT bool counts() { return true; }
  [[nodiscard]] BREGOT_HOT bool has_extras() const { return job_.extended(); }
  BREGOT_HOT void learn(const Columns<Team>& columns, const Play<Real>& played,
                        const Observation<Real>& seen) {
    seen.charge(running_);
    team_.each([=, paid = seen.paid](auto at) {
      columns.total.add(at, columns.by_wakefulness(at, at(columns.loss), paid));
    });
    if (job_.guard_scalars) guard().update(offered(columns), inputs_, round_loss_.loss.y);
    if (job_.size > 1) {
      update_meta_rule(round_loss_);
    } else if (lags_) {
      team_.sync();
    }
    if (!job_.base_weights) update_base_rules(round_loss_, played.mixture);
  }

 private:
  template <class Some>
  static BREGOT_HOT Inputs<Some> inputs_of(Index size, const Real* prior, const Some& team) {
    Inputs<Some> inputs{};
    inputs.prior = column_at(team, prior);
    inputs.has_prior = prior != nullptr;
    inputs.even = 1 / static_cast<Real>(size);
    return inputs;
  }

  [[nodiscard]] BREGOT_HOT Guard<Team> guard() const { return {team_, job_, problem_, running_}; }
  /// The inputs without the guard's work, which is how the account has them.
  [[nodiscard]] BREGOT_HOT Inputs<Team> offered(const Columns<Team>& columns) const {
    Inputs<Team> inputs = inputs_;
    inputs.wake = columns.wake;
    inputs.sleepers = columns.sleepers;
    return inputs;
  }

  [[nodiscard]] BREGOT_HOT Columns<Team> account_columns() const {
    const auto row = [&](const auto& table)
                         BREGOT_LAMBDA { return column_at(team_, table.row(0, problem_).data); };
    Columns<Team> columns{};
    columns.allow_missing = job_.allow_missing && job_.values;
    columns.costed = static_cast<bool>(job_.costs);
    columns.averaged = static_cast<bool>(job_.means);
    columns.total = {row(job_.totals), row(job_.total_errors)};
    columns.mean = {row(job_.means), row(job_.mean_errors)};
    columns.cost = row(job_.costs);
    columns.weight = columns.played = team_.scratch(Job::played_slot);
    columns.loss = inputs_.loss;
    columns.signal = inputs_.signal;
    return columns;
  }

  /// Fills `played`, and returns the last base rule's forecast.
  BREGOT_HOT Real choose_weights(Column played) {
    const DelaySchedule& schedule = job_.schedule;
    const Index ring = lags_ ? problem_ * schedule.slots() : 0;
    const Index saved_to = lags_ ? schedule.saved_to(running_.rounds) : -1;
    const Index issued_from = lags_ ? ring + schedule.issued_from(running_.rounds) : -1;
    const Real* shares = meta_column(Job::meta_weight_slot);
    if (job_.size > 1) {
      find_meta_weights(saved_to < 0 ? nullptr
                                     : job_.meta_ring + (ring + saved_to) * job_.meta_pitch);
      if (lags_) shares = job_.meta_ring + issued_from * job_.meta_pitch;
    }

    has_weights_ = true;
    Real last_issued = 0;
    for (int rule = 0; rule < job_.size; ++rule) {
      const auto snapshot = [&](Index slot) BREGOT_LAMBDA {
        return column_at(team_, job_.base_ring + (slot * job_.size + rule) * job_.pitch);
      };
      Column weights = inputs_.weight;
      Scale<Real> scale;
      if (job_.base_weights) {
        weights = column_at(team_, job_.weights_of(round_, problem_, rule).data);
      } else {
        Inputs<Team> inputs = inputs_;
        inputs.sleepers = inputs.sleepers && !lags_;
        scale = renormalising(find_weights<false>(team_, inputs, base_arrays(rule)), awake_);
      }
      Real latest = 0;
      if (lags_) {
        if (saved_to >= 0) {
          team_.each([weights, saved = snapshot(ring + saved_to)](auto at) {
            at.set(saved, at(weights));
          });
        }
        if (!job_.base_weights) {
          if (inputs_.sleepers) scale = scale_of(team_, inputs_, weights, false, awake_);
          latest = blend(team_, inputs_, weights, scale, false, {inputs_.spare, 0, true})[0];
        }
        weights = snapshot(issued_from);
      }
      const bool ignores_sleepers = lags_ || job_.linear;
      if (ignores_sleepers) scale = scale_of(team_, inputs_, weights, job_.linear, awake_);
      const Real share = job_.size > 1 ? team_.read(shares[rule]) : 1;
      const auto [issued, mass] =
          blend(team_, inputs_, weights, scale, job_.base_weights && !ignores_sleepers,
                {played, share, rule == 0});
      has_weights_ = has_weights_ && (ignores_sleepers || mass != 0);
      last_issued = issued;
      if (keeps_forecasts() && team_.leads()) {
        meta_column(Job::latest_slot)[rule] = lags_ ? latest : issued;
        meta_column(Job::issued_slot)[rule] = issued;
      }
    }
    return last_issued;
  }

  /// Leaves them in the meta-rule's column, and in `saved` unless that is null.
  BREGOT_HOT void find_meta_weights(Real* saved) {
    team_.on_short_row(job_.size, [&](auto& smaller) BREGOT_LAMBDA {
      const auto inputs = meta_inputs(smaller);
      const Real mass = find_weights<true>(smaller, inputs, meta_arrays(smaller));
      const Scale<Real> scale = renormalising(mass, {static_cast<Real>(job_.size), 1});
      const auto copy = saved == nullptr ? inputs.weight : column_at(smaller, saved);
      smaller.each([=](auto at) {
        const auto share =
            fma(at(inputs.weight), scale.factor, inputs.prior_of(at) * scale.fallback);
        at.set(inputs.weight, share);
        at.set(copy, share);
      });
    });
  }

  BREGOT_HOT void update_base_rules(const RoundLoss<Real> round, Real mixture) {
    for (int rule = 0; rule < job_.size; ++rule) {
      RuleArrays<Team> arrays = base_arrays(rule);
      if (!learns(arrays.kind)) continue;
      const Real forecast =
          keeps_forecasts() ? team_.read(meta_column(Job::latest_slot)[rule]) : mixture;
      update<false>(team_, inputs_, arrays, job_.geometry,
                    find_regrets(team_, inputs_, round, arrays.rule.gradient, forecast));
      team_.write(scalars(rule), arrays.scalars);
    }
  }

  /// It judges the base rules by what they issued, so it favours those that suit the delay.
  BREGOT_HOT void update_meta_rule(const RoundLoss<Real> round) {
    team_.on_short_row(job_.size, [&](auto& smaller) BREGOT_LAMBDA {
      const auto inputs = meta_inputs(smaller);
      auto arrays = meta_arrays(smaller);
      const bool needs_losses = job_.forecasting && !arrays.rule.gradient;
      const auto [forecast] = smaller.template reduce<1>([=](auto at) {
        if (needs_losses) at.set(inputs.loss, round.loss(at(inputs.value)));
        return std::array{at(inputs.weight) * at(inputs.value)};
      });
      update<true>(smaller, inputs, arrays, job_.geometry,
                   find_regrets(smaller, inputs, round, arrays.rule.gradient, forecast));
      smaller.write(scalars(job_.size), arrays.scalars);
    });
  }

  /// Whether the base rules' forecasts differ from the mixture's.
  [[nodiscard]] BREGOT_HOT bool keeps_forecasts() const { return job_.size > 1 || lags_; }
  [[nodiscard]] BREGOT_HOT Real* meta_column(int slot) const {
    return meta_scratch_ + slot * job_.meta_pitch;
  }
  [[nodiscard]] BREGOT_HOT RuleScalars& scalars(int rule) const {
    return job_.scalars[problem_ * (job_.size + 1) + rule];
  }
  [[nodiscard]] BREGOT_HOT RuleArrays<Team> base_arrays(int rule) const {
    const Real* columns =
        job_.base_arrays + (problem_ * job_.size + rule) * job_.arrays * job_.pitch;
    return {team_, columns, job_.pitch, job_.base_rules[rule], scalars(rule), running_.rate};
  }
  template <class SmallerTeam>
  [[nodiscard]] BREGOT_HOT RuleArrays<SmallerTeam> meta_arrays(SmallerTeam& smaller) const {
    const Real* columns = job_.meta_arrays + problem_ * Job::most_arrays * job_.meta_pitch;
    return {smaller, columns, job_.meta_pitch, job_.base_rules[job_.size], scalars(job_.size), 1};
  }
  template <class SmallerTeam>
  [[nodiscard]] BREGOT_HOT Inputs<SmallerTeam> meta_inputs(SmallerTeam& smaller) const {
    Inputs<SmallerTeam> inputs = inputs_of(job_.size, job_.meta_prior, smaller);
    inputs.log_size = job_.meta_log_size;
    inputs.value = column_at(smaller, meta_column(Job::issued_slot));
    inputs.weight = column_at(smaller, meta_column(Job::meta_weight_slot));
    inputs.signal = column_at(smaller, meta_column(Job::meta_signal_slot));
    inputs.loss = inputs.spare = column_at(smaller, meta_column(Job::meta_spare_slot));
    inputs.confined = inputs.has_prior;
    return inputs;
  }

  Team& team_;
  const Job& job_;
  Index problem_;
  RunningTotals running_;
  BudgetState budget_state_{};
  bool lags_;
  Real* meta_scratch_;
  Inputs<Team> inputs_{};

  // Of the round at hand.
  Index round_ = 0;
  AwakeSums<Real> awake_{};
  bool has_weights_ = true;
  RoundLoss<Real> round_loss_{};
};

template <RowTeamInMemory Team, class Real>
BREGOT_FN void run(Team& team, const MetaJob<Real>& job, Share share) {
  for (Index problem = share.first; problem < share.end; problem += share.step) {
    const Index rounds = job.rounds_of(problem);
    if (rounds > 0) MetaRounds<Team>(team, job, problem).run(rounds);
  }
}

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
