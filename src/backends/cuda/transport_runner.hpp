// Chooses how many blocks share a transport problem.
#pragma once

#include "kernels/cuda/transport_launch.hpp"
#include "src/backends/cuda/launch_planner.hpp"

namespace bregot::detail::gpu {

template <>
class CudaRunner<TransportJob> final : public Runner<TransportJob> {
 public:
  CudaRunner(Backend& backend, const Card& card, const TransportJob& job)
      : planner_(backend, card, job.cost.pitch) {
    const CostPlan& cost = job.cost;
    // Two packs of a row for each thread, or more threads if the card has no other use for them.
    const Index row_bytes = cost.targets.places * (cost.single ? 4 : 8);
    const bool spare = job.problems <= card.processors && sweep_size(cost) > 4096;
    const Index warps =
        std::max<Index>(row_bytes / (Index{2} * pack_bytes * warp_size), spare ? 8 : 2);
    const Index threads = std::min<Index>(warps * warp_size, transport_threads);
    const Index useful = card.forced == Regime::grid ? 3 : useful_blocks(cost, threads);
    planner_.in_grid(transport_kernel(), threads, std::min<Index>(useful, card.processors),
                     job.problems);
    // Problems that memory keeps from running side by side get more blocks each.
    planner_.limit_teams(1 + 4 * workspace_budget / plan_workspace(job, 1).size);

    // The workspace is laid out for so many blocks, so a call with fewer problems gets no more.
    const Index blocks = planner_.blocks_per_team(job.problems);
    planner_.limit_blocks_per_team(blocks);
    const Index teams = planner_.teams(job.problems);
    layout_ = plan_workspace(job, blocks);
    memory_ = Buffer<double>::zeros(backend, teams * layout_.size);
    block_maps_ = {backend, teams * blocks};
  }

  void run(const TransportJob& job) override {
    planner_.launch_with(job, TransportLaunch{planner_.describe(job.problems), layout_,
                                              memory_.data(), block_maps_.data()});
  }

 private:
  /// A barrier between blocks costs microseconds, so a small problem keeps to one.
  static Index useful_blocks(const CostPlan& cost, Index threads) {
    const bool line = cost.kind == CostKind::line;
    const Index blocks = sweep_size(cost) / (threads * (line ? 2 : 16));
    return blocks < 8 ? 1 : blocks;
  }

  LaunchPlanner<double> planner_;
  WorkspaceLayout layout_;
  Buffer<double> memory_;
  Buffer<Affine2> block_maps_;
};

}  // namespace bregot::detail::gpu
