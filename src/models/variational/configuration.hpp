#pragma once

#include <optional>

#include "kernels/variational/job.hpp"

namespace bregot::detail {

/// `rule`, with `ngvi` for `auto` where it has a setting that only `ngvi` takes.
VariationalRule resolved(VariationalRule rule);

/// Checks a rule and makes its automatic choices. `loss` is a linear model's.
template <class Real>
Configuration<Real> configuration_of(const VariationalRule& rule, std::optional<LossKind> loss);

}  // namespace bregot::detail
