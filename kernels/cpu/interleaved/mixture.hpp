// The forecasting rules for an interleaved batch. Their mathematics is `Mixture`, as for any team.
#if defined(BREGOT_CPU_INTERLEAVED_MIXTURE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_INTERLEAVED_MIXTURE_HPP
#undef BREGOT_CPU_INTERLEAVED_MIXTURE_HPP
#else
#define BREGOT_CPU_INTERLEAVED_MIXTURE_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/cpu/interleaved/batch.hpp"
#include "kernels/cpu/interleaved/middle.hpp"
#include "kernels/rounds/play.hpp"
#include "kernels/rules/blend.hpp"
#include "kernels/rules/job.hpp"
#include "kernels/rules/mixture.hpp"
#include "kernels/rules/observe.hpp"

namespace bregot::detail::BREGOT_TARGET {

template <class Real>
class InterleavedMixture {
  using Team = InterleavedTeam<Real>;
  using Scalar = Lanes<Real>;
  using Double = DoubleOf<Scalar>;

 public:
  using Job = MetaJob<Real>;
  static constexpr int scratch_slots = Job::scratch_slots;

  BREGOT_HOT InterleavedMixture(const Job& job, InterleavedBatch<Real>& batch, Arena& arena)
      : job_(job),
        batch_(batch),
        state_(lay_out(job, batch.team, arena)),
        mixture_(batch.team, job, state_) {
    rules::Inputs<Team>& inputs = mixture_.offered();
    inputs.value = batch.value;
    inputs.has_values = static_cast<bool>(job.values);
    inputs.wake = batch.team.scratch(Job::wake_slot);
    batch.played = batch.team.scratch(Job::played_slot);
    batch.losses = inputs.loss;
  }

  BREGOT_HOT void transfer(const Transfer& move) {
    const auto move_all = [&](const StateRows<Real> rows, Scalar* columns,
                              Index pitch) BREGOT_LAMBDA {
      for (Index k = 0; k < rows.count; ++k)
        move(rows.data + k * rows.pitch, rows.count * rows.pitch, rows.length, columns + k * pitch);
    };
    move_all(job_.base_rows(), state_.base_arrays, state_.pitch);
    move_all(job_.meta_rows(), state_.meta_arrays, state_.meta_pitch);
    move_all(job_.guard_rows(), state_.guard_arrays, state_.pitch);
    move(job_.origin, job_.learners, Team::column(state_.prior));
    move(Table<const Real>{job_.meta_prior}, job_.size, Team::column(state_.meta_prior));
    const Index doubles = 2 * (Index{job_.size} + 1);
    move(&job_.scalars->peak, doubles, doubles, &state_.scalars->peak);
    if (job_.guard_scalars) move(job_.guard_scalars, &GuardScalars::record, *state_.guard_scalars);
  }

  BREGOT_FN LaneSet play() {
    const Team& team = batch_.team;
    rules::Inputs<Team>& inputs = mixture_.offered();
    // Without values, any finite column will do for the base rules' forecasts.
    if (!job_.values) team.each([value = batch_.value](auto at) { at.set(value, 0); });
    inputs.sleepers = false;
    awake_ = {static_cast<Real>(job_.learners), 1};
    partly_awake_ = 0;
    LaneSet usual = job_.awake ? 0 : moderate();
    if (job_.awake || (job_.allow_missing && (batch_.live & ~usual) != 0)) usual = wake_up();
    batch_.wake = inputs.sleepers ? inputs.wake : nullptr;

    if (job_.learn && job_.schedule.lags()) find_slots();
    const rules::Choice<Scalar> choice =
        mixture_.choose(*this, awake_, batch_.running.rate, batch_.played);
    batch_.mixture = choice.last_issued;
    if (job_.size > 1) {
      batch_.mixture = team.template reduce<1>([offered = inputs, played = batch_.played](auto at) {
        return std::array{at(played) * offered.if_awake(at, at(offered.value))};
      })[0];
    }
    return usual & where(choice.skipped < 1 && is_finite(batch_.mixture));
  }

