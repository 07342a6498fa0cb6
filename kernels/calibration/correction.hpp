// Corrects a mixture m for errors that last, or that all learners share.
//
// With e′ and m′ from the last known round, j rounds before the one that is due, the *features* are
// z = (0.8ʲ e′, the mean error, 0.8ʲ (m′ + e′ − m), the learners' median − m). A ridge regression
// of the errors on them gives the *shift* θ · z. `ml-poly` then weighs m against m + θ · z, so a
// useless shift loses its weight. docs/intervals.md has the constants.
#pragma once

#include <string>

#include "kernels/calibration/tracker.hpp"

namespace bregot::detail::calibration {

inline constexpr std::size_t feature_count = 4;
using Features = std::array<double, feature_count>;

/// 0.8 to that power.
BREGOT_HOST_DEVICE double fading(double rounds) {
  return rounds > 0 ? std::exp(-0.2231435513142097 * rounds) : 1;
}

/// A round's correction, and how it came about.
struct Correction {
  double value = 0;  ///< The part of the shift that is issued.
  double shift = 0;
  Features features{};
};

/// All that it takes to correct a forecast.
struct Corrector {
  double seen = 0;
  double quiet_rounds = 0;  ///< In a row, with errors far below the deviation.
  double last_error = 0;
  double last_target = 0;  ///< As far as the error counted.
  double bias = 0;
  double deviation = 0;  ///< The root of the mean squared error.
  Features coefficients{};
  SmallMlPoly<2> shift_rule{};
  bool was_negative = false;  ///< A target or a mixture was. Until then no shift passes 0.

  /// An error or a shift counts as at most so many deviations.
  static constexpr double most_deviations = 6;
  static constexpr double far_out = 30;

  /// `distance` is j. With less `freshness` than 1, the last error gives way to the mean one.
  [[nodiscard]] BREGOT_HOST_DEVICE Correction correct(double mixture, double median,
                                                      double distance, double freshness) const {
    Correction found;
    if (seen == 0) return found;
    const double share = fading(distance);
    const auto faded = [&](double error) {
      return share * (freshness * error + (1 - freshness) * bias);
    };
    // So far from the mixture, the median of a few learners is a wild one's.
    const bool sound = std::fabs(median - mixture) <= far_out * deviation;
    found.features = {faded(last_error), bias, faded(within(last_target - mixture, largest_error)),
                      sound ? median - mixture : 0};
    for (std::size_t k = 0; k < feature_count; ++k) {
      found.shift += coefficients[k] * found.features[k];
    }
    const double least = was_negative || mixture < 0 ? -infinity<double> : -mixture;
    found.shift = at_least(within(found.shift, most_deviations * deviation), least);
    found.value = at_least(shift_rule.mix({0, found.shift}), least);
    return found;
  }

  /// `slope` is that of the loss at the corrected forecast. Returns the error as it counts.
  BREGOT_HOST_DEVICE double learn(const Pace& pace, const Correction& issued, double mixture,
                                  double target, double slope) {
    shift_rule.learn({slope * issued.value, slope * (issued.value - issued.shift)}, 4);
    const double error = within(target - mixture, largest_error);
    if (error != 0) quiet_rounds = far_out * std::fabs(error) < deviation ? quiet_rounds + 1 : 0;
    // The means stem from a wild first target, which would take many memories to fade.
    if (quiet_rounds >= at_least(4, pace.block) && 2 * quiet_rounds > seen) {
      *this = {.was_negative = was_negative};
    }
    // The first errors may be small by luck.
    const double reach = (seen >= 3 ? most_deviations : far_out) * deviation;
    last_error = reach > 0 ? within(error, reach) : error;
    last_target = mixture + last_error;
    seen += 1;
    if (target < 0 || mixture < 0) was_negative = true;
    add_to_mean(bias, last_error, seen + 2, 50 * pace.block);
    // In a unit that keeps the squares in range.
    const double unit = at_least(std::fabs(last_error), deviation);
    if (unit >= smallest<double>) {
      double square = (deviation / unit) * (deviation / unit);
      add_to_mean(square, (last_error / unit) * (last_error / unit), seen, 50 * pace.block);
      deviation = unit * std::sqrt(square);
    }
    return last_error;
  }
};

/// The normal equations A θ = g, in units of each round's deviation.
struct CorrectionFit {
  std::array<Features, feature_count> moments{};
  Features products{};

  BREGOT_HOST_DEVICE void add(const Pace& pace, Features features, double error, double deviation) {
    if (deviation < smallest<double>) return;
    const double kept = 1 - 0.002 / pace.block;
    const double scale = 1 / deviation;
    for (double& feature : features) feature = within(feature * scale, 1e4);
    for (std::size_t k = 0; k < feature_count; ++k) {
      products[k] = kept * products[k] + features[k] * (error * scale);
      for (std::size_t l = 0; l < feature_count; ++l) {
        moments[k][l] = kept * moments[k][l] + features[k] * features[l];
      }
    }
  }

  /// Two Gauss–Seidel sweeps suffice, since the solution moves little from block to block.
  BREGOT_HOST_DEVICE void improve(const Pace& pace, Features& coefficients) const {
    Features inverses{};
    for (std::size_t k = 0; k < feature_count; ++k) {
      inverses[k] = 1 / (moments[k][k] + 30 * pace.root_of_block);
    }
    for (int sweep = 0; sweep < 2; ++sweep) {
      for (std::size_t k = 0; k < feature_count; ++k) {
        double rest = products[k];
        for (std::size_t l = 0; l < feature_count; ++l) {
          if (l != k) rest -= moments[k][l] * coefficients[l];
        }
        coefficients[k] = rest * inverses[k];
      }
    }
  }
};

template <class Visit>
void list_members(Corrector& corrector, Visit visit) {
  visit("seen", corrector.seen);
  visit("quiet_rounds", corrector.quiet_rounds);
  visit("last_error", corrector.last_error);
  visit("last_target", corrector.last_target);
  visit("bias", corrector.bias);
  visit("deviation", corrector.deviation);
  for (std::size_t k = 0; k < feature_count; ++k) {
    visit("coefficient_" + std::to_string(k), corrector.coefficients[k]);
  }
  list_members(corrector.shift_rule, visit);
  visit("was_negative", corrector.was_negative);
}

template <class Visit>
void list_members(CorrectionFit& fit, Visit visit) {
  for (std::size_t k = 0; k < feature_count; ++k) {
    visit("product_" + std::to_string(k), fit.products[k]);
    for (std::size_t l = 0; l < feature_count; ++l) {
      visit("moment_" + std::to_string(k) + std::to_string(l), fit.moments[k][l]);
    }
  }
}

}  // namespace bregot::detail::calibration
