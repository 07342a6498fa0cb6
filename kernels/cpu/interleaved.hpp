// Batches of short `kl` rows, which the CPU takes a bundle at a time, with a lane for each problem.
#pragma once

#include "kernels/cpu/dispatch.hpp"

namespace bregot::detail {

/// Every bundle's size divides this. A share starts at a multiple, so a problem's lane is fixed.
inline constexpr Index largest_bundle = 32;
/// Smaller batches stay with the general kernel.
inline constexpr Index fewest_bundled = 2 * largest_bundle;
/// So do longer rows, which gain little, and whose bundle would outgrow the first cache.
inline constexpr Index longest_bundled = 64;

template <class Job>
constexpr bool has_bundled_shape(const Job& job) {
  return job.geometry.form == Form::entropy && job.problems >= fewest_bundled &&
         job.learners <= longest_bundled;
}

/// Whether a job runs in bundles. Layouts, traces and the number of rounds must change no bit, so
/// they have no say.
template <class Real>
constexpr bool bundled(const RoundsJob<Real>& job) {
  return has_bundled_shape(job) && job.plain() && !job.extended() && !job.signals && job.values;
}
template <class Real>
constexpr bool bundled(const NormaliseJob<Real>& job) {
  return has_bundled_shape(job) && !job.geometry.reference;
}

/// Runs a share of a job that is `bundled`, and hands what is unusual to `general`.
template <class Job>
using BundleKernel = void (*)(const Job&, Share, const Workspace<typename Job::Real>&,
                              Kernel<Job> general);

template <class Job>
BundleKernel<Job> bundle_kernel(const InstructionSet& set);

}  // namespace bregot::detail
