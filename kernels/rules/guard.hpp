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
#include "kernels/common/search.hpp"
#include "kernels/rules/inputs.hpp"
#include "kernels/rules/job.hpp"
#include "kernels/rules/order_statistics.hpp"

namespace bregot::detail::BREGOT_TARGET::rules {

template <class Team>
class Guard {
  using Real = typename Team::Real;
  using Job = MetaJob<Real>;
  using Column = typename Team::Column;
  using P = Pack<Real>;

 public:
  BREGOT_HOT Guard(Team& team, const Job& job, Index problem, const RunningTotals& running)
      : team_(team), job_(job), problem_(problem), running_(running) {}

  /// Puts the wild to sleep in `inputs`, and tells whether there were any. Without the round's
  /// forecasts, they are those who have mostly been wild of late.
  BREGOT_HOT bool screen(Inputs<Team>& inputs, bool lags) const {
    const Knowledge known = in_force(lags);
    if (!job_.values) {
      return set_aside(inputs, [strikes = known.strikes](auto at) { return at(strikes) > 2; });
    }
    const Extent<Real> extent = find_extent(team_, inputs);
    if (!extent.usable()) return false;
    const Range allowed = allowed_range(inputs, extent, known);
    if (allowed.holds(extent.least) && allowed.holds(extent.most)) return false;
    return set_aside(inputs, [=, value = inputs.value](auto at) {
      return abs(at(value) - allowed.centre) > allowed.radius;
    });
  }

  /// Learns from the target. `offered` are the inputs before `screen`, and `kept` those after.
  BREGOT_HOT void update(const Inputs<Team> offered, const Inputs<Team> kept, Real target) const {
    GuardScalars scalars = team_.read(job_.guard_scalars[problem_]);
    const double keep = running_.rounds % job_.schedule.block == 0 ? 0.99 : 1;
    scalars.record *= keep;
    const Real record = narrowed(scalars.record);
    const auto [count, below, above, closeness] = team_.template reduce<3>([=](auto at) {
      const auto counts = mass_of(kept, at) > 0;
      const P error = at(offered.value) - target;
      return std::array{select(counts, P(1), 0), select(counts && error < -record, P(1), 0),
                        select(counts && error > record, P(1), 0),
                        select(mass_of(offered, at) > 0, -abs(error), -infinity<Real>)};
    });
    const double nearest = -closeness;
    // Otherwise the median is within the record, as in most rounds, and need not be found.
    if (2 * larger(below, above) >= count) {
      const double error = target - find_middle(team_, kept, find_extent(team_, kept)).middle();
      scalars.record = larger(scalars.record, damping(scalars.record, nearest) * std::fabs(error));
    }
    update_learners(offered, kept, target, static_cast<Real>(keep), nearest, scalars);
    scalars.last_target = target;
    ++scalars.targets;
    team_.write(job_.guard_scalars[problem_], scalars);
  }

 private:
  /// So many records from the target, an error is wild.
  static constexpr double far_out = 30;
  /// With fewer targets, a record may be small by luck.
  static constexpr Index enough_targets = 4;

  struct Knowledge {
    GuardScalars scalars;
    Column strikes;
  };

  struct Range {
    Real centre = 0;
    Real radius = infinity<Real>;

    [[nodiscard]] BREGOT_HOT bool holds(Real x) const { return std::fabs(x - centre) <= radius; }
  };

  static BREGOT_HOT Real narrowed(double size) {
    return static_cast<Real>(clamp<double>(size, 0, largest<Real>));
  }

  /// A target that is far from every forecast may be wild itself, so it counts only in part.
  static BREGOT_HOT double damping(double record, double nearest) {
    return record > 0 && 4 * record < nearest ? 4 * record / nearest : 1;
  }

  [[nodiscard]] BREGOT_HOT Column array(GuardArray which) const {
    return column_at(team_,
                     job_.guard_arrays + (problem_ * guard_array_count + which) * job_.pitch);
  }

  /// What was known when this round was forecast.
  [[nodiscard]] BREGOT_HOT Knowledge in_force(bool lags) const {
    Knowledge known{team_.read(job_.guard_scalars[problem_]), array(guard_strikes)};
    const bool joined_late = known.scalars.targets < running_.learned();
    if (lags) {
      const Index ring = problem_ * job_.schedule.slots();
      const Index saved_to = job_.schedule.saved_to(running_.rounds);
      const Index issued_from = job_.schedule.issued_from(running_.rounds);
      const auto strikes = [&](Index slot) BREGOT_LAMBDA {
        return column_at(team_, job_.strikes_ring + (ring + slot) * job_.pitch);
      };
      if (saved_to >= 0) {
        team_.write(job_.guard_ring[ring + saved_to], known.scalars);
        team_.each(
            [to = strikes(saved_to), from = known.strikes](auto at) { at.set(to, at(from)); });
      }
      if (issued_from != saved_to)
        known = {team_.read(job_.guard_ring[ring + issued_from]), strikes(issued_from)};
    }
    // In a checkpoint without the guard's state, the rules know more than it does at first.
    if (joined_late && known.scalars.targets < 8) known.scalars.record = infinity<double>;
    return known;
  }

