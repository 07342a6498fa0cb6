// The kernel for plain `kl` rounds on long rows. Plain C++, shared with the host code.
#pragma once

#include "kernels/cuda/launch.hpp"

namespace bregot::detail::gpu {

/// Each processor takes one block, which keeps the barrier between blocks short.
inline constexpr int long_rounds_threads = 512;

/// The columns that those rounds change: H and L, each followed in float by its rounding errors.
template <class Real>
inline constexpr int running_columns = RoundsJob<Real>::compensated ? 4 : 2;

template <class Real>
struct LongRoundsLaunch {
  Launch<Real> grid;
  int held_columns = 0;  ///< So many of the running columns fit in shared memory.
  int held_packs = 0;    ///< Of one column, in one block.
};

/// To be launched with (RoundsJob, LongRoundsLaunch).
template <class Real>
const void* long_rounds_kernel();

}  // namespace bregot::detail::gpu
