// The forecasting rules on short rows, compiled for each instruction set and for BREGOT_JOB.

#include "kernels/rules/job.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/forecast/short_rounds.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/lanes.hpp"

HWY_BEFORE_NAMESPACE();

#include "kernels/cpu/forecast/short_team.hpp"
#include "kernels/rules/meta_rounds.hpp"

namespace bregot::detail::BREGOT_TARGET {

// All is inlined, since a call copies its structs in wider pieces than they were written in, and
// such a load waits for the stores. That would be over half of a round.
template <class Job>
__attribute__((flatten)) void short_rounds(const Job& job, Share share,
                                           const RowWorkspace<typename Job::Real>& workspace) {
  using Real = typename Job::Real;
  if constexpr (ShortRowTeam<Real>::suits(1)) {
    ShortRowTeam<Real> team(job.learners, Job::scratch_slots, workspace);
    rules::run(team, job, share);
  }
}

template void short_rounds(const BREGOT_JOB&, Share, const RowWorkspace<BREGOT_JOB::Real>&);

}  // namespace bregot::detail::BREGOT_TARGET

HWY_AFTER_NAMESPACE();
