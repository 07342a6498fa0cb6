// Cuts an array into boxes for the kernel that reorders its axes, and launches that.
#pragma once

#include <algorithm>
#include <ranges>

#include "kernels/cuda/transpose_launch.hpp"
#include "src/backends/cuda/launch_kernel.hpp"
#include "src/core/tile_copier.hpp"

namespace bregot::detail::gpu {

/// An array without gaps.
struct DenseArray {
  std::byte* data;
  AxisOrder order = row_major;
};

/// The box that fits in shared memory and has the longest runs of neighbours in both orders.
inline Triple box_for(const Triple& extents, const AxisOrder& one, const AxisOrder& other) {
  for (Index run = box_cells;; run /= 2) {
    Triple box{1, 1, 1};
    for (const AxisOrder& order : {one, other}) {
      Index missing = run;
      for (const Axis axis : order | std::views::reverse) {
        box[axis] = std::max(box[axis], std::min(extents[axis], missing));
        missing = divide_up(missing, box[axis]);
      }
    }
    if (box[0] * box[1] * box[2] <= box_cells) return box;
  }
}

inline void transpose(const Card& card, const TileCopy& shape, DenseArray from, DenseArray to) {
  const Triple box = box_for(shape.extents, from.order, to.order);
  std::array<BoxAxis, 3> axes{};
  unsigned cells = 1;
  unsigned boxes = 1;
  for (const Axis axis : from.order | std::views::reverse) {
    axes[axis] = {.extent = shape.extents[axis],
                  .side = static_cast<unsigned>(box[axis]),
                  .boxes = static_cast<unsigned>(divide_up(shape.extents[axis], box[axis])),
                  .cell_stride = cells,
                  .box_stride = boxes};
    cells *= axes[axis].side;
    boxes *= axes[axis].boxes;
  }
  const auto boxed = [&](const DenseArray& array) {
    return BoxedArray{array.data, axes[array.order[0]], axes[array.order[1]], axes[array.order[2]]};
  };
  launch_kernel(card, transpose_kernel(shape.element_bytes), {{boxes, 1, 1}, transpose_threads},
                boxed(from), boxed(to));
}

}  // namespace bregot::detail::gpu
