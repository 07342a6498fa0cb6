// The least total of a smooth loss under linear inequalities.
#pragma once

#include "src/solvers/oracle/linear_model/normal_equations.hpp"
#include "src/solvers/oracle/linear_model/solution.hpp"
#include "src/solvers/oracle/record.hpp"

namespace bregot::hindsight {

/// A row's value is its target + ⟨z, model⟩. The first `bounds` rows, at least one, must keep
/// theirs positive, and the others cost `loss` of theirs: square, logistic or log-wealth. The
/// search starts from 0, which must be allowed, and aims at a gap of `sought`.
Solution least_within_bounds(Design& design, Method method, ScalarLoss loss, std::size_t bounds,
                             double sought);

}  // namespace bregot::hindsight
