#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "src/core/checkpoint/state_visitor.hpp"
#include "src/rules/budgets.hpp"
#include "src/rules/settings.hpp"
#include "src/solvers/prior.hpp"
#include "src/solvers/transport/device_cost.hpp"

namespace bregot::detail {

/// What a transport rule adds to the rounds: the job that moves the weights, and its state.
template <class Real>
class TransportRule {
 public:
  /// Writes the first weights to those of `rounds`, and has it leave its signals here.
  TransportRule(Backend& backend, const TransportSettings& settings,
                const AggregatorOptions& options, const Budgets& budgets, RoundsJob<Real>& rounds);

  /// Runs the job's rounds one at a time, and moves the weights after each.
  void run(RoundsJob<Real> job, Runner<RoundsJob<Real>>& rounds);

  [[nodiscard]] bool has_gap() const { return !takes_steps(job_template_.rule.kind); }
  // As those of `Penalty`. The rules that take steps have neither.
  [[nodiscard]] std::optional<double> prior_penalty(Index problem, Index learner,
                                                    const RunningTotals& running) const;
  [[nodiscard]] std::optional<double> gap_bound(Index problem, const RunningTotals& running) const;

  /// Adds what the rules that take steps report, for the problems from `first`. Waits.
  void amend(Index first, std::span<Account> accounts, StatusArrays status_arrays);

  void visit_state(StateVisitor& visitor) const;

 private:
  void launch(Task task, Table<Real> output);
  [[nodiscard]] double mean_log_sum(Index row) const;
  void require_reachable(const Budgets& budgets) const;
  void place_costs(Backend& backend, const Budgets& budgets, const BudgetState* budget_states);

  Distribution prior_;
  DeviceCost cost_;
  TransportJob job_template_;
  std::vector<double> log_sums_;  // By place.
  std::vector<double> radii_;     // For each row of the prior.
  Buffer<double> placed_prior_;
  Buffer<double> placed_costs_;
  Buffer<double> state_;
  Buffer<TransportState> scalars_;
  Buffer<Outcome> residuals_;
  Buffer<Real> signals_;
  Buffer<Real> logs_;
  std::unique_ptr<Runner<TransportJob>> runner_;
};

}  // namespace bregot::detail
