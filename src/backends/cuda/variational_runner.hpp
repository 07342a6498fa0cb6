// Chooses how many threads share a variational problem, and where its columns are.
#pragma once

#include "kernels/cuda/variational_launch.hpp"
#include "src/backends/cuda/launch_planner.hpp"

namespace bregot::detail::gpu {

template <class Real>
class CudaRunner<VariationalJob<Real>> final : public Runner<VariationalJob<Real>> {
  using Job = VariationalJob<Real>;

 public:
  CudaRunner(Backend& backend, const Card& card, const Job& job)
      : planner_(backend, card, job.learners) {
    const Index packs = planner_.packs();
    // A covariance has a row for every coordinate, which a block's warps share out.
    const bool in_full = job.roots != nullptr;
    const bool short_rows = in_full ? job.learners <= warp_size : packs <= Index{2} * warp_size;
    const bool in_warps = planner_.allows(Regime::warp) && short_rows;
    const void* kernel = variational_kernel<Real>(in_warps, job.candidates != nullptr);
    const Index room = planner_.reserve_shared(kernel);
    const Index bytes = Job::scratch_slots * planner_.column_bytes();
    if (in_warps) {
      // Every lane repeats the scalar work, so a problem has few, unless the card has lanes to
      // spare.
      const Index spare = Index{card.processors} * 2 * variational_warp_threads / job.problems;
      const Index lanes =
          power_of_two(std::clamp<Index>(std::max(divide_up(packs, 2), spare), 4, warp_size));
      // 48 KiB at most, which every card has.
      planner_.in_warps(kernel, variational_warp_threads, lanes,
                        variational_warp_threads / lanes * bytes);
    } else if (planner_.allows(Regime::shared) && bytes <= room) {
      planner_.in_blocks(
          kernel,
          whole_warps(in_full ? variational_block_threads : packs, variational_block_threads),
          bytes);
    } else {
      // Only a forced grid has rows short enough for the clamps to matter. They keep it many
      // blocks.
      const Index threads = whole_warps(packs / 4, variational_block_threads);
      planner_.in_grid(kernel, threads, std::max<Index>(divide_up(packs, threads), 2),
                       job.problems);
      planner_.allocate_scratch(job.problems, job.gathers ? Job::scratch_slots : Job::work_slots);
    }
  }

  void run(const Job& job) override { planner_.launch(job); }

 private:
  LaunchPlanner<Real> planner_;
};

}  // namespace bregot::detail::gpu
