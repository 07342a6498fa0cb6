#pragma once

#include "src/backends/cuda/handles.hpp"

namespace bregot::detail::gpu {

/// Lets a kernel tell the host to stop queueing iterations. The host asks about work that is one
/// step behind what it has queued, so the stream is never empty.
class StopFlag {
 public:
  /// Returns the address at which a kernel raises it.
  [[nodiscard]] std::byte* lower() {
    *flag_ = {};
    return flag_.get();
  }
  void mark(cudaStream_t stream) const { mark_.record(stream); }
  /// Returns once the stream has passed the mark.
  [[nodiscard]] bool raised_by_mark() const {
    mark_.poll();
    return *flag_ != std::byte{};
  }

 private:
  Owned<std::byte> flag_ = pinned_memory(1);
  Event mark_;
};

}  // namespace bregot::detail::gpu
