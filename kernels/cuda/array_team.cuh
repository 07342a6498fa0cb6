// The GPU's array team: a warp, a block or many blocks, with their arrays in shared or global
// memory.
#pragma once

#include "kernels/cuda/row_teams.cuh"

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
  static constexpr bool is_grid = std::is_base_of_v<GridGroup<R>, Group>;

 public:
  using Real = R;

  BREGOT_FN explicit GpuArrayTeam(Group& group) : group_(group) {}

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

 protected:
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

  Group& group_;
};

}  // namespace bregot::detail::gpu
