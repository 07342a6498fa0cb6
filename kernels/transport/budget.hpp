// The rule `transport` under a hard budget: a sweep for each price that the search tries.
#if defined(BREGOT_TRANSPORT_BUDGET_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TRANSPORT_BUDGET_HPP
#undef BREGOT_TRANSPORT_BUDGET_HPP
#else
#define BREGOT_TRANSPORT_BUDGET_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/simplex/price.hpp"
#include "kernels/transport/columns.hpp"
#include "kernels/transport/job.hpp"
#include "kernels/transport/product.hpp"
#include "kernels/transport/sweep.hpp"

namespace bregot::detail::BREGOT_TARGET {

BREGOT_HOT bool is_capped(const Workspace& workspace) {
  return workspace.job.rule.budget_states != nullptr &&
         workspace.job.rule.budget_states[workspace.problem].capped != 0;
}

/// Whether somebody sleeps, and the round can be played: the rounds job refuses it otherwise.
BREGOT_APART bool needs_new_price(Workspace& workspace, const double* wake) {
  const double* costs = workspace.job.rule.costs.row(0, workspace.problem).data;
  const auto [sleep, saving, bad] = workspace.team.reduce<0>(workspace.targets(), [=](auto at) {
    const Lane a = at(wake);
    return std::array{1 - a, select(a > 0, -at(costs), 0), select(a >= 0 && a <= 1, Lane(0), 1)};
  });
  return sleep > 0 && saving > 0 && bad == 0;
}

struct PricedSums {
  const double* sums;
  double speed;        ///< λ / α
  double price;        ///< What `speed` times `sums` already holds.
  double reach;        ///< How far that has moved since.
  const double* wake;  ///< Null if all are awake.
};

struct PriceUpdate {
  double change;     ///< Of the price.
  double potential;  ///< Σ π_j log u_j at the new one.
  double give;
  bool free;  ///< The price is now 0.
  bool met;   ///< The weights are within the budget.
};

/// The budget's costs, which count as far as a learner is awake.
struct AwakeCosts {
  const double* full;
  const double* wake;

  BREGOT_HOT AwakeCosts(const Workspace& workspace, const PricedSums& priced)
      : full(workspace.job.rule.costs.row(0, workspace.problem).data), wake(priced.wake) {}
  template <class At>
  BREGOT_HOT Lane operator()(At at) const {
    return wake != nullptr ? at(wake) * at(full) : at(full);
  }
};

/// Fills v for the search's next price, less its largest entry. Returns all that has been taken
/// from v, which was `removed` at the last price.
BREGOT_HOT double fill_priced_scores(Workspace& workspace, const PricedSums& priced,
                                     const PriceSearch<double>& search, double removed) {
  const AwakeCosts cost(workspace, priced);
  double* v = workspace.task_column(1);
  const bool bans = search.bans();
  const bool refines = search.refines() && !bans;
  const double change = bans ? 0 : (refines ? search.step() : search.total());
  const double top = max_of(workspace.team, workspace.targets(), [=](auto at) {
    Lane y = refines ? at(v)
                     : fma(at(cost.full) - cost(at), priced.price, at(priced.sums) * -priced.speed);
    y = min(max(fma(cost(at), -change, y), least_score / 4), -least_score / 4);
    if (priced.wake != nullptr) y = select(at(priced.wake) > 0, y, least_score);
    if (bans) y = select(cost(at) > 0, least_score, y);
    at.set(v, y);
    return y;
  });
  workspace.team.each(workspace.targets(), [=](auto at) { at.set(v, at(v) - top); });
  return (refines ? removed : 0) + top;
}

/// Turns log d into the weights' logarithms. Returns their mass, and their sums of the costs over
/// and under the budget, and of the squares of those.
BREGOT_HOT std::array<double, 5> sum_spending(Workspace& workspace, const PricedSums& priced,
                                              double* logs) {
  const AwakeCosts cost(workspace, priced);
  const double* v = workspace.task_column(1);
  return workspace.team.reduce<5>(workspace.targets(), [=](auto at) {
    at.set(logs, max(at(logs) + at(v), nil));
    const Lane weight = capped_exp(at(logs));
    const Lane dear = max(cost(at), 0);
    const Lane cheap = dear - cost(at);
    return std::array{weight, weight * dear, weight * cheap, weight * dear * dear,
                      weight * cheap * cheap};
  });
}

/// Leaves the logarithms of the weights in `logs`. The spending's slope would take a second sweep,
/// so the steps use that of plain softmax, times the `give` that the last step showed.
BREGOT_APART PriceUpdate sweep_within_budget(Workspace& workspace, const PricedSums priced,
                                             const Sources& sources, double give, double* logs) {
  PriceSearch<double> search(priced.price, priced.price, priced.reach,
                             workspace.job.rule.spend_tolerance,
                             workspace.job.rule.budget_states[workspace.problem].grain);
  // Sleepers may leave a source only dear targets. The rounds job then brings the weights within.
  const int most_passes = priced.wake != nullptr && workspace.cost.forbids ? 16 : 1000;
  bool met = false;
  double removed = 0;  // From every v.
  double last_excess = infinity<double>;
  double last_slope = 0;
  for (;;) {
    removed = fill_priced_scores(workspace, priced, search, removed);
    sweep(workspace, workspace.task_column(1), sources, workspace.task_column(2), logs);
    const auto [mass, over, under, up, down] = sum_spending(workspace, priced, logs);
    Spend spend{over, under};
    const double excess = spend.log_excess(search.tolerance());
    const double slope = up / over + down / under;
    const double fall = last_excess - excess;
    if (is_finite(fall) && std::fabs(fall) > 1024 * search.tolerance()) {
      give = clamp(2 * fall / (search.step() * (slope + last_slope)), 1e-6, 2.0);
    }
    last_excess = excess;
    last_slope = slope;
    spend.step = excess / (give * slope);
    // A source that reaches only learners far behind loses its logarithms' digits, and its mass.
    met = over <= under && std::fabs(mass - 1) < 0.5;
    if (search.passes() >= most_passes || search.accepts(spend)) break;
  }
  const double* log_u = workspace.task_column(2);
  return {search.total(),
          mean_of(workspace.team, workspace.targets(), sources.mass, log_u) + removed, give,
          search.at_floor(), met};
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
