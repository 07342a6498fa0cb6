// The mathematics of one job, compiled for each instruction set. The build compiles this file once
// for each BREGOT_JOB, so that the pieces build in parallel.

#include "kernels/common/variants.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/kernels.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/target.hpp"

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
    const std::array<Kernel<Job>, 3> versions{HWY_CHOOSE_AVX3(kernel<Variant>),
                                              HWY_CHOOSE_AVX2(kernel<Variant>),
                                              &HWY_STATIC_DISPATCH(kernel<Static>)};
    return versions.at(set.index);
  });
}

template Kernel<BREGOT_JOB> kernel_for(const BREGOT_JOB&, const InstructionSet&);

}  // namespace bregot::detail
#endif
