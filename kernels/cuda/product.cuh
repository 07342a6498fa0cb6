// A block's share of a product with a matrix, for rows that fit in its registers. Each entry is
// read from memory once, for both the dot and the sum, where two calls of gemv would read it twice.
#pragma once

#include "kernels/cuda/access.cuh"
#include "kernels/cuda/array_team.cuh"
#include "kernels/cuda/transport_launch.hpp"
#include "kernels/transport/product_rows.hpp"

namespace bregot::detail::gpu {

/// The packs of the matrix that a thread holds at once, from one row or several.
inline constexpr int held_packs = 8;

template <class T>
BREGOT_FN Pack<T> read_past_l1(const T* from) {
  const uint4 bits = __ldcg(reinterpret_cast<const uint4*>(from));
  Pack<T> pack;
  memcpy(&pack, &bits, sizeof pack);
  return pack;
}

template <int Packs, class T>
__device__ __noinline__ void multiply_held(BlockGroup& shared_block, const Product<T>& given,
                                           int first, int end, T* sums) {
  constexpr int rows = held_packs / Packs;
  constexpr int width = pack_width<T>;
  const Product<T> product = given;
  BlockGroup block = shared_block;
  const int length = static_cast<int>(product.length);
  const auto start = [&](int k) { return (k * block.size() + block.rank()) * width; };
  Pack<T> x[Packs];
  Pack<T> sum[Packs];
  BREGOT_UNROLL
  for (int k = 0; k < Packs; ++k) {
    x[k] = read_pack(Row<const T>{product.x}, true, start(k), length - start(k));
    sum[k] = 0;
  }
  // Each lane holds one row's number and mass. The last few only serve to look ahead.
  constexpr int run = warp_size - held_packs / 2;
  int listed = 0;
  T mass = 0;
  for (int row = first; row < end; row += rows) {
    const int lane = (row - first) % run;
    if (lane == 0) {
      const int own = row + threadIdx.x % warp_size;
      const int place = ::min(own, end - 1);
      listed = product.list[product.backwards ? first + end - 1 - place : place];
      mass = own < end ? static_cast<T>(product.mass[listed]) : 0;
    }
    const auto source = [&](int r) { return __shfl_sync(~0U, listed, lane + r); };
    Pack<T> held[rows][Packs];

    BREGOT_UNROLL
    for (int r = 0; r < rows; ++r) {
      const T* entries = product.matrix + source(r) * product.pitch;
      BREGOT_UNROLL
      for (int k = 0; k < Packs; ++k) {
        held[r][k] =
            start(k) < length && row + r < end ? read_past_l1(entries + start(k)) : Pack<T>(0);
      }
    }
    // Nothing is in flight during the reduction, so the next rows wait in L2.
    BREGOT_UNROLL
    for (int r = 0; r < rows; ++r) {
      if (row + rows + r >= end) break;
      const T* entries = product.matrix + source(rows + r) * product.pitch;
      BREGOT_UNROLL
      for (int k = 0; k < Packs; ++k) {
        if (start(k) < length) asm volatile("prefetch.global.L2 [%0];" ::"l"(entries + start(k)));
      }
    }
    Reduction<rows, T, rows> dots;
    dots.fold([&](int r) {
      Pack<T> dot = 0;
      BREGOT_UNROLL
      for (int k = 0; k < Packs; ++k) dot = fma(held[r][k], x[k], dot);
      T lanes = dot[0];
      BREGOT_UNROLL
      for (int lane = 1; lane < width; ++lane) lanes += dot[lane];
      return lanes;
    });
    block.combine(dots);
    BREGOT_UNROLL
    for (int r = 0; r < rows; ++r) {
      const T weight = product.weight(__shfl_sync(~0U, mass, lane + r), dots.values[r]);
      BREGOT_UNROLL
      for (int k = 0; k < Packs; ++k) sum[k] = fma(held[r][k], weight, sum[k]);
      if (block.rank() == lane + r && row + r < end) product.dots[listed] = dots.values[r];
    }
  }
  BREGOT_UNROLL
  for (int k = 0; k < Packs; ++k)
    write_pack(Row<T>{sums}, true, start(k), length - start(k), sum[k]);
  shared_block = block;
}

/// For longer rows, only the sums stay in registers, and a row's second read is from the cache.
/// The block must be a full one, so that the packs' offsets are constants and take no registers.
template <class T>
__device__ __noinline__ void multiply_cached(BlockGroup& shared_block, const Product<T>& product,
                                             int first, int end, T* sums) {
  constexpr int packs = 2 * held_packs;
  BlockGroup block = shared_block;
  const int own = block.rank() * pack_width<T>;
  const int left = static_cast<int>(product.length) - own;
  constexpr int step = transport_threads * pack_width<T>;
  const T* x = product.x + own;
  const auto row = [&](int k) { return product.backwards ? first + end - 1 - k : k; };
  const auto pack = [=](const T* from, int at) {
    return *reinterpret_cast<const Pack<T>*>(from + at);
  };
  Pack<T> sum[packs];
  repeat<packs>([&](int k) { sum[k] = 0; });
  for (int k = first; k < end; ++k) {
    const T* entries = product.row(row(k)) + own;
    const T* next = product.row(row(::min(k + 1, end - 1))) + own;
    Reduction<1, T, 1> dot;
#pragma unroll 4
    for (int at = 0; at < left; at += step) {
      prefetch(next + at);
      ArrayCursor<T>{{0, left - at}}.fold(dot, std::array{pack(entries, at) * pack(x, at)});
    }
    block.combine(dot);
    if (own == 0) product.dots[product.list[row(k)]] = dot.values[0];
    const T weight = product.weight(product.mass_of(row(k)), dot.values[0]);
    repeat<packs>([&](int j) {
      if (j * step < left) sum[j] = fma(pack(entries, j * step), weight, sum[j]);
    });
  }
  repeat<packs>(
      [&](int k) { write_pack(Row<T>{sums}, true, own + k * step, left - k * step, sum[k]); });
  shared_block = block;
}

/// The block that has a run of a matrix's rows.
class SlabTeam : public GpuArrayTeam<double, BlockGroup> {
 public:
  static constexpr bool holds_rows = true;

  using GpuArrayTeam::GpuArrayTeam;

  /// False if the rows are too long. The matrix's padding must be 0.
  template <class T>
  BREGOT_FN bool multiply_on_chip(const Product<T>& product, Index first, Index end,
                                  T* sums) const {
    const Index pass = group_.size() * pack_width<T>;
    if (product.length <= 2 * pass) {
      multiply_held<2>(group_, product, first, end, sums);
    } else if (product.length <= 4 * pass) {
      multiply_held<4>(group_, product, first, end, sums);
    } else if (product.length <= 2 * held_packs * pass && group_.size() == transport_threads) {
      multiply_cached(group_, product, first, end, sums);
    } else {
      return false;
    }
    return true;
  }
};

}  // namespace bregot::detail::gpu
