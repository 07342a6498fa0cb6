// What staging needs of a back end that has memory of its own.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "src/core/host_runs.hpp"

namespace bregot::detail {

/// Axes from the slowest in memory to the fastest.
using AxisOrder = std::array<Axis, 3>;
inline constexpr AxisOrder row_major{round_axis, problem_axis, learner_axis};

/// One argument's part of a tile, and its places on the device.
struct TileCopy {
  HostRuns host;
  Index element_bytes = 1;
  Triple extents{};
  AxisOrder order = row_major;  ///< Of `host` and of `dense`.
  std::byte* dense = nullptr;   ///< What the copy reads or writes.
  std::byte* table = nullptr;   ///< Row-major, for the jobs. It is `dense` unless `transposed`.

  [[nodiscard]] bool transposed() const { return order != row_major; }
};

/// Moves the tiles of a call. They take turns at two slots of device memory, so that one tile can
/// be copied while the jobs of another run.
class TileCopier {
 public:
  virtual ~TileCopier() = default;

  /// Once the slots are allocated. A call with one tile has nothing to overlap.
  virtual void begin(bool overlap) = 0;
  /// Fills the tables for the jobs that are queued next. The host's memory is free on return.
  virtual void upload(std::size_t slot, std::span<const TileCopy> inputs) = 0;
  /// After the tile's last job has been queued.
  virtual void finish(std::size_t slot, std::span<const TileCopy> outputs) = 0;
  /// Waits for a finished tile, and not for any later one.
  virtual void download(std::size_t slot, std::span<const TileCopy> outputs) = 0;
};

}  // namespace bregot::detail
