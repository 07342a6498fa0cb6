#include "tests/solvers/transport/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace exact {
namespace {

using std::size_t;

constexpr Number infinity = std::numeric_limits<Number>::infinity();

template <class Entry>
Vector tabulate(size_t size, const Entry& entry) {
  Vector x(size);
  for (size_t i = 0; i < size; ++i) x[i] = entry(i);
  return x;
}

Number log_sum_exp(const Vector& x) {
  const Number top = std::ranges::max(x);
  if (std::isinf(top)) return top;
  Number total = 0;
  for (const Number term : x) total += term - top > -60 ? std::exp(term - top) : 0;
  return top + std::log(total);
}

Vector scaled(Vector x, Number factor) {
  for (Number& value : x) value *= factor;
  return x;
}

/// log (ρ e^{x / α})
Vector tilted(const Vector& rho, const Vector& x, Number alpha) {
  return tabulate(rho.size(), [&](size_t i) {
    return rho[i] > 0 ? std::log(rho[i]) + x[i] / alpha : -infinity;
  });
}

/// Solves a x = b for a positive definite a, by elimination.
Vector solve(std::vector<Vector> a, Vector b) {
  for (size_t k = 0; k < b.size(); ++k) {
    for (size_t i = k + 1; i < b.size(); ++i) {
      const Number factor = a[i][k] / a[k][k];
      for (size_t j = k; j < b.size(); ++j) a[i][j] -= factor * a[k][j];
      b[i] -= factor * b[k];
    }
  }
  for (size_t k = b.size(); k-- > 0;) {
    for (size_t j = k + 1; j < b.size(); ++j) b[k] -= a[k][j] * b[j];
    b[k] /= a[k][k];
  }
  return b;
}

/// A damped Newton step, relative to ρ, on Σρ − Σ π_j log ⟨column j, ρ⟩ − μ Σ log ρ_i.
/// Returns the size of the full step.
Number barrier_step(const std::vector<Vector>& columns, const Vector& pi, Number mu, Vector& rho) {
  const size_t size = rho.size();
  std::vector<Vector> hessian(size, Vector(size));
  Vector descent(size);
  for (size_t i = 0; i < size; ++i) {
    hessian[i][i] = mu;
    descent[i] = mu - rho[i];
  }
  for (size_t j = 0; j < pi.size(); ++j) {
    if (pi[j] == 0) continue;
    const Vector share =
        normalised(tabulate(size, [&](size_t i) { return rho[i] * columns[j][i]; }));
    for (size_t i = 0; i < size; ++i) {
      descent[i] += pi[j] * share[i];
      for (size_t k = 0; k < size; ++k) hessian[i][k] += pi[j] * share[i] * share[k];
    }
  }
  const Vector change = solve(hessian, descent);
  const auto [least, most] = std::ranges::minmax(change);
  const Number length = 0.9L / std::max(0.9L, -least);
  for (size_t i = 0; i < size; ++i) rho[i] *= 1 + length * change[i];
  return std::max(most, -least);
}

}  // namespace

Number Kernel::row(size_t i, const Vector& x) const {
  return log_sum_exp(
      tabulate(sources, [&](size_t j) { return x[j] > -infinity ? log(i, j) + x[j] : x[j]; }));
}

Number Kernel::column(size_t j, const Vector& x) const {
  return log_sum_exp(
      tabulate(targets, [&](size_t i) { return x[i] > -infinity ? log(i, j) + x[i] : x[i]; }));
}

Number sum(const Vector& x) { return std::accumulate(x.begin(), x.end(), Number{0}); }

Number dot(const Vector& x, const Vector& y) {
  return sum(tabulate(x.size(), [&](size_t i) { return x[i] == 0 ? 0 : x[i] * y[i]; }));
}

Vector normalised(Vector x) {
  const Number total = sum(x);
  return scaled(std::move(x), 1 / total);
}

Vector logs(Vector x) {
  for (Number& value : x) value = value > 0 ? std::log(value) : -infinity;
  return x;
}

Coupled coupling(const Kernel& kernel, const Vector& rho, const Vector& pi, Vector f, Vector g) {
  Vector plan;
  for (size_t i = 0; i < kernel.targets; ++i) {
    for (size_t j = 0; j < kernel.sources; ++j) {
      const Number mass = rho[i] * pi[j];
      plan.push_back(mass > 0 ? mass * std::exp((f[i] + g[j]) / kernel.alpha + kernel.log(i, j))
                              : 0);
    }
  }
  const Number value = dot(rho, f) + dot(pi, g);
  return {value, std::move(f), std::move(g), std::move(plan)};
}

