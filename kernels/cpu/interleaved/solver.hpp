// The normaliser and a budget's price, for an interleaved batch. These take the plain steps that
// usually suffice. A lane that needs the safeguards of kernels/simplex/ is left unsolved.
#if defined(BREGOT_CPU_INTERLEAVED_SOLVER_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_INTERLEAVED_SOLVER_HPP
#undef BREGOT_CPU_INTERLEAVED_SOLVER_HPP
#else
#define BREGOT_CPU_INTERLEAVED_SOLVER_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/cpu/interleaved/lanes.hpp"
#include "kernels/cpu/interleaved/team.hpp"
#include "kernels/simplex/generators.hpp"
#include "kernels/simplex/solve.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// The weights are the solver's column `term` times `factor`.
template <class Scalar>
struct LaneRoot {
  Scalar ratio;
  Scalar factor;
  LaneSet solved;
};

/// What the search for a price starts from. `PriceSearch` defines the terms.
template <class Scalar>
struct PriceProblem {
  const Scalar* cost;
  TestOf<Scalar> capped;
  Scalar refund;
  Scalar reach;
  Scalar grain;
};

template <class Scalar>
struct PricedRoot {
  LaneRoot<Scalar> root;
  Scalar change;  ///< Of the price, in the unit of the scores.
  Scalar slack;
};

template <class G, class Real>
struct LaneSolver {
  using Scalar = Lanes<Real>;
  static constexpr int most_passes = 12;

  const InterleavedTeam<Real>& team;
  const G generator;
  const Geometry<Real>& geometry;
  Scalar* term;
  Scalar* speed;  ///< How fast each term moves with its score. For entropy it is `term`.
  Scalar* score;

  /// `below_top(at)` is a score less the largest. A lane that is solved stays as it is, however
  /// long the others take.
  template <class Scores>
  [[nodiscard]] BREGOT_HOT LaneRoot<Scalar> solve(const Scores below_top,
                                                  [[maybe_unused]] Scalar guess,
                                                  LaneSet wanted) const {
    if constexpr (G::closed_form) {
      const auto [mass] = team.template reduce<1>([=, terms = term](auto at) {
        const Scalar power = exp(below_top(at));
        at.set(terms, power);
        return std::array{power};
      });
      return {1 / mass, 1 / mass, wanted};
    } else {
      const Bracket<Real> bracket(geometry);
      Scalar t = clamp(guess, bracket.low, bracket.high);
      for (int pass = 0;; ++pass) {
        const auto sums = team.template reduce<3>([=, *this, slope = generator.slope(t)](auto at) {
          const auto terms = generator.terms(slope, below_top(at));
          at.set(term, terms[0]);
          at.set(speed, terms[1]);
          return terms;
        });
        const Scalar mass = t * geometry.unit * sums[0];
        const auto solved = sums_to_one(mass);
        if ((wanted & ~where(solved)) == 0 || pass == most_passes)
          return {t, 1 / sums[0], wanted & where(solved)};
        const Scalar next = t * generator.unlink(newton_step(generator, mass, sums));
        t = select(solved, t, clamp(next, bracket.low, bracket.high));
      }
    }
  }

  /// The same within the budget, which is met as in `PriceSearch::accepts`.
  template <class Scores>
  [[nodiscard]] BREGOT_HOT PricedRoot<Scalar> solve_within(const PriceProblem<Scalar> budget,
                                                           const Scores unpriced, Scalar guess,
                                                           LaneSet wanted) const {
    Scalar change = 0;
    Scalar behind = -infinity<Real>;
    Scalar ahead = infinity<Real>;
    [[maybe_unused]] Scalar expected_top = 0;
    for (int pass = 0;; ++pass) {
      const Scalar top = team.template reduce<0>([=, scores = score, cost = budget.cost](auto at) {
        const Scalar y = fma(at(cost), -change, unpriced(at));
        at.set(scores, y);
        return std::array{y};
      })[0];
      if constexpr (!G::closed_form) {
        // After a small step, the first order saves the solver a pass.
        const Scalar move = (top - expected_top) / (generator.scale * generator.power(guess));
        if (pass > 0) guess = guess * generator.unlink(select(abs(move) < 0.25F, move, 0));
      }
      LaneRoot<Scalar> root = solve(
          [=, scores = score](auto at) BREGOT_LAMBDA { return at(scores) - top; }, guess, wanted);
      wanted = root.solved;
      const Spending spend = spending(budget.cost, root);
      const Scalar margin = tolerance * (spend.over + spend.under);
      const Scalar left = spend.under - spend.over;
      const auto within = left >= margin / 2;
      const auto tight = left <= 2 * margin + budget.grain;
      const auto accepted = !budget.capped || (within && (tight || change <= -budget.refund));
      if ((wanted & ~where(accepted)) == 0 || pass == most_passes) {
        root.solved &= where(accepted);
        return {root, change, select(budget.capped && !tight, left, 0)};
      }

      behind = select(within, behind, change);
      ahead = select(within, change, ahead);
      const Scalar stride = 4 * larger(larger(budget.reach, spend.unit), abs(change));
      const Scalar proposed = change + spend.step;
      const Scalar next =
          select(proposed > behind && proposed < ahead, proposed, behind / 2 + ahead / 2);
      const Scalar tried = change;
      change = select(accepted, change,
                      larger(clamp(next, change - stride, change + stride), -budget.refund));
      expected_top = top - select(accepted, 0, (change - tried) * spend.drift);
      guess = root.ratio;
    }
  }

 private:
  static constexpr auto tolerance = static_cast<Real>(spend_tolerance<Real>);

  /// As `Spend`.
  struct Spending {
    Scalar over, under, step, unit, drift;
  };

  /// With a Newton step that allows for the move of the normaliser's constant.
  [[nodiscard]] BREGOT_HOT Spending spending(const Scalar* cost,
                                             const LaneRoot<Scalar>& root) const {
    // In two passes, since one would have more sums than there are registers.
    const auto side = [&](Real sign) BREGOT_LAMBDA {
      return team.template reduce<4>(
          [=, terms = term, speeds = G::closed_form ? term : speed](auto at) {
            const Scalar excess = max(at(cost) * sign, 0);
            const Scalar moving = at(speeds) * excess;
            return std::array{G::closed_form ? moving : at(terms) * excess, moving, moving * excess,
                              at(speeds)};
          });
    };
    const auto [over, up, up_squared, mass] = side(1);
    const auto [under, down, down_squared, same_mass] = side(-1);
    const Scalar mean = (up - down) / mass;
    const Scalar falls = up_squared - up * mean;
    const Scalar rises = down_squared + down * mean;
    bool linear = false;  // With a cut-off, the weights are nearer to linear than to exponential.
    if constexpr (!G::closed_form) linear = generator.cuts_off();
    const Scalar step = linear
                            ? (over - under + tolerance * (over + under)) / (falls + rises)
                            : (log(over / under) + 2 * tolerance) / (falls / over + rises / under);
    const Scalar unit = generator.scale * generator.power(root.ratio);
    return {over * root.factor, under * root.factor, step * unit, unit, mean};
  }
};

}  // namespace bregot::detail::BREGOT_TARGET

#endif
