#include "run/cost_file.hpp"

#include <cmath>
#include <memory>
#include <new>
#include <vector>

#include "bregot/error.hpp"
#include "table/learner_rows.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

double read_cost(Table& table, std::size_t column, std::string_view target) {
  const std::string_view cell = table.cell(column);
  // By its spelling, so that a number too large for a double forbids nothing.
  if (is_one_of(cell, {"inf", "+inf", "infinity", "+infinity", "∞"})) return HUGE_VAL;
  const Content content = content_of(cell);
  // The table has better advice on a number with a unit.
  if (content == Content::number || is_decorated_number(cell)) return table.number(column);
  throw table.error(column, fmt::format("the cost of moving from {} to {} is {}; write a number, "
                                        "or inf to forbid the move",
                                        quote(table.names()[column]), quote(target),
                                        content == Content::missing ? "missing" : quote(cell)));
}

/// Left unwritten, so that a file with a long header and few rows takes little memory.
std::unique_ptr<double[]> allocate_square(const Table& table, std::size_t side) {
  try {
    return std::make_unique_for_overwrite<double[]>(side * side);
  } catch (const std::bad_alloc&) {
    throw MemoryError(fmt::format(
        "{}: a matrix for {} takes {:.1f} GiB, which is not available; --cost needs no matrix",
        table.source(), counted(side, "learner"),
        static_cast<double>(side * side * sizeof(double)) / 0x1p30));
  }
}

}  // namespace

Cost read_cost_matrix(const TableFile& file, std::span<const std::string> learners) {
  Table table(file, Totals::keep);  // "mean" is a likely name for a learner.
  LearnerRows rows(table, learners);
  const std::vector<std::size_t> columns = rows.columns();
  table.settle_decimal(columns);

  const std::size_t side = learners.size();
  const std::unique_ptr<double[]> costs = allocate_square(table, side);
  std::vector<bool> may_move(side);
  rows.for_each([&](std::size_t target) {
    for (std::size_t source = 0; source < side; ++source) {
      const double cost = read_cost(table, columns[source], learners[target]);
      costs[target * side + source] = cost;
      if (std::isfinite(cost)) may_move[source] = true;
    }
  });
  for (std::size_t source = 0; source < side; ++source) {
    if (may_move[source]) continue;
    throw InputError(
        "{}, column {}: every cost is inf, but a learner's weight must be allowed to stay or move",
        table.source(), quote(learners[source]));
  }
  const Index count = std::ssize(learners);
  return matrix_cost(View<const double>(costs.get(), {count, count}));
}

}  // namespace bregot::command
