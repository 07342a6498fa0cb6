// The learners that the problems of an interleaved batch draw.
#if defined(BREGOT_CPU_INTERLEAVED_DRAWS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_INTERLEAVED_DRAWS_HPP
#undef BREGOT_CPU_INTERLEAVED_DRAWS_HPP
#else
#define BREGOT_CPU_INTERLEAVED_DRAWS_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/search.hpp"
#include "kernels/cpu/interleaved/batch.hpp"
#include "kernels/cpu/row_team.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// Sets `draw` for these lanes. Where rounding could decide it, the general kernel's search does,
/// so a draw is the same whichever kernel plays the round.
template <class Real>
BREGOT_FN void draw_learners(InterleavedBatch<Real>& batch, LaneSet lanes,
                             const RowWorkspace<Real>& workspace) {
  using Scalar = Lanes<Real>;
  const RoundsJob<Real>& job = batch.job;
  const auto fraction_of = [&, seed = job.seed](Index lane) BREGOT_LAMBDA {
    return uniform(seed, job.first_id + batch.first + lane, batch.rounds_of(lane));
  };
  Scalar fractions = 0;
  each_lane(lanes, [&](Index lane) BREGOT_LAMBDA {
    lane_of(fractions, lane) = static_cast<Real>(fraction_of(lane));
  });
  Scalar left = fractions;
  Scalar passed = 0;
  Scalar nearest = 1;
  for (Index i = 0; i < job.learners; ++i) {
    left = left - batch.played[i];
    passed = passed + select(left >= 0, Scalar(1), 0);
    nearest = min(nearest, abs(left));
  }
  batch.draw = passed;

  const auto size = static_cast<Real>(job.learners);
  const auto certain =
      nearest > 8 * size * epsilon<Real> + abs(left + 1 - fractions) && passed < size;
  each_lane(lanes & ~where(certain), [&](Index lane) BREGOT_LAMBDA {
    CpuRowTeam<Real> team(job.learners, 1, workspace, {});
    Real* row = team.scratch(0);
    move_rows(only(lane), Row<Real>{row}, 0, job.learners, batch.played);
    const Index found = locate(team, fraction_of(lane), [=](auto at) { return at(row); });
    lane_of(batch.draw, lane) = static_cast<Real>(found);
  });
}

/// Fills `drawn` for these lanes, as `inspect_draw` does.
template <class Real>
BREGOT_FN void inspect_draws(InterleavedBatch<Real>& batch, LaneSet lanes) {
  const RoundsJob<Real>& job = batch.job;
  Drawn<Lanes<Real>>& drawn = batch.drawn;
  each_lane(lanes, [&](Index lane) BREGOT_LAMBDA {
    const auto learner = static_cast<Index>(lane_of(batch.draw, lane));
    lane_of(drawn.value, lane) = lane_of(batch.value[learner], lane);
    lane_of(drawn.weight, lane) = lane_of(batch.played[learner], lane);
    lane_of(drawn.cost, lane) = lane_of(batch.cost[learner], lane);
  });
  if (!job.values) batch.read(job.drawn, 1, &drawn.value);
  drawn.loss = job.forecasting ? batch.loss(drawn.value) : drawn.value;
}

/// As `remember_draw`.
template <class Real>
BREGOT_FN void remember_draws(InterleavedBatch<Real>& batch, LaneSet lanes) {
  const RoundsJob<Real>& job = batch.job;
  each_lane(lanes, [&](Index lane) BREGOT_LAMBDA {
    const auto learner = static_cast<Index>(lane_of(batch.draw, lane));
    job.draw_weights[(batch.first + lane) * job.learners + learner] =
        lane_of(batch.played[learner], lane);
  });
}

/// As `take_named` and `inspect_draw`. Returns the lanes whose learner can have been drawn.
template <class Real>
BREGOT_FN LaneSet take_named_draws(InterleavedBatch<Real>& batch, LaneSet lanes) {
  const RoundsJob<Real>& job = batch.job;
  LaneSet existing = 0;
  each_lane(lanes, [&](Index lane) BREGOT_LAMBDA {
    const Index learner = job.named.at(0, batch.first + lane);
    if (learner < 0 || learner >= job.learners) return;
    existing |= only(lane);
    lane_of(batch.draw, lane) = static_cast<Real>(learner);
  });
  inspect_draws(batch, existing);
  each_lane(existing, [&](Index lane) BREGOT_LAMBDA {
    const Index problem = batch.first + lane;
    const Real weight = job.draw_weights[problem * job.learners + job.named.at(0, problem)];
    if (weight > 0) lane_of(batch.drawn.weight, lane) = weight;
  });
  return existing & where(batch.drawn.weight > 0);
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
