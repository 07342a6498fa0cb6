// Turning the CUDA runtime's error codes into the library's errors.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "bregot/error.hpp"

namespace bregot::detail::gpu {

inline void check(cudaError_t code, const char* doing) {
  if (code == cudaSuccess) return;
  cudaGetLastError();  // The caller's own checks must not see it again.
  const auto message = std::string("CUDA failed to ") + doing + ": " + cudaGetErrorString(code);
  if (code == cudaErrorMemoryAllocation) throw MemoryError(message);
  throw BackendError(message);
}

inline bool is_capturing(cudaStream_t stream) {
  auto capture = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &capture), "query the stream");
  return capture != cudaStreamCaptureStatusNone;
}

/// Before a step that a graph could not repeat.
inline void refuse_capture(cudaStream_t stream) {
  if (!is_capturing(stream)) return;
  throw ArgumentError("a stream capture needs objects made before it, and views in device memory");
}

}  // namespace bregot::detail::gpu
