// The normaliser as a layer, compiled for each instruction set. The build compiles this file once
// for each precision.

#include "kernels/cpu/layers.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/normaliser_layer.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/lanes.hpp"

HWY_BEFORE_NAMESPACE();

#include "kernels/layers/normaliser.hpp"

namespace bregot::detail::BREGOT_TARGET {

template <class Variant, class Job = typename Variant::Job>
void normaliser_layer(const Job& job, Share share,
                      const RowWorkspace<typename Job::Real>& workspace, ThreadRank thread) {
  CpuRowTeam<typename Job::Real> team(job.learners, Job::scratch_slots, workspace, thread);
  run<Variant>(team, job, share);
}

}  // namespace bregot::detail::BREGOT_TARGET

HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bregot::detail {

template <class Real>
Kernel<NormaliserLayerJob<Real>> kernel_for(const NormaliserLayerJob<Real>& job_template,
                                            const InstructionSet& set) {
  return with_variant(job_template, [&]<class Variant>(Variant) {
    const std::array<Kernel<NormaliserLayerJob<Real>>, 3> versions{
        BREGOT_VERSIONS(normaliser_layer<Variant>)};
    return versions.at(set.index);
  });
}

template Kernel<BREGOT_JOB> kernel_for<BREGOT_JOB::Real>(const BREGOT_JOB&, const InstructionSet&);

}  // namespace bregot::detail
#endif
