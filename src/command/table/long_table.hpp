// Refuses a table that has a row for each model and date, in place of a column for each model.
#pragma once

#include <cstddef>
#include <vector>

#include "table/sampling.hpp"
#include "table/table.hpp"

namespace bregot::command {

/// The sample's roles must be judged.
void refuse_long_table(const Table& table, const TableSample& sample);

/// A long table that is sorted by model may show only one in its sample. This adds the first rows
/// under each label that the sample lacks, and judges it again.
class LongTableWatch {
 public:
  explicit LongTableWatch(Sampling sampling);

  /// Of the table's current row.
  void check(const Table& table);

 private:
  Sampling sampling_;
  std::vector<std::size_t> constant_;  // The labels and keys that have not changed yet.
  std::size_t rows_wanted_ = 0;
};

}  // namespace bregot::command
