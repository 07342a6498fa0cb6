#include "output/carried.hpp"

#include "options/values.hpp"
#include "output/csv_cells.hpp"

namespace bregot::command {

void append_carried(std::string& text, const Table& table, std::span<const std::size_t> columns) {
  for (const std::size_t column : columns) {
    const std::string_view cell = table.cell(column);
    if (cell.starts_with('-') && parse_finite(cell)) {  // No formula, so it stays a number.
      (text += ',') += cell;
    } else {
      append_name(text, cell);
    }
  }
}

void CarriedCells::add(const Table& table, std::span<const std::size_t> columns) {
  append_carried(text_, table, columns);
  ends_.push_back(text_.size());
}

void CarriedCells::add(std::string_view cells) {
  text_ += cells;
  ends_.push_back(text_.size());
}

void CarriedCells::clear() {
  text_.clear();
  ends_.clear();
}

std::string_view CarriedCells::operator[](std::size_t row) const {
  const std::size_t start = row == 0 ? 0 : ends_[row - 1];
  return std::string_view(text_).substr(start, ends_[row] - start);
}

std::string carried_header(const Table& table, std::span<const std::size_t> columns) {
  std::string text;
  for (const std::size_t column : columns) {
    const std::string& name = table.unnamed(column) ? "label" : table.names()[column];
    const bool taken =
        is_one_of(name, {"round", "budget", "level", "rule", "draw", "mixture_loss", "forecast",
                         "lower", "upper", "correction", "criterion", "stddev", "loss", "line"});
    append_name(text, taken ? "table_" + name : name);
  }
  return text;
}

std::string label_of(const Table& table, std::span<const std::size_t> columns) {
  std::string text;
  for (const std::size_t column : columns) (text += ' ') += table.cell(column);
  return std::string(trim(text));
}

}  // namespace bregot::command
