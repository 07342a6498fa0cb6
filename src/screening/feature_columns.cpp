// Any number may be a feature, so only dates, ids and row numbers are left out.

#include "src/screening/target_comparison.hpp"
#include "src/screening/verdicts.hpp"

namespace bregot::detail {
namespace {

/// A counter is a trend if its name or the target says so.
bool is_row_number(const SampleReader& sample, const Suspect& suspect) {
  const Pattern& pattern = suspect.pattern;
  if (!pattern.counts_by_one() || pattern.returns > 0 || pattern.count < enough_rows) return false;
  if (pattern.counts_periods() || mentions_time(sample.name(suspect.column))) return false;
  const PairedValues paired(sample, suspect.column);
  return paired.rows.size() < enough_rows || !paired.correlated(false);
}

ColumnVerdict judge_feature(const SampleReader& sample, const Suspect& suspect) {
  if (suspect.pattern.compact_dates) return a_date;
  if (suspect.hint == NameHint::id) return a_named_key;
  if (suspect.hint == NameHint::dated && suspect.pattern.monotone()) return a_named_key;
  return is_row_number(sample, suspect) ? a_counter : an_input;
}

}  // namespace

void judge_features(const SampleReader& sample, std::span<const Suspect> suspects,
                    std::span<ColumnVerdict> verdicts) {
  for (const Suspect& suspect : suspects) verdicts[suspect.column] = judge_feature(sample, suspect);
}

}  // namespace bregot::detail
