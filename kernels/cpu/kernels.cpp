// The mathematics of one job, compiled for each instruction set. The build compiles this file once
// for each BREGOT_JOB, so that the pieces build in parallel.

#include <optional>
#include <utility>

#include "kernels/common/variants.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/kernels.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/target.hpp"

HWY_BEFORE_NAMESPACE();

#include "kernels/cpu/kl_rounds.hpp"

namespace bregot::detail::BREGOT_TARGET {

template <class Variant, class Job = typename Variant::Job, class Real = typename Job::Real>
void fastest_kernel(const Job& job, Share share, const RowWorkspace<Real>& workspace,
                    ThreadRank thread) {
  if constexpr (std::is_same_v<Job, RoundsJob<Real>> && Variant::form == Form::entropy) {
    if (KlRounds<Real>::suits(job)) {
      CpuRowTeam<Real> team(job.learners, Job::scratch_slots, workspace, thread);
      return run_kl_problems(team, job, share);
    }
  }
  kernel<Variant>(job, share, workspace, thread);
}

}  // namespace bregot::detail::BREGOT_TARGET

HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bregot::detail {

/// Without SIMD the normaliser is slow in any form, so one variant serves all but `kl`.
template <class Variant, class Job = typename Variant::Job>
using WithoutLanes =
    detail::Variant<Job, Variant::form == Form::entropy ? Form::entropy : Form::any, true,
                    Variant::bisect>;

template <class Job>
Kernel<Job> kernel_for(const Job& job_template, const InstructionSet& set) {
  return with_variant(job_template, [&]<class General>(General) {
    constexpr bool has_lanes = HWY_STATIC_TARGET != HWY_SCALAR && HWY_STATIC_TARGET != HWY_EMU128;
    using Variant = Extended<General>;  // Its branches cost a CPU nothing.
    using Static = std::conditional_t<has_lanes, Variant, Extended<WithoutLanes<General>>>;
    const std::array<Kernel<Job>, 3> versions{HWY_CHOOSE_AVX3(fastest_kernel<Variant>),
                                              HWY_CHOOSE_AVX2(fastest_kernel<Variant>),
                                              &HWY_STATIC_DISPATCH(fastest_kernel<Static>)};
    return versions.at(set.index);
  });
}

template Kernel<BREGOT_JOB> kernel_for(const BREGOT_JOB&, const InstructionSet&);

}  // namespace bregot::detail
#endif
