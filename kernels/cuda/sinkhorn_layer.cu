// Sinkhorn's derivatives, with a warp for each item of a task.

#include "kernels/cuda/array_team.cuh"
#include "kernels/cuda/layers_launch.hpp"

namespace bregot::detail::gpu {

/// Two neighbours of a caller's row, which move in one access where they are aligned.
template <class T>
struct alignas(2 * sizeof(T)) Neighbours {
  T values[2];

  static BREGOT_FN bool lie_in(Row<const T> row, int count) {
    return row.stride == 1 && count > 1 &&
           reinterpret_cast<std::uintptr_t>(row.data) % sizeof(Neighbours) == 0;
  }
};

template <class T>
BREGOT_FN Pack<double> read_doubles(ArrayCursor<double> at, Row<const T> row) {
  if (Neighbours<T>::lie_in(row, at.count)) {
    const auto both = *reinterpret_cast<const Neighbours<T>*>(row.data + at.index);
    return by_lane<Pack<double>>([&](int k) { return both.values[k]; });
  }
  return by_lane<Pack<double>>(
      [&](int k) { return k < at.count ? row.data[(at.index + k) * row.stride] : T(0); });
}

template <class T>
BREGOT_FN void write_doubles(ArrayCursor<double> at, Row<T> row, Pack<double> x) {
  if (Neighbours<T>::lie_in({row.data, row.stride}, at.count)) {
    // Spelled out, or the compiler splits it to share the stores below.
    if constexpr (std::is_same_v<T, float>) {
      asm volatile("st.global.v2.f32 [%0], {%1, %2};"
                   :
                   : "l"(__cvta_generic_to_global(row.data + at.index)),
                     "f"(static_cast<float>(x[0])), "f"(static_cast<float>(x[1]))
                   : "memory");
    } else {
      write_pack(row, true, at.index, at.count, x);
    }
    return;
  }
  repeat<2>([&](int k) {
    if (k < at.count) row.data[(at.index + k) * row.stride] = static_cast<T>(x[k]);
  });
}

}  // namespace bregot::detail::gpu

#include "kernels/layers/sinkhorn.hpp"

namespace bregot::detail::gpu {

template <class Real>
__global__ __launch_bounds__(sinkhorn_layer_warps* warp_size) void sinkhorn_layer_items(
    const __grid_constant__ SinkhornLayerJob<Real> job) {
  __shared__ __align__(pack_bytes) double plans[sinkhorn_layer_warps][plan_tile];
  WarpGroup warp(warp_size);
  GpuArrayTeam<double, WarpGroup> team(warp);
  sinkhorn_layer::run(team, job, {warp.team(), job.problems, warp.teams()},
                      plans[threadIdx.x / warp_size]);
}

template <class Real>
const void* sinkhorn_layer_kernel() {
  return reinterpret_cast<const void*>(&sinkhorn_layer_items<Real>);
}

template const void* sinkhorn_layer_kernel<float>();
template const void* sinkhorn_layer_kernel<double>();

}  // namespace bregot::detail::gpu
