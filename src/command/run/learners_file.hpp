// The file of --learners: one row a learner, and a column for each thing known about them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "table/table_file.hpp"

namespace bregot::command {

/// The file, and the names of the columns to read.
struct LearnersFile {
  TableFile file;
  std::optional<std::string> prior, criterion, error;
};

/// In the order of the table's learners. A column that was not asked for is empty.
struct LearnerFacts {
  std::vector<double> prior, criteria, errors;
};

LearnerFacts read_learners(const LearnersFile& wanted, std::span<const std::string> learners);

}  // namespace bregot::command
