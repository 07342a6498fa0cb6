// The team for short rows: one thread, so nothing is shuffled and no scalar work is repeated. A
// block is one warp. Its columns are interleaved pack by pack, so every access is coalesced and
// free of bank conflicts.
#pragma once

#include "kernels/cuda/row_teams.cuh"

namespace bregot::detail::gpu {

struct OneThread {
  static BREGOT_FN int rank() { return 0; }
  static BREGOT_FN Index team() { return Index{blockIdx.x} * warp_size + threadIdx.x; }
  static BREGOT_FN Index teams() { return Index{gridDim.x} * warp_size; }
  template <class T>
  static BREGOT_FN void combine(T& /*reduction*/) {}
};

template <class R>
class ThreadTeam : public TeamOf<ThreadTeam<R>, R, OneThread> {
  using Base = TeamOf<ThreadTeam, R, OneThread>;
  using Base::width;

 public:
  using Real = R;
  using Column = Real*;  ///< This thread's first pack.
  static constexpr bool flushes = false;

  struct Cursor : Place<Real, int> {
    BREGOT_FN Pack<Real> operator()(Column column) const { return pack_at(column, this->index); }
    BREGOT_FN void set(Column column, Pack<Real> pack) const {
      pack_at(column, this->index) = pack;
    }
  };

  BREGOT_FN explicit ThreadTeam(Index size) : Base(OneThread{}), size_(static_cast<int>(size)) {}

  /// This thread's first column in the warp's memory.
  static BREGOT_FN Column own(Real* memory) { return memory + threadIdx.x * width; }
  /// From one column to the next.
  static BREGOT_FN int pitch(int size) { return (size + width - 1) / width * (warp_size * width); }

  BREGOT_FN Index size() const { return size_; }
  static BREGOT_FN void sync() {}
  template <class T>
  static BREGOT_FN T read(const T& from) {
    return from;
  }
  static BREGOT_FN RunningTotals hold(const RunningTotals& from) { return from; }
  template <class T>
  static BREGOT_FN void write(T& to, const T& record) {
    to = record;
  }

  template <class Work>
  static BREGOT_FN void on_short_row(Index size, const Work work) {
    ThreadTeam smaller(size);
    work(smaller);
  }

  BREGOT_FN Column scratch(int slot) const {
    return own(dynamic_shared<Real>()) + slot * pitch(size_);
  }
  BREGOT_FN Column stage(Row<Real> /*row*/, int slot) const { return scratch(slot); }
  static BREGOT_FN Column column(const Real* values) { return const_cast<Real*>(values); }
  static BREGOT_FN Real& element(Column column, int learner) {
    return pack_at(column, learner & -width).lanes[learner & (width - 1)];
  }

  using Base::expect;
  BREGOT_FN void expect(Row<const Real> input, Row<Real> /*output*/) const {
    prefetch(input.data);
    prefetch(input.data + (size_ - 1) * input.stride);
  }

  BREGOT_FN Column load(Row<const Real> row, int slot) const {
    copy_in(row.data, row.stride, size_, scratch(slot));
    return scratch(slot);
  }
  static BREGOT_FN Column fetch(const Real* values, Index length, Column spare) {
    copy_in(values, 1, static_cast<int>(length), spare);
    return spare;
  }
  BREGOT_FN void store(Column column, Row<Real> row) const {
    copy_out(column, size_, row.data, row.stride);
  }

  /// Every pack, so that the threads of a warp stay together.
  template <class Pass, class Flush>
  BREGOT_FN void visit(Index /*begin*/, Index /*end*/, Pass pass, Flush /*flush*/) {
    int index = 0;
#pragma unroll 1
    do {
      pass(Cursor{{index, size_ - index}});
      index += width;
    } while (index < size_);
  }

 private:
  static BREGOT_FN Pack<Real>& pack_at(Column column, int index) {
    return *reinterpret_cast<Pack<Real>*>(column + index * warp_size);
  }

  // Out of line, since inlined for every column they make up much of a kernel.
  static __device__ __noinline__ void copy_in(const Real* data, Index stride, int size,
                                              Column column) {
    const Row<const Real> row{data, stride};
#pragma unroll 4
    for (int index = 0; index < size; index += width)
      pack_at(column, index) = read_pack(row, is_wide(row), index, size - index);
  }
  static __device__ __noinline__ void copy_out(Column column, int size, Real* data, Index stride) {
    const Row<Real> row{data, stride};
#pragma unroll 1
    for (int index = 0; index < size; index += width)
      write_pack(row, is_wide(row), index, size - index, pack_at(column, index));
  }

  int size_;
};

}  // namespace bregot::detail::gpu
