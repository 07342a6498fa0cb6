#pragma once

namespace bregot::command {

/// The least total loss that a search over fixed models met.
struct BestLoss {
  double loss = 0;
  bool converged = false;  ///< Otherwise `loss` is only an upper bound.
  bool cut_short = false;  ///< By the limit on the work.
};

}  // namespace bregot::command
