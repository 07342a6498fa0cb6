// The kernels for interleaved batches, compiled for each instruction set.

#include "kernels/cpu/interleaved.hpp"

#include <cstddef>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/interleaved.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/target.hpp"

HWY_BEFORE_NAMESPACE();

#include "kernels/cpu/interleaved_batch.hpp"
#include "kernels/cpu/interleaved_normalise.hpp"
#include "kernels/cpu/interleaved_rounds.hpp"

namespace bregot::detail::BREGOT_TARGET {

template <class Job, class Real = typename Job::Real>
void run_interleaved(const Job& job, Share share, const RowWorkspace<Real>& workspace,
                     Kernel<Job> general) {
  constexpr Index size = interleaved_size<Real>;
  static_assert(most_interleaved % size == 0);
  InterleavedBatch<Job> batch(job, workspace, general);
  for (Index first = share.first; first < share.end; first += size) {
    batch.run(first, std::min(size, share.end - first), first + 2 * size <= share.end);
  }
}

}  // namespace bregot::detail::BREGOT_TARGET

HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bregot::detail {

template <class Job>
InterleavedKernel<Job> interleaved_kernel(const InstructionSet& set) {
  const std::array<InterleavedKernel<Job>, 3> versions{BREGOT_VERSIONS(run_interleaved<Job>)};
  return versions.at(set.index);
}

template InterleavedKernel<RoundsJob<float>> interleaved_kernel(const InstructionSet&);
template InterleavedKernel<RoundsJob<double>> interleaved_kernel(const InstructionSet&);
template InterleavedKernel<NormaliseJob<float>> interleaved_kernel(const InstructionSet&);
template InterleavedKernel<NormaliseJob<double>> interleaved_kernel(const InstructionSet&);

}  // namespace bregot::detail
#endif
