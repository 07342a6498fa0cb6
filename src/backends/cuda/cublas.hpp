// cuBLAS's matrix product, where it is installed.
#pragma once

#include <cublas_v2.h>

#include <memory>

#include "src/core/buffer.hpp"
#include "src/core/optional_library.hpp"

namespace bregot::detail::gpu {

/// A handle with a workspace of its own, so that products allocate nothing and repeat their bits.
template <class Real>
class Cublas {
 public:
  static bool installed() { return library() != nullptr; }

#define BREGOT_FIND(name) library()->template find<decltype(name)>(#name)
  /// On the current device. Needs `installed()`.
  Cublas(Backend& backend, cudaStream_t stream)
      : workspace_(backend, workspace_bytes), handle_(nullptr, BREGOT_FIND(cublasDestroy_v2)) {
    cublasHandle_t handle = nullptr;
    expect(BREGOT_FIND(cublasCreate_v2)(&handle));
    handle_.reset(handle);
    // The stream first, since setting it resets the workspace.
    expect(BREGOT_FIND(cublasSetStream_v2)(handle, stream));
    expect(BREGOT_FIND(cublasSetWorkspace_v2)(handle, workspace_.data(), workspace_bytes));
    expect(BREGOT_FIND(cublasSetMathMode)(handle, CUBLAS_DEFAULT_MATH));  // Which has no TF32.
    if constexpr (std::is_same_v<Real, float>) {
      gemm_ = BREGOT_FIND(cublasSgemm_v2);
    } else {
      gemm_ = BREGOT_FIND(cublasDgemm_v2);
    }
  }
#undef BREGOT_FIND

  /// Queues C = A B, column-major, where A is m × k and neither it nor C has gaps.
  void multiply(int m, int n, int k, const Real* a, const Real* b, int b_pitch, Real* c) const {
    const Real one = 1;
    const Real zero = 0;
    expect(gemm_(handle_.get(), CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, &one, a, m, b, b_pitch, &zero, c,
                 m));
  }

 private:
  static constexpr Index workspace_bytes = Index{4} << 20;

  static const OptionalLibrary* library() {
    static const auto* const opened = []() -> const OptionalLibrary* {
      try {
        static const OptionalLibrary found(fmt::format("libcublas.so.{}", CUBLAS_VER_MAJOR),
                                           "a matrix product");
        return &found;
      } catch (const BackendError&) {
        return nullptr;
      }
    }();
    return opened;
  }

  static void expect(cublasStatus_t status) {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    cudaGetLastError();
    if (status == CUBLAS_STATUS_ALLOC_FAILED) {
      throw MemoryError("cuBLAS cannot allocate its own memory on the device");
    }
    throw BackendError(fmt::format("cuBLAS failed with status {}", static_cast<int>(status)));
  }

  Buffer<std::byte> workspace_;
  std::unique_ptr<cublasContext, decltype(&cublasDestroy_v2)> handle_;
  std::conditional_t<std::is_same_v<Real, float>, decltype(&cublasSgemm_v2),
                     decltype(&cublasDgemm_v2)>
      gemm_ = nullptr;
};

}  // namespace bregot::detail::gpu
