// Intervals and the correction as docs/intervals.md states them, in long double. Each block is
// forecast whole and its rounds are remembered, so nothing here needs snapshots.
#pragma once

#include "tests/support/reference.hpp"

namespace reference {

/// One problem's rounds, in each of which the rule gave a forecast.
struct Series {
  std::vector<Vector> forecasts;  ///< Of the learners that count.
  Vector mixtures;
  Vector targets;
  long block = 1;
  long delay = 0;
};

/// `normal_point` is the z within which that share of standard normal values lies.
Vector radii(const Series& series, Number level, Number normal_point);
/// The forecasts less the radii, or 0 where that is the floor.
Vector lower_ends(const Series& series, const Vector& radii);

/// Under the square loss.
Vector corrected_forecasts(const Series& series);

}  // namespace reference
