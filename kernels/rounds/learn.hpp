// The second half of a round: the new state, the new weights and the regret account.
//
// `mirror` shares `leader`'s state. The two differ only where ψ cuts a weight off: there `mirror`
// forgives whatever part of H lies beyond the cut-off.
#if defined(BREGOT_ROUNDS_LEARN_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_ROUNDS_LEARN_HPP
#undef BREGOT_ROUNDS_LEARN_HPP
#else
#define BREGOT_ROUNDS_LEARN_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/prelude.hpp"
#include "kernels/rounds/budget.hpp"
#include "kernels/rounds/gap.hpp"
#include "kernels/rounds/observe.hpp"
#include "kernels/rounds/state.hpp"
#include "kernels/simplex/solve.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// (ρ / w)^a from a score, given the top score and the value there. 0 where ψ cuts off.
template <class G, class Scalar, class Real = RealOf<Scalar>>
BREGOT_HOT PackOf<Scalar> base_of(const G& generator, PackOf<Scalar> score, Scalar top,
                                  Scalar top_base) {
  if constexpr (G::custom) return max(score - top, -largest<Real> / 4);  // Its `step` adds s′(t).
  return min(max(fma(score - top, generator.a / generator.scale, top_base), 0), largest<Real>);
}

/// Divides the signal by its usual range: the mean over the last rounds in which it had one, so
/// that an outlier passes.
template <class Team, class Real>
BREGOT_FN void take_out_units(Team& team, const Columns<Team>& columns, RunningTotals& running,
                              Observation<Real>& seen) {
  constexpr Index memory = 64;
  if (seen.range <= larger(seen.rounding, smallest<Real>)) {
    seen.range = 0;
  } else {
    const Index count = running.radius == 0 ? 1 : running.learned() + 1;
    running.radius +=
        (seen.range - running.radius) / static_cast<double>(count < memory ? count : memory);
  }
  const Real factor =
      seen.range == 0 ? 0 : static_cast<Real>(1 / larger<double>(running.radius, smallest<Real>));
  const Real low = seen.low;
  team.each([=](auto at) { at.set(columns.signal, (at(columns.signal) - low) * factor); });
  seen.sleeper_signal = (seen.sleeper_signal - low) * factor;
  seen.range *= factor;
  seen.low = 0;
}

/// Adds the round to L and H, and returns the new min H. Leaves h − min h in `signal`, and the old
/// (ρ / w)^a in `base`.
template <class Team, class G, class Real>
BREGOT_FN Real accumulate(Team& team, const G generator, const Columns<Team>& columns,
                          const RunningTotals& running, const Observation<Real> seen) {
  const Real rate = rate_in_use<Real>(running);
  const auto least = static_cast<Real>(running.least);
  const auto top = static_cast<Real>(running.top);
  const Real top_base = generator.power(static_cast<Real>(running.ratio));
  return -team.template reduce<0>([=](auto at) {
    columns.total.add(at, columns.by_wakefulness(at, at(columns.loss), seen.paid));
    if constexpr (!G::closed_form) {
      at.fetch_ahead();
      at.set(columns.base, base_of(generator, columns.score_of(at, rate, least), top, top_base));
    }
    // Measured from the minimum, one learner's outlier leaves the others' digits alone.
    const auto custom = columns.if_awake(at, at(columns.signal) - seen.low, 0);
    const auto mixed = columns.by_wakefulness(at, custom, seen.sleeper_signal - seen.low);
    const auto signal = columns.if_allowed(at, mixed, seen.range);
    at.set(columns.signal, signal);
    const auto sum = columns.sum.add(at, signal - least);
    return std::array{columns.if_allowed(at, -sum, -infinity<Real>)};
  })[0];
}

/// What the a-priori bound on this round's gap is proportional to, in units of the range squared:
/// for x², Σ w (h − mean)², and otherwise 1.
template <class Team, class Real>
BREGOT_FN Real variation(Team& team, const Geometry<Real>& geometry, const Columns<Team>& columns,
                         Real range) {
  if (geometry.form != Form::linear) return 1;
  const Real inverse = 1 / range;
  const auto weigh = [=](auto at, Pack<Real> x)
                         BREGOT_LAMBDA { return columns.weighted ? x * at(columns.reference) : x; };
  const auto [sum] = team.template reduce<1>(
      [=](auto at) { return std::array{weigh(at, at(columns.signal) * inverse)}; });
  const Real mean = sum * geometry.unit / geometry.total;
  const auto [spread] = team.template reduce<1>([=](auto at) {
    const auto deviation = fma(at(columns.signal), inverse, -mean);
    return std::array{weigh(at, deviation * deviation)};
  });
  return spread * geometry.unit;
}

