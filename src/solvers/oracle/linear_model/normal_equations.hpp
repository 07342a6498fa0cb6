#pragma once

#include <cstdint>
#include <functional>

#include "src/core/dense/dense.hpp"
#include "src/solvers/oracle/linear_model/design.hpp"

namespace bregot::hindsight {

enum class Method : std::uint8_t {
  cholesky,             ///< d² numbers in memory, and d² operations a row.
  conjugate_gradients,  ///< O(d) of both, but many passes.
};

/// The system (Σ weight z zᵀ) x = b over the rows z of a design, which each Newton step solves.
class NormalEquations {
 public:
  using Visit = std::function<void(Values row, double weight)>;

  /// `pass` visits every row of `design` with its present weight.
  NormalEquations(Design& design, Method method, std::function<void(const Visit&)> pass);

  /// Takes in the weights. Call it whenever they have changed.
  void refresh();
  /// Directions in which the matrix is lost in rounding are damped.
  Vector solve(Values right);

 private:
  void accumulate();
  Vector iterate(Values right);
  std::span<double> row(std::size_t k) { return std::span(lower_).subspan(k * (k + 1) / 2, k + 1); }

  Design* design_;
  Method method_;
  std::function<void(const Visit&)> pass_;
  Vector lower_;  // The matrix, as a packed triangle.
  detail::Cholesky cholesky_;
  Vector
      reciprocals_;  // Of the matrix's diagonal, for conjugate gradients; 0 for one that is lost.
};

}  // namespace bregot::hindsight
