// Lets a device back end work on host views, a tile of rounds or problems at a time.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "src/core/buffer.hpp"
#include "src/core/transfer.hpp"

namespace bregot::detail {

/// An argument, and the place in a job that is to point at it.
template <class T>
struct Binding {
  Operand<T> operand;
  Table<T>& table;

  void point_at(const RawOperand& part) {
    operand.data = reinterpret_cast<T*>(part.data);
    operand.placement = part.placement;
    table = operand.table();
  }
};
template <class T>
Binding(Operand<T>, Table<T>&) -> Binding<T>;

class Staging {
 public:
  /// `step_bytes` is the most that one round or problem can need. Room for more, or for a large
  /// one, is made when a host view asks for it, so that users of device memory do not pay.
  Staging(Backend& backend, Index step_bytes);

  /// On a card that ends long kernels, cuts replays into tiles even if they need no staging.
  /// The bytes of one problem's state stand for the work of its round.
  void keep_launches_short(Index problems, double state_bytes);

  /// Calls `run(count)` for successive tiles of `length` steps along `axis`, with each binding's
  /// table pointing at the tile. That is one call unless an operand needs staging. If there is no
  /// memory for the tiles, it throws before the first.
  /// Returns whether an output is in host memory, and so is complete on return.
  template <class Run, class... T>
  bool in_tiles(Axis axis, Index length, Run run, Binding<T>... bindings) {
    static_assert(sizeof...(T) <= most_operands);
    const bool complete = ((!std::is_const_v<T> && bindings.operand.data != nullptr &&
                            bindings.operand.device == Device::cpu) ||
                           ...);
    if (length == 0) return complete;
    if (!copier_) {
      ((bindings.table = bindings.operand.table()), ...);
      run(length);
      return complete;
    }
    const std::array operands{RawOperand(bindings.operand)...};
    const auto run_tile = [&](Index count) {
      auto part = parts_.begin();
      (bindings.point_at(*part++), ...);
      run(count);
    };
    each_tile(axis, length, operands, std::cref(run_tile));
    return complete;
  }

 private:
  static constexpr Index most_operands = 16;

  struct Slot {
    std::vector<TileCopy> inputs;
    std::vector<TileCopy> outputs;
  };

  void each_tile(Axis axis, Index length, std::span<const RawOperand> operands,
                 const std::function<void(Index)>& run);
  /// Sets `parts_` to those of one tile, where they are.
  void cut(std::span<const RawOperand> operands, Axis axis, Index first, Index count);
  /// Plans the copies of the parts that are on the host, and points those at the device.
  void stage(Slot& slot, std::byte* dense, std::byte* spare);

  Backend* backend_;
  std::unique_ptr<TileCopier> copier_;  // Null on the CPU.
  Index most_steps_ = std::numeric_limits<Index>::max();
  Buffer<std::byte> area_;  // The slots, and then the tables of what is transposed.
  std::vector<RawOperand> parts_;
  std::array<Slot, 2> slots_;
};

}  // namespace bregot::detail
