// The kernels for rounds with a budget, bandit feedback or averaging.

#include "kernels/cuda/kernels.cuh"

namespace bregot::detail::gpu {

template <class Job>
const void* extended_kernel_for(const Job& job_template, Regime regime) {
  return with_variant(job_template, [=]<class General>(General) {
    return memory_kernel_of<Extended<General>>(regime);
  });
}

template const void* extended_kernel_for(const BREGOT_JOB&, Regime);

}  // namespace bregot::detail::gpu
