// The kernels of the trainable layers, for the host code.
#pragma once

#include "kernels/cuda/launch.hpp"
#include "kernels/layers/normaliser_job.hpp"
#include "kernels/layers/sinkhorn_job.hpp"

namespace bregot::detail::gpu {

/// To be launched with (NormaliserLayerJob, Launch).
template <class Real>
const void* kernel_for(const NormaliserLayerJob<Real>& job_template, Regime regime,
                       bool plain = false);

inline constexpr int sinkhorn_layer_warps = 4;

/// To be launched with (SinkhornLayerJob), in blocks of so many warps. A warp takes an item.
template <class Real>
const void* sinkhorn_layer_kernel();

}  // namespace bregot::detail::gpu
