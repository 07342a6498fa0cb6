#pragma once

#include <memory>
#include <thread>

#include "src/backends/cuda/check.hpp"

namespace bregot::detail::gpu {

/// Lets a kernel tell the host to stop queueing iterations. The host follows one step behind what
/// it has queued, so the stream is never empty. Every call needs the stream's device to be current.
class StopFlag {
 public:
  explicit StopFlag(cudaStream_t stream) : stream_(stream) {
    void* memory = nullptr;
    check(cudaMallocHost(&memory, sizeof(int)), "allocate pinned memory");
    flag_.reset(static_cast<int*>(memory));
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
    mark_.reset(event);
  }

  /// Returns the address at which a kernel raises it.
  [[nodiscard]] int* lower() {
    *flag_ = 0;
    return flag_.get();
  }
  void mark() { check(cudaEventRecord(mark_.get(), stream_), "record an event"); }
  /// Polls until the stream has passed the mark.
  [[nodiscard]] bool raised_by_mark() const {
    cudaError_t code = cudaSuccess;
    while ((code = cudaEventQuery(mark_.get())) == cudaErrorNotReady) std::this_thread::yield();
    check(code, "finish an iteration");
    return *flag_ != 0;
  }

 private:
  struct Release {
    void operator()(int* memory) const { cudaFreeHost(memory); }
    void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
  };

  cudaStream_t stream_;
  std::unique_ptr<int, Release> flag_;
  std::unique_ptr<CUevent_st, Release> mark_;
};

}  // namespace bregot::detail::gpu
