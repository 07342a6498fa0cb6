// The rule `auto`. It turns any loss into weighted least squares, runs the candidates on that, and
// weighs them by their forecasts. docs/variational-auto.md has the method.
#if defined(BREGOT_VARIATIONAL_AUTOMATIC_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_VARIATIONAL_AUTOMATIC_HPP
#undef BREGOT_VARIATIONAL_AUTOMATIC_HPP
#else
#define BREGOT_VARIATIONAL_AUTOMATIC_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/simplex/losses.hpp"
#include "kernels/variational/candidates.hpp"
#include "kernels/variational/columns.hpp"
#include "kernels/variational/expectation.hpp"
#include "kernels/variational/imputation.hpp"
#include "kernels/variational/job.hpp"
#include "kernels/variational/ranges.hpp"
#include "kernels/variational/rounds.hpp"
#include "kernels/variational/sparse.hpp"
#include "kernels/variational/triangle.hpp"

namespace bregot::detail::BREGOT_TARGET::vi {

/// Sets zeroed candidates to their priors, with all weight on ridge regression.
template <class Team, class Real>
BREGOT_FN void start_candidates(Team& team, const VariationalJob<Real>& job, Index problem) {
  const Candidates<Real> candidates = job.candidates_of(problem);
  team.indices(candidate_count, [&](Index lane) BREGOT_LAMBDA {
    candidates.scores()[lane] = lane == ridge_lane ? 0 : static_cast<Real>(lowest_score);
    for (Index i = 0; i < candidates.side; ++i) {
      // A feature gets its prior when it first varies.
      candidates.factor()(i, i)[lane] =
          i == 0 ? job.candidate_settings->prior[lane] / 5 : least_deviation<Real>;
      if (job.keeps_residuals()) candidates.residual_factor()(i, i)[lane] = least_deviation<Real>;
    }
  });
  if (team.leads()) job.scalars[problem].totals.least_curvature = 1;
}

template <class Team, class Real>
class AutomaticRounds {
 public:
  BREGOT_HOT AutomaticRounds(Team& team, const VariationalJob<Real>& job, Index problem,
                             const Configuration<Real>& configuration,
                             VariationalState<Real>& state, Columns<Real> columns)
      : team_(team),
        job_(job),
        problem_(problem),
        configuration_(configuration),
        state_(state),
        columns_(columns),
        candidates_(job.candidates_of(problem)),
        work_(job.candidate_work_of(problem)) {}

  BREGOT_FN void run() {
    play_rounds(team_, job_, problem_, state_,
                [this](Index round, Outcome<Real>& outcome)
                    BREGOT_LAMBDA { return play(round, outcome); });
  }

 private:
  using P = Pack<Real>;

  /// In these the ranges, and the noise, are barely known.
  static constexpr Index first_rounds = 8;

  /// The weighted candidates' forecast. For a number, it counts from the target's origin and in
  /// its unit.
  struct Mixture {
    Real mean;
    Real variance;
    Real least_squares;  ///< That candidate's own mean.
    bool starting;       ///< Ridge regression still has weight.
    bool finite;         ///< So is every candidate's.
  };

  /// The loss near the forecast, as a parabola.
  struct Parabola {
    Real slope;  ///< Only for a label, since a number is the lowest point itself.
    Real curvature;
  };

  [[nodiscard]] BREGOT_HOT Index learned() const { return state_.rounds - state_.skipped; }
  [[nodiscard]] BREGOT_HOT Real coordinates() const { return static_cast<Real>(job_.features + 1); }
  [[nodiscard]] BREGOT_HOT const CandidateSettings<Real>& settings() const {
    return *job_.candidate_settings;
  }
  template <class At>
  [[nodiscard]] BREGOT_HOT P weights(At at) const {
    return max(exp(at(candidates_.scores())) - static_cast<Real>(least_likelihood), 0);
  }
  template <class At>
  [[nodiscard]] BREGOT_HOT P forget(At at) const {
    return configuration_.forget > 0 ? P(configuration_.forget) : at(settings().forget.data());
  }
  /// The first value in the lane of least squares, the second in ridge's, the third in the rest.
  template <class At>
  [[nodiscard]] static BREGOT_HOT P by_kind(At at, P least_squares, P ridge, P drifting) {
    return select(at.before(ridge_lane), least_squares,
                  select(at.before(first_drifting_lane), ridge, drifting));
  }

