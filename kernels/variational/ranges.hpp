// The coordinates of the rule `auto`. A column counts from its first value, or from 0 without an
// intercept, and its unit is about the farthest that it has been from there. They are kept as the
// `centre` and the `spread` of its moments, and change only a few times.
#if defined(BREGOT_VARIATIONAL_RANGES_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_VARIATIONAL_RANGES_HPP
#undef BREGOT_VARIATIONAL_RANGES_HPP
#else
#define BREGOT_VARIATIONAL_RANGES_HPP
#endif

#include <numbers>

#include "kernels/common/elementary.hpp"
#include "kernels/variational/columns.hpp"
#include "kernels/variational/job.hpp"
#include "kernels/variational/moments.hpp"

namespace bregot::detail::BREGOT_TARGET::vi {

template <class Real>
struct Range {
  Moments<Pack<Real>> next;
  Pack<Real> offset;  ///< Of the value, from the origin.
};

/// NaN changes nothing.
template <class Real>
BREGOT_HOT Range<Real> range_after(const Moments<Pack<Real>>& before, Pack<Real> x, bool centred) {
  using P = Pack<Real>;
  const auto given = x <= infinity<Real>;
  const P origin = centred ? select(given && before.count < 1, x, before.centre) : before.centre;
  const P offset = x - origin;
  // The factor is irrational, so that round numbers never tie.
  const auto outgrows =
      abs(offset) > max(before.spread * std::numbers::sqrt2_v<Real>, smallest<Real>);
  return {{origin, select(outgrows, abs(offset), before.spread), select(given, 1, before.count)},
          offset};
}

/// What takes values from one unit to the next. Those that it takes below rounding do not matter.
template <class Real>
BREGOT_HOT Real ratio_of_units(Real before, Real next) {
  return next > before ? larger(before / next, epsilon<Real>) : 1;
}

struct ScaledRow {
  bool finite;  ///< But for features that may be missing.
  bool missing;
  bool missing_without_range;  ///< A missing feature has not varied yet.
  bool changes_ranges;
};

/// Leaves the features in `columns.row()`, and in their present units in `columns.scaled()`, where
/// one that has not varied is 0 and any other that is missing is NaN. Their next ranges wait in
/// `columns.next_moments()`.
template <class Team, class Real>
BREGOT_FN ScaledRow scale_row(Team& team, const VariationalJob<Real>& job,
                              const Columns<Real> columns, Row<const Real> features) {
  using P = Pack<Real>;
  const auto counts = team.template reduce_padded<4>(columns.size, [&](auto at) BREGOT_LAMBDA {
    const Moments<Real*> stored = columns.moments();
    const Moments<P> before{at(stored.centre), at(stored.spread), at(stored.count)};
    const P x = fetch(at, features, job.features);
    const Range<Real> range = range_after(before, x, job.intercept);
    const Moments<Real*> next = columns.next_moments();
    at.set(columns.row(), x);
    at.set(next.centre, range.next.centre);
    at.set(next.spread, range.next.spread);
    at.set(next.count, select(at.before(job.features), range.next.count, 0));
    const auto varied = before.spread > 0;
    at.set(columns.scaled(), select(varied, range.offset / before.spread, 0));

    const P missing = select(x <= infinity<Real>, P(Real(0)), Real(job.allow_missing ? 1 : 0));
    const P changes = range.next.spread - before.spread + (at(next.count) - before.count);
    return std::array{select(abs(range.offset) < infinity<Real>, 0, 1 - missing),
                      select(varied, missing, 0), select(varied, 0, missing), changes};
  });
  team.sync();
  return {counts[0] == 0, counts[1] > 0, counts[2] > 0, counts[3] > 0};
}

template <class Team, class Real>
BREGOT_HOT void adopt_ranges(Team& team, const Columns<Real> columns) {
  const Moments<Real*> from = columns.next_moments();
  const Moments<Real*> to = columns.moments();
  team.sync();
  copy_column(team, columns.size, to.centre, from.centre);
  copy_column(team, columns.size, to.spread, from.spread);
  copy_column(team, columns.size, to.count, from.count);
}

}  // namespace bregot::detail::BREGOT_TARGET::vi

#endif
