// Uncrosses the forecasts of a run of levels, and scores them.

namespace bregot::detail::BREGOT_TARGET::panel {

/// By insertion, since quantiles seldom cross. A level without a forecast keeps its NaN.
template <class Real>
BREGOT_FN void sort_round(const MetaJob<Real>& job, Index round, Index begin) {
  const auto forecast = [&](Index problem) BREGOT_LAMBDA -> Real& {
    return job.traced_forecasts.at(round, problem);
  };
  const auto present = [&](Index problem) BREGOT_LAMBDA {
    return round < job.rounds_of(problem) && is_finite(forecast(problem));
  };
  const Index end = begin + job.quantiles;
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
template <class Team, class Real>
BREGOT_FN void sort_quantiles(Team& team, const MetaJob<Real>& job, Index run, Index rank,
                              Index members) {
  const Index begin = run * job.quantiles;
  for (Index round = rank; round < job.rounds; round += members) sort_round(job, round, begin);
  if (!job.learn) return;
  team.sync();
  for (Index problem = begin + rank; problem < begin + job.quantiles; problem += members) {
    double total = job.quantile_losses[problem];
    const Index rounds = job.rounds_of(problem);
    for (Index round = 0; round < rounds; ++round) {
      const Real forecast = job.traced_forecasts.at(round, problem);
      const auto loss = BuiltInLosses{}(job, problem, job.targets.at(round, problem));
      if (is_finite(forecast)) total += first(loss(Pack<Real>(forecast)));
    }
    job.quantile_losses[problem] = total;
  }
}

}  // namespace bregot::detail::BREGOT_TARGET::panel
