// What a round does only on request: the totals of the draws, of spending and of
// sleep, and averaging.
#if defined(BREGOT_ROUNDS_EXTRAS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_ROUNDS_EXTRAS_HPP
#undef BREGOT_ROUNDS_EXTRAS_HPP
#else
#define BREGOT_ROUNDS_EXTRAS_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/prelude.hpp"
#include "kernels/rounds/play.hpp"
#include "kernels/rounds/state.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// The learner that was drawn.
template <class Scalar>
struct Drawn {
  Scalar value = 0;
  Scalar loss = 0;
  Scalar weight = 0;
  Scalar cost = 0;
};

template <class Team, class Real, class Loss>
BREGOT_FN Drawn<Real> inspect_draw(Team& team, const RoundsJob<Real>& job, Index round,
                                   Index problem, const Columns<Team>& columns, Index draw,
                                   const Loss loss) {
  const bool table = static_cast<bool>(job.values);
  const auto [value, weight, cost] = team.template reduce<3>(draw, draw + 1, [=](auto at) {
    const auto here = at.before(draw + 1) && !at.before(draw);
    const Pack<Real> none = 0;
    return std::array{table ? select(here, at(columns.value), 0) : none,
                      select(here, columns.played_weight(at), 0),
                      columns.costed ? select(here, at(columns.cost), 0) : none};
  });
  const Real x = table ? value : team.read(job.drawn.at(round, problem));
  return {x, job.forecasting ? first(loss(Pack<Real>(x))) : x, weight, cost};
}

/// Adds a round that will be learned from to the budget's state and to the mean of the weights.
template <class Team, class Real>
BREGOT_FN void record_extras(Team& team, const Columns<Team>& columns, const RunningTotals& running,
                             const Play<Real>& play, const Drawn<Real> drawn,
                             BudgetState& budget_state) {
  budget_state.drawn_loss += drawn.loss;
  if (play.partly_awake) ++budget_state.partly_awake;
  if (columns.costed) {
    const auto [spend] = team.template reduce<1>(
        [=](auto at) { return std::array{columns.played_weight(at) * at(columns.cost)}; });
    budget_state.spend_sum += spend;
    budget_state.spend_max = larger<double>(budget_state.spend_max, spend);
    budget_state.drawn_sum += drawn.cost;
    budget_state.drawn_max = larger<double>(budget_state.drawn_max, drawn.cost);
  }
  if (columns.averaged) {
    const Real share = 1 / static_cast<Real>(running.learned() + 1);
    team.each([=](auto at) {
      columns.mean.add(at, (columns.played_weight(at) - at(columns.mean.value)) * share);
    });
  }
}

BREGOT_HOT void record_absence(Absence& absence, double wake, double paid) {
  absence.rounds += 1 - wake;
  absence.loss += (1 - wake) * paid;
}

/// Adds a round in which some learners slept, and were charged `paid`.
template <class Team, class Real>
BREGOT_FN void record_absences(Team& team, const Columns<Team>& columns, Absence* absences,
                               Real paid) {
  team.each_learner(columns.wake, [=](Index learner, Real wake) BREGOT_LAMBDA {
    if (Team::minds_branches || wake != 1) record_absence(absences[learner], wake, paid);
  });
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
