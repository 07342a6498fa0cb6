// Runs a job's rounds a few at a time.
#pragma once

#include <algorithm>
#include <tuple>

#include "kernels/common/jobs.hpp"

namespace bregot::detail {

/// Calls `run(part)` for successive parts of the job, of at most `tile` rounds.
template <class Real, class Run>
void in_parts(RoundsJob<Real> job, Index tile, Run run) {
  for (Index left = job.rounds; left > 0; left -= job.rounds) {
    job.rounds = std::min(tile, left);
    run(job);
    if (left == job.rounds) return;
    job.first_round += tile;
    std::apply(
        [&](auto&... tables) { ((tables.data += tables ? tile * tables.round_stride : 0), ...); },
        std::tie(job.values, job.targets, job.awake, job.drawn, job.traced_losses,
                 job.traced_forecasts, job.traced_draws, job.traced_weights));
  }
}

/// How many rounds of `bytes` each a buffer between two jobs holds: what the CPU's cache keeps, or
/// enough to hide a GPU's launches.
inline Index tile_rounds(Device device, Index bytes) {
  const Index room = device == Device::cpu ? Index{256} << 10 : Index{16} << 20;
  return std::clamp<Index>(room / bytes, 1, 1024);
}

}  // namespace bregot::detail
