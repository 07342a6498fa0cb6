#pragma once

#include <optional>

#include "kernels/variational/job.hpp"

namespace bregot::detail {

/// Checks a rule and makes its automatic choices. `loss` is a linear model's.
template <class Real>
Configuration<Real> configuration_of(const VariationalRule& rule, std::optional<LossKind> loss);

}  // namespace bregot::detail
