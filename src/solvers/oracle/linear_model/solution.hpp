#pragma once

#include "src/solvers/oracle/linear_model/vectors.hpp"

namespace bregot::hindsight {

// Gaps, as shares of the loss: to stop at once, and to settle for if rounding allows no better.
inline constexpr double sought_gap = 1e-10;
inline constexpr double accepted_gap = 1e-7;

/// The model with the least total loss that a search met.
struct Solution {
  Vector model;
  double loss = 0;
  double gap = 0;          ///< How far above the least loss `loss` may be.
  bool converged = false;  ///< Otherwise `loss` is only an upper bound.
  bool cut_short = false;  ///< By the limit on the work.

  void rescale(double model_factor, double loss_factor) {
    for (double& entry : model) entry *= model_factor;
    loss *= loss_factor;
    gap *= loss_factor;
  }
};

}  // namespace bregot::hindsight
