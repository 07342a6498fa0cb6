// The transport rules' next weights. The rounds job has already played, observed and added up the
// losses, and has left the signal h − min h.
#if defined(BREGOT_TRANSPORT_RULES_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TRANSPORT_RULES_HPP
#undef BREGOT_TRANSPORT_RULES_HPP
#else
#define BREGOT_TRANSPORT_RULES_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/transport/budget.hpp"
#include "kernels/transport/columns.hpp"
#include "kernels/transport/exchange.hpp"
#include "kernels/transport/job.hpp"
#include "kernels/transport/product.hpp"
#include "kernels/transport/step.hpp"
#include "kernels/transport/sweep.hpp"
#include "kernels/transport/workspace_layout.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// One problem's state.
struct ProblemState {
  const double* prior;
  double* sums;     ///< H − min H
  double* weights;  ///< To play.
  double* logs;     ///< Of those, which keep their ratios where the weights underflow.
  double* atoms;    ///< ρ before smoothing.
  TransportState scalars;
  double rate;
  double gap;
  bool stalled = false;  ///< No price met the budget in this round.

  BREGOT_HOT explicit ProblemState(const Workspace& workspace)
      : prior(workspace.job.rule.prior.row(0, workspace.problem).data),
        sums(column(workspace, TransportRulePlan::sums)),
        weights(column(workspace, TransportRulePlan::weights)),
        logs(column(workspace, TransportRulePlan::logs)),
        atoms(column(workspace, TransportRulePlan::atoms)),
        scalars(workspace.job.rule.scalars[workspace.problem]),
        rate(workspace.job.rule.running[workspace.problem].rate),
        gap(workspace.job.rule.running[workspace.problem].gap) {}

 private:
  BREGOT_HOT static double* column(const Workspace& workspace, int k) {
    return workspace.job.rule.state +
           (workspace.problem * TransportRulePlan::columns + k) * workspace.cost.pitch;
  }
};

/// A round's signal, as the rules see it.
struct Signal {
  const double* values;
  double paid;   ///< ⟨weights, h⟩
  double range;  ///< max h, since min h is 0.
  double least;  ///< min (H + h), which is still to be subtracted from `sums`.
};

/// A gap found as a difference of logarithms, for an exponent of `speed` · h.
BREGOT_HOT double bounded_gap(double gap, double speed, double range) {
  // So slow a move is lost in the rounding, and Hoeffding's bound is the better answer.
  if (speed * range < 1e-6) return clamp(gap, 0.0, speed * range * range / 8);
  return clamp(gap, 0.0, range);
}

BREGOT_HOT double speed_in_use(const Workspace& workspace, const ProblemState& state) {
  return is_finite(state.rate) ? speed_of(workspace, state.rate) : 0;
}

/// Sets the weights from the logarithms `from`, plus `v` unless it is null.
BREGOT_APART void play_logs(Workspace& workspace, const ProblemState& state, const double* from,
                            const double* v) {
  double* logs = state.logs;
  double* weights = state.weights;
  const double sum = sum_of(workspace.team, workspace.targets(), [=](auto at) {
    at.set(logs, v != nullptr ? max(at(from) + at(v), nil) : at(from));
    at.set(weights, capped_exp(at(logs)));
    return at(weights);
  });
  // It is 1 but for the rounding of the exponents, which matters only if they are large.
  if (std::fabs(sum - 1) > 8 * epsilon<double>) {
    normalise_logs(workspace.team, workspace.targets(), logs, weights);
  }
}

/// Adds `raise` times the budget's costs to the sums, and returns the least that it then subtracts.
BREGOT_APART double add_price(Workspace& workspace, const ProblemState& state, double raise) {
  const double* costs = workspace.job.rule.costs.row(0, workspace.problem).data;
  double* sums = state.sums;
  const auto priced = [=](auto at) BREGOT_LAMBDA { return fma(at(costs), raise, at(sums)); };
  const double least =
      -max_of(workspace.team, workspace.targets(), [=](auto at) { return -priced(at); });
  workspace.team.each(workspace.targets(), [=](auto at) { at.set(sums, priced(at) - least); });
  return least;
}

/// `spread_prior` within the budget. The change of price goes into H, as for the other rules.
BREGOT_APART double spread_within_budget(Workspace& workspace, ProblemState& state,
                                         const Sources& sources, double range) {
  TransportState& scalars = state.scalars;
  double* logs = workspace.task_column(3);
  const double speed = speed_in_use(workspace, state);
  const PriceUpdate update = sweep_within_budget(
      workspace, {state.sums, speed, speed * scalars.price, speed * range, nullptr}, sources,
      scalars.give, logs);
  if (!update.met) {
    // The last weights are within the budget, so they stay.
    const Index round = workspace.job.rule.running[workspace.problem].rounds - 1;
    if (!state.stalled) note(workspace, round, {}, {.residual = infinity<double>});
    state.stalled = true;
    return scalars.potential;
  }
  play_logs(workspace, state, logs, nullptr);
  scalars.give = update.give;
  scalars.potential = update.potential;
  if (update.change == 0 || speed == 0) return update.potential;

  const double raise =
      clamp(update.change / speed, -scalars.price, largest<double> / 16 - scalars.price);
  const double least = add_price(workspace, state, raise);
  scalars.price = update.free ? 0 : scalars.price + raise;
  scalars.potential += speed * least;
  return update.potential;
}

