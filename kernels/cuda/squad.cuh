// The GPU's team: a team in one precision, whose columns are in shared or global memory.
#pragma once

#include "kernels/cuda/crew.cuh"

namespace bregot::detail::gpu::vi {

/// The pack of `row` at `at`, with zeros from `count` on.
template <class Real>
BREGOT_FN Pack<Real> fetch(Spot<Real> at, Row<const Real> row, Index count) {
  return read_pack(row, is_wide(row), Index{at.index}, static_cast<int>(count) - at.index);
}

template <class Real, class Group>
class Squad : public Crew<Group> {
  using Base = Crew<Group>;
  using Base::group_;

 public:
  using Base::Base;

  static BREGOT_FN void raise(int* flag) { atomicOr(flag, 1); }

  BREGOT_FN void expect(Row<const Real> row, Index count) const {
    const Index first = Index{group_.rank()} * (sector_bytes / sizeof(Real));
    if (row.stride == 1 && first < count) prefetch(row.data + first);
  }

  template <class Pass>
  BREGOT_FN void each(Index size, const Pass pass) const {
    Base::template each<Real>(size, pass);
  }
  template <int Sums, class Pass>
  BREGOT_FN auto reduce(Index size, const Pass pass) const {
    return Base::template reduce<Sums, Real>(size, pass);
  }

  /// By each warp, or part of one, for itself.
  template <int Sums, class Pass>
  BREGOT_FN auto reduce_nearby(Index size, const Pass pass) const {
    WarpGroup lanes = group_.lanes();
    return Squad<Real, WarpGroup>(lanes).template reduce<Sums>(size, pass);
  }

  template <class Test>
  BREGOT_FN bool any(Index size, const Test test) const {
    Reduction<1, Real, 1> found;
    for (int i = group_.rank(); i < size; i += group_.size()) found.values[0] += test(i) ? 1 : 0;
    group_.combine(found);
    return found.values[0] > 0;
  }

  template <class Work>
  BREGOT_FN void rows(Index count, const Work work) const {
    WarpGroup lanes = group_.lanes();
    Squad<Real, WarpGroup> part(lanes);
    this->sync();
#pragma unroll 1
    for (int i = group_.rank() / lanes.size(); i < count; i += group_.size() / lanes.size()) {
      work(part, Index{i});
    }
    this->sync();
  }
};

}  // namespace bregot::detail::gpu::vi