  BREGOT_HOT bool play(Index round, Outcome<Real>& outcome) {
    const auto refuse_row = [&]() BREGOT_LAMBDA {
      return refuse(team_, job_, problem_, state_, round,
                    [&]() BREGOT_LAMBDA { return diagnose_row(job_, round, problem_); });
    };
    team_.sync();  // Everyone is done with the last row.
    Row<const Real> features = job_.values.row(round, problem_);
    if (job_.sparse_entries > 0) {
      const SparseRow<Real> row = sparse_row(job_, round);
      if (!is_sound(team_, row)) return refuse_row();
      features = {columns_.row()};
      spread(team_, row, columns_);
    }
    const ScaledRow row = scale_row(team_, job_, columns_, features);
    if (!row.finite) return refuse_row();
    const Mixture mixture = forecast(row);
    const Real unit = job_.labelled() ? 1 : state_.target.spread;
    const Real width = unit_of_deviations(unit, state_.target.centre);
    outcome = {state_.target.centre + unit * mixture.mean, width * (width * mixture.variance)};
    if (!mixture.finite || !is_finite(outcome.mean + outcome.variance)) return refuse_row();
    if (job_.task != VariationalTask::learn) return true;

    const Target<Real> target = target_of(job_, configuration_, state_, round, problem_);
    RoundStatus status = target.status();
    if (status.cause == Cause::none) {
      outcome.loss = first(LossAt<Real>{job_.loss, 0, target.value}(P(outcome.mean)));
      if (!is_finite(outcome.loss * target.weight) ||
          !is_finite(state_.forecast_loss + outcome.loss)) {
        status = {Cause::step, -1, target.given};
      }
    }
    if (status.cause != Cause::none) {
      return refuse(team_, job_, problem_, state_, round, [=] { return status; });
    }
    count_round(state_, target, outcome.loss);
    if (target.weight > 0) learn(row, mixture, target);
    return true;
  }

  BREGOT_FN Mixture forecast(const ScaledRow row) {
    const Real* const scaled = columns_.scaled();
    // Least squares would take a feature that is missing before it has varied for a constant. So
    // it waits for a few rounds, to see whether the feature is one.
    const Real waits = row.missing_without_range && learned() < 2 * first_rounds ? 0 : 1;
    const bool knows_noise =
        !job_.labelled() && state_.target.spread > 0 && learned() >= first_rounds;
    const auto [total, mean, variance, least_squares, ridge, all] =
        team_.template reduce<6>(candidate_count, [&](auto at) BREGOT_LAMBDA {
          const auto regression = regression_at(at, candidates_.factor());
          const Index last = regression.last();
          regression.set(work_.row(), 0, Real(job_.intercept ? 1 : 0));
          for (Index k = 1; k < last; ++k) {
            regression.set(work_.row(), k, std::isnan(scaled[k - 1]) ? 0 : scaled[k - 1]);
          }
          regression.set(work_.row(), last, Real(0));
          Real* const eliminated = work_.spare_row();
          regression.copy(eliminated, work_.row());
          regression.eliminate(eliminated, 0);
          const P added = row.missing ? impute(regression, work_, scaled) : P(Real(0));
          const P leverage = regression.product(eliminated, eliminated, 0);
          const P own = -regression.get(eliminated, last);
          at.set(work_.means(), own);
          at.set(work_.leverages(), leverage);
          const P trust = row.missing ? Real(1) / (1 + leverage + added) : P(Real(1));
          at.set(work_.trust(), by_kind(at, trust * waits, trust, trust * waits));

          const P noise = knows_noise ? quotient(at(regression.factor(last, last)),
                                                 max(at(candidates_.freedom()) - 2, 1))
                                      : P(Real(1));
          const P weight = weights(at);
          return std::array{weight,
                            weight * own,
                            weight * noise * leverage,
                            by_kind(at, own, Real(0), Real(0)),
                            by_kind(at, Real(0), weight, Real(0)),
                            own + leverage};
        });
    const Real centre = mean / total;
    const Real between = team_.template reduce<1>(candidate_count, [&](auto at) BREGOT_LAMBDA {
      const P distance = at(work_.means()) - centre;
      return std::array{weights(at) * distance * distance};
    })[0];
    return {centre, (variance + between) / total, least_squares, ridge > 0, is_finite(all)};
  }

