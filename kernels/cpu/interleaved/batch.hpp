// What every rule of an interleaved batch works with: its problems, their account, and the round at
// hand.
#if defined(BREGOT_CPU_INTERLEAVED_BATCH_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_INTERLEAVED_BATCH_HPP
#undef BREGOT_CPU_INTERLEAVED_BATCH_HPP
#else
#define BREGOT_CPU_INTERLEAVED_BATCH_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/cpu/interleaved/lanes.hpp"
#include "kernels/cpu/interleaved/team.hpp"
#include "kernels/cpu/interleaved/transpose.hpp"
#include "kernels/rounds/extras.hpp"
#include "kernels/rounds/state.hpp"
#include "kernels/simplex/losses.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// The doubles of `RunningTotals`, in its order.
template <class Double>
struct RunningLanes {
  Double mixture_loss, forecast_loss, uniform_loss, gap, rate, radius, variation, range_sum,
      range_max, magnitude, least, top, ratio;
};
static_assert(offsetof(RunningTotals, mixture_loss) + sizeof(RunningLanes<double>) ==
              sizeof(RunningTotals));

/// The same for `BudgetState`.
template <class Double>
struct BudgetLanes {
  Double grain, price, slack, spend_sum, spend_max, drawn_sum, drawn_max, drawn_loss;
};
static_assert(offsetof(BudgetState, grain) + sizeof(BudgetLanes<double>) ==
              offsetof(BudgetState, capped));

template <class Real>
struct InterleavedBatch {
  using Team = InterleavedTeam<Real>;
  using Scalar = Lanes<Real>;
  using Double = DoubleOf<Scalar>;

  BREGOT_HOT InterleavedBatch(const RoundsJob<Real>& rounds, int scratch_slots, Arena& arena)
      : job(rounds),
        team(job.learners, scratch_slots, arena),
        total{team.take_columns(arena), team.take_columns(arena)},
        mean{team.take_columns(arena), team.take_columns(arena)},
        cost(team.take_columns(arena)),
        value(team.take_columns(arena)) {}

  const RoundsJob<Real>& job;
  Team team;
  Index first = 0;      ///< The problem of lane 0.
  LaneSet present = 0;  ///< The lanes that have a problem.
  LaneSet live = 0;     ///< Those that take this round.
  Index round = 0;

  // The state that does not depend on the rule.
  RunningLanes<Double> running{};
  BudgetLanes<Double> budget{};
  Double learned = 0;
  Scalar capped = 0;                                    ///< 1 or 0.
  std::array<Index, lane_count<Real>> rounds_before{};  ///< Each problem's count, less `round`.
  Accumulator<Team> total;
  Accumulator<Team> mean;
  Scalar* cost;

  // The round's inputs.
  Scalar* value;
  LossAt<Scalar> loss{job.loss, job.level, 0};
  Scalar draw = 0;
  Drawn<Scalar> drawn{};

  // The rule's `play` sets these.
  Scalar* played = nullptr;
  Scalar* wake = nullptr;  ///< Null if everyone is awake.
  Scalar mixture = 0;

  // And its `observe` these, which are as in `Observation`. NaN in `magnitude` stands for any
  // number that is not finite.
  Scalar* losses = nullptr;
  Scalar mixture_loss = 0;
  Scalar paid = 0;
  Scalar uniform_loss = 0;
  Scalar magnitude = 0;

  /// The rounds that a problem had before this one.
  [[nodiscard]] BREGOT_HOT Index rounds_of(Index lane) const {
    return rounds_before[lane] + (job.learn ? round : 0);
  }

  /// The problems whose sums stay far from overflow with this round.
  [[nodiscard]] BREGOT_HOT LaneSet fitting() const {
    return where(running.magnitude + widened(magnitude) < double{largest<Real>} / 16);
  }

  /// This round's row of an input.
  BREGOT_HOT void read(const Table<const Real>& table, Index length, Scalar* to) const {
    if (job.fan == 1) return move_rows(present, table, round, first, length, to);
    each_lane(live, [&](Index lane) BREGOT_LAMBDA {
      move_rows(only(lane), table.row(round, job.source(first + lane)), 0, length, to);
    });
  }
  BREGOT_HOT void write(LaneSet lanes, const Table<Real>& table, Index length, Scalar* from) const {
    if (table) move_rows(lanes, table, round, first, length, from);
  }

  BREGOT_FN void transfer(const Transfer& move) {
    RunningTotals* const stored = job.running + first;
    each_lane(move.lanes, [&](Index lane) BREGOT_LAMBDA {
      if (move.loads) {
        rounds_before[lane] = stored[lane].rounds - round;
        lane_of(learned, lane) = static_cast<double>(stored[lane].learned());
        if (job.extended())
          lane_of(capped, lane) = static_cast<Real>(job.budget_states[first + lane].capped);
      } else {
        stored[lane].rounds = rounds_of(lane);
      }
    });
    move(job.running, &RunningTotals::mixture_loss, running);
    if (!job.learn) return;
    const Index size = job.learners;
    move(job.totals, size, total.value);
    move(job.total_errors, size, total.error);
    if (!job.extended()) return;
    move(job.budget_states, &BudgetState::grain, budget);
    move(job.costs, size, cost);
    move(job.means, size, mean.value);
    move(job.mean_errors, size, mean.error);
  }

  /// Adds the round to the account, as `Observation::charge` and `record_extras` do.
  BREGOT_FN void record() {
    const auto add = [](Double& sum, Scalar term) BREGOT_LAMBDA { sum = sum + widened(term); };
    add(running.mixture_loss, mixture_loss);
    add(running.forecast_loss, paid);
    add(running.uniform_loss, uniform_loss);
    add(running.magnitude, magnitude);
    team.each([sums = total, own = losses, awake = wake, asleep = paid](auto at) {
      sums.add(at, awake == nullptr ? at(own) : fma(at(awake), at(own), (1 - at(awake)) * asleep));
    });
    if (job.bandit || job.costs) add(budget.drawn_loss, drawn.loss);
    if (job.costs) {
      const auto [spend] =
          team.template reduce<1>([this](auto at) { return std::array{at(played) * at(cost)}; });
      add(budget.spend_sum, spend);
      budget.spend_max = larger(budget.spend_max, widened(spend));
      add(budget.drawn_sum, drawn.cost);
      budget.drawn_max = larger(budget.drawn_max, widened(drawn.cost));
    }
    if (job.means) {
      team.each([means = mean, weights = played, share = 1 / narrowed<Scalar>(learned + 1)](
                    auto at) { means.add(at, (at(weights) - at(means.value)) * share); });
    }
  }
};

}  // namespace bregot::detail::BREGOT_TARGET

#endif
