// The parts of a plain `kl` round on losses that a thread repeats when it shares a replay. They
// give the bits that the whole round gives.
#pragma once

#include "kernels/cpu/dispatch.hpp"

namespace bregot::detail {

/// The automatic rate's state after a round.
struct RateUpdate {
  double gap;
  double rate;
};

/// Each works on the first problem of a job. None looks for bad data, which only spoils its result.
template <class Real>
struct PartialRounds {
  using Job = RoundsJob<Real>;
  using Workspace = RowWorkspace<Real>;

  /// Adds the job's rounds to H, L and the measures of their range, without playing them.
  void (*add_losses)(const Job&, const Workspace&);
  /// Sets the weights from H and the rate, and meanwhile fetches the job's second round.
  void (*set_weights)(const Job&, const Workspace&);
  /// Moves H, the weights and the automatic rate through the job's rounds, and keeps no account.
  void (*find_rates)(const Job&, const Workspace&, RateUpdate* updates);
};

template <class Real>
PartialRounds<Real> partial_rounds(const InstructionSet& set);

}  // namespace bregot::detail
