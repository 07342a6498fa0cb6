#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace bregot::hindsight {

/// An array that grows as it is written.
class Store {
 public:
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store() = default;

  /// `first` counts values of type `T`.
  template <class T>
  void write(std::size_t first, std::span<T> values) {
    put(first * sizeof(T), std::as_bytes(values));
  }
  template <class T>
  void read(std::size_t first, std::span<T> values) const {
    get(first * sizeof(T), std::as_writable_bytes(values));
  }

 private:
  virtual void put(std::size_t offset, std::span<const std::byte> bytes) = 0;
  virtual void get(std::size_t offset, std::span<std::byte> bytes) const = 0;
};

class MemoryStore final : public Store {
  void put(std::size_t offset, std::span<const std::byte> bytes) override {
    bytes_.resize(std::max(bytes_.size(), offset + bytes.size()));
    std::copy_n(bytes.data(), bytes.size(), bytes_.data() + offset);
  }
  void get(std::size_t offset, std::span<std::byte> bytes) const override {
    std::copy_n(bytes_.data() + offset, bytes.size(), bytes.data());
  }

  std::vector<std::byte> bytes_;
};

inline std::unique_ptr<Store> open_memory() { return std::make_unique<MemoryStore>(); }

}  // namespace bregot::hindsight
