#include "src/streams/route/loss_estimator.hpp"

#include <numeric>

#include "src/core/dense/dense.hpp"

namespace bregot::detail::route {
namespace {

// The prior of the levels: their mean, its fall with each deviation of log cost, and the variances
// of what all share, what neighbours in cost share and what is a model's own.
constexpr double first_level = 0.3;
constexpr double level_per_log_cost = 0.08;
constexpr double common_variance = 0.3 * 0.3;
constexpr double neighbour_variance = 0.06 * 0.06;
constexpr double own_variance = 0.1 * 0.1;
// The prior variances of u·x and w_i·x.
constexpr double shared_effect_variance = 0.1 * 0.1;
constexpr double own_effect_variance = 0.07 * 0.07;

// The variance of the noise starts here, and that counts as so many losses.
constexpr double first_noise = 0.2;
constexpr double first_noise_count = 30;
constexpr double least_noise = 1e-6;
// The trust starts at 1, with this prior variance.
constexpr double trust_variance = 0.5;
constexpr double most_trust = 2;

// The bonus, in deviations. It grows for a model with less than a tenth of its share of the losses,
// so that a wrong prior or a bad start cannot shut it out.
constexpr double optimism = 0.7;
constexpr double optimism_per_log_neglect = 0.4;
constexpr double neglected_share = 0.1;
constexpr double first_sharpness = 30;

// What fades with each loss, as a share.
constexpr double level_fading = 7e-4;
constexpr double slope_fading = 2e-6;
constexpr double sum_fading = 1e-4;
constexpr Index usual_level_losses = 100'000;

double prior_covariance(double log_cost, double other_log_cost) {
  return common_variance + neighbour_variance * std::exp(-std::abs(log_cost - other_log_cost));
}

double per_feature(double variance, std::size_t features) {
  return variance / static_cast<double>(std::max<std::size_t>(features, 1));
}

}  // namespace

LossEstimator::LossEstimator(Values log_costs, std::size_t features)
    : joint_(log_costs.size() + features, 0) {
  const auto count = static_cast<double>(log_costs.size());
  log_cost_mean_ = std::accumulate(log_costs.begin(), log_costs.end(), 0.0) / count;
  double squares = 0;
  for (const double log_cost : log_costs) squares += std::pow(log_cost - log_cost_mean_, 2);
  // Costs that hardly differ say little about the losses.
  log_cost_deviation_ = std::max(std::sqrt(squares / count), 0.5);

  for (const double log_cost : log_costs)
    models_.push_back({.log_cost = log_cost, .slope = {features, 0}});
  make_workspace();
  restart();
}

void LossEstimator::restart() {
  joint_.reset(per_feature(shared_effect_variance, features()));
  for (std::size_t i = 0; Model & model : models_) {
    model.usual_level = 0;
    model.losses = 0;
    model.slope.reset(per_feature(own_effect_variance, features()));
    joint_.mean[i] = prior_level(model.log_cost);
    for (std::size_t j = 0; j < models(); ++j)
      joint_.covariance[i * joint_.size() + j] =
          prior_covariance(model.log_cost, models_[j].log_cost);
    joint_.variance(i++) += own_variance;
  }
  count_ = squared_errors_ = effect_times_error_ = squared_effects_ = 0;
  copy_own_slopes();
}

void LossEstimator::widen_unit(double factor) {
  for (double& mean : joint_.mean) mean /= factor;
  for (Model& model : models_) {
    model.usual_level /= factor;
    for (double& mean : model.slope.mean) mean /= factor;
  }
  for (double* sum : {&squared_errors_, &effect_times_error_, &squared_effects_})
    *sum /= factor * factor;
  copy_own_slopes();
}

// Under the prior, the new level is its mean, plus a·(m − their means), plus independent noise.
void LossEstimator::add_model(double log_cost) {
  const std::size_t p = models();
  const std::size_t d = features();
  std::vector<double> lower;
  std::vector<double> shared;
  for (std::size_t i = 0; i < p; ++i) {
    for (std::size_t j = 0; j <= i; ++j)
      lower.push_back(prior_covariance(models_[i].log_cost, models_[j].log_cost));
    lower.back() += own_variance;
    shared.push_back(prior_covariance(models_[i].log_cost, log_cost));
  }
  Cholesky prior;
  prior.factor(lower, p);
  const std::vector<double> a = prior.solve(shared);

  double mean = prior_level(log_cost);
  for (std::size_t i = 0; i < p; ++i) mean += a[i] * (level(i) - prior_level(models_[i].log_cost));
  std::vector<double> with_others(p + d);
  add_rows(a, joint_.covariance, with_others);
  const double variance =
      prior_covariance(log_cost, log_cost) + own_variance - dot(a, shared) + dot(a, with_others);

  Regression grown;
  const auto append = [p](std::vector<double>& to, Values old, double added) {
    to.insert(to.end(), old.begin(), old.begin() + static_cast<Index>(p));
    to.push_back(added);
    to.insert(to.end(), old.begin() + static_cast<Index>(p), old.end());
  };
  append(grown.mean, joint_.mean, mean);
  for (std::size_t i = 0; i < p; ++i) append(grown.covariance, joint_.row(i), with_others[i]);
  append(grown.covariance, with_others, variance);
  for (std::size_t i = p; i < p + d; ++i) append(grown.covariance, joint_.row(i), with_others[i]);

  joint_ = std::move(grown);
  models_.push_back({.log_cost = log_cost, .slope = {d, per_feature(own_effect_variance, d)}});
  make_workspace();
}

double LossEstimator::deviation(std::size_t model) const {
  return std::sqrt(std::max(joint_.variance(model), 0.0));
}

double LossEstimator::optimistic_level(std::size_t model, double awaited) const {
  const double variance = std::max(joint_.variance(model), 0.0);
  const double noise_variance = noise();
  const double left = variance * noise_variance / (noise_variance + awaited * variance);
  const double due = neglected_share * (count_ + 1);
  const double had =
      static_cast<double>(models()) * (static_cast<double>(models_[model].losses) + 1 + awaited);
  const double extra = due > had ? optimism_per_log_neglect * std::log(due / had) : 0;
  return level(model) - (optimism + extra) * std::sqrt(left);
}

double LossEstimator::shared_effect(Values x) const {
  return dot(x, Values(joint_.mean).subspan(models()));
}

double LossEstimator::trust() const {
  const double prior = noise() / trust_variance;
  return std::clamp((prior + effect_times_error_) / (prior + squared_effects_), 0.0, most_trust);
}

double LossEstimator::sharpness() const {
  return first_sharpness * std::sqrt((count_ + 1) * first_noise / noise());
}

void LossEstimator::learn(std::size_t model, Values x, double loss) {
  const std::size_t p = models();
  const double noise_variance = noise();
  Model& own = models_[model];
  joint_.fade(slope_fading, per_feature(shared_effect_variance, x.size()), p);
  own.slope.fade(slope_fading, per_feature(own_effect_variance, x.size()));

  // The regressors are 1 for this model's level, 0 for the others', and x.
  std::ranges::copy(joint_.row(model), joint_scratch_.begin());
  add_rows(x, Values(joint_.covariance).subspan(p * joint_.size()), joint_scratch_);
  const double uncertainty = joint_scratch_[model] + dot(x, Values(joint_scratch_).subspan(p)) +
                             own.slope.project(x, own_scratch_);
  const double spread = noise_variance + std::max(uncertainty, 0.0);
  const double effect = dot(own.slope.mean, x);
  const double error_without = loss - level(model) - shared_effect(x);
  const double error = error_without - effect;

  // These judge a prediction that was made before its loss was learned, and an unsure one less.
  const double weight = noise_variance / spread;
  const auto add = [](double& sum, double term) { sum = (1 - sum_fading) * sum + term; };
  add(count_, 1);
  add(squared_errors_, weight * error * error);
  add(effect_times_error_, weight * effect * error_without);
  add(squared_effects_, weight * effect * effect);

  joint_.observe(joint_scratch_, spread, error);
  own.slope.observe(own_scratch_, spread, error);
  own_slopes_.set_column(model, own.slope.mean);
  own.usual_level += (level(model) - own.usual_level) /
                     static_cast<double>(std::min(++own.losses, usual_level_losses));
}

double LossEstimator::prior_level(double log_cost) const {
  const double score = (log_cost - log_cost_mean_) / log_cost_deviation_;
  return first_level - level_per_log_cost * std::clamp(score, -3.0, 3.0);
}

double LossEstimator::noise() const {
  const double first = first_noise_count * std::max(0.0, 1 - sum_fading * count_);
  return std::max((first * first_noise + squared_errors_) / (first + count_), least_noise);
}

double LossEstimator::noise_ratio() const { return noise() / first_noise; }

// A level that is above its usual one also regains the variance at which its bonus makes up the
// difference. Otherwise a model would never be tried again after an outage.
void LossEstimator::fade(double losses) {
  const double share = std::min(level_fading * losses, 1.0);
  const double ratio = noise_ratio();
  for (std::size_t i = 0; i < models(); ++i) {
    const Model& model = models_[i];
    const double rise = model.losses == 0 ? 0 : std::max(level(i) - model.usual_level, 0.0);
    double& variance = joint_.variance(i);
    const double to_prior = std::max(neighbour_variance + own_variance - variance, 0.0);
    const double to_rise = std::max(rise * rise * (1 / (optimism * optimism)) - variance, 0.0);
    variance += share * (to_prior * ratio + to_rise);
  }
}

void LossEstimator::copy_own_slopes() {
  for (std::size_t i = 0; i < models(); ++i) own_slopes_.set_column(i, models_[i].slope.mean);
}

void LossEstimator::make_workspace() {
  own_slopes_ = PaddedMatrix(features(), models());
  copy_own_slopes();
  joint_scratch_.resize(joint_.size());
  own_scratch_.resize(features());
}

void LossEstimator::Model::visit_state(ListVisitor& lists) {
  lists("log_cost", log_cost);
  lists("usual_level", usual_level);
  lists("losses", losses);
  lists("slope", slope);
}

void LossEstimator::visit_state(ListVisitor& lists) {
  lists("models", models_);
  lists("joint", joint_);
  lists("log_cost_mean", log_cost_mean_);
  lists("log_cost_deviation", log_cost_deviation_);
  lists("count", count_);
  lists("squared_errors", squared_errors_);
  lists("effect_times_error", effect_times_error_);
  lists("squared_effects", squared_effects_);
  if (!lists.reading()) return;
  lists.require(joint_.size() >= models());
  for (const Model& model : models_) lists.require(model.slope.size() == features());
  make_workspace();
}

}  // namespace bregot::detail::route
