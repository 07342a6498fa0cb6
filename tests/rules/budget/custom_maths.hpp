// A generator and a loss as a program would write them. Each is a built-in one at some parameter,
// so the reference applies.
#pragma once

#include <cmath>

#include "bregot/experimental/own.hpp"

namespace own {

struct Power {
  float q = 2;
  bool weighted = false;

  template <class T>
  [[nodiscard]] BREGOT_MATH T value(T x) const {
    return q == 0 ? -std::log(x) : std::pow(x, T(q)) / (q - 1);
  }
  template <class T>
  [[nodiscard]] BREGOT_MATH T slope(T x) const {
    return scale() * std::pow(x, T(q - 1)) / (q - 1);
  }
  template <class T>
  [[nodiscard]] BREGOT_MATH T curvature(T x) const {
    return scale() * std::pow(x, T(q - 2));
  }
  template <class T>
  [[nodiscard]] BREGOT_MATH T inverse(T y) const {
    return std::pow(y * (q - 1) / scale(), 1 / T(q - 1));
  }
  [[nodiscard]] BREGOT_MATH float scale() const { return q == 0 ? 1 : q; }
};

/// The square loss, for targets up to `limit`.
struct Square {
  float limit = 100;

  template <class T>
  [[nodiscard]] BREGOT_MATH T value(T x, T y) const {
    return (x - y) * (x - y);
  }
  template <class T>
  [[nodiscard]] BREGOT_MATH T slope(T x, T y) const {
    return 2 * (x - y);
  }
  template <class T>
  [[nodiscard]] BREGOT_MATH bool allows(T y) const {
    return y <= limit;
  }
};

}  // namespace own
