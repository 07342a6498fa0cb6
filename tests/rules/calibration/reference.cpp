#include "tests/rules/calibration/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

namespace reference {
namespace {

Number median(Vector values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

Number spread(Vector values, Number mixture) {
  if (values.size() == 2)
    return std::min(std::fabs(values[0] - mixture), std::fabs(values[1] - mixture));
  const Number centre = median(values);
  for (Number& value : values) value = std::fabs(value - centre);
  return median(values);
}

Number dot(const Vector& x, const Vector& y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0L);
}

struct Mean {
  Number memory;
  Number count = 0;
  Number value = 0;

  void add(Number x) { value += (x - value) / std::min(++count, memory); }
};

struct Poly {
  Vector sums;
  Vector squares = sums;
  Number peak = 0;

  [[nodiscard]] Number mix(const Vector& values) const {
    Vector weights(sums.size());
    for (std::size_t k = 0; k < sums.size(); ++k) {
      if (sums[k] > 0) weights[k] = sums[k] / (peak * peak + squares[k]);
    }
    if (std::ranges::max(weights) == 0) weights.assign(sums.size(), 1);
    return dot(weights, values) / std::accumulate(weights.begin(), weights.end(), 0.0L);
  }

  void learn(const Vector& regrets, bool clips) {
    const Number size = std::max(std::ranges::max(regrets), -std::ranges::min(regrets));
    const Number factor = clips && peak > 0 && size > 4 * peak ? 4 * peak / size : 1;
    peak = std::max(peak, factor * size);
    for (std::size_t k = 0; k < sums.size(); ++k) {
      sums[k] += factor * regrets[k];
      squares[k] += std::pow(factor * regrets[k], 2);
    }
  }
};

/// Whether a target or a mixture of the first `known` rounds, or the mixture of round t, is below
/// 0.
bool goes_negative(const Series& series, long known, long t) {
  const auto any = [&](const Vector& values) {
    return std::any_of(values.begin(), values.begin() + known, [](Number x) { return x < 0; });
  };
  return any(series.targets) || any(series.mixtures) || series.mixtures[t] < 0;
}

/// Calls `learn(t)` once a target has arrived, and `issue()` before each block's `forecast(t)`.
template <class Learn, class Issue, class Forecast>
void play(const Series& series, Learn learn, Issue issue, Forecast forecast) {
  const long rounds = std::ssize(series.targets);
  for (long start = 0, known = 0; start < rounds; start += series.block) {
    while (known < start - series.delay) learn(known++);
    issue();
    for (long t = start; t < std::min(rounds, start + series.block); ++t) forecast(t);
  }
}

}  // namespace

Vector radii(const Series& series, Number level, Number normal_point) {
  const auto block = static_cast<Number>(series.block);
  const Number alpha = 1 - level;
  Mean slow{100 * block};
  Mean fast{5 * std::sqrt(block)};
  Mean usual{100 * block};
  std::vector<Mean> places(series.block, Mean{20});
  Poly rule{Vector(3)};
  Number adjustment = 0;
  long quiet = 0;
  long cut = 0;
  Vector radius(series.targets.size(), std::numeric_limits<Number>::infinity());
  std::vector<Vector> scales(radius.size());
  Vector scale(radius.size());

  const auto learn = [&](long t) {
    Number error = std::fabs(series.targets[t] - series.mixtures[t]);
    quiet = 10 * error < slow.value ? quiet + 1 : 0;
    cut = slow.count >= 4 && error > 10 * std::max(slow.value, fast.value) ? cut + 1 : 0;
    if (cut > 4 * series.block ||
        (quiet >= std::max(4L, series.block) && quiet > std::min(t - quiet, 100 * series.block))) {
      for (Mean* mean : {&slow, &fast, &usual}) *mean = {mean->memory};
      places.assign(places.size(), Mean{20});
      rule = {Vector(3)};
      adjustment = 0;
      quiet = cut = 0;
    } else if (scale[t] > 0) {
      const Number excess = (error > radius[t] ? 1 : 0) - alpha;
      const Number rate = std::max(0.005L, 0.15L / std::sqrt(std::floor(slow.count / block) + 10));
      adjustment += excess * std::min(rate / std::sqrt(block), 0.5L / (block + series.delay)) /
                    std::sqrt(alpha * level);
      Vector regrets = scales[t];
      for (Number& regret : regrets) regret = excess * (regret / scale[t] - 1);
      rule.learn(regrets, false);
    }
    Number disagreement = spread(series.forecasts[t], series.mixtures[t]);
    if (slow.count >= 4) {
      error = std::min(error, 10 * std::max(slow.value, fast.value));
      disagreement = std::min(disagreement, 10 * std::max(usual.value, slow.value));
    }
    for (Mean* mean : {&slow, &fast, &places[t % series.block]}) mean->add(error);
    usual.add(disagreement);
  };
  const auto forecast = [&](long t) {
    if (slow.count == 0) return;
    const Mean& place = places[t % series.block];
    const Number disagreement = spread(series.forecasts[t], series.mixtures[t]);
    Number ratio = usual.value > 0 ? disagreement / usual.value : 1;
    ratio = std::min(ratio, 3 + 5 * disagreement / slow.value);
    if (slow.count < 4) ratio = std::min(ratio, 10.0L);
    scales[t] = {fast.value, slow.value * (1 + ratio) / 2, (place.count > 0 ? place : slow).value};
    scale[t] = rule.mix(scales[t]);
    radius[t] = normal_point * std::sqrt(std::numbers::pi_v<Number> / 2) *
                (1 + 2 / (slow.count + 1)) * std::exp(adjustment) * scale[t];
  };
  play(series, learn, [] {}, forecast);
  return radius;
}

Vector lower_ends(const Series& series, const Vector& radii) {
  Vector ends(radii.size());
  long known = 0;
  play(
      series, [&](long) { ++known; }, [] {},
      [&](long t) {
        ends[t] = series.mixtures[t] - radii[t];
        if (known > 0 && !goes_negative(series, known, t)) ends[t] = std::max(ends[t], 0.0L);
      });
  return ends;
}

Vector corrected_forecasts(const Series& series) {
  const auto block = static_cast<Number>(series.block);
  const Vector& mixtures = series.mixtures;
  Mean variance{50 * block};
  Mean bias{50 * block, 2};
  Number last_error = 0;
  Number last_target = 0;
  std::vector<Vector> moments(4, Vector(4));
  Vector products(4);
  Vector coefficients(4);
  Poly rule{Vector(2)};
  std::vector<Vector> features(mixtures.size(), Vector(4));
  Vector shifted = mixtures;
  Vector issued = mixtures;
  const auto cut = [&](Number x) {
    return std::clamp(x, -6 * std::sqrt(variance.value), 6 * std::sqrt(variance.value));
  };

  const auto learn = [&](long t) {
    const Number slope = 2 * (issued[t] - series.targets[t]);
    rule.learn({slope * (issued[t] - mixtures[t]), slope * (issued[t] - shifted[t])}, true);
    last_error = series.targets[t] - mixtures[t];
    if (t >= 1) last_error = t >= 3 ? cut(last_error) : 5 * cut(last_error / 5);
    last_target = mixtures[t] + last_error;
    variance.add(last_error * last_error);
    bias.add(last_error);
    const Number kept = 1 - 0.002L / block;
    for (std::size_t k = 0; k < 4; ++k) {
      products[k] = kept * products[k] + features[t][k] * last_error / variance.value;
      for (std::size_t l = 0; l < 4; ++l)
        moments[k][l] = kept * moments[k][l] + features[t][k] * features[t][l] / variance.value;
    }
  };
  const auto issue = [&] {
    for (std::size_t step = 0; step < 8; ++step) {
      const std::size_t k = step % 4;
      coefficients[k] = 0;
      coefficients[k] =
          (products[k] - dot(moments[k], coefficients)) / (moments[k][k] + 30 * std::sqrt(block));
    }
  };
  const auto forecast = [&](long t) {
    if (variance.count == 0) return;
    const Number fading = std::pow(0.8L, t % series.block);
    const Number gap = median(series.forecasts[t]) - mixtures[t];
    features[t] = {fading * last_error, bias.value, fading * (last_target - mixtures[t]),
                   std::fabs(gap) <= 30 * std::sqrt(variance.value) ? gap : 0};
    shifted[t] += cut(dot(coefficients, features[t]));
    if (!goes_negative(series, static_cast<long>(variance.count), t))
      shifted[t] = std::max(shifted[t], 0.0L);
    issued[t] = rule.mix({mixtures[t], shifted[t]});
  };
  play(series, learn, issue, forecast);
  return issued;
}

}  // namespace reference
