// Gives point forecasts intervals, or widens combined quantiles, by the errors of past rounds.
//
// Either is a `Tracker`'s offset: a multiple of the size of error that is expected. That size is a
// series' own, at each horizon. The multiple has no unit, so all series learn it together, for each
// horizon and central interval, and a short history is enough if it has many series.
//
// A tracker cannot unlearn. So only tasks that have closed are learned for good, and for each new
// round a copy learns the open ones, whose outcomes may yet be revised.
#pragma once

#include <map>
#include <span>

#include "bregot/combiner.hpp"
#include "src/streams/combine/round.hpp"
#include "src/streams/combine/series_errors.hpp"

namespace bregot::combining {

class Calibration {
 public:
  /// Sets `next.calibrated`. Tasks of times before `closed_before` have been given to `close`.
  void calibrate(Round& next, std::span<const Round> open, Tick closed_before,
                 const CombinerOptions& options) const;
  /// Learns for good the round's tasks of times from `first` up to `end`.
  void close(const Round& round, Tick first, Tick end);

  [[nodiscard]] bool empty() const { return series_.empty(); }

  template <class Lists>
  void visit_state(Lists& lists) {
    lists("multiples", multiples_, "horizon", "intervals");
    lists("series", series_, "key", "errors");
  }

 private:
  /// Those of one horizon, by each interval's upper level. They adjust, and keep no means.
  struct Multiples {
    std::map<Level, StoredTracker> trackers;

    template <class Lists>
    void visit_state(Lists& lists) {
      lists("trackers", trackers, "level", "tracker");
    }
  };
  using MultiplesByHorizon = std::map<Index, Multiples>;
  class Intervals;
  class Issuer;

  MultiplesByHorizon multiples_;
  std::map<Key, SeriesErrors> series_;
};

}  // namespace bregot::combining
