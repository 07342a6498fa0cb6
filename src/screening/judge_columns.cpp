#include <algorithm>
#include <vector>

#include "src/screening/verdicts.hpp"

namespace bregot {

using namespace detail;

namespace {

NameHint borne_out(NameHint hint, const Pattern& pattern) {
  if (hint == NameHint::variable) return pattern.counts_by_one() ? hint : NameHint::none;
  return pattern.ordinal() ? hint : NameHint::none;
}

/// Fractions that move irregularly and seldom repeat are data, however poor.
bool could_be_key(const Pattern& pattern, const SampledColumn& column) {
  if (pattern.count < 3) return false;
  if (pattern.counts() || pattern.compact_dates) return true;
  if (pattern.count < enough_rows) return pattern.whole;
  return pattern.whole || pattern.monotone() || pattern.stays > pattern.steps ||
         std::ranges::count(column.values, pattern.low) > 1;
}

}  // namespace

std::vector<ColumnVerdict> judge_columns(const TableSample& table) {
  const SampleReader sample(table);
  std::vector<ColumnVerdict> verdicts(sample.columns());
  std::vector<Suspect> suspects;
  for (std::size_t place = 0; place < sample.columns(); ++place) {
    verdicts[place].role = sample.role(place);
    if (sample.role(place) != ColumnRole::undecided) continue;
    const SampledColumn column = sample.column(place);
    const Pattern pattern = pattern_of(sample, column);
    const NameHint named = hint_of(sample.name(place));
    const NameHint hint = borne_out(named, pattern);
    if (named == NameHint::index) {
      verdicts[place] = a_named_key;
    } else if (hint != NameHint::none || could_be_key(pattern, column)) {
      suspects.push_back({place, pattern, hint});
    } else {
      verdicts[place] = an_input;
    }
  }
  const bool has_targets = sample.target() && !sample.column(*sample.target()).values.empty();
  if (sample.inputs() == Inputs::features) {
    judge_features(sample, suspects, verdicts);
  } else if (!suspects.empty()) {
    (has_targets ? judge_beside_target : judge_beside_learners)(sample, suspects, verdicts);
  }
  if (sample.inputs() == Inputs::forecasts) mark_interval_ends(sample, verdicts);
  return verdicts;
}

}  // namespace bregot
