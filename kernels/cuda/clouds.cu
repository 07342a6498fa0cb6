// Products with the kernel of two clouds of points, which is never stored. No library has them.
//
// A thread keeps a running sum and its exponent for each of a pack of rows, while tiles of columns
// pass through shared memory. Exponents are whole numbers, so their differences are exact, and a
// term's only error is that of its cost, which is the same in every product.

#include "kernels/cuda/cloud_launch.hpp"
#include "kernels/cuda/pack.cuh"

namespace bregot::detail::gpu {
namespace {

BREGOT_FN float power_of_two(float x) {
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
  return power;
}
BREGOT_FN double power_of_two(double x) { return std::exp2(x); }

template <class Real>
using Chunk = std::array<Real, cloud_chunk<Real>>;

template <class Real>
BREGOT_FN Chunk<Real> read_chunk(const Real* from) {
  Chunk<Real> chunk;
  repeat<cloud_chunk<Real> / pack_width<Real>>([&](int k) BREGOT_LAMBDA {
    const Pack<Real> pack = reinterpret_cast<const Pack<Real>*>(from)[k];
    repeat<pack_width<Real>>([&](int lane) { chunk[k * pack_width<Real> + lane] = pack[lane]; });
  });
  return chunk;
}

/// fraction · 2^exponent, where the exponent follows the largest term.
template <class Real>
struct RunningSum {
  Real fraction = 0;
  Real exponent = -8 * most_cloud_magnitude<Real>;

