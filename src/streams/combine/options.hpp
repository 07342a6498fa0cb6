// Checks a combiner's options, and lists them for a checkpoint.
#pragma once

#include "bregot/combiner.hpp"
#include "src/streams/combine/keys.hpp"

namespace bregot::combining {

void check_options(const CombinerOptions& options);
/// Throws `ArgumentError` if one that is fixed differs.
void check_fixed_options(const CombinerOptions& given, const CombinerOptions& held);

/// The level of the upper end of each of the `intervals`, which are rounded to five decimals.
std::vector<Level> upper_levels(const CombinerOptions& options);

struct StoredOptions : CombinerOptions {
  template <class Lists>
  void visit_state(Lists& lists) {
    lists("rule", rule);
    lists("trim", trim);
    lists("window", window);
    lists("lag", lag);
    lists.if_used("intervals", intervals, !intervals.empty());
    lists.if_used("calibrate", calibrate, calibrate);
    lists("name", name);
    lists("exclude", exclude);
    lists("since", since);
    lists("output_type", output_type);
    lists("time_format", time_format);
    lists("origin", columns.origin);
    lists("time", columns.time);
    lists("series", columns.series);
    lists("model", columns.model);
    lists("value", columns.value);
    lists("level", columns.level);
    lists("horizon", columns.horizon);
    lists("outcome", columns.outcome);
    lists("outcome_time", columns.outcome_time);
    lists("as_of", columns.as_of);
    lists("ignore", columns.ignore);
  }
};

}  // namespace bregot::combining
