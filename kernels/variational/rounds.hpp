// What the rounds of a linear model have in common, whatever its rule.
#if defined(BREGOT_VARIATIONAL_ROUNDS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_VARIATIONAL_ROUNDS_HPP
#undef BREGOT_VARIATIONAL_ROUNDS_HPP
#else
#define BREGOT_VARIATIONAL_ROUNDS_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/search.hpp"
#include "kernels/variational/columns.hpp"
#include "kernels/variational/job.hpp"
#include "kernels/variational/sparse.hpp"

namespace bregot::detail::BREGOT_TARGET::vi {

/// Why a row could not be scored.
template <class Real>
BREGOT_APART RoundStatus diagnose_row(const VariationalJob<Real>& job, Index round, Index problem) {
  if (job.sparse_entries > 0) {
    const SparseRow<Real> row = sparse_row(job, round);
    if (!row.readable) return {Cause::sparse_row, -1, static_cast<double>(row.size)};
    for (Index k = 0; k < row.size; ++k) {
      if (row.misplaced(k)) return {Cause::sparse_index, -1, static_cast<double>(row.index(k))};
      if (!is_finite(row.value(k))) return {Cause::feature, row.index(k), row.value(k)};
    }
    return {Cause::step};
  }
  const Row<const Real> row = job.values.row(round, problem);
  for (Index k = 0; k < job.features; ++k) {
    const Real x = row.data[k * row.stride];
    if (!is_finite(x) && !(job.allow_missing && std::isnan(x))) return {Cause::feature, k, x};
  }
  return {Cause::step};
}

template <class Real>
struct Target {
  Real given;
  Real value;  ///< As the loss takes it: for labels, ±1.
  Real weight;
  Cause cause;

  [[nodiscard]] BREGOT_HOT RoundStatus status() const {
    return {cause, -1, cause == Cause::weight ? weight : given};
  }
};

template <class Real>
BREGOT_HOT Target<Real> target_of(const VariationalJob<Real>& job,
                                  const Configuration<Real>& configuration,
                                  const VariationalState<Real>& state, Index round, Index problem) {
  const Real y = job.targets.at(round, problem);
  const Real weight = job.weights ? job.weights.at(round, problem) : 1;
  if (!is_finite(y)) return {y, y, weight, Cause::target};
  if (weight < 0 || !is_finite(weight)) return {y, y, weight, Cause::weight};
  if (!job.labelled()) return {y, y, weight, Cause::none};
  const bool allowed = configuration.one_against_all || y == 1 || (y == 0 && !state.saw_minus) ||
                       (y == -1 && !state.saw_zero);
  return {y, y == configuration.positive ? Real(1) : Real(-1), weight,
          allowed ? Cause::none : Cause::label};
}

/// Records a round that is known to be good.
template <class Real>
BREGOT_HOT void count_round(VariationalState<Real>& state, const Target<Real>& target, Real loss) {
  state.forecast_loss += loss;
  state.saw_zero |= target.given == 0;
  state.saw_minus |= target.given == -1;
}

/// What a round predicted, in the target's units.
template <class Real>
struct Outcome {
  Real mean = not_a_number<Real>;
  Real variance = not_a_number<Real>;
  Real loss = not_a_number<Real>;
};

/// Notes bad data, and returns false for its caller to pass on.
template <class Team, class Real, class Diagnose>
BREGOT_HOT bool refuse(Team& team, const VariationalJob<Real>& job, Index problem,
                       const VariationalState<Real>& state, Index round, Diagnose diagnose) {
  const Index ahead = job.task == VariationalTask::learn ? 0 : job.first_round + round;
  note(team, job.status_arrays, problem, state.rounds + ahead, diagnose);
  return false;
}

/// `play(round, outcome)` returns whether the round was good.
template <class Team, class Real, class Play>
BREGOT_HOT void play_rounds(Team& team, const VariationalJob<Real>& job, Index problem,
                            VariationalState<Real>& state, Play play) {
  for (Index round = 0; round < job.rounds; ++round) {
    if (round + 1 < job.rounds && job.values) {
      team.expect(job.values.row(round + 1, problem), job.features);
    }
    Outcome<Real> outcome;
    const bool good = play(round, outcome);
    if (job.task == VariationalTask::learn) {
      ++state.rounds;
      state.skipped += good ? 0 : 1;
    }
    if (!team.leads()) continue;
    if (!good) outcome = {};
    if (job.means) job.means.at(round, problem) = outcome.mean;
    if (job.variances) job.variances.at(round, problem) = outcome.variance;
    if (job.losses) job.losses.at(round, problem) = outcome.loss;
  }
}

}  // namespace bregot::detail::BREGOT_TARGET::vi

#endif
