#include "src/solvers/best_learner.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

namespace bregot::detail {

Index find_best_learner(const ChargedLosses& losses, const std::function<bool(Index)>& eligible) {
  const auto played = [&](Index i) { return losses.rounds - losses.absences[i].rounds; };
  const auto rank = [&](Index i) { return std::tuple(-played(i), losses.totals[i], i); };
  Index best = -1;
  std::vector<Index> sleepers;
  for (Index i = 0; i < std::ssize(losses.totals); ++i) {
    if (!eligible(i)) continue;
    if (best < 0 || rank(i) < rank(best)) best = i;
    if (losses.absences[i].rounds > 0 && played(i) > 0) sleepers.push_back(i);
  }

  const auto own = [&](Index i) { return losses.totals[i] - losses.absences[i].loss; };
  const auto excess = [&](Index i) { return losses.totals[i] - losses.stand_in_total; };
  const auto relative = [&](Index i) {
    return excess(i) / (std::abs(own(i)) + std::abs(own(i) - excess(i)));
  };
  // A few rounds may have been easy ones, or ones in which the stand-in was poor. Each of these
  // figures is flattered by one of the two, so such a learner must win on all.
  const auto beats = [&](Index i, Index longer) {
    if (excess(i) >= excess(longer) || excess(i) / played(i) >= excess(longer) / played(longer))
      return false;
    if (2 * played(i) >= played(longer)) return true;
    return own(i) / played(i) < own(longer) / played(longer) && relative(i) < relative(longer);
  };
  std::ranges::sort(sleepers, {}, rank);
  for (const Index i : sleepers) best = beats(i, best) ? i : best;
  return best;
}

}  // namespace bregot::detail
