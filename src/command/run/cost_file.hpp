// The file of --cost-matrix or --switching-matrix: row i, column j holds the cost from j to i.
#pragma once

#include <span>
#include <string>

#include "bregot/cost.hpp"
#include "table/table_file.hpp"

namespace bregot::command {

/// The cost between `learners`, which the header and the rows name in any order.
Cost read_cost_matrix(const TableFile& file, std::span<const std::string> learners);

}  // namespace bregot::command
