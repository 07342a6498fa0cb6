// The CPU's team: a team whose length can change. Included once for each instruction set, so it
// has no guard.

namespace bregot::detail::BREGOT_TARGET::vi {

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

/// Lengths are whole packs. With several threads, a length may change only after a barrier.
template <class Real>
class Squad {
 public:
  BREGOT_HOT Squad(const RowWorkspace<Real>& workspace, ThreadRank thread)
      : workspace_(workspace), thread_(thread), team_(0, 0, workspace, thread) {}

  [[nodiscard]] BREGOT_HOT bool leads() const { return thread_.rank == 0; }
  static BREGOT_HOT void raise(int* flag) { Team<Real>::raise(flag); }
  BREGOT_HOT void sync() const {
    if (thread_.size > 1) barrier();
  }

  /// Longer rows are streams, which the processor fetches ahead by itself.
  static BREGOT_HOT void expect(Row<const Real> row, Index count) {
    constexpr Index line = 64 / sizeof(Real);
    if (row.stride != 1 || count > 32 * line) return;
    for (Index k = 0; k < count; k += line) __builtin_prefetch(row.data + k);
  }

  template <class Pass>
  BREGOT_HOT void each(Index size, const Pass pass) {
    const auto [begin, end] = team_of(size).own_span();
    for (Cursor<Real, true> at{begin, width, nullptr, nullptr}; at.index < end; at.index += width) {
      pass(at);
    }
  }

  template <int Sums, class Pass>
  BREGOT_HOT auto reduce(Index size, const Pass pass) {
    return team_of(size).template reduce_whole<Sums>(pass);
  }

  /// By this thread alone.
  template <int Sums, class Pass>
  [[nodiscard]] BREGOT_HOT auto reduce_nearby(Index size, const Pass pass) const {
    return Team<Real>(size, 0, workspace_, {}).template reduce_whole<Sums>(pass);
  }

  template <class Work>
  BREGOT_HOT void indices(Index size, const Work work) const {
    sync();
    const bool alone = thread_.size == 1;
    const Index end = alone ? size : size * (thread_.rank + 1) / thread_.size;
    for (Index i = alone ? 0 : size * thread_.rank / thread_.size; i < end; ++i) work(i);
    sync();
  }

  template <class Test>
  static BREGOT_HOT bool any(Index size, const Test test) {
    bool found = false;
    for (Index i = 0; i < size; ++i) found |= test(i);
    return found;
  }

  template <class Work>
  BREGOT_HOT void rows(Index count, const Work work) const {
    Squad part(workspace_, {});
    indices(count, [&](Index i) BREGOT_LAMBDA { work(part, i); });
  }

 private:
  static constexpr Index width = Pack<Real>::width;

  BREGOT_HOT Team<Real>& team_of(Index size) {
    if (size != team_.size()) team_ = Team<Real>(size, 0, workspace_, thread_);
    return team_;
  }

  RowWorkspace<Real> workspace_;
  ThreadRank thread_;
  Team<Real> team_;
};

}  // namespace bregot::detail::BREGOT_TARGET::vi
