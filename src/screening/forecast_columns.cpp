// Tells forecasts from keys by how they stand to the target.

#include <algorithm>
#include <cmath>

#include "src/screening/statistics.hpp"
#include "src/screening/target_comparison.hpp"
#include "src/screening/verdicts.hpp"

namespace bregot::detail {
namespace {

/// More whole numbers than this, in no order, may as well be a poor forecast.
constexpr std::size_t most_categories = 20;

constexpr ColumnVerdict a_category{ColumnRole::key,
                                   "it has a few whole numbers, far from the target"};
constexpr ColumnVerdict unlike_the_target{ColumnRole::undecided,
                                          "it lies far from the target and does not follow it"};
constexpr ColumnVerdict named_like_a_key{ColumnRole::undecided,
                                         "it is named like a date and does not follow the target"};

double least_error(const SampleReader& sample, std::span<const Suspect> suspects,
                   std::span<const ColumnVerdict> verdicts) {
  double least = HUGE_VAL;
  const auto consider = [&](std::size_t column) {
    const PairedValues paired(sample, column);
    if (2 * paired.rows.size() >= std::min(sample.rows(), 2 * enough_rows)) {
      least = std::min(least, paired.error());
    }
  };
  for (std::size_t column = 0; column < verdicts.size(); ++column) {
    if (verdicts[column].role == ColumnRole::input) consider(column);
  }
  for (const auto& [column, pattern, hint] : suspects) {
    if (hint == NameHint::none && !pattern.counts() && !pattern.constant() &&
        !has_few_values(sample.column(column).values)) {
      consider(column);
    }
  }
  return std::isinf(least) ? 0 : least;
}

/// Forecasts may be named `day` or `week`, after the past value that they repeat.
ColumnVerdict judge_named_forecast(const Suspect& suspect, const Comparison& to_target) {
  const Pattern& pattern = suspect.pattern;
  const bool may_be_forecast = suspect.hint == NameHint::time;
  if (pattern.count < enough_rows) {
    const bool varies = !pattern.constant() || (pattern.count == 1 && pattern.low < 1800);
    const bool near = to_target.near || (to_target.close && pattern.returns > 0);
    return may_be_forecast && near && varies && pattern.step != 1 ? an_input : a_named_key;
  }
  if (pattern.step == 1 && pattern.uniform) return a_named_key;
  if (to_target.tracks && to_target.close) return an_input;
  if (!may_be_forecast || pattern.exact) return a_named_key;
  if (pattern.returns == 0)
    return to_target.tracks && to_target.plausible() ? an_input : a_named_key;
  if (to_target.tracks || (to_target.tracks_rescaled && to_target.decimal_ratio())) return an_input;
  if (!to_target.plausible()) return a_named_key;
  const bool alike = !to_target.apart(1.5) && to_target.variation < 2;
  return to_target.correlated || alike ? an_input : named_like_a_key;
}

/// A linear trend is a forecast, but every counter correlates with a target that has one.
ColumnVerdict judge_counting_forecast(const Pattern& pattern, const Comparison& to_target) {
  const bool from_start = pattern.counts_from_start() && (pattern.whole || pattern.low == 0);
  const bool calendar =
      pattern.counts_periods() || (from_start && (pattern.uniform || !to_target.tracks));
  const bool biased = !calendar && !to_target.apart(pattern.whole ? 3 : 10);
  if (to_target.tracks && (to_target.close || biased)) return an_input;
  if (to_target.tracks_rescaled && !calendar && pattern.step != 1) return an_input;
  if (to_target.implausible()) return a_counter;
  // From here on it is at the target's level, as a trend is that was fitted to a level target.
  if (!pattern.exact) return an_input;
  if (pattern.whole && pattern.cycles && !to_target.correlated && !to_target.close)
    return a_counter;
  if (calendar && (from_start || !pattern.whole || pattern.uniform)) return a_counter;
  const bool days = pattern.whole && pattern.uniform && (pattern.step == 1 || pattern.step == 7);
  return days ? perhaps_a_counter : an_input;
}

/// Beside targets that are mostly 0 or 1, a forecast of 4 is many times as large, yet not far off.
bool exceeds_small_counts(const Pattern& pattern, const Comparison& to_target) {
  return to_target.ratio > 1 && pattern.low >= 0 && pattern.high <= 10;
}

/// For a column that is mostly far from the target and does not count.
ColumnVerdict judge_distant_forecast(const Pattern& pattern, const Comparison& to_target,
                                     std::size_t distinct, const TargetComparer& comparer) {
  const bool few = 4 * distinct <= pattern.count;
  if (pattern.constant_in_series)
    return to_target.tracks && !to_target.apart(10) ? an_input : a_category;
  if (to_target.tracks && !(pattern.monotone() && to_target.apart(10))) return an_input;
  if (to_target.tracks_rescaled && (!few || to_target.decimal_ratio())) return an_input;
  if (to_target.repeats_targets) return an_input;
  if (pattern.monotone()) return to_target.apart(5) ? a_counter : unlike_the_target;
  if (to_target.correlated && (!few || comparer.discrete())) return an_input;
  // A poor forecast changes often, and varies little more than its target, whatever its unit.
  const bool noisy = pattern.stays < 4 * (pattern.steps + pattern.returns);
  // Most targets may be 0, as of intermittent demand, and any other number then seems far.
  const bool spanned = comparer.spans(pattern.low) && comparer.spans(pattern.high);
  if (noisy && spanned && comparer.discrete()) return an_input;
  if (!to_target.apart(5))
    return !few || (noisy && to_target.variation < 3) ? an_input : unlike_the_target;
  const bool in_other_units = noisy && to_target.decimal_ratio() && !to_target.others_track &&
                              to_target.variation < 2 * to_target.ratio;
  if (in_other_units && (!few || to_target.ratio > 1)) return an_input;
  if (noisy && exceeds_small_counts(pattern, to_target)) return unlike_the_target;
  if (few && pattern.whole && (!noisy || distinct <= most_categories)) return a_category;
  return few || pattern.whole ? unlike_the_target : an_input;
}

/// For a column that neither counts nor has a key's name.
ColumnVerdict judge_by_level(const SampleReader& sample, const TargetComparer& comparer,
                             const Suspect& suspect, const Comparison& to_target) {
  const Pattern& pattern = suspect.pattern;
  if (pattern.constant()) {
    const bool likely = !pattern.whole || pattern.low == 0 || comparer.spans(pattern.low);
    return likely || !to_target.implausible() ? an_input : unlike_the_target;
  }
  const std::size_t distinct = count_distinct(sample.column(suspect.column).values);
  // Some ids, or times such as 130, may happen to lie among the targets.
  const bool ids = 4 * distinct <= pattern.count && pattern.low > 0;
  const bool times = pattern.monotone() && !to_target.plausible();
  const bool scattered = (ids || times) && pattern.whole && to_target.variation > 3;
  if (!to_target.implausible() && !scattered) return an_input;
  return judge_distant_forecast(pattern, to_target, distinct, comparer);
}

/// A few rows show only what is far off: no forecast misses all of them fivefold.
ColumnVerdict judge_in_few_rows(const Pattern& pattern, const Comparison& to_target) {
  if (!pattern.whole && !pattern.counts_periods()) return an_input;
  if (!to_target.implausible() || !to_target.apart(5) || !std::isnormal(to_target.ratio))
    return an_input;
  const bool in_other_units = to_target.tracks_rescaled || to_target.decimal_ratio();
  if (pattern.counts_periods() || (pattern.step == 1 && !to_target.tracks)) return a_counter;
  if (pattern.counts()) return to_target.apart(50) && !in_other_units ? a_counter : an_input;
  if (exceeds_small_counts(pattern, to_target)) return an_input;
  const bool varies_alike = !pattern.constant() && to_target.variation < 5 * to_target.ratio &&
                            10 * to_target.variation > to_target.ratio;
  const bool follows = to_target.tracks || to_target.tracks_rescaled || to_target.repeats_targets;
  return follows || (in_other_units && varies_alike) ? an_input : unlike_the_target;
}

/// Whether most learners are no forecasts of the target, and each has its own scale. A column's
/// level then says nothing against it.
bool holds_features(const TargetComparer& comparer, std::span<const ColumnVerdict> verdicts) {
  std::size_t learners = 0;
  std::vector<double> ratios;
  for (std::size_t column = 0; column < verdicts.size(); ++column) {
    if (verdicts[column].role != ColumnRole::input) continue;
    const std::optional<Comparison> to_target = comparer.compare(column);
    if (!to_target || !std::isnormal(to_target->ratio)) continue;
    ++learners;
    if (to_target->apart(2) && !to_target->tracks && !to_target->tracks_rescaled)
      ratios.push_back(to_target->ratio);
  }
  return ratios.size() >= 4 && 2 * ratios.size() > learners &&
         std::ranges::max(ratios) > 30 * std::ranges::min(ratios);
}

ColumnVerdict judge_forecast(const SampleReader& sample, const TargetComparer& comparer,
                             const Suspect& suspect) {
  const Pattern& pattern = suspect.pattern;
  const std::optional<Comparison> to_target = comparer.compare(suspect.column);
  if (pattern.compact_dates)
    return to_target && to_target->tracks && to_target->close ? an_input : a_date;
  if (!to_target) return suspect.hint == NameHint::none ? an_input : a_named_key;
  if (suspect.hint != NameHint::none) return judge_named_forecast(suspect, *to_target);
  if (pattern.count < enough_rows) return judge_in_few_rows(pattern, *to_target);
  if (pattern.counts()) return judge_counting_forecast(pattern, *to_target);
  return to_target->rows < enough_rows ? an_input
                                       : judge_by_level(sample, comparer, suspect, *to_target);
}

}  // namespace

void judge_beside_target(const SampleReader& sample, std::span<const Suspect> suspects,
                         std::span<ColumnVerdict> verdicts) {
  const TargetComparer comparer(sample, least_error(sample, suspects, verdicts));
  for (const Suspect& suspect : suspects) {
    verdicts[suspect.column] = judge_forecast(sample, comparer, suspect);
  }
  const auto is_distant = [](const ColumnVerdict& verdict) {
    return verdict.reason == a_category.reason || verdict.reason == unlike_the_target.reason;
  };
  if (std::ranges::any_of(verdicts, is_distant) && holds_features(comparer, verdicts)) {
    std::ranges::replace_if(verdicts, is_distant, an_input);
  }
}

}  // namespace bregot::detail
