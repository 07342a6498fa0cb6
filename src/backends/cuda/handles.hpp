// Owners of the CUDA runtime's events, streams and pinned memory.
#pragma once

#include <cstddef>
#include <memory>
#include <thread>

#include "src/backends/cuda/on_device.hpp"

namespace bregot::detail::gpu {

/// Works on the device that was current when it was made. On a thread that has none, the runtime
/// would open device 0.
class Destroy {
 public:
  Destroy() noexcept { cudaGetDevice(&device_); }

  void operator()(auto* handle) const {
    const OnDevice scope(device_, std::nothrow);
    destroy(handle);
  }

 private:
  static void destroy(cudaEvent_t event) { cudaEventDestroy(event); }
  static void destroy(cudaStream_t stream) { cudaStreamDestroy(stream); }
  static void destroy(cudaMemPool_t pool) { cudaMemPoolDestroy(pool); }
  static void destroy(std::byte* pinned) { cudaFreeHost(pinned); }

  int device_ = 0;
};

template <class T>
using Owned = std::unique_ptr<T, Destroy>;

inline Owned<std::byte> pinned_memory(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, bytes), "allocate pinned memory");
  return Owned<std::byte>(static_cast<std::byte*>(memory));
}

/// It is not ordered with stream 0.
inline Owned<CUstream_st> own_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  return Owned<CUstream_st>(stream);
}

class Event {
 public:
  Event() {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
    event_.reset(event);
  }

  void record(cudaStream_t stream) const {
    check(cudaEventRecord(event_.get(), stream), "record an event");
  }
  /// Work that is queued on the stream from now on comes after the last `record`.
  void precede(cudaStream_t stream) const {
    check(cudaStreamWaitEvent(stream, event_.get(), 0), "order two streams");
  }
  void synchronize() const { check(cudaEventSynchronize(event_.get()), "wait for a copy"); }
  /// As `synchronize`, but the thread never sleeps, whatever the program has set for the device.
  void poll() const {
    while (cudaEventQuery(event_.get()) == cudaErrorNotReady) std::this_thread::yield();
    check(cudaEventQuery(event_.get()), "finish the queued work");
  }

 private:
  Owned<CUevent_st> event_;
};

}  // namespace bregot::detail::gpu
