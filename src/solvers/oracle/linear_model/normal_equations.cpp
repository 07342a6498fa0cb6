#include "src/solvers/oracle/linear_model/normal_equations.hpp"

#include <cmath>
#include <utility>

namespace bregot::hindsight {
namespace {

constexpr double residual_tolerance = 1e-8;  // Relative to the right-hand side.

}  // namespace

NormalEquations::NormalEquations(Design& design, Method method,
                                 std::function<void(const Visit&)> pass)
    : design_(&design), method_(method), pass_(std::move(pass)) {}

void NormalEquations::refresh() {
  if (method_ == Method::cholesky) {
    accumulate();
    cholesky_.factor(lower_, design_->width());
    return;
  }
  reciprocals_.assign(design_->width(), 0);
  pass_([&](Values z, double weight) {
    for (std::size_t k = 0; k < z.size(); ++k) reciprocals_[k] += weight * z[k] * z[k];
  });
  for (double& entry : reciprocals_) entry = std::isnormal(entry) ? 1 / entry : 0;
}

Vector NormalEquations::solve(Values right) {
  return method_ == Method::cholesky ? cholesky_.solve(right) : iterate(right);
}

void NormalEquations::accumulate() {
  const std::size_t width = design_->width();
  lower_.assign(width * (width + 1) / 2, 0);
  Tile tile(width);
  const auto absorb = [&] {
    for (std::size_t i = 0; i < width; ++i) {
      for (std::size_t j = 0; j <= i; ++j) row(i)[j] += dot(tile.column(i), tile.column(j));
    }
    tile.clear();
  };
  pass_([&](Values z, double weight) {
    // Smaller weights count for nothing, and their products would be slow subnormals.
    if (weight > 1e-100 && tile.add(z, std::sqrt(weight))) absorb();
  });
  absorb();
  design_->spend(static_cast<double>(lower_.size() * (3 * design_->rows() + width)) / 3);
}

Vector NormalEquations::iterate(Values right) {
  const std::size_t width = right.size();
  Vector x(width);
  Vector residual(right.begin(), right.end());
  Vector scaled(width);
  Vector direction(width);
  Vector product;
  double first_size = 0;
  double last_size = 1;
  // Exact arithmetic would end within the rank; rounding delays that.
  const std::size_t most_steps = 4 * std::min(width, design_->rows()) + 20;
  for (std::size_t step = 0; step < most_steps && !design_->exhausted(); ++step) {
    for (std::size_t k = 0; k < width; ++k) scaled[k] = residual[k] * reciprocals_[k];
    const double size = dot(residual, scaled);
    if (step == 0) first_size = size;
    if (size <= residual_tolerance * residual_tolerance * first_size) break;
    add_multiple(scaled, size / std::exchange(last_size, size), direction);
    direction.swap(scaled);

    product.assign(width, 0);
    pass_([&](Values z, double weight) { add_multiple(product, weight * dot(z, direction), z); });
    const double length = size / dot(direction, product);
    if (!std::isfinite(length) || length <= 0) break;
    add_multiple(x, length, direction);
    add_multiple(residual, -length, product);
  }
  return x;
}

}  // namespace bregot::hindsight
