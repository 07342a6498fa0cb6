// The CPU's row team: one thread with its SIMD lanes, or several that split a long row by chunks.
#if defined(BREGOT_CPU_ROW_TEAM_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_ROW_TEAM_HPP
#undef BREGOT_CPU_ROW_TEAM_HPP
#else
#define BREGOT_CPU_ROW_TEAM_HPP
#endif

#include "kernels/cpu/pack.hpp"
#include "kernels/cpu/threads.hpp"
#include "kernels/cpu/wide.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// One pack's place in a row. Unless `Whole`, only its first `count` lanes exist.
template <class Real, bool Whole>
struct Cursor {
  using P = Pack<Real>;
  using Tag = typename P::Tag;

  Index index;
  Index count;
  const Real* next_input;
  const Real* next_output;

  [[nodiscard]] BREGOT_HOT Mask<Real> lanes(Index number) const {
    return {hn::FirstN(Tag(), static_cast<std::size_t>(number))};
  }
  [[nodiscard]] BREGOT_HOT Mask<Real> before(Index learner) const {
    return lanes(std::clamp<Index>(learner - index, 0, P::width));
  }
  /// `x` in the lanes that exist.
  [[nodiscard]] BREGOT_HOT P or_else(P x, Real otherwise) const {
    return Whole ? x : select(lanes(count), x, otherwise);
  }

  BREGOT_HOT P operator()(const Real* column) const {
    if constexpr (Whole) {
      return hn::LoadU(Tag(), column + index);
    } else if constexpr (masked_access) {
      return hn::MaskedLoad(lanes(count).raw, Tag(), column + index);
    } else {
      std::array<Real, P::width> part{};
      std::copy_n(column + index, std::min(count, P::width), part.begin());
      return hn::LoadU(Tag(), part.data());
    }
  }

  BREGOT_HOT void set(Real* column, P x) const {
    if (Whole || count == P::width) {  // A masked store takes a dozen cycles on Zen.
      hn::StoreU(x.raw, Tag(), column + index);
    } else if constexpr (masked_access) {
      hn::BlendedStore(x.raw, lanes(count).raw, Tag(), column + index);
    } else {
      std::array<Real, P::width> part;
      hn::StoreU(x.raw, Tag(), part.data());
      std::copy_n(part.begin(), std::min(count, P::width), column + index);
    }
  }

  /// For a pass that is bound by arithmetic: fetches what the team will need next.
  BREGOT_HOT void fetch_ahead() const {
    fetch_input();
    prefetch<true>(next_output, index, 1);
  }
  BREGOT_HOT void fetch_input() const { prefetch<false>(next_input, index, 1); }

 private:
  // Elsewhere Highway's masked access touches the whole vector.
  static constexpr bool masked_access = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3;
};

template <class Real>
class ActiveSet;

template <class R>
class CpuRowTeam {
 public:
  using Real = R;
  using Column = Real*;
  static constexpr bool minds_branches = true;
  static constexpr bool minds_traffic = false;
  static constexpr bool checks_missing_late = true;

  BREGOT_FN CpuRowTeam(Index size, int scratch_slots, const RowWorkspace<Real>& workspace,
                       ThreadRank thread)
      : size_(size),
        chunks_((size + chunk_size - 1) / chunk_size),
        first_chunk_(chunks_ * thread.rank / thread.size),
        end_chunk_(chunks_ * (thread.rank + 1) / thread.size),
        scratch_slots_(scratch_slots),
        workspace_(workspace),
        thread_(thread) {}

  [[nodiscard]] BREGOT_HOT Index size() const { return size_; }
  [[nodiscard]] BREGOT_HOT bool leads() const { return thread_.rank == 0; }
  static BREGOT_HOT void raise(int* flag) { __atomic_store_n(flag, 1, __ATOMIC_RELAXED); }

  template <class T>
  [[nodiscard]] BREGOT_HOT T read(const T& from) const {
    return from;
  }
  [[nodiscard]] static BREGOT_HOT RunningTotals hold(const RunningTotals& from) { return from; }
  template <class T>
  BREGOT_HOT void write(T& to, const T& record) const {
    if (leads()) to = record;
  }

