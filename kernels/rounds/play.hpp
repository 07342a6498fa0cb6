// The first half of a round: the weights played among the awake learners, and their mixture.
#if defined(BREGOT_ROUNDS_PLAY_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_ROUNDS_PLAY_HPP
#undef BREGOT_ROUNDS_PLAY_HPP
#else
#define BREGOT_ROUNDS_PLAY_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/prelude.hpp"
#include "kernels/common/search.hpp"
#include "kernels/rounds/budget.hpp"
#include "kernels/rounds/state.hpp"
#include "kernels/simplex/price.hpp"
#include "kernels/simplex/solve.hpp"

namespace bregot::detail::BREGOT_TARGET {

template <class Real>
struct Play {
  RoundStatus status{};
  bool idle = false;          ///< No learner that may have weight is awake.
  bool partly_awake = false;  ///< Some learner is less than fully awake.
  Real awake = 0;             ///< Σ a
  Real mixture = 0;           ///< ⟨played, values⟩
  Real uniform = 0;           ///< The same with equal weights.
  Index draw = -1;

  [[nodiscard]] BREGOT_HOT bool valid() const { return status.cause == Cause::none && !idle; }
};

/// The share of the top learner's (ρ / w)^a within which a learner may be on ψ's cut-off. `mirror`
/// leaves learners exactly there, and renormalising would hand the round to their rounding errors.
template <class Real, class G>
BREGOT_HOT Real cut_off_noise(const G& generator, const RunningTotals& running) {
  if constexpr (!G::closed_form) {
    if (generator.cuts_off()) {
      const auto scores = static_cast<Real>(std::fabs(running.top) +
                                            rate_in_use<Real>(running) * std::fabs(running.least));
      return generator.noise(static_cast<Real>(running.ratio), scores);
    }
  }
  return 0;
}

/// Fills `played` with wakefulness times the solution's weights, and returns its sum.
template <class Team, class G, class Real = typename Team::Real>
BREGOT_FN Real weigh_awake(Team& team, const G generator, const Columns<Team>& columns,
                           const Solution<Team> solution) {
  return team.template reduce<1>([=](auto at) BREGOT_LAMBDA {
    const auto weight = at(columns.wake) * weight_at(generator, solution.row, solution.root, at);
    at.set(columns.played, weight);
    return std::array{weight};
  })[0];
}

/// The least of a column over the awake learners that may have weight; infinite if there is none.
template <class Team, class Real = typename Team::Real>
BREGOT_FN Real least_awake(Team& team, const Columns<Team>& columns, typename Team::Column column) {
  return -team.template reduce<0>([=](auto at) {
    const auto allowed = columns.if_allowed(at, -at(column), -infinity<Real>);
    return std::array{columns.if_awake(at, allowed, -infinity<Real>)};
  })[0];
}

/// For when the awake learners' weights are too small to renormalise: fills `played` with a ρ from
/// their scores, up to a factor, and returns its sum.
template <class Team, class G, class Real>
BREGOT_FN Real reweigh_awake(Team& team, const G generator, const RoundsJob<Real>& job,
                             const Columns<Team>& columns, const RunningTotals& running) {
  const Real least = least_awake(team, columns, columns.sum.value);
  if (least == infinity<Real>) return 0;
  const Real rate = job.signals ? 0 : rate_in_use<Real>(running);
  const auto row = fill_scores<true>(team, columns, rate, least);

  // Weights that only underflowed keep their ratios. If all are cut off, solve over the awake.
  Root<Real> root{1, 1};
  bool needs_solving = true;
  if constexpr (!G::closed_form && !G::custom) {
    const Real top_base = generator.power(static_cast<Real>(running.ratio));
    const Real lag = static_cast<Real>(running.top) - row.top +
                     rate * (least - static_cast<Real>(running.least));
    const Real base = top_base - generator.a / generator.scale * lag;
    needs_solving = !(base > cut_off_noise<Real>(generator, running) * top_base);
    root.slope = generator.slope_at(base);
  }
  if (needs_solving) root = solve<false>(team, generator, job.geometry, row, Real(1));
  return weigh_awake(team, generator, columns, {row, root});
}

/// The same under a budget, which renormalising could break: solves the update over the awake.
template <class Team, class G, class Real>
BREGOT_FN Real afford_awake(Team& team, const G generator, const RoundsJob<Real>& job,
                            const Columns<Team>& columns, const RunningTotals& running,
                            const BudgetState& budget_state) {
  const Real rate = job.signals ? 0 : rate_in_use<Real>(running);
  const auto price = clamp<double>(rate * budget_state.price, 0, largest<Real> / 8);
  const double refund = job.mirror ? 0 : price;
  const Tilt<Team> tilt{columns, rate, least_awake(team, columns, columns.sum.value),
                        static_cast<Real>(refund), true};
  PriceSearch<Real> search(price, refund, price, spend_tolerance<Real>, budget_state.grain);
  return weigh_awake(
      team, generator, columns,
      meet_budget(team, generator, job.geometry, tilt, search, static_cast<Real>(running.ratio)));
}

template <class P>
BREGOT_HOT auto is_wakefulness(P x) {
  return x >= 0 && x <= 1;
}

/// Fills `played` with a ρ, renormalised.
template <class Team, class G, class Real, class AnyBudgetState>
BREGOT_FN Play<Real> play_among_awake(Team& team, const G generator, const RoundsJob<Real>& job,
                                      const Columns<Team>& columns, const RunningTotals& running,
                                      [[maybe_unused]] const AnyBudgetState& budget_state) {
  const auto is_bad = [=](auto at) { return !is_wakefulness(at(columns.wake)); };
  const Real noise = cut_off_noise<Real>(generator, running) * static_cast<Real>(running.ratio) *
                     job.geometry.unit;
  const auto [mass, awake, bad, sleep, margin] = team.template reduce<2>([=](auto at) {
    const auto wake = at(columns.wake);
    const auto weight = at(columns.weight);
    const auto floor = columns.weighted ? noise * at(columns.reference) : Pack<Real>(noise);
    at.set(columns.played, wake * weight);
    return std::array{wake * weight, wake, select(is_bad(at), Pack<Real>(1), 0), 1 - wake,
                      select(wake > 0, weight - floor, 0)};
  });
  if (bad > 0) return {.status = find_invalid(team, Cause::wakefulness, columns.wake, is_bad)};

  bool faint = mass < smallest<Real> / epsilon<Real> || margin <= 0;
  Real sum = mass;
  if constexpr (is_budget_state<AnyBudgetState>) {
    if (budget_state.capped != 0) {
      faint = false;
      if (sleep > 0) {
        const Real cheapest = least_awake(team, columns, columns.cost);
        if (cheapest == infinity<Real>) return {.idle = true};
        if (cheapest > 0) return {.status = {Cause::unaffordable, -1, budget_state.budget}};
        sum = afford_awake(team, generator, job, columns, running, budget_state);
      }
    }
  }
  if (faint) sum = reweigh_awake(team, generator, job, columns, running);
  if (sum == 0) return {.idle = true};
  team.each([=](auto at) { at.set(columns.played, at(columns.played) / sum); });
  return {.partly_awake = sleep > 0, .awake = awake};
}

/// Mixes the awake learners' values, and finds any that is not finite.
template <class Team, class Real>
BREGOT_FN void mix(Team& team, const Columns<Team>& columns, Play<Real>& play) {
  const Real even = 1 / larger(play.awake, smallest<Real>);
  const auto value = [=](auto at) { return columns.if_awake(at, at(columns.value), 0); };
  const auto [mixture, uniform] = team.template reduce<2>([=](auto at) {
    const auto share = columns.sleepers ? at(columns.wake) * even : Pack<Real>(even);
    return std::array{columns.played_weight(at) * value(at), share * value(at)};
  });
  play.mixture = mixture;
  play.uniform = uniform;
  if (is_finite(mixture) && is_finite(uniform)) return;

  // Means of finite values overflow only by rounding, at the very end of the range.
  play.status = find_invalid(team, Cause::value, columns.value,
                             [=](auto at) { return !(abs(value(at)) < largest<Real>); });
  if (is_finite(play.status.value)) play.status.cause = Cause::overflow;
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
