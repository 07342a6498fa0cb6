// First-order recurrences, as maps that compose: a team's `scan` runs them in order or in parallel.
#pragma once

#include "kernels/common/prelude.hpp"
#include "kernels/transport/job.hpp"

namespace bregot::detail {

/// x → gain · x + offset, from 0.
struct Affine {
  double gain = 1;
  double offset = 0;

  static constexpr double start() { return 0; }
  constexpr double operator()(double x) const { return gain * x + offset; }
  [[nodiscard]] constexpr Affine after(Affine first) const {
    return {gain * first.gain, (*this)(first.offset)};
  }
};

/// x → max(x − drop, floor), from `nil`.
struct Envelope {
  double drop = 0;
  double floor = nil;

  static constexpr double start() { return nil; }
  constexpr double operator()(double x) const { return x - drop > floor ? x - drop : floor; }
  [[nodiscard]] constexpr Envelope after(Envelope first) const {
    return {drop + first.drop, (*this)(first.floor)};
  }
};

struct Pair {
  double first = 0;
  double second = 0;
};

/// The same as `Affine` for two numbers.
struct Affine2 {
  Pair by_first{1, 0};
  Pair by_second{0, 1};
  Pair offset{};

  static constexpr Pair start() { return {}; }
  constexpr Pair operator()(Pair x) const { return linear(x, offset); }
  [[nodiscard]] constexpr Affine2 after(const Affine2& first) const {
    return {linear(first.by_first, {}), linear(first.by_second, {}), (*this)(first.offset)};
  }

 private:
  [[nodiscard]] constexpr Pair linear(Pair x, Pair shift) const {
    return {by_first.first * x.first + (by_second.first * x.second + shift.first),
            by_first.second * x.first + (by_second.second * x.second + shift.second)};
  }
};

}  // namespace bregot::detail
