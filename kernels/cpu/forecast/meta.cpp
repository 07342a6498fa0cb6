// The forecasting rules and the sorting of quantiles, compiled for each instruction set.

#include "kernels/rules/job.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/forecast/meta.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/lanes.hpp"

HWY_BEFORE_NAMESPACE();

#include "kernels/cpu/array_team.hpp"
#include "kernels/cpu/forecast/long_team.hpp"
#include "kernels/cpu/forecast/middle.hpp"
#include "kernels/cpu/forecast/short_team.hpp"
#include "kernels/rules/meta_rounds.hpp"
#include "kernels/rules/quantiles.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// In short_rounds.cpp.
template <class Job>
void short_rounds(const Job& job, Share share, const RowWorkspace<typename Job::Real>& workspace);

template <class Real>
void meta_rounds(const MetaJob<Real>& job, Share share, const RowWorkspace<Real>& workspace,
                 ThreadRank thread) {
  if (thread.size == 1 && ShortRowTeam<Real>::suits(std::max<Index>(job.learners, job.size)))
    return short_rounds(job, share, workspace);
  LongRowTeam<Real> team({job.learners, MetaJob<Real>::scratch_slots, workspace, thread},
                         static_cast<bool>(job.awake));
  rules::run(team, job, share);
}

template <class Real>
void quantiles(const QuantileJob<Real>& job, Share share, const RowWorkspace<Real>& workspace,
               ThreadRank thread) {
  CpuArrayTeam<Real, ThreadGroup<Real>> team({workspace, thread});
  rules::sort_quantiles(team, job, share);
}

}  // namespace bregot::detail::BREGOT_TARGET

HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bregot::detail {

template <class Real>
Kernel<MetaJob<Real>> kernel_for(const MetaJob<Real>& /*job_template*/, const InstructionSet& set) {
  const std::array<Kernel<MetaJob<Real>>, 3> versions{BREGOT_VERSIONS(meta_rounds<Real>)};
  return versions.at(set.index);
}

template Kernel<MetaJob<float>> kernel_for(const MetaJob<float>&, const InstructionSet&);
template Kernel<MetaJob<double>> kernel_for(const MetaJob<double>&, const InstructionSet&);

template <class Real>
Kernel<QuantileJob<Real>> kernel_for(const QuantileJob<Real>& /*job_template*/,
                                     const InstructionSet& set) {
  const std::array<Kernel<QuantileJob<Real>>, 3> versions{BREGOT_VERSIONS(quantiles<Real>)};
  return versions.at(set.index);
}

template Kernel<QuantileJob<float>> kernel_for(const QuantileJob<float>&, const InstructionSet&);
template Kernel<QuantileJob<double>> kernel_for(const QuantileJob<double>&, const InstructionSet&);

}  // namespace bregot::detail
#endif
