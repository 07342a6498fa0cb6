// The mathematics of one job, compiled for each instruction set. The build compiles this file once
// for each BREGOT_JOB, so that the pieces build in parallel.

#include "kernels/common/variants.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/kernels.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/target.hpp"

#if HWY_ONCE
namespace bregot::detail {

template <class Job>
Kernel<Job> kernel_for(const Job& job_template, const InstructionSet& set) {
  return with_variant(job_template, [&]<class General>(General) {
    using Variant = Extended<General>;  // Its branches cost a CPU nothing.
    const std::array<Kernel<Job>, 3> versions{BREGOT_VERSIONS(kernel<Variant>)};
    return versions.at(set.index);
  });
}

template Kernel<BREGOT_JOB> kernel_for(const BREGOT_JOB&, const InstructionSet&);

}  // namespace bregot::detail
#endif
