// The page about a `Combiner`, from plain data.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "bregot/combiner.hpp"
#include "bregot/report.hpp"

namespace bregot::report {

// These keep a page under about 2 MB.
inline constexpr std::size_t most_charted_series = 160;  ///< A hub's 53 locations, three times.
inline constexpr std::size_t most_charted_origins = 260;
inline constexpr std::size_t most_charted_times = 100;  ///< Of one series.

/// The combination in one task. A value that it lacks is NaN.
struct FanStep {
  struct Interval {
    double low, high;
  };
  Index time;
  double line;
  std::vector<Interval> intervals{};
};

/// What one origin forecast for a series, by time.
using Fan = std::vector<FanStep>;

/// Which quantiles a series' fans show.
struct FanLevels {
  double line = 0.5;
  std::vector<double> intervals{};  ///< Central ones in percent, the widest first.

  bool operator==(const FanLevels&) const = default;
};

struct ChartedSeries {
  std::string name;
  FanLevels levels;
  Index origin = 0;         ///< Of the last fan.
  std::vector<Fan> fans{};  ///< At least one. They are in order, and do not overlap.
  std::map<Index, double> outcomes{};
  bool thinned = false;  ///< The fans or outcomes had more than `most_charted_times`.
  std::map<std::string, double> weights{};  ///< Of the models that were awake at that origin.
};

struct ModelWeights {
  bool excluded = false;
  /// For each of the run's origins, the mean over the series. It may be empty if all are 0.
  std::vector<double> weights;
};

struct CombinedRun {
  CombinerScores scores;
  CombiningRule rule = CombiningRule::automatic;
  bool calibrated = false;
  bool dated = false;  ///< Times are microseconds from 1970, and not whole numbers.
  std::function<std::string(Index time)> written;
  bool has_origins = true;  ///< Otherwise each forecast was made one tick before its time.
  Index first_origin = 0;
  std::vector<Index> origins{};  ///< The latest, in order.
  std::map<std::string, ModelWeights> models{};
  std::vector<ChartedSeries> series{};  ///< The largest first.

  [[nodiscard]] std::string metric() const { return scores.metric == "wis" ? "WIS" : "MAE"; }
  [[nodiscard]] std::string written_origin(Index origin) const {
    return has_origins ? written(origin) : "just before " + written(origin + 1);
  }
};

std::string combination_page(const CombinedRun& run, const ReportText& text);

// The parts of that page.
std::string fan_card(const CombinedRun& run, const ChartedSeries& series);
std::string horizon_cards(const CombinedRun& run);
std::string horizon_table_card(const CombinedRun& run);
std::string model_cards(const CombinedRun& run);
/// The excluded models that have a score, those with the most tasks first. There are at most three.
std::vector<CombinerScore::Rival> excluded_rivals(const CombinedRun& run);
/// Of the narrowest and the widest interval.
std::vector<CombinerScore::Coverage> outer_coverages(const CombinedRun& run);

}  // namespace bregot::report
