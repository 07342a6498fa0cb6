#include "src/streams/combine/calibration.hpp"

#include <set>

#include "src/streams/combine/large_vector.hpp"
#include "src/streams/combine/options.hpp"

namespace bregot::combining {
namespace {

using detail::calibration::Tracked;

/// How far one origin may move an adjustment. A shock to all series then counts as one error can.
constexpr double most_change = 1;
/// Unlike an interval's multiple, a widening has no start that is known to be near.
constexpr double widening_gain = 2;

/// It reorders them.
double median_of(std::span<double> values) {
  std::ranges::sort(values);
  return values[(values.size() - 1) / 2] / 2 + values[values.size() / 2] / 2;
}

/// The least, the middle and the greatest of a task's combined values.
struct Extent {
  double least = no_value, middle = no_value, greatest = no_value;

  Extent(const Round& round, std::size_t task) {
    const std::span<const Combined> combined = round.at(task);
    Level nearest = whole_level;
    for (std::size_t place = 0; place < combined.size(); ++place) {
      const double value = combined[place].forecast;
      if (std::isnan(value)) continue;
      if (std::isnan(least)) least = value;
      greatest = value;
      const Level distance = std::abs(round.members.levels[place] - middle_level);
      if (distance <= nearest) middle = distance < nearest ? value : middle / 2 + value / 2;
      nearest = std::min(nearest, distance);
    }
  }
};

bool is_within(const Round& round, std::size_t task, Tick first, Tick end) {
  const Tick time = round.members.tasks[task].time;
  return time >= first && time < end;
}

bool teaches(const Round& round, std::size_t task, Tick first, Tick end) {
  return !std::isnan(round.outcomes[task]) && is_within(round, task, first, end);
}

void add_error(SeriesErrors& errors, const Round& round, std::size_t task) {
  const Extent extent(round, task);
  const double outcome = round.outcomes[task];
  errors.add(round.members.horizons[task], outcome, extent.middle, round.calibrated.spreads[task]);
  errors.was_negative = errors.was_negative || outcome < 0 || extent.least < 0;
}

/// All but the values of its tasks.
Calibrated outline_of(const Submissions& members, const CombinerOptions& options) {
  Calibrated found;
  found.adds_intervals = !options.intervals.empty();
  found.uppers = upper_levels(options);
  found.levels = found.adds_intervals ? with_ends(found.uppers) : members.levels;
  if (!found.adds_intervals) {
    std::set<Level> uppers;
    for (const Level level : members.levels) uppers.insert(std::max(level, mirrored(level)));
    found.uppers.assign(uppers.upper_bound(middle_level), uppers.lower_bound(whole_level));
  }
  std::map<Index, Index> tasks;
  for (const Index horizon : members.horizons) ++tasks[horizon];
  for (const auto& [horizon, count] : tasks) found.horizons.push_back({horizon, count});
  return found;
}

void count_waiting(const Round& round, Tick closed_before, Calibrated& next) {
  for (std::size_t task = 0; task < round.outcomes.size(); ++task) {
    const Index horizon = round.members.horizons[task];
    if (std::isnan(round.outcomes[task]) && is_within(round, task, closed_before, never) &&
        next.has_horizon(horizon))
      ++next.horizons[next.place_of_horizon(horizon)].waiting;
  }
}

}  // namespace

/// A round's central intervals, with the trackers of their multiples.
class Calibration::Intervals {
 public:
  struct Interval {
    detail::calibration::TrackedLevel level;
    std::optional<std::size_t> lower, upper;  ///< Places among the levels that are issued.
  };

  Intervals(const Round& round, MultiplesByHorizon& multiples)
      : round_(&round), multiples_(&multiples), shared_(round.calibrated.horizons.size()) {
    const Calibrated& calibrated = round.calibrated;
    for (const Level upper : calibrated.uppers) {
      auto level =
          tracked_level(kind(), calibrated.adds_intervals ? coverage_of(upper) : share_of(upper));
      if (!calibrated.adds_intervals) level.gain *= widening_gain;
      all_.push_back({level, place_of(calibrated.levels, mirrored(upper)),
                      place_of(calibrated.levels, upper)});
    }
  }

  [[nodiscard]] Tracked kind() const {
    return round_->calibrated.adds_intervals ? Tracked::radius : Tracked::widening;
  }
  [[nodiscard]] const std::vector<Interval>& all() const { return all_; }

  /// What the tasks of a horizon share in one interval.
  struct Shared {
    StoredTracker* tracker;
    detail::calibration::Pace pace;
    double start;  ///< The tracker's adjustment before this round has taught it.
  };

