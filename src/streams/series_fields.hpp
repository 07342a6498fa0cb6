// The fields of a `SeriesBatch`'s checkpoint, beside those of its aggregators.
#pragma once

#include <string>
#include <vector>

#include "bregot/series_batch.hpp"

namespace bregot::detail {

/// What is kept of each series beside its problems in an aggregator.
struct SeriesRecords {
  KeyIndex names;
  std::vector<SeriesTotals> totals;
  /// Whether its rounds go to the aggregator with a wakefulness. One of all ones may round
  /// otherwise than none, so this depends only on the series' own rows, and not on where calls end.
  std::vector<bool> masked;
  Index restored = 0;  ///< So many came from a checkpoint.
};

struct StoredSeries {
  std::vector<std::string> learners;
  Index variants = 1;
  SeriesRecords records;
  bool charted = false;
  std::string history;  ///< From `Report::save`; empty before the first series.
};

Checkpoint series_checkpoint(const StoredSeries& stored, std::vector<Checkpoint> aggregators);
/// Throws unless the fields agree with each other and with the sizes of the parts.
StoredSeries stored_series(const Checkpoint& checkpoint, bool single);

}  // namespace bregot::detail
