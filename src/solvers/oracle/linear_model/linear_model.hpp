// The best linear model of a design, by the solver that suits the loss.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "src/solvers/oracle/linear_model/interior_point.hpp"
#include "src/solvers/oracle/linear_model/scaling.hpp"

namespace bregot::hindsight {

enum class Family : std::uint8_t { square, kinked, hinge, logistic };

struct LinearProblem {
  Family family = Family::square;
  Kink kink{};  ///< For `Family::kinked`.
  /// What brings each column into [−1, 1]. An intercept, which is the last column, has none.
  std::vector<Scale> scales{};
  Scale target{};                                         ///< Labels are left as they are.
  double work = std::numeric_limits<double>::infinity();  ///< The limit, in multiplications.

  [[nodiscard]] bool classifies() const {
    return family == Family::hinge || family == Family::logistic;
  }
};

/// `products` is how often a solver typically multiplies all columns with all.
Method choose_method(const Design& design, double products, double work);

/// Uses the design up. The model is in the columns' own units, and applies to them once centred.
Solution best_linear_model(Design& design, LinearProblem problem);

}  // namespace bregot::hindsight
