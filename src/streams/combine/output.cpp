#include "src/streams/combine/output.hpp"

#include <fmt/core.h>

#include <numeric>

#include "src/core/text/text.hpp"
#include "src/streams/combine/radix_sort.hpp"

namespace bregot::combining {

Issued::Issued(const Round& round)
    : tasks(round.members.tasks),
      horizons(round.members.horizons),
      levels(round.is_calibrated() ? round.calibrated.levels : round.members.levels),
      forecasts(large_vector<double>(tasks.size() * levels.size())),
      series(round.series()),
      models(round.members.models),
      weights(round.weights) {
  if (round.is_calibrated()) {
    std::ranges::copy(round.calibrated.forecasts, forecasts.begin());
  } else {
    std::ranges::transform(round.combined, forecasts.begin(), &Combined::forecast);
  }
}

Output::Output(const ForecastTable& table) : table_(&table), ranks_(table.series().names.size()) {
  std::vector<Code> order(ranks_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](Code code) -> const std::string& { return table.series().names[code]; });
  for (std::size_t rank = 0; rank < order.size(); ++rank)
    ranks_[order[rank]] = static_cast<Code>(rank);
}

void Output::put(const OriginRows& given, const Round& round) {
  Origin origin{Issued(round)};
  const std::vector<SeriesStart> series = series_by_name(given, origin.issued);
  origin.series.reserve(series.size());
  for (const SeriesStart& start : series)
    origin.series.emplace_back(given.runs[given.first_runs[start.task]].first, start.issued);
  table_->is_wide() ? add_wide_cells(given, origin) : add_long_cells(given, series, origin);
  origins_.insert_or_assign(round.origin(), std::move(origin));
}

std::vector<Output::SeriesStart> Output::series_by_name(const OriginRows& given,
                                                        const Issued& issued) const {
  const std::span<const Target> tasks = given.submissions.tasks;
  std::vector<SeriesStart> starts;
  Code task = 0;
  for (Code series = 0; series < std::ssize(issued.series); ++series) {
    while (task < std::ssize(tasks) && tasks[task].series < issued.series[series]) ++task;
    if (task < std::ssize(tasks) && tasks[task].series == issued.series[series])
      starts.push_back({ranks_[given.runs[given.first_runs[task]].series], task, series});
  }
  radix_sort(starts, ranks_.size(), &SeriesStart::rank);
  return starts;
}

void Output::add_wide_cells(const OriginRows& given, Origin& origin) {
  const Places tasks(given.submissions.tasks, origin.issued.tasks);
  origin.cells = large_room<Cell>(given.runs.size());
  for (std::size_t run = 0; run < given.runs.size(); ++run) {
    const std::optional<std::size_t> task = tasks[given.tasks[run]];
    for (Row row = given.runs[run].first; task && row < given.runs[run].end; ++row)
      origin.cells.emplace_back(row, *task);
  }
}

void Output::add_long_cells(const OriginRows& given, std::span<const SeriesStart> series,
                            Origin& origin) const {
  const Submissions& all = given.submissions;
  const Issued& issued = origin.issued;
  const Places tasks(all.tasks, issued.tasks);
  const Places levels(all.levels, issued.levels);
  // An excluded model may have a quantile at the level of an interval's end.
  const bool only_points = !table_->uppers().empty();
  origin.cells = large_room<Cell>(std::min(given.level_rows.size(), issued.forecasts.size()));
  for (const SeriesStart& start : series) {
    for (std::size_t task = start.task;
         task < all.tasks.size() && all.tasks[task].series == issued.series[start.issued]; ++task) {
      for (std::size_t level = 0; level < all.levels.size(); ++level) {
        const Row row = given.level_rows[task * all.levels.size() + level];
        const auto [its_task, its_level] = std::pair(tasks[task], levels[level]);
        if (row < 0 || !its_task || !its_level) continue;
        if (only_points && all.levels[level] != middle_level) continue;
        const std::size_t cell = *its_task * issued.levels.size() + *its_level;
        if (!std::isnan(issued.forecasts[cell])) origin.cells.emplace_back(row, cell);
      }
    }
  }
}

void Output::write_wide(const std::set<Key>& excluded, Combination& found) const {
  found.rows = large_vector<Index>(table_->reader().size());
  std::iota(found.rows.begin(), found.rows.end(), 0);
  std::vector<Level> levels =
      table_->uppers().empty() ? table_->levels_without(excluded) : with_ends(table_->uppers());
  // As in Nixtla's frames, the point comes first.
  if (const auto middle = std::ranges::find(levels, middle_level); middle != levels.end())
    std::rotate(levels.begin(), middle, middle + 1);
  for (const Level level : levels) {
    std::vector<double> values = large_vector(found.rows.size(), no_value);
    for (const auto& [tick, origin] : origins_) {
      const auto place = place_of(origin.issued.levels, level);
      if (!place) continue;
      for (const auto& [row, task] : origin.cells)
        values[row] = origin.issued.forecasts[task * origin.issued.levels.size() + *place];
    }
    found.columns.push_back({column_name(found.name, level), std::move(values)});
  }
}

