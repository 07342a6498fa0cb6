// Passes over columns in global memory, by a warp, a block or many blocks. Unlike a team, a team is
// tied to no one length.
#pragma once

#include "kernels/cuda/teams.cuh"

namespace bregot::detail::gpu {

/// Columns are aligned and padded, so a whole pack can always be read.
template <class T>
struct Spot : Place<T, int> {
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
BREGOT_FN Pack<double> positions(Spot<double> at) {
  return by_lane<Pack<double>>([&](int k) { return static_cast<double>(at.index + k); });
}

/// `at.set`, into a column of either precision.
template <class T>
BREGOT_FN void put(Spot<double> at, T* column, Pack<double> x) {
  if constexpr (std::is_same_v<T, double>) {
    at.set(column, x);
  } else if (at.count > 1) {
    *reinterpret_cast<float2*>(column + at.index) = {static_cast<float>(x[0]),
                                                     static_cast<float>(x[1])};
  } else {
    column[at.index] = static_cast<float>(x[0]);
  }
}

/// `each` and `reduce` give an index to the same thread whatever the length, so they need no
/// barrier between them. Everything else has one on both sides.
template <class Group>
class Crew {
 public:
  BREGOT_FN explicit Crew(Group& group) : group_(group) {}

  BREGOT_FN bool leads() const { return group_.rank() == 0; }
  BREGOT_FN void sync() const { group_.sync(); }

  template <class T = double, class Pass>
  BREGOT_FN void each(Index size, const Pass pass) const {
    const int end = static_cast<int>(size);
    const int step = group_.size() * pack_width<T>;
#pragma unroll 1
    for (int index = group_.rank() * pack_width<T>; index < end; index += step) {
      pass(Spot<T>{{index, end - index}});
    }
  }

  template <int Sums, class T = double, class Pass>
  BREGOT_FN auto reduce(Index size, const Pass pass) const {
    auto reduction = own_share<Sums, T>(size, pass);
    if constexpr (std::is_same_v<Group, GridGroup<double>>) {
      return combined(group_, reduction).values;
    } else {
      group_.combine(reduction);
      return reduction.values;
    }
  }

  template <class Work>
  BREGOT_FN void indices(Index size, const Work work) const {
    const int step = group_.size();
    sync();
#pragma unroll 1
    for (int i = group_.rank(); i < size; i += step) work(Index{i});
    sync();
  }

 protected:
  template <int Sums, class T, class Pass>
  BREGOT_FN auto own_share(Index size, const Pass pass) const {
    Reduction<Sums, T, std::tuple_size_v<decltype(pass(Spot<T>{}))>> reduction;
    each<T>(size, [&](Spot<T> at) BREGOT_LAMBDA { at.fold(reduction, pass(at)); });
    return reduction;
  }

  template <class T>
  static __device__ __noinline__ T combined(Group& group, T reduction) {
    group.combine(reduction);
    return reduction;
  }

  Group& group_;
};

}  // namespace bregot::detail::gpu
