// A primal-dual barrier method: Newton steps on the loss − μ Σ log(bound), with μ lowered whenever
// they have come near its minimum. The barrier also settles what collinear columns leave open.

#include "src/solvers/oracle/barrier.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

namespace bregot::hindsight {
namespace {

constexpr double step_share = 0.995;  // To the nearest bound.
constexpr int most_steps = 500;
constexpr int most_last_steps = 6;  // Near the minimum for the last μ.

struct Line {
  bool bound = false;
  double value = 0;
  double change = 0;      // In a whole step.
  double multiplier = 0;  // Of a bound.
};

class Barrier {
 public:
  Barrier(Design& design, Method method, ScalarLoss loss, std::size_t bounds)
      : design_(&design),
        loss_(loss),
        bounds_(static_cast<double>(bounds)),
        equations_(design, method, [this](const auto& visit) {
          pass([&](Values z, const Line& row) { visit(z, weight(row)); });
        }) {
    design.pass([&](Values, double target) {
      lines_.push_back({.bound = lines_.size() < bounds, .value = target});
    });
  }

  Solution solve(double sought) {
    const double last_mu = sought / bounds_;
    double size = 0;
    for (const Line& row : lines_) size += row.bound ? 0 : std::abs(loss_(row.value));
    mu_ = std::max(0.1 * size / bounds_, last_mu);
    for (Line& row : lines_) row.multiplier = row.bound ? mu_ / row.value : 0;

    Solution best{.model = Vector(design_->width())};
    for (int steps = 0, last_steps = 0; steps < most_steps && last_steps < most_last_steps;
         ++steps) {
      const auto [step, decrement] = newton_step(last_mu);
      best.gap = bounds_ * mu_ + decrement;
      if (!std::isfinite(decrement) || design_->exhausted()) break;
      const double length = advance(step, decrement);
      add_multiple(best.model, length, step);
      if (length == 0 || (mu_ == last_mu && decrement < 1e-10 * mu_)) break;
      if (mu_ == last_mu && decrement < 0.1 * mu_) ++last_steps;
    }
    return best;
  }

 private:
  struct Step {
    Vector model;
    double decrement = 0;  // Twice what it should gain.
  };

  void pass(const std::function<void(Values, Line&)>& visit) {
    auto line = lines_.begin();
    design_->pass([&](Values z, double) { visit(z, *line++); });
  }

  [[nodiscard]] double weight(const Line& row) const {
    if (row.bound) return row.multiplier / row.value;
    if (loss_.kind == LossKind::square) return 2;
    const double fall = -loss_.slope(row.value);
    return fall * (loss_.kind == LossKind::logistic ? -loss_.slope(-row.value) : fall);
  }

  /// Lowers μ first, if the step for the present one is short.
  Step newton_step(double last_mu) {
    Vector descent(design_->width());
    Vector inwards(design_->width());
    pass([&](Values z, const Line& row) {
      add_multiple(row.bound ? inwards : descent,
                   row.bound ? 1 / row.value : -loss_.slope(row.value), z);
    });
    equations_.refresh();
    for (bool lowered = false;; lowered = true) {
      Vector right = descent;
      add_multiple(right, mu_, inwards);
      Step step{.model = equations_.solve(right)};
      step.decrement = dot(right, step.model);
      if (lowered || mu_ == last_mu || step.decrement > 0.5 * bounds_ * mu_) return step;
      mu_ = std::max(mu_ / 30, last_mu);
    }
  }

  /// The barrier function after so much of the step, and the size of its terms.
  std::pair<double, double> merit(double length) {
    const bool floored = loss_.kind == LossKind::log_wealth;  // The floor would pass for a plateau.
    double total = 0;
    double size = 0;
    for (const Line& row : lines_) {
      const double value = row.value + length * row.change;
      double term = row.bound ? -mu_ * std::log(value) : loss_(value);
      if (floored && !row.bound && value < detail::scalar::log_floor<double>)
        term = detail::infinity<double>;
      total += term;
      size += std::abs(term) + (floored && !row.bound ? 1 : 0);
    }
    return {total, size};
  }

  /// Takes as much of the step as lowers the barrier function, and returns that share.
  double advance(Values step, double decrement) {
    double primal_fall = step_share;
    double dual_fall = step_share;
    pass([&](Values z, Line& row) {
      row.change = dot(z, step);
      if (!row.bound) return;
      primal_fall = std::max(primal_fall, -row.change / row.value);
      dual_fall = std::max(dual_fall, -multiplier_change(row) / row.multiplier);
    });
    const auto [start, size] = merit(0);
    double length = step_share / primal_fall;
    while (merit(length).first > start - 0.01 * length * decrement + 1e-13 * size) {
      length /= 2;
      if (length < 1e-20) return 0;
    }
    for (Line& row : lines_) {
      if (row.bound) row.multiplier += step_share / dual_fall * multiplier_change(row);
      row.value += length * row.change;
    }
    return length;
  }

  [[nodiscard]] double multiplier_change(const Line& row) const {
    return (mu_ - row.multiplier * row.change) / row.value - row.multiplier;
  }

  Design* design_;
  ScalarLoss loss_;
  double bounds_;
  NormalEquations equations_;
  std::vector<Line> lines_;
  double mu_ = 0;
};

}  // namespace

Solution least_within_bounds(Design& design, Method method, ScalarLoss loss, std::size_t bounds,
                             double sought) {
  return Barrier(design, method, loss, bounds).solve(sought);
}

}  // namespace bregot::hindsight
