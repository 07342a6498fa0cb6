// The file of --awake: how far each learner takes part in each row of the table.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "table/table.hpp"

namespace bregot::command {

class AwakeFile {
 public:
  /// `others` are the names of the table's columns, which this file may have too.
  AwakeFile(const TableFile& file, std::span<const std::string> learners,
            std::span<const std::string> others);

  /// Each learner's wakefulness in the current row of `table`; 1 for one without a column.
  std::span<const double> read(const Table& table);
  /// Throws if rows are left.
  void finish(const Table& table);

 private:
  Table file_;
  std::vector<std::optional<std::size_t>> columns_;
  std::vector<double> row_;
};

}  // namespace bregot::command
