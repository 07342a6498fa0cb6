// What defines a weighted quantile, however a back end finds it.
#if defined(BREGOT_LEARNERS_QUANTILES_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_LEARNERS_QUANTILES_HPP
#undef BREGOT_LEARNERS_QUANTILES_HPP
#else
#define BREGOT_LEARNERS_QUANTILES_HPP
#endif

#include "kernels/learners/job.hpp"

namespace bregot::detail::BREGOT_TARGET::sets {

template <class Real>
BREGOT_HOT Count count_of(Real weight) {
  return static_cast<Count>(static_cast<Index>(weight * Real(0x1p62)));
}

/// The quantile is the least forecast at which the running count of the weights reaches this.
BREGOT_HOT Count rank_of(double level, Count total) {
  // A shade less, so that rounding does not step past a level that equal weights meet exactly.
  const double wanted = level * static_cast<double>(total) * (1 - 0x1p-48);
  return level == 1 ? total : static_cast<Count>(wanted) + 1;
}

}  // namespace bregot::detail::BREGOT_TARGET::sets

#endif
