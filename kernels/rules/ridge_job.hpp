// What a back end needs to run a ridge regression for each of several penalties.
#pragma once

#include "kernels/common/jobs.hpp"

namespace bregot::detail {

/// The start of a problem's state.
struct RidgeScalars {
  double magnitude;  ///< As `RunningTotals::magnitude`.
  double unit;  ///< The root of what the penalties are multiplied by; 0 before the first round.
  double log_error;  ///< A running mean of the logarithm of the learners' root mean loss.
  double count;      ///< The rounds behind that mean.
};

/// A *factor* is the p rows of a triangular factor of the normal equations, each beside its right
/// side, and then the weights less the prior.
template <class R>
struct RidgeJob : RoundInputs<R> {
  using Real = R;
  static constexpr Index scalars = sizeof(RidgeScalars) / sizeof(double);

  Index problems = 0;
  Index learners = 0;
  int factors = 0;  ///< The first has no penalty.
  const double* penalties = nullptr;
  bool relative = false;  ///< They are in units of the learners' usual loss.
  double forget = 0;
  Table<const double> prior{};  ///< Absent: uniform.
  double* state = nullptr;      ///< For each problem, the scalars and then the factors.
  Table<Real> weights{};        ///< What each penalty of each problem brings to each round.

  [[nodiscard]] constexpr Index factor_size() const { return learners * (learners + 2); }
  [[nodiscard]] constexpr Index state_size() const { return scalars + factors * factor_size(); }
  [[nodiscard]] constexpr double* state_of(Index problem) const {
    return state + problem * state_size();
  }
};

}  // namespace bregot::detail
