// Chooses where the normaliser and the Bregman rounds keep a row.
#pragma once

#include "kernels/cuda/layers_launch.hpp"
#include "src/backends/cuda/launch_planner.hpp"
#include "src/backends/cuda/long_rounds_runner.hpp"
#include "src/backends/cuda/thread_plan.hpp"

namespace bregot::detail::gpu {

template <class Job>
class CudaRunner final : public Runner<Job> {
  using Real = typename Job::Real;
  using Limit = Limits<Job>;

 public:
  CudaRunner(Backend& backend, const Card& card, const Job& job)
      : planner_(backend, card, job.learners) {
    if constexpr (Limit::rounds) {
      if (job.extended() && job.custom.grid == nullptr && plan_threads(planner_, job)) return;
    }
    const Index threads = divide_up(planner_.packs(), Limit::packs);
    const bool in_warps = allows(job, Regime::warp) && threads <= warp_size;
    if (in_warps) {
      plan_warps(job, threads);
    } else if (Limit::rounds && allows(job, Regime::block) && threads <= Limit::block_threads) {
      const Index block = whole_warps(threads, Limit::block_threads);
      planner_.in_blocks(kernel_for(job, Regime::block), block, block * register_tile_bytes);
      plain_kernel_ = kernel_for(job, Regime::block, true);
    } else if (!allows(job, Regime::shared) || !plan_shared(job)) {
      plan_grid(job);
      if constexpr (Limit::rounds) {
        if (LongRoundsRunner<Real>::suits(job))
          long_rounds_.emplace(backend, card, job, planner_.describe(job.problems).scratch);
      }
      return;
    }
    // A team reads a reference that all rows share just once, so few teams read the least.
    if (!Limit::rounds && job.geometry.reference) {
      planner_.limit_blocks(planner_.resident_blocks());
      // Teams within a warp are so many that six blocks a processor are enough.
      if (in_warps) planner_.limit_blocks(Index{6} * card.processors);
    }
  }

  void run(const Job& job) override {
    if constexpr (Limit::rounds) {
      if (long_rounds_ && job.plain()) return long_rounds_->run(job);
      if (job.plain() && !job.allow_missing) return planner_.launch(job, plain_kernel_);
    }
    planner_.launch(job);
  }

 private:
  /// The shared memory of a thread whose row is in registers.
  static constexpr Index register_tile_bytes =
      Index{Limit::packs} * pack_bytes + (Limit::rounds ? Index{sizeof(HeldTotals)} : 0);
  static_assert(Limit::block_threads * register_tile_bytes <= Index{44} * 1024,
                "A block has 48 KiB unasked, and its reductions take up to 4");

  [[nodiscard]] bool allows([[maybe_unused]] const Job& job, Regime regime) const {
    if constexpr (Limit::rounds) {
      if (job.extended() && regime < Regime::shared) return false;
    }
    return planner_.allows(regime);
  }

  static const void* memory_kernel(const Job& job, Regime regime) {
    if constexpr (Limit::rounds) {
      if (job.custom.grid != nullptr)
        return regime == Regime::grid ? job.custom.grid : job.custom.shared;
      if (job.extended()) return extended_kernel_for(job, regime);
    }
    return kernel_for(job, regime);
  }

  void plan_warps(const Job& job, Index threads) {
    // Few lanes make for short reductions. Rows of whole sectors are read straight into registers,
    // and get lanes enough to ask for a cache line at a time. A problem's scalars need two.
    const bool whole_sectors = job.learners * Index{sizeof(Real)} % sector_bytes == 0;
    const Index least =
        std::min<Index>(whole_sectors ? 8 : (Limit::rounds ? 2 : 1), planner_.packs());
    Index lanes = std::max(threads, least);
    // Shuffles are faster in a full warp, which a lone problem would leave partly empty.
    if (Limit::rounds && job.problems == 1 && lanes > 1) lanes = warp_size;
    planner_.in_warps(kernel_for(job, Regime::warp), Limit::warp_threads, lanes,
                      Limit::warp_threads * register_tile_bytes);
    plain_kernel_ = kernel_for(job, Regime::warp, true);
  }

  /// False if the row does not fit.
  bool plan_shared(const Job& job) {
    const void* kernel = memory_kernel(job, Regime::shared);
    const Index room = planner_.reserve_shared(kernel);
    const Index bytes = job.slots_used() * planner_.column_bytes();
    if (bytes > room) return false;
    Index threads = whole_warps(planner_.packs(), Limit::memory_threads);
    // Every warp repeats the normaliser's steps, so a row gets only its share of a processor's
    // threads.
    const Index rows = std::min(room / bytes, divide_up(job.problems, planner_.card().processors));
    if (!Limit::rounds)
      threads = whole_warps(Limit::resident_threads / rows / warp_size * warp_size, threads);
    planner_.in_blocks(kernel, threads, bytes);
    // A row that fills the processor has no other to hide its loads, so it fetches the next ahead.
    if (!Limit::rounds && rows == 1) planner_.limit_blocks(planner_.resident_blocks());
    return true;
  }

  void plan_grid(const Job& job) {
    // Only a forced grid has rows short enough for the clamps to matter. They keep it many blocks.
    const Index threads = whole_warps(planner_.packs() / 4, Limit::memory_threads);
    const Index useful = std::max<Index>(divide_up(planner_.packs(), 2 * threads), 2);
    planner_.in_grid(memory_kernel(job, Regime::grid), threads, useful, job.problems);
    bool scratch = Limit::rounds;
    if constexpr (requires { job.needs_scratch(); }) scratch = job.needs_scratch();
    if (scratch) planner_.allocate_scratch(job.problems, Job::scratch_slots);
  }

  LaunchPlanner<Real> planner_;
  const void* plain_kernel_ = nullptr;  // Only rows in registers have one.
  std::optional<LongRoundsRunner<Real>> long_rounds_;
};

}  // namespace bregot::detail::gpu
