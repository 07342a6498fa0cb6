// The CPU's array team, and the two ways in which threads take part in it.
#if defined(BREGOT_CPU_ARRAY_TEAM_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_ARRAY_TEAM_HPP
#undef BREGOT_CPU_ARRAY_TEAM_HPP
#else
#define BREGOT_CPU_ARRAY_TEAM_HPP
#endif

#include "kernels/cpu/pack.hpp"
#include "kernels/cpu/row_team.hpp"
#include "kernels/cpu/threads.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// The index of each lane.
template <bool Whole>
BREGOT_HOT Pack<double> positions(Cursor<double, Whole> at) {
  return hn::Iota(Pack<double>::Tag(), static_cast<double>(at.index));
}

/// `at.set`, into a column of either precision.
template <bool Whole, class T>
BREGOT_HOT void put(Cursor<double, Whole> at, T* column, Pack<double> x) {
  if constexpr (std::is_same_v<T, double>) {
    at.set(column, x);
  } else {
    const hn::Rebind<float, Pack<double>::Tag> tag;
    std::array<float, Pack<double>::width> part;
    hn::StoreU(hn::DemoteTo(tag, x.raw), tag, Whole ? column + at.index : part.data());
    if (!Whole)
      std::copy_n(part.begin(), std::min(at.count, Pack<double>::width), column + at.index);
  }
}

/// The pack of `row` at `at`, with zeros from `count` on.
template <class Real, bool Whole>
BREGOT_HOT Pack<Real> fetch(const Cursor<Real, Whole>& at, Row<const Real> row, Index count) {
  constexpr Index width = Pack<Real>::width;
  const Index left = count - at.index;
  if (row.stride == 1) {
    if (left >= width) return at(row.data);
    return Cursor<Real, false>{at.index, std::max<Index>(left, 0), nullptr, nullptr}(row.data);
  }
  std::array<Real, width> lanes{};
  for (Index k = 0; k < std::min(left, width); ++k)
    lanes[k] = row.data[(at.index + k) * row.stride];
  return Cursor<Real, true>{}(lanes.data());
}

/// One thread runs the code, and forks up to `threads` for the rows of a matrix.
struct ForkingThread {
  int threads = 1;
  Index slabs = 1;  ///< The most runs of rows that the workspace has room for.

  [[nodiscard]] static BREGOT_HOT ThreadRank thread() { return {}; }
  template <class T>
  [[nodiscard]] static BREGOT_HOT CpuRowTeam<T> row(Index size) {
    return {size, 0, {}, {}};
  }

  template <class Work>
  BREGOT_HOT void share_out(Index parts, Index elements, const Work work) const {
    const Index wanted = std::min({Index{threads}, parts, elements / slab_grain});
    if (wanted <= 1) {
      for (Index part = 0; part < parts; ++part) work(part);
      return;
    }
    Fork<Work> shared{work, parts};
    in_parallel(static_cast<int>(wanted), &Fork<Work>::take, &shared);
  }

 private:
  template <class Work>
  struct Fork {
    const Work& work;
    Index parts;

    static BREGOT_FN void take(void* context, ThreadRank thread) {
      const auto& self = *static_cast<const Fork*>(context);
      for (Index part = thread.rank; part < self.parts; part += thread.size) self.work(part);
    }
  };
};

/// Every thread runs the code, each on its own chunks.
template <class Real>
class ThreadGroup {
 public:
  BREGOT_HOT ThreadGroup(const RowWorkspace<Real>& workspace, ThreadRank thread)
      : workspace_(workspace), thread_(thread), row_(0, 0, workspace, thread) {}

  [[nodiscard]] BREGOT_HOT ThreadRank thread() const { return thread_; }
  template <std::same_as<Real> T>
  BREGOT_HOT CpuRowTeam<T>& row(Index size) {
    if (size != row_.size()) row_ = CpuRowTeam<T>(size, 0, workspace_, thread_);
    return row_;
  }

 private:
  RowWorkspace<Real> workspace_;
  ThreadRank thread_;
  CpuRowTeam<Real> row_;
};

template <class R, class Group = ForkingThread>
class CpuArrayTeam {
  static constexpr bool forks = std::is_same_v<Group, ForkingThread>;

 public:
  using Real = R;
  static constexpr bool holds_rows = false;

  BREGOT_HOT explicit CpuArrayTeam(const Group& group = {}) : group_(group) {}

  [[nodiscard]] BREGOT_HOT bool leads() const { return group_.thread().rank == 0; }
  static BREGOT_HOT void raise(int* flag) { CpuRowTeam<Real>::raise(flag); }
  BREGOT_HOT void sync() const {
    if (group_.thread().size > 1) barrier();
  }

