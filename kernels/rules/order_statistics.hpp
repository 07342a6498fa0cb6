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
  return inputs.awake(at, inputs.has_prior ? at(inputs.prior) : PackOf<ScalarOf<Team>>(1));
}

/// `x` for the learners that have mass, and `otherwise` for the rest.
template <class Team, class At, class P>
BREGOT_HOT P if_counted(const Inputs<Team>& inputs, At at, P x, std::type_identity_t<P> otherwise) {
  if (Team::minds_branches && !inputs.sleepers && !inputs.has_prior) return x;
  return select(mass_of(inputs, at) > 0, x, otherwise);
}

/// 1 for each learner that has mass and passes the test.
template <class Team, class At, class Test>
BREGOT_HOT auto count_if(const Inputs<Team>& inputs, At at, Test test) {
  return if_counted(inputs, at, select(test, PackOf<ScalarOf<Team>>(1), 0), 0);
}

/// The CPU flushes subnormal results to 0, a reduction's too, but compares subnormal inputs as they
/// are. Adding 0 flushes those alike; otherwise a search would never meet the forecast it found.
template <class Team, class At>
BREGOT_HOT auto flushed_value(const Inputs<Team>& inputs, At at) {
  return at(inputs.value) + 0;
}

/// The forecasts of the learners that have mass.
template <class Scalar>
struct Extent {
  Scalar mass;
  Scalar count;
  Scalar least;
  Scalar most;
  Scalar guess;  ///< At the median. Any number will do.

  /// False without forecasts, and for a round that bad data will stop.
  [[nodiscard]] BREGOT_HOT TestOf<Scalar> usable() const {
    return is_finite(least) && is_finite(most);
  }
};

template <class Team, class Scalar = ScalarOf<Team>, class Real = typename Team::Real>
BREGOT_FN Extent<Scalar> find_extent(Team& team, const Inputs<Team> inputs) {
  if (!inputs.has_values) return {0, 0, infinity<Real>, -infinity<Real>, 0};
  const auto terms = [](auto at, const Inputs<Team>& in) BREGOT_LAMBDA {
    const auto x = flushed_value(in, at);
    return std::array{mass_of(in, at), if_counted(in, at, PackOf<Scalar>(1), 0),
                      if_counted(in, at, -x, -infinity<Real>),
                      if_counted(in, at, x, -infinity<Real>)};
  };
  if constexpr (Team::minds_branches) {
    const auto [sum, mass, count, below, most] =
        reduce_inputs<3, false>(team, inputs, [=](auto at, const Inputs<Team>& in) {
          const auto rest = terms(at, in);
          return std::array{if_counted(in, at, flushed_value(in, at), 0), rest[0], rest[1], rest[2],
                            rest[3]};
        });
    return {mass, count, -below, most, sum / count};
  } else {
    // The mean is the better guess, but a GPU has no registers for it.
    const auto [mass, count, below, most] = reduce_inputs<2, false>(team, inputs, terms);
    return {mass, count, -below, most, most / 2 - below / 2};
  }
}

/// Two forecasts between which a quantile lies.
template <class Scalar>
struct Bracket {
  Scalar low;
  Scalar high;

  [[nodiscard]] BREGOT_HOT TestOf<Scalar> open() const { return low < high; }
  [[nodiscard]] BREGOT_HOT Scalar middle() const { return low / 2 + high / 2; }
  /// The guess if it is in the bracket. Below `high` while that is open, whatever the rounding.
  [[nodiscard]] BREGOT_HOT Scalar pivot(Scalar guess) const {
    return select(guess >= low && guess < high, guess, low);
  }
  /// `before` and `after` are the forecasts on either side of the pivot.
  BREGOT_HOT void narrow(TestOf<Scalar> reached, Scalar before, Scalar after) {
    const auto was_open = open();
    high = select(was_open && reached, before, high);
    low = select(was_open && !reached, after, low);
  }
};

/// The forecast at which the mass from one end reaches a given amount.
template <class Scalar>
struct Cut {
  Scalar value;
  Scalar tied;     ///< The mass of the learners with that forecast.
  Scalar reached;  ///< The same with all beyond them.
};

