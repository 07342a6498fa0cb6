// The update under a hard budget.
//
// Its price is kept inside H, as if each learner had lost μ / λ times its cost. So the learners
// that share the weight stay near the minimum and keep their digits, however far ahead an expensive
// one runs, and the rest of a round needs no change.
#if defined(BREGOT_ROUNDS_BUDGET_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_ROUNDS_BUDGET_HPP
#undef BREGOT_ROUNDS_BUDGET_HPP
#else
#define BREGOT_ROUNDS_BUDGET_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/prelude.hpp"
#include "kernels/rounds/state.hpp"
#include "kernels/simplex/generators.hpp"
#include "kernels/simplex/price.hpp"
#include "kernels/simplex/solve.hpp"

namespace bregot::detail::BREGOT_TARGET {

template <class Team>
struct Priced {
  Solution<Team> solution;
  Spend spend;
};

/// The scores that a search starts from, and the costs that it tilts them by.
template <class Team>
struct Tilt {
  using Real = typename Team::Real;

  Columns<Team> columns;
  Real rate;
  Real least;
  /// Among sleepers, a learner costs its wakefulness times its cost. This is then the price that
  /// the scores hold on the rest.
  Real held = 0;
  bool awake_only = false;

  template <class At>
  [[nodiscard]] BREGOT_HOT Pack<Real> cost(At at) const {
    return awake_only ? at(columns.wake) * at(columns.cost) : at(columns.cost);
  }
  template <class At>
  [[nodiscard]] BREGOT_HOT Pack<Real> score(At at) const {
    const auto finite = max(columns.score_of(at, rate, least), -largest<Real> / 4);
    const auto y = columns.if_allowed(at, finite, -infinity<Real>);
    if (!awake_only) return y;
    return columns.if_awake(at, fma(at(columns.cost) - cost(at), held, y), -infinity<Real>);
  }
};

/// Exponential weights: one pass gives their sum, and a Halley step from the costs' moments.
template <class Team, class Real>
BREGOT_FN Priced<Team> price_row(Team& team, const Entropy<Real> /*generator*/,
                                 const Geometry<Real>& /*geometry*/, const Tilt<Team> tilt,
                                 const Scores<Team> row, Real /*guess*/, double tolerance) {
  const auto sums = team.template reduce<7>([=](auto at) {
    const auto term = row.exponential(at);
    if constexpr (!Team::minds_traffic) at.set(row.spare, term);
    const auto up = max(tilt.cost(at), 0);
    const auto down = up - tilt.cost(at);
    const auto over = term * up;
    const auto under = term * down;
    return std::array{
        term, over, under, over * up, under * down, over * up * up, under * down * down};
  });
  const Real inverse = 1 / sums[0];
  Spend spend{static_cast<double>(sums[1]) * inverse, static_cast<double>(sums[2]) * inverse};
  const Real up = sums[3] / sums[1];
  const Real down = sums[4] / sums[2];
  const Real bend = (sums[5] / sums[1] - up * up) - (sums[6] / sums[2] - down * down);
  const double step = spend.log_excess(tolerance) / (up + down);
  const double brake = 1 - step * bend / (2 * (up + down));
  spend.step = brake > 0.5 ? step / brake : step;
  return {{row, {inverse, inverse}}, spend};
}

/// Any other generator: a solve, and a Newton step that allows for the move of its constant.
template <class Team, class G, class Real>
BREGOT_FN Priced<Team> price_row(Team& team, const G generator, const Geometry<Real>& geometry,
                                 const Tilt<Team> tilt, const Scores<Team> row, Real guess,
                                 double tolerance) {
  const Root<Real> root = solve<false>(team, generator, geometry, row, guess);
  const auto sums = team.template reduce<7>([=](auto at) {
    const auto terms = generator.terms(root.slope, row.below_top(at(row.score)));
    auto weight = row.weigh(terms[0] * root.factor, row.weight(at));
    if (root.other_factor > 0) weight = weight_at(generator, row, root, at);
    const auto speed = row.weigh(terms[1] * root.factor, row.weight(at));
    const auto up = max(tilt.cost(at), 0);
    const auto down = up - tilt.cost(at);
    return std::array{weight * up,     weight * down,      speed, speed * up, speed * down,
                      speed * up * up, speed * down * down};
  });
  Spend spend{sums[0], sums[1], 0, generator.scale * generator.power(root.ratio)};
  const double mean = (static_cast<double>(sums[3]) - sums[4]) / sums[2];
  spend.drift = mean;
  const double falls = sums[5] - sums[3] * mean;
  const double rises = sums[6] + sums[4] * mean;
  // Otherwise all the weight has one cost, and only rounding is left of the slope.
  if (falls + rises > 64 * epsilon<Real> * (sums[5] + sums[6])) {
    const double excess = spend.over - spend.under + tolerance * (spend.over + spend.under);
    // With a cut-off the weights are nearer to linear than to exponential, and a side may be empty.
    spend.step = generator.cuts_off()
                     ? excess / (falls + rises)
                     : spend.log_excess(tolerance) / (falls / spend.over + rises / spend.under);
    spend.step *= spend.unit;
  }
  return {{row, root}, spend};
}

/// Runs the search, and leaves its last scores in `score`. Entropy uses `base` too. Out of line,
/// since three copies would double the build.
template <class Team, class G, class Real>
BREGOT_APART Solution<Team> meet_budget(Team& team, const G generator,
                                        const Geometry<Real>& geometry, const Tilt<Team> tilt,
                                        PriceSearch<Real>& search, Real guess) {
  const Columns<Team>& columns = tilt.columns;
  Scores<Team> row{columns.score, columns.base, columns.reference, columns.weighted, 0};
  Real removed = 0;  // From every score.
  [[maybe_unused]] Spend last;
  for (;;) {
    const bool bans = search.bans();
    const bool refines = search.refines() && !bans;
    const auto change = static_cast<Real>(bans ? 0 : (refines ? search.step() : search.total()));
    const Real last_top = row.top + removed;
    removed = refines ? last_top : 0;
    row.top = team.template reduce<0>([=](auto at) {
      auto y = fma(tilt.cost(at), -change, refines ? at(row.score) - row.top : tilt.score(at));
      if (bans) y = select(tilt.cost(at) > 0, -infinity<Real>, y);
      at.set(row.score, y);
      return std::array{y};
    })[0];
    if constexpr (!G::closed_form) {
      // After a small step, the first order saves the solver a pass.
      const double move = (row.top + removed - last_top + search.step() * last.drift) / last.unit;
      if (search.passes() > 0 && std::fabs(move) < 0.25)
        guess *= generator.unlink(static_cast<Real>(move));
    }
    const Priced<Team> found =
        price_row(team, generator, geometry, tilt, row, guess, search.tolerance());
    if (search.accepts(found.spend)) return found.solution;
    guess = found.solution.root.ratio;
    last = found.spend;
  }
}

/// `solve_update` within the budget. The change of price goes into H and `signal`, and is returned
/// in `change`. `range` is that of the round's signal. A reference to the columns would keep the
/// caller's out of a GPU's registers.
template <class Team, class G, class Real>
BREGOT_APART Solution<Team> solve_within_budget(Team& team, const G generator,
                                                const RoundsJob<Real>& job,
                                                const Columns<Team> columns, RunningTotals& running,
                                                BudgetState& budget_state, Real range,
                                                Real& change) {
  const Real rate = rate_in_use<Real>(running);
  const auto least = static_cast<Real>(running.least);
  const double price = rate * budget_state.price;
  // Each step of `mirror` starts from the last, so it never takes a price back.
  PriceSearch<Real> search(price, job.mirror ? 0 : price, static_cast<double>(rate) * range,
                           spend_tolerance<Real>, budget_state.grain);
  const auto solution = meet_budget(team, generator, job.geometry, Tilt<Team>{columns, rate, least},
                                    search, static_cast<Real>(running.ratio));
  running.ratio = solution.root.ratio;
  running.top = solution.row.top;
  budget_state.slack = search.slack();
  change = 0;
  if (search.total() == 0 || rate == 0) return solution;

  const auto raise = static_cast<Real>(clamp<double>(search.total() / rate, -budget_state.price,
                                                     largest<Real> / 16 - budget_state.price));
  const Real lowest = -team.template reduce<0>([=](auto at) {
    const auto shift = fma(at(columns.cost), raise, -least);
    at.set(columns.signal, at(columns.signal) + shift);
    return std::array{columns.if_allowed(at, -columns.sum.add(at, shift), -infinity<Real>)};
  })[0];
  change = raise;
  budget_state.price = search.at_floor() ? 0 : larger<double>(budget_state.price + raise, 0);
  running.least = lowest;
  running.top = 0;
  if (columns.has_prior) {
    running.top = team.template reduce<0>(
        [=](auto at) { return std::array{columns.score_of(at, rate, lowest)}; })[0];
  }
  return solution;
}

/// The least ⟨ρ, H − least⟩ within the budget. It mixes a learner from each side of it: the pair
/// that is best at the price where the last pair tied.
template <class Team, class Real>
BREGOT_FN Real least_within_budget(Team& team, const Columns<Team>& columns, Real least) {
  constexpr int most_pairs = 64;
  Real price = 0;
  Real best = infinity<Real>;
  for (int pair = 0; pair < most_pairs; ++pair) {
    const auto sides = [=](auto at) BREGOT_LAMBDA {
      const auto gain = fma(at(columns.cost), -price, least - at(columns.sum.value));
      const auto allowed = columns.if_allowed(at, gain, -infinity<Real>);
      const auto dear = at(columns.cost) > 0;
      return std::array{select(dear, -infinity<Real>, allowed),
                        select(dear, allowed, -infinity<Real>)};
    };
    const auto tops = team.template reduce<0>(sides);
    const Real cheap = -tops[0];
    const Real dear = -tops[1];
    if (pair == 0 && cheap <= dear) return cheap;
    const auto [saving, extra] = team.template reduce<0>([=](auto at) {
      const auto gains = sides(at);
      return std::array{select(gains[0] >= tops[0], -at(columns.cost), -infinity<Real>),
                        select(gains[1] >= tops[1], -at(columns.cost), -infinity<Real>)};
    });
    const Real span = saving - extra;
    const Real mixed = cheap + saving / span * (dear - cheap);
    if (mixed < best) best = mixed;
    if (std::fabs(cheap - dear) <= 8 * epsilon<Real> * (std::fabs(cheap) + price * span)) break;
    price += (cheap - dear) / span;
  }
  return best;
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
