#include "tests/models/variational/reference.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <utility>

namespace reference::variational {
namespace {

using bregot::Update;
using Function = std::function<Number(Number)>;

/// Gauss and Legendre's nodes on [-1, 1] and their weights, by Newton's method.
std::vector<std::pair<Number, Number>> legendre(int count) {
  std::vector<std::pair<Number, Number>> rule;
  for (int i = 0; i < count; ++i) {
    Number x = std::cos(std::numbers::pi_v<Number> * (i + 0.75L) / (count + 0.5L));
    Number slope = 0;
    for (int pass = 0; pass < 8; ++pass) {
      Number value = 1;
      Number before = 0;
      for (int k = 1; k <= count; ++k) {
        before = std::exchange(value, ((2 * k - 1) * x * value - (k - 1) * before) / k);
      }
      slope = count * (x * value - before) / (x * x - 1);
      x -= value / slope;
    }
    rule.emplace_back(x, 2 / ((1 - x * x) * slope * slope));
  }
  return rule;
}

/// Where a convex function is least, given its derivative.
Number argmin(const Function& derivative, Number low, Number high) {
  for (int pass = 0; pass < 170; ++pass) {
    const Number middle = (low + high) / 2;
    (derivative(middle) > 0 ? high : low) = middle;
  }
  return (low + high) / 2;
}

// The derivatives of KL(N(m, σ²) ‖ N(centre, scale²)).
Number kl_by_mean(Number m, Number centre, Number scale) { return (m - centre) / (scale * scale); }
Number kl_by_sigma(Number sigma, Number scale) { return sigma / (scale * scale) - 1 / sigma; }

}  // namespace

Number loss_of(const std::string& loss, Number score, Number target) {
  if (loss == "square") return (score - target) * (score - target);
  if (loss == "absolute") return std::fabs(score - target);
  const Number margin = -score * target;
  if (loss == "hinge") return std::max<Number>(1 + margin, 0);
  return std::max<Number>(margin, 0) + std::log1p(std::exp(-std::fabs(margin)));
}

Expected expected(const std::string& loss, Number target, Number a, Number v) {
  const Number at_mean = loss_of(loss, a, target);
  if (v == 0) {
    constexpr Number h = 1e-6L;
    return {at_mean, (loss_of(loss, a + h, target) - loss_of(loss, a - h, target)) / (2 * h), 0};
  }
  static const auto rule = legendre(14);
  const Number deviation = std::sqrt(v);
  const Number bend = loss == "logistic" ? 0 : target;
  Vector cuts;
  for (int k = -10; k <= 10; k += 2) cuts.push_back(k);
  for (const int k : {-48, -24, -12, -6, -3, -1, 0, 1, 3, 6, 12, 24, 48}) {
    if (const Number z = (bend + k - a) / deviation; std::fabs(z) < 10) cuts.push_back(z);
  }
  std::ranges::sort(cuts);
  // The derivatives fall on the density, so no derivative of the loss is written down here.
  Expected sum{at_mean, 0, 0};
  for (std::size_t i = 1; i < cuts.size(); ++i) {
    const Number half = (cuts[i] - cuts[i - 1]) / 2;
    for (const auto& [node, weight] : rule) {
      const Number z = cuts[i - 1] + half * (1 + node);
      const Number term = half * weight * (loss_of(loss, a + deviation * z, target) - at_mean) *
                          std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi_v<Number>);
      sum.loss += term;
      sum.by_mean += term * z / deviation;
      sum.by_variance += term * (z * z - 1) / (2 * v);
    }
  }
  return sum;
}

Posterior::Posterior(std::size_t size, Update rule, Number scale, Number forgetting)
    : update(rule),
      prior_scale(scale),
      forget(forgetting),
      mean(size),
      sigma(size, rule == Update::oga ? 0 : scale),
      mean_sum(size),
      sigma_sum(size) {}

Number Posterior::score(const Vector& x) const {
  Number sum = 0;
  for (std::size_t k = 0; k < x.size(); ++k) sum += mean[k] * x[k];
  return sum;
}

Number Posterior::variance(const Vector& x) const {
  Number sum = 0;
  for (std::size_t k = 0; k < x.size(); ++k) sum += std::pow(sigma[k] * x[k], 2);
  return sum;
}

void Posterior::step(const Vector& by_mean, const Vector& by_sigma, const Vector& rates) {
  const Number s = prior_scale;
  for (std::size_t k = 0; k < mean.size(); ++k) {
    const Number rate = rates[k % rates.size()];
    const Number g = rate * by_mean[k];
    const Number h = rate * by_sigma[k];
    const Number m0 = mean[k];
    const Number s0 = sigma[k];
    const Number all_g = mean_sum[k] += g;
    const Number all_h = sigma_sum[k] += h;
    Function in_mean = [=](Number m) { return g + (m - m0); };
    Function in_sigma = [=](Number x) { return h + (x - s0); };
    if (update == Update::sva) {
      in_mean = [=](Number m) { return all_g + kl_by_mean(m, 0, s); };
      in_sigma = [=](Number x) { return all_h + kl_by_sigma(x, s); };
    } else if (update == Update::svb) {
      in_mean = [=](Number m) { return g + kl_by_mean(m, m0, s0); };
      in_sigma = [=](Number x) { return h + kl_by_sigma(x, s0); };
    } else if (update == Update::ngvi) {
      // The loss is made linear in E θ and E θ², where the others make it linear in m and σ.
      in_mean = [=, beta = forget](Number m) {
        return g + h / s0 * (m - m0) + (1 - beta) * kl_by_mean(m, m0, s0) +
               beta * kl_by_mean(m, 0, s);
      };
      in_sigma = [=, beta = forget](Number x) {
        return h / s0 * x + (1 - beta) * kl_by_sigma(x, s0) + beta * kl_by_sigma(x, s);
      };
    }
    mean[k] = argmin(in_mean, low, high);
    if (s0 > 0)
      sigma[k] = update == Update::oga_el && in_sigma(0) > 0 ? 0 : argmin(in_sigma, 0, 1e9L);
  }
}

Number Posterior::learn(const std::string& loss, const Vector& x, Number y, const Vector& rates) {
  const Expected found = expected(loss, y, score(x), variance(x));
  Vector by_mean;
  Vector by_sigma;
  for (std::size_t k = 0; k < x.size(); ++k) {
    by_mean.push_back(found.by_mean * x[k]);
    by_sigma.push_back(found.by_variance * 2 * sigma[k] * x[k] * x[k]);
  }
  step(by_mean, by_sigma, rates);
  return found.loss;
}

Scaling::Scaling(const Vector& values, bool centred) {
  if (values.empty()) return;
  const auto count = static_cast<Number>(values.size());
  for (const Number x : values) centre += centred ? x : 0;
  centre /= count;
  for (const Number x : values) unit += (x - centre) * (x - centre);
  unit = std::sqrt(unit / count);
}

Vector inverse(Vector matrix, std::size_t size) {
  const auto at = [&](std::size_t i, std::size_t j) -> Number& { return matrix[i * size + j]; };
  for (std::size_t k = 0; k < size; ++k) {
    const Number pivot = std::exchange(at(k, k), 1);
    for (std::size_t j = 0; j < size; ++j) at(k, j) /= pivot;
    for (std::size_t i = 0; i < size; ++i) {
      if (i == k) continue;
      const Number factor = std::exchange(at(i, k), 0);
      for (std::size_t j = 0; j < size; ++j) at(i, j) -= factor * at(k, j);
    }
  }
  return matrix;
}

}  // namespace reference::variational
