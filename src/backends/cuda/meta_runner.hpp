// Chooses how many threads share a panel's problem. Its columns are in global memory.
#pragma once

#include "kernels/cuda/meta_launch.hpp"
#include "src/backends/cuda/runner.hpp"

namespace bregot::detail::gpu {

template <class Real>
class CudaRunner<MetaJob<Real>> final : public Runner<MetaJob<Real>> {
  using Job = MetaJob<Real>;

 public:
  CudaRunner(Backend& backend, const Card& card, const Job& job_template) : card_(card) {
    const OnDevice scope(card.device);
    const Index packs = divide_up(job_template.learners, pack_bytes / sizeof(Real));
    const Regime least = card.forced.value_or(Regime::warp);
    const bool within_warp = least == Regime::warp && packs <= Index{2} * warp_size;
    kernel_ = meta_kernel<Real>(within_warp);
    launch_.pitch = divide_up(packs, 2) * (sector_bytes / Index{sizeof(Real)});
    launch_.on_chip = false;
    const Index teams = within_warp
                            ? plan_warps(job_template, packs)
                            : plan_blocks(backend, job_template, packs, least == Regime::grid);
    scratch_ = {backend, teams * Job::scratch_slots * launch_.pitch};
    launch_.scratch = scratch_.data();
  }

  void run(const Job& job) override {
    const OnDevice scope(card_.device);
    launch_kernel(kernel_, blocks_, threads_, 0, launch_.blocks > 1, card_, job, launch_);
  }

 private:
  // These return the number of teams.

  /// Every lane repeats the scalar work, so a problem has few, unless the card has lanes to spare.
  Index plan_warps(const Job& job_template, Index packs) {
    threads_ = meta_warp_threads;
    const Index resident = resident_blocks(kernel_, threads_, 0, card_);
    const Index spare = resident * threads_ / job_template.problems;
    const Index lanes =
        power_of_two(std::clamp<Index>(std::max(divide_up(packs, 2), spare), 2, warp_size));
    launch_.lanes = static_cast<int>(lanes);
    blocks_ = std::min(divide_up(job_template.problems, threads_ / lanes), resident);
    return blocks_ * (threads_ / lanes);
  }

  /// A round has many reductions, so only long rows pay for the barrier between blocks.
  Index plan_blocks(Backend& backend, const Job& job_template, Index packs, bool forced_grid) {
    threads_ = whole_warps(forced_grid ? packs / 4 : packs, meta_block_threads);
    const Index resident = resident_blocks(kernel_, threads_, 0, card_);
    const Index teams = std::min(job_template.problems, resident);
    const Index useful = std::max<Index>(packs / (8 * threads_), forced_grid ? 2 : 1);
    launch_.blocks = static_cast<int>(std::min(resident / teams, useful));
    blocks_ = teams * launch_.blocks;
    partials_ = {backend, 2 * blocks_ * widest_reduction};
    barriers_ = Buffer<Barrier>::zeros(backend, teams);
    launch_.partials = partials_.data();
    launch_.barriers = barriers_.data();
    return teams;
  }

  Card card_;
  const void* kernel_ = nullptr;
  Index threads_ = 0;
  Index blocks_ = 0;
  Launch<Real> launch_;
  Buffer<Real> scratch_;
  Buffer<Real> partials_;
  Buffer<Barrier> barriers_;
};

}  // namespace bregot::detail::gpu
