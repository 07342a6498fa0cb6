// The forecasting rules of one problem, or of an interleaved batch: the guard, the base rules and
// the meta-rule. It chooses a round's weights and learns from its losses.
//
// `round` gives what lies in the job's tables or depends on the count of rounds:
//   base_weights(rule, spare)     those that another job left for a base rule
//   save(team, column, ring)      keeps a snapshot, if this round makes one
//   issued(ring, spare)           the snapshot that is in force
//   delayed(guard_scalars)        both, for the guard's scalars
//   learned()                     the rounds learned from
//   starts_block()
// A row that cannot be used where it lies is copied to `spare`.
#if defined(BREGOT_RULES_MIXTURE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_RULES_MIXTURE_HPP
#undef BREGOT_RULES_MIXTURE_HPP
#else
#define BREGOT_RULES_MIXTURE_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/scalars.hpp"
#include "kernels/rules/blend.hpp"
#include "kernels/rules/dispatch.hpp"
#include "kernels/rules/guard.hpp"
#include "kernels/rules/inputs.hpp"
#include "kernels/rules/job.hpp"
#include "kernels/rules/update.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

/// Where a team finds the arrays that `MetaJob` describes: in the job, or in a copy that suits it.
template <class Scalar>
struct MixtureState {
  Scalar* base_arrays;
  Scalar* meta_arrays;
  Scalar* guard_arrays;
  Scalar* meta_scratch;
  const Scalar* prior;  ///< Null if it is uniform.
  const Scalar* meta_prior;
  Index pitch;
  Index meta_pitch;
  RuleScalarsOf<DoubleOf<Scalar>>* scalars;
  Index scalar_stride;
  GuardScalarsOf<DoubleOf<Scalar>>* guard_scalars;  ///< Null without a guard.
};

template <class Real>
BREGOT_HOT MixtureState<Real> state_in_job(const MetaJob<Real>& job, Index problem) {
  return {.base_arrays = job.base_rows().of(problem),
          .meta_arrays = job.meta_rows().of(problem),
          .guard_arrays = job.guard_rows().of(problem),
          .meta_scratch = job.meta_scratch + problem * job.meta_slots * job.meta_pitch,
          .prior = job.origin.row(0, problem).data,
          .meta_prior = job.meta_prior,
          .pitch = job.pitch,
          .meta_pitch = job.meta_pitch,
          .scalars = job.scalars + problem * (job.size + 1),
          .scalar_stride = 1,
          .guard_scalars = job.guard_scalars == nullptr ? nullptr : job.guard_scalars + problem};
}

template <class Scalar>
struct Choice {
  Scalar last_issued = 0;  ///< The last base rule's forecast.
  Scalar skipped = 0;      ///< 1 if the job of a base rule has skipped the round.
};

template <class Team>
class Mixture {
  using Real = typename Team::Real;
  using Scalar = ScalarOf<Team>;
  using Double = DoubleOf<Scalar>;
  using Job = MetaJob<Real>;
  using Column = typename Team::Column;

 public:
  BREGOT_HOT Mixture(Team& team, const Job& job, const MixtureState<Scalar>& state)
      : team_(team),
        job_(job),
        state_(state),
        lags_(job.learn && job.schedule.lags()),
        offered_(inputs_of(job.learners, state.prior, team)) {
    offered_.log_size = job.log_size;
    offered_.loss = team.scratch(Job::loss_slot);
    // A lone rule's weights become those played where they lie, which spares the cache a column.
    offered_.weight = team.scratch(keeps_forecasts() ? Job::base_weight_slot : Job::played_slot);
    offered_.signal = team.scratch(Job::signal_slot);
    offered_.spare = team.scratch(Job::spare_slot);
    offered_.confined = offered_.has_prior && job.confined;
  }

  /// The round's inputs without the guard's work, which is how the account has them. The caller
  /// sets the values and who is awake.
  [[nodiscard]] BREGOT_HOT Inputs<Team>& offered() { return offered_; }

