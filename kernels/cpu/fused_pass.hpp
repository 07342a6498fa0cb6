// A reduction whose pass updates the totals itself. So it can fuse each product with its addition
// and take minima, and its bits are those of the source, whatever a compiler would fuse.
#if defined(BREGOT_CPU_FUSED_PASS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_FUSED_PASS_HPP
#undef BREGOT_CPU_FUSED_PASS_HPP
#else
#define BREGOT_CPU_FUSED_PASS_HPP
#endif

#include "kernels/cpu/row_team.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// The place in a row of a `P`, which is a pack or a twin.
template <class P, class Real = typename P::Real>
struct FusedCursor {
  Index index;

  BREGOT_HOT P operator()(const Real* column) const {
    return WideCursor<Real>{index, nullptr, nullptr}.template operator()<P>(column);
  }
  BREGOT_HOT void set(Real* column, P x) const {
    WideCursor<Real>{index, nullptr, nullptr}.set(column, x);
  }
};

/// So many sums, then minima, then maxima.
template <int Sums, int Minima, int Maxima>
struct Totals {
  static constexpr int sums = Sums;
  static constexpr int count = Sums + Minima + Maxima;

  static constexpr bool is_minimum(int k) { return k >= Sums && k - Sums < Minima; }

  template <class P, class Real = typename P::Real>
  static BREGOT_HOT std::array<P, count> start() {
    std::array<P, count> totals;
    BREGOT_UNROLL
    for (int k = 0; k < count; ++k)
      totals[k] = k < Sums ? Real(0) : (is_minimum(k) ? infinity<Real> : -infinity<Real>);
    return totals;
  }

  template <class P>
  static BREGOT_HOT auto in_one_pack(const std::array<P, count>& totals) {
    if constexpr (std::is_same_v<P, Pack<typename P::Real>>) {
      return totals;
    } else {
      std::array<decltype(P::low), count> halves;
      BREGOT_UNROLL
      for (int k = 0; k < count; ++k) {
        const auto [x, y] = totals[k];
        halves[k] = k < Sums ? x + y : (is_minimum(k) ? min(x, y) : max(x, y));
      }
      return in_one_pack(halves);
    }
  }

  /// Calls `pass(at, totals)` for [begin, end), with a `P` at a time as far as that goes.
  template <class P, class Pass, class Real = typename P::Real>
  static BREGOT_HOT std::array<Real, count> over(const Pass& pass, Index begin, Index end) {
    constexpr Index width = Pack<Real>::width;
    auto totals = start<Pack<Real>>();
    if (begin + P::width <= end) {
      auto wide = start<P>();
      for (; begin + P::width <= end; begin += P::width) pass(FusedCursor<P>{begin}, wide);
      totals = in_one_pack(wide);
    }
    for (; begin < end; begin += width) {
      const Cursor<Real, false> at{begin, std::min(end - begin, Index{width}), nullptr, nullptr};
      auto next = totals;
      pass(at, next);
      BREGOT_UNROLL
      for (int k = 0; k < count; ++k) totals[k] = select(at.lanes(at.count), next[k], totals[k]);
    }
    const typename Pack<Real>::Tag tag;
    std::array<Real, count> result;
    BREGOT_UNROLL
    for (int k = 0; k < count; ++k) {
      const auto lanes = totals[k].raw;
      result[k] = hn::GetLane(k < Sums        ? hn::SumOfLanes(tag, lanes)
                              : is_minimum(k) ? hn::MinOfLanes(tag, lanes)
                                              : hn::MaxOfLanes(tag, lanes));
    }
    return result;
  }

  /// A team knows only maxima.
  template <class To, class From>
  static BREGOT_HOT std::array<To, count> with_minima_negated(const std::array<From, count>& from) {
    std::array<To, count> to;
    BREGOT_UNROLL
    for (int k = 0; k < count; ++k) to[k] = is_minimum(k) ? -from[k] : from[k];
    return to;
  }

  template <class P, class Pass, class Real>
  static BREGOT_PASS __attribute__((noinline)) std::array<Real, count> over_chunks(
      CpuRowTeam<Real>& team, const Pass pass) {
    return with_minima_negated<Real>(team.template reduce_parts<Sums>(
        [&](Index begin, Index end)
            BREGOT_LAMBDA { return with_minima_negated<double>(over<P>(pass, begin, end)); }));
  }

  /// For the team's row.
  template <class P, class Pass, class Real>
  static BREGOT_HOT std::array<Real, count> of(CpuRowTeam<Real>& team, const Pass pass) {
    if (Pack<Real>::width == 1 || team.size() > chunk_size) return over_chunks<P>(team, pass);
    return over<P>(pass, 0, team.size());
  }
};

}  // namespace bregot::detail::BREGOT_TARGET

#endif
