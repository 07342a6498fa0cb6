// The guard of `auto`, which sets wild forecasts aside: to the rules, their learners sleep.
//
// A *record* is the largest recent error; it falls by 1% a block. With c the median of the round's
// forecasts and D the record of c, a forecast is wild if |x − c| > max(4 D, 10 median |x − c|).
// The medians leave out the *suspects*, which were wild of late, so the guard also works where
// those are half of the awake or more. docs/forecasting.md has the details.
#if defined(BREGOT_RULES_GUARD_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_RULES_GUARD_HPP
#undef BREGOT_RULES_GUARD_HPP
#else
#define BREGOT_RULES_GUARD_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/rules/inputs.hpp"
#include "kernels/rules/job.hpp"
#include "kernels/rules/order_statistics.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

/// What the guard knew when a round was forecast.
template <class Team>
struct Knowledge {
  GuardScalarsOf<DoubleOf<ScalarOf<Team>>> scalars;
  typename Team::Column strikes;
};

template <class Team>
class Guard {
  using Real = typename Team::Real;
  using Scalar = ScalarOf<Team>;
  using Double = DoubleOf<Scalar>;
  using Scalars = GuardScalarsOf<Double>;
  using Column = typename Team::Column;
  using P = PackOf<Scalar>;

 public:
  /// `arrays` are those of `GuardArray`, `pitch` apart.
  BREGOT_HOT Guard(Team& team, Scalar* arrays, Index pitch)
      : team_(team), arrays_(arrays), pitch_(pitch) {}

  [[nodiscard]] BREGOT_HOT Column array(GuardArray which) const {
    return team_.column(arrays_ + which * pitch_);
  }

  /// Puts the wild to sleep in `inputs`, and tells whether there were any. Without the round's
  /// `forecasts`, they are those who have mostly been wild of late. `skew` is the median less the
  /// guess at it when it was last found, which saves passes and changes no result.
  BREGOT_HOT bool screen(Inputs<Team>& inputs, const Knowledge<Team>& known, bool forecasts,
                         Scalar& skew) const {
    if (!forecasts) {
      return set_aside(inputs, [strikes = known.strikes](auto at) { return at(strikes) > 2; });
    }
    const Extent<Scalar> extent = find_extent(team_, inputs);
    const Range allowed = allowed_range(inputs, extent, known, skew);
    if (!any(allowed.excludes(extent.least) || allowed.excludes(extent.most))) return false;
    return set_aside(inputs,
                     [=, value = inputs.value](auto at) { return allowed.excludes(at(value)); });
  }

  /// Learns from the target. `offered` are the inputs before `screen`, and `kept` those after.
  /// Records fall by the factor `keep`.
  BREGOT_HOT void update(const Inputs<Team> offered, const Inputs<Team> kept, Scalar target,
                         Double keep, Scalars& scalars) const {
    scalars.record = scalars.record * keep;
    const Scalar record = in_range(scalars.record);
    const auto [count, below, above, closeness] =
        reduce_inputs<3, false>(team_, kept, [=](auto at, const Inputs<Team>& in) {
          const Inputs<Team> all = before_screening(in, offered);
          const P error = at(in.value) - target;
          return std::array{if_counted(in, at, P(1), 0), count_if(in, at, error < -record),
                            count_if(in, at, error > record),
                            if_counted(all, at, -abs(error), -infinity<Real>)};
        });
    const Double nearest = widened(-closeness);
    // Otherwise the median is within the record, as in most rounds, and need not be found.
    if (const auto beyond = 2 * larger(below, above) >= count; any(beyond)) {
      const Scalar median = find_middle(team_, kept, find_extent(team_, kept), beyond).middle();
      const Double error = widened(select(beyond, abs(target - median), 0));
      scalars.record = larger(scalars.record, damping(scalars.record, nearest) * error);
    }
    update_learners(offered, kept, target, narrowed<Scalar>(keep), nearest, scalars);
    scalars.last_target = widened(target);
    scalars.targets = scalars.targets + 1;
  }

