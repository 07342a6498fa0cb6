#pragma once

#include "kernels/transport/job.hpp"

namespace bregot::detail {

/// Two products with a matrix in one read of it: dot_j = ⟨row_j, x⟩, then Σ_j weight_j row_j.
template <class T>
struct Product {
  const T* matrix;
  Index pitch;
  Index length;
  const int* list;  ///< The rows that take part.
  const T* x;
  const double* mass;
  double* dots;
  bool divide;             ///< A row's weight is its mass over its dot; otherwise its mass.
  bool backwards = false;  ///< Starts with the rows that the last product left in a GPU's cache.

  [[nodiscard]] constexpr const T* row(Index k) const { return matrix + list[k] * pitch; }
  [[nodiscard]] constexpr T mass_of(Index k) const { return static_cast<T>(mass[list[k]]); }
  [[nodiscard]] constexpr T weight(T own, T dot) const {
    if (!divide) return own;
    return dot != 0 ? own / dot : 0;
  }
};

}  // namespace bregot::detail
