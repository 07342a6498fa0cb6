// Chooses how many threads share a variational problem, and where its columns are.
#pragma once

#include "kernels/cuda/variational_launch.hpp"
#include "src/backends/cuda/runner.hpp"

namespace bregot::detail::gpu {

template <class Real>
class CudaRunner<VariationalJob<Real>> final : public Runner<VariationalJob<Real>> {
  using Job = VariationalJob<Real>;

 public:
  CudaRunner(Backend& backend, const Card& card, const Job& job_template)
      : card_(card), packs_(divide_up(job_template.learners, pack_bytes / sizeof(Real))) {
    const OnDevice scope(card.device);
    launch_.pitch = divide_up(packs_, 2) * (sector_bytes / Index{sizeof(Real)});
    // A covariance has a row for every coordinate, which a block's warps share out.
    const bool in_full = job_template.roots != nullptr;
    const bool short_rows =
        in_full ? job_template.learners <= warp_size : packs_ <= Index{2} * warp_size;
    const Regime least = card.forced.value_or(Regime::warp);
    if (least == Regime::warp && short_rows) {
      plan_warps(job_template);
      return;
    }
    kernel_ = variational_kernel<Real>(false);
    threads_ = whole_warps(in_full ? variational_block_threads : packs_, variational_block_threads);
    blocks_ = job_template.problems;
    if (least == Regime::grid || !reserve(1)) plan_grid(backend, job_template);
  }

  void run(const Job& job) override {
    const OnDevice scope(card_.device);
    launch_kernel(kernel_, blocks_, threads_, shared_bytes_, launch_.blocks > 1, card_, job,
                  launch_);
  }

 private:
  /// Every lane repeats the scalar work, so a problem has few, unless the card has lanes to spare.
  void plan_warps(const Job& job_template) {
    kernel_ = variational_kernel<Real>(true);
    threads_ = variational_warp_threads;
    const Index spare =
        Index{card_.processors} * 2 * variational_warp_threads / job_template.problems;
    const Index lanes = std::clamp<Index>(std::max(divide_up(packs_, 2), spare), 4, warp_size);
    launch_.lanes = static_cast<int>(power_of_two(lanes));
    blocks_ = divide_up(job_template.problems, threads_ / launch_.lanes);
    reserve(threads_ / launch_.lanes);  // 48 KiB at most, which every card has.
  }

  /// Makes room in a block for the columns of so many problems, if it has that much.
  bool reserve(Index problems) {
    const Index bytes = problems * Job::scratch_slots * launch_.pitch * Index{sizeof(Real)};
    if (bytes > reserve_shared(kernel_, card_)) return false;
    shared_bytes_ = static_cast<std::size_t>(bytes);
    return true;
  }

  void plan_grid(Backend& backend, const Job& job_template) {
    // Only a forced grid has rows short enough for the clamps to matter. They keep it many blocks.
    threads_ = whole_warps(packs_ / 4, variational_block_threads);
    const Index resident = resident_blocks(kernel_, threads_, 0, card_);
    const Index teams = std::min(job_template.problems, resident);
    const Index each = std::min(resident / teams, std::max<Index>(divide_up(packs_, threads_), 2));
    blocks_ = teams * each;
    scratch_ = {backend, teams * (job_template.gathers ? Job::scratch_slots : Job::work_slots) *
                             launch_.pitch};
    partials_ = {backend, 2 * blocks_ * widest_reduction};
    barriers_ = Buffer<Barrier>::zeros(backend, teams);
    launch_.blocks = static_cast<int>(each);
    launch_.on_chip = false;
    launch_.scratch = scratch_.data();
    launch_.partials = partials_.data();
    launch_.barriers = barriers_.data();
  }

  Card card_;
  Index packs_;  // In one column.
  const void* kernel_ = nullptr;
  Index threads_ = 0;
  Index blocks_ = 0;
  std::size_t shared_bytes_ = 0;
  Launch<Real> launch_;
  Buffer<Real> scratch_;
  Buffer<Real> partials_;
  Buffer<Barrier> barriers_;
};

}  // namespace bregot::detail::gpu
