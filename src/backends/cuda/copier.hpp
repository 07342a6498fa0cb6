// Copies between the host and the device, through pinned memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "src/backends/cuda/handles.hpp"
#include "src/core/tile_copier.hpp"

namespace bregot::detail::gpu {

/// Queues copies on one stream. Separate objects of a context may call it from separate threads.
class Copier {
 public:
  explicit Copier(cudaStream_t stream)
      : stream_(stream), pinned_(pinned_memory((segments + 1) * segment_bytes)) {}
  Copier(const Copier&) = delete;
  Copier& operator=(const Copier&) = delete;
  ~Copier() { cudaStreamSynchronize(stream_); }

  [[nodiscard]] cudaStream_t stream() const { return stream_; }

  /// The source is free on return. It waits only to reuse a segment of pinned memory whose copies
  /// the GPU has not yet reached.
  void upload(std::byte* to, const HostRuns& from) {
    const std::scoped_lock lock(upload_mutex_);
    for (Index done = 0; done < from.bytes();) {
      if (used_ == segment_bytes) advance();
      const Index count = std::min(from.bytes() - done, segment_bytes - used_);
      std::byte* pinned = segment(current_) + used_;
      from.gather(pinned, done, count);
      queue(to + done, pinned, count, cudaMemcpyHostToDevice);
      used_ += whole_lines(count);
      done += count;
    }
  }

  /// Fills each `host` from its `dense`, and waits. Small outputs share one wait.
  void download(std::span<const TileCopy> outputs) {
    const std::scoped_lock lock(download_mutex_);
    std::vector<Piece> pieces;
    Index used = 0;
    for (const TileCopy& output : outputs) {
      const Index bytes = output.host.bytes();
      if (bytes > segment_bytes && output.host.contiguous()) {
        queue(output.host.data(), output.dense, bytes, cudaMemcpyDeviceToHost);
        continue;
      }
      for (Index done = 0; done < bytes;) {
        if (used == segment_bytes) {
          deliver(pieces);
          used = 0;
        }
        const Index count = std::min(bytes - done, segment_bytes - used);
        pieces.push_back({&output.host, segment(segments) + used, done, count});
        queue(pieces.back().pinned, output.dense + done, count, cudaMemcpyDeviceToHost);
        used += whole_lines(count);
        done += count;
      }
    }
    deliver(pieces);
  }

 private:
  static constexpr Index segments = 4;  // For uploads. Downloads have one more.
  static constexpr Index segment_bytes = Index{2} << 20;

  /// Some bytes of an output, on their way.
  struct Piece {
    const HostRuns* host;
    std::byte* pinned;
    Index first;
    Index count;
  };

  static Index whole_lines(Index bytes) { return (bytes + 63) / 64 * 64; }
  [[nodiscard]] std::byte* segment(Index k) const { return pinned_.get() + k * segment_bytes; }

  void queue(std::byte* to, const std::byte* from, Index bytes, cudaMemcpyKind kind) const {
    check(cudaMemcpyAsync(to, from, static_cast<std::size_t>(bytes), kind, stream_),
          kind == cudaMemcpyHostToDevice ? "copy to the device" : "copy to the host");
  }

  void advance() {
    drained_[current_].record(stream_);
    current_ = (current_ + 1) % segments;
    used_ = 0;
    lapped_ = lapped_ || current_ == 0;
    if (lapped_) drained_[current_].synchronize();
  }

  void deliver(std::vector<Piece>& pieces) const {
    check(cudaStreamSynchronize(stream_), "finish the queued work");
    for (const Piece& piece : pieces) piece.host->scatter(piece.pinned, piece.first, piece.count);
    pieces.clear();
  }

  cudaStream_t stream_;
  Owned<std::byte> pinned_;
  std::array<Event, segments> drained_;
  std::mutex upload_mutex_;
  std::mutex download_mutex_;
  Index current_ = 0;
  Index used_ = 0;
  bool lapped_ = false;
};

/// A context's two copiers. Pinning memory is slow, so each is made when it is first needed.
class Copiers {
 public:
  explicit Copiers(cudaStream_t stream) : stream_(stream) {}

  /// On the context's stream.
  Copier& in_order() {
    refuse_capture(stream_);  // A graph would copy from pinned memory that has long been reused.
    const std::scoped_lock lock(mutex_);
    return in_order_ ? *in_order_ : in_order_.emplace(stream_);
  }

  /// On a stream of its own, for copies that overlap kernels.
  Copier& aside() {
    refuse_capture(stream_);
    const std::scoped_lock lock(mutex_);
    if (!second_stream_) second_stream_ = own_stream();
    return aside_ ? *aside_ : aside_.emplace(second_stream_.get());
  }

 private:
  cudaStream_t stream_;
  std::mutex mutex_;
  Owned<CUstream_st> second_stream_;
  std::optional<Copier> in_order_;
  std::optional<Copier> aside_;
};

}  // namespace bregot::detail::gpu