  /// One for each interval.
  std::span<const Shared> of(std::size_t task) {
    const Calibrated& calibrated = round_->calibrated;
    const std::size_t place = calibrated.place_of_horizon(round_->members.horizons[task]);
    std::vector<Shared>& shared = shared_[place];
    const Calibrated::Horizon& horizon = calibrated.horizons[place];
    // A quantile at either end teaches, where an interval does so once.
    const double ends = calibrated.adds_intervals ? 1 : 2;
    for (std::size_t k = shared.size(); k < all_.size(); ++k) {
      StoredTracker& tracker = (*multiples_)[horizon.horizon].trackers[calibrated.uppers[k]];
      shared.push_back({&tracker,
                        detail::calibration::pace_of(ends * static_cast<double>(horizon.tasks),
                                                     ends * static_cast<double>(horizon.waiting)),
                        tracker.adjustment});
    }
    return shared;
  }

  /// Adjusts the multiples by a task's outcome.
  void learn(std::size_t task) {
    const Calibrated& calibrated = round_->calibrated;
    const std::span<const double> issued = calibrated.at(task);
    const std::span<const Shared> shared = of(task);
    const double outcome = round_->outcomes[task];
    for (std::size_t k = 0; k < all_.size(); ++k) {
      const Calibrated::Offset& offset = calibrated.offsets[task * all_.size() + k];
      const auto count = [&](bool outside) {
        StoredTracker& tracker = *shared[k].tracker;
        if (offset.scale > 0) tracker.adjust(all_[k].level, shared[k].pace, offset, outside);
        tracker.adjustment = std::clamp(tracker.adjustment, shared[k].start - most_change,
                                        shared[k].start + most_change);
        tracker.seen += 1;
      };
      const auto& [level, lower_place, upper_place] = all_[k];
      const double lower = lower_place ? issued[*lower_place] : no_value;
      const double upper = upper_place ? issued[*upper_place] : no_value;
      if (calibrated.adds_intervals) {
        count(outcome < lower || outcome > upper);
        continue;
      }
      // A count that equals its quantile does not tell which way that should move.
      if (!std::isnan(lower) && outcome != lower) count(outcome < lower);
      if (!std::isnan(upper) && outcome != upper) count(outcome > upper);
    }
  }

 private:
  const Round* round_;
  MultiplesByHorizon* multiples_;
  std::vector<Interval> all_;
  std::vector<std::vector<Shared>> shared_;  // For each of the round's horizons, once it is needed.
};

/// Fills in the tasks of a round that has the outline of its `calibrated`.
class Calibration::Issuer {
 public:
  Issuer(Round& round, MultiplesByHorizon& multiples)
      : round_(&round),
        intervals_(round, multiples),
        mean_adjustments_(mean_adjustments(round.calibrated, multiples)) {
    Calibrated& calibrated = round.calibrated;
    const std::size_t tasks = round.outcomes.size();
    calibrated.forecasts = large_vector(tasks * calibrated.levels.size(), no_value);
    calibrated.spreads = large_vector<double>(tasks);
    calibrated.offsets = large_vector<Calibrated::Offset>(tasks * calibrated.uppers.size());
  }

  /// `series` is the task's place in the `fit`.
  void issue(std::size_t task, const SeriesErrors& errors, const ErrorFit& fit,
             std::size_t series) {
    Calibrated& calibrated = round_->calibrated;
    const std::size_t levels = calibrated.levels.size();
    const std::size_t intervals = calibrated.uppers.size();
    const auto values = std::span(calibrated.forecasts.edit()).subspan(task * levels, levels);
    const auto offsets = std::span(calibrated.offsets.edit()).subspan(task * intervals, intervals);
    const Extent extent(*round_, task);
    calibrated.spreads.edit()[task] =
        calibrated.adds_intervals ? disagreement(task) : extent.greatest - extent.least;
    if (calibrated.adds_intervals) {
      values[intervals] = extent.middle;
    } else {
      std::ranges::transform(round_->at(task), values.begin(), &Combined::forecast);
    }
    const Index horizon = round_->members.horizons[task];
    const StoredTracker* const means = errors.find(horizon);
    if (means == nullptr) return;
    find_offsets(task, *means, fit.at(series, horizon, means->seen), offsets);
    calibrated.adds_intervals ? add_ends(offsets, values) : widen(offsets, values);
    if (errors.was_negative || extent.least < 0) return;
    for (double& value : values) value = value < 0 ? 0 : value;
  }

 private:
  /// The median distance of the models from their median. One wild model of two would decide that,
  /// so a pair has the distance from the forecast to the nearer one.
  double disagreement(std::size_t task) {
    room_.clear();
    for (std::size_t model = 0; model < round_->members.models.size(); ++model) {
      const double value = round_->members[{task, model, 0}];
      if (!std::isnan(value)) room_.push_back(value);
    }
    const Combined& combined = round_->at(task).front();
    const bool is_pair = room_.size() == 2;
    for (double& value : room_)
      value = std::abs(value - (is_pair ? combined.forecast : combined.median));
    return is_pair ? std::ranges::min(room_) : median_of(room_);
  }

