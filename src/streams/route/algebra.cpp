#include "src/streams/route/algebra.hpp"

#include <array>
#include <cstring>

#include "src/core/wide_loops.hpp"

namespace bregot::detail::route {
namespace {

constexpr std::size_t lanes = PaddedMatrix::lanes;
using Lanes [[gnu::vector_size(lanes * sizeof(double))]] = double;

/// Calls `whole` at the start of each full vector, and `single` for each index that is left.
template <class Whole, class Single>
void in_vectors(std::size_t size, const Whole& whole, const Single& single) {
  std::size_t i = 0;
  for (; i + lanes <= size; i += lanes) whole(i);
  for (; i < size; ++i) single(i);
}

void add_scaled(Lanes& sum, double factor, const double* values) {
  Lanes loaded;
  std::memcpy(&loaded, values, sizeof loaded);
  sum += factor * loaded;
}

/// A block of the product stays in registers, so each load of `right` serves all its rows.
template <std::size_t Rows>
void multiply_rows(const double* left, const double* right, std::size_t depth, std::size_t stride,
                   double* product) {
  for (std::size_t j = 0; j < stride; j += lanes) {
    Lanes sums[Rows]{};  // NOLINT(*-avoid-c-arrays): a template argument loses the attribute.
    for (std::size_t k = 0; k < depth; ++k) {
      for (std::size_t i = 0; i < Rows; ++i)
        add_scaled(sums[i], left[i * depth + k], right + k * stride + j);
    }
    for (std::size_t i = 0; i < Rows; ++i)
      std::memcpy(product + i * stride + j, &sums[i], sizeof(Lanes));
  }
}

BREGOT_WIDE_LOOPS void multiply_wide(const double* left, const double* right, std::size_t depth,
                                     std::size_t stride, std::span<double> product) {
  constexpr std::size_t block = 4;
  const std::size_t rows = product.size() / stride;
  std::size_t i = 0;
  for (; i + block <= rows; i += block)
    multiply_rows<block>(left + i * depth, right, depth, stride, &product[i * stride]);
  for (; i < rows; ++i)
    multiply_rows<1>(left + i * depth, right, depth, stride, &product[i * stride]);
}

BREGOT_WIDE_LOOPS void add_rows_wide(Values factors, Values rows, std::span<double> sum) {
  const std::size_t width = sum.size();
  in_vectors(
      width,
      [&](std::size_t j) {
        Lanes total;
        std::memcpy(&total, &sum[j], sizeof total);
        for (std::size_t k = 0; k < factors.size(); ++k)
          add_scaled(total, factors[k], &rows[k * width + j]);
        std::memcpy(&sum[j], &total, sizeof total);
      },
      [&](std::size_t j) {
        double total = sum[j];
        for (std::size_t k = 0; k < factors.size(); ++k) total += factors[k] * rows[k * width + j];
        sum[j] = total;
      });
}

BREGOT_WIDE_LOOPS void subtract_outer_wide(Values v, std::span<double> matrix) {
  for (std::size_t i = 0; i < v.size(); ++i) {
    double* const row = &matrix[i * v.size()];
    const double factor = -v[i];
    in_vectors(
        v.size(),
        [&](std::size_t j) {
          Lanes entries;
          std::memcpy(&entries, row + j, sizeof entries);
          add_scaled(entries, factor, &v[j]);
          std::memcpy(row + j, &entries, sizeof entries);
        },
        [&](std::size_t j) { row[j] += factor * v[j]; });
  }
}

}  // namespace

double dot(Values a, Values b) {
  std::array<double, 4> sums{};  // Several, so that no addition waits for the one before.
  std::size_t i = 0;
  for (; i + sums.size() <= a.size(); i += sums.size()) {
    for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += a[i + k] * b[i + k];
  }
  for (; i < a.size(); ++i) sums[0] += a[i] * b[i];
  return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

void add_rows(Values factors, Values rows, std::span<double> sum) {
  add_rows_wide(factors, rows, sum);
}

void subtract_outer(Values v, std::span<double> matrix) { subtract_outer_wide(v, matrix); }

void PaddedMatrix::multiply(Values left, std::span<double> product) const {
  multiply_wide(left.data(), values_.data(), rows_, stride_, product);
}

}  // namespace bregot::detail::route
