// The method of docs/router-method.md in long double, with no code of the library.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

namespace route_test::reference {

using Number = long double;
using Numbers = std::vector<Number>;

inline Number dot(const Numbers& a, const Numbers& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0L);
}

struct Normal {
  Numbers mean;
  std::vector<Numbers> covariance;

  Normal(std::size_t size, Number variance) : mean(size), covariance(size, Numbers(size)) {
    for (std::size_t j = 0; j < size; ++j) covariance[j][j] = variance;
  }
  [[nodiscard]] Numbers times(const Numbers& x) const {
    Numbers v(x.size());
    for (std::size_t j = 0; j < v.size(); ++j) v[j] = dot(covariance[j], x);
    return v;
  }
  void observe(const Numbers& x, Number spread, Number error) {
    const Numbers v = times(x);
    for (std::size_t i = 0; i < v.size(); ++i) {
      mean[i] += v[i] * error / spread;
      for (std::size_t j = 0; j < v.size(); ++j) covariance[i][j] -= v[i] * v[j] / spread;
    }
  }
  void fade(std::size_t first, Number share, Number prior) {
    for (std::size_t j = first; j < mean.size(); ++j)
      covariance[j][j] += share * std::max(prior - covariance[j][j], 0.0L);
  }
};

/// For losses that fill their range, features that are never clipped, and under 1,000 requests.
struct Method {
  std::size_t p, d;
  Number budget;
  Normal joint, size;
  std::vector<Normal> own;
  Numbers listed, cost_sums, size_sums, usual, seen, awaited;
  std::vector<Numbers> history;
  Number credit = 0, margin = 0, faded_until = 0, n = 0, ee = 0, fe = 0, ff = 0;

  Method(const Numbers& costs, std::size_t features, Number b)
      : p(costs.size()),
        d(features),
        budget(b),
        joint(p + d, 0.01L / d),
        size(d, 0.1L),
        own(p, Normal(d, 0.0049L / d)),
        listed(costs),
        cost_sums(costs),
        size_sums(p, 1),
        usual(p),
        seen(p),
        awaited(p) {
    Numbers z(p);
    std::ranges::transform(costs, z.begin(), [](Number cost) { return std::log(cost); });
    const Number centre = dot(z, Numbers(p, 1)) / p;
    for (Number& value : z) value -= centre;
    for (std::size_t i = 0; i < p; ++i) {
      joint.mean[i] = 0.3L - 0.08L * z[i] / std::sqrt(dot(z, z) / p);
      for (std::size_t j = 0; j < p; ++j) {
        joint.covariance[i][j] =
            0.09L + 0.0036L * std::exp(-std::abs(z[i] - z[j])) + (i == j ? 0.01L : 0);
      }
    }
  }

