#include "src/core/dense/dense.hpp"

#include <Eigen/Cholesky>
#include <Eigen/QR>
#include <algorithm>
#include <cmath>

namespace bregot::detail {
namespace {

// All decompositions work in place on this one type, since each type costs seconds to compile.
using Matrix = Eigen::Ref<Eigen::MatrixXd>;

/// The first `rows` of columns that are `height` apart.
Matrix matrix_in(std::vector<double>& values, std::size_t rows, std::size_t columns,
                 std::size_t height) {
  return Eigen::Map<Eigen::MatrixXd, 0, Eigen::OuterStride<>>(
      values.data(), static_cast<Eigen::Index>(rows), static_cast<Eigen::Index>(columns),
      Eigen::OuterStride<>(static_cast<Eigen::Index>(height)));
}

}  // namespace

// R is decomposed again with each block of rows, so a block is several times as tall.
StreamingQr::StreamingQr(std::size_t width)
    : width_(width),
      height_(width + std::clamp<std::size_t>(4 * width, 264, 4104)),
      values_(height_ * width) {}

void StreamingQr::add(std::span<const double> row, double factor) {
  for (std::size_t k = 0; k < width_; ++k) values_[k * height_ + rows_] = factor * row[k];
  if (++rows_ == height_) reduce();
}

void StreamingQr::reduce() {
  Matrix rows = matrix_in(values_, rows_, width_, height_);
  const Eigen::HouseholderQR<Matrix> in_place(rows);
  rows_ = std::min(rows_, width_);
  for (std::size_t k = 0; k < rows_; ++k) {
    std::fill_n(&values_[k * height_ + k + 1], rows_ - k - 1, 0.0);
  }
}

std::vector<PivotColumn> StreamingQr::pivoted(std::span<const double> scales, double least) {
  std::vector<PivotColumn> columns;
  if (rows_ == 0 || width_ == 0) return columns;
  reduce();
  Matrix triangle = matrix_in(values_, rows_, width_, height_);
  for (Eigen::Index k = 0; k < triangle.cols(); ++k) triangle.col(k) *= scales[k];
  const Eigen::ColPivHouseholderQR<Matrix> qr(triangle);
  for (Eigen::Index k = 0; k < triangle.rows() && std::abs(triangle(k, k)) > least; ++k) {
    columns.push_back({.index = static_cast<std::size_t>(qr.colsPermutation().indices()[k]),
                       .above = {&triangle(0, k), &triangle(k, k)},
                       .diagonal = triangle(k, k)});
  }
  return columns;
}

void Cholesky::factor(std::span<const double> lower, std::size_t size) {
  const auto entry = [&](std::size_t i, std::size_t j) { return lower[i * (i + 1) / 2 + j]; };
  scales_.resize(size);
  for (std::size_t i = 0; i < size; ++i) {
    scales_[i] = std::isnormal(entry(i, i)) ? 1 / std::sqrt(entry(i, i)) : 0;
  }
  factor_.resize(size * size);
  Matrix matrix = matrix_in(factor_, size, size, size);
  // Rounding can leave the matrix indefinite, by an amount that shows only in the attempt.
  for (int exponent = -52; exponent <= 0; exponent += 2) {
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t j = 0; j < i; ++j)
        factor_[j * size + i] = entry(i, j) * scales_[i] * scales_[j];
      factor_[i * size + i] = 1 + std::ldexp(1.0, exponent);
    }
    if (Eigen::LLT<Matrix>(matrix).info() == Eigen::Success) return;
  }
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it misreads the guard of a buffer inside Eigen.
std::vector<double> Cholesky::solve(std::span<const double> right) const {
  const Eigen::Index size = std::ssize(scales_);
  const Eigen::Map<const Eigen::VectorXd> scales(scales_.data(), size);
  const Eigen::Map<const Eigen::MatrixXd> factor(factor_.data(), size, size);
  std::vector<double> solution(right.begin(), right.end());
  Eigen::Map<Eigen::VectorXd> x(solution.data(), size);
  x.array() *= scales.array();
  factor.triangularView<Eigen::Lower>().solveInPlace(x);
  factor.transpose().triangularView<Eigen::Upper>().solveInPlace(x);
  x.array() *= scales.array();
  return solution;
}
// NOLINTEND(clang-analyzer-unix.Malloc)

}  // namespace bregot::detail
