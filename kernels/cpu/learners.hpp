// The entry point of the learner sets' kernels.
#pragma once

#include <array>

#include "kernels/cpu/dispatch.hpp"
#include "kernels/learners/job.hpp"

namespace bregot::detail {

/// `cblas_sgemm` or `cblas_dgemm`.
template <class Real>
using Gemm = void(int order, int turn_a, int turn_b, int m, int n, int k, Real alpha, const Real* a,
                  int a_pitch, const Real* b, int b_pitch, Real beta, Real* c, int c_pitch);

inline constexpr int blas_column_major = 102;
inline constexpr int blas_as_is = 111;

/// The search for one quantile, a digit of its bits at a time.
struct Selection {
  static constexpr int digit_bits = 8;
  static constexpr int bins = 1 << digit_bits;
  template <class Real>
  static constexpr int digits = sizeof(Real);

  Count prefix = 0;  ///< The digits found so far.
  Count rank = 0;    ///< The weight to pass among the forecasts that start with them.
  std::array<Count, bins> counts{};
};

/// What the CPU's runner adds to a job.
template <class Real>
struct LearnerPass {
  Gemm<Real>* gemm = nullptr;  ///< Without one, the kernel multiplies by itself.

  // `select` takes two passes for each digit, from the highest: it counts, and then narrows.
  Selection* selections = nullptr;  ///< [problems, outputs]
  int digit = 0;
  bool narrows = false;
};

/// Runs one thread's share of a job.
template <class Real>
using LearnerKernel = void (*)(const LearnerJob<Real>&, const LearnerPass<Real>&, ThreadRank);

template <class Real>
LearnerKernel<Real> learner_kernel(const InstructionSet& set);

}  // namespace bregot::detail