  [[nodiscard]] Number noise() const {
    const Number first = 30 * (1 - n / 10'000);
    return (first * 0.2L + ee) / (first + n);
  }
  [[nodiscard]] Number size_of(const Numbers& x) const {
    return std::max(0.2L, 1 + dot(size.mean, x));
  }
  [[nodiscard]] Number cost(std::size_t i, const Numbers& x) const {
    return cost_sums[i] / size_sums[i] * size_of(x);
  }

  [[nodiscard]] Number bonus(std::size_t i) const {
    const Number neglect = (n + 1) / (10 * p * (seen[i] + 1 + awaited[i]));
    return (0.7L + 0.4L * std::log(std::max(neglect, 1.0L))) /
           std::sqrt(1 / joint.covariance[i][i] + awaited[i] / noise());
  }

  /// Counts a request, and standardises it.
  Numbers admit(Numbers x) {
    credit += budget;
    margin *= 0.9999L;
    history.push_back(x);
    Numbers weights(history.size());
    for (std::size_t t = 0; t < weights.size(); ++t) weights[t] = (t + 1) * (t + 2) * (t + 3);
    const Number sum = dot(weights, Numbers(weights.size(), 1));
    for (std::size_t j = 0; j < d; ++j) {
      Number mean = 0;
      Number variance = 0;
      for (std::size_t t = 0; t < weights.size(); ++t) mean += weights[t] / sum * history[t][j];
      for (std::size_t t = 0; t < weights.size(); ++t)
        variance += weights[t] / sum * std::pow(history[t][j] - mean, 2);
      x[j] = variance == 0 ? 0 : (x[j] - mean) / std::sqrt(variance);
    }
    return x;
  }

  /// Also widens the margin, if the best model does not fit.
  Numbers chances(const Numbers& x) {
    const Number root = std::sqrt(static_cast<Number>(history.size()));
    const Number savings = credit / budget - margin;
    const Number price =
        0.1L / budget * std::exp(-savings / (savings < 0 ? std::min(root, 5.0L) : root));
    const Number trust = std::clamp((2 * noise() + fe) / (2 * noise() + ff), 0.0L, 2.0L);
    Number least = INFINITY;
    for (std::size_t i = 0; i < p; ++i) least = std::min(least, cost(i, x));
    Numbers scores(p, INFINITY);
    for (std::size_t i = 0; i < p; ++i) {
      scores[i] = 30 * std::sqrt((n + 1) * 0.2L / noise()) *
                  (joint.mean[i] - bonus(i) + trust * dot(own[i].mean, x) + price * cost(i, x));
    }
    const auto best_cost = [&] {
      return cost(std::ranges::min_element(scores) - scores.begin(), x);
    };
    const Number wanted = best_cost();
    for (std::size_t i = 0; i < p; ++i) {
      if (cost(i, x) > std::max(least, credit + 10 * budget)) scores[i] = INFINITY;
    }
    margin += std::min((wanted - best_cost()) / budget, 1.0L) / 2;
    const Number best = std::ranges::min(scores);
    Numbers roots(p);
    Number shift = 1;
    for (int halvings = 0; halvings < 62; ++halvings) {
      const Number step = std::ldexp(static_cast<Number>(p), -halvings);
      for (std::size_t i = 0; i < p; ++i) roots[i] = 1 / (scores[i] - best + shift + step);
      if (dot(roots, roots) >= 1) shift += step;
    }
    for (Number& value : roots) value *= value;
    return roots;
  }

  void learn_loss(std::size_t i, const Numbers& x, Number loss) {
    const Number passed = history.size() - std::exchange(faded_until, history.size());
    const Number fading = 7e-4L * passed * dot(seen, Numbers(p, 1)) / history.size();
    for (std::size_t j = 0; j < p; ++j) {
      Number& variance = joint.covariance[j][j];
      const Number rise = seen[j] == 0 ? 0 : std::max(joint.mean[j] - usual[j], 0.0L) / 0.7L;
      variance += fading * (noise() / 0.2L * std::max(0.0136L - variance, 0.0L) +
                            std::max(rise * rise - variance, 0.0L));
    }
    joint.fade(p, 2e-6L, 0.01L / d);
    own[i].fade(0, 2e-6L, 0.0049L / d);
    Numbers row(p);
    row[i] = 1;
    row.insert(row.end(), x.begin(), x.end());
    const Number spread = noise() + dot(joint.times(row), row) + dot(own[i].times(x), x);
    const Number effect = dot(own[i].mean, x);
    const Number error = loss - dot(joint.mean, row) - effect;
    const Number weight = noise() / spread;
    n = 0.9999L * n + 1;
    ee = 0.9999L * ee + weight * error * error;
    fe = 0.9999L * fe + weight * effect * (error + effect);
    ff = 0.9999L * ff + weight * effect * effect;
    joint.observe(row, spread, error);
    own[i].observe(x, spread, error);
    usual[i] += (joint.mean[i] - usual[i]) / ++seen[i];
    awaited[i] = std::max(awaited[i] - 1, 0.0L);
    for (Number& count : awaited) count *= 0.99L;
  }

  void learn_cost(std::size_t i, const Numbers& x, Number paid) {
    const Number error = paid * size_sums[i] / cost_sums[i] - 1 - dot(size.mean, x);
    cost_sums[i] += paid;
    size_sums[i] += size_of(x);
    size.fade(0, 1e-7L, 0.1L);
    size.observe(x, 1 + dot(size.times(x), x), error);
    for (std::size_t j = 0; j < p; ++j) {
      const Number suggested = listed[j] * cost_sums[i] / size_sums[i] / listed[i];
      const Number excess = cost_sums[j] - suggested * size_sums[j];
      if (j == i || excess <= 0) continue;
      size_sums[j] = 1 + 0.999L * (size_sums[j] - 1);
      cost_sums[j] = suggested * size_sums[j] + 0.999L * excess;
    }
  }
};

}  // namespace route_test::reference