  BREGOT_FN void learn(const ScaledRow row, Mixture mixture, const Target<Real> target) {
    Real y = target.value;
    const Real unit = job_.labelled() ? 1 : state_.target.spread;
    state_.totals.order.add(y, y - state_.target.centre - unit * mixture.least_squares);
    Real shrink = 1;  // From the target's last unit to its next.
    if (!job_.labelled()) {
      const Range<Real> range = range_after(spread_out(state_.target), P(y), job_.intercept);
      shrink = ratio_of_units(state_.target.spread, first(range.next.spread));
      state_.target = {first(range.next.centre), first(range.next.spread), 1};
      y = state_.target.spread > 0 ? (y - state_.target.centre) / state_.target.spread : 0;
      mixture.mean *= shrink;
      mixture.variance *= shrink * shrink;
      state_.totals.typical_error *= shrink;
    }
    const Parabola parabola = job_.labelled() ? for_label(y, mixture) : for_number(y, mixture);
    const Real information = job_.labelled() ? parabola.curvature : 1;
    score(y, mixture, shrink, information, target.weight);
    discount(shrink, fading(information), target.weight);
    restore_anchors();
    if (row.changes_ranges) widen_ranges();
    add_row(y, mixture, parabola, target.weight);
  }

  /// The absolute loss is Huber's here, by iteratively reweighted least squares.
  BREGOT_HOT Parabola for_number(Real y, const Mixture mixture) {
    state_.expected_loss += expect(team_, job_, y, mixture.mean, mixture.variance, Real(0)).loss;
    const Real error = std::fabs(y - mixture.mean);
    Real& typical = state_.totals.typical_error;
    const Real memory = clamp(static_cast<Real>(learned()), Real(1), Real(32));
    typical = typical > epsilon<Real> * epsilon<Real>
                  ? typical + (std::fmin(error, 5 * typical) - typical) / memory
                  : error;
    const bool far = job_.loss == LossKind::absolute && 2 * error > typical;
    return {0, far ? typical / (2 * error) : 1};
  }

  /// The expected loss's. Under a very wide law a row would teach nothing, and the hinge needs some
  /// width to have a curvature.
  BREGOT_HOT Parabola for_label(Real y, const Mixture mixture) {
    const Real variance =
        std::fmin(mixture.variance, Real(4)) + (job_.loss == LossKind::hinge ? Real(0.1) : 0);
    const Expectation<Real> expected =
        expect(team_, job_, y, mixture.mean, larger(variance, epsilon<Real>), Real(0));
    state_.expected_loss += expected.loss;
    const Real least = larger(std::fabs(expected.slope) / 1024, least_deviation<Real>);
    return {expected.slope, larger(expected.curvature, least)};
  }

