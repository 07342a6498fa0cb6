#pragma once

#include <optional>
#include <vector>

#include "src/core/checkpoint/state_visitor.hpp"
#include "src/rules/budgets.hpp"
#include "src/rules/meta_engine.hpp"
#include "src/rules/quantile_engine.hpp"
#include "src/rules/settings.hpp"
#include "src/rules/transport_engine.hpp"
#include "src/solvers/bounds.hpp"

namespace bregot::detail {

/// What a rule keeps between rounds: flat arrays in the back end's memory.
template <class Real>
class RuleState {
 public:
  RuleState(Backend& backend, Index learners, const Settings& settings,
            const AggregatorOptions& options, StatusArrays status_arrays);

  /// A job for this state, without any round's data.
  [[nodiscard]] const RoundsJob<Real>& job_template() const { return job_template_; }
  /// A panel queues a job for them, so that its rounds need not.
  [[nodiscard]] const Buffer<Real>& weights();
  /// Whether a learner without prior weight never gets any.
  [[nodiscard]] bool confined() const { return !transport_ && !penalty_.allows(0); }

  [[nodiscard]] const Buffer<Real>& means() const { return budget_arrays_.means; }

  /// Queues a job made from `job_template`.
  void run(const RoundsJob<Real>& job);

  // These wait.
  void visit_state(StateVisitor& visitor);
  [[nodiscard]] std::vector<double> learner_losses(Index first, Index problems) const;
  [[nodiscard]] std::vector<Account> accounts(Index first, Index problems);

 private:
  void run_rule(const RoundsJob<Real>& job);
  void start_weights(Backend& backend);
  void start_running_totals(Backend& backend, const Settings& settings);
  void adopt(Backend& backend, const CustomMaths& custom);
  void start_within_budget();
  [[nodiscard]] Account account(Index problem, const RunningTotals& running,
                                const BudgetState& budget_state,
                                std::span<const double> losses) const;
  [[nodiscard]] std::optional<double> prior_penalty(Index problem, Index learner,
                                                    const RunningTotals& running,
                                                    const BudgetState& budget_state) const;

  Penalty penalty_;
  Budgets budgets_;
  DeviceGeometry<Real> geometry_;
  Buffer<Real> prior_scores_;
  Buffer<Real> weights_;
  Buffer<Real> sums_;
  Buffer<Real> sum_errors_;
  Buffer<Real> totals_;
  Buffer<Real> total_errors_;
  Buffer<RunningTotals> running_;
  BudgetArrays<Real> budget_arrays_;
  Buffer<std::byte> custom_parameters_;
  RoundsJob<Real> job_template_;
  std::optional<TransportRule<Real>> transport_;
  std::optional<Panel<Real>> panel_;
  std::optional<Quantiles<Real>> quantiles_;
  std::unique_ptr<Runner<RoundsJob<Real>>> runner_;
};

}  // namespace bregot::detail
