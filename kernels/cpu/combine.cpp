// Combines tasks with a level in each SIMD lane, compiled for each instruction set.

#include "kernels/cpu/combine.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/combine.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/lanes.hpp"

HWY_BEFORE_NAMESPACE();

#include "kernels/combine/level.hpp"
#include "kernels/combine/task.hpp"
#include "kernels/cpu/sorting_network.hpp"

namespace bregot::detail::BREGOT_TARGET::combine {

using Doubles = Pack<double>;
constexpr Index width = Doubles::width;

/// A row in each lane. An entry is a pack of values and then a pack of weights.
struct InterleavedRows {
  static constexpr Index pitch = 2 * width;
  static constexpr Doubles::Tag tag{};

  double* data;
  Index length = 1;

  [[nodiscard]] BREGOT_HOT Entry<Doubles> at(Index k) const {
    return {hn::Load(tag, data + k * pitch), hn::Load(tag, data + k * pitch + width)};
  }
  [[nodiscard]] BREGOT_HOT Doubles value(Doubles rank, Index k) const {
    // AVX2 has no instruction that converts doubles to 64-bit integers.
    const Doubles rounded = rank * double{pitch} + hn::Iota(tag, rounder<double>);
    const hn::RebindToSigned<Doubles::Tag> integers;
    const auto places = hn::BitCast(integers, hn::Xor(rounded.raw, hn::Set(tag, rounder<double>)));
    return hn::GatherIndex(tag, data + k * pitch, places);
  }
  BREGOT_HOT void set(Index k, Doubles values, Doubles weights) const {
    hn::Store(values.raw, tag, data + k * pitch);
    hn::Store(weights.raw, tag, data + k * pitch + width);
  }
  BREGOT_HOT void set_lane(Index k, Index lane, Entry<double> entry) const {
    data[k * pitch + lane] = entry.value;
    data[k * pitch + width + lane] = entry.weight;
  }
};

/// A level of a task.
struct Place {
  Index task;
  Index level = 0;

  /// Moves to the next row, and says whether that starts a task.
  BREGOT_HOT bool advance(Index levels) {
    if (++level < levels) return false;
    *this = {task + 1};
    return true;
  }
};

/// Reads so many rows from `place` on. Sleepers are left out, so that they cost no sorting.
BREGOT_HOT InterleavedRows read_rows(const CombineJob& job, Place place, Index lanes,
                                     double* scratch) {
  InterleavedRows rows{scratch};
  std::array<Index, width> counts{};
  const double* values = job.values + (place.task * job.levels + place.level) * job.learners;
  for (Index lane = 0; lane < lanes; ++lane, values += job.learners, place.advance(job.levels)) {
    const double* const weights = job.weights + place.task * job.learners;
    Index count = 0;
    for (Index m = 0; m < job.learners; ++m) {
      const Entry<double> entry = awake(values[m], weights[m]);
      rows.set_lane(count, lane, entry);
      count += std::isnan(entry.value) ? 0 : 1;
    }
    counts[lane] = count;
    rows.length = std::max(rows.length, count);
  }
  for (Index lane = 0; lane < width; ++lane) {
    for (Index k = counts[lane]; k < rows.length; ++k) rows.set_lane(k, lane, asleep());
  }
  return rows;
}

BREGOT_HOT void sort_rows(const InterleavedRows rows) {
  merge_exchange(rows.length, [=](Index i, Index j) BREGOT_LAMBDA {
    const Entry<Doubles> x = rows.at(i);
    const Entry<Doubles> y = rows.at(j);
    const auto swap = Ascending()(y, x);
    rows.set(i, min(x.value, y.value), select(swap, y.weight, x.weight));
    rows.set(j, max(x.value, y.value), select(swap, x.weight, y.weight));
  });
}

BREGOT_HOT std::array<double, width> lanes_of(Doubles pack) {
  std::array<double, width> lanes;
  hn::StoreU(pack.raw, Doubles::Tag(), lanes.data());
  return lanes;
}

/// By value, so that the compiler sees that no store changes the job.
BREGOT_FN void run_tasks(const CombineJob job, Index first, Index end, double* scratch) {
  if (job.levels == 0) std::fill(job.pull_sizes + first, job.pull_sizes + end, 0.0);
  Place place{first};
  TaskTotals totals;
  for (Index row = first * job.levels; row < end * job.levels; row += width) {
    const Index lanes = std::min(width, end * job.levels - row);
    const InterleavedRows rows = read_rows(job, place, lanes, scratch);
    sort_rows(rows);
    const Level<Doubles> found = combine_level(rows, job.trim, job.guard);
    const Level<std::array<double, width>> all{
        lanes_of(found.forecast), lanes_of(found.median), lanes_of(found.mean), lanes_of(found.low),
        lanes_of(found.high),     lanes_of(found.centre), lanes_of(found.pull)};
    for (Index lane = 0; lane < lanes; ++lane) {
      job.results[row + lane] = {all.forecast[lane], all.median[lane], all.mean[lane],
                                 all.low[lane],      all.high[lane],   all.centre[lane]};
      totals.add(all.forecast[lane], all.pull[lane]);
      if (!place.advance(job.levels)) continue;
      totals.finish(job, place.task - 1);
      totals = {};
    }
  }
}

}  // namespace bregot::detail::BREGOT_TARGET::combine

HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bregot::detail {

CombineKernel combine_kernel(const InstructionSet& set) {
  const std::array<CombineKernel, 3> versions{BREGOT_VERSIONS(combine::run_tasks)};
  return versions.at(set.index);
}

}  // namespace bregot::detail
#endif