  BREGOT_HOT LaneSet observe(LaneSet usual) {
    const rules::Losses<Scalar> losses =
        rules::find_losses(batch_.team, mixture_.offered(), batch_.played, batch_.mixture,
                           awake_.count, batch_.loss, job_.forecasting);
    size_ = losses.size;
    batch_.mixture_loss = losses.mixture;
    batch_.paid = losses.paid;
    batch_.uniform_loss = losses.uniform;
    const Scalar most = larger(losses.most, select(partly_awake_ > 0, abs(losses.paid), 0));
    batch_.magnitude = fma(losses.mixture + losses.paid + losses.uniform, 0, most);
    return usual & batch_.fitting();
  }

  BREGOT_FN void learn(LaneSet usual) {
    each_lane(usual & where(partly_awake_ > 0), [&](Index lane) BREGOT_LAMBDA {
      if (job_.extended()) ++job_.budget_states[batch_.first + lane].partly_awake;
      if (job_.absences == nullptr) return;
      Absence* const absences = job_.absences + (batch_.first + lane) * job_.learners;
      for (Index i = 0; i < job_.learners; ++i)
        record_absence(absences[i], lane_of(batch_.wake[i], lane), lane_of(batch_.paid, lane));
    });
    mixture_.learn(*this, {batch_.loss, size_, job_.forecasting}, batch_.mixture,
                   batch_.running.rate);
  }

  // What `Mixture` needs.

  BREGOT_HOT Scalar* base_weights(int rule, Scalar* spare) const {
    move_rows(batch_.present, job_.weights_of(batch_.round, batch_.first, rule),
              job_.group_size * job_.base_weights.problem_stride, job_.learners, spare);
    return spare;
  }
  BREGOT_HOT void save(const Team& /*team*/, Scalar* column, const Ring<Real> ring) const {
    for (const Slots& slots : slots_in_use()) {
      if (slots.saved_to >= 0)
        move_rows(slots.lanes, ring.rows, slots.saved_to, batch_.first, ring.length, column);
    }
  }
  BREGOT_HOT Scalar* issued(const Ring<Real> ring, Scalar* spare) const {
    for (const Slots& slots : slots_in_use()) {
      const Transfer load{slots.lanes, batch_.first, true};
      load(&ring.rows.at(slots.issued_from, 0), ring.rows.problem_stride, ring.length, spare);
    }
    return spare;
  }
  [[nodiscard]] BREGOT_HOT GuardScalarsOf<Double> delayed(GuardScalarsOf<Double> scalars) const {
    const auto move = [&](LaneSet lanes, Index slot, bool loads) BREGOT_LAMBDA {
      const Index apart =
          job_.schedule.slots() * Index{sizeof(GuardScalars)} / Index{sizeof(double)};
      Transfer{lanes, batch_.first, loads}(&job_.guard_ring[slot].record, apart,
                                           sizeof scalars / sizeof(Double), &scalars.record);
    };
    for (const Slots& slots : slots_in_use()) {
      if (slots.saved_to >= 0) move(slots.lanes, slots.saved_to, false);
      move(slots.lanes, slots.issued_from, true);
    }
    return scalars;
  }
  [[nodiscard]] BREGOT_HOT Double learned() const { return batch_.learned; }
  [[nodiscard]] BREGOT_HOT TestOf<Double> starts_block() const {
    Double starts = 1;
    each_lane(job_.schedule.block > 1 ? batch_.live : 0, [&](Index lane) BREGOT_LAMBDA {
      lane_of(starts, lane) = job_.schedule.starts_block(batch_.rounds_of(lane)) ? 1 : 0;
    });
    return starts > 0;
  }

 private:
  /// Where in the rings the problems with one count of rounds are.
  struct Slots {
    LaneSet lanes;
    Index rounds;
    Index saved_to;
    Index issued_from;
  };

