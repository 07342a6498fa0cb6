// Lays a kernel's teams out on the card, holds the memory that they share, and launches them.
#pragma once

#include "src/backends/cuda/launch_kernel.hpp"
#include "src/core/buffer.hpp"

namespace bregot::detail::gpu {

/// Each job has a specialisation, which chooses its kernel and the size of its teams.
template <class Job>
class CudaRunner;

/// A runner calls one of `in_warps`, `in_blocks` and `in_grid`. Every kernel loops over its share
/// of the problems, so there may be fewer teams than problems.
template <class Real>
class LaunchPlanner {
 public:
  /// `length` is that of a column.
  LaunchPlanner(Backend& backend, const Card& card, Index length)
      : backend_(&backend), card_(card), packs_(divide_up(length, pack_bytes / sizeof(Real))) {
    launch_.pitch = divide_up(packs_, 2) * (sector_bytes / Index{sizeof(Real)});
  }

  [[nodiscard]] const Card& card() const { return card_; }
  [[nodiscard]] Index packs() const { return packs_; }
  [[nodiscard]] Index column_bytes() const { return launch_.pitch * Index{sizeof(Real)}; }
  /// Whether the regime is the one forced, or one for longer rows.
  [[nodiscard]] bool allows(Regime regime) const { return regime >= card_.forced.value_or(regime); }

  /// Lets a kernel ask for all the shared memory there is, and returns its bytes. The limit belongs
  /// to the kernel, which other runners share, so it is always the most.
  [[nodiscard]] Index reserve_shared(const void* kernel) const {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel), "load a kernel");
    const int room = card_.shared_bytes - static_cast<int>(attributes.sharedSizeBytes);
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, room),
          "reserve shared memory");
    return room;
  }

  /// A block for each team.
  void in_blocks(const void* kernel, Index threads, Index shared_bytes = 0) {
    kernel_ = kernel;
    threads_ = threads;
    shared_bytes_ = static_cast<std::size_t>(shared_bytes);
  }

  /// At least `lanes` threads of a warp for each team.
  void in_warps(const void* kernel, Index threads, Index lanes, Index shared_bytes = 0) {
    in_blocks(kernel, threads, shared_bytes);
    launch_.lanes = static_cast<int>(power_of_two(lanes));
    teams_per_block_ = threads / launch_.lanes;
  }

  /// The blocks that fit on the card together are shared out among the teams, up to `useful` each.
  void in_grid(const void* kernel, Index threads, Index useful, Index problems) {
    in_blocks(kernel, threads);
    most_blocks_ = resident_blocks();
    useful_blocks_ = useful;
    partials_ = {*backend_, 2 * most_blocks_ * widest_reduction};
    barriers_ = Buffer<Barrier>::zeros(*backend_, std::min(problems, most_blocks_));
    launch_.partials = partials_.data();
    launch_.barriers = barriers_.data();
    launch_.on_chip = false;
  }

  /// How many blocks of the chosen kernel the whole card holds at once.
  [[nodiscard]] Index resident_blocks() const {
    int each = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel_, static_cast<int>(threads_),
                                                        shared_bytes_),
          "size a launch");
    return Index{std::max(each, 1)} * card_.processors;
  }
  void limit_blocks(Index most) { most_blocks_ = std::min(most_blocks_, most); }
  void limit_teams(Index most) { most_teams_ = most; }
  void limit_blocks_per_team(Index most) { useful_blocks_ = most; }

  [[nodiscard]] Index blocks_per_team(Index problems) const {
    if (!card_.cooperative) return 1;
    return std::clamp<Index>(most_blocks_ / std::min(problems, most_teams_), 1, useful_blocks_);
  }
  /// It never grows as the problems get fewer.
  [[nodiscard]] Index teams(Index problems) const {
    return teams_per_block_ * std::min(divide_up(std::min(problems, most_teams_), teams_per_block_),
                                       most_blocks_ / blocks_per_team(problems));
  }

  /// Gives each team so many columns in global memory.
  void allocate_scratch(Index problems, Index columns) {
    scratch_ = {*backend_, teams(problems) * columns * launch_.pitch};
    launch_.scratch = scratch_.data();
    launch_.on_chip = false;
  }

  /// What the kernel is told of a launch for so many problems.
  [[nodiscard]] Launch<Real> describe(Index problems) const {
    Launch<Real> launch = launch_;
    launch.blocks = static_cast<int>(blocks_per_team(problems));
    launch.teams = teams(problems);
    return launch;
  }

  /// `kernel`, if given, is another with the same needs.
  template <class Job>
  void launch(const Job& job, const void* kernel = nullptr) const {
    launch_with(job, describe(job.problems), kernel);
  }

  /// For a kernel whose second argument holds more than `describe` gives.
  template <class Job, class Argument>
  void launch_with(const Job& job, const Argument& argument, const void* kernel = nullptr) const {
    const Index each = blocks_per_team(job.problems);
    const Index blocks = teams(job.problems) / teams_per_block_ * each;
    launch_kernel(card_, kernel == nullptr ? kernel_ : kernel,
                  {{blocks, 1, 1}, threads_, static_cast<Index>(shared_bytes_), each > 1}, job,
                  argument);
  }

 private:
  Backend* backend_;
  Card card_;
  Index packs_;  // In one column.
  const void* kernel_ = nullptr;
  Index threads_ = 0;
  std::size_t shared_bytes_ = 0;
  Index teams_per_block_ = 1;
  Index most_blocks_ = Index{1} << 30;
  Index most_teams_ = Index{1} << 40;
  Index useful_blocks_ = 1;
  Launch<Real> launch_;
  Buffer<Real> scratch_;
  Buffer<Real> partials_;
  Buffer<Barrier> barriers_;
};

}  // namespace bregot::detail::gpu
