// What the command keeps about each series, beside the library's state.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "state/archive.hpp"

namespace bregot::command {

/// The forecast for a row whose target is still empty.
struct PendingForecast {
  std::size_t line = 0;
  std::string label;              ///< The row's date or label; empty without one.
  std::vector<double> forecasts;  ///< One for each budget or level; NaN with nobody awake.
};

/// The rows of one group, or of the whole table.
struct Series {
  static constexpr std::size_t most_pending = 10'000;

  explicit Series(std::string group = {}, std::size_t levels = 0)
      : name(std::move(group)), covered(levels) {}

  std::string name;
  std::size_t rounds = 0;
  bool has_sleepers = false;
  double full_spend = 0;  ///< Of running every awake learner, summed over the rounds.
  /// For each level, the rounds whose target was at most the forecast.
  std::vector<std::size_t> covered;

  // Of this table alone.
  std::size_t rows_without_target = 0;  ///< Those without a target.
  std::size_t first_pending_line = 0;   ///< Since the last round; 0 if there is none.
  std::vector<PendingForecast>
      pending;  ///< For the first `most_pending` rows since the last round.

  void keep(Archive& archive) { archive(name, rounds, has_sleepers, full_spend, covered); }
};

}  // namespace bregot::command
