// Plain C++, shared with the host code.
#pragma once

#include "kernels/transport/cost_table.hpp"

namespace bregot::detail::gpu {

/// Neighbouring sources share their sectors of a row-major table, so a block takes several.
inline constexpr int cost_table_warps = 8;

/// To be launched with (CostTable), and a warp for each source.
const void* cost_table_kernel();

}  // namespace bregot::detail::gpu