 private:
  /// So many records from the target, an error is wild.
  static constexpr double far_out = 30;
  /// With fewer targets, a record may be small by luck.
  static constexpr double enough_targets = 4;
  /// A forecast is wild if it is both farther than `reach` from the median, and so many spreads.
  struct Limits {
    Scalar reach;
    Scalar spreads;
  };

  struct Range {
    Scalar centre = 0;
    Scalar radius = infinity<Real>;

    template <class T>
    [[nodiscard]] BREGOT_HOT auto excludes(T x) const {
      return abs(x - centre) > radius;
    }
  };

  /// `offered`, but built from `kept`, so that a pass compiled for everyone awake knows it of both.
  static BREGOT_HOT Inputs<Team> before_screening(Inputs<Team> kept, const Inputs<Team>& offered) {
    kept.sleepers = kept.sleepers && offered.sleepers;
    kept.wake = offered.wake;
    return kept;
  }

  static BREGOT_HOT Scalar in_range(Double size) {
    return narrowed<Scalar>(clamp(size, 0.0, double{largest<Real>}));
  }

  /// A target that is far from every forecast may be wild itself, so it counts only in part.
  static BREGOT_HOT Double damping(Double record, Double nearest) {
    const auto far = record > 0 && 4 * record < nearest;
    return any(far) ? select(far, 4 * record / nearest, 1) : Double(1);
  }

  /// Puts the suspects to sleep, unless nobody else is awake, and returns the extent of the rest.
  BREGOT_HOT Extent<Scalar> leave_out_suspects(Inputs<Team>& inputs, const Extent<Scalar> extent,
                                               const Knowledge<Team>& known) const {
    const auto is_suspect = [strikes = known.strikes](auto at) { return at(strikes) > 0; };
    if (!any(known.scalars.suspects > 0) || !set_aside(inputs, is_suspect)) return extent;
    return find_extent(team_, inputs);
  }

  /// Whether one pass shows that none of `inputs` is wild, as it mostly does. It tries a bracket
  /// for the median. That must be within reach of both ends, or have most forecasts so far from it
  /// that the ends are within the allowed spreads.
  [[nodiscard]] BREGOT_HOT TestOf<Scalar> plainly_sound(const Inputs<Team> inputs,
                                                        const Extent<Scalar> extent,
                                                        const Limits limits) const {
    const Scalar width = extent.most - extent.least;
    const auto compact = width < 2 * limits.reach;
    const Scalar margin = clamp(width / 128, Scalar(0), limits.reach);
    // A little inside, so that rounding leaves the ends within reach.
    const Scalar stride = limits.reach * static_cast<Real>(0.999);
    const Scalar low = select(compact, extent.most - stride, extent.guess - margin);
    const Scalar high = select(compact, extent.least + stride, extent.guess + margin);
    const Scalar farthest = larger(extent.most - low, high - extent.least);
    const auto [below, above, close] =
        reduce_inputs<3, false>(team_, inputs, [=](auto at, const Inputs<Team>& in) {
          const P x = at(in.value);
          return std::array{count_if(in, at, x < low), count_if(in, at, x > high),
                            count_if(in, at, max(low - x, x - high) * limits.spreads < farthest)};
        });
    const Scalar half = extent.count / 2;
    return is_finite(farthest) && below < half && above < half &&
           (farthest <= limits.reach || close < half);
  }

  /// Whether every forecast is either within the extent or over `radius` beyond it.
  [[nodiscard]] BREGOT_HOT TestOf<Scalar> plainly_apart(const Inputs<Team> inputs,
                                                        const Extent<Scalar> extent,
                                                        Scalar radius) const {
    return reduce_inputs<1, false>(team_, inputs, [=](auto at, const Inputs<Team>& in) {
             const P beyond = max(extent.least - at(in.value), at(in.value) - extent.most);
             return std::array{count_if(in, at, beyond > 0 && beyond <= radius)};
           })[0] <= 0;
  }

