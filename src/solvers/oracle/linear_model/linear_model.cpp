#include "src/solvers/oracle/linear_model/linear_model.hpp"

#include <optional>
#include <utility>

#include "src/solvers/oracle/linear_model/basis.hpp"
#include "src/solvers/oracle/linear_model/newton.hpp"

namespace bregot::hindsight {
namespace {

constexpr std::size_t narrow = 256;
constexpr std::size_t most_factored = 4096;  // The basis then takes 340 MB.
constexpr double target_rounding = 1e-14;

Solution solve(Design& design, const LinearProblem& problem, Method method) {
  if (problem.family == Family::hinge) return least_hinge(design, method);
  if (problem.family == Family::logistic) return least_logistic(design, method);

  const double unit = problem.target.unit;
  Solution best = least_squares(design, target_rounding / problem.target.share());
  if (problem.family == Family::square) {
    best.rescale(1, unit);
  } else if (best.loss > 0) {
    const Vector start = std::move(best.model);
    best = least_kinked(design, method, problem.kink);
    add_multiple(best.model, 1, start);
  }
  best.rescale(unit, unit);
  return best;
}

}  // namespace

// Factoring is sure, so it is the choice wherever it is affordable. But with no more rows than
// columns a model usually fits every row, and a few passes find it.
Method choose_method(const Design& design, double products, double work) {
  const std::size_t width = design.width();
  if (width <= narrow) return Method::cholesky;
  const bool affordable = products * static_cast<double>(design.rows() * width * width) < work;
  return affordable && width <= most_factored && width < design.rows()
             ? Method::cholesky
             : Method::conjugate_gradients;
}

Solution best_linear_model(Design& design, LinearProblem problem) {
  design.allow(problem.work);
  const Method method =
      choose_method(design, problem.family == Family::square ? 2 : 12, problem.work);
  std::vector<Scale>& scales = problem.scales;
  if (problem.classifies()) {
    problem.target = {};
    discount_wild_values(design, scales, scales.size() < design.width());
  }
  scales.resize(design.width());
  design.rewrite(design.width(), [&](Values features, double target, std::span<double> changed) {
    for (std::size_t k = 0; k < features.size(); ++k) changed[k] = scales[k](features[k]);
    return problem.target(target);
  });
  std::optional<Basis> basis;
  if (method == Method::cholesky) basis = orthogonalise(design, scales);

  Solution best = solve(design, problem, method);
  if (basis) best.model = basis->restore(std::move(best.model));
  for (std::size_t k = 0; k < scales.size(); ++k) best.model[k] /= scales[k].unit;
  return best;
}

}  // namespace bregot::hindsight
