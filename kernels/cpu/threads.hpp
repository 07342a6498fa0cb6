// The CPU's threads, and how they share a job.
#pragma once

#include <algorithm>
#include <array>

#include "kernels/common/prelude.hpp"

namespace bregot::detail {

/// Rows are reduced chunk by chunk, and the chunks' results added in order, in double. So the bits
/// do not depend on which thread has which chunk.
inline constexpr Index chunk_size = 2048;

/// Fewer elements of a matrix than this do not pay for waking a thread.
inline constexpr Index slab_grain = 65536;

/// Into how many runs of rows a product is split. Each costs about five rows more.
inline Index slabs_for(Index rows, Index length) {
  return std::clamp<Index>(std::min(rows / 128, rows * length / slab_grain), 1, 64);
}

/// One chunk's results, on a cache line of their own.
struct alignas(64) Partial {
  std::array<double, widest_reduction> values;
};

/// The memory that the threads working on one row share.
template <class Real>
struct RowWorkspace {
  Real* columns = nullptr;      ///< The job's scratch columns, then the active set's two.
  Index pitch = 0;              ///< From one column to the next.
  Index* counts = nullptr;      ///< For each chunk, the active set's length.
  Partial* partials = nullptr;  ///< Two for each chunk.
};

/// A thread's place among those that work on one row.
struct ThreadRank {
  int rank = 0;
  int size = 1;
};

int default_threads();

/// Calls `work(context, thread)` on up to `threads` threads at once. It must not throw.
void in_parallel(int threads, void (*work)(void*, ThreadRank), void* context);

/// Waits for the other threads of `in_parallel`. Exported for the kernels that programs compile.
BREGOT_API void barrier();

}  // namespace bregot::detail
