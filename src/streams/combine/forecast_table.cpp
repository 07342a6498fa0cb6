#include "src/streams/combine/forecast_table.hpp"

#include <map>
#include <numeric>
#include <set>

#include "src/core/require.hpp"
#include "src/core/text/ascii.hpp"
#include "src/core/text/text.hpp"
#include "src/streams/combine/cells.hpp"
#include "src/streams/combine/options.hpp"

namespace bregot::combining {
namespace {

using detail::counted, detail::quote, detail::require;

/// The inverse of `column_name`, which also knows the other names that Nixtla's libraries give.
std::pair<std::string, Level> model_and_level(std::string_view column) {
  struct Form {
    std::string_view mark;
    double start, step;  // The level is the start and the step times the number.
  };
  column = detail::trim(column);
  for (const auto& [mark, start, step] : {Form{"-lo-", 0.5, -0.005}, Form{"-hi-", 0.5, 0.005},
                                          Form{"-q-", 0, 0.01}, Form{"_ql", 0, 1}}) {
    const std::size_t at = column.rfind(mark);
    if (at == std::string_view::npos) continue;
    const double share = start + step * number_in(column.substr(at + mark.size()));
    if (share >= 0 && share <= 1)
      return {std::string(column.substr(0, at)), std::llround(share * whole_level)};
  }
  if (constexpr std::string_view median = "-median"; column.ends_with(median))
    column.remove_suffix(median.size());
  return {std::string(column), middle_level};
}

}  // namespace

std::string column_name(const std::string& model, Level level) {
  if (level == middle_level) return model;
  const double percent = static_cast<double>(std::abs(level - middle_level) * 200) / whole_level;
  return fmt::format("{}-{}-{}", model, level < middle_level ? "lo" : "hi", percent);
}

ForecastTable::ForecastTable(const TableReader& reader, const CombinerOptions& options,
                             Clock& clock, std::vector<std::string>& notes)
    : reader_(&reader),
      layout_(forecast_layout(reader.header(), options.columns)),
      own_name_(combination_name(options, layout_)),
      uppers_(upper_levels(options)),
      rows_(large_vector<Row>(reader.size())) {
  require(reader.size() > 0, "the forecasts have no rows");
  std::iota(rows_.begin(), rows_.end(), 0);
  keep_output_type(options.output_type, notes);
  read_times(options, clock, notes);
  if (is_wide()) {
    read_wide_values(notes);
  } else {
    read_long_values(options);
  }
  series_ = reader.labels(layout_.series, rows_);
  cut_into_origins();
}

void ForecastTable::keep_output_type(const std::string& type, std::vector<std::string>& notes) {
  if (!layout_.output_type) return;
  const Coded<std::string> types = reader_->texts(*layout_.output_type);
  reader_->require_present(*layout_.output_type, types.codes, rows_);
  std::vector<char> wanted(types.values.size());
  std::ranges::transform(types.values, wanted.begin(),
                         [&](const auto& its) { return detail::same_word(its, type); });
  if (std::ranges::count(wanted, 0) == 0) return;
  std::vector<char> other(wanted.size());
  const std::size_t dropped = std::erase_if(rows_, [&](Row row) {
    const Code code = types.codes[row];
    return wanted[code] == 0 && (other[code] = 1) != 0;
  });
  std::vector<std::string> others;
  list_used(types.values, other, others);
  require(!rows_.empty(),
          "the forecasts have no rows of the output type {}, only of {}; the option 'output_type' "
          "may name 'median' or 'mean'",
          quote(type), detail::quote_all(others));
  if (dropped > 0)
    notes.push_back(fmt::format("Passed over {} of other output types: {}.",
                                counted(dropped, "row"), detail::quote_all(others)));
}

void ForecastTable::read_times(const CombinerOptions& options, Clock& clock,
                               std::vector<std::string>& notes) {
  const std::size_t time = layout_.time.value_or(0);
  times_ = reader_->times(time, rows_, clock);
  if (layout_.horizon) horizons_ = reader_->distinct_numbers(*layout_.horizon);
  // A hub's targets for a whole season have neither a time nor a horizon.
  if (layout_.output_type && layout_.horizon && !times_.codes.complete()) {
    const std::size_t timeless = std::erase_if(
        rows_, [&](Row row) { return times_.codes[row] < 0 && horizons_.codes[row] < 0; });
    if (timeless > 0)
      notes.push_back(fmt::format("Passed over {} with neither a time nor a horizon.",
                                  counted(timeless, "row")));
  }
  reader_->require_present(time, times_.codes, rows_);
  made_ = layout_.origin ? reader_->times(*layout_.origin, rows_, clock) : times_;
  reader_->require_present(layout_.origin.value_or(time), made_.codes, rows_);
  if (!options.since.empty()) {
    const WrittenTimes since = combining::read_times({&options.since, 1}, options.time_format);
    const std::optional<Tick> first = since.readings.front().value;
    require(first && since.clock == clock,
            "the option 'since' is {}, which is no time like those of the forecasts",
            quote(options.since));
    std::erase_if(rows_, [&](Row row) { return made_[row] < first; });
  }
  if (layout_.origin) return;
  for (Tick& origin : made_.values) --origin;
}

void ForecastTable::read_long_values(const CombinerOptions& options) {
  const std::size_t model = layout_.model.value_or(0);
  const std::size_t value = layout_.value.value_or(0);
  models_ = reader_->labels({&model, 1}, rows_);
  if (const auto own = place_of(models_.values, key_of(label_of(own_name_))))
    std::erase_if(rows_, [&](Row row) { return std::cmp_equal(models_.codes[row], *own); });
  const bool has_levels =
      layout_.level && (!layout_.output_type || options.output_type == "quantile");
  levels_ = has_levels ? reader_->levels(*layout_.level, rows_) : Coded<Level>{{middle_level}, {}};
  columns_.push_back({value, 0, 0, reader_->numbers(value, rows_)});
}

void ForecastTable::read_wide_values(std::vector<std::string>& notes) {
  const std::vector<std::string>& header = reader_->header();
  std::map<std::pair<Key, Level>, std::size_t> found;
  std::map<Key, std::string> names;
  std::set<Level> levels;
  std::vector<std::string> labels, quantiles;
  const bool only_points = !uppers_.empty();
  for (const std::size_t column : layout_.models) {
    const auto [model, level] = model_and_level(header[column]);
    if (model == own_name_) continue;
    if (!reader_->has_numbers(column)) {
      labels.push_back(header[column]);
      continue;
    }
    if (only_points && level != middle_level) {
      quantiles.push_back(header[column]);
      continue;
    }
    const std::string name = label_of(model);
    const auto [place, fresh] = found.try_emplace({key_of(name), level}, column);
    // Where a model has both, its median belongs with its quantiles.
    const auto is_point = [&, &plain = model](std::size_t its) {
      return detail::trim(header[its]) == plain;
    };
    require(fresh || is_point(column) != is_point(place->second),
            "the columns {} and {} name the same quantile", quote(header[place->second]),
            quote(header[column]));
    if (is_point(column) == only_points) place->second = column;
    names.emplace(key_of(name), name);
    levels.insert(level);
  }
  require(!found.empty() || quantiles.empty(),
          "the option 'interval' is for point forecasts, but the models have only quantiles; the "
          "option 'calibrate' widens or narrows those");
  if (!quantiles.empty())
    notes.push_back(
        fmt::format("Passed over {} of quantiles, since the option 'interval' goes by the point "
                    "forecasts. The option 'calibrate' would combine and widen them instead.",
                    counted(quantiles.size(), "column")));
  require(!found.empty(),
          "the forecasts have no column of numbers for a model; if a row has one model's value, "
          "name their columns with the options 'model' and 'value'");
  if (!labels.empty())
    notes.push_back(fmt::format("These columns hold no numbers, and are no models: {}.",
                                detail::quote_all(labels)));
  for (const auto& [key, name] : names) {
    models_.values.push_back(key);
    models_.names.push_back(name);
  }
  levels_.values.assign(levels.begin(), levels.end());
  for (const auto& [its, column] : found) {
    columns_.push_back({column, static_cast<Code>(place_of(models_.values, its.first).value_or(0)),
                        static_cast<Code>(place_of(levels_.values, its.second).value_or(0)),
                        reader_->numbers(column, rows_)});
  }
}

/// For each row, whether it starts a run, or is passed over. Both end the run before.
std::vector<char> ForecastTable::run_breaks() const {
  std::vector<char> breaks = large_vector<char>(reader_->size() + std::size_t{1}, 1);
  for (std::size_t place = 1; place < rows_.size(); ++place)
    breaks[rows_[place]] = static_cast<char>(rows_[place] != rows_[place - 1] + 1);
  for (const Codes* codes :
       {&made_.codes, &series_.codes, &times_.codes, &horizons_.codes, &models_.codes})
    codes->mark_changes(breaks);
  return breaks;
}

// Only the origins are sorted here. All later work is on one at a time, which the cache can hold.
void ForecastTable::cut_into_origins() {
  const std::vector<char> breaks = run_breaks();
  std::erase_if(rows_, [&](Row row) { return breaks[row] == 0; });
  std::vector<std::size_t> next(made_.values.size() + 1);
  for (const Row row : rows_) ++next[made_.codes[row] + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  for (std::size_t code = 0; code < made_.values.size(); ++code) {
    if (next[code] == next[code + 1]) continue;
    origins_.push_back(made_.values[code]);
    origin_starts_.push_back(next[code]);
  }
  origin_starts_.push_back(rows_.size());
  runs_ = large_vector<RowRun>(rows_.size());
  for (const Row row : rows_) {
    Row end = row + 1;
    while (breaks[end] == 0) ++end;
    runs_[next[made_.codes[row]]++] = {row, end, series_.codes[row], times_.codes[row],
                                       is_wide() ? 0 : models_.codes[row]};
  }
  rows_ = std::vector<Row>();
  made_.codes = times_.codes = series_.codes = models_.codes = {};
}

bool ForecastTable::looks_back() const {
  for (std::size_t origin = 0; origin < origins_.size(); ++origin) {
    const auto is_past = [&](const RowRun& run) {
      return times_.values[run.time] <= origins_[origin];
    };
    if (std::ranges::any_of(runs(origin), is_past)) return true;
  }
  return false;
}

std::size_t ForecastTable::most_tasks() const {
  std::size_t tasks = 0;
  for (std::size_t origin = 0; origin < origins_.size(); ++origin)
    tasks += std::min(runs(origin).size(), series_.values.size() * times_.values.size());
  return tasks;
}

std::vector<Level> ForecastTable::levels_without(const std::set<Key>& models) const {
  std::set<Level> levels;
  for (const ValueColumn& column : columns_) {
    if (!models.contains(models_.values[column.model])) levels.insert(levels_.values[column.level]);
  }
  return {levels.begin(), levels.end()};
}

bool ForecastTable::share_a_model(Key series, Key other) const {
  const auto models_of = [&](Key wanted) {
    std::set<Code> models;
    for (const RowRun& run : runs_) {
      if (series_.values[run.series] == wanted) models.insert(run.model);
    }
    return models;
  };
  const std::set<Code> others = models_of(other);
  return std::ranges::any_of(models_of(series), [&](Code model) { return others.contains(model); });
}

}  // namespace bregot::combining