  /// Fills `played`. `rate` is that of the base rules that have none of their own.
  template <class Round>
  BREGOT_HOT Choice<Scalar> choose(Round& round, AwakeSums<Scalar> awake, Double rate,
                                   Column played) {
    screen(round, awake);
    const Inputs<Team> inputs = kept();
    const Column shares = job_.size > 1 ? find_shares(round) : played;
    Choice<Scalar> choice{};
    for (int rule = 0; rule < job_.size; ++rule) {
      Column weights = inputs.weight;
      Scale<Scalar> scale{};
      if (job_.base_weights) {
        weights = round.base_weights(rule, weights);
      } else {
        Inputs<Team> heeded = inputs;
        heeded.sleepers = inputs.sleepers && !lags_;
        scale = renormalising(find_weights<false>(team_, heeded, base_arrays(rule, rate)), awake);
      }
      Scalar latest = 0;
      if (lags_) {
        round.save(team_, weights, job_.ring_of(rule));
        if (!job_.base_weights) {
          if (inputs.sleepers) scale = scale_of(team_, inputs, weights, false, awake);
          latest = blend(team_, inputs, weights, scale, false, {inputs.spare, 0, true})[0];
        }
        weights = round.issued(job_.ring_of(rule), inputs.weight);
      }
      const bool ignores_sleepers = lags_ || job_.linear;
      if (ignores_sleepers) scale = scale_of(team_, inputs, weights, job_.linear, awake);
      const Scalar share = job_.size > 1 ? team_.read(team_.element(shares, rule)) : Scalar(1);
      const auto [issued, mass] =
          blend(team_, inputs, weights, scale, job_.base_weights && !ignores_sleepers,
                {played, share, rule == 0});
      if (!ignores_sleepers) choice.skipped = select(abs(mass) <= 0, Scalar(1), choice.skipped);
      choice.last_issued = issued;
      if (keeps_forecasts() && team_.leads()) {
        forecast_of(rule, Job::latest_slot) = lags_ ? latest : issued;
        forecast_of(rule, Job::issued_slot) = issued;
      }
    }
    return choice;
  }

  /// `mixture` is the forecast of the weights played.
  template <class Round>
  BREGOT_HOT void learn(const Round& round, const RoundLoss<Scalar>& loss, Scalar mixture,
                        Double rate) {
    const Inputs<Team> inputs = kept();
    if (state_.guard_scalars != nullptr) {
      auto scalars = team_.read(*state_.guard_scalars);
      guard().update(offered_, inputs, loss.loss.y, select(round.starts_block(), Double(0.99), 1),
                     scalars);
      team_.write(*state_.guard_scalars, scalars);
    }
    if (job_.size > 1) {
      update_meta_rule(loss);
    } else if (lags_) {
      team_.sync();
    }
    if (job_.base_weights) return;
    for (int rule = 0; rule < job_.size; ++rule) {
      RuleArrays<Team> arrays = base_arrays(rule, rate);
      if (!learns(arrays.kind)) continue;
      const Scalar forecast =
          keeps_forecasts() ? team_.read(forecast_of(rule, Job::latest_slot)) : mixture;
      update<false>(team_, inputs, arrays, job_.geometry,
                    find_regrets(team_, inputs, loss, arrays.rule.gradient, forecast));
      team_.write(scalars(rule), arrays.scalars);
    }
  }

 private:
  template <class Some>
  static BREGOT_HOT Inputs<Some> inputs_of(Index size, const Scalar* prior, const Some& team) {
    Inputs<Some> inputs{};
    inputs.prior = team.column(prior);
    inputs.has_prior = prior != nullptr;
    inputs.even = 1 / static_cast<Real>(size);
    return inputs;
  }

  [[nodiscard]] BREGOT_HOT Guard<Team> guard() const {
    return {team_, state_.guard_arrays, state_.pitch};
  }
  /// The inputs after the guard's work.
  [[nodiscard]] BREGOT_HOT Inputs<Team> kept() const {
    Inputs<Team> inputs = offered_;
    if (screened_) inputs.wake = team_.scratch(Job::guard_slot);
    inputs.sleepers = inputs.sleepers || screened_;
    return inputs;
  }

  template <class Round>
  BREGOT_HOT void screen(Round& round, AwakeSums<Scalar>& awake) {
    if (state_.guard_scalars == nullptr) return;
    Knowledge<Team> known{team_.read(*state_.guard_scalars), guard().array(guard_strikes)};
    const auto joined_late = known.scalars.targets < round.learned();
    if (lags_) {
      round.save(team_, known.strikes, job_.ring_of_strikes());
      known = {round.delayed(known.scalars), round.issued(job_.ring_of_strikes(), offered_.signal)};
    }
    // In a checkpoint without the guard's state, the rules know more than it does at first.
    known.scalars.record =
        select(joined_late && known.scalars.targets < 8, infinity<double>, known.scalars.record);
    Inputs<Team> inputs = offered_;
    screened_ = guard().screen(inputs, known, static_cast<bool>(job_.values), skew_);
    if (screened_) awake = sum_awake(team_, inputs);
  }

