// The sets of threads that share a row, and their reductions. All shuffles and barriers are here.
// Every reduction has a fixed order and leaves the same bits in every thread.
#pragma once

#include <climits>
#include <cuda/atomic>

#include "kernels/cuda/launch.hpp"
#include "kernels/cuda/pack.cuh"

namespace bregot::detail::gpu {

// A warp finds the largest integer in one instruction, and a float's bits are in order once those
// of a negative one are flipped. As in fmax, NaN loses.
#if __CUDA_ARCH__ >= 800
BREGOT_FN float warp_max(float x) {
  const auto flip = [](int bits) { return bits ^ (bits >> 31 & INT_MAX); };
  return __int_as_float(
      flip(__reduce_max_sync(~0U, flip(__float_as_int(std::fmax(x, -infinity<float>))))));
}

BREGOT_FN double warp_max(double x) {
  x = std::fmax(x, -infinity<double>);
  const int sign = __double2hiint(x) >> 31;
  const int own = __double2hiint(x) ^ (sign & INT_MAX);
  const int high = __reduce_max_sync(~0U, own);
  const unsigned low =
      __reduce_max_sync(~0U, own == high ? static_cast<unsigned>(__double2loint(x) ^ sign) : 0U);
  return __hiloint2double(high ^ (high >> 31 & INT_MAX), low ^ high >> 31);
}
#endif

/// A reduction's values: the first `Sums` add, and the rest keep their maximum.
template <int Sums, class Real, std::size_t Count>
struct Reduction {
  std::array<Real, Count> values;

  BREGOT_FN Reduction() {
    repeat<Count>([&](int k) { values[k] = k < Sums ? 0 : -infinity<Real>; });
  }

  /// Folds in `term(k)` for each k.
  template <class Term>
  BREGOT_FN void fold(Term term) {
    repeat<Count>([&](int k) BREGOT_LAMBDA {
      values[k] = k < Sums ? values[k] + term(k) : std::fmax(values[k], term(k));
    });
  }

  BREGOT_FN void write(Real* to) const {
    repeat<Count>([&](int k) { to[k] = values[k]; });
  }

  /// Over an aligned run of `lanes` threads, a power of two.
  BREGOT_FN void butterfly(unsigned mask, int lanes) {
#pragma unroll 1
    for (int distance = 1; distance < lanes; distance *= 2) exchange(mask, distance);
  }

  /// The same bits in less time, when the whole warp is here. Shuffles in a row share one test that
  /// it is, so a spare one costs less than a branch.
  BREGOT_FN void butterfly_together(int lanes) {
    BREGOT_UNROLL
    for (int distance = 1; distance < warp_size; distance *= 2) {
      if (distance == 4 && lanes <= 4) break;
      Reduction wider = *this;
      wider.exchange(~0U, distance);
      if (distance < lanes) *this = wider;
    }
  }

  BREGOT_FN void across_warp() {
#if __CUDA_ARCH__ >= 800
    repeat<Count - Sums>([&](int k) { values[Sums + k] = warp_max(values[Sums + k]); });
    BREGOT_UNROLL
    for (int distance = 1; distance < warp_size; distance *= 2) {
      repeat<Sums>([&](int k) { values[k] += __shfl_xor_sync(~0U, values[k], distance); });
    }
#else
    butterfly(~0U, warp_size);
#endif
  }

 private:
  BREGOT_FN void exchange(unsigned mask, int distance) {
    fold([&](int k) { return __shfl_xor_sync(mask, values[k], distance); });
  }
};

/// A warp, or an aligned part of one.
class WarpGroup {
 public:
  BREGOT_FN explicit WarpGroup(int size)
      : size_(size), mask_((~0U >> (warp_size - size_)) << (threadIdx.x % warp_size & -size_)) {}
  template <class Real>
  BREGOT_FN explicit WarpGroup(const Launch<Real>& launch) : WarpGroup(launch.lanes) {}

  BREGOT_FN int rank() const { return threadIdx.x & (size_ - 1); }
  BREGOT_FN int size() const { return size_; }
  BREGOT_FN Index team() const { return (Index{blockIdx.x} * blockDim.x + threadIdx.x) >> shift(); }
  BREGOT_FN Index teams() const { return Index{gridDim.x} * blockDim.x >> shift(); }
  BREGOT_FN void sync() const { __syncwarp(mask_); }
  BREGOT_FN WarpGroup lanes() const { return *this; }

  template <class T>
  BREGOT_FN T from(int rank, T value) const {
    return __shfl_sync(mask_, value, rank, size_);
  }

  /// The whole warp, if all its teams are here and their rows lie end to end; else this team.
  /// Which it is changes no result, so it may depend on how the warp happens to be scheduled.
  template <class T>
  BREGOT_FN WarpGroup copiers(Row<T> row, int size) const {
    if (__activemask() != ~0U) return *this;
    const auto first =
        reinterpret_cast<std::uintptr_t>(row.data - (threadIdx.x % warp_size >> shift()) * size);
    const bool in_line = (__shfl_sync(~0U, first, 0) == first) & (row.stride == 1);
    return WarpGroup(__all_sync(~0U, in_line) ? warp_size : size_);
  }

