// The GPU's team: one block or many run a whole solver, with its columns in global memory.
#pragma once

#include "kernels/cuda/product.cuh"
#include "kernels/cuda/scan.cuh"

namespace bregot::detail::gpu {

class Gang : public Crew<GridGroup<double>> {
 public:
  /// `block_maps` has room for an `Affine2` for each block of the group.
  BREGOT_FN Gang(GridGroup<double>& group, void* block_maps)
      : Crew(group), block_maps_(block_maps) {}

  static BREGOT_FN void raise(int* flag) { atomicOr(flag, 1); }

  /// Two reductions for the price of one barrier between blocks.
  template <int Sums, int OtherSums, class Pass, class OtherPass>
  BREGOT_FN auto reduce_both(Index size, const Pass pass, Index other_size,
                             const OtherPass other_pass) const {
    auto one = own_share<Sums, double>(size, pass).values;
    auto other = own_share<OtherSums, double>(other_size, other_pass).values;
    constexpr int count = std::tuple_size_v<decltype(one)>;
    constexpr int total = count + std::tuple_size_v<decltype(other)>;
    // Both sets of sums come first.
    const auto value = [&](int k) BREGOT_LAMBDA -> double& {
      if (k < Sums) return one[k];
      if (k < Sums + OtherSums) return other[k - Sums];
      return k < count + OtherSums ? one[k - OtherSums] : other[k - count];
    };
    Reduction<Sums + OtherSums, double, total> both;
    repeat<total>([&](int k) BREGOT_LAMBDA { both.values[k] = value(k); });
    both = combined(group_, both);
    repeat<total>([&](int k) BREGOT_LAMBDA { value(k) = both.values[k]; });
    return std::pair{one, other};
  }

  template <class Work>
  BREGOT_FN void alone(const Work work) const {
    sync();
    if (leads()) work();
    sync();
  }

  /// For work made of many short passes over `size` elements. Unless they are long enough to pay
  /// for barriers between blocks, one block does it.
  template <class Work>
  BREGOT_FN void in_step(Index size, const Work work) {
    if (blocks() == 1 || size > (1 << 15)) return work(*this);
    sync();
    if (group_.place() == 0) {
      const Launch<double> one_block;
      GridGroup<double> group(one_block);
      Gang few(group, nullptr);
      work(few);
    }
    sync();
  }

  /// Each warp composes a run of the maps, learns what comes before it, and goes over it again.
  template <class Element, class Emit>
  BREGOT_FN auto scan(Index size, Direction direction, const Element element,
                      const Emit emit) const {
    using Map = decltype(element(0));
    const int lane = threadIdx.x % warp_size;
    const int run = (static_cast<int>(size) + group_.size() - 1) / group_.size() * warp_size;
    const int begin = group_.rank() / warp_size * run;
    const int end = ::min(begin + run, static_cast<int>(size));
    const auto index = [=](int k) { return direction == Direction::up ? k : size - 1 - k; };
    sync();
    const auto [before, all] =
        around(compose(begin, end, [=](int k) { return element(index(k)); }));
    auto state = before(Map::start());
#pragma unroll 1
    for (int k = begin + lane; k - lane < end; k += warp_size) {
      const auto after = scan_warp(k < end ? element(index(k)) : Map{})(state);
      const auto below = from_lane(after, ::max(lane - 1, 0));
      if (k < end) emit(index(k), lane == 0 ? state : below, after);
      state = from_lane(after, warp_size - 1);
    }
    sync();
    return all(Map::start());
  }

  /// A warp for each row, spread over the blocks first.
  template <class Work>
  BREGOT_FN void rows(Index count, Index /*length*/, const Work work) const {
    WarpGroup lanes(warp_size);
    Crew<WarpGroup> crew(lanes);
    const int warps = group_.size() / warp_size;
    sync();
#pragma unroll 1
    for (int row = threadIdx.x / warp_size * blocks() + group_.place(); row < count; row += warps) {
      work(crew, Index{row});
    }
    sync();
  }

  /// A block for each run of rows.
  template <class Work>
  BREGOT_FN Index slabs(Index count, Index /*length*/, const Work work) const {
    const Index used = ::min(Index{blocks()}, (count + 3) / 4);
    const Index slab = group_.place();
    BlockCrew crew(group_.block());
    sync();
    if (slab < used) work(crew, slab, count * slab / used, count * (slab + 1) / used);
    sync();
    return used;
  }

  /// Follows `slabs`. A warp takes one sector's columns, and its lanes share the slabs.
  template <bool Sum, class T>
  BREGOT_FN void merge(const T* slabs, Index pitch, Index used, Index length, double* out) const {
    const int across = used < 8 ? warp_size : sector_bytes / sizeof(T);
    const int lane = threadIdx.x % warp_size;
    const int warps = group_.size() / warp_size;
    const auto join = [](double x, double y) { return Sum ? x + y : std::fmax(x, y); };
    for (int first = (threadIdx.x / warp_size * blocks() + group_.place()) * across; first < length;
         first += warps * across) {
      const int i = ::min(first + lane % across, static_cast<int>(length) - 1);
      double result = Sum ? 0 : -infinity<double>;
#pragma unroll 8
      for (int slab = lane / across; slab < used; slab += warp_size / across) {
        result = join(result, slabs[slab * pitch + i]);
      }
      for (int distance = across; distance < warp_size; distance *= 2) {
        result = join(result, __shfl_xor_sync(~0U, result, distance));
      }
      if (lane < across && first + lane < length) out[i] = result;
    }
    sync();
  }

 private:
  BREGOT_FN int blocks() const { return group_.size() / blockDim.x; }

  /// From each warp's map: those of the warps before it in one, and all of them.
  template <class Map>
  __device__ __noinline__ std::array<Map, 2> around(const Map own) const {
    Map* maps = static_cast<Map*>(warp_maps());
    const int warp = threadIdx.x / warp_size;
    if (threadIdx.x % warp_size == 0) maps[warp] = own;
    __syncthreads();
    const Map before = compose_stored(maps, warp);
    const Map block = compose_stored(maps, blockDim.x / warp_size);
    if (blocks() == 1) return {before, block};
    maps = static_cast<Map*>(block_maps_);
    if (threadIdx.x == 0) maps[group_.place()] = block;
    sync();
    return {before.after(compose_stored(maps, group_.place())), compose_stored(maps, blocks())};
  }

  void* block_maps_;
};

}  // namespace bregot::detail::gpu
