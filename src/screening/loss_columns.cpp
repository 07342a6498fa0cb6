// Tells losses from keys by how they stand to the other learners' losses.

#include <algorithm>
#include <cmath>
#include <iterator>
#include <vector>

#include "src/screening/statistics.hpp"
#include "src/screening/verdicts.hpp"

namespace bregot::detail {
namespace {

constexpr ColumnVerdict unlike_the_learners{
    ColumnRole::undecided, "its whole numbers are unlike the losses of the other learners"};

/// What the columns that are surely learners hold.
struct Peers {
  std::vector<std::size_t> columns;  // Sorted.
  bool whole = true;
  double low = HUGE_VAL;  // Few of their values are below it.
  double high = -HUGE_VAL;
  double least_mean = HUGE_VAL;

  void add(std::size_t column, const std::vector<double>& values) {
    if (values.empty()) return;
    columns.push_back(column);
    for (const double value : values) {
      high = std::max(high, value);
      whole = whole && value == std::floor(value);
    }
    low = std::min(low, quantile_of(values, 0.1));
    least_mean = std::min(least_mean, mean_of(values));
  }
  [[nodiscard]] bool exceeded_by(double value, double factor) const {
    return !columns.empty() && value > factor * std::max({high, -low, 1.0});
  }
};

/// Ids come from a short list and start at 1 or above, while small counts reach 0.
bool holds_ids(const SampleReader& sample, const Suspect& suspect) {
  const Pattern& pattern = suspect.pattern;
  if (!pattern.whole || pattern.low < 1 || pattern.constant()) return false;
  const std::size_t distinct = count_distinct(sample.column(suspect.column).values);
  return distinct <= std::min<std::size_t>(pattern.count / 6, 10);
}

/// Whether the values gather round a middle, as measurements do and ids do not.
bool has_rare_ends(const SampleReader& sample, const Suspect& suspect) {
  const std::vector<double> values = sample.column(suspect.column).values;
  const auto uses = [&](double value) { return std::ranges::count(values, value); };
  return 2 * std::max(uses(suspect.pattern.low), uses(suspect.pattern.high)) <
         uses(median_of(values));
}

/// Of a table whose losses are mostly whole numbers, all but those that may be ids.
std::vector<std::size_t> counts_among(const SampleReader& sample,
                                      std::span<const Suspect* const> whole) {
  std::vector<double> highs;
  for (const Suspect* suspect : whole) highs.push_back(std::abs(suspect->pattern.high));
  const double usual_high = std::max(median_of(std::move(highs)), 1.0);
  std::vector<std::size_t> columns;
  for (const Suspect* suspect : whole) {
    const bool huge = suspect->pattern.low > 1000 * usual_high;
    const bool ids = holds_ids(sample, *suspect) && !has_rare_ends(sample, *suspect);
    if (!huge && !ids) columns.push_back(suspect->column);
  }
  return columns;
}

/// Whole numbers may be ids, so they are peers only in a majority, or beside a lone other.
Peers peers_of(const SampleReader& sample, std::span<const Suspect> suspects,
               std::span<const ColumnVerdict> verdicts) {
  std::vector<std::size_t> columns;
  std::vector<std::size_t> binary;
  std::vector<const Suspect*> whole;
  for (std::size_t column = 0; column < verdicts.size(); ++column) {
    if (verdicts[column].role == ColumnRole::input) columns.push_back(column);
  }
  for (const Suspect& suspect : suspects) {
    const Pattern& pattern = suspect.pattern;
    const bool regular = pattern.exact || pattern.monotone() || pattern.constant();
    if (suspect.hint != NameHint::none || regular || pattern.compact_dates) continue;
    if (pattern.whole && !pattern.binary()) {
      whole.push_back(&suspect);
    } else {
      (pattern.whole ? binary : columns).push_back(suspect.column);
    }
  }
  const std::size_t others = columns.size() + binary.size();
  const bool mostly_whole = whole.size() > (others == 1 ? 0 : others);
  if (columns.empty() || mostly_whole) columns.insert(columns.end(), binary.begin(), binary.end());
  if (mostly_whole) std::ranges::copy(counts_among(sample, whole), std::back_inserter(columns));
  std::ranges::sort(columns);
  Peers peers;
  for (const std::size_t column : columns) peers.add(column, sample.column(column).values);
  return peers;
}

ColumnVerdict judge_named_loss(const Suspect& suspect, const Peers& peers) {
  const Pattern& pattern = suspect.pattern;
  const bool irregular = pattern.returns > 0 && !pattern.exact;
  // Whole numbers are likelier a date where the other losses have fractions.
  const bool alike = peers.whole && !peers.exceeded_by(pattern.high, 3);
  return suspect.hint == NameHint::time && irregular && alike ? an_input : a_named_key;
}

/// As folds and row numbers do, however uneven their runs.
bool only_counts_up(const Pattern& pattern) {
  return pattern.step == 1 && pattern.counts_from_start() && pattern.steps >= 3 &&
         pattern.returns == 0;
}

/// For whole numbers, or periods, in enough rows.
ColumnVerdict judge_whole_loss(const SampleReader& sample, const Peers& peers,
                               const Suspect& suspect) {
  const Pattern& pattern = suspect.pattern;
  const std::vector<double> values = sample.column(suspect.column).values;
  const double median = median_of(values);
  // Among ranks, the winner lies just below the others.
  if (pattern.high < peers.low - (peers.whole ? 1 : 0) || peers.exceeded_by(median, 3)) {
    return pattern.counts() || pattern.monotone() ? a_counter : unlike_the_learners;
  }
  if (pattern.exact) {
    const bool cycles = pattern.returns > 1 && pattern.stays == 0;
    if (peers.whole && cycles && pattern.high <= peers.high) return an_input;
    return pattern.counts_from_start() || pattern.counts_periods() ? a_counter : perhaps_a_counter;
  }
  if (only_counts_up(pattern) && !peers.whole) return a_counter;
  // It would take all the weight. Among losses of 0 and 1, a learner may well be perfect.
  const bool wins =
      pattern.constant() && !peers.whole && peers.low >= 0 && median < peers.least_mean / 2;
  const bool ids = peers.exceeded_by(median, 1) ? !pattern.constant() && has_few_values(values)
                                                : !peers.whole && holds_ids(sample, suspect);
  return wins || ids ? unlike_the_learners : an_input;
}

ColumnVerdict judge_loss(const SampleReader& sample, const Peers& peers, const Suspect& suspect) {
  const Pattern& pattern = suspect.pattern;
  if (pattern.compact_dates) return a_date;
  if (suspect.hint != NameHint::none) return judge_named_loss(suspect, peers);
  if (peers.columns.empty() || std::ranges::binary_search(peers.columns, suspect.column)) {
    return an_input;
  }
  if (pattern.count >= enough_rows && (pattern.whole || pattern.counts_periods())) {
    return judge_whole_loss(sample, peers, suspect);
  }
  if (pattern.counts() && peers.exceeded_by(pattern.low, 50)) return a_counter;
  if (!pattern.whole || peers.whole) return an_input;
  if (only_counts_up(pattern)) return a_counter;
  return peers.exceeded_by(pattern.low, 20) ? unlike_the_learners : an_input;
}

}  // namespace

void judge_beside_learners(const SampleReader& sample, std::span<const Suspect> suspects,
                           std::span<ColumnVerdict> verdicts) {
  const Peers peers = peers_of(sample, suspects, verdicts);
  for (const Suspect& suspect : suspects)
    verdicts[suspect.column] = judge_loss(sample, peers, suspect);
}

}  // namespace bregot::detail
