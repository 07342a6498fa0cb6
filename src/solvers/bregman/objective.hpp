#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "bregot/bregman_step.hpp"

namespace bregot::detail::bregman {

using Vector = std::vector<double>;

/// λ⟨ρ, h⟩ + B(ρ, μ), validated, and its constraints.
///
/// A point x has one coordinate for each learner that may have weight. Under a budget that can
/// bind it has one more, the slack, and the budget reads ⟨x, excess⟩ = 0.
class Objective {
 public:
  /// Keeps both references.
  Objective(const Potential& potential, const BregmanProblem& problem);

  [[nodiscard]] std::size_t learners() const { return allowed_.size(); }
  [[nodiscard]] bool budgeted() const { return !excess_.empty(); }
  [[nodiscard]] std::size_t size() const { return learners() + (budgeted() ? 1 : 0); }
  /// Criterion minus budget, scaled so that the least is −1; and 1 for the slack.
  [[nodiscard]] const Vector& excess() const { return excess_; }

  /// A feasible point with every coordinate positive.
  [[nodiscard]] Vector inside() const;
  /// The problem's start, moved toward `inside` as far as the budget needs.
  [[nodiscard]] Vector start() const;

  /// Whether the gradient, written to `g`, is finite.
  bool gradient(const Vector& x, Vector& g);
  /// ⟨g, x⟩ minus the least ⟨g, ·⟩ within the budget; infinite if x is not feasible.
  [[nodiscard]] double gap(const Vector& x, const Vector& g) const;
  /// The size of the terms that were added to give `g`, on average.
  [[nodiscard]] double magnitude(const Vector& x, const Vector& g) const;
  [[nodiscard]] double value(const Vector& x, const Vector& g) const;
  /// The weights of all the learners.
  [[nodiscard]] Vector weights(const Vector& x) const;

 private:
  [[nodiscard]] Vector distribution(std::span<const double> values, std::string_view what) const;
  [[nodiscard]] double potential_at(const Vector& weights, std::string_view where) const;
  [[nodiscard]] double overspend(const Vector& x) const;
  void apply_budget();

  const Potential& potential_;
  const BregmanProblem& problem_;
  Vector prior_;
  Vector prior_gradient_;
  double prior_value_ = 0;
  std::vector<std::size_t> allowed_;
  Vector linear_;  // λ (h − min h) − ∇Φ(μ)
  Vector excess_;
  Vector argument_;  // What Φ is called with, and what it writes.
  Vector answer_;
};

}  // namespace bregot::detail::bregman
