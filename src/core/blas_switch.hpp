#pragma once

#include <cstdlib>
#include <limits>
#include <string_view>

#include "kernels/learners/job.hpp"
#include "src/core/require.hpp"

namespace bregot::detail {

/// Whether jobs like `job_template` should look for OpenBLAS or cuBLAS, whose sizes are 32 bits
/// wide.
template <class Real>
bool wants_blas(const LearnerJob<Real>& job_template) {
  const char* found = std::getenv("BREGOT_BLAS");
  const std::string_view setting = found == nullptr || *found == '\0' ? "on" : found;
  require(setting == "on" || setting == "off", "BREGOT_BLAS is '{}', not on or off", setting);
  const SetPlan<Real>& set = job_template.set;
  return setting == "on" && job_template.step == SetStep::evaluate && set.kind == SetKind::dense &&
         std::max(set.row_size(), set.input_pitch()) <= std::numeric_limits<int>::max();
}

}  // namespace bregot::detail
