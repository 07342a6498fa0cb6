// The interleaved kernels of one job, for each instruction set. The build compiles this file once
// for each BREGOT_JOB.

#include "kernels/cpu/interleaved/interleaved.hpp"

#include <cstddef>
#include <cstring>
#include <span>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/interleaved/interleaved.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/lanes.hpp"

HWY_BEFORE_NAMESPACE();

#include "kernels/cpu/interleaved/bregman.hpp"
#include "kernels/cpu/interleaved/mixture.hpp"
#include "kernels/cpu/interleaved/normalise.hpp"
#include "kernels/cpu/interleaved/rounds.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// Calls `use` with the class that runs the job.
template <class Real, class Use>
BREGOT_HOT void with_worker(const RoundsJob<Real>& job, const Use use) {
  if (job.geometry.form == Form::entropy) {
    use(std::type_identity<InterleavedRounds<InterleavedBregman<Real, Entropy<Real>>>>{});
  } else {
    use(std::type_identity<InterleavedRounds<InterleavedBregman<Real, Power<Real, Form::any>>>>{});
  }
}
template <class Real, class Use>
BREGOT_HOT void with_worker(const MetaJob<Real>& /*job*/, const Use use) {
  use(std::type_identity<InterleavedRounds<InterleavedMixture<Real>>>{});
}
template <class Real, class Use>
BREGOT_HOT void with_worker(const NormaliseJob<Real>& /*job*/, const Use use) {
  use(std::type_identity<InterleavedNormaliser<Real>>{});
}

template <class Job>
Index interleaved_bytes(const Job& job) {
  Arena arena;
  with_worker(job, [&]<class Worker>(std::type_identity<Worker>)
                       BREGOT_LAMBDA { const Worker worker(job, arena, {}, nullptr); });
  return arena.used();
}

template <class Job, class Real = typename Job::Real>
void run_interleaved(const Job& job, Share share, std::byte* memory,
                     const RowWorkspace<Real>& workspace, Kernel<Job> general) {
  constexpr Index size = lane_count<Real>;
  static_assert(most_interleaved % size == 0);
  Arena arena(memory);
  with_worker(job, [&]<class Worker>(std::type_identity<Worker>) BREGOT_LAMBDA {
    Worker worker(job, arena, workspace, general);
    for (Index first = share.first; first < share.end; first += size) {
      worker.run(first, std::min(size, share.end - first), first + 2 * size <= share.end);
    }
  });
}

}  // namespace bregot::detail::BREGOT_TARGET

HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bregot::detail {

template <class Job>
InterleavedKernel<Job> interleaved_kernel(const InstructionSet& set) {
  using Functions = InterleavedKernel<Job>;
  const std::array<decltype(Functions::bytes), 3> bytes{BREGOT_VERSIONS(interleaved_bytes<Job>)};
  const std::array<decltype(Functions::run), 3> runs{BREGOT_VERSIONS(run_interleaved<Job>)};
  return {bytes.at(set.index), runs.at(set.index)};
}

template InterleavedKernel<BREGOT_JOB> interleaved_kernel(const InstructionSet&);

}  // namespace bregot::detail
#endif
