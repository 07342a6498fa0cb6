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
  blas(symbol_for<Real>(BREGOT_SYMBOL(cublasSgemm_v2_64), BREGOT_SYMBOL(cublasDgemm_v2_64)),
       a.operation, b.operation, m, n, k, &one, a.data, a.pitch, b.data, b.pitch, &zero, c.data,
       c.pitch);
}

/// Queues y = A x, where A is m × n before its operation.
template <class Real>
void multiply_vector(const Cublas& blas, Index m, Index n, Matrix<const Real> a, const Real* x,
                     Real* y) {
  const Real one = 1;
  const Real zero = 0;
  blas(symbol_for<Real>(BREGOT_SYMBOL(cublasSgemv_v2_64), BREGOT_SYMBOL(cublasDgemv_v2_64)),
       a.operation, m, n, &one, a.data, a.pitch, x, 1, &zero, y, 1);
}

}  // namespace bregot::detail::gpu
