#pragma once

#include <vector>

#include "src/core/backend.hpp"
#include "src/core/optional_library.hpp"

namespace bregot::detail {

inline bool solve_by_lapack(const LinearSystem& system) {
  using Factor = void(const int*, const int*, double*, const int*, int*, int*);
  using Solve = void(const char*, const int*, const int*, const double*, const int*, const int*,
                     double*, const int*, int*, std::size_t);
  static const OptionalLibrary lapack("liblapack.so.3", "the closed form");
  const auto& [matrix, sides, size, pitch] = system;
  std::vector<int> pivots(static_cast<std::size_t>(size));
  int info = 0;
  lapack.find<Factor>("dgetrf_")(&size, &size, matrix, &pitch, pivots.data(), &info);
  if (info != 0) return false;
  lapack.find<Solve>("dgetrs_")("T", &size, &size, matrix, &pitch, pivots.data(), sides, &pitch,
                                &info, 1);
  return info == 0;
}

}  // namespace bregot::detail
