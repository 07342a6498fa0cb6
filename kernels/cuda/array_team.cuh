// The GPU's array team: a warp, a block or many blocks, with their arrays in shared or global
// memory.
#pragma once

#include "kernels/cuda/product.cuh"
#include "kernels/cuda/row_teams.cuh"
#include "kernels/cuda/scan.cuh"

namespace bregot::detail::gpu {

/// Columns are aligned and padded, so a whole pack can always be read.
template <class T>
struct ArrayCursor : Place<T, int> {
  BREGOT_FN Pack<T> operator()(const T* column) const {
    return *reinterpret_cast<const Pack<T>*>(column + this->index);
  }
  BREGOT_FN void set(T* column, Pack<T> pack) const {
    if (this->count >= pack_width<T>) {
      *reinterpret_cast<Pack<T>*>(column + this->index) = pack;
      return;
    }
    BREGOT_UNROLL
    for (int k = 0; k < pack_width<T> - 1; ++k) {
      if (k < this->count) column[this->index + k] = pack[k];
    }
  }
};

/// The index of each lane.
BREGOT_FN Pack<double> positions(ArrayCursor<double> at) {
  return by_lane<Pack<double>>([&](int k) { return static_cast<double>(at.index + k); });
}

/// `at.set`, into a column of either precision.
template <class T>
BREGOT_FN void put(ArrayCursor<double> at, T* column, Pack<double> x) {
  if constexpr (std::is_same_v<T, double>) {
    at.set(column, x);
  } else if (at.count > 1) {
    *reinterpret_cast<float2*>(column + at.index) = {static_cast<float>(x[0]),
                                                     static_cast<float>(x[1])};
  } else {
    column[at.index] = static_cast<float>(x[0]);
  }
}

/// The pack of `row` at `at`, with zeros from `count` on.
template <class Real>
BREGOT_FN Pack<Real> fetch(ArrayCursor<Real> at, Row<const Real> row, Index count) {
  return read_pack(row, is_wide(row), Index{at.index}, static_cast<int>(count) - at.index);
}

/// `each` and `reduce` give an index to the same thread whatever the length.
template <class R, class Group>
class GpuArrayTeam {
  static constexpr bool is_grid = std::is_same_v<Group, GridGroup<R>>;

 public:
  using Real = R;
  static constexpr bool holds_rows = std::is_same_v<Group, BlockGroup>;

  /// For `scan`, `block_maps` has room for an `Affine2` for each block of the group.
  BREGOT_FN explicit GpuArrayTeam(Group& group, void* block_maps = nullptr)
      : group_(group), block_maps_(block_maps) {}

  BREGOT_FN bool leads() const { return group_.rank() == 0; }
  static BREGOT_FN void raise(int* flag) { atomicOr(flag, 1); }
  BREGOT_FN void sync() const { group_.sync(); }

  BREGOT_FN void expect(Row<const Real> row, Index count) const {
    const Index first = Index{group_.rank()} * (sector_bytes / sizeof(Real));
    if (row.stride == 1 && first < count) prefetch(row.data + first);
  }

  template <class T = Real, class Pass>
  BREGOT_FN void each(Index size, const Pass pass) const {
    const int end = static_cast<int>(size);
    const int step = group_.size() * pack_width<T>;
#pragma unroll 1
    for (int index = group_.rank() * pack_width<T>; index < end; index += step) {
      pass(ArrayCursor<T>{{index, end - index}});
    }
  }

  template <int Sums, class T = Real, class Pass>
  BREGOT_FN auto reduce(Index size, const Pass pass) const {
    auto reduction = own_share<Sums, T>(size, pass);
    if constexpr (std::is_same_v<Group, GridGroup<double>>) {
      return combined(group_, reduction).values;
    } else {
      group_.combine(reduction);
      return reduction.values;
    }
  }

  /// Two reductions for the price of one barrier between blocks.
  template <int Sums, int OtherSums, class Pass, class OtherPass>
  BREGOT_FN auto reduce_both(Index size, const Pass pass, Index other_size,
                             const OtherPass other_pass) const {
    auto one = own_share<Sums, Real>(size, pass).values;
    auto other = own_share<OtherSums, Real>(other_size, other_pass).values;
    constexpr int count = std::tuple_size_v<decltype(one)>;
    constexpr int total = count + std::tuple_size_v<decltype(other)>;
    // Both sets of sums come first.
    const auto value = [&](int k) BREGOT_LAMBDA -> Real& {
      if (k < Sums) return one[k];
      if (k < Sums + OtherSums) return other[k - Sums];
      return k < count + OtherSums ? one[k - OtherSums] : other[k - count];
    };
    Reduction<Sums + OtherSums, Real, total> both;
    repeat<total>([&](int k) BREGOT_LAMBDA { both.values[k] = value(k); });
    both = combined(group_, both);
    repeat<total>([&](int k) BREGOT_LAMBDA { value(k) = both.values[k]; });
    return std::pair{one, other};
  }

