#pragma once

#include <optional>

#include "src/rules/calibrator.hpp"
#include "src/rules/coupled_draws.hpp"
#include "src/rules/quantile_sorter.hpp"

namespace bregot::detail {

/// A rule's engine, and what follows it if the options ask: coupled draws, the calibration of its
/// forecasts, and then the sorting of quantiles.
template <class Real>
class Pipeline {
 public:
  Pipeline(const EngineSetup& setup, const RuleConfiguration& configuration);

  /// For the weights and the learners, which the later stages leave as they are.
  [[nodiscard]] RuleEngine<Real>& engine() const { return *engine_; }

  // As those of `RuleEngine`, but that coupled draws wait.
  void run(const Rounds<Real>& rounds, const CalibrationTables<Real>& tables = {});
  [[nodiscard]] std::vector<Account> accounts(Index first, Index problems);
  void visit_state(StateVisitor& visitor);

 private:
  void run_engine(const Rounds<Real>& rounds);

  std::unique_ptr<RuleEngine<Real>> engine_;
  std::optional<CoupledDraws<Real>> draws_;
  std::optional<Calibrator<Real>> calibrator_;
  std::optional<QuantileSorter<Real>> sorter_;
  Index problems_;
  Index tile_ = 0;          // The rounds that pass through the stages at a time.
  Buffer<Real> forecasts_;  // Theirs, for a caller that traces none.
};

}  // namespace bregot::detail