  /// Charges each candidate its loss, and a handicap that leans towards least squares.
  BREGOT_HOT void score(Real y, const Mixture mixture, Real shrink, Real information, Real weight) {
    // A number is judged by Student's law with 4 degrees of freedom. All share its scale, so that
    // noise which changes is no reason to forget. Nor are errors that rounding can explain.
    const Real typical = state_.totals.typical_error;
    const Real error = y - mixture.mean;
    const Real width =
        Real(6.28) * typical * typical + error * error + by_precision<Real>(0x1p-22, 0x1p-52);
    // Ridge regression hands over after a few rows for each coefficient, unless it does far better
    // or least squares still extrapolates.
    const Real of_ridge = 8 * information / coordinates();
    // The others pay what fitting the coefficients costs, so that a false alarm does not last.
    const Real of_drifting =
        configuration_.forget > 0 || state_.totals.order.sorted()
            ? infinity<Real>
            : coordinates() / (2 * (static_cast<Real>(learned()) + coordinates())) +
                  (mixture.starting ? of_ridge : 0);
    const Real best = team_.template reduce<0>(candidate_count, [&](auto at) BREGOT_LAMBDA {
      const P own = at(work_.means()) * shrink;
      const P loss = job_.labelled()
                         ? LossAt<Real>{job_.loss, 0, y}(own)
                         : Real(2.5) * log(min(1 + (own - y) * (own - y) / width, largest<Real>));
      const P extrapolates = mixture.starting
                                 ? log(max(at(work_.leverages()) * (information * weight), 1))
                                 : P(Real(0));
      const P next =
          at(candidates_.scores()) - loss - by_kind(at, extrapolates, of_ridge, of_drifting);
      at.set(candidates_.scores(), next);
      return std::array{next};
    })[0];
    team_.each(candidate_count, [&](auto at) BREGOT_LAMBDA {
      at.set(candidates_.scores(),
             max(at(candidates_.scores()) - best, static_cast<Real>(lowest_score)));
    });
  }

  /// A label's parabola is only as good as the forecast that it was taken at. Where the forecasts
  /// grow surer, the mean curvature falls and the earlier ones were too timid. Returns that fall.
  BREGOT_HOT Real fading(Real information) {
    CandidateTotals<Real>& totals = state_.totals;
    totals.information += information;
    if (!job_.labelled()) return 1;
    const Real peak = job_.loss == LossKind::hinge ? Real(0.4) : Real(0.25);
    const Real imagined = 4 * coordinates();  // Rows at the peak, against chance in the first few.
    const Real mean = (static_cast<Real>(totals.information) / peak + imagined) /
                      (static_cast<Real>(learned() + 1) + imagined);
    const Real before = totals.least_curvature;
    totals.least_curvature = clamp(mean, Real(1) / 32, before);
    return totals.least_curvature / before;
  }

  /// Moves to the target's next unit, and forgets.
  BREGOT_HOT void discount(Real shrink, Real fall, Real weight) {
    // The powers are from simulations. Ridge regression is meant to stay timid.
    const Real square = fall * fall;
    const Real sixth = square * square * square;
    team_.each(candidate_count, [&](auto at) BREGOT_LAMBDA {
      const P kept = (1 - forget(at)) * by_kind(at, sixth, square, sixth);
      const auto regression = regression_at(at, candidates_.factor());
      if (shrink < 1) regression.rescale(regression.last(), shrink);
      regression.discount(kept);
      if (job_.keeps_residuals()) {
        regression_at(at, candidates_.residual_factor()).discount(kept * (shrink * shrink));
      }
      const P level = at(regression.factor(0, 0));
      at.set(regression.factor(0, 0), level / fma(level, at(settings().level_variance.data()), 1));
      // A row in a direction that is new to least squares leaves no residual.
      const P free =
          quotient(1, fma(at(work_.leverages()) * weight, by_precision<Real>(0x1p-8, 0x1p-20), 1));
      at.set(candidates_.freedom(), fma(at(candidates_.freedom()), kept, free * at(work_.trust())));
    });
  }

