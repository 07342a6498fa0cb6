#pragma once

#include <cstddef>
#include <limits>
#include <span>

#include "bregot/view.hpp"

namespace bregot::command {

/// ⟨weights, criteria⟩; NaN if all weights are 0.
template <Precision Real>
double spend(std::span<const Real> weights, std::span<const double> criteria) {
  double total = 0;
  double mass = 0;  // Rounded weights miss 1, which would put a mean above the dearest learner.
  for (std::size_t learner = 0; learner < criteria.size(); ++learner) {
    total += weights[learner] * criteria[learner];
    mass += weights[learner];
  }
  return mass > 0 ? total / mass : std::numeric_limits<double>::quiet_NaN();
}

}  // namespace bregot::command
