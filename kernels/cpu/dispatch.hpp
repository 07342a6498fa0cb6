// Run-time choice among the instruction sets that the mathematics is compiled for.
#pragma once

#include <cstddef>
#include <string>

#include "kernels/cpu/threads.hpp"

namespace bregot::detail {

struct InstructionSet {
  std::string name;
  std::size_t index;  ///< 0 for AVX-512, 1 for AVX2, 2 for what every processor runs.
};

template <class Job>
using Kernel = void (*)(const Job&, Share, const RowWorkspace<typename Job::Real>&, ThreadRank);

/// A function's versions, in the order of `InstructionSet::index`.
#define BREGOT_VERSIONS(function) \
  HWY_CHOOSE_AVX3(function), HWY_CHOOSE_AVX2(function), &HWY_STATIC_DISPATCH(function)

/// The code for jobs like `job_template`.
template <class Job>
Kernel<Job> kernel_for(const Job& job_template, const InstructionSet& set);

template <class Real>
struct VariationalJob;
template <class Real>
Kernel<VariationalJob<Real>> kernel_for(const VariationalJob<Real>& job_template,
                                        const InstructionSet& set);

template <class Real>
struct MetaJob;
template <class Real>
Kernel<MetaJob<Real>> kernel_for(const MetaJob<Real>& job_template, const InstructionSet& set);

template <class Real>
struct QuantileJob;
template <class Real>
Kernel<QuantileJob<Real>> kernel_for(const QuantileJob<Real>& job_template,
                                     const InstructionSet& set);

}  // namespace bregot::detail
