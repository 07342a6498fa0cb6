// Online variational inference, compiled for each instruction set.

#include "kernels/variational/job.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/variational.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/lanes.hpp"

HWY_BEFORE_NAMESPACE();

#include "kernels/cpu/array_team.hpp"
#include "kernels/variational/tasks.hpp"

namespace bregot::detail::BREGOT_TARGET {

template <class Real>
void kernel(const VariationalJob<Real>& shared, Share share, const RowWorkspace<Real>& workspace,
            ThreadRank thread) {
  const VariationalJob<Real> job = shared;  // So that the compiler sees that no store changes it.
  CpuArrayTeam<Real, ThreadGroup<Real>> team({workspace, thread});
  vi::run(team, job, share, vi::Scratch<Real>{workspace.columns, workspace.pitch, false});
}

}  // namespace bregot::detail::BREGOT_TARGET

HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bregot::detail {

template <class Real>
Kernel<VariationalJob<Real>> kernel_for(const VariationalJob<Real>& /*job_template*/,
                                        const InstructionSet& set) {
  const std::array<Kernel<VariationalJob<Real>>, 3> versions{BREGOT_VERSIONS(kernel<Real>)};
  return versions.at(set.index);
}

template Kernel<VariationalJob<float>> kernel_for(const VariationalJob<float>&,
                                                  const InstructionSet&);
template Kernel<VariationalJob<double>> kernel_for(const VariationalJob<double>&,
                                                   const InstructionSet&);

}  // namespace bregot::detail
#endif
