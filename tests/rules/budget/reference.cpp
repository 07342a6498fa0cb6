#include "tests/rules/budget/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace reference {
namespace {

constexpr Number endless = std::numeric_limits<Number>::infinity();

Number inner(const Vector& x, const Vector& y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), Number{0});
}

}  // namespace

Number best_mixture(const Vector& losses, const Vector& criteria, Number budget) {
  Number best = endless;
  for (std::size_t i = 0; i < losses.size(); ++i) {
    if (criteria[i] > budget) continue;
    best = std::min(best, losses[i]);
    for (std::size_t j = 0; j < losses.size(); ++j) {
      if (criteria[j] <= budget) continue;
      const Number share = (budget - criteria[i]) / (criteria[j] - criteria[i]);
      best = std::min(best, losses[i] + share * (losses[j] - losses[i]));
    }
  }
  return best;
}

Budgeted::Budgeted(const Setup& setup, const std::vector<double>& given, Number cap, Number alpha)
    : criteria(given.begin(), given.end()),
      budget(cap),
      rate(setup.rate > 0 ? setup.rate : endless),
      alpha_(alpha),
      setup_(setup),
      generator_(setup.divergence),
      plain_(given.size(), setup),
      w_(generator_.weighted ? plain_.prior : Vector(given.size(), 1)),
      sums_(given.size()) {
  for (std::size_t i = 0; i < given.size(); ++i) {
    dual_.push_back(alpha > 0 ? 0 : generator_.derivative(plain_.prior[i] / w_[i]));
  }
  solve();
}

/// log P_ij
Number Budgeted::log_kernel(std::size_t i, std::size_t j) const {
  Number sum = 0;
  for (const Number other : criteria) sum += std::exp(-std::abs(other - criteria[j]) / alpha_);
  return -std::abs(criteria[i] - criteria[j]) / alpha_ - std::log(sum);
}

Budgeted::Solved Budgeted::unconstrained(const Vector& scores) const {
  const std::size_t size = scores.size();
  Solved solved{Vector(size), scores, 0};
  if (alpha_ == 0) {
    const Normalised found = normalise(generator_, scores, w_);
    solved.weights = found.weights;
    for (Number& y : solved.dual) y = std::max(y + found.constant, generator_.derivative(0));
    return solved;
  }
  const Number top = std::ranges::max(scores);
  for (std::size_t j = 0; j < size; ++j) {
    Vector terms;
    for (std::size_t i = 0; i < size; ++i) {
      terms.push_back(std::exp((scores[i] - top - std::abs(criteria[i] - criteria[j])) / alpha_));
    }
    const Number sum = std::accumulate(terms.begin(), terms.end(), Number{0});
    for (std::size_t i = 0; i < size; ++i) solved.weights[i] += plain_.prior[j] * terms[i] / sum;
    solved.potential += plain_.prior[j] * (std::log(sum) + top / alpha_ + log_kernel(j, j));
  }
  return solved;
}

Budgeted::Solved Budgeted::constrained(const Vector& awake) const {
  Vector costs;
  for (std::size_t i = 0; i < awake.size(); ++i) costs.push_back(awake[i] * (criteria[i] - budget));
  const auto at = [&](Number price) {
    Vector scores = dual_;
    for (std::size_t i = 0; i < scores.size(); ++i) {
      if (!setup_.mirror && rate < endless) scores[i] -= rate * sums_[i];
      scores[i] = awake[i] > 0 ? scores[i] - price * costs[i] : -endless;
    }
    return unconstrained(scores);
  };
  const auto overspends = [&](Number price) { return inner(at(price).weights, costs) > 0; };
  if (!overspends(0)) return at(0);
  Number low = 0;
  Number high = 1;
  while (overspends(high)) high *= 2;
  for (int step = 0; step < 56; ++step) {
    const Number middle = (low + high) / 2;
    (overspends(middle) ? low : high) = middle;
  }
  return at(high);
}

void Budgeted::solve() {
  const Solved solved = constrained(Vector(sums_.size(), 1));
  weights = solved.weights;
  transport_potential_ = solved.potential;
  if (setup_.mirror) dual_ = solved.dual;
}

Vector Budgeted::play(const Vector& awake) const {
  if (std::ranges::min(awake) == 1) return weights;
  Vector played = constrained(awake).weights;
  const Number mass = inner(played, awake);
  for (std::size_t i = 0; i < played.size(); ++i) played[i] *= awake[i] / mass;
  return played;
}

Number Budgeted::potential() const {
  if (rate == endless) return best_mixture(sums_, criteria, budget);
  if (alpha_ > 0) return -alpha_ / rate * transport_potential_;
  return inner(weights, sums_) + plain_.divergence(weights, plain_.prior) / rate;
}

Number Budgeted::radius() const {
  const Number leak = generator_.q == 0 ? 0.01L : 0;
  Number most = 0;
  for (std::size_t i = 0; i < sums_.size(); ++i) {
    Vector vertex = plain_.prior;
    for (Number& weight : vertex) weight *= leak;
    vertex[i] += 1 - leak;
    Number penalty = 0;
    for (std::size_t j = 0; alpha_ > 0 && j < sums_.size(); ++j) {
      penalty -= plain_.prior[j] * alpha_ * log_kernel(i, j);
    }
    most = std::max(most, alpha_ > 0 ? penalty : plain_.divergence(vertex, plain_.prior));
  }
  return most;
}

void Budgeted::learn(const Vector& signal) {
  const Vector before = weights;
  if (setup_.mirror) {
    for (std::size_t i = 0; i < signal.size(); ++i) dual_[i] -= rate * signal[i];
    solve();
    gap +=
        inner(before, signal) - inner(weights, signal) - plain_.divergence(weights, before) / rate;
    return;
  }
  const Number old_potential = potential();
  for (std::size_t i = 0; i < signal.size(); ++i) sums_[i] += signal[i];
  if (rate < endless) solve();
  const Number step = inner(before, signal) - (potential() - old_potential);
  if (rate < endless || step > 1e-12L) gap += step;
  if (setup_.rate > 0 || gap == 0) return;
  rate = radius() / gap;
  solve();
}

}  // namespace reference
