#include "src/solvers/best_learner.hpp"

#include <algorithm>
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

  // Its own mean flatters a learner that played in easy rounds, and its excess one that played
  // while the stand-in was poor. So it must win on both against one that played more.
  const auto mean = [&](Index i) {
    return (losses.totals[i] - losses.absences[i].loss) / played(i);
  };
  const auto excess = [&](Index i) {
    return (losses.totals[i] - losses.stand_in_total) / played(i);
  };
  std::ranges::sort(sleepers, {}, rank);
  for (const Index i : sleepers) {
    if (mean(i) < mean(best) && excess(i) < excess(best)) best = i;
  }
  return best;
}

}  // namespace bregot::detail
