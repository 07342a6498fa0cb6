// The centre and the spread of each round's forecasts.
#if defined(BREGOT_CALIBRATION_SUMMARISE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CALIBRATION_SUMMARISE_HPP
#undef BREGOT_CALIBRATION_SUMMARISE_HPP
#else
#define BREGOT_CALIBRATION_SUMMARISE_HPP
#endif

#include "kernels/calibration/job.hpp"
#include "kernels/common/elementary.hpp"
#include "kernels/common/teams.hpp"
#include "kernels/rules/order_statistics.hpp"

namespace bregot::detail::BREGOT_TARGET::summary {

/// Up to so many learners, comparing all pairs takes less time than a search.
inline constexpr Index most_ranked = 48;

/// The forecasts that count. The others have the value infinity, and no mass.
template <class Team>
struct Counted {
  typename Team::Column value;
  typename Team::Column mass;
  typename Team::Real count;
};

template <class Team, class Real = typename Team::Real>
BREGOT_FN Real median_of(Team& team, const Counted<Team> row) {
  if (team.size() > most_ranked) {
    rules::Inputs<Team> inputs{};
    inputs.value = row.value;
    inputs.wake = row.mass;
    inputs.has_values = inputs.sleepers = true;
    return rules::find_middle(team, inputs, rules::find_extent(team, inputs), true).middle();
  }
  team.sync();
  const auto [low, high] = team.template reduce<0>([=, size = team.size()](auto at) {
    const Pack<Real> own = at(row.value);
    Pack<Real> below = 0;
    for (Index i = 0; i < size; ++i) {
      below = below + select(own > Team::element(row.value, i), Pack<Real>(1), 0);
    }
    return std::array{select(2 * below < row.count, own, -infinity<Real>),
                      select(2 * below <= row.count, own, -infinity<Real>)};
  });
  team.sync();
  return low / 2 + high / 2;
}

template <class Team, class Real>
BREGOT_FN Counted<Team> count_forecasts(Team& team, const SummaryJob<Real>& job, Index round,
                                        Index problem) {
  using Job = SummaryJob<Real>;
  const bool sleepers = static_cast<bool>(job.inputs.awake);
  const bool has_prior = static_cast<bool>(job.prior);
  const auto given = team.load(job.inputs.values.row(round, problem), Job::value_slot);
  const auto wake =
      sleepers ? team.load(job.inputs.awake.row(round, problem), Job::mass_slot) : given;
  const auto prior = has_prior ? team.load(job.prior.row(0, problem), Job::spare_slot) : given;
  Counted<Team> row{team.scratch(Job::value_slot), team.scratch(Job::mass_slot), 0};
  row.count = team.template reduce<1>([=](auto at) {
    const Pack<Real> value = at(given);
    auto counts = abs(value) < infinity<Real>;
    if (sleepers) counts = counts && at(wake) > 0;
    if (has_prior) counts = counts && at(prior) > 0;
    const auto mass = select(counts, Pack<Real>(1), 0);
    at.set(row.value, select(counts, value, infinity<Real>));
    at.set(row.mass, mass);
    return std::array{mass};
  })[0];
  return row;
}

/// Whether every learner that counts at `problem` forecasts the same for `other`.
template <class Team, class Real>
BREGOT_FN bool is_repeated(Team& team, const SummaryJob<Real>& job, const Counted<Team> row,
                           Index round, Index other) {
  if (job.inputs.values.problem_stride == 0) return true;
  const auto again = team.load(job.inputs.values.row(round, other), SummaryJob<Real>::spare_slot);
  return team.template reduce<0>([=](auto at) {
    const auto same = at(row.value) <= at(again) && at(row.value) >= at(again);
    return std::array{select(same, 0, at(row.mass))};
  })[0] <= 0;
}

template <class P>
BREGOT_HOT P distance(P value, std::type_identity_t<P> centre) {
  return min(abs(value - centre), largest<decltype(first(value))>);
}

/// All that does not take the learners' forecasts.
template <class Real>
BREGOT_HOT RoundSummary summarise_mixtures(const SummaryJob<Real>& job, Index round, Index first) {
  const auto mixture = [&](Index level) BREGOT_LAMBDA -> double {
    const bool played = round < job.inputs.rounds_of(first + level);
    return played ? job.mixtures.at(round, first + level) : not_a_number<Real>;
  };
  RoundSummary found{mixture(0), 0, 0, job.levels == 0};
  if (job.levels > 0) {
    found.centre = (1 - job.middle.share_above) * mixture(job.middle.below) +
                   job.middle.share_above * mixture(job.middle.above);
    found.width = std::fabs(mixture(job.levels - 1) - mixture(0));
  }
  if (is_finite(found.centre) && is_finite(found.width)) return found;
  return {not_a_number<double>, 0, 0, false};
}

template <class Team, class Real>
BREGOT_FN RoundSummary summarise_round(Team& team, const SummaryJob<Real>& job, Index round,
                                       Index first) {
  RoundSummary found = summarise_mixtures(job, round, first);
  if (!is_finite(found.centre)) return found;
  const Counted<Team> row = count_forecasts(team, job, round, first);
  // With one level there is no telling, and its learners are taken to forecast that quantile.
  if (job.levels > 1) found.is_point = is_repeated(team, job, row, round, first + job.levels - 1);
  if (!found.is_point || row.count == 0) return found;
  const Real median = median_of(team, row);
  const bool is_pair = row.count == 2;
  const Real from = is_pair ? static_cast<Real>(found.centre) : median;
  if (job.levels == 0) found.centre = median;
  if (!job.finds_spread) return found;
  team.each([=](auto at) {
    at.set(row.value, select(at(row.mass) > 0, distance(at(row.value), from), infinity<Real>));
  });
  const auto negated = [=](auto at) { return std::array{0 - at(row.value)}; };
  found.spread = is_pair ? 0 - team.template reduce<0>(negated)[0] : median_of(team, row);
  return found;
}

template <RowTeamInMemory Team, class Real>
BREGOT_FN void run(Team& team, const SummaryJob<Real>& job, Share share) {
  for (Index item = share.first; item < share.end; item += share.step) {
    const RoundSummary found = summarise_round(team, job, item / job.summaries_in_round,
                                               job.first_problem(item % job.summaries_in_round));
    if (team.leads()) job.summaries[item] = found;
  }
}

}  // namespace bregot::detail::BREGOT_TARGET::summary

#endif
