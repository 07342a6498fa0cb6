// The array team of the transport solvers, which adds scans and products with a matrix.
#pragma once

#include "kernels/cuda/array_team.cuh"
#include "kernels/cuda/product.cuh"
#include "kernels/cuda/scan.cuh"

namespace bregot::detail::gpu {

/// One block or many. It keeps its rank, since each of a solver's many short passes asks for it.
class TransportGroup : public GridGroup<double> {
 public:
  BREGOT_FN explicit TransportGroup(const Launch<double>& launch)
      : GridGroup(launch),
        rank_(GridGroup::rank()),
        size_(GridGroup::size()),
        place_(GridGroup::place()),
        blocks_(launch.blocks) {}

  BREGOT_FN int rank() const { return rank_; }
  BREGOT_FN int size() const { return size_; }
  BREGOT_FN int place() const { return place_; }
  BREGOT_FN int blocks() const { return blocks_; }

  BREGOT_FN void sync() const {
    if (blocks_ > 1) return sync_blocks();
    __syncthreads();
  }

  template <class T>
  BREGOT_FN void combine(T& reduction) {
    reduction = combined(reduction);
  }

 private:
  __device__ __noinline__ void sync_blocks() const { GridGroup::sync(); }

  template <class T>
  __device__ __noinline__ T combined(T reduction) {
    if (size_ == warp_size) {
      __syncwarp();
      reduction.across_warp();
    } else {
      GridGroup::combine(reduction);
    }
    return reduction;
  }

  int rank_;
  int size_;
  int place_;
  int blocks_;
};

/// A block that is known to be one warp, so that nothing about it is looked up.
class OneWarp : public BlockGroup {
 public:
  /// Its matrices are small, so it takes eight rows at once.
  static constexpr int row_lanes = 4;

  BREGOT_FN OneWarp() : BlockGroup(Launch<double>{}) {}

  static BREGOT_FN int size() { return warp_size; }
  static BREGOT_FN int place() { return 0; }
  static BREGOT_FN int blocks() { return 1; }
  static BREGOT_FN void sync() { __syncwarp(); }
  static BREGOT_FN WarpGroup lanes() { return WarpGroup(row_lanes); }
  BREGOT_FN BlockGroup& block() { return *this; }

  template <class T>
  static BREGOT_FN void combine(T& reduction) {
    sync();
    reduction.across_warp();
  }
};

template <class Group>
class GpuTransportTeam : public GpuArrayTeam<double, Group> {
  using GpuArrayTeam<double, Group>::group_;

 public:
  using GpuArrayTeam<double, Group>::sync;

  /// If the group has several blocks, `block_maps` has a `MapRoom` for each.
  BREGOT_FN explicit GpuTransportTeam(Group& group, void* block_maps = nullptr)
      : GpuArrayTeam<double, Group>(group), block_maps_(block_maps) {}

  /// Two reductions for the price of one barrier between blocks.
  template <int Sums, int OtherSums, class Pass, class OtherPass>
  BREGOT_FN auto reduce_both(Index size, const Pass pass, Index other_size,
                             const OtherPass other_pass) const {
    auto one = this->template own_share<Sums, double>(size, pass).values;
    auto other = this->template own_share<OtherSums, double>(other_size, other_pass).values;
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
    group_.combine(both);
    repeat<total>([&](int k) BREGOT_LAMBDA { value(k) = both.values[k]; });
    return std::pair{one, other};
  }

  /// For work made of many short passes over `size` elements. Unless they are long enough to pay
  /// for barriers between blocks, one block does it.
  template <class Work>
  BREGOT_FN void with_cheap_barriers([[maybe_unused]] Index size, const Work work) {
    if constexpr (std::is_same_v<Group, TransportGroup>) {
      if (group_.blocks() > 1 && size <= (1 << 15)) return in_first_block(work);
    }
    work(*this);
  }

  /// Each warp composes its span of the maps, learns the state before it, and goes over it again.
  template <class Element, class Emit>
  BREGOT_FN auto scan(Index size, Direction direction, const Element element,
                      const Emit emit) const {
    const int count = static_cast<int>(size);
    const auto index = [=](int k) { return Index{direction == Direction::up ? k : count - 1 - k}; };
    const auto in_order = [=](int k) BREGOT_LAMBDA { return element(index(k)); };
    using Map = MapOf<decltype(in_order)>;
    const Span span = Span::of_warp<Map>(count, group_.rank() / warp_size, group_.size());
    const bool one_warp = group_.size() == warp_size;
    std::array ends{Map::start(), Map::start()};
    sync();
    if (!one_warp) {
      put_warp_map(compose(span, in_order));
      ends = states_around<Map>();
    }
    const auto after = walk(span, ends[0], in_order,
                            [=](int k, const auto& from, const auto& to)
                                BREGOT_LAMBDA { emit(index(k), from, to); });
    sync();
    return one_warp ? after : ends[1];
  }

  /// A block for each run of rows.
  template <class Work>
  BREGOT_FN Index slabs(Index count, Index /*length*/, const Work work) const {
    const Index used = ::min(Index{group_.blocks()}, (count + 3) / 4);
    const Index slab = group_.place();
    SlabTeam part(group_.block());
    sync();
    if (slab < used) work(part, slab, count * slab / used, count * (slab + 1) / used);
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
    for (int first = (threadIdx.x / warp_size * group_.blocks() + group_.place()) * across;
         first < length; first += warps * across) {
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
  template <class Work>
  BREGOT_FN void in_first_block(const Work work) {
    sync();
    if (group_.place() == 0) {
      const Launch<double> one_block;
      Group group(one_block);
      GpuTransportTeam smaller(group);
      work(smaller);
    }
    sync();
  }

  /// From the map that each warp has put: the states before this warp and after the whole team.
  template <class Map>
  __device__ __noinline__ auto states_around() const {
    const Map* maps = warp_maps<Map>();
    const int warp = threadIdx.x / warp_size;
    const int warps = blockDim.x / warp_size;
    std::array ends{Map::start(), Map::start()};
    __syncthreads();
    if (group_.blocks() == 1) {
      ends[0] = apply(maps, 0, warp, ends[0]);
      ends[1] = apply(maps, warp, warps, ends[0]);
      return ends;
    }
    Map* all = static_cast<Map*>(block_maps_);
    if (warp == 0) {
      const Map block = compose({0, warps, 1}, [=](int k) { return maps[k]; });
      if (is_last_lane()) all[group_.place()] = block;
    }
    sync();
    ends = states_at(all, group_.blocks(), group_.place());
    ends[0] = apply(maps, 0, warp, ends[0]);
    return ends;
  }

  void* block_maps_;
};

}  // namespace bregot::detail::gpu
