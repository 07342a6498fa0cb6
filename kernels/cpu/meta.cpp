// Panels, compiled for each instruction set.

#include "kernels/rules/job.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/meta.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/lanes.hpp"

HWY_BEFORE_NAMESPACE();

// clang-format off: each file builds on those above it.
#include "kernels/rounds/all.hpp"
#include "kernels/rules/all.hpp"
// clang-format on

namespace bregot::detail::BREGOT_TARGET {

template <class Real>
void sit(const MetaJob<Real>& job, Share share, const RowWorkspace<Real>& workspace,
         ThreadRank thread) {
  Team<Real> team(job.learners, MetaJob<Real>::scratch_slots, workspace, thread);
  panel::run(team, job, share, thread.rank, thread.size);
}

}  // namespace bregot::detail::BREGOT_TARGET

HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bregot::detail {

template <class Real>
Kernel<MetaJob<Real>> kernel_for(const MetaJob<Real>& /*job_template*/, const InstructionSet& set) {
  const std::array<Kernel<MetaJob<Real>>, 3> versions{
      HWY_CHOOSE_AVX3(sit<Real>), HWY_CHOOSE_AVX2(sit<Real>), &HWY_STATIC_DISPATCH(sit<Real>)};
  return versions.at(set.index);
}

template Kernel<MetaJob<float>> kernel_for(const MetaJob<float>&, const InstructionSet&);
template Kernel<MetaJob<double>> kernel_for(const MetaJob<double>&, const InstructionSet&);

}  // namespace bregot::detail
#endif
