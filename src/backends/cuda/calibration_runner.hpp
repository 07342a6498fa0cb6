// Chooses how many threads share the summary of a round, and launches the calibration.
#pragma once

#include "kernels/cuda/calibration_launch.hpp"
#include "src/backends/cuda/launch_planner.hpp"

namespace bregot::detail::gpu {

template <class Real>
class CudaRunner<SummaryJob<Real>> final : public Runner<SummaryJob<Real>> {
  using Job = SummaryJob<Real>;

 public:
  CudaRunner(Backend& backend, const Card& card, const Job& job)
      : planner_(backend, card, job.learners) {
    const Index packs = planner_.packs();
    if (planner_.allows(Regime::warp) && packs <= Index{8} * warp_size) {
      planner_.in_warps(summary_kernel<Real>(true), summary_warp_threads,
                        std::clamp<Index>(packs, 2, warp_size));
      planner_.limit_blocks(planner_.resident_blocks());
    } else {
      const bool forced = card.forced == Regime::grid;
      const Index threads = whole_warps(packs / 4, summary_block_threads);
      const Index useful = std::max<Index>(packs / (8 * threads), forced ? 2 : 1);
      planner_.in_grid(summary_kernel<Real>(false), threads, useful, job.problems);
    }
    // A few teams of many blocks fill the card too, and their columns take less room.
    constexpr Index most_scratch_bytes = Index{32} << 20;
    planner_.limit_teams(
        std::max<Index>(most_scratch_bytes / (Job::scratch_slots * planner_.column_bytes()), 1));
    planner_.allocate_scratch(job.problems, Job::scratch_slots);
  }

  void run(const Job& job) override { planner_.launch(job); }

 private:
  LaunchPlanner<Real> planner_;
};

template <class Real>
class CudaRunner<CalibrationJob<Real>> final : public Runner<CalibrationJob<Real>> {
 public:
  CudaRunner(Backend& /*backend*/, const Card& card, const CalibrationJob<Real>& /*job*/)
      : card_(card) {}

  void run(const CalibrationJob<Real>& job) override {
    const Index blocks = std::min(divide_up(job.problems, calibration_threads), Index{1} << 30);
    launch_kernel(card_, calibration_kernel<Real>(), {{blocks, 1, 1}, calibration_threads}, job);
  }

 private:
  Card card_;
};

}  // namespace bregot::detail::gpu