/// Sweeps v = −λ H / α, and returns Σ π_j log u_j, which it also notes for the next round. With
/// `play`, also sets the weights, exp(v) d. `range` is that of the round's signal.
BREGOT_APART double spread_prior(Workspace& workspace, ProblemState& state, const Sources& sources,
                                 bool play, double range) {
  if (is_capped(workspace)) return spread_within_budget(workspace, state, sources, range);
  const double* sums = state.sums;
  double* v = workspace.task_column(1);
  double* log_u = workspace.task_column(2);
  const double speed = speed_in_use(workspace, state);
  workspace.team.each(workspace.targets(),
                      [=](auto at) { at.set(v, max(at(sums) * -speed, least_score)); });
  sweep(workspace, v, sources, log_u, play ? state.logs : nullptr);
  if (play) play_logs(workspace, state, state.logs, v);
  return state.scalars.potential = mean_of(workspace.team, workspace.targets(), state.prior, log_u);
}

BREGOT_APART void move_transport(Workspace& workspace, ProblemState& state, const Signal& signal) {
  const bool automatic = workspace.job.rule.automatic;
  const Sources sources = sources_of(workspace, state.prior);
  // At an infinite rate the rounds job has found the gap, which needs no kernel.
  if (is_finite(state.rate)) {
    const double speed = state.rate / workspace.alpha;
    const double before = state.scalars.potential;
    const double potential = spread_prior(workspace, state, sources, !automatic, signal.range);
    const double mixed = signal.least - (potential - before) / speed;
    state.gap += bounded_gap(signal.paid - mixed, speed, signal.range);
  }
  if (!automatic || state.gap == 0) return;
  state.rate = clamp(state.scalars.radius / state.gap, smallest<double>, largest<double>);
  spread_prior(workspace, state, sources, true, signal.range);
}

BREGOT_APART void move_tracking(Workspace& workspace, ProblemState& state, const Signal& signal) {
  TransportTeam& team = workspace.team;
  const Index size = workspace.targets();
  const double* logs = state.logs;
  const double* log_sums = workspace.cost.log_sums;
  const double rate = state.rate;
  double* v = workspace.task_column(1);
  team.each(size,
            [=](auto at) { at.set(v, at(logs) + max(at(signal.values) * -rate, least_score)); });
  const double log_sum = normalise_logs(team, size, v, state.weights);
  state.gap += bounded_gap(signal.paid + log_sum / rate, rate, signal.range);
  team.each(size, [=](auto at) { at.set(v, at(v) - at(log_sums)); });
  push(workspace, v, state.logs);
  normalise_logs(team, size, state.logs, state.weights);
}

BREGOT_APART void move_by_step(Workspace& workspace, ProblemState& state, const Signal& signal,
                               Index round) {
  const Index size = workspace.targets();
  TransportState& scalars = state.scalars;
  Outcome outcome;
  if (workspace.job.rule.kind == TransportRuleKind::proximal) {
    double* before = workspace.task_column(1);
    copy(workspace.team, size, state.atoms, before);
    const bool warm =
        scalars.learned > 0 || count_positive(workspace.team, size, before) <= few_sources;
    outcome = solve_step(workspace, {signal.values, 0, state.rate, before, state.atoms, warm});
    scalars.step_sum += outcome.value - state.rate * signal.least;
  } else {
    outcome = solve_step(
        workspace, {state.sums, 0, state.rate, state.prior, state.atoms, scalars.learned > 0});
  }
  note(workspace, round, {}, outcome);
  scalars.log_mass_sum += scalars.log_mass;
  scalars.log_mass = smooth(workspace, state.atoms, state.logs, state.weights);
}

/// Writes the weights where the rounds job plays them from, and the scalars back.
BREGOT_FN void publish(Workspace& workspace, const ProblemState& state) {
  write_out(workspace, state.weights, workspace.cost.targets, workspace.job.to_targets);
  if (!workspace.team.leads()) return;
  workspace.job.rule.scalars[workspace.problem] = state.scalars;
  workspace.job.rule.running[workspace.problem].rate = state.rate;
  workspace.job.rule.running[workspace.problem].gap = state.gap;
}

