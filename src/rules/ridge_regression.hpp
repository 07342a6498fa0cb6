// Online ridge regression, on the host, for a list of penalties.
#pragma once

#include <span>

#include "src/rules/configuration.hpp"
#include "src/solvers/prior.hpp"

namespace bregot::detail {

/// Keeps the triangular factor of each penalty's normal equations and adds rows by rotations, which
/// stays accurate however alike the learners are. A round takes p² steps, or p³ with forgetting.
class RidgeRegression {
 public:
  RidgeRegression(Backend& backend, RidgeConfiguration configuration, Distribution prior,
                  Index problems);

  /// Writes the weights that each penalty brings to each of the rounds.
  template <class Real>
  void run(const RoundInputs<Real>& inputs, const Table<Real>& weights);

  /// For each problem: the `Scalar`s, a block without any penalty, and each penalty's block.
  [[nodiscard]] const Buffer<double>& state() const { return state_; }

 private:
  enum Scalar : std::uint8_t {
    magnitude,  ///< As `RunningTotals::magnitude`.
    unit,       ///< The root of what the penalties are multiplied by; 0 before the first round.
    log_error,  ///< A running mean of the logarithm of the learners' root mean loss.
    count,      ///< The rounds behind that mean.
    scalars
  };

  /// Fills `round_` and returns its largest loss, which is not finite for a round to skip.
  template <class Real>
  double read_round(const RoundInputs<Real>& inputs, Index round, Index problem);
  /// Whether the unit has moved.
  bool follow_unit(double* state) const;
  void learn(double* state, Index problem);
  /// Rotates `row_`, which is 0 before `first`, into a factor.
  void absorb(double* factor, Index first);
  void solve(double* factor) const;

  RidgeConfiguration configuration_;
  Distribution prior_;
  Index problems_;
  Index size_;
  Index block_;  // p rows of the factor beside the right side, and then the weights less the prior.
  Index stride_;
  Buffer<double> state_;
  std::vector<double> round_;  // The forecasts, and then the target.
  std::vector<double> row_;
};

}  // namespace bregot::detail
