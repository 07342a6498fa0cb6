// The steps in which one thread treats one thing at a time.
#if defined(BREGOT_LEARNERS_ITEMS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_LEARNERS_ITEMS_HPP
#undef BREGOT_LEARNERS_ITEMS_HPP
#else
#define BREGOT_LEARNERS_ITEMS_HPP
#endif

#include "kernels/learners/forecasts.hpp"
#include "kernels/learners/job.hpp"
#include "kernels/learners/parameters.hpp"
#include "kernels/learners/statuses.hpp"
#include "kernels/learners/sums.hpp"

namespace bregot::detail::BREGOT_TARGET::sets {

/// Only `deliver` has rows.
template <class Real>
BREGOT_HOT void run_item(const LearnerJob<Real>& job, Index row, Index item) {
  switch (job.step) {
    case SetStep::arrange:
      return arrange(job, item);
    case SetStep::draw:
      return draw(job, item);
    case SetStep::extract:
      return extract(job, item);
    case SetStep::audit:
      return audit(job);
    case SetStep::explain:
      return explain(job, item);
    case SetStep::total:
      return add_slabs(job, item);
    default:
      return deliver(job, row, item);
  }
}

}  // namespace bregot::detail::BREGOT_TARGET::sets

#endif
