// What a statistician would compute from all rows at once, in long double.
#pragma once

#include "tests/models/variational/fixture.hpp"

namespace variational {

/// The coefficients and then the intercept, with their standard errors.
struct BatchFit {
  Numbers mean;
  Numbers error;
};

BatchFit least_squares(const Data& data);
/// Of the logistic model, for labels of −1 and 1.
BatchFit maximum_likelihood(const Data& data);

}  // namespace variational
