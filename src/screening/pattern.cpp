#include "src/screening/pattern.hpp"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "src/screening/statistics.hpp"

namespace bregot::detail {
namespace {

bool is_compact_date(double value) {
  if (value < 19'000'101 || value > 21'001'231 || value != std::floor(value)) return false;
  const auto digits = static_cast<int>(value);
  const int month = digits / 100 % 100;
  return month >= 1 && month <= 12 && digits % 100 >= 1 && digits % 100 <= 31;
}

/// The moves in one direction.
struct Moves {
  std::vector<double> sizes;
  std::size_t at_lowest = 0;  // Those that leave or reach the column's lowest value.
};

/// How often in a row a value stands before the next comes.
struct RunLengths {
  std::size_t shortest = SIZE_MAX;
  std::size_t longest = 0;

  void add(std::size_t length) {
    shortest = std::min(shortest, length);
    longest = std::max(longest, length);
  }
  [[nodiscard]] bool even() const { return longest - shortest <= (longest + 4) / 8; }
};

struct Walk {
  Moves up, down;
  RunLengths runs;
  RunLengths later_runs;  // Without each series' first, which the table's start may have cut.
  std::size_t stays = 0;
};

/// Through each series by itself if `by_series`, or else down the table.
Walk walk_through(const SampleReader& sample, const SampledColumn& column, double lowest,
                  bool by_series) {
  struct Latest {
    double value = 0;
    std::size_t run = 0;
    bool moved = false;
  };
  Walk walk;
  for (Moves* moves : {&walk.up, &walk.down}) moves->sizes.reserve(column.values.size());
  std::vector<Latest> series(by_series ? sample.series_count() : 1);
  for (std::size_t place = 0; place < column.values.size(); ++place) {
    Latest& latest = series[by_series ? sample.series_of(column.rows[place]) : 0];
    const double value = column.values[place];
    if (latest.run == 0 || value == latest.value) {
      if (latest.run++ > 0) ++walk.stays;
      latest.value = value;
      continue;
    }
    Moves& moves = value > latest.value ? walk.up : walk.down;
    moves.sizes.push_back(std::abs(value - latest.value));
    if (std::min(value, latest.value) == lowest) ++moves.at_lowest;
    walk.runs.add(latest.run);
    if (latest.moved) walk.later_runs.add(latest.run);
    latest = {value, 1, true};
  }
  return walk;
}

Movement movement_of(const Walk& walk, double span) {
  const bool rises = walk.up.sizes.size() >= walk.down.sizes.size();
  const Moves& ahead = rises ? walk.up : walk.down;
  const Moves& back = rises ? walk.down : walk.up;
  const std::size_t steps = ahead.sizes.size();
  const std::size_t returns = back.sizes.size();
  Movement movement{steps, returns, walk.stays};
  const bool restarts = back.at_lowest == returns && 3 * returns <= 2 * steps;
  if (steps < 2 || (4 * returns > steps && !restarts)) return movement;

  // Months have 28 to 31 days, and a year's last quarter is followed by a longer step.
  const double step = median_of(ahead.sizes);
  const auto alike = static_cast<std::size_t>(std::ranges::count_if(
      ahead.sizes, [&](double size) { return std::abs(size - step) <= 0.15 * step; }));
  if (10 * alike < 7 * steps || span < 1.5 * step) return movement;
  movement.step = step;
  const bool even = steps >= 5 ? walk.later_runs.even() : returns == 0 && walk.runs.even();
  movement.exact = steps >= 20 || (even && alike == steps);
  movement.uniform = movement.exact && walk.later_runs.shortest == walk.later_runs.longest;
  movement.cycles = restarts && returns >= 2;
  return movement;
}

}  // namespace

bool Pattern::counts_periods() const {
  const auto within = [&](double scale) { return low >= 1800 * scale && high < 2200 * scale; };
  if (whole) return step == 1 && (within(1) || within(10) || within(100));
  const auto steps_by = [&](double size) { return std::abs(step - size) < 1e-9; };
  const bool twelfths = std::abs(12 * step - 1) < 0.05;
  return within(1) && (steps_by(0.01) || steps_by(0.1) || steps_by(0.25) || twelfths);
}

Pattern pattern_of(const SampleReader& sample, const SampledColumn& column) {
  Pattern pattern;
  pattern.count = column.values.size();
  for (const double value : column.values) {
    pattern.low = std::min(pattern.low, value);
    pattern.high = std::max(pattern.high, value);
    pattern.whole = pattern.whole && value == std::floor(value);
    pattern.compact_dates = pattern.compact_dates && is_compact_date(value);
  }
  pattern.compact_dates = pattern.compact_dates && pattern.count > 2;
  Movement& movement = pattern;
  if (pattern.count < 3) return pattern;
  const double span = pattern.high - pattern.low;
  movement = movement_of(walk_through(sample, column, pattern.low, false), span);
  if (sample.series_count() == 1) return pattern;
  const Movement within = movement_of(walk_through(sample, column, pattern.low, true), span);
  pattern.constant_in_series = within.steps == 0 && within.stays >= enough_rows;
  if (within.counts() || (!movement.counts() && within.steps > 0)) movement = within;
  return pattern;
}

}  // namespace bregot::detail
