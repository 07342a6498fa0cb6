// The rules under a hard budget, from their definitions: bisection on the price around the long
// double normaliser, and the gap as a difference of potentials.
#pragma once

#include "tests/support/reference.hpp"

namespace reference {

/// The least ⟨ρ, losses⟩ with ⟨ρ, criteria⟩ ≤ budget, by trying every pair.
Number best_mixture(const Vector& losses, const Vector& criteria, Number budget);

class Budgeted {
 public:
  /// With a positive `alpha` the rule is `transport`, under the cost |criterion − criterion|.
  Budgeted(const Setup& setup, const std::vector<double>& given, Number cap, Number alpha = 0);

  [[nodiscard]] Vector play(const Vector& awake) const;
  void learn(const Vector& signal);

  Vector criteria;
  Vector weights;
  Number budget;
  Number gap = 0;
  Number rate;

 private:
  struct Solved {
    Vector weights;
    Vector dual;       // y + c
    Number potential;  // For transport: Σ π_j log Σ_i P_ij exp(y_i / α).
  };

  [[nodiscard]] Solved unconstrained(const Vector& scores) const;
  [[nodiscard]] Solved constrained(const Vector& awake) const;
  [[nodiscard]] Number potential() const;
  [[nodiscard]] Number radius() const;
  [[nodiscard]] Number log_kernel(std::size_t i, std::size_t j) const;
  void solve();

  Number alpha_;
  Number transport_potential_ = 0;
  Setup setup_;
  Generator generator_;
  Aggregator plain_;  // For the prior and the divergence.
  Vector w_;
  Vector sums_;
  Vector dual_;
};

}  // namespace reference
