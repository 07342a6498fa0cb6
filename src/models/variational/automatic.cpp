#include "src/models/variational/automatic.hpp"

#include <numeric>
#include <optional>

namespace bregot::detail {
namespace {

using Doubles = std::vector<double>;

double dot(const Doubles& one, const Doubles& other) {
  return std::inner_product(one.begin(), one.end(), other.begin(), 0.0);
}

/// One candidate's Uᵀ D U. Its vectors leave out the target's column.
class DenseFactor {
 public:
  template <class Real>
  DenseFactor(Triangle<const Real> triangle, Index lane)
      : side_(triangle.side), entries_(side_ * side_) {
    for (Index i = 0; i < side_; ++i) {
      for (Index j = i; j < side_; ++j) entries_[i * side_ + j] = triangle(i, j)[lane];
    }
  }

  [[nodiscard]] double residual_squares() const { return entries_.back(); }

  /// U⁻ᵀ x, and then minus the forecast for x.
  [[nodiscard]] Doubles eliminated(Doubles x) const {
    x.push_back(0);
    for (Index i = 0; i + 1 < side_; ++i) {
      for (Index j = i + 1; j < side_ && x[i] != 0; ++j) x[j] -= x[i] * entry(i, j);
    }
    return x;
  }

  /// Divides by √D, so that dot products are covariances in units of the noise.
  [[nodiscard]] Doubles whitened(Doubles x) const {
    x.resize(side_ - 1);
    for (Index i = 0; i + 1 < side_; ++i) x[i] /= std::sqrt(entry(i, i));
    return x;
  }

  /// The inverse times the vector that was whitened.
  [[nodiscard]] Doubles solved(const Doubles& white) const {
    Doubles x = whitened(white);
    for (Index i = side_ - 2; i >= 0; --i) {
      for (Index j = i + 1; j + 1 < side_; ++j) x[i] -= entry(i, j) * x[j];
    }
    return x;
  }

  /// xᵀ Uᵀ D U x.
  [[nodiscard]] double quadratic_form(const Doubles& x) const {
    double sum = 0;
    for (Index i = 0; i + 1 < side_; ++i) {
      double along = x[i];
      for (Index j = i + 1; j + 1 < side_; ++j) along += entry(i, j) * x[j];
      sum += entry(i, i) * along * along;
    }
    return sum;
  }

 private:
  [[nodiscard]] double entry(Index i, Index j) const { return entries_[i * side_ + j]; }

