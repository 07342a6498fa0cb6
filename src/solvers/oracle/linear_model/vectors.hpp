// The dense arithmetic of the search in hindsight.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace bregot::hindsight {

using Vector = std::vector<double>;
using Values = std::span<const double>;

/// Over the length of `a`.
inline double dot(Values a, Values b) {
  std::array<double, 8> sums{};  // Separate sums, which the compiler may put in vectors.
  std::size_t i = 0;
  for (; i + sums.size() <= a.size(); i += sums.size()) {
    for (std::size_t lane = 0; lane < sums.size(); ++lane) sums[lane] += a[i + lane] * b[i + lane];
  }
  double sum =
      ((sums[0] + sums[2]) + (sums[4] + sums[6])) + ((sums[1] + sums[3]) + (sums[5] + sums[7]));
  for (; i < a.size(); ++i) sum += a[i] * b[i];
  return sum;
}

inline double norm(Values a) { return std::sqrt(dot(a, a)); }

/// sum += factor × a.
inline void add_multiple(std::span<double> sum, double factor, Values a) {
  for (std::size_t i = 0; i < a.size(); ++i) sum[i] += factor * a[i];
}

/// A few rows, stored column by column so that products of columns run from the cache.
class Tile {
 public:
  explicit Tile(std::size_t width) : values_(width * height) {}

  /// Appends `factor` × `row`. True if the tile is then full.
  bool add(Values row, double factor) {
    for (std::size_t k = 0; k < row.size(); ++k) values_[k * height + rows_] = factor * row[k];
    return ++rows_ == most_rows;
  }
  std::span<double> column(std::size_t k) { return {&values_[k * height], rows_}; }
  void clear() { rows_ = 0; }

 private:
  static constexpr std::size_t most_rows = 128;
  // Columns a power of two apart would share a few sets of the cache.
  static constexpr std::size_t height = most_rows + 8;

  Vector values_;
  std::size_t rows_ = 0;
};

}  // namespace bregot::hindsight
