#include "src/core/staging.hpp"

#include <algorithm>
#include <utility>

namespace bregot::detail {
namespace {

constexpr Index staging_alignment = 256;

// Each tile costs a launch, and a pass over the state. So it has many steps, within these sizes.
constexpr Index steps_in_tile = 256;
constexpr Index least_tile_bytes = Index{8} << 20;
constexpr Index most_tile_bytes = Index{128} << 20;
/// A larger area is given back after a call of many steps.
constexpr Index most_kept_bytes = 4 * least_tile_bytes;

Index room_for(const TileCopy& copy) {
  return (copy.host.bytes() + staging_alignment - 1) / staging_alignment * staging_alignment;
}

/// It depends on the call alone, so the same call is always cut in the same places.
Index steps_that_fit(std::span<const RawOperand> one_step) {
  Index bytes = 0;
  for (const RawOperand& part : one_step) {
    if (part.on_host()) bytes += part.placement.size() * part.element_bytes;
  }
  if (bytes == 0) return std::numeric_limits<Index>::max();
  if (bytes >= most_tile_bytes) return 1;
  return std::clamp(steps_in_tile * bytes, least_tile_bytes, most_tile_bytes) / bytes;
}

}  // namespace

Staging::Staging(Backend& backend, Index step_bytes)
    : backend_(&backend), copier_(backend.tile_copier()) {
  if (copier_ && step_bytes <= least_tile_bytes) {
    area_ = {backend, step_bytes + most_operands * staging_alignment};
  }
}

void Staging::keep_launches_short(Index problems, double state_bytes) {
  if (!backend_->ends_long_kernels()) return;
  // A small card must finish the heaviest rounds in double well within two seconds. The limits are
  // for the whole card, for one of its processors, and for rounds that only wait on latency.
  const double rounds = std::min(
      {0x1p29 / (static_cast<double>(problems) * state_bytes), 0x1p25 / state_bytes, 1024.0});
  most_steps_ = std::max<Index>(static_cast<Index>(rounds), 1);
}

void Staging::each_tile(Axis axis, Index length, std::span<const RawOperand> operands,
                        const std::function<void(Index)>& run) {
  cut(operands, axis, 0, 1);
  const Index steps = std::min({length, most_steps_, steps_that_fit(parts_)});
  cut(operands, axis, 0, steps);
  Index slot_bytes = 0;
  Index spare_bytes = 0;
  bool transposes_output = false;
  for (const RawOperand& part : parts_) {
    if (!part.on_host()) continue;
    const TileCopy copy = plan_copy(part);
    slot_bytes += room_for(copy);
    if (copy.transposed()) spare_bytes += room_for(copy);
    transposes_output = transposes_output || (part.output && copy.transposed());
  }
  if (slot_bytes == 0) {
    for (Index first = 0; first < length; first += steps) {
      cut(operands, axis, first, std::min(steps, length - first));
      run(std::min(steps, length - first));
    }
    return;
  }

  const bool overlap = steps < length;
  const Index spare = (overlap ? 2 : 1) * slot_bytes;
  if (area_.size() < spare + spare_bytes) {
    area_ = {};  // First, so that its memory can serve.
    area_ = {*backend_, spare + spare_bytes};
  }
  copier_->begin(overlap);
  // A transposition reads all of an output, even the rounds past a problem's length.
  if (transposes_output) backend_->zero(area_.data() + spare, spare_bytes);
  std::size_t turn = 0;
  for (Index first = 0; first < length; first += steps, turn ^= 1U) {
    const Index count = std::min(steps, length - first);
    cut(operands, axis, first, count);
    stage(slots_[turn], area_.data() + turn * slot_bytes, area_.data() + spare);
    copier_->upload(turn, slots_[turn].inputs);
    run(count);
    copier_->finish(turn, slots_[turn].outputs);
    // The tile before, while this one runs.
    if (first > 0) copier_->download(turn ^ 1U, slots_[turn ^ 1U].outputs);
  }
  copier_->download(turn ^ 1U, slots_[turn ^ 1U].outputs);
  if (length > 1 && area_.size() > most_kept_bytes) area_ = {};
}

void Staging::cut(std::span<const RawOperand> operands, Axis axis, Index first, Index count) {
  parts_.clear();
  for (const RawOperand& operand : operands) parts_.push_back(operand.slice(axis, first, count));
}

void Staging::stage(Slot& slot, std::byte* dense, std::byte* spare) {
  slot.inputs.clear();
  slot.outputs.clear();
  for (RawOperand& part : parts_) {
    if (!part.on_host()) continue;
    TileCopy& copy = (part.output ? slot.outputs : slot.inputs).emplace_back(plan_copy(part));
    copy.dense = std::exchange(dense, dense + room_for(copy));
    copy.table = copy.transposed() ? std::exchange(spare, spare + room_for(copy)) : copy.dense;
    part.data = copy.table;
    part.placement = compact(copy.extents);
  }
}

}  // namespace bregot::detail
