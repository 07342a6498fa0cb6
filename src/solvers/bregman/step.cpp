// A primal-dual interior-point method. Its barrier makes it indifferent both to a gradient that is
// infinite at the boundary and to which weights end at 0; a last phase takes the barrier's trace
// out of the small weights.

#include <algorithm>
#include <cmath>
#include <limits>

#include "bregot/bregman_step.hpp"
#include "src/core/require.hpp"
#include "src/solvers/bregman/newton.hpp"
#include "src/solvers/bregman/objective.hpp"

namespace bregot {
namespace detail::bregman {
namespace {

// Stands in for a weight that underflows, where Φ has no gradient at 0.
constexpr double least_weight = 1e-300;
// The share of a gradient's size that steps built from its differences can resolve.
constexpr double resolution = 1024 * std::numeric_limits<double>::epsilon();

/// The longest step up to 1 that takes no more than the share `most` of any coordinate.
double longest_step(const Vector& from, const Vector& step, double most) {
  double length = 1;
  for (std::size_t i = 0; i < from.size(); ++i) {
    if (step[i] < 0) length = std::min(length, most * from[i] / -step[i]);
  }
  return length;
}

class Solver {
 public:
  Solver(Objective& objective, const BregmanOptions& options)
      : objective_(objective), options_(options), system_(objective, at_) {}

