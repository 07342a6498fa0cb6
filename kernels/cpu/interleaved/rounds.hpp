// The rounds of an interleaved batch, under any rule. A round that is not usual, such as one with
// bad data or numbers near overflow, goes to the general kernel. That choice depends only on the
// problem's own state and data, and lanes never mix, so its bits owe nothing to its neighbours.
//
// `Rule` works on the batch that it is made with. Only `learn` changes its state.
//   transfer(move)  moves its state
//   play()          returns the lanes whose round is usual
//   observe(usual)  returns those of them that still are
//   learn(usual)
#if defined(BREGOT_CPU_INTERLEAVED_ROUNDS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_INTERLEAVED_ROUNDS_HPP
#undef BREGOT_CPU_INTERLEAVED_ROUNDS_HPP
#else
#define BREGOT_CPU_INTERLEAVED_ROUNDS_HPP
#endif

#include "kernels/cpu/dispatch.hpp"
#include "kernels/cpu/interleaved/batch.hpp"
#include "kernels/cpu/interleaved/draws.hpp"

namespace bregot::detail::BREGOT_TARGET {

template <class Rule>
class InterleavedRounds {
  using Job = typename Rule::Job;
  using Real = typename Job::Real;

 public:
  BREGOT_HOT InterleavedRounds(const Job& job, Arena& arena, const RowWorkspace<Real>& workspace,
                               Kernel<Job> general)
      : batch_(job, Rule::scratch_slots, arena),
        rule_(job, batch_, arena),
        job_(job),
        workspace_(workspace),
        general_(general) {}

  /// Takes `count` problems from `first` on. With `more`, a whole batch follows.
  BREGOT_FN void run(Index first, Index count, bool more) {
    batch_.first = first;
    batch_.round = 0;
    batch_.present = leading(count);
    batch_.live = batch_.present & ~ended(batch_.present);
    load(batch_.live);
    if (job_.levels && batch_.live != 0) batch_.read(job_.levels, 1, &batch_.loss.level);
    while (batch_.live != 0) {
      look_ahead(more);
      // In a short call, the next batch's state comes in parts, behind this one's arithmetic.
      const bool expects = more && job_.learn && batch_.round + 1 == job_.rounds;
      if (expects)
        expect_next(Table<char>{reinterpret_cast<char*>(job_.running), 0, sizeof(RunningTotals)});
      const LaneSet played = play();
      if (expects) expect_next(job_.weights, job_.sums, job_.sum_errors);
      const LaneSet usual = job_.learn ? rule_.observe(with_good_target(played)) : played;
      const LaneSet unusual = batch_.live & ~usual;
      if (expects) expect_next(job_.totals, job_.total_errors);
      trace(usual);
      if (unusual != 0) hand_over(unusual, played);
      if (job_.learn && usual != 0) {
        batch_.record();
        rule_.learn(usual);
        batch_.learned = batch_.learned + 1;
      }
      ++batch_.round;
      const LaneSet finished = ended(batch_.live);
      batch_.live &= ~finished;
      store(finished & usual);
      if (job_.learn) load(batch_.live & unusual);
    }
  }

 private:
  /// Those of `lanes` that take no further round.
  [[nodiscard]] BREGOT_HOT LaneSet ended(LaneSet lanes) const {
    if (!job_.lengths) return batch_.round == job_.rounds ? lanes : 0;
    LaneSet found = 0;
    each_lane(lanes, [&](Index lane) BREGOT_LAMBDA {
      if (job_.rounds_of(batch_.first + lane) == batch_.round) found |= only(lane);
    });
    return found;
  }

  BREGOT_HOT void load(LaneSet lanes) {
    if (lanes != 0) transfer({lanes, batch_.first, true});
  }
  BREGOT_HOT void store(LaneSet lanes) {
    if (lanes != 0 && job_.learn) transfer({lanes, batch_.first, false});
  }
  __attribute__((noinline)) BREGOT_FN void transfer(const Transfer& move) {
    batch_.transfer(move);
    rule_.transfer(move);
  }

