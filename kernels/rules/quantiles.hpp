// Uncrosses the forecasts of a run of levels, and scores them.
#if defined(BREGOT_RULES_QUANTILES_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_RULES_QUANTILES_HPP
#undef BREGOT_RULES_QUANTILES_HPP
#else
#define BREGOT_RULES_QUANTILES_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/teams.hpp"
#include "kernels/rules/job.hpp"
#include "kernels/simplex/losses.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

/// By insertion, since quantiles seldom cross. A level without a forecast keeps its NaN.
template <class Real>
BREGOT_FN void sort_round(const QuantileJob<Real>& job, Index round, Index begin) {
  const auto forecast = [&](Index problem)
                            BREGOT_LAMBDA -> Real& { return job.forecasts.at(round, problem); };
  const auto present = [&](Index problem) BREGOT_LAMBDA {
    return round < job.rounds_of(problem) && is_finite(forecast(problem));
  };
  const Index end = begin + job.learners;
  for (Index next = begin + 1; next < end; ++next) {
    if (!present(next)) continue;
    const Real value = forecast(next);
    Index hole = next;
    for (Index below = next - 1; below >= begin; --below) {
      if (!present(below)) continue;
      if (forecast(below) <= value) break;
      forecast(hole) = forecast(below);
      hole = below;
    }
    forecast(hole) = value;
  }
}

/// The team shares out the rounds to sort, and then the levels to score.
template <ArrayTeam Team, class Real>
BREGOT_FN void sort_quantiles(Team& team, const QuantileJob<Real>& job, Share share) {
  for (Index distribution = share.first; distribution < share.end; distribution += share.step) {
    const Index begin = distribution * job.learners;
    team.indices(job.rounds, [&](Index round) { sort_round(job, round, begin); });
    if (!job.learn) continue;
    team.indices(job.learners, [&](Index level) {
      const Index problem = begin + level;
      const Index rounds = job.rounds_of(problem);
      double total = job.losses[problem];
      for (Index round = 0; round < rounds; ++round) {
        const Real forecast = job.forecasts.at(round, problem);
        const LossAt<Real> loss{LossKind::pinball, job.levels.at(0, problem),
                                job.targets.at(round, problem)};
        if (is_finite(forecast)) total += first(loss(Pack<Real>(forecast)));
      }
      job.losses[problem] = total;
    });
  }
}

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
