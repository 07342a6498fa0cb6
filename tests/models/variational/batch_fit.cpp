#include "tests/models/variational/batch_fit.hpp"

#include <numeric>

namespace variational {
namespace {

using Matrix = std::vector<Vector>;

/// Of a positive definite matrix, by Gauss-Jordan elimination.
Matrix inverse_of(Matrix a) {
  for (std::size_t k = 0; k < a.size(); ++k) {
    const Number pivot = a[k][k];
    a[k][k] = 1;
    for (Number& entry : a[k]) entry /= pivot;
    for (std::size_t i = 0; i < a.size(); ++i) {
      if (i == k) continue;
      const Number factor = a[i][k];
      a[i][k] = 0;
      for (std::size_t j = 0; j < a.size(); ++j) a[i][j] -= factor * a[k][j];
    }
  }
  return a;
}

Number dot(const Vector& x, const Vector& y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), Number{0});
}

BatchFit by_newton(const Data& data, bool logistic, int steps) {
  const std::size_t size = data.features + 1;
  Vector mean(size);
  Matrix covariance;
  Number squares = 0;
  for (int step = 0; step < steps; ++step) {
    Matrix hessian(size, Vector(size));
    Vector descent(size);
    squares = 0;
    for (Index t = 0; t < data.rounds(); ++t) {
      Vector x = data.row(t);
      x.push_back(1);
      const Number score = dot(x, mean);
      const Number miss = logistic ? 1 / (1 + std::exp(data.y[t] * score)) : 0;
      const Number residual = logistic ? data.y[t] * miss : data.y[t] - score;
      const Number curvature = logistic ? miss * (1 - miss) : 1;
      squares += residual * residual;
      for (std::size_t i = 0; i < size; ++i) {
        descent[i] += residual * x[i];
        for (std::size_t j = 0; j < size; ++j) hessian[i][j] += curvature * x[i] * x[j];
      }
    }
    covariance = inverse_of(hessian);
    for (std::size_t i = 0; i < size; ++i) mean[i] += dot(covariance[i], descent);
  }
  const Number noise = logistic ? 1 : squares / (data.rounds() - data.features - 1);
  BatchFit fit{{mean.begin(), mean.end()}, {}};
  for (std::size_t i = 0; i < size; ++i) {
    fit.error.push_back(static_cast<double>(std::sqrt(noise * covariance[i][i])));
  }
  return fit;
}

}  // namespace

// The second step finds the residuals, and corrects the first one's rounding.
BatchFit least_squares(const Data& data) { return by_newton(data, false, 2); }
BatchFit maximum_likelihood(const Data& data) { return by_newton(data, true, 8); }

}  // namespace variational
