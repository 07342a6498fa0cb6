#pragma once

#include "kernels/variational/job.hpp"

namespace bregot::detail {

template <class Real>
LogisticRules<Real> logistic_rules();

}  // namespace bregot::detail
