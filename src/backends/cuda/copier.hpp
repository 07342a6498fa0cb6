// Copies between the host and the device, through pinned memory.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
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
      : stream_(stream), pinned_(pinned_memory(upload_bytes + download_bytes)) {}
  Copier(const Copier&) = delete;
  Copier& operator=(const Copier&) = delete;
  ~Copier() { cudaStreamSynchronize(stream_); }

  [[nodiscard]] cudaStream_t stream() const { return stream_; }

  /// The source is free on return. It waits only to reuse pinned memory whose copies
  /// the GPU may not have reached.
  void upload(std::byte* to, const HostRuns& from) {
    const std::scoped_lock lock(upload_mutex_);
    for (Index done = 0; done < from.bytes();) {
      const Index first = queued_;
      const Index segment_end = (first / segment_bytes + 1) * segment_bytes;
      const Index count = std::min(from.bytes() - done, segment_end - first);
      const Index end = first + whole_lines(count);
      const Event& drained = drained_[first / segment_bytes % segments];
      if (end - upload_bytes > arrived_) {
        drained.synchronize();
        arrived_ = segment_end - upload_bytes;
      }
      std::byte* pinned = pinned_.get() + first % upload_bytes;
      from.gather(pinned, done, count);
      queue(to + done, pinned, count, cudaMemcpyHostToDevice);
      if (end == segment_end) drained.record(stream_);
      queued_ = end;
      done += count;
    }
  }

  /// Fills each `host` from its `dense`, and waits. Outputs that fit in pinned memory together
  /// share one wait.
  void download(std::span<const TileCopy> outputs) {
    const std::scoped_lock lock(download_mutex_);
    std::vector<Piece> pieces;
    Index used = 0;
    for (const TileCopy& output : outputs) {
      const Index bytes = output.host.bytes();
      if (bytes > download_bytes && output.host.contiguous()) {
        queue(output.host.data(), output.dense, bytes, cudaMemcpyDeviceToHost);
        continue;
      }
      for (Index done = 0; done < bytes;) {
        if (used == download_bytes) {
          deliver(pieces);
          used = 0;
        }
        const Index count = std::min(bytes - done, download_bytes - used);
        pieces.push_back({&output.host, pinned_.get() + upload_bytes + used, done, count});
        queue(pieces.back().pinned, output.dense + done, count, cudaMemcpyDeviceToHost);
        used += whole_lines(count);
        done += count;
      }
    }
    deliver(pieces);
  }

 private:
  static constexpr Index segments = 4;
  static constexpr Index segment_bytes = Index{2} << 20;
  static constexpr Index upload_bytes = segments * segment_bytes;  // A ring buffer.
  static constexpr Index download_bytes = Index{12} << 20;

  /// Some bytes of an output, on their way.
  struct Piece {
    const HostRuns* host;
    std::byte* pinned;
    Index first;
    Index count;
  };

  static Index whole_lines(Index bytes) { return (bytes + 63) / 64 * 64; }

  void queue(std::byte* to, const std::byte* from, Index bytes, cudaMemcpyKind kind) const {
    check(cudaMemcpyAsync(to, from, static_cast<std::size_t>(bytes), kind, stream_),
          kind == cudaMemcpyHostToDevice ? "copy to the device" : "copy to the host");
  }

  void deliver(std::vector<Piece>& pieces) {
    const Index queued = queued_;
    check(cudaStreamSynchronize(stream_), "finish the queued work");
    arrived_ = queued;
    for (const Piece& piece : pieces) piece.host->scatter(piece.pinned, piece.first, piece.count);
    pieces.clear();
  }

  cudaStream_t stream_;
  Owned<std::byte> pinned_;
  std::array<Event, segments> drained_;
  std::mutex upload_mutex_;
  std::mutex download_mutex_;
  std::atomic<Index> queued_ = 0;   // The bytes of the ring that all uploads so far have taken.
  std::atomic<Index> arrived_ = 0;  // At least so many of them have been copied.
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
