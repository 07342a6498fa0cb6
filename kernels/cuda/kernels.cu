// The kernels of one job. The build compiles this file once for each BREGOT_JOB, so that the pieces
// build in parallel.

#include "kernels/cuda/kernels.cuh"
#include "kernels/cuda/long_rows.hpp"

namespace bregot::detail::gpu {

template <class Variant, class Job = typename Variant::Job>
auto* register_kernel([[maybe_unused]] Regime regime) {
  if constexpr (Limits<Job>::rounds) {
    if (regime == Regime::block)
      return &in_registers<Variant, BlockGroup, Limits<Job>::block_threads>;
  }
  return &in_registers<Variant, WarpGroup, Limits<Job>::warp_threads>;
}

template <class Job>
const void* kernel_for(const Job& job_template, Regime regime, bool plain) {
  return with_variant(job_template, [=]<class Variant>(Variant) {
    if constexpr (has_long_row_kernel<Variant>) {
      if (regime == Regime::grid) return long_row_kernel<typename Variant::Job::Real>(job_template);
      if (regime == Regime::shared)
        return reinterpret_cast<const void*>(&in_memory<Variant, SharedTeam<Job>>);
    } else if (regime >= Regime::shared) {
      return memory_kernel_of<Variant>(regime);
    }
    auto* kernel = register_kernel<Variant>(regime);
    if constexpr (Limits<Job>::rounds) {
      if (plain) kernel = register_kernel<Plain<Variant>>(regime);
    }
    return reinterpret_cast<const void*>(kernel);
  });
}

template const void* kernel_for(const BREGOT_JOB&, Regime, bool);

}  // namespace bregot::detail::gpu
