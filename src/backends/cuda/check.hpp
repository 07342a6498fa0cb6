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

/// Makes a device current for a scope, and leaves the caller's choice as it was.
class OnDevice {
 public:
  /// A failure here shows in the call that follows.
  explicit OnDevice(int device) noexcept : device_(device), previous_(device) {
    if (cudaGetDevice(&previous_) == cudaSuccess && previous_ != device) cudaSetDevice(device);
  }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice() {
    if (previous_ != device_) cudaSetDevice(previous_);
  }

 private:
  int device_;
  int previous_;
};

}  // namespace bregot::detail::gpu