  /// Where `wanted`, the median of |x − centre|. It is infinite if one pass shows that `farthest`
  /// is within the allowed spreads.
  [[nodiscard]] BREGOT_HOT Scalar find_spread(Inputs<Team> inputs, const Extent<Scalar> extent,
                                              Scalar centre, Scalar farthest, const Limits limits,
                                              TestOf<Scalar> wanted) const {
    const auto [close, minus_least, most] =
        reduce_inputs<1, false>(team_, inputs, [=](auto at, const Inputs<Team>& in) {
          const P distance = abs(at(in.value) - centre);
          at.set(in.spare, distance);
          return std::array{count_if(in, at, distance * limits.spreads < farthest),
                            if_counted(in, at, -distance, -infinity<Real>),
                            if_counted(in, at, distance, 0)};
        });
    wanted = wanted && 2 * close >= extent.count;
    inputs.value = inputs.spare;
    const Extent<Scalar> distances{extent.mass, extent.count, -minus_least, most, most / 5};
    return select(wanted, find_middle(team_, inputs, distances, wanted).middle(), infinity<Real>);
  }

  /// A range that leaves out just the wild. It is that of the formula only where nothing cheaper
  /// settles who they are.
  [[nodiscard]] BREGOT_HOT Range allowed_range(const Inputs<Team> offered, const Extent<Scalar> all,
                                               const Knowledge<Team>& known, Scalar& skew) const {
    const Scalars& scalars = known.scalars;
    // Without a sound record, a few forecasts are often 10 spreads out by chance.
    const Limits limits{in_range(4 * scalars.record),
                        narrowed<Scalar>(select(scalars.targets < enough_targets, Double(50), 10))};
    auto in_doubt = all.usable() && all.most - all.least > limits.reach;
    if (!any(in_doubt)) return {};
    Inputs<Team> inputs = offered;
    Extent<Scalar> extent = leave_out_suspects(inputs, all, known);
    const Scalar plain_guess = extent.guess;
    extent.guess = plain_guess + skew;

    const Scalar width = extent.most - extent.least;
    auto settled = width <= limits.reach;
    if (any(in_doubt && !settled)) settled = settled || plainly_sound(inputs, extent, limits);
    Range range{};
    const auto outside =
        in_doubt && settled && (all.least < extent.least || all.most > extent.most);
    settled = settled && !outside;
    if (any(outside)) {
      // Only suspects can be wild, and the formula's radius is at most this.
      const Scalar radius = larger(limits.reach, limits.spreads * width);
      const auto apart =
          outside && is_finite(all.most - all.least) && plainly_apart(offered, extent, radius);
      range = {extent.least, select(apart, radius, infinity<Real>)};
      settled = settled || apart;
    }
    in_doubt = in_doubt && !settled;
    if (!any(in_doubt)) return range;

    const Bracket<Scalar> middle = find_middle(team_, inputs, extent, in_doubt);
    const Scalar centre = middle.middle();
    skew = select(in_doubt, centre - plain_guess, skew);
    const Scalar gap = middle.high - middle.low;
    // One half of the forecasts may be wild. The last target tells which, if it is near the other.
    const auto last = narrowed<Scalar>(scalars.last_target);
    const Scalar side = select(last < centre, middle.low, middle.high);
    const auto divided =
        in_doubt && abs(side - last) < gap / 4 &&
        narrowed_test<Scalar>(scalars.targets >= enough_targets && scalars.record > 0 &&
                              widened(gap) > far_out * scalars.record);
    range = {select(divided, side, select(in_doubt, centre, range.centre)),
             select(divided, gap / 2, range.radius)};
    const Scalar farthest = larger(all.most - centre, centre - all.least);
    in_doubt = in_doubt && !divided && farthest > limits.reach && is_finite(farthest);
    if (!any(in_doubt)) return range;

    const Scalar spread = find_spread(inputs, extent, centre, farthest, limits, in_doubt);
    range.radius = select(in_doubt, larger(limits.reach, limits.spreads * spread), range.radius);
    return range;
  }

