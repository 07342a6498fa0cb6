#pragma once

#include "kernels/rules/ridge_job.hpp"

namespace bregot::detail {

/// Runs a share of the problems on this thread. `row` is scratch for p + 1 numbers.
template <class Real>
void run_ridge(const RidgeJob<Real>& job, Share share, double* row);

}  // namespace bregot::detail
