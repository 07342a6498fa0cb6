#pragma once

#include "kernels/common/prelude.hpp"

namespace bregot::detail {

/// What Newton's method on the support remembers from one certificate to the next.
struct NewtonProgress {
  double best_gap = infinity<double>;
  Index best_count = 0;
  int stalls = 0;
  int reweighs = 0;  ///< That come before the next iteration.
};

}  // namespace bregot::detail