  /// Leaves the meta-rule's weights in its column, and returns those that are in force.
  template <class Round>
  BREGOT_HOT Column find_shares(Round& round) {
    team_.on_short_row(job_.size, [&](auto& smaller) BREGOT_LAMBDA {
      const auto inputs = meta_inputs(smaller);
      const Scalar mass = find_weights<true>(smaller, inputs, meta_arrays(smaller));
      const auto scale = renormalising(mass, {static_cast<Real>(job_.size), 1});
      smaller.each([=](auto at) {
        at.set(inputs.weight,
               fma(at(inputs.weight), scale.factor, inputs.prior_of(at) * scale.fallback));
      });
      if (lags_) round.save(smaller, inputs.weight, job_.ring_of_shares());
    });
    return lags_ ? round.issued(job_.ring_of_shares(), meta_column(team_, Job::meta_signal_slot))
                 : meta_column(team_, Job::meta_weight_slot);
  }

  /// It judges the base rules by what they issued, so it favours those that suit the delay.
  BREGOT_HOT void update_meta_rule(const RoundLoss<Scalar>& round) {
    team_.on_short_row(job_.size, [&](auto& smaller) BREGOT_LAMBDA {
      const auto inputs = meta_inputs(smaller);
      auto arrays = meta_arrays(smaller);
      const bool needs_losses = job_.forecasting && !arrays.rule.gradient;
      const auto [forecast] = smaller.template reduce<1>([=, loss = round.loss](auto at) {
        if (needs_losses) at.set(inputs.loss, loss(at(inputs.value)));
        return std::array{at(inputs.weight) * at(inputs.value)};
      });
      update<true>(smaller, inputs, arrays, job_.geometry,
                   find_regrets(smaller, inputs, round, arrays.rule.gradient, forecast));
      smaller.write(scalars(job_.size), arrays.scalars);
    });
  }

  /// Whether the base rules' forecasts differ from the mixture's.
  [[nodiscard]] BREGOT_HOT bool keeps_forecasts() const { return job_.size > 1 || lags_; }
  template <class Some>
  [[nodiscard]] BREGOT_HOT auto meta_column(const Some& team, int slot) const {
    return team.column(state_.meta_scratch + slot * state_.meta_pitch);
  }
  [[nodiscard]] BREGOT_HOT Scalar& forecast_of(int rule, int slot) const {
    return team_.element(meta_column(team_, slot), rule);
  }
  [[nodiscard]] BREGOT_HOT RuleScalarsOf<Double>& scalars(int rule) const {
    return state_.scalars[rule * state_.scalar_stride];
  }

  template <class Some>
  [[nodiscard]] BREGOT_HOT RuleArrays<Some> arrays_at(Some& team, const Scalar* columns,
                                                      Index pitch, int rule, Double rate) const {
    const BaseRule& own = job_.base_rules[rule];
    return {team.column(columns),
            team.column(columns + pitch),
            team.column(columns + 2 * pitch),
            own,
            own.kind,
            team.read(scalars(rule)),
            rate};
  }
  [[nodiscard]] BREGOT_HOT RuleArrays<Team> base_arrays(int rule, Double rate) const {
    return arrays_at(team_, state_.base_arrays + rule * job_.arrays * state_.pitch, state_.pitch,
                     rule, rate);
  }
  template <class Smaller>
  [[nodiscard]] BREGOT_HOT RuleArrays<Smaller> meta_arrays(Smaller& smaller) const {
    return arrays_at(smaller, state_.meta_arrays, state_.meta_pitch, job_.size, 1);
  }
  template <class Smaller>
  [[nodiscard]] BREGOT_HOT Inputs<Smaller> meta_inputs(Smaller& smaller) const {
    Inputs<Smaller> inputs = inputs_of(job_.size, state_.meta_prior, smaller);
    inputs.log_size = job_.meta_log_size;
    inputs.value = meta_column(smaller, Job::issued_slot);
    inputs.weight = meta_column(smaller, Job::meta_weight_slot);
    inputs.signal = meta_column(smaller, Job::meta_signal_slot);
    inputs.loss = inputs.spare = meta_column(smaller, Job::meta_spare_slot);
    inputs.confined = inputs.has_prior;
    return inputs;
  }

  Team& team_;
  const Job& job_;
  MixtureState<Scalar> state_;
  bool lags_;
  Inputs<Team> offered_;
  bool screened_ = false;  // Whether the guard has set a forecast of this round aside.
  Scalar skew_ = 0;        // The guard's hint from one round to the next.
};

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