  template <class Pass>
  BREGOT_FN void each_padded(Index size, const Pass pass) const {
    each(size, pass);
  }
  template <int Sums, class Pass>
  BREGOT_FN auto reduce_padded(Index size, const Pass pass) const {
    return reduce<Sums>(size, pass);
  }
  template <int Sums, class Pass>
  BREGOT_FN auto reduce_short(Index size, const Pass pass) const {
    WarpGroup lanes = group_.lanes();
    return GpuArrayTeam<Real, WarpGroup>(lanes).template reduce<Sums>(size, pass);
  }

  template <class Work>
  BREGOT_FN void indices(Index size, const Work work) const {
    const int step = group_.size();
    sync();
#pragma unroll 1
    for (int i = group_.rank(); i < size; i += step) work(Index{i});
    sync();
  }

  template <class Work>
  BREGOT_FN void alone(const Work work) const {
    sync();
    if (leads()) work();
    sync();
  }

  template <class Test>
  BREGOT_FN bool any(Index size, const Test test) const {
    Reduction<1, Real, 1> found;
    for (int i = group_.rank(); i < size; i += group_.size()) found.values[0] += test(i) ? 1 : 0;
    group_.combine(found);
    return found.values[0] > 0;
  }

  /// A warp for each row, spread over the blocks first. A team within a warp takes them in turn.
  template <class Work>
  BREGOT_FN void rows(Index count, Index /*length*/, const Work work) const {
    WarpGroup lanes = group_.lanes();
    GpuArrayTeam<Real, WarpGroup> part(lanes);
    int first = group_.rank() / lanes.size();
    if constexpr (is_grid) first = threadIdx.x / warp_size * blocks() + group_.place();
    const int step = group_.size() / lanes.size();
    sync();
#pragma unroll 1
    for (int row = first; row < count; row += step) work(part, Index{row});
    sync();
  }

  // The rest serve the transport solvers, which whole blocks run.

  /// For work made of many short passes over `size` elements. Unless they are long enough to pay
  /// for barriers between blocks, one block does it.
  template <class Work>
    requires is_grid
  BREGOT_FN void with_cheap_barriers(Index size, const Work work) {
    if (blocks() == 1 || size > (1 << 15)) return work(*this);
    sync();
    if (group_.place() == 0) {
      const Launch<Real> one_block;
      Group group(one_block);
      GpuArrayTeam smaller(group);
      work(smaller);
    }
    sync();
  }

  /// Each warp composes a run of the maps, learns what comes before it, and goes over it again.
  template <class Element, class Emit>
    requires is_grid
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

  /// A block for each run of rows.
  template <class Work>
    requires is_grid
  BREGOT_FN Index slabs(Index count, Index /*length*/, const Work work) const {
    const Index used = ::min(Index{blocks()}, (count + 3) / 4);
    const Index slab = group_.place();
    GpuArrayTeam<Real, BlockGroup> part(group_.block());
    sync();
    if (slab < used) work(part, slab, count * slab / used, count * (slab + 1) / used);
    sync();
    return used;
  }

  /// Follows `slabs`. A warp takes one sector's columns, and its lanes share the slabs.
  template <bool Sum, class T>
    requires is_grid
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

  /// False if the rows are too long. The matrix's padding must be 0.
  template <class T>
    requires holds_rows
  BREGOT_FN bool multiply_on_chip(const Product<T>& product, Index first, Index end,
                                  T* sums) const {
    const Index pass = group_.size() * pack_width<T>;
    if (product.length > held_packs * pass) return false;
    if (product.length <= 2 * pass) {
      multiply_held<2>(group_, product, first, end, sums);
    } else if (product.length <= 4 * pass) {
      multiply_held<4>(group_, product, first, end, sums);
    } else {
      multiply_held<8>(group_, product, first, end, sums);
    }
    return true;
  }

 private:
  template <int Sums, class T, class Pass>
  BREGOT_FN auto own_share(Index size, const Pass pass) const {
    Reduction<Sums, T, std::tuple_size_v<decltype(pass(ArrayCursor<T>{}))>> reduction;
    each<T>(size, [&](ArrayCursor<T> at) BREGOT_LAMBDA { at.fold(reduction, pass(at)); });
    return reduction;
  }

  template <class T>
  static __device__ __noinline__ T combined(Group& group, T reduction) {
    group.combine(reduction);
    return reduction;
  }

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

  Group& group_;
  void* block_maps_;
};

using TransportTeam = GpuArrayTeam<double, GridGroup<double>>;

}  // namespace bregot::detail::gpu
