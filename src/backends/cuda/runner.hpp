// Chooses a job's regime and launch shape once, and then launches it.
#pragma once

#include "src/backends/cuda/card.hpp"
#include "src/core/buffer.hpp"

namespace bregot::detail::gpu {

template <class Job>
class CudaRunner final : public Runner<Job> {
  using Real = typename Job::Real;
  using Limit = Limits<Job>;

 public:
  CudaRunner(Backend& backend, const Card& card, const Job& job_template)
      : card_(card), packs_(divide_up(job_template.learners, pack_bytes / sizeof(Real))) {
    const OnDevice scope(card.device);
    launch_.pitch = divide_up(packs_, 2) * (sector_bytes / Index{sizeof(Real)});
    const auto allows = [&](Regime regime) {
      return regime >= card.forced.value_or(regime) && regime >= first_regime(job_template);
    };
    const Index threads = divide_up(packs_, Limit::packs);
    if (allows(Regime::warp) && threads <= warp_size) {
      plan_warp(job_template, threads);
    } else if (Limit::rounds && allows(Regime::block) && threads <= Limit::block_threads) {
      plan_registers(job_template, Regime::block, whole_warps(threads, Limit::block_threads));
    } else if (!allows(Regime::shared) || !plan_shared(job_template)) {
      plan_grid(backend, job_template);
    }
    // A team reads a reference that all rows share just once, so few teams read the least.
    if (!Limit::rounds && job_template.geometry.reference && launch_.on_chip) {
      most_blocks_ = resident();
      // Teams within a warp are so many that six blocks a processor are enough.
      if (launch_.lanes > 0) most_blocks_ = std::min(most_blocks_, Index{6} * card_.processors);
    }
  }

  void run(const Job& job) override {
    const OnDevice scope(card_.device);
    if (!launch_.on_chip) {
      // The rows of this call share out the resident blocks, however many rows were planned for.
      launch_.blocks =
          static_cast<int>(std::clamp<Index>(most_blocks_ / job.problems, 1, useful_blocks_));
    }
    const Index teams =
        std::min(divide_up(job.problems, teams_per_block_), most_blocks_ / launch_.blocks);
    launch_.teams = teams * teams_per_block_;
    launch_kernel(kernel_of(job), teams * launch_.blocks, threads_, shared_bytes_,
                  launch_.blocks > 1, card_, job, launch_);
  }

 private:
  static Regime first_regime(const Job& job_template) {
    if constexpr (Limit::rounds) {
      if (job_template.extended()) return Regime::shared;
    }
    return Regime::warp;
  }

  static const void* memory_kernel(const Job& job_template, Regime regime) {
    if constexpr (Limit::rounds) {
      if (job_template.custom.grid != nullptr)
        return regime == Regime::grid ? job_template.custom.grid : job_template.custom.shared;
      if (job_template.extended()) return extended_kernel_for(job_template, regime);
    }
    return kernel_for(job_template, regime);
  }

  [[nodiscard]] const void* kernel_of(const Job& job) const {
    if constexpr (Limit::rounds) {
      if (plain_kernel_ != nullptr && job.plain()) return plain_kernel_;
    }
    return kernel_;
  }

  void plan_registers(const Job& job_template, Regime regime, Index threads) {
    kernel_ = kernel_for(job_template, regime);
    plain_kernel_ = kernel_for(job_template, regime, true);
    threads_ = threads;
    constexpr Index each =
        Index{Limit::packs} * pack_bytes + (Limit::rounds ? Index{sizeof(HeldTotals)} : 0);
    static_assert(Limit::block_threads * each <= Index{44} * 1024,
                  "A block has 48 KiB unasked, and its reductions take up to 4");
    shared_bytes_ = static_cast<std::size_t>(threads * each);
  }

  void plan_warp(const Job& job_template, Index threads) {
    // Few lanes make for short reductions. Rows of whole sectors are read straight into registers,
    // and get lanes enough to ask for a cache line at a time. A problem's scalars need two.
    const bool whole_sectors = job_template.learners * Index{sizeof(Real)} % sector_bytes == 0;
    const Index least = std::min<Index>(whole_sectors ? 8 : (Limit::rounds ? 2 : 1), packs_);
    launch_.lanes = static_cast<int>(power_of_two(std::max(threads, least)));
    // Shuffles are faster in a full warp, which a lone problem would leave partly empty.
    if (Limit::rounds && job_template.problems == 1 && launch_.lanes > 1) launch_.lanes = warp_size;
    plan_registers(job_template, Regime::warp, Limit::warp_threads);
    teams_per_block_ = threads_ / launch_.lanes;
  }

  bool plan_shared(const Job& job_template) {
    kernel_ = memory_kernel(job_template, Regime::shared);
    const Index room = reserve_shared(kernel_, card_);
    const Index bytes = job_template.slots_used() * launch_.pitch * Index{sizeof(Real)};
    if (bytes > room) return false;
    shared_bytes_ = static_cast<std::size_t>(bytes);
    threads_ = whole_warps(packs_, Limit::memory_threads);
    if (Limit::rounds) return true;
    // Every warp repeats the solver's steps, so a row gets only its share of a processor's threads.
    const Index rows = std::min(room / bytes, divide_up(job_template.problems, card_.processors));
    threads_ = whole_warps(Limit::resident_threads / rows / warp_size * warp_size, threads_);
    // A row that fills the processor has no other to hide its loads, so it fetches the next ahead.
    if (rows == 1) most_blocks_ = resident();
    return true;
  }

  void plan_grid(Backend& backend, const Job& job_template) {
    kernel_ = memory_kernel(job_template, Regime::grid);
    // Only a forced grid has rows short enough for the clamps to matter. They keep it many blocks.
    threads_ = whole_warps(packs_ / 4, Limit::memory_threads);
    most_blocks_ = resident();
    useful_blocks_ = std::max<Index>(divide_up(packs_, 2 * threads_), 2);
    const Index teams = std::min(job_template.problems, most_blocks_);
    if (Limit::rounds) scratch_ = {backend, teams * Job::scratch_slots * launch_.pitch};
    partials_ = {backend, 2 * most_blocks_ * widest_reduction};
    barriers_ = Buffer<Barrier>::zeros(backend, teams);

    launch_.on_chip = false;
    launch_.scratch = scratch_.data();
    launch_.partials = partials_.data();
    launch_.barriers = barriers_.data();
  }

  [[nodiscard]] Index resident() const {
    return resident_blocks(kernel_, threads_, shared_bytes_, card_);
  }

  Card card_;
  Index packs_;  // In one row.
  const void* kernel_ = nullptr;
  const void* plain_kernel_ = nullptr;
  Index threads_ = 0;
  Index teams_per_block_ = 1;
  Index most_blocks_ = Index{1} << 30;
  Index useful_blocks_ = 1;  // For one row.
  std::size_t shared_bytes_ = 0;
  Launch<Real> launch_;
  Buffer<Real> scratch_;
  Buffer<Real> partials_;
  Buffer<Barrier> barriers_;
};

}  // namespace bregot::detail::gpu
