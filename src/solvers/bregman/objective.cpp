#include "src/solvers/bregman/objective.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "bregot/priors.hpp"
#include "src/core/require.hpp"
#include "src/solvers/prior.hpp"

namespace bregot::detail::bregman {
namespace {

constexpr double epsilon = std::numeric_limits<double>::epsilon();
constexpr double infinity = std::numeric_limits<double>::infinity();
// What Φ leaves unwritten is then found out.
constexpr double unwritten = std::numeric_limits<double>::quiet_NaN();

void require_finite(std::span<const double> values, std::string_view what) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    require(std::isfinite(values[i]),
            "the {} of learner {} (counting from 0) is {}; it must be finite", what, i, values[i]);
  }
}

}  // namespace

Objective::Objective(const Potential& potential, const BregmanProblem& problem)
    : potential_(potential), problem_(problem) {
  const std::size_t p = problem.losses.size();
  require(potential.value && potential.gradient, "the potential needs a value and a gradient");
  require(p > 0, "a Bregman step needs the loss of at least one learner");
  require_finite(problem.losses, "loss");
  require(problem.rate >= 0 && std::isfinite(problem.rate),
          "the rate must be finite and not negative, not {}", problem.rate);

  prior_ = distribution(problem.prior, "prior");
  prior_value_ = potential_at(prior_, "the prior");
  prior_gradient_.assign(p, unwritten);
  potential.gradient(prior_, prior_gradient_);
  for (std::size_t i = 0; i < p; ++i) {
    if (prior_[i] == 0 && prior_gradient_[i] == -infinity) continue;
    require(std::isfinite(prior_gradient_[i]),
            "the potential's gradient at the prior is {} for learner {} (counting from 0), whose "
            "weight is {}; it must be finite, or -inf at a weight of 0",
            prior_gradient_[i], i, prior_[i]);
    allowed_.push_back(i);
  }
  apply_budget();

  double least = infinity;
  for (const std::size_t i : allowed_) least = std::min(least, problem.losses[i]);
  for (const std::size_t i : allowed_) {
    const double behind = problem.rate * (problem.losses[i] - least);
    require(behind <= 1e100,
            "the rate times the loss of learner {} (counting from 0) is {} above the least; the "
            "limit is 1e100",
            i, behind);
    linear_.push_back(behind - prior_gradient_[i]);
  }
  argument_.resize(p);
  answer_.resize(p);
}

Vector Objective::distribution(std::span<const double> values, std::string_view what) const {
  const auto p = static_cast<Index>(problem_.losses.size());
  const Distribution checked(values, 1, p, 0, what);
  Vector weights;
  weights.reserve(problem_.losses.size());
  for (Index i = 0; i < p; ++i) weights.push_back(checked.at(0, i));
  return weights;
}

double Objective::potential_at(const Vector& weights, std::string_view where) const {
  const double value = potential_.value(weights);
  if (!std::isfinite(value)) {
    refuse("the potential's value at {} is {}; it must be finite{}", where, value,
           std::ranges::min(weights) == 0 ? ", and its limit where a weight is 0" : "");
  }
  return value;
}

void Objective::apply_budget() {
  const std::span criteria = problem_.criteria;
  if (!problem_.budget) {
    require(criteria.empty(), "there are criteria, but no budget");
    return;
  }
  const double budget = *problem_.budget;
  require(!std::isnan(budget), "the budget is not a number");
  require(criteria.size() == prior_.size(), "there are {} losses, but {} criteria", prior_.size(),
          criteria.size());
  require_finite(criteria, "criterion");
  const auto [cheapest, dearest] =
      std::ranges::minmax(allowed_, {}, [&](std::size_t i) { return criteria[i]; });
  const double room = budget - criteria[cheapest];
  require(room >= 0,
          "the budget {} is below the criterion of the cheapest learner that may have weight, {}",
          budget, criteria[cheapest]);
  if (budget >= criteria[dearest]) return;
  // With no room, or so little that a dear learner's share underflows, there is no interior.
  if (!((criteria[dearest] - budget) / room < 1e100)) {
    require(room == 0, "the criteria {} and {} are too far apart for the budget {}",
            criteria[cheapest], criteria[dearest], budget);
    std::erase_if(allowed_, [&](std::size_t i) { return criteria[i] > budget; });
    return;
  }
  for (const std::size_t i : allowed_) excess_.push_back((criteria[i] - budget) / room);
  excess_.push_back(1);
}

double Objective::overspend(const Vector& x) const {
  return static_cast<double>(std::inner_product(x.begin(), x.end() - 1, excess_.begin(), 0.0L));
}

Vector Objective::inside() const {
  const double even = 1 / static_cast<double>(learners());
  Vector x(size(), even);
  if (!budgeted()) return x;
  // The dearer a learner, the less it gets, and the cheapest takes the rest: half the room is left.
  for (std::size_t i = 0; i < learners(); ++i) x[i] = even / std::max(1.0, 2 * (excess_[i] + 1));
  const long double given = std::accumulate(x.begin(), x.end() - 1, 0.0L);
  x[static_cast<std::size_t>(std::ranges::min_element(excess_) - excess_.begin())] +=
      static_cast<double>(1 - given);
  x.back() = -overspend(x);
  return x;
}

