// Copies from strided host memory to contiguous back-end memory.
#pragma once

#include <cstddef>

#include "src/core/tile_copier.hpp"

namespace bregot::detail {

/// Row-major strides for these extents, 0 where there is nothing to step over.
inline Placement compact(const Triple& extents) {
  const auto [rounds, problems, learners] = extents;
  return {
      extents,
      {rounds > 1 ? problems * learners : 0, problems > 1 ? learners : 0, learners > 1 ? 1 : 0}};
}

/// An operand without its type, which counts its strides in elements of `element_bytes`.
struct RawOperand : Operand<std::byte> {
  template <class T>
  explicit RawOperand(const Operand<T>& operand)
      : element_bytes(sizeof(T)), output(!std::is_const_v<T>) {
    static_assert(sizeof(T) == 4 || sizeof(T) == 8);
    data = reinterpret_cast<std::byte*>(const_cast<std::remove_const_t<T>*>(operand.data));
    device = operand.device;
    placement = operand.placement;
  }

  [[nodiscard]] RawOperand slice(Axis axis, Index first, Index count) const {
    RawOperand part = *this;
    static_cast<Operand&>(part) = Operand::slice(axis, first * element_bytes, count);
    return part;
  }

  [[nodiscard]] bool on_host() const { return data != nullptr && device == Device::cpu; }

  Index element_bytes;
  bool output;
};

/// How to copy a host operand in the order in which it lies, so that the host moves long runs. The
/// caller gives it places on the device.
TileCopy plan_copy(const RawOperand& operand);

void upload(Backend& backend, void* to, const RawOperand& from);

/// Fills `to` in row-major order.
template <class T>
void upload(Backend& backend, T* to, const Operand<const T>& from) {
  upload(backend, to, RawOperand(from));
}

}  // namespace bregot::detail
