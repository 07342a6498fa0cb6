// Dense factorisations on the host. Eigen is slow to compile, so only dense.cpp includes it.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace bregot::detail {

/// A column of the triangle R in a QR decomposition with column pivoting.
struct PivotColumn {
  std::size_t index = 0;      ///< Which column of the matrix it is.
  std::vector<double> above;  ///< Its entries above the diagonal.
  double diagonal = 0;
};

/// The QR decomposition of a matrix that arrives row by row. Memory does not grow with the rows.
class StreamingQr {
 public:
  explicit StreamingQr(std::size_t width);

  /// Appends `factor` × `row`.
  void add(std::span<const double> row, double factor);
  /// Once, after the last row: R for the matrix with each column times its scale. It ends before
  /// the first column whose diagonal entry is no larger than `least`.
  std::vector<PivotColumn> pivoted(std::span<const double> scales, double least);

 private:
  void reduce();

  std::size_t width_;
  std::size_t height_;
  std::size_t rows_ = 0;
  std::vector<double> values_;  // By column: R of the earlier rows, and below it the later ones.
};

/// The Cholesky factorisation of a positive semi-definite matrix. The diagonal is raised by a share
/// of itself just above rounding, so that a singular matrix gives a finite solution.
class Cholesky {
 public:
  /// `lower` is the lower triangle, packed row by row.
  void factor(std::span<const double> lower, std::size_t size);
  /// An unknown whose diagonal entry is 0 stays 0.
  [[nodiscard]] std::vector<double> solve(std::span<const double> right) const;

 private:
  std::vector<double> scales_;  // They bring the diagonal to 1.
  std::vector<double> factor_;  // By column.
};

}  // namespace bregot::detail
