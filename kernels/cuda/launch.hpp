// How a job is spread over the GPU. Plain C++, shared by the kernels and the host code.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/common/prelude.hpp"

namespace bregot::detail::gpu {

/// Where a row lives, from the shortest rows to the longest.
enum class Regime : std::uint8_t {
  warp,    ///< In the registers of a warp, or of part of one.
  block,   ///< In the registers of a block. Only for rounds: the normaliser is faster in `shared`.
  shared,  ///< In a block's shared memory.
  grid,    ///< In global memory, with one block or many.
};

inline constexpr int warp_size = 32;
inline constexpr int pack_bytes = 16;
inline constexpr int sector_bytes = 32;

/// The sizes that a job's kernels are compiled for. The rounds hold many more columns.
template <class Job>
struct Limits {
  static constexpr bool rounds = requires(Job job) { job.rounds; };
  static constexpr int packs = rounds ? 2 : 4;  ///< Of each column, in one thread's registers.
  static constexpr int warp_threads = 128;
  static constexpr int block_threads = 256;
  static constexpr int memory_threads = rounds ? 256 : 512;
  static constexpr int resident_threads = rounds ? 512 : 1024;  ///< The aim for one processor.
};

/// A thread's copy. The padding puts its neighbours' in other banks.
struct HeldTotals {
  RunningTotals own;
  std::byte padding[pack_bytes];
};

/// Lets the blocks of one row wait for each other. Its top bit flips each time that all have come.
struct alignas(128) Barrier {
  unsigned count;
};

/// A kernel's argument beside the job.
template <class Real>
struct Launch {
  int lanes = 0;                ///< Threads for each row, in the warp regime.
  int blocks = 1;               ///< Blocks for each row.
  bool on_chip = true;          ///< False in the grid regime, which alone uses the pointers.
  Index teams = 0;              ///< Side by side, where rows are in registers.
  Index pitch = 0;              ///< From one column in shared or scratch memory to the next.
  Real* scratch = nullptr;      ///< The scratch columns of each team.
  Real* partials = nullptr;     ///< For each block, two sets of a reduction's results.
  Barrier* barriers = nullptr;  ///< One for each team.
};

/// The kernel for jobs like `job_template`, to be launched with (Job, Launch). With `plain` it
/// runs only rounds that are `plain()`.
template <class Job>
const void* kernel_for(const Job& job_template, Regime regime, bool plain = false);

/// The same for rounds that are `extended()`, in the regimes `shared` and `grid`.
template <class Job>
const void* extended_kernel_for(const Job& job_template, Regime regime);

}  // namespace bregot::detail::gpu
