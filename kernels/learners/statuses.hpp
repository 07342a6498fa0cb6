// Naming the cause of a spoilt round in a status.
#if defined(BREGOT_LEARNERS_STATUSES_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_LEARNERS_STATUSES_HPP
#undef BREGOT_LEARNERS_STATUSES_HPP
#else
#define BREGOT_LEARNERS_STATUSES_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/learners/forecasts.hpp"
#include "kernels/learners/job.hpp"

namespace bregot::detail::BREGOT_TARGET::sets {

/// Finds the first bad feature of a row that has one.
template <class Real>
BREGOT_FN void find_invalid_feature(const LearnerJob<Real>& job, Index row, Status& status) {
  const Real* const x = job.input_row(row);
  Index feature = 0;
  while (is_finite(x[feature])) ++feature;
  status.cause = Cause::feature;
  status.learner = feature;
  status.value = x[feature];
}

/// For an evaluation that no aggregator sees.
template <class Real>
BREGOT_FN void audit(const LearnerJob<Real>& job) {
  Status& status = *job.status_arrays.statuses;
  for (Index row = 0; row < job.rows; ++row) {
    if (unit_of(job, row) == 1) continue;
    if (status.count++ == 0) {
      status.round = job.first + row;
      find_invalid_feature(job, row, status);
    }
    *job.status_arrays.raised = 1;
  }
}

/// An aggregator knows only that a value was not finite. Every such status is rewritten at once, so
/// one that still has that cause is about this tile: the first row that spoils its learner.
template <class Real>
BREGOT_FN void explain(const LearnerJob<Real>& job, Index problem) {
  Status& status = job.status_arrays.statuses[problem];
  if (status.count == 0 || status.cause != Cause::value) return;
  for (Index row = 0; row < job.rows; ++row) {
    if (is_finite(job.tile_row(row)[status.learner])) continue;
    if (unit_of(job, row) != 1) return find_invalid_feature(job, row, status);
    status.cause = Cause::prediction;
    if (job.finish == Finish::log_loss && !is_class(job.labels.at(row, 0), job.set.classes)) {
      status.cause = Cause::class_label;
      status.learner = -1;
      status.value = job.labels.at(row, 0);
    }
    return;
  }
}

}  // namespace bregot::detail::BREGOT_TARGET::sets

#endif