  BREGOT_HOT void sync() const {
    if (thread_.size > 1) barrier();
  }
  /// Has the leader call `work(team)` for a short row of its own, between two barriers.
  template <class Work>
  BREGOT_HOT void on_short_row(Index size, const Work work) const {
    sync();
    if (leads()) {
      CpuRowTeam alone(size, 0, workspace_, {});
      work(alone);
    }
    sync();
  }

  [[nodiscard]] BREGOT_HOT Column scratch(int slot) const {
    return slot < scratch_slots_ ? workspace_.columns + slot * workspace_.pitch : nullptr;
  }
  [[nodiscard]] static BREGOT_HOT Column column(const Real* values) {
    return const_cast<Real*>(values);
  }
  [[nodiscard]] static BREGOT_HOT Real& element(Column column, Index learner) {
    return column[learner];
  }
  [[nodiscard]] static BREGOT_HOT Column fetch(const Real* values, Index /*length*/,
                                               Column /*spare*/) {
    return column(values);
  }
  /// Contiguous rows are worked on where they lie.
  [[nodiscard]] BREGOT_HOT Column stage(Row<Real> row, int slot) const {
    return row.stride == 1 ? row.data : scratch(slot);
  }
  [[nodiscard]] BREGOT_FN Column load(Row<const Real> row, int slot) const {
    const Column column = stage({const_cast<Real*>(row.data), row.stride}, slot);
    if (row.stride == 1) return column;
    for (Index i = own_begin(); i < own_end(); ++i) column[i] = row.data[i * row.stride];
    return column;
  }
  BREGOT_FN void store(const Real* column, Row<Real> row) const {
    if (column == row.data) return;
    for (Index i = own_begin(); i < own_end(); ++i) row.data[i * row.stride] = column[i];
  }

  /// Names the rows that come next. Long ones would leave the cache before their turn.
  BREGOT_HOT void expect(Row<const Real> input, Row<Real> output) {
    if (size_ * Index{sizeof(Real)} > (Index{64} << 10)) return;
    next_input_ = input.stride == 1 ? input.data : nullptr;
    next_output_ = output.stride == 1 ? output.data : nullptr;
  }
  static BREGOT_HOT void expect(const Real& /*scalar*/) {}

  template <class Pass>
  BREGOT_PASS void each(const Pass pass) const {
    const Index end = own_end();
    Index index = own_begin();
    const Real* const input = next_input_;
    const Real* const output = next_output_;
    if constexpr (unroll_mode_of<Pass, Real> == UnrollMode::wide) {
      for (; index + Wide<Real>::width <= end; index += Wide<Real>::width)
        pass(WideCursor<Real>{index, input, output});
      for (; index < end; index += width)
        pass(Cursor<Real, false>{index, std::min(end - index, Index{width}), input, output});
    } else {
      for (; index + width <= end; index += width)
        pass(Cursor<Real, true>{index, width, input, output});
      if (index < end) pass(Cursor<Real, false>{index, end - index, input, output});
    }
  }

  template <class Work>
  BREGOT_PASS void each_learner(const Real* column, const Work work) const {
    for (Index i = own_begin(), end = own_end(); i < end; ++i) work(i, column[i]);
  }

  /// `pass` returns an array of packs: the first `Sums` are summed, and of the rest the maximum is
  /// taken. Packs that lie outside [begin, end) may be left out.
  template <int Sums, class Pass>
  BREGOT_HOT auto reduce(Index begin, Index end, const Pass pass) {
    return reduce_chunks<Sums, unroll_mode_of<Pass, Real>>(pass, [=](Index chunk) BREGOT_LAMBDA {
      return std::array{std::max(chunk * chunk_size, begin / width * width),
                        std::min((chunk + 1) * chunk_size, end)};
    });
  }
  template <int Sums, class Pass>
  BREGOT_HOT auto reduce(const Pass pass) {
    return reduce<Sums>(0, size_, pass);
  }

