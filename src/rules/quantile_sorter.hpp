#pragma once

#include <span>

#include "src/rules/engine.hpp"

namespace bregot::detail {

/// Gives an engine's problems their levels, sorts each distribution's forecasts, and scores them.
template <class Real>
class QuantileSorter {
 public:
  explicit QuantileSorter(const EngineSetup& setup);

  /// As `RoundInputs::levels`.
  [[nodiscard]] Table<const Real> levels() const { return {problem_levels_.data(), 0, 1, 1}; }
  /// Queues it for rounds whose forecasts are traced.
  void run(const Rounds<Real>& rounds);
  /// Adds its part to the accounts of the problems from `first` on.
  void complete(Index first, std::span<Account> accounts) const;
  void visit_state(StateVisitor& visitor) { visitor.rows("quantile_losses", losses_); }

 private:
  [[nodiscard]] double crps_of(const double* losses) const;

  std::vector<double> levels_;
  Buffer<Real> problem_levels_;
  Buffer<double> losses_;
  QuantileJob<Real> job_;
  std::unique_ptr<Runner<QuantileJob<Real>>> runner_;
};

}  // namespace bregot::detail
