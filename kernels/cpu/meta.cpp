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
void sit(const PanelJob<Real>& job, Share share, const Workspace<Real>& workspace, Seat seat) {
  Team<Real> team(job.learners, PanelJob<Real>::scratch_slots, workspace, seat);
  panel::run(team, job, share, seat.rank, seat.size);
}

}  // namespace bregot::detail::BREGOT_TARGET

HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bregot::detail {

template <class Real>
Kernel<PanelJob<Real>> kernel_for(const PanelJob<Real>& /*model*/, const InstructionSet& set) {
  const std::array<Kernel<PanelJob<Real>>, 3> versions{
      HWY_CHOOSE_AVX3(sit<Real>), HWY_CHOOSE_AVX2(sit<Real>), &HWY_STATIC_DISPATCH(sit<Real>)};
  return versions.at(set.index);
}

template Kernel<PanelJob<float>> kernel_for(const PanelJob<float>&, const InstructionSet&);
template Kernel<PanelJob<double>> kernel_for(const PanelJob<double>&, const InstructionSet&);

}  // namespace bregot::detail
#endif