/// The cuts from below and from above. With `by_count`, every learner with any mass has 1. Each
/// pass halves the range of both, and snaps it to the forecasts, so that an outlier costs one pass
/// however far out it is.
template <class Team, class Scalar, class Real = typename Team::Real>
BREGOT_FN std::array<Cut<Scalar>, 2> find_cuts(Team& team, const Inputs<Team> inputs,
                                               const Extent<Scalar> extent, Scalar mass,
                                               bool by_count) {
  const auto measure = [=](auto at) BREGOT_LAMBDA {
    const auto own = mass_of(inputs, at);
    return by_count ? select(own > 0, PackOf<Scalar>(1), 0) : own;
  };
  // Masses that are meant to add up to it exactly must reach it, in whatever order they are added.
  Scalar wanted = by_count ? mass : mass * (1 - 16 * epsilon<Real>);
  if (!inputs.has_prior) wanted = select(extent.mass < extent.count, wanted, mass);
  Bracket<Scalar> lower{extent.least, extent.most};
  Bracket<Scalar> upper{-extent.most, -extent.least};  // Of the forecasts' negatives.
  while (any(lower.open() || upper.open())) {
    const Scalar low = lower.pivot(lower.middle());
    const Scalar high = upper.pivot(upper.middle());
    const auto sums = team.template reduce<2>([=](auto at) {
      const auto x = flushed_value(inputs, at);
      const auto own = measure(at);
      const auto among = [=](auto test, auto y)
                             BREGOT_LAMBDA { return select(test && own > 0, y, -infinity<Real>); };
      return std::array{select(x <= low, own, 0), select(-x <= high, own, 0), among(x <= low, x),
                        among(x > low, -x),       among(-x <= high, -x),      among(-x > high, x)};
    });
    lower.narrow(sums[0] >= wanted, sums[2], -sums[3]);
    upper.narrow(sums[1] >= wanted, sums[4], -sums[5]);
  }
  const Scalar low = lower.low;
  const Scalar high = larger(-upper.low, low);
  const auto sums = team.template reduce<4>([=](auto at) {
    const auto x = flushed_value(inputs, at);
    const auto own = measure(at);
    return std::array{select(x <= low && x >= low, own, 0), select(x <= low, own, 0),
                      select(x <= high && x >= high, own, 0), select(x >= high, own, 0)};
  });
  return {Cut<Scalar>{low, sums[0], sums[1]}, Cut<Scalar>{high, sums[2], sums[3]}};
}

/// Where `wanted`, the two middle forecasts, or the middle one twice. Every learner with any mass
/// counts once. Each pivot is interpolated between the ranks at the bracket's ends, which takes
/// about half as many passes as halving on a long row.
template <class Team, class Scalar, class Real = typename Team::Real>
BREGOT_FN Bracket<Scalar> find_middle(Team& team, const Inputs<Team> inputs,
                                      const Extent<Scalar> extent, TestOf<Scalar> wanted) {
  constexpr Real least_part = 0.0625;  // So the bracket shrinks fast however the forecasts lie.
  const Scalar half = extent.count / 2;
  Bracket<Scalar> bracket{extent.least, select(wanted, extent.most, extent.least)};
  Scalar upper = -infinity<Real>;  // Set once a pivot has half of the forecasts on each side.
  // How far the counts of forecasts at the two ends are from `half`.
  Scalar lack = half;
  Scalar excess = half;
  for (Scalar guess = extent.guess; any(bracket.open());) {
    const Scalar pivot = bracket.pivot(guess);
    const auto [below, before, minus_after] =
        reduce_inputs<1, false>(team, inputs, [=](auto at, const Inputs<Team>& in) {
          const auto x = if_counted(in, at, flushed_value(in, at), infinity<Real>);
          return std::array{select(x <= pivot, PackOf<Scalar>(1), 0),
                            select(x <= pivot, x, -infinity<Real>),
                            select(x > pivot, -x, -infinity<Real>)};
        });
    const auto reached = below >= half;
    const auto found = bracket.open() && abs(below - half) < 1;
    bracket.narrow(reached, before, -minus_after);
    bracket.low = select(found && reached, before, bracket.low);
    bracket.high = select(found, bracket.low, bracket.high);
    upper = select(found && below <= half, -minus_after, upper);
    lack = select(reached, lack, half - below);
    excess = select(reached, below - half, excess);
    const Scalar part = clamp(lack / (lack + excess), Scalar(least_part), Scalar(1 - least_part));
    guess = bracket.low * (1 - part) + bracket.high * part;
  }
  return {bracket.low, larger(upper, bracket.low)};
}

/// The share of their prior weight that learners keep at the lower cut, between the cuts and at the
/// upper. Those outside keep none.
template <class Scalar>
struct Kept {
  Scalar low = -infinity<RealOf<Scalar>>;
  Scalar high = infinity<RealOf<Scalar>>;
  Scalar at_low = 1;
  Scalar between = 1;
  Scalar at_high = 1;
};

template <class Team, class Scalar>
BREGOT_FN DirectWeights<Scalar> kept_weights(Team& team, const Inputs<Team> inputs,
                                             const Kept<Scalar> kept) {
  return {team.template reduce<1>([=](auto at) {
    const auto x = flushed_value(inputs, at);
    auto share = select(x < kept.high, PackOf<Scalar>(kept.between), kept.at_high);
    share = select(x <= kept.low, kept.at_low, share);
    const auto weight = select(x >= kept.low && x <= kept.high, share * inputs.prior_of(at), 0);
    at.set(inputs.weight, weight);
    return std::array{inputs.awake(at, weight)};
  })[0]};
}

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
