// Lets a device back end work on host views, a tile of rounds or problems at a time.
#pragma once

#include <algorithm>
#include <cstddef>

#include "src/core/buffer.hpp"
#include "src/core/transfer.hpp"

namespace bregot::detail {

/// An argument, and the place in a job that is to point at it.
template <class T>
struct Binding {
  Operand<T> operand;
  Table<T>& table;
};
template <class T>
Binding(Operand<T>, Table<T>&) -> Binding<T>;

class Staging {
 public:
  /// `step_bytes` is the most that one round or problem can need. Past `ample`, room for it is made
  /// only when a host view first asks for it, so that users of device memory do not pay.
  Staging(Backend& backend, Index step_bytes) : backend_(&backend) {
    if (backend.device() != Device::cpu) {
      area_ = {backend, std::clamp(step_bytes + padding, modest, ample)};
    }
  }

  /// Calls `run(count)` for successive tiles of `length` steps along `axis`, with each binding's
  /// table pointing at the tile. That is one call unless an operand needs staging.
  /// Returns whether an output is in host memory, and so is complete on return.
  template <class Run, class... T>
  bool in_tiles(Axis axis, Index length, Run run, Binding<T>... bindings) {
    static_assert(sizeof...(T) * alignment <= padding);
    const Index step_bytes = (bytes_of(bindings.operand.slice(axis, 0, 1)) + ...);
    if (step_bytes > 0 && step_bytes + padding > area_.size()) {
      area_ = {*backend_, step_bytes + padding};
    }
    const Index tile = step_bytes == 0 ? length : (area_.size() - padding) / step_bytes;
    for (Index first = 0; first < length; first += tile) {
      const Index count = std::min(tile, length - first);
      used_ = 0;
      (bring(bindings.operand.slice(axis, first, count), bindings.table), ...);
      run(count);
      (fetch(bindings.operand.slice(axis, first, count), bindings.table), ...);
    }
    return ((!std::is_const_v<T> && bindings.operand.data != nullptr &&
             bindings.operand.device == Device::cpu) ||
            ...);
  }

 private:
  static constexpr Index alignment = 256;
  static constexpr Index padding = 16 * alignment;
  static constexpr Index modest = Index{8} << 20;
  static constexpr Index ample = Index{64} << 20;

  template <class T>
  [[nodiscard]] Index bytes_of(const Operand<T>& operand) const {
    const bool foreign = operand.data != nullptr && operand.device != backend_->device();
    return foreign ? operand.placement.size() * Index{sizeof(T)} : 0;
  }

  template <class T>
  void bring(Operand<T> operand, Table<T>& table) {
    if (const Index bytes = bytes_of(operand)) {
      auto* copy = reinterpret_cast<std::remove_const_t<T>*>(area_.data() + used_);
      used_ += (bytes + alignment - 1) / alignment * alignment;
      if constexpr (std::is_const_v<T>) upload(*backend_, copy, operand);
      operand.data = copy;
      operand.placement = compact(operand.placement.extents);
    }
    table = operand.table();
  }

  template <class T>
  void fetch([[maybe_unused]] const Operand<T>& operand, [[maybe_unused]] const Table<T>& table) {
    if constexpr (!std::is_const_v<T>) {
      if (bytes_of(operand) > 0) download(*backend_, operand, table.data);
    }
  }

  Backend* backend_;
  Buffer<std::byte> area_;
  Index used_ = 0;
};

}  // namespace bregot::detail