  /// Does nothing unless some are wild and some are not.
  template <class Test>
  BREGOT_HOT bool set_aside(Inputs<Team>& inputs, const Test is_wild) const {
    const Inputs<Team> offered = inputs;
    const auto [wild, rest] = team_.template reduce<0>([=](auto at) {
      const P mass = mass_of(offered, at);
      return std::array{select(is_wild(at), mass, 0), select(is_wild(at), 0, mass)};
    });
    const auto divides = wild > 0 && rest > 0;
    if (!any(divides)) return false;
    inputs.wake = team_.scratch(MetaJob<Real>::guard_slot);
    inputs.sleepers = true;
    team_.each([=, wake = inputs.wake](auto at) {
      const P own = offered.awake(at, P(1));
      at.set(wake, select(divides, select(is_wild(at) && mass_of(offered, at) > 0, 0, own), own));
    });
    return true;
  }

  /// Moves each learner's record, count and strikes, and the scalars that follow from them.
  BREGOT_HOT void update_learners(const Inputs<Team> offered, const Inputs<Team> kept,
                                  Scalar target, Scalar keep, Double nearest,
                                  Scalars& scalars) const {
    const Double usual = select(scalars.least_record > 0, scalars.least_record, nearest);
    const Double records_out =
        select(scalars.targets < enough_targets, Double(far_out * far_out), far_out);
    const Scalar limit = in_range(select(usual > 0, records_out * usual, infinity<double>));
    const Scalar first_record = in_range(scalars.least_record);
    const auto factor = narrowed<Scalar>(damping(scalars.least_record, nearest));
    const Scalar least_error = narrowed<Scalar>(nearest) * factor;
    const auto error_of = [=, value = offered.value](auto at) BREGOT_LAMBDA {
      return min(abs(at(value) - target) * factor, largest<Real>);
    };
    const Column records = array(guard_records);
    const auto [minus_least, most_record, most_error] =
        reduce_inputs<0, false>(team_, offered, [=](auto at, const Inputs<Team>& in) {
          const P old = select(at(records) > 0, at(records) * keep, first_record);
          const P record = if_counted(in, at, max(old, error_of(at)), 0);
          at.set(records, if_counted(in, at, record, at(records)));
          return std::array{select(record > 0, -record, -infinity<Real>), record,
                            if_counted(in, at, error_of(at), 0)};
        });
    scalars.least_record = widened(select(is_finite(minus_least), -minus_least, 0));

    Scalar most_sound = most_record;
    // In most rounds nobody is set aside, has a strike or gets one.
    if (kept.sleepers || any(scalars.suspects > 0) || any(most_error > limit)) {
      const auto [sound, most_strikes] = team_.template reduce<0>(
          [=, counts = array(guard_counts), strikes = array(guard_strikes)](auto at) {
            const auto present = mass_of(offered, at) > 0;
            const P aside = select(present, 1 - kept.if_awake(at, P(1)), 0);
            // The nearest forecast was set aside wrongly.
            const P change =
                select(error_of(at) > select(aside > 0, P(least_error), limit), P(1), -1);
            const P now = select(present, max(min(at(strikes) + change, 4), 0), at(strikes));
            at.set(counts, at(counts) + aside);
            at.set(strikes, now);
            return std::array{select(present && now <= 0, at(records), 0), now};
          });
      most_sound = sound;
      scalars.suspects = widened(select(most_strikes > 0, Scalar(1), 0));
    }
    // A median errs no more than all its forecasts, so any excess came from the suspects.
    const Double ceiling = widened(most_sound);
    scalars.record = select(ceiling > 0 && ceiling < scalars.record, ceiling, scalars.record);
  }

  Team& team_;
  Scalar* arrays_;
  Index pitch_;
};

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
