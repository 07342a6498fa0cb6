// A long replay, cut along time into chunks that the rounds' kernel runs as a batch of problems.
// These are the steps between those runs. Plain C++, shared by the kernels and the host code.
#pragma once

#include "kernels/cuda/launch.hpp"

namespace bregot::detail::gpu {

inline constexpr int most_chunks = 1024;
inline constexpr int chunk_threads = 256;  ///< In a block of any step.

/// What is kept of a chunk from one sweep to the next.
struct Chunk {
  Index skipped = 0;       ///< The rounds that the first sweep left out of the sums.
  double next_gap = 0;     ///< The gap Γ to start from in the next sweep.
  double start_gap = 0;    ///< Γ before the chunk, when it last ran.
  double end_gap = 0;      ///< Γ after it.
  double sensitivity = 1;  ///< The derivative of `end_gap`² in `start_gap`².
};

template <class Real>
struct ChunksJob {
  RoundsJob<Real> whole;  ///< The call.
  Index problem = 0;      ///< Which of its problems is cut.
  Index chunk_rounds = 0;
  int sweep = 0;  ///< The one that ran last.

  // The batch of chunks.
  RuleState<Real> state;
  Status* statuses = nullptr;
  Index* lengths = nullptr;  ///< 0 for a chunk that the next sweep leaves as it is.
  Chunk* chunks = nullptr;

  double* start_sums = nullptr;  ///< [chunks, p]: H before each chunk.
  double* end_totals = nullptr;  ///< [p]: L after the last.
  Index* rounds_left = nullptr;  ///< For each problem of the call: 0, or all if it was given up.
};

/// Each takes a `ChunksJob`.
struct ChunkKernels {
  const void* clear;         ///< A block for each chunk: gives it a new problem's state.
  const void* scan;          ///< A block for each 32 learners: adds up the chunks' H and L.
  const void* correct_gaps;  ///< One block: finds which chunks must run again, and from what Γ.
  const void* restart;       ///< A block for each chunk: gives it the state before its rounds.
  const void* commit;        ///< One block: moves the problem's own state past all chunks.
};

template <class Real>
ChunkKernels chunk_kernels();

}  // namespace bregot::detail::gpu
