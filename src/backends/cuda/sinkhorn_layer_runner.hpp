// Launches a warp for each item of a task of `SinkhornLayer`.
#pragma once

#include "kernels/cuda/layers_launch.hpp"
#include "src/backends/cuda/launch_planner.hpp"

namespace bregot::detail::gpu {

template <class Real>
class CudaRunner<SinkhornLayerJob<Real>> final : public Runner<SinkhornLayerJob<Real>> {
  using Job = SinkhornLayerJob<Real>;

 public:
  CudaRunner(Backend& /*backend*/, const Card& card, const Job& /*job*/) : card_(card) {}

  void run(const Job& job) override {
    const Index blocks = std::min(divide_up(job.problems, sinkhorn_layer_warps), Index{1} << 20);
    launch_kernel(card_, sinkhorn_layer_kernel<Real>(),
                  {{blocks, 1, 1}, Index{sinkhorn_layer_warps} * warp_size}, job);
  }

 private:
  Card card_;
};

}  // namespace bregot::detail::gpu