  Index side_;
  Doubles entries_;
};

/// A coefficient or the intercept: `unit` times the forecast for this scaled row.
struct Parameter {
  Doubles row;
  long double unit = 1;
};

template <class Real>
std::vector<Parameter> parameters_of(const VariationalJob<Real>& job, const Snapshot<Real>& state) {
  using Job = VariationalJob<Real>;
  std::vector<Parameter> parameters(job.features + 1, {Doubles(job.features + 1)});
  parameters.back().row.front() = 1;
  for (Index k = 0; k < job.features; ++k) {
    const long double origin = state.columns[Job::centre_slot * job.pitch + k];
    const long double range = state.columns[Job::spread_slot * job.pitch + k];
    if (range == 0) continue;  // A feature that has not varied plays no part in the score.
    parameters[k].row[k + 1] = 1;
    parameters[k].unit = 1 / range;
    parameters.back().row[k + 1] = static_cast<double>(-origin / range);
  }
  parameters.resize(job.coordinates());
  return parameters;
}

/// One candidate's estimate of each parameter.
struct Estimate {
  Doubles mean;
  std::vector<Doubles> root;  ///< The covariance has the dot products of these rows.
};

template <class Real>
Estimate estimate_of(const VariationalJob<Real>& job, const Snapshot<Real>& state,
                     const std::vector<Parameter>& parameters, Index lane) {
  const Candidates<const Real> candidates{state.candidates.data(), job.features + 2};
  const CandidateSettings<Real> settings = candidate_settings_for(job);
  const DenseFactor factor(candidates.factor(), lane);
  std::optional<DenseFactor> residuals;
  // A moving level takes up a part of the residuals, which the sandwich estimator does not allow.
  if (job.keeps_residuals() && settings.level_variance.at(lane) == 0) {
    residuals.emplace(candidates.residual_factor(), lane);
  }
  // Less 2 for the variance of Student's law, since the noise is only estimated.
  const double freedom = std::max<double>(candidates.freedom()[lane] - 2, 1);
  const double noise =
      job.labelled() || state.scalars.target.spread == 0 ? 1 : factor.residual_squares() / freedom;
  // The sandwich's correction for few rows, as in HC3.
  const double few_rows = 1 + 2 * static_cast<double>(job.coordinates() + 1) / freedom;
  // The memory that forecasts best lags behind a drift by about as much as it errs by chance.
  const double lag = settings.forget.at(lane) > 0 ? 2 : 1;
  Estimate estimate;
  for (const Parameter& parameter : parameters) {
    const Doubles eliminated = factor.eliminated(parameter.row);
    estimate.mean.push_back(-eliminated.back());
    Doubles& root = estimate.root.emplace_back(factor.whitened(eliminated));
    const double leverage = dot(root, root);
    if (leverage == 0) continue;
    // The sandwich estimator allows for unequal noise, but alone it is too narrow on few rows.
    const double sandwich = residuals ? residuals->quadratic_form(factor.solved(root)) : 0;
    const double scale = std::sqrt(lag * std::max(noise, few_rows * sandwich / leverage));
    for (double& entry : root) entry *= scale;
  }
  return estimate;
}

/// One pass over labels that are nearly separable finds the direction long before the size. This
/// measures by how much the size lags.
template <class Real>
double lag_of_size(const VariationalJob<Real>& job, const CandidateTotals<Real>& totals) {
  if (!job.labelled() || totals.information == 0) return 0;
  return (1 - totals.least_curvature) * static_cast<double>(job.coordinates()) / totals.information;
}

/// Where a plane all but separates the labels, the data set no bound on the coefficients' size.
/// Calibrated forecasts lose at least 4 log 2 times their curvature, and those lose less. The other
/// constants are from simulations.
template <class Real>
bool labels_bound_the_size(const VariationalJob<Real>& job, const VariationalState<Real>& scalars) {
  const double of_learning = 3 * static_cast<double>(job.coordinates());
  return !scalars.totals.order.sorted() &&
         (lag_of_size(job, scalars.totals) < 0.05 ||
          scalars.forecast_loss - of_learning > 2.5 * scalars.totals.information);
}

/// In float, what keeps rounding at bay can rival the data on nearly collinear features.
template <class Real>
bool data_outweigh_anchors(const VariationalJob<Real>& job, const Snapshot<Real>& state,
                           const std::vector<Parameter>& parameters) {
  if (std::is_same_v<Real, double> || state.scalars.totals.information == 0) return true;
  const double added = candidate_settings_for(job).prior[least_squares_lane] +
                       rounding_anchor<Real> * static_cast<double>(state.scalars.rounds);
  const Candidates<const Real> candidates{state.candidates.data(), job.features + 2};
  const DenseFactor factor(candidates.factor(), least_squares_lane);
  return std::all_of(parameters.begin(), parameters.begin() + job.features, [&](const auto& slope) {
    const Doubles root = factor.whitened(factor.eliminated(slope.row));
    return added * dot(root, root) < 1.0 / 32;
  });
}

}  // namespace

bool affords_candidates(Index features, Index batch) {
  constexpr Index most_features = 512;
  constexpr Index most_numbers = Index{1} << 27;  // In the batch's factors: 1 GiB of doubles.
  return features <= most_features &&
         batch * Triangle<double>::size(std::max<Index>(features, 0) + 2) <= most_numbers;
}

template <class Real>
CandidateSettings<Real> candidate_settings_for(const VariationalJob<Real>& job) {
  // As weak as rounding in collinear columns allows. Labels that a plane separates need more.
  const Real flat = job.labelled() ? Real(0x1p-16) : by_precision<Real>(0x1p-16, 0x1p-40);
  const Real ridge = 0.5;
  const Real anchor = 0x1p-13;
  const auto memory = [&](Index rows) { return 1 / static_cast<Real>(rows * (job.features + 1)); };
  return {.prior = {flat, ridge, flat, flat, flat, flat, flat, flat},
          .anchor = {anchor, ridge, anchor, anchor, anchor, anchor, anchor, anchor},
          .forget = {0, 0, 0, 0, memory(4), memory(16), memory(64), memory(512)},
          .level_variance = {0, 0, 0x1p-3, 0x1p-8, 0, 0, 0, 0}};
}

template <class Real>
Gaussian gaussian_of_candidates(const VariationalJob<Real>& job, const Snapshot<Real>& state,
                                bool with_covariance) {
  const std::vector<Parameter> parameters = parameters_of(job, state);
  const std::size_t size = parameters.size();
  const Candidates<const Real> candidates{state.candidates.data(), job.features + 2};
  Doubles weights(candidates.scores(), candidates.scores() + candidate_count);
  for (double& weight : weights) weight = std::max(std::exp(weight) - least_likelihood, 0.0);
  const double total = std::reduce(weights.begin(), weights.end());

  Doubles mean(size);
  std::vector<std::pair<double, Estimate>> parts;
  for (Index lane = 0; lane < candidate_count; ++lane) {
    if (weights[lane] == 0) continue;
    auto& [weight, estimate] =
        parts.emplace_back(weights[lane] / total, estimate_of(job, state, parameters, lane));
    for (std::size_t k = 0; k < size; ++k) mean[k] += weight * estimate.mean[k];
    // The prior of ridge regression need not hold, so its error is judged by least squares.
    if (lane == ridge_lane) estimate = estimate_of(job, state, parameters, least_squares_lane);
  }

  const long double unit = job.labelled() ? 1 : state.scalars.target.spread;
  const auto width = unit_of_deviations<long double>(unit, state.scalars.target.centre);
  const double lag = lag_of_size(job, state.scalars.totals);
  const double of_size = std::min(16 * lag * lag, 1.0);  // Its relative error, from simulations.
  const auto covariance = [&](std::size_t i, std::size_t j) {
    double sum = of_size * mean[i] * of_size * mean[j];
    for (const auto& [weight, part] : parts) {
      sum += weight * (dot(part.root[i], part.root[j]) +
                       (part.mean[i] - mean[i]) * (part.mean[j] - mean[j]));
    }
    return width * parameters[i].unit * width * parameters[j].unit * sum;
  };
  Gaussian gaussian{
      .has_intervals =
          (job.loss == LossKind::square ||
           (job.loss == LossKind::logistic && labels_bound_the_size(job, state.scalars))) &&
          data_outweigh_anchors(job, state, parameters),
      .drifts = 2 * std::reduce(weights.begin() + first_drifting_lane, weights.end()) > total};
  for (Index k = 0; k < job.features; ++k) {
    gaussian.mean.push_back(narrowed(unit * parameters[k].unit * mean[k]));
    gaussian.stddev.push_back(narrowed(std::sqrt(covariance(k, k))));
  }
  if (job.intercept) {
    gaussian.intercept = narrowed(state.scalars.target.centre + unit * mean.back());
    gaussian.intercept_stddev = narrowed(std::sqrt(covariance(size - 1, size - 1)));
  }
  for (std::size_t k = 0; k < size * size && with_covariance; ++k) {
    gaussian.covariance.push_back(static_cast<double>(covariance(k / size, k % size)));
  }
  return gaussian;
}

template CandidateSettings<float> candidate_settings_for(const VariationalJob<float>&);
template CandidateSettings<double> candidate_settings_for(const VariationalJob<double>&);
template Gaussian gaussian_of_candidates(const VariationalJob<float>&, const Snapshot<float>&,
                                         bool);
template Gaussian gaussian_of_candidates(const VariationalJob<double>&, const Snapshot<double>&,
                                         bool);

}  // namespace bregot::detail
