// The summaries of rounds and their calibration, compiled for each instruction set.

#include "kernels/cpu/calibration.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/calibration.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/lanes.hpp"

HWY_BEFORE_NAMESPACE();

#include "kernels/calibration/calibrate.hpp"
#include "kernels/calibration/summarise.hpp"
#include "kernels/cpu/lane_summaries.hpp"

namespace bregot::detail::BREGOT_TARGET {

template <class Real>
void summarise_rounds(const SummaryJob<Real>& job, Share share, const RowWorkspace<Real>& workspace,
                      ThreadRank thread) {
  using InLanes = summary::LaneSummaries<Real>;
  if (job.learners <= InLanes::most_learners && share.first + InLanes::width <= share.end) {
    InLanes lanes(job);
    for (; share.first + InLanes::width <= share.end; share.first += InLanes::width) {
      lanes.run(share.first);
    }
  }
  CpuRowTeam<Real> team(job.learners, SummaryJob<Real>::scratch_slots, workspace, thread);
  summary::run(team, job, share);
}

template <class Real>
void calibrate_rounds(const CalibrationJob<Real>& job, Share share,
                      const RowWorkspace<Real>& /*workspace*/, ThreadRank /*thread*/) {
  calibrate(job, share);
}

}  // namespace bregot::detail::BREGOT_TARGET

HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bregot::detail {

template <class Real>
Kernel<SummaryJob<Real>> kernel_for(const SummaryJob<Real>& /*job_template*/,
                                    const InstructionSet& set) {
  const std::array<Kernel<SummaryJob<Real>>, 3> versions{BREGOT_VERSIONS(summarise_rounds<Real>)};
  return versions.at(set.index);
}

template Kernel<SummaryJob<float>> kernel_for(const SummaryJob<float>&, const InstructionSet&);
template Kernel<SummaryJob<double>> kernel_for(const SummaryJob<double>&, const InstructionSet&);

template <class Real>
Kernel<CalibrationJob<Real>> kernel_for(const CalibrationJob<Real>& /*job_template*/,
                                        const InstructionSet& set) {
  const std::array<Kernel<CalibrationJob<Real>>, 3> versions{
      BREGOT_VERSIONS(calibrate_rounds<Real>)};
  return versions.at(set.index);
}

template Kernel<CalibrationJob<float>> kernel_for(const CalibrationJob<float>&,
                                                  const InstructionSet&);
template Kernel<CalibrationJob<double>> kernel_for(const CalibrationJob<double>&,
                                                   const InstructionSet&);

}  // namespace bregot::detail
#endif
