// The kernels for bundles, compiled for each instruction set.

#include "kernels/cpu/interleaved.hpp"

#include <cstddef>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/interleaved.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/target.hpp"

HWY_BEFORE_NAMESPACE();

// clang-format off: each file builds on those above it.
#include "kernels/cpu/interleaved_batch.hpp"
#include "kernels/cpu/interleaved_normalise.hpp"
#include "kernels/cpu/interleaved_rounds.hpp"
// clang-format on

namespace bregot::detail::BREGOT_TARGET {

template <class Job, class Real = typename Job::Real>
void run_bundles(const Job& job, Share share, const Workspace<Real>& workspace,
                 Kernel<Job> general) {
  constexpr Index size = bundle_size<Real>;
  static_assert(largest_bundle % size == 0);
  Bundle<Job> bundle(job, workspace, general);
  for (Index first = share.first; first < share.end; first += size) {
    bundle.run(first, std::min(size, share.end - first), first + 2 * size <= share.end);
  }
}

}  // namespace bregot::detail::BREGOT_TARGET

HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bregot::detail {

template <class Job>
BundleKernel<Job> bundle_kernel(const InstructionSet& set) {
  const std::array<BundleKernel<Job>, 3> versions{HWY_CHOOSE_AVX3(run_bundles<Job>),
                                                  HWY_CHOOSE_AVX2(run_bundles<Job>),
                                                  &HWY_STATIC_DISPATCH(run_bundles<Job>)};
  return versions.at(set.index);
}

template BundleKernel<RoundsJob<float>> bundle_kernel(const InstructionSet&);
template BundleKernel<RoundsJob<double>> bundle_kernel(const InstructionSet&);
template BundleKernel<NormaliseJob<float>> bundle_kernel(const InstructionSet&);
template BundleKernel<NormaliseJob<double>> bundle_kernel(const InstructionSet&);

}  // namespace bregot::detail
#endif
