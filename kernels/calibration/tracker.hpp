// Tracks a quantile of a forecast's errors: the radius of an interval, or what a quantile forecast
// is moved by.
//
// That *offset* is a multiple of σ, the size of error that is expected in this round. σ is a
// mixture by `ml-poly` of three means of |error|: a recent one; a long one, scaled by how far the
// learners now disagree; and that of this place in the block. The multiple starts at what normal
// errors would need, and its *adjustment* λ takes the step η (above − (1 − τ)), where `above` tells
// whether the error exceeded the offset. Since those steps add up to λ, the share of errors below
// the offset tends to τ while λ stays bounded. When the errors change their size by orders, all
// starts afresh. docs/intervals.md has the constants.
#pragma once

#include <numbers>

#include "kernels/calibration/small_rules.hpp"

namespace bregot::detail::calibration {

enum class Tracked : std::uint8_t {
  radius,             ///< Of an interval. The multiple is the normal one times exp(λ).
  quantile_of_point,  ///< From a point forecast and its bias: sinh(asinh(normal one) + λ).
  widening,           ///< From a forecast of this quantile: sinh(λ).
};

/// What follows from a level alone.
struct TrackedLevel {
  double level = 0;  ///< τ: the coverage of an interval, or the level of a quantile.
  double start = 0;  ///< The multiple for normal errors; for a quantile, its asinh.
  double gain = 0;   ///< 1 / √(τ (1 − τ))
};

/// The z with Φ(−z) = `tail`, for a tail of at most ½. log Φ is concave, so Newton's steps
/// converge.
inline double normal_tail_point(double tail) {
  double z = std::sqrt(-2 * std::log(2 * tail));
  for (int step = 0; step < 8; ++step) {
    const double beyond = std::erfc(z / std::numbers::sqrt2) / 2;
    const double density = std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    z += std::log(beyond / tail) * beyond / density;
  }
  return z;
}

inline TrackedLevel tracked_level(Tracked kind, double level) {
  const double tail = kind == Tracked::radius ? (1 - level) / 2 : at_most(level, 1 - level);
  // A normal error's deviation is √(π / 2) times its mean size.
  const double multiple =
      normal_tail_point(at_least(tail, 1e-100)) * std::sqrt(std::numbers::pi / 2);
  return {level,
          kind == Tracked::radius ? multiple : std::asinh(std::copysign(multiple, level - 0.5)),
          1 / std::sqrt(level * (1 - level))};
}

/// How the rounds arrive. The errors of one block are alike, so memories grow with it.
struct Pace {
  double block = 1;
  double root_of_block = 1;
  double most_rate = 0.5;  ///< A higher one would swing while its effect is awaited.
};

inline Pace pace_of(double block, double delay) {
  return {block, std::sqrt(block), 0.5 / (block + delay)};
}

/// The errors at one place in a block.
struct PlaceMean {
  double mean = 0;
  double count = 0;
};

/// A tracker's places, and that of the round at hand.
struct Places {
  PlaceMean* all;
  Index count = 1;
  Index own = 0;
};

/// An offset, and what `Tracker::learn` needs to know of how it came about.
struct Offset {
  double value = 0;
  double multiple = 0;
  double scale = 0;  ///< σ
  std::array<double, 3> scales{};
};

/// What came of a round.
struct Miss {
  double error;     ///< The target less the point forecast, or less the middle quantile.
  double spread;    ///< As it was given to `Tracker::offset`.
  bool above;       ///< The target was outside the interval, or above the quantile.
  double rounding;  ///< An error up to this size may come from rounding alone.
};

template <class Real>
BREGOT_HOST_DEVICE Miss miss_of(double target, double forecast, double spread, bool above) {
  constexpr double share = 2 * std::numeric_limits<Real>::epsilon();
  return {target - forecast, spread, above,
          share * at_most(std::fabs(target), std::fabs(forecast))};
}

struct Tracker {
  double seen = 0;     ///< Since the last restart. Until it is positive there is no offset.
  double earlier = 0;  ///< The rounds before that restart.
  // The rounds in a row, up to the last, whose errors were 0, far below the usual, or cut.
  double exact_rounds = 0;
  double quiet_rounds = 0;
  double cut_rounds = 0;
  double slow = 0;
  double fast = 0;
  double usual_spread = 0;
  double bias = 0;  ///< The mean error, for `quantile_of_point`; the others are measured from it.
  double adjustment = 0;
  SmallMlPoly<3> scale_rule;

  /// `spread` is how far the learners disagree or, for `widening`, the width of the forecast
  /// distribution. The means may hold `borrowed` errors of other series.
  [[nodiscard]] BREGOT_HOST_DEVICE Offset offset(Tracked kind, const TrackedLevel& level,
                                                 double spread, const PlaceMean& place,
                                                 double borrowed = 0) const {
    // The first spreads may be small by luck. Later, the limit only keeps the scale finite.
    const double most_ratio = seen < settled_rounds ? 10 : 1e6;
    const double ratio = usual_spread > 0 ? at_most(spread / usual_spread, most_ratio) : 1;
    Offset found;
    // Learners that usually agree can differ by many times their usual spread, and yet by little.
    const double by_spread = at_most(slow * ratio, 3 * slow + 5 * at_most(spread, largest_error));
    found.scales = {fast, kind == Tracked::widening ? by_spread : (slow + by_spread) / 2,
                    place.count > 0 ? place.mean : slow};
    found.scale = scale_rule.mix(found.scales);
    const double start = kind == Tracked::widening ? 0 : level.start;
    const double growth = std::exp(kind == Tracked::radius ? adjustment : start + adjustment);
    found.multiple = kind == Tracked::radius ? start * growth : (growth - 1 / growth) / 2;
    // A mean of few errors is often too small.
    found.value = found.multiple * (1 + 2 / (seen + borrowed + 1)) * found.scale;
    if (kind == Tracked::quantile_of_point) found.value += bias;
    return found;
  }