  BregmanResult run() {
    if (enter()) follow_path();
    if (result_.converged) settle();
    result_.weights = objective_.weights(best_.x);
    result_.value = objective_.value(best_.x, best_.g);
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool certified() const { return gap_ <= tolerance_; }
  [[nodiscard]] bool may_iterate() const { return result_.iterations < options_.max_iterations; }

  /// Takes the certificate of the iterate, and keeps it if it passes or is the best so far.
  void judge() {
    const double rounding =
        resolution * (objective_.magnitude(at_.x, at_.g) + system_.sensitivity());
    gap_ = objective_.gap(at_.x, at_.g);
    tolerance_ = options_.tolerance.value_or(std::max(1e-10, rounding));
    aim_ = std::max(std::min(tolerance_, 1e-10), rounding);
    if (certified() || best_.x.empty() || (!result_.converged && gap_ < result_.gap)) {
      best_ = at_;
      result_.gap = gap_;
      result_.tolerance = tolerance_;
      result_.converged = certified();
    }
  }

  /// Judges `x`, and returns whether the gradient is finite there.
  bool visit(const Vector& x) {
    at_.x = x;
    const bool finite = objective_.gradient(at_.x, at_.g);
    judge();
    return finite;
  }

  /// Finds the first iterate. Returns false if one of the points on the way is certified.
  bool enter() {
    Vector x = objective_.start();
    visit(x);
    if (certified()) return false;
    const double start_gap = gap_;
    const Vector inside = objective_.inside();
    if (x != inside) visit(inside);
    if (certified()) return false;
    // The better the start, the less it is pulled off the boundary.
    const double pull = start_gap < gap_ / 2 ? std::max(start_gap / gap_, 1e-12) : 0.5;
    for (std::size_t i = 0; i < x.size(); ++i) x[i] += pull * (inside[i] - x[i]);
    require(visit(x), "the potential's gradient is infinite at weights that are all positive");
    if (certified()) return false;

    const double barrier = std::min(gap_, std::numeric_limits<double>::max()) / size();
    for (const double weight : x) at_.z.push_back(barrier / weight);
    add_slopes_to_multipliers();
    return true;
  }

  void add_slopes_to_multipliers() {
    system_.probe();
    system_.precondition();
    Vector slopes = at_.g;
    system_.project(slopes);
    for (std::size_t i = 0; i < slopes.size(); ++i) {
      if (at_.z[i] > 0 && slopes[i] > 0) at_.z[i] += slopes[i];
    }
  }

  [[nodiscard]] double size() const { return static_cast<double>(objective_.size()); }
  /// Well below what the certificate needs, so that the weights bound for 0 stand out. If that
  /// fails, as high as it allows, since the barrier's margin absorbs the rounding of steep slopes.
  [[nodiscard]] double least_barrier() const { return (idle_ < 3 ? 1e-3 : 0.2) * aim_ / size(); }

  void follow_path() {
    while (may_iterate() && advance()) {
      const bool had_converged = result_.converged;
      judge();
      const bool at_end = barrier_ <= 2 * least_barrier();
      if (certified() && (at_end || had_converged)) return;
      if ((at_end || gap_ <= aim_) && ++idle_ == 25) return;
      system_.probe();
    }
  }

  /// One Newton step toward the central path. Returns false if there is none to take.
  bool advance() {
    auto& [x, g, z] = at_;
    const std::size_t n = x.size();
    system_.precondition();
    Vector r(n);
    for (std::size_t i = 0; i < n; ++i) r[i] = g[i] - z[i];
    system_.project(r);
    // Counting the dual residual keeps the barrier from running ahead of a curved Φ.
    double distance = 0;
    for (std::size_t i = 0; i < n; ++i) distance += z[i] > 0 ? x[i] * (z[i] + std::abs(r[i])) : 0;
    // It never rises, since that can cycle.
    barrier_ = std::max(std::min(barrier_, shrink_ * distance / size()), least_barrier());

    Vector allowance(n);
    const double shared = std::max(barrier_ * size(), 0.7 * aim_);
    for (std::size_t i = 0; i < n; ++i) {
      r[i] = z[i] > 0 ? barrier_ / x[i] - z[i] - r[i] : 0;
      allowance[i] = z[i] > 0 ? 0.3 * (barrier_ / x[i] + shared) : 0;
    }
    system_.project(r);
    const Vector dx = system_.solve(r, allowance);
    Vector dz(n);
    double descent = 0;
    for (std::size_t i = 0; i < n; ++i) {
      if (z[i] == 0) continue;
      dz[i] = (barrier_ - z[i] * dx[i]) / x[i] - z[i];
      descent += dx[i] * r[i] + aim_ * std::abs(dx[i]);  // With room for rounding.
    }
    if (!std::isfinite(descent)) return false;

    const double most = 1 - 0.1 * shrink_;
    const double primal = search(dx, longest_step(x, dx, most), descent);
    if (primal == 0) return false;
    const double dual = longest_step(z, dz, most);
    for (std::size_t i = 0; i < n; ++i) z[i] += dual * dz[i];
    const double cut = 1 - std::min(primal, dual);
    shrink_ = std::clamp(cut * cut, std::max(0.2 * shrink_, 1e-3), 0.5);
    ++result_.iterations;
    return true;
  }

  /// Moves along `dx` no further than the slope stays below the one it began with, and returns the
  /// length. Slopes keep their digits near the minimum, where values do not.
  double search(const Vector& dx, double length, double descent) {
    Vector x(dx.size());
    Vector g;
    for (int trial = 0; trial < 60; ++trial, length *= 0.6) {
      for (std::size_t i = 0; i < x.size(); ++i) x[i] = at_.x[i] + length * dx[i];
      system_.restore(x);
      if (!std::ranges::all_of(x, [](double weight) { return std::isfinite(weight); })) break;
      if (!objective_.gradient(x, g)) continue;
      double rise = 0;
      for (std::size_t i = 0; i < x.size(); ++i) rise += dx[i] * (g[i] - at_.g[i]);
      if (rise > 1.8 * descent) continue;
      at_.x.swap(x);
      at_.g.swap(g);
      return length;
    }
    return 0;
  }

  /// Lets go of the weights that only the barrier holds up, and solves again for the others. If
  /// that loses the certificate, the last certified iterate stands.
  void settle() {
    at_ = best_;
    // A start can be certified while its tiny weights are far off, and `mirror` would keep them so.
    if (at_.z.empty()) {
      for (const double weight : at_.x) at_.z.push_back(weight > 0 ? aim_ : 0);
      add_slopes_to_multipliers();
    }
    for (int pass = 0; pass < 8; ++pass) {
      system_.probe();
      const double change = drop_small_weights();
      if (pass == 0 && change == 0) return;
      if (!evaluate_dropped()) return;
      judge();
      if (!certified()) {
        if (!may_iterate() || !advance()) return;
        judge();
      }
      if (certified() && change < 1e-3) return;
    }
  }

  /// Takes a Newton step in log x for each small weight, and holds it. That is exact for entropy,
  /// and underflows to 0 where the curvature is bounded. Returns the largest change in a log.
  double drop_small_weights() {
    auto& [x, g, z] = at_;
    const Vector& stiffness = system_.stiffness();
    system_.precondition();
    Vector slopes(x.size());
    for (std::size_t i = 0; i < x.size(); ++i) slopes[i] = g[i] - z[i];
    system_.project(slopes);
    double change = 0;
    for (std::size_t i = 0; i < objective_.learners(); ++i) {
      const bool propped = z[i] > (x[i] < 1e-9 ? 1e-6 : 100) * stiffness[i] && x[i] < 1e-4;
      if (x[i] == 0 || (z[i] > 0 && !propped)) continue;
      // Stopping short leaves the slope positive while the other weights adjust.
      const double slope = slopes[i] + z[i] - std::min(aim_, z[i] > 0 ? z[i] / 2 : aim_);
      const double lowered = std::min(x[i] * std::exp(-slope / stiffness[i]), 1e-4);
      if (std::isnan(lowered)) continue;
      change = std::max(change, std::abs(std::log(std::max(lowered, least_weight) / x[i])));
      x[i] = lowered < least_weight ? 0 : lowered;
      z[i] = 0;
    }
    system_.precondition();
    system_.restore(x);
    return change;
  }

  /// Takes the gradient, after raising each weight of 0 that has none.
  bool evaluate_dropped() {
    if (!std::ranges::all_of(at_.x, [](double weight) { return std::isfinite(weight); })) {
      return false;
    }
    if (objective_.gradient(at_.x, at_.g)) return true;
    for (std::size_t i = 0; i < at_.x.size(); ++i) {
      if (at_.x[i] == 0 && !std::isfinite(at_.g[i])) at_.x[i] = least_weight;
    }
    return objective_.gradient(at_.x, at_.g);
  }

  Objective& objective_;
  const BregmanOptions& options_;
  Iterate at_;
  Iterate best_;
  NewtonSystem system_;
  BregmanResult result_;
  double gap_ = 0;
  double tolerance_ = 0;
  double aim_ = 0;  // The gap worked toward: one that is tight, and that rounding allows.
  double barrier_ = std::numeric_limits<double>::infinity();
  int idle_ = 0;         // Iterations at the end of the path.
  double shrink_ = 0.1;  // The share of the distance to the minimum that the next barrier keeps.
};

}  // namespace
}  // namespace detail::bregman

BregmanResult bregman_step(const Potential& potential, const BregmanProblem& problem,
                           const BregmanOptions& options) {
  const double tolerance = options.tolerance.value_or(1);
  detail::require(tolerance > 0 && std::isfinite(tolerance),
                  "the tolerance must be positive and finite, not {}", tolerance);
  detail::require(options.max_iterations >= 0, "max_iterations must not be negative, but is {}",
                  options.max_iterations);
  detail::bregman::Objective objective(potential, problem);
  return detail::bregman::Solver(objective, options).run();
}

}  // namespace bregot
