// One problem's state in the hands of a team, and the weights that follow from it.
#if defined(BREGOT_ROUNDS_STATE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_ROUNDS_STATE_HPP
#undef BREGOT_ROUNDS_STATE_HPP
#else
#define BREGOT_ROUNDS_STATE_HPP
#endif

#include "kernels/common/prelude.hpp"
#include "kernels/common/scalars.hpp"
#include "kernels/simplex/solve.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// A running sum for each learner.
template <class Team>
struct Accumulator {
  using Real = typename Team::Real;
  using P = PackOf<ScalarOf<Team>>;
  static constexpr bool compensated = RoundsJob<Real>::compensated;

  typename Team::Column value;
  typename Team::Column error;

  /// Returns the new sum. Kahan's summation in float.
  template <class At>
  BREGOT_HOT P add(At at, P term) const {  // NOLINT(modernize-use-nodiscard)
    const P before = at(value);
    if constexpr (compensated) term = term + at(error);
    const P after = before + term;
    if constexpr (compensated) at.set(error, term - (after - before));
    at.set(value, after);
    return after;
  }

  template <class At, class Mask>
  BREGOT_HOT void replace(At at, Mask where, P sum) const {
    at.set(value, select(where, sum, at(value)));
    if constexpr (compensated) at.set(error, select(where, 0, at(error)));
  }
};

/// Handles to a problem's columns. Passes copy it, so that the compiler keeps it in registers.
template <class Team>
struct Columns {
  using Real = typename Team::Real;
  using Column = typename Team::Column;
  using P = Pack<Real>;

  Column weight;
  Accumulator<Team> sum;    ///< H
  Accumulator<Team> total;  ///< L
  Column prior;
  Column reference;
  Column cost;
  Accumulator<Team> mean;

  // These last one round. Those on one line share a slot, and each outlives the one before.
  Column value, loss, base;
  Column played, score;
  Column signal;
  Column wake;

  bool has_prior;
  bool weighted;
  bool sleepers;
  bool allow_missing;  ///< Only where there are values.
  bool corrected;
  bool relative;
  bool costed;
  bool averaged;

  template <class At>
  [[nodiscard]] BREGOT_HOT P played_weight(At at) const {
    return sleepers ? at(played) : at(weight);
  }
  /// `x` for the learners that are awake at all, else `otherwise`.
  template <class At>
  [[nodiscard]] BREGOT_HOT P if_awake(At at, P x, P otherwise) const {
    return sleepers ? select(at(wake) > 0, x, otherwise) : x;
  }
  /// `x` for the learners that the prior lets have weight, else `otherwise`.
  template <class At>
  [[nodiscard]] BREGOT_HOT P if_allowed(At at, P x, P otherwise) const {
    return has_prior ? select(at(prior) > -infinity<Real>, x, otherwise) : x;
  }
  /// `x` as far as the learner is awake, and `otherwise` for the rest.
  template <class At>
  [[nodiscard]] BREGOT_HOT P by_wakefulness(At at, P x, Real otherwise) const {
    return sleepers ? fma(at(wake), x, (1 - at(wake)) * otherwise) : x;
  }
  template <class At>
  [[nodiscard]] BREGOT_HOT P prior_score(At at) const {
    return has_prior ? at(prior) : P(0);
  }
  /// y = s′(π / w) − λ H, up to a constant.
  template <class At>
  [[nodiscard]] BREGOT_HOT P score_of(At at, Real rate, Real least) const {
    return if_allowed(at, fma(least - at(sum.value), rate, prior_score(at)), -infinity<Real>);
  }
};

/// Stands in for the `BudgetState` in kernels without the extras, which then compile none of their
/// code.
struct NoBudgetState {};
template <class T>
inline constexpr bool is_budget_state = std::is_same_v<T, BudgetState>;

/// Reduces `pass(at, columns)`. On a team whose loops suffer from branches, the pass is compiled a
/// second time for the usual case, with everyone awake, no prior and no correction.
template <int Sums, class Team, class Pass>
BREGOT_HOT auto reduce_columns(Team& team, const Columns<Team>& columns, const Pass pass) {
  if constexpr (Team::minds_branches) {
    if (!columns.sleepers && !columns.has_prior && !columns.corrected) {
      return team.template reduce<Sums>([=](auto at) {
        Columns<Team> usual = columns;
        usual.sleepers = usual.has_prior = usual.corrected = false;
        return pass(at, usual);
      });
    }
  }
  return team.template reduce<Sums>([=](auto at) { return pass(at, columns); });
}