  /// Puts the suspects to sleep, unless nobody else is awake, and returns the extent of the rest.
  BREGOT_HOT Extent<Real> leave_out_suspects(Inputs<Team>& inputs, const Extent<Real> extent,
                                             const Knowledge known) const {
    const auto is_suspect = [strikes = known.strikes](auto at) { return at(strikes) > 0; };
    if (known.scalars.suspects == 0 || !set_aside(inputs, is_suspect)) return extent;
    return find_extent(team_, inputs);
  }

  [[nodiscard]] BREGOT_HOT Range allowed_range(Inputs<Team> inputs, const Extent<Real> all,
                                               const Knowledge known) const {
    const GuardScalars& scalars = known.scalars;
    const Real reach = narrowed(4 * scalars.record);
    if (all.most - all.least <= reach) return {};
    const Extent<Real> extent = leave_out_suspects(inputs, all, known);
    // One pass mostly shows that the median is within reach of both ends.
    const auto [low, high] = team_.template reduce<2>([=](auto at) {
      const auto counts = mass_of(inputs, at) > 0;
      return std::array{select(counts && all.most - at(inputs.value) > reach, P(1), 0),
                        select(counts && at(inputs.value) - all.least > reach, P(1), 0)};
    });
    if (2 * larger(low, high) < extent.count) return {};

    const Bracket<Real> middle = find_middle(team_, inputs, extent);
    const Real gap = middle.high - middle.low;
    if (scalars.targets >= enough_targets && scalars.record > 0 && gap > far_out * scalars.record) {
      // One half of the forecasts is wild. The last target tells which, if it is near the other.
      const auto last = static_cast<Real>(scalars.last_target);
      const Real side = last < middle.middle() ? middle.low : middle.high;
      if (std::fabs(side - last) < gap / 4) return {side, gap / 2};
    }
    const Real centre = middle.middle();
    const Real farthest = larger(all.most - centre, centre - all.least);
    if (farthest <= reach || !is_finite(farthest)) return {};
    team_.each([=](auto at) { at.set(inputs.spare, abs(at(inputs.value) - centre)); });
    inputs.value = inputs.spare;
    const Real spread = find_middle(team_, inputs, find_extent(team_, inputs)).middle();
    // Without a sound record, a few forecasts are often 10 such spreads out by chance.
    return {centre, larger(reach, (scalars.targets < enough_targets ? 50 : 10) * spread)};
  }

  /// Does nothing unless some are wild and some are not.
  template <class Test>
  BREGOT_HOT bool set_aside(Inputs<Team>& inputs, const Test is_wild) const {
    const Column wake = team_.scratch(Job::guard_slot);
    const auto [wild, rest] = team_.template reduce<0>([=, offered = inputs](auto at) {
      const P mass = mass_of(offered, at);
      at.set(wake, select(is_wild(at) && mass > 0, 0, offered.awake(at, P(1))));
      return std::array{select(is_wild(at), mass, 0), select(is_wild(at), 0, mass)};
    });
    if (!(wild > 0 && rest > 0)) return false;
    inputs.wake = wake;
    inputs.sleepers = true;
    return true;
  }

  /// Moves each learner's record, count and strikes, and the scalars that follow from them.
  BREGOT_HOT void update_learners(const Inputs<Team> offered, const Inputs<Team> kept, Real target,
                                  Real keep, double nearest, GuardScalars& scalars) const {
    const double usual = scalars.least_record > 0 ? scalars.least_record : nearest;
    const double records_out = scalars.targets < enough_targets ? far_out * far_out : far_out;
    const Real limit = usual > 0 ? narrowed(records_out * usual) : largest<Real>;
    const Real first_record = narrowed(scalars.least_record);
    const auto factor = static_cast<Real>(damping(scalars.least_record, nearest));
    const Real least_error = static_cast<Real>(nearest) * factor;
    const auto [minus_least, most_sound, most_strikes] =
        team_.template reduce<0>([=, records = array(guard_records), counts = array(guard_counts),
                                  strikes = array(guard_strikes)](auto at) {
          const auto present = mass_of(offered, at) > 0;
          const P error = min(abs(at(offered.value) - target) * factor, largest<Real>);
          const P old = select(at(records) > 0, at(records) * keep, first_record);
          const P record = select(present, max(old, error), at(records));
          const P aside = select(present, 1 - kept.if_awake(at, P(1)), 0);
          // The nearest forecast was set aside wrongly.
          const P change = select(error > select(aside > 0, P(least_error), limit), P(1), -1);
          const P now = select(present, max(min(at(strikes) + change, 4), 0), at(strikes));
          at.set(records, record);
          at.set(counts, at(counts) + aside);
          at.set(strikes, now);
          return std::array{select(present && record > 0, -record, -infinity<Real>),
                            select(present && now <= 0, record, 0), now};
        });
    scalars.least_record = is_finite(minus_least) ? -minus_least : 0;
    scalars.suspects = most_strikes > 0 ? 1 : 0;
    // A median errs no more than all its forecasts, so any excess came from the suspects.
    if (most_sound > 0 && most_sound < scalars.record) scalars.record = most_sound;
  }

  Team& team_;
  const Job& job_;
  Index problem_;
  const RunningTotals& running_;
};

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
