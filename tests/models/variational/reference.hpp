// Variational inference from its definitions, slowly and in long double: expectations by
// quadrature of the plain loss, and steps by searching for each rule's argmin.
#pragma once

#include <string>
#include <vector>

#include "bregot/variational_rule.hpp"
#include "tests/support/reference.hpp"

namespace reference::variational {

Number loss_of(const std::string& loss, Number score, Number target);

struct Expected {
  Number loss;
  Number by_mean;      ///< ∂_a
  Number by_variance;  ///< ∂_v
};
/// For a score that is N(a, v).
Expected expected(const std::string& loss, Number target, Number a, Number v);

/// A mean-field posterior, with the sums of η g that `sva` minimises against.
struct Posterior {
  Posterior(std::size_t size, bregot::Update rule, Number scale, Number forgetting = 0);

  bregot::Update update;
  Number prior_scale;
  Number forget;
  Number low = -1e30L;
  Number high = 1e30L;
  Vector mean, sigma, mean_sum, sigma_sum;

  [[nodiscard]] Number score(const Vector& x) const;
  [[nodiscard]] Number variance(const Vector& x) const;
  /// `rates` has one η for all coordinates, or one for each.
  void step(const Vector& by_mean, const Vector& by_sigma, const Vector& rates);
  /// Returns the expected loss before the step.
  Number learn(const std::string& loss, const Vector& x, Number y, const Vector& rates);
};

/// Standardises by the mean and deviation of `values`; about 0 unless `centred`.
struct Scaling {
  Scaling(const Vector& values, bool centred);
  [[nodiscard]] Number operator()(Number x) const { return unit > 0 ? (x - centre) / unit : 0; }

  Number centre = 0;
  Number unit = 0;
};

/// The inverse of a positive definite matrix, row-major.
Vector inverse(Vector matrix, std::size_t size);

}  // namespace reference::variational