  static BREGOT_HOT rules::MixtureState<Scalar> lay_out(const Job& job, const Team& team,
                                                        Arena& arena) {
    return {.base_arrays = team.take_columns(arena, job.base_rows().count),
            .meta_arrays = arena.take<Scalar>(Index{Job::most_arrays} * job.size),
            .guard_arrays = team.take_columns(arena, job.guard_rows().count),
            .meta_scratch = arena.take<Scalar>(Index{Job::meta_slots} * job.size),
            .prior = job.origin ? team.take_columns(arena) : nullptr,
            .meta_prior = job.meta_prior ? arena.take<Scalar>(job.size) : nullptr,
            .pitch = team.pitch(),
            .meta_pitch = job.size,
            .scalars = arena.take<RuleScalarsOf<Double>>(job.size + 1),
            .scalar_stride = 1,
            .guard_scalars = job.guard_scalars ? arena.take<GuardScalarsOf<Double>>(1) : nullptr};
  }

  /// The problems in which no difference of two awake learners' values can overflow.
  [[nodiscard]] BREGOT_HOT LaneSet moderate() {
    const auto [size] = rules::reduce_inputs<1>(
        batch_.team, mixture_.offered(), [](auto at, const rules::Inputs<Team>& in) {
          return std::array{abs(in.if_awake(at, at(in.value)))};
        });
    return where(size < largest<Real> / 16);
  }

  /// Finds who is awake, and returns the problems whose round is usual.
  BREGOT_FN LaneSet wake_up() {
    rules::Inputs<Team>& inputs = mixture_.offered();
    if (job_.awake) batch_.read(job_.awake, job_.learners, inputs.wake);
    inputs.sleepers = true;
    const auto [bad, sleep] =
        batch_.team.template reduce<0>([offered = inputs, given = static_cast<bool>(job_.awake),
                                        missing = job_.allow_missing](auto at) {
          Scalar wake = given ? at(offered.wake) : Scalar(1);
          if (missing) wake = select(at(offered.value) >= -infinity<Real>, wake, 0);
          at.set(offered.wake, wake);
          return std::array{select(is_wakefulness(wake), 0, Scalar(1)), 1 - wake};
        });
    awake_ = rules::sum_awake(batch_.team, inputs);
    partly_awake_ = sleep;
    const Scalar allowed = inputs.confined ? awake_.prior : awake_.count;
    const LaneSet sound = moderate() & where(bad < 1 && allowed >= smallest<Real>);
    // Under a cap, the awake may all be too dear.
    return sound & where(sleep <= 0 || batch_.capped <= 0);
  }

  BREGOT_FN void find_slots() {
    counts_ = 0;
    each_lane(batch_.live, [&](Index lane) BREGOT_LAMBDA {
      const Index rounds = batch_.rounds_of(lane);
      Index k = 0;
      while (k < counts_ && slots_[k].rounds != rounds) ++k;
      if (k == counts_)
        slots_[counts_++] = {0, rounds, job_.schedule.saved_to(rounds),
                             job_.schedule.issued_from(rounds)};
      slots_[k].lanes |= only(lane);
    });
  }
  [[nodiscard]] BREGOT_HOT std::span<const Slots> slots_in_use() const {
    return {slots_.data(), static_cast<std::size_t>(counts_)};
  }

  const Job& job_;
  InterleavedBatch<Real>& batch_;
  rules::MixtureState<Scalar> state_;
  rules::Mixture<Team> mixture_;

  // Of the round at hand.
  rules::AwakeSums<Scalar> awake_{};
  Scalar partly_awake_ = 0;  // Positive if some learner is less than fully awake.
  Scalar size_ = 0;
  std::array<Slots, lane_count<Real>> slots_{};
  Index counts_ = 0;
};

}  // namespace bregot::detail::BREGOT_TARGET

#endif
