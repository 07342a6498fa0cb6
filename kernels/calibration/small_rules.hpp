// A running mean, and `ml-poly` on a few numbers. Like the trackers that use them, they are plain
// doubles that start at 0, and serve the host as well as the kernels.
#pragma once

#include "kernels/common/prelude.hpp"

#ifdef __CUDACC__
#define BREGOT_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define BREGOT_HOST_DEVICE inline __attribute__((always_inline))
#endif

namespace bregot::detail::calibration {

// By value, since device code cannot refer to a host constant.
BREGOT_HOST_DEVICE double at_most(double x, double most) { return x < most ? x : most; }
BREGOT_HOST_DEVICE double at_least(double x, double least) { return x > least ? x : least; }
BREGOT_HOST_DEVICE double within(double x, double reach) {
  return at_most(at_least(x, -reach), reach);
}

/// Larger errors count as this, so that no scale overflows.
inline constexpr double largest_error = 1e280;

/// The plain mean of the first `memory` values, and an exponential one from then on.
BREGOT_HOST_DEVICE void add_to_mean(double& mean, double value, double count, double memory) {
  mean += (value - mean) / at_most(count, memory);
}

/// Weighs `Size` candidates in proportion to max(R, 0) / (1 + V). R is the sum of a candidate's
/// regrets and V that of their squares, both in units of the largest regret so far.
template <std::size_t Size>
struct SmallMlPoly {
  using Values = std::array<double, Size>;

  double peak = 0;
  Values regrets{};
  Values variances{};

  /// The mean, while no candidate has weight.
  [[nodiscard]] BREGOT_HOST_DEVICE double mix(const Values& values) const {
    double weighted = 0;
    double mass = 0;
    double sum = 0;
    for (std::size_t k = 0; k < Size; ++k) {
      const double weight = at_least(regrets[k], 0) / (1 + variances[k]);
      weighted += weight * values[k];
      mass += weight;
      sum += values[k];
    }
    return mass > 0 ? weighted / mass : sum / Size;
  }

  /// The round counts as at most `clip` times the largest before.
  BREGOT_HOST_DEVICE void learn(const Values& round, double clip) {
    double largest_now = 0;
    for (const double regret : round) largest_now = at_least(std::fabs(regret), largest_now);
    if (largest_now < smallest<double> || largest_now > largest<double>) return;
    double kept = 1;
    if (largest_now > peak) {
      const double raised = peak > 0 ? at_most(clip * peak, largest_now) : largest_now;
      kept = peak / raised;
      peak = raised;
    }
    const double scale = 1 / at_least(largest_now, peak);
    for (std::size_t k = 0; k < Size; ++k) {
      const double regret = round[k] * scale;
      regrets[k] = regrets[k] * kept + regret;
      variances[k] = variances[k] * kept * kept + regret * regret;
    }
  }
};

/// Calls `visit(name, member)` for each number, as a checkpoint stores them.
template <std::size_t Size, class Visit>
void list_members(SmallMlPoly<Size>& rule, Visit visit) {
  constexpr std::array regrets{"regret_0", "regret_1", "regret_2"};
  constexpr std::array variances{"variance_0", "variance_1", "variance_2"};
  visit("peak", rule.peak);
  for (std::size_t k = 0; k < Size; ++k) {
    visit(regrets.at(k), rule.regrets[k]);
    visit(variances.at(k), rule.variances[k]);
  }
}

}  // namespace bregot::detail::calibration
