// Filling the panels of a dense set, from the caller's values or from a prior.
#if defined(BREGOT_LEARNERS_PARAMETERS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_LEARNERS_PARAMETERS_HPP
#undef BREGOT_LEARNERS_PARAMETERS_HPP
#else
#define BREGOT_LEARNERS_PARAMETERS_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/laws.hpp"
#include "kernels/learners/job.hpp"

namespace bregot::detail::BREGOT_TARGET::sets {

/// Sets each of a learner's parameters to `value(class, place in the class)`.
template <class Real, class Value>
BREGOT_HOT void fill_learner(const LearnerJob<Real>& job, Index learner, Value value) {
  const SetPlan<Real>& set = job.set;
  Real* const first = set.parameters + set.place(learner);
  bool bad = false;
  for (Index k = 0; k < set.classes; ++k) {
    for (Index j = 0; j < set.depth; ++j) {
      const Real parameter = value(k, j);
      bad |= !is_finite(parameter);
      first[j * set.depth_stride() + k * set.panel] = parameter;
    }
  }
  if (bad) keep_least(job.first_bad, static_cast<Count>(learner));
}

template <class Real>
BREGOT_FN void arrange(const LearnerJob<Real>& job, Index item) {
  fill_learner(job, job.first + item, [&](Index k, Index j) BREGOT_LAMBDA {
    if (j == job.set.features) return job.intercepts.at(item, k);
    const Row<const Real> row = job.coefficients.row(item, k);
    return row.data[j * row.stride];
  });
}

template <class Real>
BREGOT_FN void draw(const LearnerJob<Real>& job, Index learner) {
  fill_learner(job, learner, [&](Index k, Index j) BREGOT_LAMBDA {
    const Index index = k * job.set.depth + j;
    const double centre = job.centre != nullptr ? job.centre[index] : 0;
    return static_cast<Real>(centre + job.scale * standard_draw(job.law, job.seed, learner, index));
  });
}

template <class Real>
BREGOT_FN void extract(const LearnerJob<Real>& job, Index index) {
  job.output.data[index] = job.set.parameters[job.set.place(job.first) + job.set.offset(index)];
}

}  // namespace bregot::detail::BREGOT_TARGET::sets

#endif
