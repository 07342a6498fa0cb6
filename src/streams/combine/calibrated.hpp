// What a round issues under the options `intervals` and `calibrate`, and how that came about.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "kernels/calibration/tracker.hpp"
#include "src/streams/combine/keys.hpp"
#include "src/streams/combine/shared_vector.hpp"

namespace bregot::combining {

/// The level of the other end of a central interval.
inline Level mirrored(Level level) { return whole_level - level; }
/// What the central interval up to this level should cover.
inline double coverage_of(Level upper) { return share_of(upper - mirrored(upper)); }
/// The same in percent, as the nearest double.
inline double percent_of(Level upper) { return share_of(100 * (upper - mirrored(upper))); }

/// The middle, and both ends of the intervals with these rising upper ends.
inline std::vector<Level> with_ends(std::span<const Level> uppers) {
  std::vector<Level> levels(uppers.size());
  std::ranges::transform(uppers, levels.rbegin(), mirrored);
  levels.push_back(middle_level);
  levels.insert(levels.end(), uppers.begin(), uppers.end());
  return levels;
}

struct Calibrated {
  /// The tasks of one horizon.
  struct Horizon {
    Index horizon = 0;
    Index tasks = 0;
    Index waiting = 0;  ///< Those of earlier origins that were open and had no outcome.

    template <class Lists>
    void visit_state(Lists& lists) {
      lists("horizon", horizon);
      lists("tasks", tasks);
      lists("waiting", waiting);
      lists.require(tasks > 0 && waiting >= 0);
    }
  };

  struct Offset : detail::calibration::Offset {
    template <class Lists>
    void visit_state(Lists& lists) {
      lists("value", value);
      lists("multiple", multiple);
      lists("scale", scale);
      for (double& its : scales) lists("scales", its);
    }
  };

  /// Whether it has added intervals to point forecasts. Otherwise it has moved quantiles.
  bool adds_intervals = false;
  std::vector<Level> levels;       ///< All that are issued.
  std::vector<Level> uppers;       ///< Each central interval's upper level, rising.
  std::vector<Horizon> horizons;   ///< In rising order.
  SharedVector<double> forecasts;  ///< [tasks, levels]; NaN at a level that a task lacks.
  SharedVector<double> spreads;    ///< For each task, as `Tracker::offset` takes it.
  SharedVector<Offset> offsets;    ///< [tasks, uppers]

  [[nodiscard]] std::span<const double> at(std::size_t task) const {
    return {&forecasts[task * levels.size()], levels.size()};
  }
  /// Its place in `horizons`, or that of the next.
  [[nodiscard]] std::size_t place_of_horizon(Index horizon) const {
    return std::ranges::lower_bound(horizons, horizon, {}, &Horizon::horizon) - horizons.begin();
  }
  [[nodiscard]] bool has_horizon(Index horizon) const {
    return std::ranges::binary_search(horizons, horizon, {}, &Horizon::horizon);
  }

  /// Whether what was read fits a round whose tasks have these horizons and combined levels.
  [[nodiscard]] bool fits(std::span<const Index> of_tasks, std::span<const Level> combined) const {
    const std::size_t tasks = of_tasks.size();
    const auto is_upper = [](Level level) { return level > middle_level && level < whole_level; };
    return std::ranges::all_of(uppers, is_upper) &&
           (adds_intervals ? combined.size() == 1 && levels == with_ends(uppers)
                           : std::ranges::equal(levels, combined)) &&
           std::ranges::all_of(of_tasks, [&](Index its) { return has_horizon(its); }) &&
           forecasts.size() == tasks * levels.size() && spreads.size() == tasks &&
           offsets.size() == tasks * uppers.size();
  }

  template <class Lists>
  void visit_state(Lists& lists) {
    lists("adds_intervals", adds_intervals);
    lists("levels", levels);
    lists("uppers", uppers);
    lists("horizons", horizons);
    lists("forecasts", forecasts);
    lists("spreads", spreads);
    lists("offsets", offsets);
  }
};

}  // namespace bregot::combining
