// Batches of short `kl` rows, which the CPU takes an interleaved batch at a time, with a lane for
// each problem.
#pragma once

#include "kernels/cpu/dispatch.hpp"

namespace bregot::detail {

/// Every interleaved batch's size divides this. A share starts at a multiple, so a problem's lane
/// is fixed.
inline constexpr Index most_interleaved = 32;
/// Smaller batches stay with the general kernel.
inline constexpr Index fewest_interleaved = 2 * most_interleaved;
/// So do longer rows, which gain little, and whose interleaved batch would outgrow the first cache.
inline constexpr Index longest_interleaved = 64;

template <class Job>
constexpr bool has_interleaved_shape(const Job& job) {
  return job.geometry.form == Form::entropy && job.problems >= fewest_interleaved &&
         job.learners <= longest_interleaved;
}

/// Whether a job runs interleaved. Layouts, traces and the number of rounds must change no bit, so
/// they have no say.
template <class Real>
constexpr bool interleaved(const RoundsJob<Real>& job) {
  return has_interleaved_shape(job) && job.plain() && !job.extended() && !job.signals && job.values;
}
template <class Real>
constexpr bool interleaved(const NormaliseJob<Real>& job) {
  return has_interleaved_shape(job) && !job.geometry.reference;
}

/// Runs a share of a job that is `interleaved`, and hands what is unusual to `general`.
template <class Job>
using InterleavedKernel = void (*)(const Job&, Share, const RowWorkspace<typename Job::Real>&,
                                   Kernel<Job> general);

template <class Job>
InterleavedKernel<Job> interleaved_kernel(const InstructionSet& set);

}  // namespace bregot::detail
