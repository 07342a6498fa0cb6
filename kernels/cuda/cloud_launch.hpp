// The arguments of the products with the kernel of two clouds of points. Plain C++, shared with the
// host code.
#pragma once

#include "kernels/cuda/sinkhorn_launch.hpp"

namespace bregot::detail::gpu {

inline constexpr int cloud_threads = 128;
inline constexpr int cloud_blocks = 4;  ///< On one processor.
/// A thread holds the distances from one pack of rows to so many columns.
template <class Real>
inline constexpr int cloud_chunk = 64 / sizeof(Real);

/// The exponents of scalings must stay exact. They reach a few times the largest cost over α.
template <class Real>
inline constexpr double most_cloud_magnitude = by_precision<Real>(1e6, 1e12);

/// Points as the products read them: about a point of the cost, and in units of √α.
template <class Real>
struct Cloud {
  Real* points = nullptr;  ///< [dimensions, pitch]
  Index first_place = 0;
  Index count = 0;
};

/// sums_i = Σ_j exp(−|row_i − column_j|² α / the problem's α) weights_j
template <class Real>
struct CloudProduct {
  Cloud<Real> rows{};
  Cloud<Real> columns{};
  Index pitch = 0;
  int dimensions = 0;
  double alpha = 0;
  int tile = 0;  ///< The columns in shared memory, in whole chunks.
  int slab = 0;  ///< The columns of one block, likewise.
  int slabs = 0;
  ScaledRows<Real> weights{};
  ScaledRows<Real> slab_sums{};  ///< [problems, slabs, rows' pitch]
  ScaledRows<Real> sums{};
  const SinkhornProgress* progress = nullptr;
};

struct CloudKernels {
  const void* convert;   ///< (CostPlan, Side, Cloud), with a thread for each point.
  const void* multiply;  ///< (CloudProduct), with blocks for rows, slabs and problems.
  const void* merge;     ///< (CloudProduct), with a thread for each row, and blocks for problems.
};

template <class Real>
CloudKernels cloud_kernels();

}  // namespace bregot::detail::gpu