// With `Steps`, these serve the rules that take steps, and otherwise the other two.

template <bool Steps>
BREGOT_APART void start_rule(Workspace& workspace) {
  ProblemState state(workspace);
  const Index size = workspace.targets();
  if constexpr (Steps) {
    copy(workspace.team, size, state.prior, state.atoms);
    state.scalars.log_mass = smooth(workspace, state.atoms, state.logs, state.weights);
  } else if (workspace.job.rule.kind == TransportRuleKind::transport) {
    spread_prior(workspace, state, sources_of(workspace, state.prior), true, 0);
  } else {
    copy(workspace.team, size, state.prior, state.weights);
    take_logs(workspace.team, size, state.prior, state.logs);
  }
  publish(workspace, state);
}

template <bool Steps>
BREGOT_APART void move_rule(Workspace& workspace) {
  TransportTeam& team = workspace.team;
  ProblemState state(workspace);
  const RunningTotals& running = workspace.job.rule.running[workspace.problem];
  const Index learned = running.learned();
  if (learned == state.scalars.learned) return;

  const Index size = workspace.targets();
  double* h = workspace.task_column(0);
  double* sums = state.sums;
  const double* weights = state.weights;
  read_in(workspace, workspace.job.on_targets, workspace.cost.targets, 0, h);
  const auto [paid, high, low, lead] = team.reduce<1>(size, [=](auto at) {
    return std::array{at(weights) * at(h), at(h), -at(h), -(at(sums) + at(h))};
  });
  // Rounding can leave a sleeper's signal just below 0, or everyone's above it.
  const double least = -lead;
  const double floor = -low;
  team.each(size, [=](auto at) {
    at.set(sums, at(sums) + at(h) - least);
    if (floor != 0) at.set(h, at(h) - floor);
  });
  const Signal signal{h, paid - floor, high - floor, least - floor};
  if constexpr (Steps) {
    move_by_step(workspace, state, signal, running.rounds - 1);
  } else if (workspace.job.rule.kind == TransportRuleKind::transport) {
    move_transport(workspace, state, signal);
  } else {
    move_tracking(workspace, state, signal);
  }
  state.scalars.learned = learned;
  publish(workspace, state);
}

/// Fills `wake` with each learner's wakefulness. False if none is given and no value is missing.
BREGOT_APART bool read_wakefulness(Workspace& workspace, double* wake) {
  const TransportJob& job = workspace.job;
  if (job.extra) read_in(workspace, job.extra, workspace.cost.targets, 0, wake, job.fan);
  if (!job.round_values) return true;
  double* values = workspace.task_column(1);
  read_in(workspace, job.round_values, workspace.cost.targets, 0, values, job.fan);
  const bool given = static_cast<bool>(job.extra);
  const double missing = sum_of(workspace.team, workspace.targets(), [=](auto at) {
    const auto present = at(values) >= -infinity<double>;
    at.set(wake, select(present, given ? at(wake) : Lane(1), 0));
    return select(present, 0, Lane(1));
  });
  return given || missing > 0;
}

/// Measured from the largest among the awake, so that a float keeps their digits; and finite, so
/// that a learner whose weight is 0 for now is not ruled out for good.
template <bool Steps>
BREGOT_APART void show_logs(Workspace& workspace) {
  const ProblemState state(workspace);
  double* logs = state.logs;
  double* column = workspace.task_column(0);
  if (!read_wakefulness(workspace, column)) return;
  if (!Steps && is_capped(workspace) && needs_new_price(workspace, column)) {
    logs = workspace.task_column(3);
    const double speed = speed_in_use(workspace, state);
    const double price = speed * state.scalars.price;
    sweep_within_budget(workspace, {state.sums, speed, price, price, column},
                        sources_of(workspace, state.prior), state.scalars.give, logs);
  }
  const double top = max_of(workspace.team, workspace.targets(),
                            [=](auto at) { return select(at(column) > 0, at(logs), nil); });
  workspace.team.each(workspace.targets(),
                      [=](auto at) { at.set(column, min(max(at(logs) - top, -1e30), 0)); });
  write_out(workspace, column, workspace.cost.targets, workspace.job.to_targets);
}

/// Δ_T, which takes one more step: for λ H_T, from the prior.
BREGOT_APART void find_residual(Workspace& workspace) {
  const ProblemState state(workspace);
  Outcome outcome{.converged = true};
  if (state.scalars.learned > 0) {
    outcome = solve_step(workspace,
                         {state.sums, 0, state.rate, state.prior, workspace.task_column(1), false});
  }
  note(workspace, workspace.job.rule.running[workspace.problem].rounds - 1, {}, outcome);
  outcome.value = (state.scalars.step_sum - outcome.value) / state.rate;
  if (workspace.team.leads()) workspace.job.outcomes[workspace.problem] = outcome;
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
