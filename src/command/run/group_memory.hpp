#pragma once

#include "bregot/series_batch.hpp"
#include "run/settings.hpp"

namespace bregot::command {

/// Refuses a table whose groups will not fit in memory, before they have filled it. Once they take
/// much, it reads a file ahead to count them all. A stream is judged by those that have come.
class GroupMemory {
 public:
  /// The settings must outlast it.
  explicit GroupMemory(const RunSettings& settings) : settings_(&settings) {}

  /// Call it before each replay.
  template <Precision Real>
  void check(const SeriesBatch<Real>& batch);

 private:
  const RunSettings* settings_;
  Index checked_ = 1;
  bool counted_ = false;
};

}  // namespace bregot::command