  /// Adds fractions · 2^(exponents − rate · distances).
  BREGOT_FN void add(const Chunk<Real>& distances, Real rate, const Chunk<Real>& fractions,
                     const Chunk<Real>& exponents) {
    constexpr Real headroom = 8;
    Chunk<Real> powers;
    const auto find_powers = [&]() BREGOT_LAMBDA {
      repeat<cloud_chunk<Real>>(
          [&](int k) { powers[k] = std::fma(-rate, distances[k], exponents[k] - exponent); });
    };
    find_powers();
    Real top = powers[0];
    repeat<cloud_chunk<Real> - 1>([&](int k) { top = std::fmax(top, powers[k + 1]); });
    if (top > headroom) {
      const Real raised = exponent + std::ceil(top);
      fraction *= power_of_two(exponent - raised);
      exponent = raised;
      find_powers();
    }
    Real part = 0;
    repeat<cloud_chunk<Real>>(
        [&](int k) { part = std::fma(fractions[k], power_of_two(powers[k]), part); });
    fraction += part;
  }
};

template <class Real>
__global__ void convert_cloud(const __grid_constant__ CostPlan cost, const Side side,
                              const Cloud<Real> cloud) {
  const Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= cloud.count) return;
  const double scale = rsqrt(cost.alpha);
  for (Index start = 0; start < cost.dimensions * cost.pitch; start += cost.pitch) {
    cloud.points[start + i] =
        (side.points[start + cloud.first_place + i] - cost.targets.points[start]) * scale;
  }
}

/// The tile has a row of fractions, one of exponents, and one for each dimension. Columns from
/// `end` on get no weight.
template <class Real>
BREGOT_FN void fill_tile(const CloudProduct<Real>& product, int first, int end, Real* tile) {
  for (int k = threadIdx.x; k < product.tile; k += cloud_threads) {
    const int column = ::min(first + k, end - 1);
    const Index place = blockIdx.z * product.pitch + column;
    const Real weight = first + k < end ? product.weights.fractions[place] : 0;
    int exponent = 0;
    tile[k] = std::frexp(weight, &exponent);
    tile[product.tile + k] =
        weight > 0 ? product.weights.exponents[place] + exponent : -infinity<Real>;
#pragma unroll 1
    for (int d = 0; d < product.dimensions; ++d) {
      tile[(2 + d) * product.tile + k] = product.columns.points[d * product.pitch + column];
    }
  }
}

template <class Real>
__global__ __launch_bounds__(cloud_threads, cloud_blocks) void multiply_clouds(
    const __grid_constant__ CloudProduct<Real> product) {
  constexpr int width = pack_width<Real>;
  extern __shared__ uint4 tile_memory[];
  const SinkhornProgress& progress = product.progress[blockIdx.z];
  if (!progress.active) return;
  Real* const tile = reinterpret_cast<Real*>(tile_memory);
  const Real rate = std::numbers::log2e * product.alpha / progress.alpha;
  const int first_row = (blockIdx.x * cloud_threads + threadIdx.x) * width;
  const bool has_rows = first_row < product.rows.count;
  const int end = ::min(Index{blockIdx.y + 1} * product.slab, product.columns.count);
  std::array<RunningSum<Real>, width> sums;

  for (int first = blockIdx.y * product.slab; first < end; first += product.tile) {
    __syncthreads();
    fill_tile(product, first, end, tile);
    __syncthreads();
    const int length = has_rows ? ::min(product.tile, end - first) : 0;
    for (int start = 0; start < length; start += cloud_chunk<Real>) {
      std::array<Chunk<Real>, width> distances;
      const Real* rows = product.rows.points + first_row;
      const Real* columns = tile + 2 * product.tile + start;
      const auto take_dimension = [&](auto add_square) BREGOT_LAMBDA {
        const Pack<Real> own = *reinterpret_cast<const Pack<Real>*>(rows);
        const Chunk<Real> others = read_chunk(columns);
        repeat<width>([&](int r) BREGOT_LAMBDA {
          repeat<cloud_chunk<Real>>(
              [&](int k) { add_square(distances[r][k], own[r] - others[k]); });
        });
        rows += product.pitch;
        columns += product.tile;
      };
      take_dimension([](Real& sum, Real x) { sum = x * x; });
#pragma unroll 1
      for (int d = 1; d < product.dimensions; ++d) {
        take_dimension([](Real& sum, Real x) { sum = std::fma(x, x, sum); });
      }
      const Chunk<Real> fractions = read_chunk(tile + start);
      const Chunk<Real> exponents = read_chunk(tile + product.tile + start);
      repeat<width>([&](int r)
                        BREGOT_LAMBDA { sums[r].add(distances[r], rate, fractions, exponents); });
    }
  }

  if (!has_rows) return;
  const Index place =
      (Index{blockIdx.z} * product.slabs + blockIdx.y) * pitch_for(product.rows.count) + first_row;
  *reinterpret_cast<Pack<Real>*>(product.slab_sums.fractions + place) =
      by_lane<Pack<Real>>([&](int r) { return sums[r].fraction; });
  *reinterpret_cast<Pack<Real>*>(product.slab_sums.exponents + place) =
      by_lane<Pack<Real>>([&](int r) { return sums[r].exponent; });
}

/// Adds up the slabs' sums, and brings the fraction near 1.
template <class Real>
__global__ void merge_slabs(const __grid_constant__ CloudProduct<Real> product) {
  const Index row = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (row >= product.rows.count || !product.progress[blockIdx.y].active) return;
  const Index pitch = pitch_for(product.rows.count);
  const Index first = Index{blockIdx.y} * product.slabs * pitch + row;
  const Real* fractions = product.slab_sums.fractions + first;
  const Real* exponents = product.slab_sums.exponents + first;
  Real top = exponents[0];
  for (int k = 1; k < product.slabs; ++k) top = std::fmax(top, exponents[k * pitch]);
  Real sum = 0;
  for (int k = 0; k < product.slabs; ++k)
    sum += fractions[k * pitch] * power_of_two(exponents[k * pitch] - top);
  int exponent = 0;
  const Index place = blockIdx.y * product.pitch + row;
  product.sums.fractions[place] = std::frexp(sum, &exponent);
  product.sums.exponents[place] = top + exponent;
}

}  // namespace

template <class Real>
CloudKernels cloud_kernels() {
  return {reinterpret_cast<const void*>(&convert_cloud<Real>),
          reinterpret_cast<const void*>(&multiply_clouds<Real>),
          reinterpret_cast<const void*>(&merge_slabs<Real>)};
}

template CloudKernels cloud_kernels<float>();
template CloudKernels cloud_kernels<double>();

}  // namespace bregot::detail::gpu
