#pragma once

#include <vector>

#include "bregot/variational.hpp"
#include "kernels/variational/job.hpp"

namespace bregot::detail {

/// One problem's state, on the host. The last three may be empty.
template <class Real>
struct Snapshot {
  VariationalState<Real> scalars;
  std::vector<Real> columns;
  std::vector<Real> root{};
  std::vector<Real> origin{};
  std::vector<Real> candidates{};
};

/// Throws `ArgumentError` if a double cannot hold it.
double narrowed(long double value);

/// The posterior in the caller's units.
template <class Real>
Gaussian gaussian_of(const VariationalJob<Real>& job_template, const Snapshot<Real>& state);

}  // namespace bregot::detail
