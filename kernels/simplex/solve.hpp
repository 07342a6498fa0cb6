// The normaliser's root: the top ratio t at which a row's weights sum to 1.
#if defined(BREGOT_SIMPLEX_SOLVE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_SIMPLEX_SOLVE_HPP
#undef BREGOT_SIMPLEX_SOLVE_HPP
#else
#define BREGOT_SIMPLEX_SOLVE_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/prelude.hpp"
#include "kernels/common/scalars.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// A row of scores, ready to be solved.
template <class Team>
struct Scores {
  using Real = typename Team::Real;

  typename Team::Column score;
  typename Team::Column spare;  ///< Entropy may keep its exponentials here. May be `score`.
  typename Team::Column reference;
  bool weighted;  ///< Whether `reference` is in use.
  Real top;       ///< The largest score that may have weight; finite.

  template <class At>
  [[nodiscard]] BREGOT_HOT auto weight(At at) const {
    return weighted ? at(reference) : decltype(at(reference))(1);
  }
  /// Only a learner whose w is 0 can lie above the top, and it must not reach the pole.
  template <class P>
  [[nodiscard]] BREGOT_HOT P below_top(P y) const {
    return weighted ? min(y - top, 0) : y - top;
  }
  template <class P>
  [[nodiscard]] BREGOT_HOT P weigh(P value, P w) const {
    return weighted ? value * w : value;
  }
  template <class At>
  [[nodiscard]] BREGOT_HOT auto exponential(At at) const {
    return weigh(exp(below_top(at(score))), weight(at));
  }
};

/// The weights, as a blend of those at one or two values of t.
template <class Real>
struct Root {
  Real ratio;  ///< t
  Real factor;
  Real slope = 0;
  Real other_factor = 0;  ///< 0 unless the sum jumps past 1 between neighbouring values of t.
  Real other_slope = 0;
};

template <class Team, class G, class At, class Real = typename Team::Real>
BREGOT_HOT auto weight_at(const G& generator, const Scores<Team>& row, const Root<Real>& root,
                          At at) {
  if constexpr (G::closed_form) {
    return (Team::minds_traffic ? row.exponential(at) : at(row.spare)) * root.factor;
  } else {
    const auto z = row.below_top(at(row.score));
    auto ratio = generator.terms(root.slope, z)[0] * root.factor;
    if (root.other_factor > 0) {
      ratio = fma(generator.terms(root.other_slope, z)[0], root.other_factor, ratio);
    }
    return row.weigh(ratio, row.weight(at));
  }
}

/// An interval of t that holds the root. A mass of 0 marks an end that was never tried.
template <class Real>
struct Bracket {
  Real low;
  Real high;
  Real low_mass = 0;
  Real high_mass = 0;

  BREGOT_HOT explicit Bracket(const Geometry<Real>& geometry)
      : low(quotient(1, geometry.total)), high(quotient(1, geometry.least)) {}

  BREGOT_HOT void add(Real t, Real mass) {
    if (mass < 1) {
      low = t;
      low_mass = larger(mass, smallest<Real>);
    } else {
      high = t;
      high_mass = mass;
    }
  }

  [[nodiscard]] BREGOT_HOT bool collapsed() const { return high - low <= 4 * epsilon<Real> * low; }

  /// Geometric, since t may span many orders of magnitude.
  [[nodiscard]] BREGOT_HOT Real inner(Real fraction) const {
    return low + low * std::expm1(fraction * std::log1p((high - low) / low));
  }

  /// The answer once collapsed. Rescaling one end would spread a jump over all the weights, so the
  /// ends are blended. An untried end is the root, and then the other needs next to no rescaling.
  template <class G>
  [[nodiscard]] BREGOT_HOT Root<Real> root(const G& generator, Real unit) const {
    if (low_mass == 0) return {high, unit * high / high_mass, generator.slope(high)};
    if (high_mass == 0) return {low, unit * low / low_mass, generator.slope(low)};
    const Real share = (1 - low_mass) / (high_mass - low_mass);
    return {high, unit * high * share, generator.slope(high), unit * low * (1 - share),
            generator.slope(low)};
  }
};

template <class Scalar>
BREGOT_HOT TestOf<Scalar> sums_to_one(Scalar mass) {
  return abs(mass - 1) <= 8 * epsilon<RealOf<Scalar>>;
}

/// For a > 0, drops the scores that have no weight at any t up to `high`.
template <class List, class G, class Real>
BREGOT_FN void prune(List& list, const G& generator, Real top, Real high) {
  if (generator.a > 0) list.keep_from(top - Real(1.001) / generator.slope(high));
}

/// The step in u(t) / θ that solves u(mass) = 0. That function of c is linear when the scores are
/// equal and convex or concave for q ≤ 2, so it needs far fewer steps than the mass itself.
template <class G, class Scalar, std::size_t Orders>
BREGOT_HOT Scalar newton_step(const G& generator, Scalar mass,
                              const std::array<Scalar, Orders>& sums) {
  const Scalar step = quotient(generator.link(quotient(1, mass)) * sums[0], sums[1]);
  // The second derivative is unbounded at the cut-off.
  if (Orders < 3 || generator.a > 0.5F) return step;
  const Scalar spread = quotient(sums.back(), sums[1]) - quotient(sums[1], sums[0]);
  const Scalar bend = 1 + step * (1 - generator.a) / 2 * spread;
  return select(bend > 0.5F, quotient(step, bend), step);  // Halley
}

/// Whether a Halley step is so small that what it leaves, its cube, is below rounding. That takes
/// three derivatives, which a cut-off allows only for a ≤ 1/3. There the step counts beside the
/// base of an even weight, which is `excess` times lighter than the top one.
template <class G, class Real>
BREGOT_HOT bool is_last_step(const G& generator, Real step, Real excess) {
  constexpr Real small = by_precision<Real>(3e-3, 4e-6);
  if (G::custom || 3 * generator.a > 1 || !(std::fabs(step) < small)) return false;
  return generator.a < 0 || std::fabs(step) * generator.power(excess) < small;
}

