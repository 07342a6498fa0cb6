// The normaliser as a layer, in the regimes of the normaliser. The build compiles this file once
// for each precision.

#include "kernels/cuda/kernels.cuh"
#include "kernels/cuda/layers_launch.hpp"
#include "kernels/layers/normaliser.hpp"

namespace bregot::detail::gpu {

template <class Real>
const void* kernel_for(const NormaliserLayerJob<Real>& job_template, Regime regime,
                       bool /*plain*/) {
  return with_variant(job_template, [=]<class Variant>(Variant) {
    if (regime >= Regime::shared) return memory_kernel_of<Variant>(regime);
    return reinterpret_cast<const void*>(
        &in_registers<Variant, WarpGroup, Limits<typename Variant::Job>::warp_threads>);
  });
}

template const void* kernel_for<BREGOT_JOB::Real>(const BREGOT_JOB&, Regime, bool);

}  // namespace bregot::detail::gpu
