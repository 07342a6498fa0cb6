// Chooses how many threads share a problem under a forecasting rule, or a distribution to sort.
#pragma once

#include "kernels/cuda/meta_launch.hpp"
#include "src/backends/cuda/launch_planner.hpp"
#include "src/backends/cuda/thread_plan.hpp"

namespace bregot::detail::gpu {

/// Every lane repeats the scalar work, so a problem has few, unless the card has lanes to spare.
template <class Real>
void plan_resident_warps(LaunchPlanner<Real>& planner, const void* kernel, Index problems,
                         Index least_lanes) {
  planner.in_blocks(kernel, meta_warp_threads);
  const Index resident = planner.resident_blocks();
  const Index spare = resident * meta_warp_threads / problems;
  planner.in_warps(kernel, meta_warp_threads,
                   std::clamp<Index>(std::max(least_lanes, spare), 2, warp_size));
  planner.limit_blocks(resident);
}

template <class Real>
class CudaRunner<MetaJob<Real>> final : public Runner<MetaJob<Real>> {
  using Job = MetaJob<Real>;

 public:
  CudaRunner(Backend& backend, const Card& card, const Job& job)
      : planner_(backend, card, job.learners) {
    if (plan_threads(planner_, job)) return;
    const Index packs = planner_.packs();
    if (planner_.allows(Regime::warp) && packs <= Index{2} * warp_size) {
      plan_resident_warps(planner_, meta_kernel<Real>(true), job.problems, divide_up(packs, 2));
    } else {
      // A round has many reductions, so only long rows pay for the barrier between blocks.
      const bool forced = card.forced == Regime::grid;
      const Index threads = whole_warps(forced ? packs / 4 : packs, meta_block_threads);
      const Index useful = std::max<Index>(packs / (8 * threads), forced ? 2 : 1);
      planner_.in_grid(meta_kernel<Real>(false), threads, useful, job.problems);
    }
    planner_.allocate_scratch(job.problems, Job::scratch_slots);
  }

  void run(const Job& job) override { planner_.launch(job); }

 private:
  LaunchPlanner<Real> planner_;
};

template <class Real>
class CudaRunner<QuantileJob<Real>> final : public Runner<QuantileJob<Real>> {
 public:
  CudaRunner(Backend& backend, const Card& card, const QuantileJob<Real>& job)
      : planner_(backend, card, job.learners) {
    plan_resident_warps(planner_, quantile_kernel<Real>(), job.problems, 1);
  }

  void run(const QuantileJob<Real>& job) override { planner_.launch(job); }

 private:
  LaunchPlanner<Real> planner_;
};

}  // namespace bregot::detail::gpu
