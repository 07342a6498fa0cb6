// A linear model's round: score the row, judge the score, and only then change the state.
#if defined(BREGOT_VARIATIONAL_LINEAR_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_VARIATIONAL_LINEAR_HPP
#undef BREGOT_VARIATIONAL_LINEAR_HPP
#else
#define BREGOT_VARIATIONAL_LINEAR_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/search.hpp"
#include "kernels/simplex/losses.hpp"
#include "kernels/variational/columns.hpp"
#include "kernels/variational/covariance.hpp"
#include "kernels/variational/expectation.hpp"
#include "kernels/variational/job.hpp"
#include "kernels/variational/moments.hpp"
#include "kernels/variational/score.hpp"
#include "kernels/variational/sparse.hpp"
#include "kernels/variational/updates.hpp"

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

/// A target as the loss takes it: for labels, ±1.
template <class Real>
struct Label {
  Real value;
  Cause status;
};

template <class Real>
BREGOT_HOT Label<Real> label_of(const VariationalJob<Real>& job,
                                const Configuration<Real>& configuration,
                                const VariationalState<Real>& state, Real y) {
  if (!is_finite(y)) return {y, Cause::target};
  if (!job.labelled()) return {y, Cause::none};
  const bool allowed = configuration.one_against_all || y == 1 || (y == 0 && !state.saw_minus) ||
                       (y == -1 && !state.saw_zero);
  return {y == configuration.positive ? Real(1) : Real(-1), allowed ? Cause::none : Cause::label};
}

/// The share of its step that the mean takes.
template <class Real>
BREGOT_HOT Real damping_of(const Configuration<Real>& configuration, const Score<Real>& score,
                           Real rate, Real curvature, bool in_full) {
  if (configuration.damping == 0) return 1;
  const Real reach = rate * metric_of(configuration, score.norm, score.variance);
  if (!in_full) return 1 / (1 + configuration.damping * reach);
  // The new covariance already allows for the loss's own curvature.
  return (1 + curvature * reach) / (1 + larger(configuration.damping, curvature) * reach);
}

/// What a round predicted, in the target's units.
template <class Real>
struct Outcome {
  Real mean = not_a_number<Real>;
  Real variance = not_a_number<Real>;
  Real loss = not_a_number<Real>;
};

template <class Team, class Real>
class LinearRounds {
 public:
  BREGOT_HOT LinearRounds(Team& team, const VariationalJob<Real>& job, Index problem,
                          const Configuration<Real>& configuration, VariationalState<Real>& state,
                          Columns<Real> columns)
      : team_(team),
        job_(job),
        problem_(problem),
        configuration_(configuration),
        state_(state),
        columns_(columns) {}

  BREGOT_HOT void run() {
    for (Index round = 0; round < job_.rounds; ++round) {
      if (round + 1 < job_.rounds && job_.values) {
        team_.expect(job_.values.row(round + 1, problem_), job_.features);
      }
      Outcome<Real> outcome;
      const bool good = play(round, outcome);
      if (job_.task == VariationalTask::learn) {
        ++state_.rounds;
        state_.skipped += good ? 0 : 1;
      }
      if (!team_.leads()) continue;
      if (!good) outcome = {};
      if (job_.means) job_.means.at(round, problem_) = outcome.mean;
      if (job_.variances) job_.variances.at(round, problem_) = outcome.variance;
      if (job_.losses) job_.losses.at(round, problem_) = outcome.loss;
    }
  }

 private:
  using P = Pack<Real>;

  [[nodiscard]] BREGOT_HOT Root<Real> root() const {
    return {job_.root_of(problem_), job_.coordinates(), job_.pitch};
  }

  /// Notes bad data, and returns false for its caller to pass on.
  template <class Diagnose>
  BREGOT_HOT bool refuse(Index round, Diagnose diagnose) {
    const Index ahead = job_.task == VariationalTask::learn ? 0 : job_.first_round + round;
    note(team_, job_.status_arrays, problem_, state_.rounds + ahead, diagnose);
    return false;
  }

