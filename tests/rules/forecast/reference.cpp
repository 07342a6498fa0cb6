#include "tests/rules/forecast/reference.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace reference {
namespace {

Number sum_of(const Vector& values) {
  return std::accumulate(values.begin(), values.end(), Number{0});
}

std::pair<Number, Number> loss_and_slope(const std::string& loss, Number x, Number y) {
  if (loss.empty()) return {x, 1};
  if (loss == "square") return {(x - y) * (x - y), 2 * (x - y)};
  if (loss == "absolute") return {std::fabs(x - y), x > y ? 1 : -1};
  if (loss == "log-wealth" || (loss == "log" && y == 1)) return {-std::log(x), -1 / x};
  if (loss == "log") return {-std::log(1 - x), 1 / (1 - x)};
  const Number slope = (y < x ? 1 : 0) - 0.9L;
  return {slope * (x - y), slope};
}

class Learner {
 public:
  Learner(Forecaster settings, const Vector& prior)
      : settings_(std::move(settings)),
        prior_(prior),
        size_(prior.size()),
        weights_(prior),
        sums_(size_),
        squares_(size_),
        extents_(size_),
        log_size_(std::log(static_cast<Number>(size_))) {}

  [[nodiscard]] Vector play(const Vector& awake) const {
    Vector weights(size_);
    Number seasoned = 0;
    for (std::size_t j = 0; j < size_; ++j) {
      weights[j] = awake[j] * score(j);
      if (squares_[j] > 0) seasoned += awake[j] * prior_[j];
    }
    Number sum = sum_of(weights);
    for (std::size_t j = 0; j < size_; ++j) {
      if (settings_.rule == "boa" && squares_[j] > 0) {
        if (sum > 0) weights[j] *= seasoned / sum;
      } else if (settings_.rule == "boa" || sum == 0) {
        weights[j] = awake[j] * prior_[j];
      }
    }
    sum = sum_of(weights);
    for (Number& weight : weights) weight /= sum;
    return weights;
  }

  /// `paid` less `regrets` is the gradient.
  void learn(Vector regrets, const Vector& awake, Number paid) {
    const Number keep = 1 - settings_.forget;
    Number widest = 0;
    Number norm = 0;
    for (const Number regret : regrets) {
      widest = std::max(widest, std::fabs(regret));
      norm += (paid - regret) * (paid - regret);
    }
    if (settings_.clip > 0 && peak_ > 0 && widest > settings_.clip * peak_) {
      for (Number& regret : regrets) regret *= settings_.clip * peak_ / widest;
      widest = settings_.clip * peak_;
    }
    peak_ = std::max(keep * peak_, settings_.rule == "ogd" ? std::sqrt(norm) : widest);
    energy_ = keep * keep * energy_ + widest * widest;
    count_ = keep * count_ + 1;
    for (std::size_t j = 0; j < size_; ++j) add(j, regrets[j], 1 - settings_.forget * awake[j]);
    if (settings_.rule == "ogd") {
      for (std::size_t j = 0; j < size_; ++j)
        weights_[j] = 2 * (weights_[j] + regrets[j] / (peak_ * std::sqrt(count_)));
      weights_ = normalise(Generator("euclidean"), weights_, Vector(size_, 1)).weights;
    } else if (settings_.share > 0) {
      for (std::size_t j = 0; j < size_; ++j) weights_[j] *= std::exp(rate() * regrets[j]);
      const Number sum = sum_of(weights_);
      for (Number& weight : weights_)
        weight =
            settings_.share / static_cast<Number>(size_) + (1 - settings_.share) * weight / sum;
    }
  }

 private:
  [[nodiscard]] Number rate() const {
    return settings_.relative && energy_ > 0 ? settings_.rate / std::sqrt(energy_) : settings_.rate;
  }
  [[nodiscard]] Number prod_rate(std::size_t j) const {
    return std::min(1 / (2 * extents_[j]), std::sqrt(log_size_ / (1 + squares_[j])));
  }

  void add(std::size_t j, Number regret, Number keep) {
    const Number old_rate = prod_rate(j);
    squares_[j] = keep * keep * squares_[j] + regret * regret;
    extents_[j] = std::max(keep * extents_[j], std::fabs(regret));
    sums_[j] *= keep;
    if (settings_.rule == "ml-prod") {
      sums_[j] = prod_rate(j) / old_rate * sums_[j] + std::log1p(prod_rate(j) * regret);
    } else if (settings_.rule == "boa" && regret != 0) {
      sums_[j] += regret - regret * regret / std::sqrt(2.2L * squares_[j]);
    } else {
      sums_[j] += regret;
    }
  }

  [[nodiscard]] Number score(std::size_t j) const {
    const std::string& rule = settings_.rule;
    if (rule == "ogd" || settings_.share > 0) return weights_[j];
    if (rule == "fixed-share") return prior_[j] * std::exp(rate() * sums_[j]);
    if (rule == "ml-poly")
      return sums_[j] > 0 ? prior_[j] * sums_[j] / (peak_ * peak_ + squares_[j]) : 0;
    if (rule == "ml-prod") return prior_[j] * prod_rate(j) * std::exp(sums_[j]);
    if (squares_[j] == 0) return rule == "boa" ? 0 : prior_[j];
    if (rule == "ml-ewa")
      return prior_[j] * std::exp(sums_[j] * std::sqrt(log_size_ / squares_[j]));
    const Number rate = 1 / std::sqrt(2.2L * squares_[j]);
    return rule == "boa" ? prior_[j] * rate * std::exp(rate * sums_[j]) : prior_[j];
  }

  Forecaster settings_;
  Vector prior_;
  std::size_t size_;
  Vector weights_;
  Vector sums_;
  Vector squares_;
  Vector extents_;
  Number log_size_;
  Number peak_ = 0;
  Number energy_ = 0;
  Number count_ = 0;
};

}  // namespace

Replay forecast(const Forecaster& forecaster, const harness::Rounds& data, const std::string& loss,
                const std::vector<double>& prior) {
  const auto size = static_cast<std::size_t>(data.learners);
  Vector start = prior.empty() ? Vector(size, 1) : Vector(prior.begin(), prior.end());
  const Number mass = sum_of(start);
  for (Number& weight : start) weight /= mass;
  Learner learner(forecaster, start);
  Replay replay;
  for (harness::Index t = 0; t < data.rounds; ++t) {
    const Vector x = harness::row_of(data.values, t * data.batch, data.learners);
    const Vector awake = data.awake.empty()
                             ? Vector(size, 1)
                             : harness::row_of(data.awake, t * data.batch, data.learners);
    const Number y = data.targets.empty() ? 0 : data.targets[t * data.batch];
    const Vector& played = replay.played.emplace_back(learner.play(awake));
    Number mixture = 0;
    for (std::size_t j = 0; j < size; ++j) mixture += awake[j] > 0 ? played[j] * x[j] : 0;
    const auto [paid, slope] = loss_and_slope(loss, mixture, y);
    Vector regrets(size);
    for (std::size_t j = 0; j < size; ++j) {
      if (awake[j] == 0) continue;
      regrets[j] = awake[j] * (forecaster.gradient ? slope * (mixture - x[j])
                                                   : paid - loss_and_slope(loss, x[j], y).first);
    }
    learner.learn(regrets, awake, forecaster.gradient ? slope * mixture : paid);
    replay.forecasts.push_back(mixture);
    replay.paid += paid;
  }
  replay.weights = learner.play(Vector(size, 1));
  return replay;
}

}  // namespace reference
