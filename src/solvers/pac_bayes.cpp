#include "bregot/pac_bayes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "src/core/require.hpp"
#include "src/solvers/prior.hpp"

namespace bregot {
namespace {

using detail::Distribution;
using detail::require;

constexpr double infinity = std::numeric_limits<double>::infinity();

/// A validated sample, with its losses scaled to [0, 1].
class UnitSample {
 public:
  explicit UnitSample(const LossSample& sample)
      : size(static_cast<double>(sample.size)),
        range(sample.highest_loss - sample.lowest_loss),
        sample_(sample) {
    require(!sample.total_losses.empty(), "a bound needs the loss of at least one learner");
    require(sample.size >= 1, "the sample's size must be at least 1, not {}", sample.size);
    require(sample.delta > 0 && sample.delta < 1, "delta must be between 0 and 1, not {}",
            sample.delta);
    require(range > 0 && std::isfinite(range),
            "the losses' range must be finite and not empty, but is [{}, {}]", sample.lowest_loss,
            sample.highest_loss);
    const auto p = static_cast<Index>(sample.total_losses.size());
    const Distribution prior(sample.prior, 1, p, 0, "prior");
    // Totals that were summed in float may be a little outside.
    const double slack = 1e-6 * std::max(-sample.lowest_loss, sample.highest_loss);
    for (Index i = 0; i < p; ++i) {
      const double mean = sample.total_losses[static_cast<std::size_t>(i)] / size;
      require(mean >= sample.lowest_loss - slack && mean <= sample.highest_loss + slack,
              "the mean loss of learner {} (counting from 0) is {}, outside the range [{}, {}]", i,
              mean, sample.lowest_loss, sample.highest_loss);
      means.push_back(std::clamp((mean - sample.lowest_loss) / range, 0.0, 1.0));
      log_prior.push_back(std::log(prior.at(0, i)));
    }
  }

  /// A bound for the scaled losses, in the sample's own units.
  [[nodiscard]] double unscaled(double bound) const {
    return bound < 1 ? sample_.lowest_loss + range * bound : sample_.highest_loss;
  }
  /// λ for the scaled losses.
  [[nodiscard]] double scaled(double lambda) const {
    require(lambda > 0 && std::isfinite(lambda * range),
            "lambda must be positive and finite, not {}", lambda);
    return lambda * range;
  }
  [[nodiscard]] double confidence() const { return -std::log(sample_.delta); }
  /// What a bound that holds for every λ at once has in place of log 1/δ.
  [[nodiscard]] double uniform_confidence() const {
    return confidence() + std::log(2 * std::sqrt(size));
  }
  [[nodiscard]] double occam(std::size_t i) const {
    return means[i] + std::sqrt((confidence() - log_prior[i]) / (2 * size));
  }

  /// Writes the Gibbs posterior, and returns min over ρ of λ⟨ρ, means⟩ + KL(ρ ‖ π).
  double gibbs(double lambda, std::vector<double>& weights) const {
    double least = 1;  // Taken out first, so that a huge λ leaves the prior to break ties.
    for (std::size_t i = 0; i < means.size(); ++i) {
      if (log_prior[i] > -infinity) least = std::min(least, means[i]);
    }
    weights.resize(means.size());
    for (std::size_t i = 0; i < means.size(); ++i) {
      weights[i] = log_prior[i] - lambda * (means[i] - least);
    }
    const double top = std::ranges::max(weights);
    long double sum = 0;
    for (double& weight : weights) sum += weight = std::exp(weight - top);
    for (double& weight : weights) weight /= static_cast<double>(sum);
    return lambda * least - top - std::log(static_cast<double>(sum));
  }

  double size;
  double range;
  std::vector<double> means;
  std::vector<double> log_prior;

 private:
  const LossSample& sample_;
};

/// The largest R in [r, 1] with kl(r ‖ R) ≤ `limit`, rounded up.
double inverse_kl(double r, double limit) {
  double low = r;
  double high = 1;
  for (;;) {
    const double middle = (low + high) / 2;
    if (middle <= low || middle >= high) break;
    const double kl =
        (r > 0 ? r * std::log(r / middle) : 0) + (1 - r) * std::log1p((middle - r) / (1 - middle));
    (kl > limit ? high : low) = middle;
  }
  return high;
}

/// The λ whose Gibbs posterior has the least kl bound.
double best_lambda(const UnitSample& sample) {
  // The kl bound is the least of these over λ, and for each λ the Gibbs posterior is the best.
  std::vector<double> weights;
  const auto bound = [&](double log_lambda) {
    const double lambda = std::exp(log_lambda);
    const double price = sample.gibbs(lambda, weights) + sample.uniform_confidence();
    return std::expm1(-price / sample.size) / std::expm1(-lambda / sample.size);
  };
  // The best λ is m (logit R − logit r), which exceeds √m; past 40 m the denominator is constant.
  // There can be several local minima, so scan before narrowing.
  const double first = std::log(sample.size) / 2;
  double spacing = 0.25;
  const auto points = static_cast<int>((first + std::log(40.0)) / spacing) + 2;
  double best = first;
  double least = infinity;
  const auto consider = [&](double log_lambda) {
    if (const double value = bound(log_lambda); value < least) {
      least = value;
      best = log_lambda;
    }
  };
  for (int k = 0; k < points; ++k) consider(first + k * spacing);
  for (int halving = 0; halving < 14; ++halving) {
    spacing /= 2;
    const double centre = best;
    consider(centre - spacing);
    if (best == centre) consider(centre + spacing);
  }
  return std::exp(best);
}

}  // namespace

double occam_bound(const LossSample& sample, Index learner) {
  const UnitSample unit(sample);
  require(learner >= 0 && learner < std::ssize(unit.means),
          "there is no learner {} (counting from 0) among {}", learner, unit.means.size());
  return unit.unscaled(unit.occam(static_cast<std::size_t>(learner)));
}

Index occam_learner(const LossSample& sample) {
  const UnitSample unit(sample);
  std::size_t best = 0;
  for (std::size_t i = 1; i < unit.means.size(); ++i) {
    if (unit.occam(i) < unit.occam(best)) best = i;
  }
  return static_cast<Index>(best);
}

double pac_bayes_bound(const LossSample& sample, std::span<const double> posterior,
                       std::optional<double> lambda) {
  const UnitSample unit(sample);
  require(!posterior.empty(), "the posterior is empty");
  const Distribution weights(posterior, 1, std::ssize(unit.means), 0, "posterior");
  long double mean = 0;
  long double divergence = 0;
  for (std::size_t i = 0; i < unit.means.size(); ++i) {
    const double weight = weights.at(0, static_cast<Index>(i));
    if (weight == 0) continue;
    mean += weight * unit.means[i];
    divergence += weight * (std::log(weight) - unit.log_prior[i]);
  }
  const double r = std::min(static_cast<double>(mean), 1.0);
  const double kl = std::max(static_cast<double>(divergence), 0.0);
  if (!lambda) return unit.unscaled(inverse_kl(r, (kl + unit.uniform_confidence()) / unit.size));
  const double scaled = unit.scaled(*lambda);
  return unit.unscaled(r + (kl + unit.confidence()) / scaled + scaled / (8 * unit.size));
}

std::vector<double> gibbs_posterior(const LossSample& sample, std::optional<double> lambda) {
  const UnitSample unit(sample);
  std::vector<double> weights;
  unit.gibbs(lambda ? unit.scaled(*lambda) : best_lambda(unit), weights);
  return weights;
}

}  // namespace bregot
