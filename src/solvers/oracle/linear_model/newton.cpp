#include "src/solvers/oracle/linear_model/newton.hpp"

#include <algorithm>
#include <cmath>

#include "src/solvers/oracle/linear_model/progress.hpp"

namespace bregot::hindsight {
namespace {

struct LogisticRow {
  double label = 0;
  double margin = 0;
  double change = 0;  // Of the margin, in a whole step.
  double weight = 0;
};

double logistic(double margin) {
  return std::max(-margin, 0.0) + std::log1p(std::exp(-std::abs(margin)));
}

/// How much of the Newton step to take; 0 if none helps.
double step_length(RowStates<LogisticRow>& rows, double loss) {
  const auto loss_at = [&](double length) {
    double total = 0;
    rows.read([&](Values, const LogisticRow& row) {
      total += logistic(row.margin + length * row.change);
    });
    return total;
  };
  const double rounding = 1e-13 * loss;
  double length = 1;
  double reached = loss_at(length);
  while (std::isnan(reached) || reached > loss + rounding) {
    length /= 4;
    if (length < 1e-12) return 0;
    reached = loss_at(length);
  }
  // Where some rows can be separated, a whole step only divides their loss by e.
  while (length >= 1 && reached > separated) {
    const double further = loss_at(2 * length);
    if (further >= reached - rounding) break;
    length *= 2;
    reached = further;
  }
  return length;
}

}  // namespace

Solution least_squares(Design& design, double rounding) {
  // On orthogonal columns the first direction is already the answer.
  NormalEquations equations(design, Method::conjugate_gradients, [&](const auto& visit) {
    design.pass([&](Values z, double) { visit(z, 1); });
  });
  equations.refresh();
  const auto rows = static_cast<double>(design.rows());
  Progress progress(design);
  Vector model(design.width());
  Vector step;
  for (bool first = true;; first = false) {
    double loss = 0;
    Vector descent(design.width());
    const auto add = [&](Values z, double residual) {
      loss += residual * residual;
      add_multiple(descent, residual, z);
    };
    if (first) {
      design.pass(add);
    } else {
      design.rewrite(design.width(), [&](Values z, double target, std::span<double> same) {
        std::ranges::copy(z, same.begin());
        const double residual = target - dot(z, step);
        add(z, residual);
        return residual;
      });
    }
    if (loss <= rows * rounding * rounding) return {.model = model, .converged = true};
    // The residuals are the targets now, so the model that matters is of their size.
    if (!progress.record(model, loss, 2 * norm(descent) * std::sqrt(loss / rows))) {
      Solution best = progress.result();
      best.model = model;  // The one whose residuals the design holds.
      return best;
    }
    step = equations.solve(descent);
    add_multiple(model, 1, step);
  }
}

Solution least_logistic(Design& design, Method method) {
  RowStates<LogisticRow> rows(design,
                              [](Values, double label) { return LogisticRow{.label = label}; });
  NormalEquations equations(design, method, [&](const auto& visit) {
    rows.read([&](Values z, const LogisticRow& row) { visit(z, row.weight); });
  });
  Progress progress(design);
  Vector model(design.width());
  for (double length = 0;;) {
    double loss = 0;
    Vector descent(design.width());
    rows.update([&](Values z, LogisticRow& row) {
      // Computed afresh, the margin of a wild row would be too noisy to settle.
      row.margin += length * row.change;
      const double odds = std::exp(-std::abs(row.margin));
      row.weight = odds / ((1 + odds) * (1 + odds));
      loss += logistic(row.margin);
      add_multiple(descent, row.label * (row.margin > 0 ? odds : 1) / (1 + odds), z);
    });
    if (loss < separated) return {.model = model, .converged = true};
    if (!progress.record(model, loss, room_to_fall(descent, model))) break;

    equations.refresh();
    const Vector step = equations.solve(descent);
    rows.update([&](Values z, LogisticRow& row) { row.change = row.label * dot(z, step); });
    length = step_length(rows, loss);
    add_multiple(model, length, step);
    if (length == 0 || runs_away(model)) break;
  }
  return progress.result();
}

}  // namespace bregot::hindsight
