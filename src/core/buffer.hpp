#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "bregot/error.hpp"
#include "src/core/backend.hpp"

namespace bregot::detail {

/// Owns an array in a back end's memory. The back end must outlive it.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  /// Uninitialised.
  Buffer(Backend& backend, Index size) : memory_(nullptr, {&backend}), size_(size) {
    if (size > std::numeric_limits<Index>::max() / Index{sizeof(T)}) {
      throw MemoryError("cannot allocate " + std::to_string(size) + " elements of " +
                        std::to_string(sizeof(T)) + " bytes");
    }
    if (size > 0) memory_.reset(static_cast<T*>(backend.allocate(bytes())));
  }
  Buffer(Backend& backend, std::span<const T> values)
      : Buffer(backend, static_cast<Index>(values.size())) {
    if (size_ > 0) backend.upload(data(), values.data(), bytes());
  }
  static Buffer zeros(Backend& backend, Index size) {
    Buffer buffer(backend, size);
    buffer.clear();
    return buffer;
  }

  [[nodiscard]] T* data() const { return memory_.get(); }
  [[nodiscard]] Index size() const { return size_; }

  void clear() {
    if (size_ > 0) backend().zero(data(), bytes());
  }

  /// Waits, and copies `count` elements to the host.
  [[nodiscard]] std::vector<T> read(Index first, Index count) const {
    std::vector<T> values(static_cast<std::size_t>(count));
    if (count > 0) backend().download(values.data(), data() + first, values.size() * sizeof(T));
    return values;
  }
  [[nodiscard]] std::vector<T> read() const { return read(0, size_); }

 private:
  struct Release {
    Backend* backend;
    void operator()(T* memory) const { backend->release(memory); }
  };

  [[nodiscard]] Backend& backend() const { return *memory_.get_deleter().backend; }
  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(size_) * sizeof(T); }

  std::unique_ptr<T, Release> memory_{nullptr, {nullptr}};
  Index size_ = 0;
};

}  // namespace bregot::detail
