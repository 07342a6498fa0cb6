// Chooses how many blocks share a transport problem, and launches them.
#pragma once

#include "kernels/cuda/transport_launch.hpp"
#include "src/backends/cuda/runner.hpp"

namespace bregot::detail::gpu {

template <>
class CudaRunner<TransportJob> final : public Runner<TransportJob> {
 public:
  CudaRunner(Backend& backend, const Card& card, const TransportJob& job_template) : card_(card) {
    const OnDevice scope(card.device);
    const CostPlan& cost = job_template.cost;
    // Two packs of a row for each thread, or more threads if the card has no other use for them.
    const Index row_bytes = cost.targets.places * (cost.single ? 4 : 8);
    const bool spare = job_template.problems <= card.processors && sweep_size(cost) > 4096;
    const Index warps =
        std::max<Index>(row_bytes / (Index{2} * pack_bytes * warp_size), spare ? 8 : 2);
    threads_ = std::min<Index>(warps * warp_size, transport_threads);
    const Index resident = resident_blocks(transport_kernel(), threads_, 0, card);

    // Problems that memory keeps from running side by side get more blocks each.
    const Index fitting = 1 + 4 * workspace_budget / plan_workspace(job_template, 1).size;
    const Index useful = card.forced == Regime::grid ? 3 : useful_blocks(cost);
    const Index blocks = std::clamp<Index>(resident / std::min(job_template.problems, fitting), 1,
                                           std::min<Index>(useful, card.processors));
    teams_ = std::min({job_template.problems, fitting, resident / blocks});

    launch_.layout = plan_workspace(job_template, blocks);
    memory_ = Buffer<double>::zeros(backend, teams_ * launch_.layout.size);
    partials_ = {backend, 2 * teams_ * blocks * widest_reduction};
    barriers_ = Buffer<Barrier>::zeros(backend, teams_);
    block_maps_ = {backend, teams_ * blocks};
    launch_.group.blocks = static_cast<int>(blocks);
    launch_.group.partials = partials_.data();
    launch_.group.barriers = barriers_.data();
    launch_.memory = memory_.data();
    launch_.block_maps = block_maps_.data();
  }

  void run(const TransportJob& job) override {
    const OnDevice scope(card_.device);
    const int each = launch_.group.blocks;
    launch_kernel(transport_kernel(), std::min(teams_, job.problems) * each, threads_, 0, each > 1,
                  card_, job, launch_);
  }

 private:
  /// A barrier between blocks costs microseconds, so a small problem keeps to one.
  [[nodiscard]] Index useful_blocks(const CostPlan& cost) const {
    const bool line = cost.kind == CostKind::line;
    const Index blocks = sweep_size(cost) / (threads_ * (line ? 2 : 16));
    return blocks < 8 ? 1 : blocks;
  }

  Card card_;
  Index threads_ = 0;
  Index teams_ = 0;
  TransportLaunch launch_;
  Buffer<double> memory_;
  Buffer<double> partials_;
  Buffer<Barrier> barriers_;
  Buffer<Affine2> block_maps_;
};

}  // namespace bregot::detail::gpu