/// Notes the size of the round's signal, for the a-priori bounds.
template <class Team, class Real>
BREGOT_FN void measure(Team& team, const Geometry<Real>& geometry, const Columns<Team>& columns,
                       RunningTotals& running, Real range) {
  if (range < smallest<Real>) return;
  const auto widest = larger<double>(running.range_max, range);
  const double inverse = quotient(1, widest);
  const double before = running.range_max * inverse;
  const double now = range * inverse;
  if (range > running.range_max) running.variation *= before * before;
  running.variation += now * now * variation(team, geometry, columns, range);
  running.range_max = widest;
  running.range_sum += range;
}

/// The mean of `signal`, weighted by how fast each weight moves with c.
template <class G, class Team, class Real = typename Team::Real>
BREGOT_FN Real sensitive_mean(Team& team, const Columns<Team>& columns, Real top_base) {
  const auto [sum, mass] = team.template reduce<2>([=](auto at) {
    auto speed = at(columns.weight);
    if constexpr (!G::closed_form) {
      speed = select(at(columns.base) > 0, speed * (top_base / at(columns.base)), 0);
    }
    return std::array{speed * at(columns.signal), speed};
  });
  return sum / mass;
}

/// An update at the rate that was played. `running` already has its side of it.
template <class Team>
struct Move {
  using Real = typename Team::Real;

  Real old_ratio;
  Real old_top;
  Real range;  ///< Of `signal`.
  Solution<Team> solution;
};

/// Where a score lies below `cut_off`, sets H to what puts it there. Under a budget, the scores of
/// the solution and those of H differ by `offset`.
template <class Team, class At, class Real>
BREGOT_HOT void forgive(const Columns<Team>& columns, At at, Real cut_off, Real offset, Real rate,
                        Real least) {
  const auto beyond = columns.if_allowed(at, at(columns.score), cut_off) < cut_off;
  columns.sum.replace(at, beyond, least + (columns.prior_score(at) - (cut_off + offset)) / rate);
}

/// Sets the weights, and returns the gap.
template <class Team, class G, class Real>
  requires(!G::custom)
BREGOT_FN double step(Team& team, const G generator, const RoundsJob<Real>& job,
                      const Columns<Team>& columns, const RunningTotals& running,
                      const Move<Team> update) {
  using P = Pack<Real>;
  const Real rate = rate_in_use<Real>(running);
  const auto least = static_cast<Real>(running.least);
  const Real old_ratio = update.old_ratio;
  const Real old_base = generator.power(old_ratio);
  const Solution<Team> solution = update.solution;
  const auto top = static_cast<Real>(running.top);
  const Real top_base = generator.power(solution.root.ratio);

  // A learner's u(ρ / w) moves by shift − speed (signal − centre).
  const Real speed = rate / generator.scale;
  Real centre = least;
  Real shift = old_base * generator.link(solution.root.ratio / old_ratio);
  if constexpr (!G::closed_form) {
    // The ratio's power may overflow, and this far apart nothing cancels.
    if (top_base > 2 * old_base) shift = (top_base - old_base) * generator.inverse_a;
  }
  shift += (update.old_top - top) / generator.scale;
  if (speed * update.range < by_precision<Real>(0x1p-11, 0x1p-26) * old_base) {
    // The solver's rounding would outweigh moves this small. First order is exact enough, unless a
    // learner crosses the cut-off, which shows as a difference beyond that rounding.
    const Real mean = sensitive_mean<G>(team, columns, old_base);
    const Real noise = 32 * epsilon<Real> * (old_base + std::fabs(top) / generator.scale);
    if (generator.a <= 0 || std::fabs(shift + speed * (least - mean)) <= noise) {
      centre = mean;
      shift = 0;
    }
  }

  const bool forgiving = job.mirror && generator.a > 0;
  Real cut_off = 0;
  if constexpr (!G::closed_form) {
    cut_off = solution.row.top - top_base * generator.scale * generator.inverse_a;
  }
  const auto series = gap_series<Real>(generator.a);
  const auto [sum] = team.template reduce<1>([=](auto at) BREGOT_LAMBDA {
    Point<Real> from{at(columns.weight), 1};
    Point<Real> to{weight_at(generator, solution.row, solution.root, at), 1};
    at.set(columns.weight, to.weight);
    if constexpr (!G::closed_form) {
      from.base = at(columns.base);
      to.base = base_of(generator, at(columns.score), solution.row.top, top_base);
      if (forgiving) forgive(columns, at, cut_off, top - solution.row.top, rate, least);
    }
    const P move = fma(centre - at(columns.signal), speed, shift);
    return std::array{gap_term(generator, series, from, to, move)};
  });
  return static_cast<double>(sum) / speed;
}

