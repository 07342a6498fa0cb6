#pragma once

#include <memory>

#include "src/backends/cpu/blas.hpp"
#include "src/core/backend.hpp"

namespace bregot::detail {

template <class Real>
std::unique_ptr<Runner<LearnerJob<Real>>> cpu_learner_runner(const LearnerJob<Real>& job_template,
                                                             const InstructionSet& set,
                                                             int threads);

}  // namespace bregot::detail
