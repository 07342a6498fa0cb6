// The kernel that reorders an array's three axes, for the host code.
#pragma once

#include "bregot/view.hpp"

namespace bregot::detail::gpu {

inline constexpr int transpose_threads = 256;
/// The most elements in a *box*, the part of the array that one block moves.
inline constexpr int box_cells = 2048;

struct BoxAxis {
  Index extent;
  unsigned side;         ///< Of a box.
  unsigned boxes;        ///< Along this axis.
  unsigned cell_stride;  ///< In shared memory.
  unsigned box_stride;   ///< In the numbers of the blocks.
};

/// An array without gaps.
struct BoxedArray {
  void* data;
  BoxAxis outer;
  BoxAxis middle;
  BoxAxis inner;
};

/// To be launched with (source, target) and a block for each box. Elements have 4 or 8 bytes.
const void* transpose_kernel(Index element_bytes);

}  // namespace bregot::detail::gpu
