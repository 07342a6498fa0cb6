// The transport mathematics, compiled for each instruction set.

#include "kernels/cpu/transport.hpp"
#include "kernels/transport/newton_progress.hpp"
#include "kernels/transport/product_rows.hpp"
#include "kernels/transport/scan.hpp"
#include "kernels/transport/workspace_layout.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/transport.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/lanes.hpp"

HWY_BEFORE_NAMESPACE();

#include "kernels/cpu/array_team.hpp"

namespace bregot::detail::BREGOT_TARGET {
constexpr Served served;
}  // namespace bregot::detail::BREGOT_TARGET

#include "kernels/transport/tasks.hpp"

namespace bregot::detail::BREGOT_TARGET {

void transport(const TransportJob& job, const Assignment& assignment) {
  TransportTeam team({assignment.threads, assignment.slabs});
  Workspace workspace(team, job, assignment.layout, assignment.memory);
  switch (family_of(job)) {
    case TaskFamily::sinkhorn:
      return run<TaskFamily::sinkhorn>(workspace, assignment.share);
    case TaskFamily::steps:
      return run<TaskFamily::steps>(workspace, assignment.share);
    case TaskFamily::sweeps:
      return run<TaskFamily::sweeps>(workspace, assignment.share);
  }
}

}  // namespace bregot::detail::BREGOT_TARGET

HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bregot::detail {

TransportKernel transport_kernel(const InstructionSet& set) {
  const std::array<TransportKernel, 3> versions{BREGOT_VERSIONS(transport)};
  return versions.at(set.index);
}

}  // namespace bregot::detail
#endif
