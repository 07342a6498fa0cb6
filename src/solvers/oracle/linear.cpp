// The best linear mixture: a linear model of the targets, with the forecasts for features.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "src/core/require.hpp"
#include "src/solvers/oracle/barrier.hpp"
#include "src/solvers/oracle/linear_model/basis.hpp"
#include "src/solvers/oracle/linear_model/linear_model.hpp"
#include "src/solvers/oracle/objective.hpp"
#include "src/solvers/oracle/record.hpp"

namespace bregot {
namespace hindsight {
namespace {

// Only conjugate gradients on a wide table come near it, in some minutes.
constexpr double work_for_any_table = 4e11;
constexpr double work_for_each_cell = 1e5;

double work_for(const Record& record) {
  return work_for_any_table +
         work_for_each_cell * static_cast<double>(record.rows() * record.width());
}

Family family_of(LossKind kind) {
  if (kind == LossKind::square) return Family::square;
  if (kind == LossKind::hinge) return Family::hinge;
  return kind == LossKind::logistic ? Family::logistic : Family::kinked;
}

Solution regress(const Record& record, const Objective& objective) {
  Design design(record.width());
  Vector row(record.width() + 1);
  Vector sizes(row.size());
  for (std::size_t t = 0; t < record.rows(); ++t) {
    std::ranges::copy(record.row(t), row.begin());
    row.back() = record.loss_at(t).y;
    for (std::size_t k = 0; k < row.size(); ++k) {
      row[k] *= std::abs(objective.maps[t].factor);
      sizes[k] = std::max(sizes[k], std::abs(row[k]));
    }
    design.append(row);
  }
  LinearProblem problem{.family = family_of(record.kind()),
                        .kink = objective.kink.value_or(Kink{}),
                        .work = work_for(record)};
  for (const double size : sizes) problem.scales.push_back({.unit = size > 0 ? size : 1});
  problem.target = problem.scales.back();
  problem.scales.pop_back();
  Solution best = best_linear_model(design, std::move(problem));
  detail::require(record.kind() != LossKind::logistic || best.loss > 0,
                  "no linear mixture is best under the logistic loss: one separates the labels, "
                  "and its loss falls towards 0 as its weights grow");
  return best;
}

/// Under the log loss, the mixture must be a probability in every round.
Solution regress_probabilities(const Record& record, const Objective& objective) {
  const Vector start(record.width(), 0.5 / static_cast<double>(record.width()));
  Design design(record.width());
  Vector row(record.width() + 1);
  // Appends the outcome's probability or its complement, if that starts above `least`.
  const auto append = [&](std::size_t t, bool complement, double least) {
    const bool falls = (objective.maps[t].factor < 0) != complement;
    for (std::size_t k = 0; k < record.width(); ++k) row[k] = (falls ? -1 : 1) * record.row(t)[k];
    row.back() = (falls ? 1 : 0) + dot(start, row);
    if (row.back() > least) design.append(row);
  };
  constexpr double floor = detail::scalar::log_floor<double>;
  for (std::size_t t = 0; t < record.rows(); ++t) append(t, true, 0);
  const std::size_t bounds = design.rows();
  for (std::size_t t = 0; t < record.rows(); ++t) append(t, false, floor);

  design.allow(work_for(record));
  const Method method = choose_method(design, 30, work_for(record));
  std::optional<Basis> basis;
  if (method == Method::cholesky) basis = orthogonalise(design, std::vector<Scale>(record.width()));
  Solution best = least_within_bounds(design, method, objective.smooth, bounds, 100 * sought_gap);
  if (basis) best.model = basis->restore(std::move(best.model));
  add_multiple(best.model, 1, start);
  if (std::isfinite(norm(best.model))) best.loss = record.mix(best.model).loss;
  return best;
}

/// The loss of a perfect mixture whose forecasts are off by some roundings.
double rounding_loss(const Objective& objective) {
  double loss = 0;
  if (objective.in_nats()) return loss;
  for (const auto& [factor, origin] : objective.maps) {
    const double error = 1e-14 * factor * origin;
    loss += objective(error) + objective(-error);
  }
  return loss;
}

Oracle search(const Record& record) {
  const Objective objective(record);
  Oracle alone = record.mix(record.alone(record.least()));
  if (alone.loss == 0 && record.kind() != LossKind::logistic) return alone;
  const Solution best = objective.logarithmic() ? regress_probabilities(record, objective)
                                                : regress(record, objective);

  // The solvers work in another basis, from which the weights may not carry all of their gain.
  const bool usable = std::isfinite(norm(best.model));
  Oracle oracle = usable ? record.mix(best.model) : alone;
  if (oracle.loss > alone.loss) oracle = std::move(alone);
  const double floor = best.loss > best.gap ? best.loss - best.gap : 0;
  oracle.gap = std::max(oracle.loss - floor, 0.0);
  oracle.converged =
      oracle.gap <= accepted_gap * objective.gap_scale(oracle.loss) + rounding_loss(objective);
  return oracle;
}

}  // namespace
}  // namespace hindsight

Oracle best_linear_mixture(const History& history) {
  const hindsight::Record record(history);
  detail::require(record.has_loss(),
                  "no linear mixture of losses is best, since their total has no lower bound; take "
                  "the convex mixture, or give forecasts and a loss");
  detail::require(record.kind() != detail::LossKind::log_wealth,
                  "no linear mixture is best under log-wealth, since wealth grows with the "
                  "weights; take the convex mixture");
  return hindsight::search(record);
}

}  // namespace bregot
