// The kernels of the trainable layers, for the host code.
#pragma once

#include "kernels/cpu/dispatch.hpp"
#include "kernels/layers/normaliser_job.hpp"
#include "kernels/layers/sinkhorn_job.hpp"

namespace bregot::detail {

template <class Real>
Kernel<NormaliserLayerJob<Real>> kernel_for(const NormaliserLayerJob<Real>& job_template,
                                            const InstructionSet& set);

template <class Real>
Kernel<SinkhornLayerJob<Real>> kernel_for(const SinkhornLayerJob<Real>& job_template,
                                          const InstructionSet& set);

}  // namespace bregot::detail
