// Launches plain `kl` rounds on rows in the regime `grid`.
#pragma once

#include "kernels/cuda/long_rounds_launch.hpp"
#include "src/backends/cuda/launch_planner.hpp"

namespace bregot::detail::gpu {

template <class Real>
class LongRoundsRunner {
 public:
  [[nodiscard]] static bool suits(const RoundsJob<Real>& job) {
    return job.geometry.form == Form::entropy && job.plain() && !job.extended() && !job.signals;
  }

  /// `scratch` is that of the general kernel, which has at least as many teams.
  LongRoundsRunner(Backend& backend, const Card& card, const RoundsJob<Real>& job, Real* scratch)
      : planner_(backend, card, job.learners) {
    const void* kernel = long_rounds_kernel<Real>();
    const Index packs = planner_.packs();
    const Index threads = whole_warps(packs / 4, long_rounds_threads);
    planner_.in_grid(kernel, threads, std::max<Index>(divide_up(packs, threads), 2), job.problems);
    planner_.limit_blocks(card.processors);
    launch_.grid = planner_.describe(job.problems);
    launch_.grid.scratch = scratch;

    const Index own_packs = divide_up(packs, launch_.grid.blocks * threads) * threads;
    const Index held = std::min<Index>(planner_.reserve_shared(kernel) / (own_packs * pack_bytes),
                                       running_columns<Real>);
    launch_.held_columns = static_cast<int>(held);
    launch_.held_packs = held > 0 ? static_cast<int>(own_packs) : 0;
    planner_.in_blocks(kernel, threads, held * own_packs * pack_bytes);
  }

  void run(const RoundsJob<Real>& job) const { planner_.launch_with(job, launch_); }

 private:
  LaunchPlanner<Real> planner_;
  LongRoundsLaunch<Real> launch_;
};

}  // namespace bregot::detail::gpu