/// Calls `visit(column, table, slot)` for each array of the state that is in use.
template <class Team, class Real, class Visit>
BREGOT_HOT void for_state(Columns<Team>& columns, const RoundsJob<Real>& job, Visit visit) {
  using Job = RoundsJob<Real>;
  visit(columns.weight, job.weights, Job::weight_slot);
  visit(columns.sum.value, job.sums, Job::sum_slot);
  visit(columns.total.value, job.totals, Job::total_slot);
  if constexpr (Job::compensated) {
    visit(columns.sum.error, job.sum_errors, Job::sum_error_slot);
    visit(columns.total.error, job.total_errors, Job::total_error_slot);
  }
  if (!columns.averaged) return;
  visit(columns.mean.value, job.means, Job::mean_slot);
  if constexpr (Job::compensated) visit(columns.mean.error, job.mean_errors, Job::mean_error_slot);
}

template <bool Plain, bool Extended, class Team, class Real>
BREGOT_FN Columns<Team> load_state(Team& team, const RoundsJob<Real>& job, Index problem) {
  using Job = RoundsJob<Real>;
  Columns<Team> columns{};
  columns.has_prior = !Plain && job.prior;
  columns.weighted = !Plain && job.geometry.reference;
  columns.sleepers = !Plain && job.awake;
  columns.allow_missing = !Plain && job.allow_missing && job.values;
  columns.corrected = !Plain && job.corrected;
  columns.relative = !Plain && job.relative;
  columns.costed = Extended && job.costs;
  columns.averaged = Extended && job.means;
  if (columns.costed) columns.cost = team.load(job.costs.row(0, problem), Job::cost_slot);
  columns.prior = team.scratch(Job::prior_slot);
  columns.reference = team.scratch(Job::reference_slot);
  if (columns.has_prior) columns.prior = team.load(job.prior.row(0, problem), Job::prior_slot);
  if (columns.weighted) {
    columns.reference = team.load(job.geometry.reference.row(0, problem), Job::reference_slot);
  }
  for_state(columns, job, [&](auto& column, const Table<Real>& table, int slot) BREGOT_LAMBDA {
    column = team.load(Row<const Real>{table.row(0, problem).data}, slot);
  });
  return columns;
}

template <class Team, class Real>
BREGOT_FN void store_state(Team& team, const RoundsJob<Real>& job, Index problem,
                           Columns<Team> columns) {
  for_state(columns, job, [&](auto& column, const Table<Real>& table, int /*slot*/) BREGOT_LAMBDA {
    team.store(column, Row<Real>{table.row(0, problem).data});
  });
}

/// The rate behind the current weights. While it is infinite the prior is played, as at rate 0.
template <class Real>
BREGOT_HOT Real rate_in_use(const RunningTotals& running) {
  return running.rate == infinity<double> ? 0 : static_cast<Real>(running.rate);
}

template <class Team>
struct Solution {
  Scores<Team> row;
  Root<typename Team::Real> root;
};

/// Fills `score` for argmin λ⟨ρ, H⟩ + B(ρ, π), over all learners or the awake ones. `least` is
/// their min H.
template <bool AwakeOnly, class Team, class Real>
BREGOT_FN Scores<Team> fill_scores(Team& team, const Columns<Team>& columns, Real rate,
                                   Real least) {
  const auto fill = [=](auto at) BREGOT_LAMBDA {
    auto y = columns.score_of(at, rate, least);
    if constexpr (AwakeOnly) y = columns.if_awake(at, y, -infinity<Real>);
    at.set(columns.score, y);
    return std::array{y};
  };
  Real top = 0;  // Without a prior, that of the least H.
  if (columns.has_prior) {
    top = team.template reduce<0>(fill)[0];
  } else {
    team.each(fill);
  }
  return {columns.score, columns.score, columns.reference, columns.weighted, top};
}

/// Solves for the state in `running`, starting from its last root, and notes the new one there.
template <class Team, class G, class Real>
BREGOT_FN Solution<Team> solve_update(Team& team, const G generator, const Geometry<Real>& geometry,
                                      const Columns<Team>& columns, RunningTotals& running) {
  const auto row = fill_scores<false>(team, columns, rate_in_use<Real>(running),
                                      static_cast<Real>(running.least));
  const auto root = solve<false>(team, generator, geometry, row, static_cast<Real>(running.ratio));
  running.top = row.top;
  running.ratio = root.ratio;
  return {row, root};
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