Coupled sinkhorn(const Kernel& kernel, const Vector& rho, const Vector& pi) {
  const Number alpha = kernel.alpha;
  Vector f(kernel.targets);
  for (int iteration = 0; iteration < 100000; ++iteration) {
    const Vector left = tilted(rho, f, alpha);
    const Vector g = tabulate(pi.size(), [&](size_t j) { return -alpha * kernel.column(j, left); });
    const Vector right = tilted(pi, g, alpha);
    Number error = 0;
    for (size_t i = 0; i < f.size(); ++i) {
      const Number old = std::exchange(f[i], -alpha * kernel.row(i, right));
      if (rho[i] > 0) error += rho[i] * std::abs(old - f[i]) / alpha;
    }
    if (error < 1e-15L) return coupling(kernel, rho, pi, f, g);
  }
  throw std::logic_error("the reference's Sinkhorn iterations did not converge");
}

Number marginal_error(const Vector& plan, const Vector& rho, const Vector& pi) {
  Vector rows = rho;
  Vector columns = pi;
  for (size_t k = 0; k < plan.size(); ++k) {
    rows[k / pi.size()] -= plan[k];
    columns[k % pi.size()] -= plan[k];
  }
  const auto norm = [](const Vector& x) {
    return sum(tabulate(x.size(), [&](size_t i) { return std::abs(x[i]); }));
  };
  return std::max(norm(rows), norm(columns));
}

Certificate certify(const Kernel& kernel, const Vector& h, const Vector& pi, const Vector& rho) {
  const Vector x = tilted(rho, h, -kernel.alpha);
  std::vector<size_t> atoms;  // Only these cost time, so that a long problem can be checked.
  Vector ratios;              // log (π / u)
  Certificate result{0, -infinity};
  for (size_t j = 0; j < pi.size(); ++j) {
    if (pi[j] == 0) continue;
    const Number log_u = kernel.column(j, x);
    result.value -= kernel.alpha * pi[j] * log_u;
    atoms.push_back(j);
    ratios.push_back(std::log(pi[j]) - log_u);
  }
  for (size_t i = 0; i < h.size(); ++i) {
    const auto term = [&](size_t k) { return kernel.log(i, atoms[k]) + ratios[k]; };
    result.gap =
        std::max(result.gap, kernel.alpha * log_sum_exp(tabulate(atoms.size(), term)) - h[i]);
  }
  if (!std::isfinite(result.value)) result.gap = infinity;
  return result;
}

Vector step(const Kernel& kernel, const Vector& h, const Vector& pi) {
  std::vector<Vector> columns;  // Of diag(e^{−h / α}) K, each scaled to a largest entry of 1.
  for (size_t j = 0; j < pi.size(); ++j) {
    const Vector x =
        tabulate(h.size(), [&](size_t i) { return kernel.log(i, j) - h[i] / kernel.alpha; });
    const Number top = std::ranges::max(x);
    columns.push_back(tabulate(h.size(), [&](size_t i) { return std::exp(x[i] - top); }));
  }
  Vector rho(h.size(), 1);
  for (int digits = 0; digits <= 15; ++digits) {
    const Number mu = std::pow(0.1L, digits);
    const Number enough = digits < 15 ? 0.3L : 1e-3L;
    for (int k = 0; k < 100 && barrier_step(columns, pi, mu, rho) > enough; ++k) continue;
  }
  for (Number& weight : rho) weight = weight < 1e-13L ? 0 : weight;  // Held up only by the barrier.
  rho = normalised(rho);
  if (certify(kernel, h, pi, rho).gap < 1e-11L * kernel.alpha) return rho;
  throw std::logic_error("the reference's transport step did not converge");
}

Smoothed smooth(const Kernel& kernel, const Vector& rho) {
  const Vector x = logs(rho);
  Smoothed result{tabulate(kernel.targets, [&](size_t i) { return kernel.row(i, x); })};
  result.log_mass = log_sum_exp(result.log_weights);
  for (Number& value : result.log_weights) value -= result.log_mass;
  return result;
}

Number penalty(const Kernel& kernel, const Vector& pi, size_t i) {
  return dot(pi, tabulate(pi.size(), [&](size_t j) {
               return pi[j] > 0 ? kernel.cost(i, j) + kernel.alpha * kernel.log_z(j) : 0;
             }));
}

Aggregator::Aggregator(Kernel kernel, Setup setup)
    : totals(kernel.targets),
      rate(setup.rate > 0 ? setup.rate : infinity),
      kernel_(std::move(kernel)),
      setup_(std::move(setup)),
      prior_(normalised(setup_.prior.empty() ? Vector(totals.size(), 1)
                                             : Vector(setup_.prior.begin(), setup_.prior.end()))),
      log_weights_(logs(prior_)),
      iterate_(prior_),
      sums_(totals.size()) {
  if (setup_.rule == Rule::transport) {
    log_weights_ = spread(logs(prior_), sums_);
  } else if (setup_.rule != Rule::tracking) {
    log_weights_ = smooth(kernel_, prior_).log_weights;
  }
}

