// cuBLAS and cuSOLVER. They are large, so each is opened when a job first needs it.
#pragma once

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <memory>
#include <mutex>

#include "src/core/buffer.hpp"
#include "src/core/optional_library.hpp"

namespace bregot::detail::gpu {

/// A library's function, with the type that its header declares.
template <class Function>
struct Symbol {
  const char* name;
};
#define BREGOT_SYMBOL(function) (::bregot::detail::gpu::Symbol<decltype(function)>{#function})

/// The version of a function for `Real`.
template <class Real, class Single, class Twice>
constexpr auto symbol_for(Symbol<Single> single, Symbol<Twice> twice) {
  if constexpr (std::is_same_v<Real, float>) {
    return single;
  } else {
    return twice;
  }
}

/// A library and a handle of it. Calls take turns, since they share the handle's workspace.
template <class Handle, class Status>
class VendorLibrary {
 public:
  VendorLibrary(const char* title, const std::string& file, Status out_of_memory,
                Symbol<Status(Handle**)> create, Symbol<Status(Handle*)> destroy)
      : title_(title),
        library_(file, "this work on a GPU"),
        out_of_memory_(out_of_memory),
        handle_(nullptr, find(destroy)) {
    Handle* handle = nullptr;
    expect(find(create)(&handle), create.name);
    handle_.reset(handle);
  }

  /// Calls the function with the handle and the arguments, on the current device.
  template <class Function, class... Arguments>
  void operator()(Symbol<Function> function, Arguments... arguments) const {
    const std::scoped_lock lock(mutex_);
    expect(find(function)(handle_.get(), arguments...), function.name);
  }

 private:
  template <class Function>
  [[nodiscard]] Function* find(Symbol<Function> function) const {
    return library_.find<Function>(function.name);
  }

  void expect(Status status, const char* name) const {
    if (status == Status{}) return;
    cudaGetLastError();
    if (status == out_of_memory_)
      throw MemoryError(fmt::format("{} cannot allocate its own memory on the device", title_));
    throw BackendError(fmt::format("{} failed with status {}", name, static_cast<int>(status)));
  }

  const char* title_;
  OptionalLibrary library_;
  Status out_of_memory_;
  std::unique_ptr<Handle, Status (*)(Handle*)> handle_;
  mutable std::mutex mutex_;
};

using Cublas = VendorLibrary<cublasContext, cublasStatus_t>;
using Cusolver = VendorLibrary<cusolverDnContext, cusolverStatus_t>;

/// A context's handles, which queue their work on its stream. A runner asks for one when it is
/// made, since the first request allocates.
class VendorLibraries {
 public:
  VendorLibraries(Backend& backend, cudaStream_t stream) : backend_(&backend), stream_(stream) {}

  /// It has a workspace of its own, so that products allocate nothing and repeat their bits.
  const Cublas& blas() {
    const std::scoped_lock lock(mutex_);
    if (blas_) return *blas_;
    blas_workspace_ = {*backend_, blas_workspace_bytes};
    auto made = std::make_unique<Cublas>("cuBLAS", fmt::format("libcublas.so.{}", CUBLAS_VER_MAJOR),
                                         CUBLAS_STATUS_ALLOC_FAILED, BREGOT_SYMBOL(cublasCreate_v2),
                                         BREGOT_SYMBOL(cublasDestroy_v2));
    // The stream first, since setting it resets the workspace.
    (*made)(BREGOT_SYMBOL(cublasSetStream_v2), stream_);
    (*made)(BREGOT_SYMBOL(cublasSetWorkspace_v2), blas_workspace_.data(), blas_workspace_bytes);
    (*made)(BREGOT_SYMBOL(cublasSetMathMode), CUBLAS_DEFAULT_MATH);  // Which has no TF32.
    return *(blas_ = std::move(made));
  }

  const Cusolver& solver() {
    const std::scoped_lock lock(mutex_);
    if (solver_) return *solver_;
    auto made =
        std::make_unique<Cusolver>("cuSOLVER", fmt::format("libcusolver.so.{}", CUSOLVER_VER_MAJOR),
                                   CUSOLVER_STATUS_ALLOC_FAILED, BREGOT_SYMBOL(cusolverDnCreate),
                                   BREGOT_SYMBOL(cusolverDnDestroy));
    (*made)(BREGOT_SYMBOL(cusolverDnSetStream), stream_);
    return *(solver_ = std::move(made));
  }

 private:
  /// What the cuBLAS manual recommends for an H100.
  static constexpr Index blas_workspace_bytes = Index{32} << 20;

  Backend* backend_;
  cudaStream_t stream_;
  std::mutex mutex_;
  Buffer<std::byte> blas_workspace_;
  std::unique_ptr<Cublas> blas_;
  std::unique_ptr<Cusolver> solver_;
};

}  // namespace bregot::detail::gpu