Vector Objective::start() const {
  const Vector all = problem_.start.empty() ? prior_ : distribution(problem_.start, "start");
  Vector x(size());
  long double sum = 0;
  for (std::size_t i = 0; i < learners(); ++i) sum += x[i] = all[allowed_[i]];
  if (sum == 0) return inside();
  for (double& weight : x) weight = static_cast<double>(weight / sum);
  if (!budgeted()) return x;
  if (const double over = overspend(x); over > 0) {
    const Vector safe = inside();
    const double kept = safe.back() / (over + safe.back());
    for (std::size_t i = 0; i < learners(); ++i) x[i] = kept * x[i] + (1 - kept) * safe[i];
  }
  x.back() = std::max(-overspend(x), 0.0);
  return x;
}

bool Objective::gradient(const Vector& x, Vector& g) {
  for (std::size_t i = 0; i < learners(); ++i) {
    argument_[allowed_[i]] = std::min(x[i], 1.0);
    answer_[allowed_[i]] = unwritten;
  }
  potential_.gradient(argument_, answer_);
  g.resize(size());
  bool finite = true;
  for (std::size_t i = 0; i < learners(); ++i) {
    g[i] = answer_[allowed_[i]] + linear_[i];
    if (std::isfinite(g[i])) continue;
    require(!std::isnan(g[i]),
            "the potential's gradient is not a number for learner {} (counting from 0), at the "
            "weight {}",
            allowed_[i], x[i]);
    finite = false;
  }
  if (budgeted()) g.back() = 0;
  return finite;
}

double Objective::gap(const Vector& x, const Vector& g) const {
  const std::span slopes(g.data(), learners());
  if (!std::ranges::all_of(slopes, [](double slope) { return std::isfinite(slope); })) {
    return infinity;
  }
  const long double mass = std::accumulate(x.data(), x.data() + learners(), 0.0L);
  if (std::abs(mass - 1) > 16 * epsilon) return infinity;
  long double mean = 0;
  for (std::size_t i = 0; i < learners(); ++i) mean += static_cast<long double>(x[i]) * g[i];
  mean /= mass;
  long double gap = mean - std::ranges::min(slopes);
  if (budgeted()) {
    if (overspend(x) > 16 * epsilon) return infinity;
    const Vector best = budget_prior(slopes, std::span(excess_.data(), learners()), 0);
    gap = 0;
    for (std::size_t i = 0; i < learners(); ++i) gap += best[i] * (mean - g[i]);
  }
  return std::max(static_cast<double>(gap), 0.0);
}

double Objective::magnitude(const Vector& x, const Vector& g) const {
  double terms = 0;
  for (std::size_t i = 0; i < learners(); ++i) {
    if (!std::isfinite(g[i])) continue;
    terms += x[i] * (std::abs(g[i] - linear_[i]) + std::abs(linear_[i]));
  }
  return terms;
}

double Objective::value(const Vector& x, const Vector& g) const {
  const double potential = potential_at(weights(x), "the weights found");
  long double loss = 0;
  long double tangent = 0;  // ⟨∇Φ(μ), ρ − μ⟩
  long double ceiling = 0;  // ⟨∇Φ(ρ) − ∇Φ(μ), ρ − μ⟩, which B cannot exceed.
  long double terms = 1 + std::abs(potential) + std::abs(prior_value_);
  std::size_t next = 0;
  for (std::size_t i = 0; i < prior_.size(); ++i) {
    if (next == learners() || allowed_[next] != i) {
      if (prior_[i] == 0) continue;
      tangent -= prior_gradient_[i] * prior_[i];
      // The budget shut this learner out, so its derivative is not at hand.
      ceiling = std::numeric_limits<long double>::infinity();
      continue;
    }
    const double weight = x[next];
    const double slope = g[next] - linear_[next];
    loss += static_cast<long double>(weight) * problem_.losses[i];
    tangent += prior_gradient_[i] * (weight - prior_[i]);
    ceiling += (slope - prior_gradient_[i]) * (weight - prior_[i]);
    terms += (std::abs(prior_gradient_[i]) + std::abs(g[next])) * (weight + prior_[i]);
    ++next;
  }
  // The certificate rests on the gradient alone, so hold it against the value at least once.
  const long double divergence = potential - prior_value_ - tangent;
  if (divergence < -1e-6 * terms || divergence > ceiling + 1e-6 * terms) {
    refuse(
        "the potential is not convex, or its gradient is not that of its value: the divergence of "
        "the weights found from the prior is {}, outside [0, {}]",
        static_cast<double>(divergence), static_cast<double>(ceiling));
  }
  return static_cast<double>(problem_.rate * loss + divergence);
}

Vector Objective::weights(const Vector& x) const {
  Vector all(prior_.size());
  for (std::size_t i = 0; i < learners(); ++i) all[allowed_[i]] = std::min(x[i], 1.0);
  return all;
}

}  // namespace bregot::detail::bregman