  /// `reduce` for a row of whole packs, with one copy of a pass that is long.
  template <int Sums, class Pass>
  BREGOT_HOT auto reduce_whole(const Pass pass) {
    return reduce_chunks<Sums, UnrollMode::whole>(pass, [this](Index chunk) BREGOT_LAMBDA {
      return std::array{chunk * chunk_size, std::min((chunk + 1) * chunk_size, size_)};
    });
  }
  /// `reduce` for a pass with a loop of its own: `part(begin, end)` returns an array of doubles.
  template <int Sums, class Part>
  BREGOT_HOT auto reduce_parts(const Part part) {
    return add_chunks<Sums>(part, [this](Index chunk) BREGOT_LAMBDA {
      return std::array{chunk * chunk_size, std::min((chunk + 1) * chunk_size, size_)};
    });
  }
  /// This thread's part of the row.
  [[nodiscard]] BREGOT_HOT std::array<Index, 2> own_span() const {
    return {own_begin(), own_end()};
  }

  BREGOT_HOT ActiveSet<Real> active_set(Column scores, Column weights, bool weighted) {
    return {*this, scores, weighted ? weights : nullptr};
  }

 protected:
  friend ActiveSet<Real>;
  static constexpr Index width = Pack<Real>::width;

  [[nodiscard]] BREGOT_HOT Index own_begin() const { return first_chunk_ * chunk_size; }
  [[nodiscard]] BREGOT_HOT Index own_end() const {
    return std::min(end_chunk_ * chunk_size, size_);
  }

  /// Folds `terms` into `total`, for packs and for doubles.
  template <int Sums, class T, std::size_t Count, class Terms>
  static BREGOT_HOT void fold(std::array<T, Count>& total, const Terms& terms) {
    using std::max;
    BREGOT_UNROLL
    for (int k = 0; k < int{Count}; ++k) {
      total[k] = k < Sums ? total[k] + terms[k] : max(total[k], terms[k]);
    }
  }

  /// Folds each wide pack into one pack.
  template <int Sums, class Half, std::size_t Count>
  static BREGOT_HOT auto narrow(const std::array<Twin<Half>, Count>& terms) {
    std::array<Half, Count> halves;
    BREGOT_UNROLL
    for (int k = 0; k < int{Count}; ++k) {
      halves[k] = k < Sums ? terms[k].low + terms[k].high : max(terms[k].low, terms[k].high);
    }
    if constexpr (Half::width == width) {
      return halves;
    } else {
      return narrow<Sums>(halves);
    }
  }

  template <int Sums, class T, std::size_t Count>
  static BREGOT_HOT std::array<T, Count> nothing() {
    std::array<T, Count> total;
    BREGOT_UNROLL
    for (int k = 0; k < int{Count}; ++k) total[k] = k < Sums ? Real(0) : -infinity<Real>;
    return total;
  }

  template <int Sums, std::size_t Count, UnrollMode How, class Pass>
  [[nodiscard]] BREGOT_HOT std::array<double, Count> reduce_span(const Pass& pass, Index begin,
                                                                 Index end) const {
    auto total = nothing<Sums, Pack<Real>, Count>();
    Cursor<Real, true> at{begin, width, next_input_, next_output_};
    if constexpr (How == UnrollMode::wide) {
      for (; at.index + Wide<Real>::width <= end; at.index += Wide<Real>::width) {
        const auto terms = pass(WideCursor<Real>{at.index, at.next_input, at.next_output});
        fold<Sums>(total, narrow<Sums>(terms));
      }
    } else {
      // Two sets of totals hide the latency of an addition, where there are registers for them.
      constexpr Index ways = Count <= 3 && width > 1 && How == UnrollMode::single ? 2 : 1;
      auto second = total;
      for (; at.index + ways * width <= end; at.index += width) {
        fold<Sums>(total, pass(at));
        if constexpr (ways == 2) {
          at.index += width;
          fold<Sums>(second, pass(at));
        }
      }
      if constexpr (ways == 2) fold<Sums>(total, second);
    }
    for (; How != UnrollMode::whole && width > 1 && at.index < end; at.index += width) {
      const Cursor<Real, false> part{at.index, std::min(end - at.index, Index{width}),
                                     at.next_input, at.next_output};
      auto terms = pass(part);
      BREGOT_UNROLL
      for (int k = 0; k < int{Count}; ++k) {
        terms[k] = part.or_else(terms[k], k < Sums ? 0 : -infinity<Real>);
      }
      fold<Sums>(total, terms);
    }
    const typename Pack<Real>::Tag tag;
    std::array<double, Count> result;
    BREGOT_UNROLL
    for (int k = 0; k < int{Count}; ++k) {
      result[k] = hn::GetLane(k < Sums ? hn::SumOfLanes(tag, total[k].raw)
                                       : hn::MaxOfLanes(tag, total[k].raw));
    }
    return result;
  }

