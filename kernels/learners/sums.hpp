// Weighted sums over the learners: slab by slab, and then the slabs in order.
#if defined(BREGOT_LEARNERS_SUMS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_LEARNERS_SUMS_HPP
#undef BREGOT_LEARNERS_SUMS_HPP
#else
#define BREGOT_LEARNERS_SUMS_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/learners/job.hpp"

namespace bregot::detail::BREGOT_TARGET::sets {

/// One slab of learners, for one output of one problem.
struct Slab {
  Index problem;
  Index output;
  Index search;  ///< The place of the pair in [problems, outputs].
  Index place;   ///< That of the slab in [problems, outputs, slabs].
  Index begin;
  Index end;
};

/// Neighbouring tasks share their learners, and so find the weights in a cache.
template <class Real>
BREGOT_HOT Slab slab_of(const LearnerJob<Real>& job, Index task) {
  const Index search = task % (job.problems * job.outputs);
  const Index slab = task / (job.problems * job.outputs);
  const Index end = (slab + 1) * job.slab;
  return {search / job.outputs,
          search % job.outputs,
          search,
          search * job.slabs + slab,
          slab * job.slab,
          end < job.set.learners ? end : job.set.learners};
}

/// Σ weight × summand over the learners from `begin` to `end`, which lie in one panel: those of
/// every `step`th pack from the `first`.
template <class Real>
BREGOT_HOT double weighted_sum(const LearnerJob<Real>& job, const Slab& slab, Index begin,
                               Index end, Index first, Index step) {
  using P = Pack<Real>;
  const SetPlan<Real>& set = job.set;
  const Real* const weights = job.weights + slab.problem * set.learners + begin;
  const Real* const values = job.summand == Summand::parameters
                                 ? set.parameters + set.place(begin) + set.offset(slab.output)
                                 : job.tile + slab.output * set.pitch + begin;
  P sum = Real(0);
  for (Index i = first * P::width; i < end - begin; i += step * P::width) {
    const P weight = load_first(weights + i, end - begin - i);
    P value = job.summand == Summand::weights ? weight : load(values + i);
    if (job.summand == Summand::probabilities) value = exp(value);
    sum = fma(weight, value, sum);
  }
  return lane_sum(sum);
}

template <class Real>
BREGOT_HOT void put_result(const LearnerJob<Real>& job, Index search, Real result) {
  const Index problem = search / job.outputs;
  const Index row = search % job.outputs / job.width;
  const bool valid = job.mixture == nullptr || is_finite(job.mixture[row * job.problems + problem]);
  const Row<Real> to = job.output.row(row, problem);
  to.data[search % job.width * to.stride] = valid ? result : not_a_number<Real>;
}

template <class Real>
BREGOT_FN void add_slabs(const LearnerJob<Real>& job, Index search) {
  double sum = 0;
  for (Index slab = 0; slab < job.slabs; ++slab) sum += job.partials[search * job.slabs + slab];
  if (job.summand == Summand::weights && sum > 0) sum = 1 / sum;
  put_result(job, search, static_cast<Real>(sum));
}

}  // namespace bregot::detail::BREGOT_TARGET::sets

#endif
