// The calls of cuBLAS that several jobs make.
#pragma once

#include "src/backends/cuda/vendor_libraries.hpp"

namespace bregot::detail::gpu {

/// A column-major matrix, whose columns are `pitch` apart.
template <class T>
struct Matrix {
  T* data;
  Index pitch;
  cublasOperation_t operation = CUBLAS_OP_N;
};

/// Queues C = A B, where C is m × n, and A and B are taken after their operations.
template <class Real>
void multiply(const Cublas& blas, Index m, Index n, Index k, Matrix<const Real> a,
              Matrix<const Real> b, Matrix<Real> c) {
  const Real one = 1;
  const Real zero = 0;
  const auto narrow = [](Index size) { return static_cast<int>(size); };
  blas(symbol_for<Real>(BREGOT_SYMBOL(cublasSgemm_v2), BREGOT_SYMBOL(cublasDgemm_v2)), a.operation,
       b.operation, narrow(m), narrow(n), narrow(k), &one, a.data, narrow(a.pitch), b.data,
       narrow(b.pitch), &zero, c.data, narrow(c.pitch));
}

}  // namespace bregot::detail::gpu