/// Newton or Halley steps from `guess`, with bisection whenever they stall or leave the bracket.
template <class Team, class G, class Real = typename Team::Real>
BREGOT_FN Root<Real> solve_by_steps(Team& team, const G generator, const Geometry<Real>& geometry,
                                    const Scores<Team> row, Real guess) {
  constexpr int patience = 40;  // Passes after which only bisection is used, so the loop ends.
  Bracket<Real> bracket(geometry);
  auto list = team.active_set(row.score, row.reference, row.weighted);
  Real t = clamp(guess, bracket.low, bracket.high);
  Real best = infinity<Real>;
  bool worth_pruning = 16 * t > bracket.high;  // A light top weight means that few are cut off.
  Real pruned_at = 0;
  for (int pass = 0, stalls = 0;; ++pass) {
    if (worth_pruning) {
      prune(list, generator, row.top, bracket.high);
      pruned_at = bracket.high;
    }
    const Real slope = generator.slope(t);
    const auto sums =
        list.template sum<G::orders>(unrolled<!G::custom>([=]<class P>(P y, P w) BREGOT_LAMBDA {
          const auto terms = generator.terms(slope, row.below_top(y));
          std::array<P, G::orders> weighed;
          BREGOT_UNROLL
          for (int k = 0; k < G::orders; ++k) weighed[k] = row.weigh(terms[k], w);
          return weighed;
        }));
    const Real mass = t * geometry.unit * sums[0];
    bool solved = sums_to_one(mass);
    if constexpr (G::custom) solved = std::fabs(mass - 1) <= generator.noise(t, 0);
    if (solved) return {t, 1 / sums[0], slope};
    worth_pruning = pruned_at > 0 ? mass > 1 && 2 * t < pruned_at : mass > 2;
    bracket.add(t, mass);
    if (bracket.collapsed()) return bracket.root(generator, geometry.unit);

    const Real step = newton_step(generator, mass, sums);
    Real next = t * generator.unlink(step);
    if (is_last_step(generator, step, t * geometry.total)) {
      next = clamp(next, bracket.low, bracket.high);
      return {next, next * geometry.unit, generator.slope(next)};
    }
    // Always move, so that a root reached from one side is crossed and the bracket closes.
    const Real nudge = 2 * epsilon<Real> * t;
    if (!(std::fabs(next - t) > nudge)) next = mass < 1 ? t + nudge : t - nudge;

    const Real residual = std::fabs(mass - 1);
    stalls = residual < Real(0.6) * best ? 0 : stalls + 1;
    best = residual < best ? residual : best;
    const bool outside = (next <= bracket.low && bracket.low_mass > 0) ||
                         (next >= bracket.high && bracket.high_mass > 0);
    if (outside || stalls > 2 || pass >= patience) {
      next = bracket.inner(Real(0.5));
      stalls = 1;
    }
    t = clamp(next, bracket.low, bracket.high);
  }
}

/// Parallel bisection: each pass tries seven values of t and keeps an eighth of the bracket.
template <class Team, class G, class Real = typename Team::Real>
BREGOT_FN Root<Real> solve_by_bisection(Team& team, const G generator,
                                        const Geometry<Real>& geometry, const Scores<Team> row) {
  constexpr int trials = widest_reduction;
  Bracket<Real> bracket(geometry);
  auto list = team.active_set(row.score, row.reference, row.weighted);
  Real pruned_at = infinity<Real>;
  do {
    if (2 * bracket.high < pruned_at) {
      prune(list, generator, row.top, bracket.high);
      pruned_at = bracket.high;
    }
    std::array<Real, trials> points{};
    std::array<Real, trials> slopes{};
    BREGOT_UNROLL
    for (int k = 0; k < trials; ++k) {
      points[k] = bracket.inner(static_cast<Real>(k + 1) / (trials + 1));
      slopes[k] = generator.slope(points[k]);
    }
    const auto sums = list.template sum<trials>([=](Pack<Real> y, Pack<Real> w) {
      std::array<Pack<Real>, trials> terms;
      BREGOT_UNROLL
      for (int k = 0; k < trials; ++k) {
        terms[k] = row.weigh(generator.terms(slopes[k], row.below_top(y))[0], w);
      }
      return terms;
    });
    BREGOT_UNROLL
    for (int k = 0; k < trials; ++k) {
      const Real mass = points[k] * geometry.unit * sums[k];
      if (sums_to_one(mass)) return {points[k], 1 / sums[k], slopes[k]};
      if (points[k] <= bracket.high) bracket.add(points[k], mass);
    }
  } while (!bracket.collapsed());
  return bracket.root(generator, geometry.unit);
}

/// The root for any generator. `guess` is a value of t, and need not be a good one.
template <bool Bisect, class Team, class G, class Real = typename Team::Real>
BREGOT_FN Root<Real> solve(Team& team, const G generator, const Geometry<Real>& geometry,
                           const Scores<Team> row, [[maybe_unused]] Real guess) {
  if constexpr (G::closed_form) {
    const auto [sum] = team.template reduce<1>(unrolled([=](auto at) {
      at.fetch_ahead();
      const auto term = row.exponential(at);
      if constexpr (!Team::minds_traffic) at.set(row.spare, term);
      return std::array{term};
    }));
    return {1 / sum, 1 / sum};
  } else if constexpr (Bisect) {
    return solve_by_bisection(team, generator, geometry, row);
  } else {
    return solve_by_steps(team, generator, geometry, row, guess);
  }
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
