#include "table/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace bregot::command {
namespace {

/// The table settles its own only once the columns of numbers are known.
Decimal likely_decimal(const Table& table) {
  if (table.file().decimal) return table.file().decimal.value_or(Decimal::point);
  if (table.is_array()) return Decimal::point;
  bool commas = false;
  table.preview([&](Cells cells) {
    commas =
        commas || std::ranges::any_of(cells, [](std::string_view cell) {
          return cell.find(',') != std::string_view::npos && decimal_shown(cell) == Decimal::comma;
        });
  });
  return commas ? Decimal::comma : Decimal::point;
}

double number_in(std::string_view cell, Decimal mark) {
  const double value = read_number(cell, mark);
  return std::isnan(value) ? read_number(cell, other(mark)) : value;
}

}  // namespace

Sampling::Sampling(const Table& table, Inputs inputs)
    : sample{inputs, table.names(), std::vector<ColumnRole>(table.names().size())},
      counts(table.names().size()),
      decimal(likely_decimal(table)) {
  if (table.is_array()) {  // Spelling its numbers would take longer than learning millions.
    table.preview_numbers([&](std::span<const double> numbers) {
      sample.cells.insert(sample.cells.end(), numbers.begin(), numbers.end());
      for (std::size_t column = 0; column < numbers.size(); ++column)
        counts[column].numbers += std::isnan(numbers[column]) ? 0 : 1;
    });
    return;
  }
  table.preview([&](Cells cells) {
    const std::size_t start = sample.cells.size();
    sample.cells.resize(start + counts.size(), NAN);
    for (std::size_t column = 0; column < cells.size(); ++column) {
      const std::string_view cell = cells[column];
      double& value = sample.cells[start + column] = number_in(cell, decimal);
      CellCounts& count = counts[column];
      if (!std::isnan(value)) {
        ++count.numbers;
      } else if (content_of(cell) == Content::text) {
        value = value_of(cell);
        ++count.words;
        if (is_decorated_number(cell)) ++count.decorated;
        if (cell.front() >= '0' && cell.front() <= '9') ++count.dates;
      }
    }
  });
}

double Sampling::value_of(std::string_view cell) const {
  if (content_of(cell) != Content::text) return number_in(cell, decimal);
  return static_cast<double>(std::hash<std::string_view>()(cell) >> 11U);
}

}  // namespace bregot::command