  /// A problem's rounds may lie too far apart for the processor to foresee them.
  BREGOT_HOT void look_ahead(bool more) const {
    const bool last = batch_.round + 1 == job_.rounds;
    if (job_.fan > 1 || !(last ? more : batch_.present == leading(lane_count<Real>))) return;
    const Index round = last ? 0 : std::min(batch_.round + 2, job_.rounds - 1);
    const Index first = batch_.first + (last ? lane_count<Real> : 0);
    const auto expect = [=](const auto& table, Index length) BREGOT_LAMBDA {
      if (table) expect_rows<Real>(table.row(round, first), table.problem_stride, length);
    };
    expect(job_.values, job_.learners);
    expect(job_.targets, 1);
    expect(job_.traced_forecasts, 1);
    expect(job_.traced_losses, 1);
    expect(job_.traced_weights, job_.learners);
  }

  template <class... Tables>
  BREGOT_HOT void expect_next(const Tables&... tables) const {
    constexpr Index count = lane_count<Real>;
    (prefetch<true>(tables.data, (batch_.first + count) * tables.problem_stride,
                    count * tables.problem_stride),
     ...);
  }

  /// Plays and draws, and returns the lanes whose round is usual so far.
  BREGOT_FN LaneSet play() {
    if (job_.values) batch_.read(job_.values, job_.learners, batch_.value);
    LaneSet usual = batch_.live & rule_.play();
    if (job_.learn && job_.targets) batch_.read(job_.targets, 1, &batch_.loss.y);
    const bool follows_draw = job_.learn && (job_.bandit || job_.costs);
    if (job_.bandit && job_.named) {
      usual = take_named_draws(batch_, usual);
    } else if (follows_draw || job_.traced_draws) {
      draw_learners(batch_, usual, workspace_);
      if (follows_draw) inspect_draws(batch_, usual);
      if (job_.bandit && !job_.learn) remember_draws(batch_, usual);
    }
    return usual;
  }

  [[nodiscard]] BREGOT_HOT LaneSet with_good_target(LaneSet lanes) {
    // Under the other losses, a bad target shows as a loss that is not finite.
    if (!job_.forecasting || job_.loss < LossKind::hinge) return lanes;
    LaneSet good = 0;
    each_lane(lanes, [&](Index lane) BREGOT_LAMBDA {
      const LossAt<Real> loss{job_.loss, 0, lane_of(batch_.loss.y, lane)};
      if (loss.status() == Cause::none) good |= only(lane);
    });
    return good;
  }

  BREGOT_HOT void trace(LaneSet lanes) {
    batch_.write(lanes, job_.traced_weights, job_.learners, batch_.played);
    batch_.write(lanes, job_.traced_forecasts, 1, &batch_.mixture);
    batch_.write(lanes, job_.traced_losses, 1, &batch_.mixture_loss);
    each_lane(job_.traced_draws ? lanes : 0, [&](Index lane) BREGOT_LAMBDA {
      job_.traced_draws.at(batch_.round, batch_.first + lane) =
          static_cast<Index>(lane_of(batch_.draw, lane));
    });
  }

  __attribute__((noinline)) BREGOT_FN void hand_over(LaneSet lanes, LaneSet played) {
    store(lanes);
    Job part = job_;
    part.skip(batch_.round);
    part.rounds = 1;
    each_lane(lanes, [&](Index lane) BREGOT_LAMBDA {
      general_(part, {batch_.first + lane, batch_.first + lane + 1, 1}, workspace_, {});
    });
    // A forecast must be the one that a call which only plays would give.
    each_lane(job_.traced_forecasts ? lanes & played : 0, [&](Index lane) BREGOT_LAMBDA {
      Real& forecast = job_.traced_forecasts.at(batch_.round, batch_.first + lane);
      if (!std::isnan(forecast)) forecast = lane_of(batch_.mixture, lane);
    });
  }

  InterleavedBatch<Real> batch_;
  Rule rule_;
  const Job& job_;
  RowWorkspace<Real> workspace_;
  Kernel<Job> general_;
};

}  // namespace bregot::detail::BREGOT_TARGET

#endif