  BREGOT_HOT bool play(Index round, Outcome<Real>& outcome) {
    const auto diagnose = [&]() BREGOT_LAMBDA { return diagnose_row(job_, round, problem_); };
    const Real y = job_.targets ? job_.targets.at(round, problem_) : 0;
    Row<const Real> features = job_.values.row(round, problem_);
    Index count = job_.features;
    if (job_.sparse_entries > 0) {
      const SparseRow<Real> row = sparse_row(job_, round);
      if (!is_sound(team_, row)) return refuse(round, diagnose);
      if (job_.gathers) {
        features = row.values;
        count = row.size;
        columns_.size = whole_packs<Real>(count + (job_.intercept ? 1 : 0));
        gather(team_, job_, configuration_.update, row, job_.state_of(problem_), columns_);
      } else {
        features = {columns_.row()};
        spread(team_, row, columns_);
      }
    }
    Score<Real> score = score_row(team_, job_, configuration_, columns_, features, count);
    if (job_.roots != nullptr) score.variance = whiten(team_, root(), columns_);

    outcome = {score.mean, score.variance};
    if (job_.scales_target()) {
      const Real unit = first(unit_of(spread_out(state_.target), job_.intercept));
      const Real width = unit_of_deviations(unit, state_.target.centre);
      outcome = {(job_.intercept ? state_.target.centre : 0) + score.mean,
                 width * (width * score.variance)};
    }
    if (!score.finite() || !is_finite(outcome.mean + outcome.variance))
      return refuse(round, diagnose);
    if (job_.task != VariationalTask::learn) return true;

    const Cause status = learn(y, score, count, outcome);
    if (status != Cause::none) return refuse(round, [=] { return RoundStatus{status, -1, y}; });
    if (job_.gathers) {
      scatter(team_, job_, configuration_.update, sparse_row(job_, round), job_.state_of(problem_),
              columns_);
    }
    return true;
  }

  BREGOT_HOT Cause learn(Real given, Score<Real> score, Index count, Outcome<Real>& outcome) {
    auto [y, status] = label_of(job_, configuration_, state_, given);
    if (status != Cause::none) return status;
    outcome.loss = first(LossAt<Real>{job_.loss, 0, y}(P(outcome.mean)));
    Moments<Real> target = state_.target;
    Real unit = 1;
    if (job_.scales_target()) {
      const auto [next, value] = standardise(spread_out(target), P(y), P(y) <= y, job_.intercept);
      // Until the target has varied, its centre is all that the intercept knows.
      const bool carried = configuration_.carries() && job_.intercept && target.spread > 0;
      const Real moved = carried ? target.centre - first(next.centre) : 0;
      target = {first(next.centre), first(next.spread), first(next.count)};
      y = first(value);
      unit = larger(first(unit_of(next, job_.intercept)), smallest<Real>);
      score.mean = (score.mean + moved) / unit;
      score.shift += moved;
    }
    const Expectation<Real> expected =
        expect(team_, job_, y, score.mean, score.variance, outcome.loss);
    const double forecast_loss = state_.forecast_loss + outcome.loss;
    const double expected_loss = state_.expected_loss + expected.loss;

    const Real rate = rate_after(configuration_, state_.rounds - state_.skipped);
    const bool in_full = job_.roots != nullptr;
    const Real slope = unit * rate * expected.slope *
                       damping_of(configuration_, score, rate, expected.curvature, in_full);
    const Real curvature = rate * expected.curvature;
    // A convex loss never takes σ above the prior's, so this bounds every coordinate's step.
    const Real step = larger(Real(1), configuration_.prior_scale * configuration_.prior_scale) *
                      (std::fabs(slope) * (1 + score.norm) + curvature * score.norm);
    if (!is_finite(forecast_loss + expected_loss) || !(step < widest_step<Real>))
      return Cause::step;

    state_.forecast_loss = forecast_loss;
    state_.expected_loss = expected_loss;
    state_.rate = rate;
    state_.target = target;
    state_.saw_zero |= given == 0;
    state_.saw_minus |= given == -1;
    if (job_.keeps_moments())
      adopt_moments(team_, job_, configuration_, columns_, count, score.shift);
    if (in_full) {
      if (job_.standardize) carry_root(team_, root(), columns_, job_.centres_features());
      move_in_full(team_, configuration_, root(), columns_, score.variance, slope, curvature);
    } else {
      const Real* const x = columns_.row();
      move(team_, configuration_, columns_, Gradient<Real>{x, x, x, slope, curvature}, unit);
    }
    return Cause::none;
  }

  Team& team_;
  const VariationalJob<Real>& job_;
  Index problem_;
  const Configuration<Real>& configuration_;
  VariationalState<Real>& state_;
  Columns<Real> columns_;
};

}  // namespace bregot::detail::BREGOT_TARGET::vi

#endif
