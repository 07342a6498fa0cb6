#pragma once

#include <cusolverDn.h>

#include <memory>

#include "src/core/buffer.hpp"
#include "src/core/optional_library.hpp"

namespace bregot::detail::gpu {

inline bool solve_by_cusolver(Backend& backend, cudaStream_t stream, const LinearSystem& system) {
  static const OptionalLibrary library(fmt::format("libcusolver.so.{}", CUSOLVER_VER_MAJOR),
                                       "the closed form");
  const auto expect = [](cusolverStatus_t status) {
    if (status == CUSOLVER_STATUS_SUCCESS) return;
    throw BackendError(fmt::format("cuSOLVER failed with status {}", static_cast<int>(status)));
  };
#define BREGOT_FIND(name) library.find<decltype(name)>(#name)
  const auto& [matrix, sides, size, pitch] = system;
  cusolverDnHandle_t handle = nullptr;
  const auto destroy = BREGOT_FIND(cusolverDnDestroy);
  expect(BREGOT_FIND(cusolverDnCreate)(&handle));
  const std::unique_ptr<cusolverDnContext, decltype(destroy)> owner(handle, destroy);
  expect(BREGOT_FIND(cusolverDnSetStream)(handle, stream));
  int room = 0;
  expect(BREGOT_FIND(cusolverDnDgetrf_bufferSize)(handle, size, size, matrix, pitch, &room));
  const Buffer<double> work(backend, std::max(room, 1));
  const Buffer<int> pivots(backend, size);
  const Buffer<int> info(backend, 1);
  expect(BREGOT_FIND(cusolverDnDgetrf)(handle, size, size, matrix, pitch, work.data(),
                                       pivots.data(), info.data()));
  if (info.read().front() != 0) return false;
  expect(BREGOT_FIND(cusolverDnDgetrs)(handle, CUBLAS_OP_T, size, size, matrix, pitch,
                                       pivots.data(), sides, pitch, info.data()));
#undef BREGOT_FIND
  return info.read().front() == 0;
}

}  // namespace bregot::detail::gpu