/// The solution for H as it stands. `change` is that of the budget's price, if there is one.
template <class Team, class G, class Real, class AnyBudgetState>
BREGOT_FN Solution<Team> solve_next(Team& team, const G generator, const RoundsJob<Real>& job,
                                    const Columns<Team>& columns, RunningTotals& running,
                                    [[maybe_unused]] AnyBudgetState& budget_state,
                                    [[maybe_unused]] Real range, [[maybe_unused]] Real& change) {
  if constexpr (is_budget_state<AnyBudgetState>) {
    if (budget_state.capped != 0) {
      return solve_within_budget(team, generator, job, columns, running, budget_state, range,
                                 change);
    }
  }
  return solve_update(team, generator, job.geometry, columns, running);
}

/// The gap while the rate is infinite. It comes from H, so that gaps which count as 0 one by one
/// still count once they add up.
template <class Team, class Real, class AnyBudgetState>
BREGOT_FN Real first_gap(Team& team, const Columns<Team>& columns,
                         [[maybe_unused]] const AnyBudgetState& budget_state, Real least,
                         Real rounding) {
  Real excess = team.template reduce<1>(
      [=](auto at) { return std::array{at(columns.weight) * (at(columns.sum.value) - least)}; })[0];
  if constexpr (is_budget_state<AnyBudgetState>) {
    if (budget_state.capped != 0) {
      rounding += static_cast<Real>(8 * spend_tolerance<Real>) * excess;
      excess -= least_within_budget(team, columns, least);
    }
  }
  return excess > rounding ? excess : 0;
}

/// Moves the weights at the rate that was played, and returns the gap.
template <class Team, class G, class Real, class AnyBudgetState>
BREGOT_FN double advance(Team& team, const G generator, const RoundsJob<Real>& job,
                         const Columns<Team>& columns, RunningTotals& running,
                         AnyBudgetState& budget_state, Real range) {
  double slack = 0;
  if constexpr (is_budget_state<AnyBudgetState>) slack = budget_state.slack;
  Real change = 0;
  Move<Team> update{
      static_cast<Real>(running.ratio), static_cast<Real>(running.top), range,
      solve_next(team, generator, job, columns, running, budget_state, range, change)};
  if constexpr (is_budget_state<AnyBudgetState>) update.range += 2 * std::fabs(change);
  double gap = step(team, generator, job, columns, running, update);
  // The new price is charged on the whole budget, which the weights played may not have used.
  if constexpr (is_budget_state<AnyBudgetState>) gap += change * slack;
  // No gap exceeds the range, which also stands in if λ h overflowed.
  return is_finite(gap) ? clamp<double>(gap, 0, range) : range;
}

/// Always inline: on the CPU, copying its arguments would add a tenth to a short round.
template <class Team, class G, class Real, class AnyBudgetState>
BREGOT_HOT void learn_signal(Team& team, const G generator, const RoundsJob<Real>& job,
                             const Columns<Team>& columns, RunningTotals& running,
                             AnyBudgetState& budget_state, Observation<Real> seen) {
  if (columns.relative) take_out_units(team, columns, running, seen);
  const Real least = accumulate(team, generator, columns, running, seen);
  running.least = least;
  seen.charge(running);
  measure(team, job.geometry, columns, running, seen.range);

  double gap = 0;
  if (running.rate == infinity<double>) {
    gap = first_gap(team, columns, budget_state, least, seen.rounding);
  } else if (!job.signals) {
    gap = advance(team, generator, job, columns, running, budget_state, seen.range);
  }
  running.gap += gap;
  const bool starts = is_budget_state<AnyBudgetState> && job.start;
  if (!job.automatic || job.signals || (gap == 0 && !starts)) return;

  if (!starts) {
    const Real played_rate = rate_in_use<Real>(running);
    running.rate = clamp<double>(running.radius / running.gap, smallest<Real>, largest<Real>);
    if (rate_in_use<Real>(running) == played_rate) return;
  }
  Real change = 0;
  const auto solution =
      solve_next(team, generator, job, columns, running, budget_state, seen.range, change);
  team.each([=](auto at) {
    at.set(columns.weight, weight_at(generator, solution.row, solution.root, at));
  });
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
