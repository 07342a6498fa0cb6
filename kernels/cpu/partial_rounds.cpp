// The parts of a round, compiled for each instruction set. They follow kernels/rounds/learn.hpp
// operation by operation, and tests/backends/cpu/time_parallel_test.cpp holds the two together.

#include "kernels/cpu/partial_rounds.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/partial_rounds.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/target.hpp"

HWY_BEFORE_NAMESPACE();

namespace bregot::detail::BREGOT_TARGET {

template <class Real>
class PartialRound {
 public:
  using Job = RoundsJob<Real>;

  BREGOT_HOT PartialRound(const Job& job, const RowWorkspace<Real>& workspace)
      : job_(job),
        running_(*job.running),
        team_(job.learners, Job::scratch_slots, workspace, {}),
        columns_(load_state<true, false>(team_, job, 0)) {
    columns_.score = team_.scratch(Job::score_slot);
    columns_.signal = team_.scratch(Job::signal_slot);
  }

  /// Has the passes fetch that round's values, if the job has them.
  BREGOT_HOT void expect(Index round) {
    if (round < job_.rounds) team_.expect(job_.values.row(round, 0), {});
  }

  BREGOT_HOT void add_losses(Index round) {
    const Observation<Real> seen = observe(round);
    add<true>(seen.low);
    measure(team_, job_.geometry, columns_, running_, seen.range);
  }

  BREGOT_HOT void set_weights() {
    if (running_.rate == infinity<double>) return;
    const Real factor = solve().root.factor;
    team_.each(unrolled([factor, score = columns_.score, weight = columns_.weight](auto at) {
      at.set(weight, at(score) * factor);
    }));
  }

  BREGOT_HOT RateUpdate find_rate(Index round) {
    const Observation<Real> seen = observe(round);
    add<false>(seen.low);
    const double gap = find_gap(seen);
    running_.gap += gap;
    if (gap != 0) {
      const Real played_rate = rate_in_use<Real>(running_);
      running_.rate = clamp<double>(running_.radius / running_.gap, smallest<Real>, largest<Real>);
      if (rate_in_use<Real>(running_) != played_rate) set_weights();
    }
    return {running_.gap, running_.rate};
  }

 private:
  using Team = CpuRowTeam<Real>;

  /// Fills `loss`, and finds its extremes.
  BREGOT_HOT Observation<Real> observe(Index round) {
    Real* const values = team_.load(job_.values.row(round, 0), Job::value_slot);
    expect(round + 1);
    Real* const losses = job_.forecasting ? team_.scratch(Job::value_slot) : values;
    if (job_.forecasting) {
      const auto loss = BuiltInLosses{}(job_, 0, job_.targets ? job_.targets.at(round, 0) : 0);
      team_.each([=](auto at) { at.set(losses, loss(at(values))); });
    }
    columns_.loss = losses;
    const auto [high, minus_low] = team_.template reduce<0>(
        unrolled([=](auto at) { return std::array{at(losses), -at(losses)}; }));
    return {.low = -minus_low,
            .range = high + minus_low,
            .rounding = 4 * epsilon<Real> * std::fabs(minus_low)};
  }

  /// Adds the round to H, and either to L or to `signal`, which the gap needs.
  template <bool Totals>
  BREGOT_HOT void add(Real low) {
    const auto least = static_cast<Real>(running_.least);
    running_.least = -team_.template reduce<0>([low, least, columns = columns_](auto at) {
      const auto loss = at(columns.loss);
      if constexpr (Totals) {
        at.fetch_input();
        columns.total.add(at, loss);
      } else {
        at.set(columns.signal, loss - low);
      }
      return std::array{-columns.sum.add(at, (loss - low) - least)};
    })[0];
  }

  /// `solve_update` in one pass.
  BREGOT_HOT Solution<Team> solve() {
    const Real rate = rate_in_use<Real>(running_);
    const auto least = static_cast<Real>(running_.least);
    Real* const score = columns_.score;
    const auto [mass] =
        team_.template reduce<1>(unrolled([rate, least, score, sum = columns_.sum.value](auto at) {
          at.fetch_input();
          const auto term = exp(fma(least - at(sum), rate, Real(0)));
          at.set(score, term);
          return std::array{term};
        }));
    running_.top = 0;
    running_.ratio = 1 / mass;
    return {{score, score, nullptr, false, 0}, {1 / mass, 1 / mass}};
  }

  BREGOT_HOT double find_gap(const Observation<Real>& seen) {
    if (running_.rate == infinity<double>) {
      return first_gap(team_, columns_, NoBudgetState{}, static_cast<Real>(running_.least),
                       seen.rounding);
    }
    const Move<Team> update{static_cast<Real>(running_.ratio), static_cast<Real>(running_.top),
                            seen.range, solve()};
    const double gap = step(team_, Entropy<Real>(job_.geometry), job_, columns_, running_, update);
    return is_finite(gap) ? clamp<double>(gap, 0, seen.range) : seen.range;
  }

  const Job& job_;
  RunningTotals& running_;
  Team team_;
  Columns<Team> columns_;
};

template <class Real>
void add_losses(const RoundsJob<Real>& job, const RowWorkspace<Real>& workspace) {
  PartialRound<Real> part(job, workspace);
  for (Index round = 0; round < job.rounds; ++round) part.add_losses(round);
}

template <class Real>
void set_weights(const RoundsJob<Real>& job, const RowWorkspace<Real>& workspace) {
  PartialRound<Real> part(job, workspace);
  part.expect(1);
  part.set_weights();
}

template <class Real>
void find_rates(const RoundsJob<Real>& job, const RowWorkspace<Real>& workspace,
                RateUpdate* updates) {
  PartialRound<Real> part(job, workspace);
  for (Index round = 0; round < job.rounds; ++round) updates[round] = part.find_rate(round);
}

}  // namespace bregot::detail::BREGOT_TARGET

HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bregot::detail {

template <class Real>
PartialRounds<Real> partial_rounds(const InstructionSet& set) {
  using Parts = PartialRounds<Real>;
  const std::array<decltype(Parts::add_losses), 3> add{BREGOT_VERSIONS(add_losses<Real>)};
  const std::array<decltype(Parts::set_weights), 3> weigh{BREGOT_VERSIONS(set_weights<Real>)};
  const std::array<decltype(Parts::find_rates), 3> find{BREGOT_VERSIONS(find_rates<Real>)};
  return {add.at(set.index), weigh.at(set.index), find.at(set.index)};
}

template PartialRounds<float> partial_rounds(const InstructionSet&);
template PartialRounds<double> partial_rounds(const InstructionSet&);

}  // namespace bregot::detail
#endif