Vector Aggregator::play(const Vector& awake) const {
  const Vector x = tilted(awake, log_weights_, 1);
  const Number total = log_sum_exp(x);
  return tabulate(x.size(),
                  [&](size_t i) { return total > -infinity ? std::exp(x[i] - total) : 0; });
}

void Aggregator::update(const Vector& values, Number target, const Vector& awake, size_t draw) {
  const size_t size = values.size();
  const Vector played = play(awake);
  if (sum(played) == 0) return;
  const auto loss = [&](Number x) { return setup_.forecasts ? (x - target) * (x - target) : x; };
  const Vector x = tabulate(size, [&](size_t i) { return awake[i] > 0 ? values[i] : 0; });
  const Vector losses = tabulate(size, [&](size_t i) { return loss(x[i]); });
  const Number mixed = dot(played, x);
  const bool linear = setup_.forecasts && setup_.gradient;

  Vector h = linear ? scaled(x, 2 * (mixed - target)) : losses;
  if (setup_.corrected) {
    const Number drawn = h.at(draw);
    for (Number& value : h) value += rate / (2 * kernel_.alpha) * (value - drawn) * (value - drawn);
  }
  const Number fill = setup_.forecasts && !linear ? loss(mixed) : dot(played, h);
  for (size_t i = 0; i < size; ++i) {
    h[i] = awake[i] * h[i] + (1 - awake[i]) * fill;
    totals[i] += awake[i] * losses[i] + (1 - awake[i]) * loss(mixed);
  }
  mixture_loss += dot(played, losses);
  paid += loss(mixed);
  learn(h);
}

Number Aggregator::residual() const {
  const Vector h = scaled(sums_, rate);
  return (step_values_ - certify(kernel_, h, prior_, step(kernel_, h, prior_)).value) / rate;
}

Number Aggregator::price_of(size_t learner) const {
  if (setup_.rule == Rule::transport) return penalty(kernel_, prior_, learner) / rate;
  const Number stay = kernel_.log_z(learner) - kernel_.log(learner, learner);
  return (static_cast<Number>(rounds_ - 1) * stay - std::log(prior_[learner])) / rate;
}

/// The logarithms of Σ_j source_j softmax_i(tilt_i − C_ij / α).
Vector Aggregator::spread(const Vector& log_sources, const Vector& tilt) const {
  const Vector x = tabulate(tilt.size(), [&](size_t j) {
    return log_sources[j] > -infinity ? log_sources[j] - kernel_.column(j, tilt) : -infinity;
  });
  return tabulate(tilt.size(), [&](size_t i) { return tilt[i] + kernel_.row(i, x); });
}

/// M_λ(H)
Number Aggregator::potential() const {
  const size_t size = sums_.size();
  const Number heat = rate / kernel_.alpha;
  return dot(prior_, tabulate(size, [&](size_t j) -> Number {
               if (prior_[j] == 0) return 0;
               if (rate == infinity) return std::ranges::min(sums_);
               return (kernel_.log_z(j) - kernel_.column(j, scaled(sums_, -heat))) / heat;
             }));
}

void Aggregator::learn(const Vector& h) {
  const size_t size = h.size();
  const Number expected = dot(play(Vector(size, 1)), h);
  const Number old_potential = setup_.rule == Rule::transport ? potential() : 0;
  for (size_t i = 0; i < size; ++i) sums_[i] += h[i];
  squared_ranges += std::pow(std::ranges::max(h) - std::ranges::min(h), 2);
  ++rounds_;
  if (setup_.rule == Rule::transport) return learn_transport(expected, old_potential);
  if (setup_.rule == Rule::tracking) {
    Vector x = tabulate(size, [&](size_t i) { return log_weights_[i] - rate * h[i]; });
    const Number log_total = log_sum_exp(x);
    for (Number& value : x) value -= log_total;
    gap += expected + log_total / rate;
    log_weights_ = spread(x, Vector(size));
    return;
  }
  log_mass += smooth(kernel_, iterate_).log_mass;
  const bool proximal = setup_.rule == Rule::proximal;
  const Vector losses = scaled(proximal ? h : sums_, rate);
  const Vector from = proximal ? iterate_ : prior_;
  iterate_ = step(kernel_, losses, from);
  step_values_ += certify(kernel_, losses, from, iterate_).value;
  log_weights_ = smooth(kernel_, iterate_).log_weights;
}

void Aggregator::learn_transport(Number expected, Number old_potential) {
  const Number increase = expected - (potential() - old_potential);
  if (rate == infinity && increase <= 1e-15L * std::abs(expected)) return;
  gap += increase;
  if (setup_.rate == 0) {
    const auto radius = [&](size_t i) { return penalty(kernel_, prior_, i); };
    rate = std::ranges::max(tabulate(sums_.size(), radius)) / gap;
  }
  log_weights_ = spread(logs(prior_), scaled(sums_, -rate / kernel_.alpha));
}

}  // namespace exact
