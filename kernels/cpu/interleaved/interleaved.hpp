// Batches of short rows, which the CPU takes an interleaved batch at a time, with a lane for each
// problem.
#pragma once

#include <cstddef>

#include "kernels/cpu/dispatch.hpp"
#include "kernels/rules/job.hpp"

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
  return job.problems >= fewest_interleaved && job.learners <= longest_interleaved;
}

/// Whether a job runs interleaved. Layouts, traces and the number of rounds must change no bit, so
/// they have no say.
template <class Real>
constexpr bool interleaved(const RoundsJob<Real>& job) {
  const bool plain = !job.awake && !job.prior && !job.geometry.reference && !job.corrected;
  // Beyond q = 2, Newton's method cannot do without a bracket.
  return has_interleaved_shape(job) && plain && job.geometry.a <= 1 && !job.signals && !job.start &&
         job.custom.host == nullptr;
}
template <class Real>
constexpr bool interleaved(const MetaJob<Real>& job) {
  return has_interleaved_shape(job) && !job.linear;
}
template <class Real>
constexpr bool interleaved(const NormaliseJob<Real>& job) {
  return has_interleaved_shape(job) && job.geometry.form == Form::entropy &&
         !job.geometry.reference;
}

template <class Job>
struct InterleavedKernel {
  /// Of a thread's `memory`, which is aligned for any vector and starts as zeros.
  Index (*bytes)(const Job& job_template);
  /// Runs a share of a job that is `interleaved`, and hands what is unusual to `general`.
  void (*run)(const Job&, Share, std::byte* memory, const RowWorkspace<typename Job::Real>&,
              Kernel<Job> general);
};

template <class Job>
InterleavedKernel<Job> interleaved_kernel(const InstructionSet& set);

}  // namespace bregot::detail
