// A dense system, by cuSOLVER's LU factors.
#pragma once

#include "src/backends/cuda/vendor_libraries.hpp"

namespace bregot::detail::gpu {

inline bool solve_by_cusolver(Backend& backend, const Cusolver& solver,
                              const LinearSystem& system) {
  const auto& [matrix, sides, size, pitch] = system;
  int room = 0;
  solver(BREGOT_SYMBOL(cusolverDnDgetrf_bufferSize), size, size, matrix, pitch, &room);
  const Buffer<double> work(backend, std::max(room, 1));
  const Buffer<int> pivots(backend, size);
  const Buffer<int> info(backend, 1);
  solver(BREGOT_SYMBOL(cusolverDnDgetrf), size, size, matrix, pitch, work.data(), pivots.data(),
         info.data());
  if (info.read().front() != 0) return false;
  solver(BREGOT_SYMBOL(cusolverDnDgetrs), CUBLAS_OP_T, size, size, matrix, pitch, pivots.data(),
         sides, pitch, info.data());
  return info.read().front() == 0;
}

}  // namespace bregot::detail::gpu
