// What the results say of each series, beside its accounts.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bregot/series_batch.hpp"

namespace bregot::command {

/// The forecast for a row whose target is still empty.
struct PendingForecast {
  std::size_t line = 0;
  std::string label;  ///< The row's date or label; empty without one.
  std::string time;   ///< Of those, what a report may keep.
  /// For each variant: its forecast, and each interval's lower and upper end. NaN with nobody
  /// awake.
  std::vector<double> figures{};
};

/// The rows of one group, or of the whole table.
struct Series {
  static constexpr std::size_t most_pending = 10'000;

  std::string name;
  SeriesTotals totals;
  // Of this table alone.
  std::size_t rows_without_target = 0;
  std::size_t first_pending_line = 0;    ///< Since the last round; 0 if there is none.
  std::vector<PendingForecast> pending;  ///< The first `most_pending` since the last round.
};

}  // namespace bregot::command
