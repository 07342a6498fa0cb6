// The host's part of the rule `auto`: its candidates' settings, and their posterior.
#pragma once

#include "kernels/variational/job.hpp"
#include "src/models/variational/gaussian.hpp"

namespace bregot::detail {

/// Whether their time and memory, which grow with the square of the features, are bearable.
bool affords_candidates(Index features, Index batch);

template <class Real>
CandidateSettings<Real> candidate_settings_for(const VariationalJob<Real>& job);

/// The mean and the spread of the weighted candidates, in the caller's units.
template <class Real>
Gaussian gaussian_of_candidates(const VariationalJob<Real>& job, const Snapshot<Real>& state,
                                bool with_covariance);

}  // namespace bregot::detail
