#include "table/long_table.hpp"

#include <utility>

#include "text.hpp"

namespace bregot::command {

void refuse_long_table(const Table& table, const TableSample& sample) {
  const std::optional<std::size_t> models = find_model_column(sample);
  if (!models) return;
  throw InputError(
      "{0} is a long table, with a row for each {1} and date, so nothing would be combined. Pivot "
      "it, so that each {1} has a column and each round has one row. If {1} names no models, give "
      "--ignore {1} or --group {1}",
      table.source(), quote(table.names()[*models]));
}

LongTableWatch::LongTableWatch(Sampling sampling) : sampling_(std::move(sampling)) {
  const TableSample& sample = sampling_.sample;
  const std::size_t width = sample.roles.size();
  for (std::size_t column = 0; column < width && !sample.cells.empty(); ++column) {
    bool constant =
        sample.roles[column] == ColumnRole::label || sample.roles[column] == ColumnRole::key;
    for (std::size_t cell = column; constant && cell < sample.cells.size(); cell += width) {
      constant = sample.cells[cell] == sample.cells[column];
    }
    if (constant) constant_.push_back(column);
  }
}

void LongTableWatch::check(const Table& table) {
  constexpr std::size_t rows_under_new_label = 16;
  TableSample& sample = sampling_.sample;
  const auto value_in = [&](std::size_t column) { return sampling_.value_of(table.cell(column)); };
  const auto has_changed = [&](std::size_t column) {
    return value_in(column) != sample.cells[column];
  };
  if (std::erase_if(constant_, has_changed) > 0) rows_wanted_ = rows_under_new_label;
  if (rows_wanted_ == 0) return;
  for (std::size_t column = 0; column < sample.roles.size(); ++column) {
    sample.cells.push_back(value_in(column));
  }
  if (--rows_wanted_ == 0) refuse_long_table(table, sample);
}

}  // namespace bregot::command
