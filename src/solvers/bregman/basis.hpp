#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "src/solvers/bregman/objective.hpp"

namespace bregot::detail::bregman {

inline double dot(const Vector& a, const Vector& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

inline void add(Vector& to, double factor, const Vector& v) {
  for (std::size_t i = 0; i < to.size(); ++i) to[i] += factor * v[i];
}

/// The directions of a run of conjugate gradients. Inexact products soon undo conjugacy, so each
/// new direction is set against the earlier ones: up to 400 of them, or 128 MiB.
class Basis {
 public:
  void clear() { used_ = 0; }

  /// Makes `v` conjugate to the earlier directions and of length 1 in the matrix's norm, and gives
  /// its `product`. Returns false if `multiply` does, or if the curvature is not positive.
  template <class Multiply>
  bool extend(Vector& v, Vector& product, const Multiply& multiply) {
    for (std::size_t j = 0; j < used_; ++j) add(v, -dot(products_[j], v), directions_[j]);
    if (!multiply(v, product)) return false;
    // The products are not quite symmetric; this keeps the residual orthogonal to the directions.
    for (std::size_t j = 0; j < used_; ++j) {
      const double overlap = dot(directions_[j], product);
      add(v, -overlap, directions_[j]);
      add(product, -overlap, products_[j]);
    }
    const double length = std::sqrt(dot(v, product));
    if (!std::isnormal(length)) return false;
    for (double& entry : v) entry /= length;
    for (double& entry : product) entry /= length;

    // Once full, the last slot has the latest direction, which is all that plain CG needs.
    used_ = std::min(used_ + 1, std::clamp<std::size_t>((std::size_t{1} << 23) / v.size(), 2, 400));
    directions_.resize(std::max(directions_.size(), used_));
    products_.resize(directions_.size());
    directions_[used_ - 1] = v;
    products_[used_ - 1] = product;
    return true;
  }

 private:
  std::vector<Vector> directions_;
  std::vector<Vector> products_;
  std::size_t used_ = 0;
};

}  // namespace bregot::detail::bregman
