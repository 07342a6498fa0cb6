// Runs rounds a few at a time.
#pragma once

#include <algorithm>

#include "kernels/common/jobs.hpp"

namespace bregot::detail {

/// Calls `run(part)` for successive parts of the call, of at most `tile` rounds.
template <class Real, class Run>
void in_parts(Rounds<Real> call, Index tile, Run run) {
  for (Index left = call.rounds; left > 0; left -= call.rounds) {
    call.rounds = std::min(tile, left);
    run(call);
    if (left == call.rounds) return;
    call.skip(tile);
  }
}

/// How many rounds of `bytes` each a buffer between two jobs holds: what the CPU's cache keeps, or
/// enough to hide a GPU's launches.
inline Index tile_rounds(Device device, Index bytes) {
  const Index room = device == Device::cpu ? Index{256} << 10 : Index{16} << 20;
  return std::clamp<Index>(room / bytes, 1, 1024);
}

/// With fewer rounds in a tile, a large batch would spend its time on loading the rule's state.
inline constexpr Index least_pipeline_tile = 16;

}  // namespace bregot::detail
