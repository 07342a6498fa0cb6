// The parts of a plain `kl` round on losses that a thread repeats when it shares a replay. They
// give the bits that the whole round gives.
#pragma once

#include "kernels/cpu/dispatch.hpp"

namespace bregot::detail {

/// Adds the rounds of a job's first problem to H, L and the measures of their range without playing
/// them, and then sets the weights. It does not look for bad data, which only spoils its result.
template <class Real>
using AddLosses = void (*)(const RoundsJob<Real>&, const RowWorkspace<Real>&);

template <class Real>
AddLosses<Real> add_losses_for(const InstructionSet& set);

}  // namespace bregot::detail
