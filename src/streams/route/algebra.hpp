// The router's products and rank-one updates. They are written by hand, since they must not
// allocate, and must add in one order for a request alone or in a batch, at any vector width.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace bregot::detail::route {

using Values = std::span<const double>;

double dot(Values a, Values b);

/// `sum` += Σ_k factors[k] × row k of `rows`, whose rows are as long as `sum`.
void add_rows(Values factors, Values rows, std::span<double> sum);

/// `matrix` −= v vᵀ.
void subtract_outer(Values v, std::span<double> matrix);

/// The right-hand side of a product, with its rows padded to whole vectors.
class PaddedMatrix {
 public:
  static constexpr std::size_t lanes = 4;  // Wider, and GCC moves them through memory under AVX2.

  PaddedMatrix() = default;
  PaddedMatrix(std::size_t rows, std::size_t columns)
      : rows_(rows), stride_((columns + lanes - 1) / lanes * lanes), values_(rows * stride_) {}

  [[nodiscard]] std::size_t stride() const { return stride_; }

  void set_column(std::size_t column, Values values) {
    for (std::size_t row = 0; row < rows_; ++row) values_[row * stride_ + column] = values[row];
  }

  /// `product` = `left` × this, for a `product` whose rows have this stride.
  void multiply(Values left, std::span<double> product) const;

 private:
  std::size_t rows_ = 0;
  std::size_t stride_ = 0;
  std::vector<double> values_;
};

}  // namespace bregot::detail::route