  /// Keeps forgetting, and rounding, from blowing up the directions that get no data. It takes
  /// O(d³), once in 4 d rounds.
  BREGOT_HOT void restore_anchors() {
    Index period = 4 * (job_.features + 1);
    if (configuration_.forget * static_cast<Real>(period) > 1) {
      period = static_cast<Index>(1 / configuration_.forget);
    }
    if ((learned() + 1) % period != 0) return;
    team_.each(candidate_count, [&](auto at) BREGOT_LAMBDA {
      const P lost = fma(forget(at), at(settings().anchor.data()), rounding_anchor<Real>);
      const auto regression = regression_at(at, candidates_.factor());
      for (Index k = 1; k < regression.last(); ++k) {
        regression.add_prior(work_.spare_row(), k, lost * static_cast<Real>(period), false);
      }
    });
  }

  /// Moves to the features' next units, and tops their priors up to what those units call for.
  BREGOT_HOT void widen_ranges() {
    team_.each(candidate_count, [&](auto at) BREGOT_LAMBDA {
      const auto regression = regression_at(at, candidates_.factor());
      const P prior = at(settings().prior.data());
      for (Index k = 0; k < job_.features; ++k) {
        const Real ratio =
            ratio_of_units(columns_.moments().spread[k], columns_.next_moments().spread[k]);
        if (ratio == 1) continue;
        regression.rescale(k + 1, ratio);
        regression.add_prior(work_.spare_row(), k + 1, prior * (1 - ratio * ratio), true);
        if (job_.keeps_residuals()) {
          const auto residuals = regression_at(at, candidates_.residual_factor());
          residuals.rescale(k + 1, ratio);
          residuals.discount(Real(1));  // For its floor.
        }
        const bool above = columns_.row()[k] > columns_.next_moments().centre[k];
        regression.set(work_.row(), k + 1, Real(above ? 1 : -1));
      }
      regression.copy(work_.spare_row(), work_.row());
      regression.eliminate(work_.spare_row(), 0);
      at.set(work_.leverages(), regression.product(work_.spare_row(), work_.spare_row(), 0));
    });
    adopt_ranges(team_, columns_);
  }

  BREGOT_HOT void add_row(Real y, const Mixture mixture, const Parabola parabola, Real weight) {
    // The range of a few values can be far too small, and the slopes across it far too steep.
    const Real early = std::fmin(static_cast<Real>(learned() + 1) / first_rounds, Real(1));
    const Real cautious = job_.labelled() ? 1 : early * early * early;
    const Real longest_step =
        (job_.loss == LossKind::hinge ? Real(1.5) : 4) + larger(-y * mixture.mean, Real(0));
    team_.each(candidate_count, [&](auto at) BREGOT_LAMBDA {
      P curvature = parabola.curvature;
      P aim = y;
      if (job_.labelled()) {
        // A flat parabola would throw a candidate that knows little of this row far past its label.
        const P known = Real(1) / max(at(work_.leverages()) * weight, least_deviation<Real>);
        curvature = max(curvature, std::fabs(parabola.slope) / longest_step - known);
        aim = mixture.mean - parabola.slope / curvature;
      }
      const P share =
          curvature * weight * at(work_.trust()) * by_kind(at, Real(1), cautious, Real(1));
      const auto regression = regression_at(at, candidates_.factor());
      regression.copy(work_.spare_row(), work_.row());
      regression.set(work_.spare_row(), regression.last(), aim);
      const P residual = regression.add(work_.spare_row(), 0, share);
      if (job_.keeps_residuals()) {
        regression_at(at, candidates_.residual_factor()).add(work_.row(), 0, share * residual);
      }
    });
  }

  Team& team_;
  const VariationalJob<Real>& job_;
  Index problem_;
  const Configuration<Real>& configuration_;
  VariationalState<Real>& state_;
  Columns<Real> columns_;
  Candidates<Real> candidates_;
  CandidateWork<Real> work_;
};

}  // namespace bregot::detail::BREGOT_TARGET::vi

#endif