  /// For each interval, over the round's horizons that have learned.
  static std::vector<double> mean_adjustments(const Calibrated& calibrated,
                                              const MultiplesByHorizon& multiples) {
    std::vector<double> means(calibrated.uppers.size());
    std::vector<double> counts(means.size());
    for (const auto& [horizon, its] : multiples) {
      if (!calibrated.has_horizon(horizon)) continue;
      for (const auto& [upper, tracker] : its.trackers) {
        if (const auto k = place_of(calibrated.uppers, upper); k && tracker.seen > 0)
          detail::calibration::add_to_mean(means[*k], tracker.adjustment, ++counts[*k], INFINITY);
      }
    }
    return means;
  }

  void find_offsets(std::size_t task, StoredTracker own, const ErrorFit::Mean& fitted,
                    std::span<Calibrated::Offset> offsets) {
    const double share = fitted.count / (own.seen + fitted.count);
    own.slow += share * (fitted.mean - own.slow);
    own.fast += share * (fitted.mean - own.fast);
    const std::span<const Intervals::Shared> shared = intervals_.of(task);
    for (std::size_t k = 0; k < offsets.size(); ++k) {
      // A long horizon learns late, and mostly needs what the short ones do.
      own.adjustment = (shared[k].tracker->adjustment + mean_adjustments_[k]) / 2;
      own.scale_rule = shared[k].tracker->scale_rule;
      offsets[k] = {own.offset(intervals_.kind(), intervals_.all()[k].level,
                               round_->calibrated.spreads[task], fitted, fitted.count)};
      // Otherwise it would narrow the intervals of the series that move.
      if (own.stands_still({})) offsets[k].scale = 0;
    }
  }

  /// Each interval holds those of the lower levels.
  static void add_ends(std::span<const Calibrated::Offset> offsets, std::span<double> values) {
    const std::size_t middle = offsets.size();
    double radius = 0;
    for (std::size_t k = 0; k < offsets.size(); ++k) {
      radius = std::max(radius, offsets[k].value);
      values[middle - 1 - k] = values[middle] - radius;
      values[middle + 1 + k] = values[middle] + radius;
    }
  }

  /// No quantile passes the median, which so stays where it is.
  void widen(std::span<const Calibrated::Offset> offsets, std::span<double> values) {
    const auto middle = place_of(round_->calibrated.levels, middle_level);
    const double median = middle ? values[*middle] : no_value;
    for (std::size_t k = 0; k < offsets.size(); ++k) {
      const auto& [level, lower, upper] = intervals_.all()[k];
      // With either of its arguments NaN, each gives the first.
      if (lower) values[*lower] = std::min(values[*lower] - offsets[k].value, median);
      if (upper) values[*upper] = std::max(values[*upper] + offsets[k].value, median);
    }
    room_.assign(values.begin(), values.end());
    std::erase_if(room_, [](double value) { return std::isnan(value); });
    std::ranges::sort(room_);
    for (std::size_t next = 0; double& value : values) {
      if (!std::isnan(value)) value = room_[next++];
    }
  }

  Round* round_;
  Intervals intervals_;
  std::vector<double> mean_adjustments_;
  std::vector<double> room_;
};

void Calibration::calibrate(Round& next, std::span<const Round> open, Tick closed_before,
                            const CombinerOptions& options) const {
  next.calibrated = outline_of(next.members, options);
  MultiplesByHorizon multiples = multiples_;
  std::vector<SeriesErrors> errors(next.series().size());
  for (std::size_t series = 0; series < errors.size(); ++series) {
    if (const auto known = series_.find(next.series()[series]); known != series_.end())
      errors[series] = known->second;
  }
  for (const Round& round : open) {
    if (!round.is_calibrated()) continue;
    count_waiting(round, closed_before, next.calibrated);
    Intervals intervals(round, multiples);
    const Places places(round.series(), next.series());
    for (std::size_t series = 0; series < round.series().size(); ++series) {
      const std::optional<std::size_t> place = places[series];
      for (auto task = round.first_task(series); task < round.first_task(series + 1); ++task) {
        if (!teaches(round, task, closed_before, never)) continue;
        intervals.learn(task);
        if (place) add_error(errors[*place], round, task);
      }
    }
  }

  const ErrorFit fit(errors);
  Issuer issuer(next, multiples);
  for (std::size_t series = 0; series < errors.size(); ++series) {
    for (auto task = next.first_task(series); task < next.first_task(series + 1); ++task)
      issuer.issue(task, errors[series], fit, series);
  }
}

void Calibration::close(const Round& round, Tick first, Tick end) {
  if (!round.is_calibrated() || first == end) return;
  Intervals intervals(round, multiples_);
  for (std::size_t task = 0; task < round.outcomes.size(); ++task) {
    if (!teaches(round, task, first, end)) continue;
    intervals.learn(task);
    add_error(series_[round.members.tasks[task].series], round, task);
  }
}

}  // namespace bregot::combining
