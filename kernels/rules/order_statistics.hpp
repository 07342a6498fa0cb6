// Weights from the order of a round's forecasts. A learner's *mass* is its prior weight times its
// wakefulness. The search needs only reductions, so it sorts and moves nothing.
#if defined(BREGOT_RULES_ORDER_STATISTICS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_RULES_ORDER_STATISTICS_HPP
#undef BREGOT_RULES_ORDER_STATISTICS_HPP
#else
#define BREGOT_RULES_ORDER_STATISTICS_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/rules/inputs.hpp"
#include "kernels/rules/weights.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

/// 1 for each learner that is fully awake under a uniform prior, so that sums of masses are exact.
template <class Team, class At>
BREGOT_HOT auto mass_of(const Inputs<Team>& inputs, At at) {
  return inputs.awake(at, inputs.has_prior ? at(inputs.prior) : Pack<typename Team::Real>(1));
}

/// The forecasts of the learners that have mass.
template <class Real>
struct Extent {
  Real mass;
  Real count;
  Real least;
  Real most;

  /// False without forecasts, and for a round that bad data will stop.
  [[nodiscard]] BREGOT_HOT bool usable() const { return is_finite(least) && is_finite(most); }
};

template <class Team, class Real = typename Team::Real>
BREGOT_FN Extent<Real> find_extent(Team& team, const Inputs<Team> inputs) {
  if (!inputs.has_values) return {0, 0, infinity<Real>, -infinity<Real>};
  const auto [mass, count, below, most] = team.template reduce<2>([=](auto at) {
    const auto counts = mass_of(inputs, at) > 0;
    return std::array{mass_of(inputs, at), select(counts, Pack<Real>(1), 0),
                      select(counts, -at(inputs.value), -infinity<Real>),
                      select(counts, at(inputs.value), -infinity<Real>)};
  });
  return {mass, count, -below, most};
}

/// Two forecasts between which a quantile lies.
template <class Real>
struct Bracket {
  Real low;
  Real high;

  [[nodiscard]] BREGOT_HOT bool open() const { return low < high; }
  [[nodiscard]] BREGOT_HOT Real middle() const { return low / 2 + high / 2; }
  /// Below `high` while the bracket is open, whatever the rounding.
  [[nodiscard]] BREGOT_HOT Real pivot() const {
    return middle() >= low && middle() < high ? middle() : low;
  }
  /// `before` and `after` are the forecasts on either side of the pivot.
  BREGOT_HOT void narrow(bool reached, Real before, Real after) {
    if (!open()) return;
    if (reached) {
      high = before;
    } else {
      low = after;
    }
  }
};

/// The forecast at which the mass from one end reaches a given amount.
template <class Real>
struct Cut {
  Real value;
  Real tied;     ///< The mass of the learners with that forecast.
  Real reached;  ///< The same with all beyond them.
};

/// The cuts from below and from above. With `by_count`, every learner with any mass has 1. Each
/// pass halves the range of both, and snaps it to the forecasts, so that an outlier costs one pass
/// however far out it is.
template <class Team, class Real>
BREGOT_FN std::array<Cut<Real>, 2> find_cuts(Team& team, const Inputs<Team> inputs,
                                             const Extent<Real> extent, Real mass, bool by_count) {
  const auto measure = [=](auto at) BREGOT_LAMBDA {
    const auto own = mass_of(inputs, at);
    return by_count ? select(own > 0, Pack<Real>(1), 0) : own;
  };
  // Masses that are meant to add up to it exactly must reach it, in whatever order they are added.
  const bool exact = by_count || (!inputs.has_prior && extent.mass == extent.count);
  const Real wanted = exact ? mass : mass * (1 - 16 * epsilon<Real>);
  Bracket<Real> lower{extent.least, extent.most};
  Bracket<Real> upper{-extent.most, -extent.least};  // Of the forecasts' negatives.
  while (lower.open() || upper.open()) {
    const Real low = lower.pivot();
    const Real high = upper.pivot();
    const auto sums = team.template reduce<2>([=](auto at) {
      const auto x = at(inputs.value);
      const auto own = measure(at);
      const auto among = [=](auto test, auto y)
                             BREGOT_LAMBDA { return select(test && own > 0, y, -infinity<Real>); };
      return std::array{select(x <= low, own, 0), select(-x <= high, own, 0), among(x <= low, x),
                        among(x > low, -x),       among(-x <= high, -x),      among(-x > high, x)};
    });
    lower.narrow(sums[0] >= wanted, sums[2], -sums[3]);
    upper.narrow(sums[1] >= wanted, sums[4], -sums[5]);
  }
  const Real low = lower.low;
  const Real high = larger(-upper.low, low);
  const auto sums = team.template reduce<4>([=](auto at) {
    const auto x = at(inputs.value);
    const auto own = measure(at);
    return std::array{select(x <= low && x >= low, own, 0), select(x <= low, own, 0),
                      select(x <= high && x >= high, own, 0), select(x >= high, own, 0)};
  });
  return {Cut<Real>{low, sums[0], sums[1]}, Cut<Real>{high, sums[2], sums[3]}};
}

/// The two middle forecasts, or the middle one twice. Every learner with any mass counts once. It
/// takes half the work of `find_cuts`.
template <class Team, class Real>
BREGOT_FN Bracket<Real> find_middle(Team& team, const Inputs<Team> inputs,
                                    const Extent<Real> extent) {
  Bracket<Real> bracket{extent.least, extent.most};
  while (bracket.open()) {
    const auto [below, before, minus_after] =
        team.template reduce<1>([=, pivot = bracket.pivot()](auto at) {
          const auto x = at(inputs.value);
          const auto counts = mass_of(inputs, at) > 0;
          return std::array{select(counts && x <= pivot, Pack<Real>(1), 0),
                            select(counts && x <= pivot, x, -infinity<Real>),
                            select(counts && x > pivot, -x, -infinity<Real>)};
        });
    if (2 * below == extent.count) return {before, -minus_after};
    bracket.narrow(2 * below > extent.count, before, -minus_after);
  }
  return {bracket.low, bracket.low};
}

/// The share of their prior weight that learners keep at the lower cut, between the cuts and at the
/// upper. Those outside keep none.
template <class Real>
struct Kept {
  Real low = -infinity<Real>;
  Real high = infinity<Real>;
  Real at_low = 1;
  Real between = 1;
  Real at_high = 1;
};

template <class Team, class Real>
BREGOT_FN DirectWeights<Real> kept_weights(Team& team, const Inputs<Team> inputs,
                                           const Kept<Real> kept) {
  return {team.template reduce<1>([=](auto at) {
    const auto x = at(inputs.value);
    auto share = select(x < kept.high, Pack<Real>(kept.between), kept.at_high);
    share = select(x <= kept.low, kept.at_low, share);
    const auto weight = select(x >= kept.low && x <= kept.high, share * inputs.prior_of(at), 0);
    at.set(inputs.weight, weight);
    return std::array{inputs.awake(at, weight)};
  })[0]};
}

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
