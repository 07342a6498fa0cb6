#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "bregot/best_fixed_model.hpp"

namespace bregot::hindsight {

/// An array that grows as it is written.
class Store {
 public:
  explicit Store(std::unique_ptr<ScratchStorage> storage) : storage_(std::move(storage)) {}

  /// `first` counts values of type `T`.
  template <class T>
  void write(std::size_t first, std::span<T> values) {
    storage_->write(first * sizeof(T), std::as_bytes(values));
  }
  template <class T>
  void read(std::size_t first, std::span<T> values) const {
    storage_->read(first * sizeof(T), std::as_writable_bytes(values));
  }

 private:
  std::unique_ptr<ScratchStorage> storage_;
};

class MemoryStorage final : public ScratchStorage {
 public:
  void write(std::size_t offset, std::span<const std::byte> bytes) override {
    bytes_.resize(std::max(bytes_.size(), offset + bytes.size()));
    std::copy_n(bytes.data(), bytes.size(), bytes_.data() + offset);
  }
  void read(std::size_t offset, std::span<std::byte> bytes) const override {
    std::copy_n(bytes_.data() + offset, bytes.size(), bytes.data());
  }

 private:
  std::vector<std::byte> bytes_;
};

inline std::unique_ptr<ScratchStorage> open_memory() { return std::make_unique<MemoryStorage>(); }

}  // namespace bregot::hindsight
