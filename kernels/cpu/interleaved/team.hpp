// The team of an interleaved batch. A pass takes one learner of every problem at a time, so nothing
// is reduced across lanes. Lanes without a problem at work may hold anything.
#if defined(BREGOT_CPU_INTERLEAVED_TEAM_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_INTERLEAVED_TEAM_HPP
#undef BREGOT_CPU_INTERLEAVED_TEAM_HPP
#else
#define BREGOT_CPU_INTERLEAVED_TEAM_HPP
#endif

#include "kernels/cpu/interleaved/lanes.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// Hands out a thread's workspace. Without one, it only counts the bytes.
class Arena {
 public:
  BREGOT_HOT explicit Arena(std::byte* memory = nullptr) : memory_(memory) {}

  template <class T>
  BREGOT_HOT T* take(Index count) {
    const Index start = std::exchange(used_, used_ + (count * Index{sizeof(T)} + 63) / 64 * 64);
    return memory_ == nullptr ? nullptr : reinterpret_cast<T*>(memory_ + start);
  }
  [[nodiscard]] BREGOT_HOT Index used() const { return used_; }

 private:
  std::byte* memory_;
  Index used_ = 0;
};

template <class R>
class InterleavedTeam {
 public:
  using Real = R;
  using Scalar = Lanes<Real>;
  using Column = Scalar*;
  static constexpr bool minds_branches = true;

  struct Cursor {
    Index index;

    BREGOT_HOT Scalar operator()(const Scalar* column) const { return column[index]; }
    BREGOT_HOT void set(Scalar* column, Scalar x) const { column[index] = x; }
    static BREGOT_HOT void fetch_ahead() {}
  };

  BREGOT_HOT InterleavedTeam(Index size, int scratch_slots, Arena& arena) : size_(size) {
    for (int slot = 0; slot < scratch_slots; ++slot) scratch_[slot] = take_columns(arena);
  }

  [[nodiscard]] BREGOT_HOT Index size() const { return size_; }
  /// A load waits for an earlier store to an address 4 KiB away. With this pitch, that store is of
  /// the same learner or at least four back.
  [[nodiscard]] BREGOT_HOT Index pitch() const { return (size_ + 3) / 4 * 4; }
  [[nodiscard]] BREGOT_HOT Column take_columns(Arena& arena, Index count = 1) const {
    return arena.take<Scalar>(count * pitch());
  }

  [[nodiscard]] static BREGOT_HOT bool leads() { return true; }
  static BREGOT_HOT void sync() {}
  template <class T>
  [[nodiscard]] static BREGOT_HOT T read(const T& from) {
    return from;
  }
  template <class T>
  static BREGOT_HOT void write(T& to, const T& record) {
    to = record;
  }

  [[nodiscard]] BREGOT_HOT Column scratch(int slot) const { return scratch_[slot]; }
  [[nodiscard]] static BREGOT_HOT Column column(const Scalar* values) {
    return const_cast<Scalar*>(values);
  }
  [[nodiscard]] static BREGOT_HOT Scalar& element(Column column, Index learner) {
    return column[learner];
  }

  template <class Work>
  static BREGOT_HOT void on_short_row(Index size, const Work work) {
    Arena none;
    InterleavedTeam smaller(size, 0, none);
    work(smaller);
  }

  template <class Pass>
  BREGOT_PASS void each(const Pass pass) const {
    for (Index i = 0, size = size_; i < size; ++i) pass(Cursor{i});
  }

  /// As a row team's.
  template <int Sums, class Pass>
  [[nodiscard]] BREGOT_PASS auto reduce(const Pass pass) const {
    constexpr int count = std::tuple_size_v<decltype(pass(Cursor{}))>;
    std::array<Scalar, count> total;
    BREGOT_UNROLL
    for (int k = 0; k < count; ++k) total[k] = k < Sums ? Real(0) : -infinity<Real>;
    for (Index i = 0, size = size_; i < size; ++i) {
      const auto terms = pass(Cursor{i});
      BREGOT_UNROLL
      for (int k = 0; k < count; ++k)
        total[k] = k < Sums ? total[k] + terms[k] : max(total[k], terms[k]);
    }
    return total;
  }

 private:
  Index size_;
  std::array<Column, 8> scratch_;
};

}  // namespace bregot::detail::BREGOT_TARGET

#endif