void Output::write_long(Combination& found) const {
  std::size_t count = 0;
  for (const auto& [tick, origin] : origins_) count += origin.cells.size();
  found.rows = large_room<Index>(count);
  std::vector<double> values = large_room<double>(count);
  for (const auto& [tick, origin] : origins_) {
    for (const auto& [row, cell] : origin.cells) {
      found.rows.push_back(row);
      values.push_back(origin.issued.forecasts[cell]);
    }
  }
  found.columns.push_back(
      {table_->reader().header()[found.layout.value.value_or(0)], std::move(values)});
}

void Output::write_end_rows(Combination& found) const {
  std::vector<double> values;
  for (const auto& [tick, origin] : origins_) {
    const Issued& issued = origin.issued;
    for (const auto& [row, cell] : origin.cells) {
      const std::size_t first = cell - cell % issued.levels.size();
      for (std::size_t level = 0; level < issued.levels.size(); ++level) {
        if (std::isnan(issued.forecasts[first + level])) continue;
        found.rows.push_back(row);
        found.levels.push_back(share_of(issued.levels[level]));
        values.push_back(issued.forecasts[first + level]);
      }
    }
  }
  found.columns.push_back(
      {table_->reader().header()[found.layout.value.value_or(0)], std::move(values)});
}

void Output::write_end_columns(Combination& found) const {
  const auto add = [&](std::string name, Level level) {
    std::vector<double> values = large_room<double>(found.rows.size());
    for (const auto& [tick, origin] : origins_) {
      const Issued& issued = origin.issued;
      const auto place = place_of(issued.levels, level);
      for (const auto& [row, cell] : origin.cells) {
        const std::size_t first = cell - cell % issued.levels.size();
        values.push_back(place ? issued.forecasts[first + *place] : no_value);
      }
    }
    found.columns.push_back({std::move(name), std::move(values)});
  };
  for (const Level upper : table_->uppers()) {
    const std::string suffix =
        table_->uppers().size() > 1 ? fmt::format("@{}", coverage_of(upper)) : "";
    add("lower" + suffix, mirrored(upper));
    add("upper" + suffix, upper);
  }
}

void Output::write_weights(const Catalogue& catalogue, CombinationWeights& weights) const {
  std::map<Key, Code> places;  // Among the names.
  std::size_t most = 0;
  for (const auto& [tick, origin] : origins_) {
    for (const Key model : origin.issued.models) places.try_emplace(model);
    most += origin.series.size() * origin.issued.models.size();
  }
  std::map<std::string, Key> named;
  for (const auto& [model, place] : places) named.emplace(catalogue.model_name(model), model);
  for (const auto& [name, model] : named) {
    places[model] = static_cast<Code>(weights.names.size());
    weights.names.push_back(name);
  }
  weights.rows = large_room<Index>(most);
  weights.models = large_room<Code>(most);
  weights.values = large_room<double>(most);
  for (const auto& [tick, origin] : origins_) {
    // Each one's place among the names, and in the round.
    std::vector<std::pair<Code, std::size_t>> models;
    models.reserve(origin.issued.models.size());
    for (const Key model : origin.issued.models) models.emplace_back(places[model], models.size());
    std::ranges::sort(models);
    for (const auto& [row, series] : origin.series) {
      for (const auto& [name, model] : models) {
        const double weight = origin.issued.weights[series * models.size() + model];
        if (weight == 0) continue;
        weights.rows.push_back(row);
        weights.models.push_back(name);
        weights.values.push_back(weight);
      }
    }
  }
}

void Output::add_notes(std::vector<std::string>& notes) const {
  if (table_->uppers().empty()) return;
  std::size_t lacking = 0;
  for (const auto& [tick, origin] : origins_) {
    const Issued& issued = origin.issued;
    for (std::size_t first = 0; first < issued.forecasts.size(); first += issued.levels.size())
      lacking += std::isnan(issued.forecasts[first]) ? 1 : 0;
  }
  if (lacking == 0) return;
  notes.push_back(fmt::format(
      "There is no interval for {}, at whose origin no error was known for the same series and "
      "horizon.",
      detail::counted(lacking, "task")));
}

Combination Output::combination(const Catalogue& catalogue, const std::set<Key>& excluded) const {
  Combination found;
  found.layout = table_->layout();
  found.name = table_->own_name();
  if (table_->is_wide()) {
    write_wide(excluded, found);
  } else if (found.layout.level && !table_->uppers().empty()) {
    write_end_rows(found);
  } else {
    write_long(found);
    write_end_columns(found);
  }
  write_weights(catalogue, found.weights);
  return found;
}

std::map<Tick, Issued> Output::take_issued() {
  std::map<Tick, Issued> issued;
  for (auto& [tick, origin] : origins_)
    issued.emplace_hint(issued.end(), tick, std::move(origin.issued));
  origins_.clear();
  return issued;
}

}  // namespace bregot::combining
