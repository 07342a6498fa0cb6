// What a round does only on request: bandit feedback, the totals of spending, and averaging.
#if defined(BREGOT_ROUNDS_EXTRAS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_ROUNDS_EXTRAS_HPP
#undef BREGOT_ROUNDS_EXTRAS_HPP
#else
#define BREGOT_ROUNDS_EXTRAS_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/prelude.hpp"
#include "kernels/rounds/observe.hpp"
#include "kernels/rounds/play.hpp"
#include "kernels/rounds/state.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// The learner that was drawn.
template <class Real>
struct Drawn {
  Real value = 0;
  Real loss = 0;
  Real weight = 0;
  Real cost = 0;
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

/// `observe_all` for a bandit: h is the drawn learner's loss over its weight, and 0 for the rest.
/// The account has the true losses where a table gives them, and otherwise h.
template <class Team, class Real, class Loss>
BREGOT_FN Observation<Real> observe_draw(Team& team, const RoundsJob<Real>& job,
                                         const Columns<Team>& columns, const RunningTotals& running,
                                         const Play<Real>& play, const Drawn<Real> drawn,
                                         const Loss loss) {
  if (!is_finite(drawn.value)) return {.status = {Cause::value, play.draw, drawn.value}};
  const bool table = static_cast<bool>(job.values);
  const bool forecasting = job.forecasting;
  const Index draw = play.draw;
  const Real estimate = drawn.loss / drawn.weight;
  const Real even = 1 / play.awake;
  const auto [mixture, uniform, size] = team.template reduce<2>([=](auto at) BREGOT_LAMBDA {
    const auto signal = select(at.before(draw + 1) && !at.before(draw), Pack<Real>(estimate), 0);
    auto paid = table ? columns.if_awake(at, at(columns.value), drawn.value) : signal;
    if (table && forecasting) paid = loss(paid);
    at.set(columns.loss, paid);
    at.set(columns.signal, signal);
    return std::array{columns.played_weight(at) * paid, columns.by_wakefulness(at, paid, 0) * even,
                      abs(paid)};
  });
  Observation<Real> seen{.mixture_loss = table ? mixture : drawn.loss,
                         .uniform_loss = uniform,
                         .sleeper_signal = drawn.loss,
                         .low = estimate < 0 ? estimate : 0,
                         .range = std::fabs(estimate),
                         .magnitude = larger(std::fabs(estimate), size)};
  seen.paid = seen.mixture_loss;
  seen.check(running, mixture + estimate);
  if (seen.status.cause == Cause::overflow && !table)
    seen.status = {Cause::overflow, draw, drawn.value};
  return seen;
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

}  // namespace bregot::detail::BREGOT_TARGET

#endif
