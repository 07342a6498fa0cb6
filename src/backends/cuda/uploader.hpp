#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <memory>
#include <mutex>

#include "src/backends/cuda/check.hpp"

namespace bregot::detail::gpu {

/// Copies to the device through pinned memory, so that the source is free on return and the host
/// need not wait. It waits only to reuse a segment whose copies the GPU has not yet reached.
class Uploader {
 public:
  explicit Uploader(cudaStream_t stream) : stream_(stream) {}
  Uploader(const Uploader&) = delete;
  Uploader& operator=(const Uploader&) = delete;
  ~Uploader() { cudaStreamSynchronize(stream_); }

  void copy(std::byte* to, const std::byte* from, std::size_t bytes) {
    refuse_capture(stream_);  // A graph would copy from a segment that has long been reused.
    const std::scoped_lock lock(mutex_);
    if (!memory_) prepare();
    while (bytes > 0) {
      if (used_ == segment_bytes) advance();
      const std::size_t piece = std::min(bytes, segment_bytes - used_);
      std::byte* pinned = memory_.get() + current_ * segment_bytes + used_;
      std::memcpy(pinned, from, piece);
      check(cudaMemcpyAsync(to, pinned, piece, cudaMemcpyHostToDevice, stream_),
            "copy to the device");
      used_ += (piece + line - 1) / line * line;
      to += piece;
      from += piece;
      bytes -= piece;
    }
  }

 private:
  static constexpr std::size_t segments = 4;
  static constexpr std::size_t segment_bytes = std::size_t{2} << 20U;
  static constexpr std::size_t line = 64;

  struct Release {
    void operator()(std::byte* memory) const { cudaFreeHost(memory); }
    void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
  };

  void prepare() {
    for (auto& event : drained_) {
      cudaEvent_t created = nullptr;
      check(cudaEventCreateWithFlags(&created, cudaEventDisableTiming), "create an event");
      event.reset(created);
    }
    void* memory = nullptr;
    check(cudaMallocHost(&memory, segments * segment_bytes), "allocate pinned memory");
    memory_.reset(static_cast<std::byte*>(memory));
  }

  void advance() {
    check(cudaEventRecord(drained_.at(current_).get(), stream_), "record an event");
    current_ = (current_ + 1) % segments;
    used_ = 0;
    lapped_ = lapped_ || current_ == 0;
    if (lapped_) check(cudaEventSynchronize(drained_.at(current_).get()), "wait for a copy");
  }

  cudaStream_t stream_;
  std::unique_ptr<std::byte, Release> memory_;
  std::array<std::unique_ptr<CUevent_st, Release>, segments> drained_;
  std::mutex mutex_;  // Separate objects of one context may be used from separate threads.
  std::size_t current_ = 0;
  std::size_t used_ = 0;
  bool lapped_ = false;
};

}  // namespace bregot::detail::gpu
