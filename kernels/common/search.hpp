// Finding one learner in a row by reductions alone: for draws, and to name bad data.
#if defined(BREGOT_COMMON_SEARCH_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_COMMON_SEARCH_HPP
#undef BREGOT_COMMON_SEARCH_HPP
#else
#define BREGOT_COMMON_SEARCH_HPP
#endif

#include "kernels/common/prelude.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// The learner at which the running sum of `mass` passes the given fraction of its total.
/// Never one without mass, so fraction 0 finds the first that has any.
template <class Team, class Mass>
BREGOT_FN Index locate(Team& team, double fraction, Mass mass) {
  Index begin = 0;
  Index end = team.size();
  while (end - begin > 1) {
    const Index middle = begin + (end - begin) / 2;
    const auto [left, right] = team.template reduce<2>(begin, end, [=](auto at) {
      const auto inside = select(at.before(end) && !at.before(begin), mass(at), 0);
      return std::array{select(at.before(middle), inside, 0), select(at.before(middle), 0, inside)};
    });
    const double point = fraction * (static_cast<double>(left) + right);
    if (left > 0 && (point < left || right == 0)) {
      fraction = point / left;
      end = middle;
    } else {
      fraction = (point - left) / right;
      begin = middle;
    }
  }
  return begin;
}

/// One learner's value, for every member of the team.
template <class Team>
BREGOT_FN typename Team::Real pick(Team& team, typename Team::Column column, Index learner) {
  return team.template reduce<1>(learner, learner + 1, [=](auto at) {
    return std::array{select(at.before(learner + 1) && !at.before(learner), at(column), 0)};
  })[0];
}

/// Bad data, or with `Cause::none` its absence.
struct RoundStatus {
  Cause cause = Cause::none;
  Index learner = -1;
  double value = 0;
};

/// Finds the first learner for which `is_bad` holds. There must be one.
template <class Team, class Test>
BREGOT_FN RoundStatus find_invalid(Team& team, Cause cause, typename Team::Column column,
                                   Test is_bad) {
  using P = Pack<typename Team::Real>;
  const Index learner = locate(team, 0, [=](auto at) { return select(is_bad(at), P(1), 0); });
  return {cause, learner, pick(team, column, learner)};
}

/// Counts the bad data, and keeps its details if it is the problem's first.
template <class Team>
BREGOT_FN void report(Team& team, const StatusArrays& log, Index problem, Index round,
                      RoundStatus status) {
  if (!team.leads()) return;
  Status& kept = log.statuses[problem];
  if (kept.count == 0) {
    kept.problem = problem;
    kept.round = round;
    kept.learner = status.learner;
    kept.value = status.value;
    kept.cause = status.cause;
  }
  ++kept.count;
  Team::raise(log.raised);
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
