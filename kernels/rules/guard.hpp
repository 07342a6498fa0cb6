// The guard of `auto`, which sets wild forecasts aside: to the rules, their learners sleep.
//
// A *record* is the largest recent error; it falls by 1% a block. With c the median of the round's
// forecasts and D the record of c, a forecast is wild if |x − c| > max(4 D, 10 median |x − c|).
// Where half of the learners or more are wild, so is c. A learner whose own record is below D / 30
// is then *trusted*, and a forecast is also wild if it is over 10 such records from that one's.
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
    const GuardScalars scalars = in_force(lags);
    if (!job_.values) {
      return set_aside(inputs, [recent = array(guard_recent)](auto at) { return at(recent) > 2; });
    }
    const Extent<Real> extent = find_extent(team_, inputs);
    if (!extent.usable()) return false;
    const Range usual = about_median(inputs, extent, narrowed(4 * scalars.record));
    const Range allowed = about_trusted(inputs, scalars, usual);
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
    const auto [count, below, above, nearest] = team_.template reduce<3>([=](auto at) {
      const auto counts = mass_of(offered, at) > 0;
      const P error = at(offered.value) - target;
      return std::array{select(counts, P(1), 0), select(counts && error < -record, P(1), 0),
                        select(counts && error > record, P(1), 0),
                        select(counts, -abs(error), -infinity<Real>)};
    });
    // Otherwise the median is within the record, as in most rounds, and need not be found.
    if (2 * larger(below, above) >= count) {
      const double error = target - find_median(team_, offered, find_extent(team_, offered));
      scalars.record = larger(scalars.record, damping(scalars.record, -nearest) * std::fabs(error));
    }

    const Real least = update_learners(offered, kept, target, static_cast<Real>(keep),
                                       static_cast<Real>(damping(scalars.least_record, -nearest)));
    scalars.least_record = is_finite(least) ? least : 0;
    scalars.trusted_plus_one = 0;
    // Fewer targets could give a small record by luck.
    if (++scalars.targets > 3 && 30 * static_cast<double>(least) < scalars.record) {
      scalars.trusted_plus_one = 1 + locate(team_, 0, [=, own = array(guard_records)](auto at) {
                                   return select(at(own) >= least && at(own) <= least, P(1), 0);
                                 });
    }
    team_.write(job_.guard_scalars[problem_], scalars);
  }

 private:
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

  /// The scalars as they were when this round was forecast.
  [[nodiscard]] BREGOT_HOT GuardScalars in_force(bool lags) const {
    GuardScalars scalars = team_.read(job_.guard_scalars[problem_]);
    const bool joined_late = scalars.targets < running_.learned();
    if (lags) {
      GuardScalars* const ring = job_.guard_ring + problem_ * job_.schedule.slots();
      const Index saved_to = job_.schedule.saved_to(running_.rounds);
      const Index issued_from = job_.schedule.issued_from(running_.rounds);
      if (saved_to >= 0) team_.write(ring[saved_to], scalars);
      if (issued_from != saved_to) scalars = team_.read(ring[issued_from]);
    }
    // In a checkpoint without the guard's state, the rules know more than it does at first.
    return joined_late && scalars.targets < 8 ? GuardScalars{.record = infinity<double>} : scalars;
  }

  [[nodiscard]] BREGOT_HOT Range about_median(Inputs<Team> inputs, const Extent<Real> extent,
                                              Real reach) const {
    if (extent.most - extent.least <= reach) return {};
    const Real centre = find_median(team_, inputs, extent);
    const Real farthest = larger(extent.most - centre, centre - extent.least);
    if (farthest <= reach || !is_finite(farthest)) return {};
    team_.each([=](auto at) { at.set(inputs.spare, abs(at(inputs.value) - centre)); });
    inputs.value = inputs.spare;
    return {centre, larger(reach, 10 * find_median(team_, inputs, find_extent(team_, inputs)))};
  }

  /// `usual` unless a trusted learner is awake, and within it.
  [[nodiscard]] BREGOT_HOT Range about_trusted(const Inputs<Team> inputs,
                                               const GuardScalars scalars,
                                               const Range usual) const {
    const Index learner = scalars.trusted_plus_one - 1;
    if (learner < 0 || learner >= job_.learners) return usual;
    if (inputs.sleepers && pick(team_, inputs.wake, learner) == 0) return usual;
    const Real forecast = pick(team_, inputs.value, learner);
    return usual.holds(forecast) ? Range{forecast, narrowed(10 * scalars.least_record)} : usual;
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

  /// Returns the least record above 0 of a learner that was offered.
  [[nodiscard]] BREGOT_HOT Real update_learners(const Inputs<Team> offered, const Inputs<Team> kept,
                                                Real target, Real keep, Real factor) const {
    return -team_.template reduce<0>([=, records = array(guard_records),
                                      counts = array(guard_counts),
                                      recent = array(guard_recent)](auto at) {
      const auto present = mass_of(offered, at) > 0;
      const P error = min(abs(at(offered.value) - target) * factor, largest<Real>);
      const P record = select(present, max(at(records) * keep, error), at(records));
      at.set(records, record);
      const P wild = select(present, 1 - kept.if_awake(at, P(1)), 0);
      at.set(counts, at(counts) + wild);
      at.set(recent, select(present, max(min(at(recent) + 2 * wild - 1, 4), 0), at(recent)));
      return std::array{select(present && record > 0, -record, -infinity<Real>)};
    })[0];
  }

  Team& team_;
  const Job& job_;
  Index problem_;
  const RunningTotals& running_;
};

}  // namespace bregot::detail::BREGOT_TARGET::rules

#endif
