// The parts of a round, compiled for each instruction set.

#include "kernels/cpu/partial_rounds.hpp"

#include <optional>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/partial_rounds.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/target.hpp"

HWY_BEFORE_NAMESPACE();

#include "kernels/cpu/kl_rounds.hpp"

namespace bregot::detail::BREGOT_TARGET {

template <class Real>
void add_losses(const RoundsJob<Real>& job, const RowWorkspace<Real>& workspace) {
  CpuRowTeam<Real> team(job.learners, RoundsJob<Real>::scratch_slots, workspace, {});
  const auto columns = load_state<true, false>(team, job, 0);
  KlRounds<Real> rounds(team, job, 0, columns, *job.running);
  for (Index round = 0; round < job.rounds; ++round) rounds.add_losses(round);
  rounds.reweigh();
  rounds.normalise();
}

}  // namespace bregot::detail::BREGOT_TARGET

HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bregot::detail {

template <class Real>
AddLosses<Real> add_losses_for(const InstructionSet& set) {
  const std::array<AddLosses<Real>, 3> versions{BREGOT_VERSIONS(add_losses<Real>)};
  return versions.at(set.index);
}

template AddLosses<float> add_losses_for(const InstructionSet&);
template AddLosses<double> add_losses_for(const InstructionSet&);

}  // namespace bregot::detail
#endif
