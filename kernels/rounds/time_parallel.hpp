// Which replays the back ends compute parallel in time.
//
// Under `kl` on losses, a round depends on the earlier ones only through the sums H and its rate.
// H does not depend on the weights, so it can be found ahead of them.
#pragma once

#include <tuple>

#include "kernels/common/jobs.hpp"

namespace bregot::detail {

/// A larger batch keeps the threads busy as it is.
inline constexpr Index most_time_parallel_problems = 16;

/// A GPU takes a call with fewer rounds than this for each problem in order. Such calls give the
/// same bits however the rounds are cut.
inline constexpr Index fewest_time_parallel_rounds = 512;

/// Whether a job, or the template of jobs to come, is of that kind. A base rule, which keeps no
/// `absences`, is left out: its rounds come a short tile at a time.
template <class Real>
constexpr bool can_be_time_parallel(const RoundsJob<Real>& job) {
  return job.geometry.form == Form::entropy && job.plain() && !job.extended() && !job.gradient &&
         !job.signals && job.absences != nullptr && job.problems <= most_time_parallel_problems;
}

/// Calls `visit(table)` for each table of such a job that has an entry for each round.
template <class Real, class Visit>
constexpr void for_round_tables(RoundsJob<Real>& job, Visit visit) {
  std::apply([&](auto&... tables) { ((tables ? visit(tables) : void()), ...); },
             std::tie(job.values, job.targets, job.traced_losses, job.traced_forecasts,
                      job.traced_draws, job.traced_weights));
}

/// The job for one problem's rounds alone, on another state. A missing value counts as bad data in
/// it, since what a sleeper is charged depends on the weights.
template <class Real>
constexpr RoundsJob<Real> single_problem(RoundsJob<Real> job, Index problem,
                                         const RuleState<Real>& state, StatusArrays statuses) {
  for_round_tables(job, [=](auto& table) { table.data = &table.at(0, problem); });
  if (job.levels) job.levels = {&job.levels.at(0, problem)};
  static_cast<RuleState<Real>&>(job) = state;
  job.status_arrays = statuses;
  job.problems = 1;
  job.first_id += problem;
  job.first_round = 0;
  job.lengths = {};
  job.allow_missing = false;
  return job;
}

}  // namespace bregot::detail
