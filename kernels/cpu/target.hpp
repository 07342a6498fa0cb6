// The shared mathematics for the instruction set that Highway is compiling. No guard: a source file
// includes it after hwy/foreach_target.h.

#include "kernels/cpu/lanes.hpp"

HWY_BEFORE_NAMESPACE();

#include "kernels/rounds/rounds.hpp"
#include "kernels/simplex/normalise.hpp"

namespace bregot::detail::BREGOT_TARGET {

template <class Variant, class Job = typename Variant::Job>
void kernel(const Job& job, Share share, const RowWorkspace<typename Job::Real>& workspace,
            ThreadRank thread) {
  CpuRowTeam<typename Job::Real> team(job.learners, Job::scratch_slots, workspace, thread);
  run<Variant>(team, job, share);
}

}  // namespace bregot::detail::BREGOT_TARGET

HWY_AFTER_NAMESPACE();