  /// Longer rows are streams, which the processor fetches ahead by itself.
  static BREGOT_HOT void expect(Row<const Real> row, Index count) {
    constexpr Index line = 64 / sizeof(Real);
    if (row.stride != 1 || count > 32 * line) return;
    for (Index k = 0; k < count; k += line) __builtin_prefetch(row.data + k);
  }

  template <class T = Real, class Pass>
  BREGOT_HOT void each(Index size, const Pass pass) {
    group_.template row<T>(size).each(pass);
  }
  template <int Sums, class T = Real, class Pass>
  BREGOT_HOT auto reduce(Index size, const Pass pass) {
    return group_.template row<T>(size).template reduce<Sums>(pass);
  }
  template <int Sums, int OtherSums, class Pass, class OtherPass>
  BREGOT_HOT auto reduce_both(Index size, const Pass pass, Index other_size,
                              const OtherPass other_pass) {
    return std::pair{reduce<Sums>(size, pass), reduce<OtherSums>(other_size, other_pass)};
  }

  template <class Pass>
  BREGOT_HOT void each_padded(Index size, const Pass pass) {
    constexpr Index width = Pack<Real>::width;
    const auto [begin, end] = group_.template row<Real>(size).own_span();
    for (Cursor<Real, true> at{begin, width, nullptr, nullptr}; at.index < end; at.index += width) {
      pass(at);
    }
  }
  template <int Sums, class Pass>
  BREGOT_HOT auto reduce_padded(Index size, const Pass pass) {
    return group_.template row<Real>(size).template reduce_whole<Sums>(pass);
  }
  template <int Sums, class Pass>
  [[nodiscard]] static BREGOT_HOT auto reduce_short(Index size, const Pass pass) {
    return ForkingThread::row<Real>(size).template reduce_whole<Sums>(pass);
  }

  template <class Work>
  BREGOT_HOT void indices(Index size, const Work work) const {
    const auto [rank, threads] = group_.thread();
    sync();
    const Index end = threads == 1 ? size : size * (rank + 1) / threads;
    for (Index i = threads == 1 ? 0 : size * rank / threads; i < end; ++i) work(i);
    sync();
  }
  template <class Work>
  BREGOT_HOT void alone(const Work work) const {
    sync();
    if (leads()) work();
    sync();
  }
  template <class Test>
  static BREGOT_HOT bool any(Index size, const Test test) {
    bool found = false;
    for (Index i = 0; i < size; ++i) found |= test(i);
    return found;
  }

  template <class Work>
  BREGOT_HOT void rows(Index count, [[maybe_unused]] Index length, const Work work) const {
    const auto one_row = [=](Index row) BREGOT_LAMBDA {
      CpuArrayTeam<Real> part;
      work(part, row);
    };
    if constexpr (forks) {
      group_.share_out(count, count * length, one_row);
    } else {
      indices(count, one_row);
    }
  }

  // The rest serve the transport solvers, which one thread runs.

  template <class Work>
    requires forks
  BREGOT_HOT void with_cheap_barriers(Index /*size*/, const Work work) {
    work(*this);
  }

  template <class Element, class Emit>
    requires forks
  static BREGOT_PASS auto scan(Index size, Direction direction, const Element element,
                               const Emit emit) {
    auto state = decltype(element(0))::start();
    for (Index done = 0; done < size; ++done) {
      const Index i = direction == Direction::up ? done : size - 1 - done;
      const auto after = element(i)(state);
      emit(i, state, after);
      state = after;
    }
    return state;
  }

  /// The split depends on the sizes alone, so the thread count changes no bit.
  template <class Work>
    requires forks
  [[nodiscard]] BREGOT_HOT Index slabs(Index count, Index length, const Work work) const {
    const Index used = std::min(slabs_for(count, length), group_.slabs);
    group_.share_out(used, count * length, [=](Index slab) {
      CpuArrayTeam part;
      work(part, slab, count * slab / used, count * (slab + 1) / used);
    });
    return used;
  }

  template <bool Sum, class T>
    requires forks
  static BREGOT_FN void merge(const T* slabs, Index pitch, Index used, Index length, double* out) {
    std::copy_n(slabs, length, out);
    for (Index slab = 1; slab < used; ++slab) {
      const T* part = slabs + slab * pitch;
      for (Index i = 0; i < length; ++i) {
        out[i] = Sum ? out[i] + part[i] : std::max<double>(out[i], part[i]);
      }
    }
  }

 private:
  Group group_;
};

using TransportTeam = CpuArrayTeam<double>;

}  // namespace bregot::detail::BREGOT_TARGET

#endif
