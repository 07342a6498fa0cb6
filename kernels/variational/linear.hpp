// A linear model's round under a named rule: score the row, judge the score, and only then change
// the state.
#if defined(BREGOT_VARIATIONAL_LINEAR_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_VARIATIONAL_LINEAR_HPP
#undef BREGOT_VARIATIONAL_LINEAR_HPP
#else
#define BREGOT_VARIATIONAL_LINEAR_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/simplex/losses.hpp"
#include "kernels/variational/columns.hpp"
#include "kernels/variational/covariance.hpp"
#include "kernels/variational/expectation.hpp"
#include "kernels/variational/job.hpp"
#include "kernels/variational/moments.hpp"
#include "kernels/variational/rounds.hpp"
#include "kernels/variational/score.hpp"
#include "kernels/variational/sparse.hpp"
#include "kernels/variational/updates.hpp"

namespace bregot::detail::BREGOT_TARGET::vi {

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
    play_rounds(team_, job_, problem_, state_,
                [this](Index round, Outcome<Real>& outcome)
                    BREGOT_LAMBDA { return play(round, outcome); });
  }

 private:
  using P = Pack<Real>;

  [[nodiscard]] BREGOT_HOT Root<Real> root() const {
    return {job_.root_of(problem_), job_.coordinates(), job_.pitch};
  }

  template <class Diagnose>
  BREGOT_HOT bool refuse(Index round, Diagnose diagnose) {
    return vi::refuse(team_, job_, problem_, state_, round, diagnose);
  }

  BREGOT_HOT bool play(Index round, Outcome<Real>& outcome) {
    const auto diagnose = [&]() BREGOT_LAMBDA { return diagnose_row(job_, round, problem_); };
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
    const bool extrapolates =
        configuration_.stands_in && job_.standardize && job_.task == VariationalTask::predict;
    Score<Real> score = extrapolates
                            ? score_by_coefficients(team_, job_, columns_, features, count)
                            : score_row(team_, job_, configuration_, columns_, features, count);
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

    Target<Real> target = target_of(job_, configuration_, state_, round, problem_);
    if (target.cause == Cause::none) target.cause = learn(target, score, count, outcome);
    if (target.cause != Cause::none) return refuse(round, [=] { return target.status(); });
    if (job_.gathers) {
      scatter(team_, job_, configuration_.update, sparse_row(job_, round), job_.state_of(problem_),
              columns_);
    }
    return true;
  }

  BREGOT_HOT Cause learn(const Target<Real> given, Score<Real> score, Index count,
                         Outcome<Real>& outcome) {
    Real y = given.value;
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
    const Real weighted = rate * given.weight;
    const bool in_full = job_.roots != nullptr;
    const Real slope = unit * weighted * expected.slope *
                       damping_of(configuration_, score, weighted, expected.curvature, in_full);
    const Real curvature = weighted * expected.curvature;
    // A convex loss never takes σ above the prior's, so this bounds every coordinate's step.
    const Real step = larger(Real(1), configuration_.prior_scale * configuration_.prior_scale) *
                      (std::fabs(slope) * (1 + score.norm) + curvature * score.norm);
    if (!is_finite(forecast_loss + expected_loss) || !(step < widest_step<Real>))
      return Cause::step;

    count_round(state_, given, outcome.loss);
    state_.expected_loss = expected_loss;
    state_.rate = rate;
    state_.target = target;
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
