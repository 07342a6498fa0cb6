// The steps of learner sets, compiled for each instruction set.

#include "kernels/cpu/learners.hpp"

#include <atomic>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/learners.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/lanes.hpp"

HWY_BEFORE_NAMESPACE();

#include "kernels/cpu/learner_access.hpp"
#include "kernels/cpu/learner_product.hpp"
#include "kernels/cpu/learner_quantiles.hpp"
#include "kernels/learners/forecasts.hpp"
#include "kernels/learners/items.hpp"
#include "kernels/learners/sums.hpp"

namespace bregot::detail::BREGOT_TARGET::sets {

/// By value, here and below, so that the compiler sees that no store changes the job.
template <class Real>
BREGOT_FN void evaluate_panel(const LearnerJob<Real> job, Gemm<Real>* gemm, Index begin) {
  const SetPlan<Real>& set = job.set;
  if (set.kind == SetKind::dense) return multiply_panel(job, gemm, begin);
  const Real* const own = set.parameters + set.place(begin);
  for (Index row = 0; row < job.rows; ++row) {
    Real* const to = job.tile_row(row) + begin;
    if (set.kind == SetKind::sparse) {
      for (Index i = 0; i < set.panel; ++i) to[i] = sparse_margin(job, row, begin + i);
      continue;
    }
    for (Index i = 0; i < set.panel; i += Pack<Real>::width) {
      store(to + i, stump_forecasts(job, row, begin + i, own + i));
    }
  }
}

template <class Real>
BREGOT_FN void finish_panel(const LearnerJob<Real> job, Index begin) {
  for (Index row = 0; row < job.rows; ++row) {
    for (Index i = 0; i < job.set.panel; i += Pack<Real>::width) finish_pack(job, row, begin + i);
  }
}

template <class Real>
BREGOT_FN void sum_slab(const LearnerJob<Real>& job, const Slab slab) {
  double sum = 0;
  for (Index begin = slab.begin; begin < slab.end; begin += job.set.panel) {
    sum += weighted_sum(job, slab, begin, std::min(begin + job.set.panel, slab.end), 0, 1);
  }
  job.partials[slab.place] = sum;
}

template <class Real>
void run_share(const LearnerJob<Real>& job, const LearnerPass<Real>& pass, ThreadRank thread) {
  const auto share = [=](Index count) {
    return std::array{count * thread.rank / thread.size, count * (thread.rank + 1) / thread.size};
  };
  switch (job.step) {
    case SetStep::screen:
      for (auto [row, end] = share(job.rows); row < end; ++row) {
        mark_row(job, row, copy_features(job, row, 0, 1));
      }
      return;
    case SetStep::evaluate:
    case SetStep::finish:
      // A panel is finished while it is still in the cache.
      for (auto [panel, end] = share(job.set.pitch / job.set.panel); panel < end; ++panel) {
        if (job.step == SetStep::evaluate) evaluate_panel(job, pass.gemm, panel * job.set.panel);
        if (job.finish != Finish::none) finish_panel(job, panel * job.set.panel);
      }
      return;
    case SetStep::sum:
      for (auto [task, end] = share(job.tasks()); task < end; ++task) {
        sum_slab(job, slab_of(job, task));
      }
      return;
    case SetStep::select:
      for (auto [task, end] = share(pass.narrows ? job.problems * job.outputs : job.tasks());
           task < end; ++task) {
        const Slab slab = slab_of(job, task);
        Selection& selection = pass.selections[slab.search];
        pass.narrows ? narrow(job, slab.search, pass.digit, selection)
                     : count_digits(job, slab, pass.digit, selection);
      }
      return;
    default:
      for (Index row = 0; row < (job.step == SetStep::deliver ? job.rows : 1); ++row) {
        for (auto [item, end] = share(job.items); item < end; ++item) run_item(job, row, item);
      }
  }
}

}  // namespace bregot::detail::BREGOT_TARGET::sets

HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bregot::detail {

template <class Real>
LearnerKernel<Real> learner_kernel(const InstructionSet& set) {
  const std::array<LearnerKernel<Real>, 3> versions{BREGOT_VERSIONS(sets::run_share<Real>)};
  return versions.at(set.index);
}

template LearnerKernel<float> learner_kernel(const InstructionSet&);
template LearnerKernel<double> learner_kernel(const InstructionSet&);

}  // namespace bregot::detail
#endif
