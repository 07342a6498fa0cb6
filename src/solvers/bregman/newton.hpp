#pragma once

#include <random>
#include <vector>

#include "src/solvers/bregman/basis.hpp"
#include "src/solvers/bregman/objective.hpp"

namespace bregot::detail::bregman {

struct Iterate {
  Vector x;
  Vector g;  ///< The gradient at x.
  Vector z;  ///< The multipliers of x ≥ 0. A coordinate with z = 0 is held where it is.
};

/// The system (∇²Φ + z / x) d = r, for steps d that keep the constraints. The Hessian is only ever
/// seen through differences of gradients.
class NewtonSystem {
 public:
  /// Keeps both references.
  NewtonSystem(Objective& objective, const Iterate& at) : objective_(objective), at_(at) {}

  /// Estimates x_i ∂²Φ/∂x_i² for each positive coordinate.
  void probe();
  [[nodiscard]] const Vector& stiffness() const { return stiffness_; }
  /// How far the gradient moved in that probe for a relative change of the weights, on average.
  [[nodiscard]] double sensitivity() const { return sensitivity_; }
  /// Builds the diagonal preconditioner, whose metric the calls below use.
  void precondition();

  /// Takes out of `r` what the constraints' multipliers can absorb.
  void project(Vector& r) const;
  /// Moves `x` back onto the constraints.
  void restore(Vector& x) const;
  /// Conjugate gradients, until each residual is within its `allowance`. `r` must be projected.
  [[nodiscard]] Vector solve(Vector r, const Vector& allowance);

 private:
  /// Moves the band's weights with random signs: if it is `narrow`, all by the same amount.
  void probe_band(const std::vector<std::size_t>& band, bool narrow);
  /// A few stiff directions, as correlated learners have, can hide the diagonal. That shows as
  /// responses of the wrong sign, and steps of conjugate gradients then take them out of the move.
  void deflate(const std::vector<std::size_t>& band, Vector& move, Vector& response);
  /// Whether ∇²Φ v, written to `product`, is finite.
  bool bend(const Vector& v, Vector& product);

  Objective& objective_;
  const Iterate& at_;
  std::minstd_rand signs_;
  Vector stiffness_;
  double sensitivity_ = 0;
  Vector mobility_;  // The inverse of the preconditioner.
  double total_mobility_ = 0;
  Vector centred_;  // The budget's row, made orthogonal to the row of the sum.
  double centred_norm_ = 0;
  double mean_excess_ = 0;
  Vector nearby_;
  Vector nearby_gradient_;
  Basis basis_;
};

}  // namespace bregot::detail::bregman
