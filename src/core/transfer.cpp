#include "src/core/transfer.hpp"

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "src/core/buffer.hpp"

namespace bregot::detail {
namespace {

/// The host gathers fewer elements than this in less time than a launch takes.
constexpr Index least_transposed = 4096;

AxisOrder order_in_memory(const Placement& placement) {
  if (placement.size() < least_transposed) return row_major;
  // An axis that does not step through memory goes first, where it cuts no run short.
  const auto slowness = [&](Axis axis) {
    const Index stride = std::abs(placement.strides[axis]);
    return std::tuple(stride == 0, stride, -axis);
  };
  AxisOrder order = row_major;
  std::ranges::sort(order, std::greater{}, slowness);
  // Where an axis of one element stands makes no difference.
  AxisOrder longer = order;
  const auto ones =
      std::ranges::remove_if(longer, [&](Axis axis) { return placement.extents[axis] == 1; });
  return std::is_sorted(longer.begin(), ones.begin()) ? row_major : order;
}

}  // namespace

TileCopy plan_copy(const RawOperand& operand) {
  Placement given = operand.placement;
  for (const Axis axis : row_major) {
    if (given.extents[axis] == 1) given.strides[axis] = 0;
  }
  const AxisOrder order = order_in_memory(given);
  Placement ordered;
  for (const Axis axis : row_major) {
    ordered.extents[axis] = given.extents[order[axis]];
    ordered.strides[axis] = given.strides[order[axis]];
  }
  return {
      {operand.data, operand.element_bytes, ordered}, operand.element_bytes, given.extents, order};
}

void upload(Backend& backend, void* to, const RawOperand& from) {
  auto* const table = static_cast<std::byte*>(to);
  const auto copier = backend.tile_copier();
  if (!copier) {
    const HostRuns runs(from.data, from.element_bytes, from.placement);
    return runs.gather(table, 0, runs.bytes());
  }
  TileCopy copy = plan_copy(from);
  const Buffer<std::byte> spare(backend, copy.transposed() ? copy.host.bytes() : 0);
  copy.table = table;
  copy.dense = copy.transposed() ? spare.data() : table;
  copier->begin(false);
  copier->upload(0, {&copy, 1});
}

}  // namespace bregot::detail
