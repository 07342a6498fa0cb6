// Bayesian linear regression, one observation at a time.
#pragma once

#include <algorithm>
#include <cmath>

#include "src/core/checkpoint/list_visitor.hpp"
#include "src/streams/route/algebra.hpp"

namespace bregot::detail::route {

/// The normal law of the coefficients.
struct Regression {
  std::vector<double> mean;
  std::vector<double> covariance;

  Regression() = default;
  /// Independent coefficients around 0.
  Regression(std::size_t count, double prior_variance) : mean(count), covariance(count * count) {
    reset(prior_variance);
  }

  /// The same again, without allocating.
  void reset(double prior_variance) {
    std::ranges::fill(mean, 0.0);
    std::ranges::fill(covariance, 0.0);
    for (std::size_t j = 0; j < size(); ++j) variance(j) = prior_variance;
  }

  [[nodiscard]] std::size_t size() const { return mean.size(); }
  [[nodiscard]] Values row(std::size_t j) const {
    return Values(covariance).subspan(j * size(), size());
  }
  [[nodiscard]] double variance(std::size_t j) const { return covariance[j * (size() + 1)]; }
  double& variance(std::size_t j) { return covariance[j * (size() + 1)]; }

  /// Sets `v` to the covariance times x, and returns the variance of the prediction for x.
  [[nodiscard]] double project(Values x, std::span<double> v) const {
    std::ranges::fill(v, 0.0);
    add_rows(x, covariance, v);
    return dot(v, x);
  }

  /// Learns from an `error` of prediction whose variance was `spread`. `v` is that of `project`,
  /// and is overwritten.
  void observe(std::span<double> v, double spread, double error) {
    const double scale = 1 / std::sqrt(spread);
    for (std::size_t j = 0; j < size(); ++j) {
      v[j] *= scale;
      mean[j] += v[j] * (scale * error);
    }
    subtract_outer(v, covariance);
  }

  /// Lets old observations fade: the variances from `first` on go that share of the way back to
  /// the prior's.
  void fade(double share, double prior_variance, std::size_t first = 0) {
    for (std::size_t j = first; j < size(); ++j)
      variance(j) += share * std::max(0.0, prior_variance - variance(j));
  }

  void visit_state(ListVisitor& lists) {
    lists("mean", mean);
    lists("covariance", covariance);
    lists.require(covariance.size() == size() * size());
  }
};

}  // namespace bregot::detail::route
