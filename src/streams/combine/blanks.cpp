#include "src/streams/combine/blanks.hpp"

#include <numeric>

namespace bregot::combining {
namespace {

std::vector<std::size_t> columns_without_role(const ForecastTable& table) {
  const TableLayout& layout = table.layout();
  std::vector<std::size_t> columns(table.reader().header().size());
  std::iota(columns.begin(), columns.end(), 0);
  for (const std::size_t column : layout.series) std::erase(columns, column);
  for (const auto& column : {layout.origin, layout.time, layout.model, layout.value, layout.level,
                             layout.output_type, layout.horizon, layout.outcome, layout.as_of}) {
    if (column) std::erase(columns, *column);
  }
  return columns;
}

/// For each row of the table, the place in `output` of its task and level, or -1. The ends of
/// intervals repeat the row of their point, which has the last of those places.
std::vector<Row> output_places(const ForecastTable& table, std::span<const Index> output) {
  std::vector<Row> places(table.reader().size(), -1);
  for (Row place = 0; place < std::ssize(output); ++place) places[output[place]] = place;
  for (std::size_t origin = 0; origin < table.origins().size(); ++origin) {
    const OriginRows given = table.read(origin);
    for (std::size_t run = 0; run < given.runs.size(); ++run) {
      const auto firsts =
          std::span(given.level_rows).subspan(given.tasks[run] * given.submissions.levels.size());
      for (Row row = given.runs[run].first; row < given.runs[run].end; ++row)
        places[row] = places[firsts[given.level_places[table.level_in(row)]]];
    }
  }
  return places;
}

}  // namespace

std::vector<Combination::Blanks> find_blanks(const ForecastTable& table,
                                             std::span<const Index> output) {
  std::vector<Combination::Blanks> found;
  const std::vector<std::size_t> columns = columns_without_role(table);
  if (table.is_wide() || columns.empty()) return found;
  const std::vector<Row> places = output_places(table, output);
  for (const std::size_t column : columns) {
    std::vector<char> differs(output.size());
    for (Row row = 0; row < std::ssize(places); ++row) {
      const Row place = places[row];
      if (place >= 0 && !table.reader().same_cell(column, row, static_cast<Row>(output[place])))
        differs[place] = 1;
    }
    Combination::Blanks blanks{column, {}};
    for (Index place = 0; place < std::ssize(output); ++place) {
      if (differs[places[output[place]]] != 0) blanks.rows.push_back(place);
    }
    if (!blanks.rows.empty()) found.push_back(std::move(blanks));
  }
  return found;
}

}  // namespace bregot::combining
