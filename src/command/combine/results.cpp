#include "combine/results.hpp"

#include <algorithm>
#include <utility>

namespace bregot::command {
namespace {

/// With -1 where the column is blank.
std::vector<Index> rows_for(std::size_t column, const Combination& combination) {
  std::vector<Index> rows = combination.rows;
  const auto blanks = std::ranges::find(combination.blanks, column, &Combination::Blanks::column);
  if (blanks == combination.blanks.end()) return rows;
  for (const Index row : blanks->rows) rows[row] = -1;
  return rows;
}

Texts level_texts(const Combination& combination) {
  Texts texts;
  std::string text;
  for (const double level : combination.levels) {
    text.clear();
    spell_value(text, level);
    texts.add(text);
  }
  return texts;
}

}  // namespace

Frame combined_forecasts(const Frame& forecasts, const Combination& combination) {
  const std::optional<std::size_t> model = combination.layout.model;
  Frame output{{}, combination.rows.size()};
  for (std::size_t place = 0; place < forecasts.columns.size(); ++place) {
    const FrameColumn& column = forecasts.columns[place];
    // Row numbers, or what only some teams' files have, would say nothing of the combination.
    const bool stray = column.holds == Holds::labels && (column.partial || column.name.empty());
    if (place == model) {
      output.columns.push_back({column.name, column.holds, Texts(combination.name, output.rows)});
    } else if (!combination.levels.empty() && place == combination.layout.level) {
      output.columns.push_back({column.name, column.holds, level_texts(combination)});
    } else if (!combination.levels.empty() && place == combination.layout.output_type) {
      output.columns.push_back({column.name, column.holds, Texts("quantile", output.rows)});
    } else if (!model || !stray) {
      output.columns.push_back(column.take(rows_for(place, combination)));
    }
  }
  for (const auto& [name, values] : combination.columns) {
    const auto same = std::ranges::find(output.columns, name, &FrameColumn::name);
    FrameColumn& column = same == output.columns.end() ? output.columns.emplace_back() : *same;
    column = {name, Holds::results, values};
  }
  return output;
}

Frame weights_table(const Frame& forecasts, const Combination& combination) {
  const TableLayout& layout = combination.layout;
  const CombinationWeights& weights = combination.weights;
  std::vector<std::size_t> keys = layout.series;
  keys.insert(keys.begin(), layout.origin.value_or(layout.time.value_or(0)));
  Frame table{{}, weights.rows.size()};
  for (const std::size_t place : keys)
    table.columns.push_back(forecasts.columns[place].take(weights.rows));
  const auto add = [&](FrameColumn column) {
    for (FrameColumn& key : table.columns) {
      if (key.name == column.name) key.name.insert(0, "table_");
    }
    table.columns.push_back(std::move(column));
  };
  add({layout.model ? forecasts.columns[*layout.model].name : "model", Holds::keys,
       Texts(weights.names, weights.models)});
  add({std::string(weight_column), Holds::results, weights.values});
  return table;
}

}  // namespace bregot::command
