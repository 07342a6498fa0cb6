// The guard's medians on a long row. One pass gathers the values near a guess, and the search goes
// on among those alone.
#if defined(BREGOT_CPU_FORECAST_MIDDLE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_FORECAST_MIDDLE_HPP
#undef BREGOT_CPU_FORECAST_MIDDLE_HPP
#else
#define BREGOT_CPU_FORECAST_MIDDLE_HPP
#endif

#include "kernels/cpu/forecast/long_team.hpp"
#include "kernels/cpu/squeeze.hpp"
#include "kernels/rules/order_statistics.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

template <class Real>
struct Gathered {
  Real below;
  Index count;
};

/// Copies the values that lie in `band` to the start of `to`. `value_of(at)` gives NaN for those
/// that do not count.
template <class Real, class Value>
BREGOT_PASS Gathered<Real> gather(Index size, Bracket<Real> band, Real* to, Value value_of) {
  constexpr Index width = Pack<Real>::width;
  Pack<Real> below = Real(0);
  Index count = 0;
  const auto sift = [&](auto at) BREGOT_LAMBDA {
    auto x = at.or_else(value_of(at), not_a_number<Real>);
    below = select(x < band.low, below + 1, below);
    // A scratch column has whole packs, and this store ends no later than the pack just read.
    count += squeeze(x, x >= band.low && x <= band.high, to + count);
  };
  Index index = 0;
  for (; index + width <= size; index += width) sift(Cursor<Real, true>{index, width, {}, {}});
  if (index < size) sift(Cursor<Real, false>{index, size - index, {}, {}});
  return {hn::GetLane(hn::SumOfLanes(typename Pack<Real>::Tag(), below.raw)), count};
}

/// Overloads that of order_statistics.hpp, and has its results. It overwrites the column `signal`.
template <class Real>
BREGOT_FN Bracket<Real> find_middle(LongRowTeam<Real>& team, const Inputs<LongRowTeam<Real>> inputs,
                                    const Extent<Real> extent, bool wanted) {
  const auto search = [&](auto& row, const auto& values, Extent<Real> within) BREGOT_LAMBDA {
    return find_middle<std::remove_reference_t<decltype(row)>, Real, Real>(row, values, within,
                                                                           wanted);
  };
  // Gathering does not pay on few packs, and a float counts exactly only so far.
  if (!wanted || !team.alone() || team.size() < 16 * Pack<Real>::width || team.size() > 1 << 22)
    return search(team, inputs, extent);

  // Forecasts move from round to round, but their distances from the median keep their size.
  const bool of_distances = inputs.value == inputs.spare;
  MedianHint<Real>& hint = team.hint(of_distances);
  const Real guess = of_distances && hint.reach > 0 ? hint.median : extent.guess;
  const Bracket<Real> band{guess - hint.reach, guess + hint.reach};
  const auto counted = [=](auto at) BREGOT_LAMBDA {
    return if_counted(inputs, at, flushed_value(inputs, at), not_a_number<Real>);
  };
  const auto [below, count] = hint.reach > 0 && is_finite(band.high - band.low)
                                  ? gather(team.size(), band, inputs.signal, counted)
                                  : Gathered<Real>{};
  const Real rest = extent.count - 2 * below;
  Bracket<Real> middle{};
  if (rest > 0 && rest < 2 * static_cast<Real>(count)) {
    CpuRowTeam<Real> few(count, 0, {}, {});
    Inputs<CpuRowTeam<Real>> values{};
    values.value = inputs.signal;
    const Real part = rest / (2 * static_cast<Real>(count));
    // The search takes the rank that it wants from the count.
    middle = search(few, values,
                    {rest, rest, band.low, band.high, band.low * (1 - part) + band.high * part});
    // A median's rank varies by about √count / 2, and so does its guess's.
    const Real enough = 4 * std::sqrt(extent.count);
    hint.reach *= clamp<Real>(enough / static_cast<Real>(count), 0.5, 2);
  } else {
    middle = search(team, inputs, extent);
    hint.reach = 2 * std::fabs(middle.middle() - guess);
  }
  hint.median = middle.middle();
  return middle;
}

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
