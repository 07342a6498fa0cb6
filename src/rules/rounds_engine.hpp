#pragma once

#include <optional>
#include <span>

#include "src/rules/budgets.hpp"
#include "src/rules/engine.hpp"
#include "src/solvers/best_learner.hpp"
#include "src/solvers/bounds.hpp"

namespace bregot::detail {

/// What the engines that run `run_round` share: its job, and the account that it keeps.
template <class Real>
class RoundsEngine : public RuleEngine<Real> {
 public:
  const Buffer<Real>& weights() override { return weights_; }
  [[nodiscard]] const Buffer<Real>& averaged_weights() const final { return budget_arrays_.means; }
  [[nodiscard]] const RunningTotals* running_totals() const final { return running_.data(); }
  std::vector<Account> accounts(Index first, Index problems) override;
  [[nodiscard]] std::vector<double> learner_losses(Index first, Index problems) const final;
  void visit_state(StateVisitor& visitor) override;
  /// Their account, in which they were charged what the mixture paid.
  void admit_learners(Backend& backend, const RuleEngine<Real>& before) override;

 protected:
  struct Options {
    /// The prior of the divergence's penalty. An engine that has no use for that keeps its own.
    std::span<const double> prior{};
    /// The rounds keep H and the weights, and follow an automatic rate.
    bool keeps_sums = false;
  };
  RoundsEngine(const EngineSetup& setup, const RuleConfiguration& configuration,
               const Options& own);

  // The theory behind the account. By default a rule has none.
  [[nodiscard]] virtual bool has_gap() const { return false; }
  [[nodiscard]] virtual std::optional<double> gap_bound(Index /*problem*/,
                                                        const RunningTotals& /*running*/) const {
    return {};
  }
  /// What the regret against one learner may exceed the gap by.
  [[nodiscard]] virtual std::optional<double> prior_penalty(
      Index /*problem*/, Index /*learner*/, const RunningTotals& /*running*/) const {
    return {};
  }

  [[nodiscard]] RoundsJob<Real> job_for(const Rounds<Real>& rounds) const {
    RoundsJob<Real> job = job_template_;
    static_cast<Rounds<Real>&>(job) = rounds;
    return job;
  }

  Penalty penalty_;
  Budgets budgets_;
  Buffer<Real> weights_;
  Buffer<Real> sums_;
  Buffer<Real> sum_errors_;
  Buffer<RunningTotals> running_;
  BudgetArrays<Real> budget_arrays_;
  RoundsJob<Real> job_template_;

 private:
  void start_running_totals(Backend& backend, const RuleConfiguration& configuration);
  void adopt(Backend& backend, const CustomMaths& custom);
  [[nodiscard]] Account account(Index problem, const RunningTotals& running,
                                const BudgetState& budget_state,
                                const ChargedLosses& charged) const;

  DeviceGeometry<Real> geometry_;
  Buffer<Real> totals_;
  Buffer<Real> total_errors_;
  Buffer<Absence> absences_;
  Buffer<std::byte> custom_parameters_;
};

}  // namespace bregot::detail
