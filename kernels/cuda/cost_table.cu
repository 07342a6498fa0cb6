// Copies a table of costs on the device. cuBLAS could transpose it, but not widen and check it too.

#include "kernels/cuda/cost_table_launch.hpp"
#include "kernels/cuda/groups.cuh"

namespace bregot::detail::gpu {

__global__ void copy_costs(const __grid_constant__ CostTable table) {
  const WarpGroup warp(warp_size);
  const Index source = warp.team();
  if (source >= table.sources) return;
  SourceSummary own;
  for (Index target = warp.rank(); target < table.targets; target += warp_size) {
    table.copy(target, source, own);
  }
  Reduction<1, double, 5> all;
  all.values = {own.stay, -own.least, own.largest, own.forbids ? 1.0 : 0.0,
                own.symmetric ? 0.0 : 1.0};
  warp.combine(all);
  const auto [stay, lack, largest, forbids, asymmetric] = all.values;
  if (warp.rank() == 0)
    table.summaries[source] = {-lack, largest, stay, forbids > 0, asymmetric == 0};
}

const void* cost_table_kernel() { return reinterpret_cast<const void*>(&copy_costs); }

}  // namespace bregot::detail::gpu
