// Chooses a transport job's kernel, and how many threads share a problem.
#pragma once

#include <optional>

#include "kernels/cuda/transport_launch.hpp"
#include "src/backends/cuda/launch_planner.hpp"
#include "src/backends/cuda/step_batch.hpp"

namespace bregot::detail::gpu {

template <>
class CudaRunner<TransportJob> final : public Runner<TransportJob> {
 public:
  CudaRunner(Backend& backend, const Card& card, const TransportJob& job)
      : planner_(backend, card, job.cost.pitch) {
    const void* kernel = job.cost.kind == CostKind::line ? kernel_of<CostFamily::line>(job)
                                                         : kernel_of<CostFamily::dense>(job);
    const Index threads = block_threads(card, job);
    const Index useful = card.forced == Regime::grid ? 3 : useful_blocks(job.cost, threads);
    const Index interior_bytes = WorkspaceLayout::interior_columns * job.cost.pitch * 8;
    interior_on_chip_ = takes_interior_points(job) && useful == 1 &&
                        interior_bytes <= planner_.reserve_shared(kernel);
    if (interior_on_chip_) {
      planner_.in_blocks(kernel, threads, interior_bytes);
      planner_.limit_blocks(planner_.resident_blocks());
    } else {
      planner_.in_grid(kernel, threads, std::min<Index>(useful, card.processors), job.problems);
    }
    // Problems that memory keeps from running side by side get more blocks each.
    planner_.limit_teams(1 + 4 * workspace_budget / plan_workspace(job, 1).size);

    // The workspace is laid out for so many blocks, so a call with fewer problems gets no more.
    const Index blocks = planner_.blocks_per_team(job.problems);
    planner_.limit_blocks_per_team(blocks);
    const Index teams = planner_.teams(job.problems);
    layout_ = plan_workspace(job, blocks);
    memory_ = Buffer<double>::zeros(backend, teams * layout_.size);
    block_maps_ = {backend, teams * blocks};
    try {
      if (StepBatch::suits(card, job, layout_)) batch_.emplace(backend, card, job, layout_);
    } catch (const BackendError&) {
      batch_.reset();  // The transport kernel needs no cuBLAS.
    }
  }

  void run(const TransportJob& job) override {
    if (!batch_ || job.task != Task::step) return launch(job, 0);
    TransportJob part = job;
    part.head_starts = batch_->head_starts();
    for (Index first = 0; first < job.problems; first = part.problems) {
      part.problems = std::min(first + batch_->capacity(), job.problems);
      batch_->run(part, first);
      launch(part, first);
    }
  }

 private:
  template <CostFamily Costs>
  static const void* kernel_of(const TransportJob& job) {
    const TaskFamily tasks = family_of(job);
    if (tasks == TaskFamily::sinkhorn) return transport_kernel<TaskFamily::sinkhorn, Costs>();
    return tasks == TaskFamily::steps ? transport_kernel<TaskFamily::steps, Costs>()
                                      : transport_kernel<TaskFamily::sweeps, Costs>();
  }

  static bool takes_interior_points(const TransportJob& job) {
    return job.cost.kind == CostKind::line && family_of(job) == TaskFamily::steps &&
           (job.method == StepMethod::automatic || job.method == StepMethod::interior_point);
  }

  /// Each thread gets a scan's longest run, or four packs of a matrix's row. There are more threads
  /// if the card has no other use for them.
  static Index block_threads(const Card& card, const TransportJob& job) {
    const CostPlan& cost = job.cost;
    const bool spare = job.problems <= card.processors;
    if (spare && sweep_size(cost) > 4096) return transport_threads;
    const Index in_packs = pack_bytes / (cost.single ? 4 : 8);
    const Index each = spare                         ? 2 * in_packs
                       : cost.kind == CostKind::line ? longest_run
                                                     : 4 * in_packs;
    const Index warps = divide_up(cost.targets.places, each * warp_size);
    return std::clamp<Index>(warps, spare ? 2 : 1, transport_threads / warp_size) * warp_size;
  }

  /// A barrier between blocks costs microseconds, so a small problem keeps to one.
  static Index useful_blocks(const CostPlan& cost, Index threads) {
    const bool line = cost.kind == CostKind::line;
    const Index blocks = sweep_size(cost) / (threads * (line ? 4 : 32));
    return blocks < 8 ? 1 : blocks;
  }

  /// For the job's problems from `first` on.
  void launch(const TransportJob& job, Index first) const {
    planner_.launch_with(job,
                         TransportLaunch{planner_.describe(job.problems), layout_, memory_.data(),
                                         block_maps_.data(), first, interior_on_chip_});
  }

  LaunchPlanner<double> planner_;
  WorkspaceLayout layout_;
  bool interior_on_chip_ = false;
  Buffer<double> memory_;
  Buffer<MapRoom> block_maps_;
  std::optional<StepBatch> batch_;
};

}  // namespace bregot::detail::gpu