  /// `issued` is the offset that the round had, which under a delay an earlier state gave.
  BREGOT_HOST_DEVICE void learn(Tracked kind, const TrackedLevel& level, const Pace& pace,
                                const Offset& issued, const Miss& miss, const Places& places) {
    const bool exact = std::fabs(miss.error) <= miss.rounding;
    exact_rounds = exact ? exact_rounds + 1 : 0;
    if (stands_still(pace)) return;
    if (!exact) quiet_rounds = 10 * std::fabs(miss.error) < slow ? quiet_rounds + 1 : 0;
    const bool centred = kind == Tracked::quantile_of_point;
    const auto centred_error = [&] { return miss.error - (centred ? bias : 0); };
    const auto most_error = [&] { return reach(at_least(slow, fast), miss.rounding); };
    cut_rounds = std::fabs(centred_error()) > most_error() ? cut_rounds + 1 : 0;
    if (is_outdated(pace)) {
      restart(places);
    } else if (issued.scale > 0) {
      adjust(level, pace, issued, miss.above);
    }

    const double error = within(centred_error(), most_error());
    const double spread = at_most(miss.spread, reach(at_least(usual_spread, slow), miss.rounding));
    const double size = std::fabs(error);
    PlaceMean& place = places.all[places.own];
    seen += 1;
    place.count += 1;
    add_to_mean(slow, size, seen, 100 * pace.block);
    add_to_mean(fast, size, seen, 5 * pace.root_of_block);
    add_to_mean(place.mean, size, place.count, 20);
    add_to_mean(usual_spread, spread, seen, 100 * pace.block);
    if (centred) add_to_mean(bias, bias + error, seen + 2, 50 * pace.block);
  }

  /// A series that stands still, such as a closed shop's, says nothing of the errors to come.
  [[nodiscard]] BREGOT_HOST_DEVICE bool stands_still(const Pace& pace) const {
    return exact_rounds > 100 * pace.block;
  }

  /// The part of `learn` that has no unit, so that several series can share it. `issued` has a
  /// positive scale.
  BREGOT_HOST_DEVICE void adjust(const TrackedLevel& level, const Pace& pace, const Offset& issued,
                                 bool above) {
    const double excess = (above ? 1 : 0) - (1 - level.level);
    const double blocks = std::floor(seen / pace.block);
    const double rate = at_least(0.15 / std::sqrt(blocks + 10), 0.005) / pace.root_of_block;
    const double step = at_most(at_most(rate, pace.most_rate) * level.gain, 1);
    adjustment = within(adjustment + step * excess, most_adjustment);

    // The pinball loss falls with a scale that moves the offset the way of the excess.
    const double slope = issued.multiple < 0 ? -excess : excess;
    std::array<double, 3> regrets{};
    for (std::size_t k = 0; k < regrets.size(); ++k) {
      regrets[k] = slope * (at_most(issued.scales[k] / issued.scale, 100) - 1);
    }
    scale_rule.learn(regrets, infinity<double>);
  }

 private:
  static constexpr double settled_rounds = 4;
  static constexpr double most_adjustment = 5;

  /// How large a value may count, so that one wild value does not last in a mean.
  [[nodiscard]] BREGOT_HOST_DEVICE double reach(double mean, double rounding) const {
    const bool known = seen >= settled_rounds && mean > rounding;
    return known ? at_most(10 * mean, largest_error) : largest_error;
  }

  /// Whether the means stem from another unit or from a wild first value, which would take many
  /// memories to fade. Quiet rounds must outnumber all before them or fill the long memory, so that
  /// a series with quiet nights does not restart each day.
  [[nodiscard]] BREGOT_HOST_DEVICE bool is_outdated(const Pace& pace) const {
    if (cut_rounds > settled_rounds * pace.block) return true;
    return quiet_rounds >= at_least(settled_rounds, pace.block) &&
           quiet_rounds > at_most(earlier + seen - quiet_rounds, 100 * pace.block);
  }

  BREGOT_HOST_DEVICE void restart(const Places& places) {
    const double rounds = earlier + seen;
    *this = {};
    earlier = rounds;
    for (Index k = 0; k < places.count; ++k) places.all[k] = {};
  }
};

template <class Visit>
void list_members(Tracker& tracker, Visit visit) {
  visit("seen", tracker.seen);
  visit("earlier", tracker.earlier);
  visit("exact_rounds", tracker.exact_rounds);
  visit("quiet_rounds", tracker.quiet_rounds);
  visit("cut_rounds", tracker.cut_rounds);
  visit("slow", tracker.slow);
  visit("fast", tracker.fast);
  visit("usual_spread", tracker.usual_spread);
  visit("bias", tracker.bias);
  visit("adjustment", tracker.adjustment);
  list_members(tracker.scale_rule, visit);
}

template <class Visit>
void list_members(PlaceMean& place, Visit visit) {
  visit("place_mean", place.mean);
  visit("place_count", place.count);
}

}  // namespace bregot::detail::calibration
