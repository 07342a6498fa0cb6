// The entry point of the learner sets' kernels.
#pragma once

#include "kernels/cpu/dispatch.hpp"
#include "kernels/learners/job.hpp"

namespace bregot::detail {

/// `cblas_sgemm` or `cblas_dgemm`.
template <class Real>
using Gemm = void(int order, int turn_a, int turn_b, int m, int n, int k, Real alpha, const Real* a,
                  int a_pitch, const Real* b, int b_pitch, Real beta, Real* c, int c_pitch);

inline constexpr int blas_column_major = 102;
inline constexpr int blas_as_is = 111;

/// Runs one thread's share of a job. Without a `Gemm` it multiplies by itself.
template <class Real>
using LearnerKernel = void (*)(const LearnerJob<Real>&, Gemm<Real>*, ThreadRank);

template <class Real>
LearnerKernel<Real> learner_kernel(const InstructionSet& set);

}  // namespace bregot::detail
