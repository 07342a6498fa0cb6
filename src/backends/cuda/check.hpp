// Turning the CUDA runtime's error codes into the library's errors.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "bregot/error.hpp"

namespace bregot::detail::gpu {

inline void check(cudaError_t code, const char* doing) {
  if (code == cudaSuccess) return;
  cudaGetLastError();  // The caller's own checks must not see it again.
  throw BackendError(std::string("CUDA failed to ") + doing + ": " + cudaGetErrorString(code));
}

}  // namespace bregot::detail::gpu
