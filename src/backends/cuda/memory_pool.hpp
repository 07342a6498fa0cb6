// A context's device memory. It is taken and given back in the order of the context's stream, so
// the host waits for neither.
#pragma once

#include <algorithm>
#include <cstdint>

#include "src/backends/cuda/handles.hpp"

namespace bregot::detail::gpu {

/// Every call needs its device to be current.
class MemoryPool {
 public:
  MemoryPool(int device, cudaStream_t stream, std::size_t device_bytes) : stream_(stream) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, device};
    cudaMemPool_t pool = nullptr;
    check(cudaMemPoolCreate(&pool, &properties), "create a memory pool");
    pool_.reset(pool);
    // Above this size, the pool returns its unused memory to other libraries when the host waits.
    std::uint64_t threshold = std::min(device_bytes / 16, std::size_t{1} << 30U);
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold),
          "limit a memory pool");
  }

  /// Null if there is no room.
  [[nodiscard]] void* allocate(std::size_t bytes) {
    refuse_capture(stream_);  // The memory would be the graph's, and exist only while that runs.
    void* memory = nullptr;
    const cudaError_t code = cudaMallocFromPoolAsync(&memory, bytes, pool_.get(), stream_);
    if (code == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      return nullptr;
    }
    check(code, "allocate memory");
    return memory;
  }

  void release(void* memory) noexcept { cudaFreeAsync(memory, stream_); }

  /// What the device has free, and what the pool holds unused. It waits for the queued releases.
  [[nodiscard]] std::uint64_t available() const {
    check(cudaStreamSynchronize(stream_), "finish the queued work");
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "find the free memory");
    const std::uint64_t used = bytes(cudaMemPoolAttrUsedMemCurrent);
    return free + std::max(bytes(cudaMemPoolAttrReservedMemCurrent), used) - used;
  }

 private:
  [[nodiscard]] std::uint64_t bytes(cudaMemPoolAttr attribute) const {
    std::uint64_t value = 0;
    check(cudaMemPoolGetAttribute(pool_.get(), attribute, &value), "measure a memory pool");
    return value;
  }

  cudaStream_t stream_;
  Owned<CUmemPoolHandle_st> pool_;
};

}  // namespace bregot::detail::gpu
