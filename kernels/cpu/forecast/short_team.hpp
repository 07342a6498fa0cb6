// The forecasting rules' team for a row of under four packs, on one thread. It has the bits of
// `CpuRowTeam`. Without chunks and unrolling, its passes are small enough to inline a whole round.
#if defined(BREGOT_CPU_FORECAST_SHORT_TEAM_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_FORECAST_SHORT_TEAM_HPP
#undef BREGOT_CPU_FORECAST_SHORT_TEAM_HPP
#else
#define BREGOT_CPU_FORECAST_SHORT_TEAM_HPP
#endif

#include "kernels/common/search.hpp"
#include "kernels/cpu/pack.hpp"
#include "kernels/cpu/row_team.hpp"
#include "kernels/cpu/wide.hpp"
#include "kernels/simplex/solve.hpp"

namespace bregot::detail::BREGOT_TARGET {

// Passes and cursors are not `const` here, because GCC 12 keeps a `const` struct in memory.

/// Calls `work()` out of line, also from a function that inlines all else.
template <class Work>
HWY_ATTR __attribute__((noinline)) auto out_of_line(Work work) {
  return work();
}

/// Adds the packs from `index` to `end` to `total`, masked, and reduces that across its lanes.
template <int Sums, class Real, std::size_t Count, class Pass>
BREGOT_HOT std::array<double, Count> finish_reduction(std::array<Pack<Real>, Count> total,
                                                      Pass pass, Index index, Index end) {
  constexpr Index width = Pack<Real>::width;
  for (; index < end; index += width) {
    Cursor<Real, false> at{index, std::min(end - index, Index{width}), {}, {}};
    auto terms = pass(at);
    BREGOT_UNROLL
    for (int k = 0; k < int{Count}; ++k) {
      total[k] = k < Sums ? total[k] + at.or_else(terms[k], 0)
                          : max(total[k], at.or_else(terms[k], -infinity<Real>));
    }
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

template <class Real>
class ShortRowTeam : public CpuRowTeam<Real> {
  using Base = CpuRowTeam<Real>;
  using Base::size_;
  using Base::width;

 public:
  BREGOT_HOT ShortRowTeam(Index size, int scratch_slots, const RowWorkspace<Real>& workspace)
      : Base(size, scratch_slots, workspace, {}) {}

  [[nodiscard]] static constexpr bool suits(Index size) {
    return width > 1 && size < Wide<Real>::width;
  }

  [[nodiscard]] static BREGOT_HOT bool leads() { return true; }
  template <class T>
  static BREGOT_HOT void write(T& to, const T& record) {
    to = record;
  }
  static BREGOT_HOT void sync() {}
  template <class Work>
  BREGOT_HOT void on_short_row(Index size, Work work) const {
    ShortRowTeam smaller(size, 0, this->workspace_);
    work(smaller);
  }
  static BREGOT_HOT void expect(Row<const Real> /*input*/, Row<Real> /*output*/) {}

  template <class Pass>
  BREGOT_HOT void each(Pass pass) const {
    for (Index index = 0; index < size_; index += width) pass(cursor(index));
  }

  /// The same row, for rare or long work that is better left out of line.
  [[nodiscard]] BREGOT_HOT Base general() const { return *this; }

  template <int Sums, class Pass>
  [[nodiscard]] BREGOT_HOT auto reduce(Index begin, Index end, Pass pass) const {
    return out_of_line([=, row = general()]() BREGOT_LAMBDA {
      return Base(row).template reduce<Sums>(begin, end, pass);
    });
  }
  template <int Sums, class Pass>
  [[nodiscard]] BREGOT_HOT auto reduce(Pass pass) const {
    constexpr std::size_t count = std::tuple_size_v<decltype(pass(cursor(0)))>;
    auto total = Base::template nothing<Sums, Pack<Real>, count>();
    Index index = 0;
    // Here `CpuRowTeam` keeps one set of totals, into which a whole pack's products are fused.
    if constexpr (count > 3 && unroll_mode_of<Pass, Real> == UnrollMode::single) {
      for (; index + width <= size_; index += width)
        Base::template fold<Sums>(total, pass(Cursor<Real, true>{index, width, {}, {}}));
    }
    auto doubles = finish_reduction<Sums>(total, pass, index, size_);
    std::array<Real, count> result;
    // As for a chunk's maximum, this drops NaN and flushes a subnormal float.
    BREGOT_UNROLL
    for (int k = 0; k < int{count}; ++k)
      result[k] =
          static_cast<Real>(k < Sums ? doubles[k] : std::max(-infinity<double>, doubles[k]));
    return result;
  }

 private:
  [[nodiscard]] BREGOT_HOT Cursor<Real, false> cursor(Index index) const {
    return {index, std::min(size_ - index, Index{width}), {}, {}};
  }
};

/// Overloads that of search.hpp.
template <class Real, class Mass>
BREGOT_HOT Index locate(ShortRowTeam<Real>& team, double fraction, Mass mass) {
  return out_of_line([=, general = team.general()]() BREGOT_LAMBDA {
    auto own = general;
    return locate(own, fraction, mass);
  });
}

/// Overloads that of solve.hpp.
template <bool Bisect, class Real, class G>
BREGOT_HOT Root<Real> solve(ShortRowTeam<Real>& team, const G& generator,
                            const Geometry<Real>& geometry, const Scores<ShortRowTeam<Real>>& row,
                            Real guess) {
  return out_of_line([=, general = team.general()]() BREGOT_LAMBDA {
    auto own = general;
    return solve<Bisect>(own, generator, geometry,
                         {row.score, row.spare, row.reference, row.weighted, row.top}, guess);
  });
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