  template <class T>
  BREGOT_FN void combine(T& reduction) const {
    // Masks that differ within a warp cost a slow test at each shuffle.
    if (__activemask() == ~0U) {
      reduction.butterfly_together(size_);
    } else {
      reduction.butterfly(mask_, size_);
    }
  }

 private:
  BREGOT_FN int shift() const { return __ffs(size_) - 1; }

  int size_;
  unsigned mask_;
};

/// A block of whole warps.
class BlockGroup {
 public:
  template <class Real>
  BREGOT_FN explicit BlockGroup(const Launch<Real>& /*launch*/) {}

  BREGOT_FN int rank() const { return threadIdx.x; }
  BREGOT_FN int size() const { return blockDim.x; }
  BREGOT_FN Index team() const { return blockIdx.x; }
  BREGOT_FN Index teams() const { return gridDim.x; }
  BREGOT_FN void sync() const { __syncthreads(); }
  BREGOT_FN WarpGroup lanes() const { return WarpGroup(warp_size); }

  template <class T>
  BREGOT_FN BlockGroup copiers(Row<T> /*row*/, int /*size*/) const {
    return *this;
  }

  template <int Sums, class Real, std::size_t Count>
  BREGOT_FN void combine(Reduction<Sums, Real, Count>& reduction) {
    static_assert(Count <= widest_reduction);
    const int lane = threadIdx.x % warp_size;
    const int warp = threadIdx.x / warp_size;
    const int last = blockDim.x / warp_size - 1;
    // A lane reads four warps' results, and a run of lanes reads them all.
    const int run = 1 << (32 - __clz(last / 4));
    auto* const partials = next_partials<Real>();
    reduction.across_warp();
    if (lane == 0 || (warp == last && warp + lane < 4 * run)) {  // The last warp fills the run up.
      if (lane > 0) reduction = {};
      repeat<Count>([&](int k) { partials[k].by_warp[warp + lane] = reduction.values[k]; });
    }
    __syncthreads();
    const int first = 4 * (lane & (run - 1));
    repeat<Count>([&](int k) { reduction.values[k] = partials[k].by_warp[first]; });
    repeat<3>([&](int done) {
      reduction.fold([&](int k) { return partials[k].by_warp[first + 1 + done]; });
    });
    reduction.butterfly(~0U, run);
  }

 private:
  template <class Real>
  struct alignas(pack_bytes) Partials {
    Real by_warp[warp_size];
  };

  /// Two sets take turns, so that one barrier a reduction is enough.
  template <class Real>
  BREGOT_FN Partials<Real>* next_partials() {
    __shared__ Partials<Real> partials[2][widest_reduction];
    return partials[turn_ ^= 1];
  }

  int turn_ = 0;
};

/// One block, or several that a cooperative launch keeps resident together. Each team has its own
/// barrier, since rows differ in how many passes they need.
template <class Real>
class GridGroup {
 public:
  BREGOT_FN explicit GridGroup(const Launch<Real>& launch) : launch_(launch), block_(launch) {}

  BREGOT_FN int rank() const { return place() * blockDim.x + threadIdx.x; }
  BREGOT_FN int size() const { return launch_.blocks * blockDim.x; }
  BREGOT_FN Index team() const { return blockIdx.x / launch_.blocks; }
  BREGOT_FN Index teams() const { return gridDim.x / launch_.blocks; }
  BREGOT_FN BlockGroup& block() { return block_; }
  BREGOT_FN WarpGroup lanes() const { return block_.lanes(); }
  /// This block's number within the team.
  BREGOT_FN int place() const { return blockIdx.x % launch_.blocks; }

  /// Makes what any thread of the team wrote before visible to all after.
  BREGOT_FN void sync() const {
    __syncthreads();
    if (launch_.blocks == 1) return;
    if (threadIdx.x == 0) wait_for_blocks();
    __syncthreads();
  }

  template <class T>
  BREGOT_FN void combine(T& reduction) {
    block_.combine(reduction);
    if (launch_.blocks == 1) return;
    turn_ ^= 1;
    Real* partials = launch_.partials + (2 * team() + turn_) * launch_.blocks * widest_reduction;
    if (threadIdx.x == 0) {
      reduction.write(partials + place() * widest_reduction);
      wait_for_blocks();
    }
    __syncthreads();
    reduction = {};
    for (int source = threadIdx.x; source < launch_.blocks; source += blockDim.x) {
      reduction.fold([&](int k) { return __ldcg(partials + source * widest_reduction + k); });
    }
    block_.combine(reduction);
  }

 private:
  /// Called by one thread of each block. Makes what each wrote before visible to all after.
  BREGOT_FN void wait_for_blocks() const {
    constexpr unsigned phase = 1U << 31U;
    const cuda::atomic_ref<unsigned, cuda::thread_scope_device> count(
        launch_.barriers[team()].count);
    // The steps add up to `phase`, so the last to arrive opens the barrier with no further store.
    const unsigned step = place() == 0 ? phase - (launch_.blocks - 1) : 1;
    const unsigned before = count.fetch_add(step, cuda::memory_order_release);
    while (((count.load(cuda::memory_order_acquire) ^ before) & phase) == 0) {
    }
  }

  const Launch<Real>& launch_;
  BlockGroup block_;
  int turn_ = 0;
};

}  // namespace bregot::detail::gpu