  /// What x + y loses.
  static BREGOT_HOT double rounding_of(double x, double y) {
    const double sum = x + y;
    const double taken = sum - x;
    return (x - (sum - taken)) + (y - taken);
  }

  /// `span(chunk)` gives the part of each chunk to reduce.
  template <int Sums, UnrollMode How, class Pass, class Span>
  BREGOT_PASS auto reduce_chunks(const Pass pass, const Span span) {
    constexpr std::size_t count = std::tuple_size_v<decltype(pass(Cursor<Real, true>{}))>;
    return add_chunks<Sums>(
        [&](Index begin, Index end)
            BREGOT_LAMBDA { return reduce_span<Sums, count, How>(pass, begin, end); },
        span);
  }

  template <int Sums, class Part, class Span>
  BREGOT_HOT auto add_chunks(const Part& reduce_part, const Span& span) {
    constexpr std::size_t count = std::tuple_size_v<decltype(reduce_part(0, 0))>;
    static_assert(count <= widest_reduction);
    auto total = nothing<Sums, double, count>();
    // Doubles have no wider type to add up thousands of chunks in, so the rounding is kept aside.
    const bool compensated = std::is_same_v<Real, double> && chunks_ > 8;
    const auto add = [&](const auto& part) BREGOT_LAMBDA {
      if (compensated) [[unlikely]] {
        BREGOT_UNROLL
        for (int k = 0; k < Sums; ++k) lost_[k] += rounding_of(total[k], part[k]);
      }
      fold<Sums>(total, part);
    };
    const bool alone = thread_.size == 1;
    // Two sets take turns, so that one barrier a reduction is enough.
    Partial* partials = alone ? nullptr : workspace_.partials + (turn_ ^= 1) * chunks_;
    for (Index chunk = first_chunk_; chunk < end_chunk_; ++chunk) {
      const auto [begin, end] = span(chunk);
      // Without lanes a chunk would be one long sum, so it is taken in pieces.
      constexpr Index piece = width == 1 ? 64 : chunk_size;
      auto part = nothing<Sums, double, count>();
      for (Index from = begin; from < end; from += piece) {
        fold<Sums>(part, reduce_part(from, std::min(from + piece, end)));
      }
      if (alone) {
        add(part);
      } else {
        std::copy(part.begin(), part.end(), partials[chunk].values.begin());
      }
    }
    if (!alone) {
      barrier();
      for (Index chunk = 0; chunk < chunks_; ++chunk) add(partials[chunk].values);
    }
    if (compensated) [[unlikely]] {
      BREGOT_UNROLL
      for (int k = 0; k < Sums; ++k) total[k] += std::isfinite(lost_[k]) ? lost_[k] : 0;
      lost_ = {};
    }
    std::array<Real, count> result;
    BREGOT_UNROLL
    for (std::size_t k = 0; k < count; ++k) result[k] = static_cast<Real>(total[k]);
    return result;
  }

  Index size_;
  Index chunks_;
  Index first_chunk_;
  Index end_chunk_;
  int scratch_slots_;
  int turn_ = 0;
  std::array<double, widest_reduction> lost_{};  // Here, so that short rows do not pay for it.
  RowWorkspace<Real> workspace_;
  ThreadRank thread_;
  const Real* next_input_ = nullptr;
  const Real* next_output_ = nullptr;
};

}  // namespace bregot::detail::BREGOT_TARGET

#endif
