// Gathers what a combiner's page shows.
#include <ranges>

#include "src/report/combination.hpp"
#include "src/streams/combine/state.hpp"
#include "src/streams/name_forms.hpp"

namespace bregot::combining {
namespace {

using report::most_charted_times;

/// More would leave the latest too narrow to read. Those of a single step join into one.
constexpr std::size_t most_fans = 12;
/// A chart reaches back over this many outcomes, even where it has no forecasts.
constexpr std::size_t least_outcomes = 26;

using IssuedByOrigin = std::map<Tick, const Issued*>;

/// One series' tasks at one origin.
class SeriesTasks {
 public:
  SeriesTasks(const Issued& issued, Key series)
      : issued_(&issued),
        tasks_(std::ranges::equal_range(issued.tasks, series, {}, &Target::series)) {}

  [[nodiscard]] std::span<const Target> all() const { return tasks_; }

  /// NaN if the task lacks the level.
  [[nodiscard]] double forecast(const Target& task, Level level) const {
    const auto place = place_of(issued_->levels, level);
    const auto row = static_cast<std::size_t>(&task - issued_->tasks.data());
    return place ? issued_->forecasts[row * issued_->levels.size() + *place] : no_value;
  }

  /// The level nearest to `wanted` that the first task has; for an interval, also its mirror image.
  [[nodiscard]] std::optional<Level> nearest(Level wanted, bool is_interval) const {
    const auto has = [&](Level level) { return !std::isnan(forecast(tasks_.front(), level)); };
    std::optional<Level> best;
    for (const Level level : issued_->levels) {
      if (!has(level) || (is_interval && (level >= middle_level || !has(whole_level - level))))
        continue;
      if (!best || std::abs(level - wanted) < std::abs(*best - wanted)) best = level;
    }
    return best;
  }

  [[nodiscard]] Level line_level() const {
    return nearest(middle_level, false).value_or(middle_level);
  }

 private:
  const Issued* issued_;
  std::span<const Target> tasks_;
};

/// The latest origin of each series that gets a chart. Those that were forecast last come first,
/// and among them the largest, which count most in the scores.
std::vector<std::pair<Key, Tick>> chosen_series(const IssuedByOrigin& origins) {
  std::vector<std::pair<Key, Tick>> chosen;
  std::set<Key> seen;
  for (const auto& [origin, issued] : origins | std::views::reverse) {
    std::vector<std::pair<double, Key>> by_size;
    for (const Key series : issued->series) {
      if (!seen.insert(series).second) continue;
      const SeriesTasks tasks(*issued, series);
      const double size = std::abs(tasks.forecast(tasks.all().front(), tasks.line_level()));
      by_size.emplace_back(-std::fmax(size, 0), series);
    }
    std::ranges::sort(by_size);
    for (const auto& [size, series] : by_size) {
      chosen.emplace_back(series, origin);
      if (chosen.size() == report::most_charted_series) return chosen;
    }
  }
  return chosen;
}

/// An even spread of at most `most_charted_times` places below `count`, with the first and last.
std::vector<std::size_t> spread_over(std::size_t count) {
  std::vector<std::size_t> places(std::min(count, most_charted_times));
  for (std::size_t i = 1; i < places.size(); ++i) places[i] = i * (count - 1) / (places.size() - 1);
  return places;
}

/// The latest version of each outcome that the state holds.
std::map<Tick, double> held_outcomes(const Progress& progress, Key series) {
  std::map<Tick, double> outcomes;
  for (const Round& round : progress.open) {
    const auto place = place_of(round.series(), series);
    if (!place) continue;
    for (std::size_t task = round.first_task(*place); task < round.first_task(*place + 1); ++task) {
      if (!std::isnan(round.outcomes[task]))
        outcomes[round.members.tasks[task].time] = round.outcomes[task];
    }
  }
  const auto series_of = [](const Version& version) { return version.target.series; };
  for (const Version& version :
       std::ranges::equal_range(progress.outcomes.all(), series, {}, series_of))
    outcomes[version.target.time] = version.value;
  return outcomes;
}

/// Those within the fans' times, and some before.
void add_outcomes(const std::map<Tick, double>& held, report::ChartedSeries& series) {
  const std::vector<report::Fan>& fans = series.fans;
  const std::size_t wanted = std::max(least_outcomes, 2 * fans.back().size());
  std::vector<std::pair<Tick, double>> near;
  for (const auto& [time, value] : held | std::views::reverse) {
    if (time < fans.front().front().time && near.size() >= std::min(wanted, most_charted_times))
      break;
    if (time <= fans.back().back().time) near.emplace_back(time, value);
  }
  for (const std::size_t place : spread_over(near.size())) series.outcomes.insert(near[place]);
  series.thinned = series.thinned || near.size() > most_charted_times;
}

report::Fan fan_of(const SeriesTasks& tasks, Level line, std::span<const Level> lower_levels) {
  report::Fan fan;
  for (const std::size_t place : spread_over(tasks.all().size())) {
    const Target& task = tasks.all()[place];
    fan.push_back({task.time, tasks.forecast(task, line)});
    for (const Level level : lower_levels) {
      fan.back().intervals.push_back(
          {tasks.forecast(task, level), tasks.forecast(task, whole_level - level)});
    }
  }
  return fan;
}

report::ChartedSeries charted_series(const CombinerState& state, const IssuedByOrigin& origins,
                                     Key key, Tick origin) {
  const Issued& issued = *origins.at(origin);
  const SeriesTasks latest(issued, key);
  const Level line = latest.line_level();
  report::ChartedSeries series{state.catalogue.series_name(key), {share_of(line)}, origin};
  std::vector<Level> lower_levels;
  for (const Level wanted : {whole_level / 40, whole_level / 4}) {
    const std::optional<Level> level = latest.nearest(wanted, true);
    if (!level || std::ranges::count(lower_levels, *level) > 0) continue;
    lower_levels.push_back(*level);
    series.levels.intervals.push_back(percent_of(mirrored(*level)));
  }

  // Each earlier fan is the last that ends before the next begins.
  const std::map<Tick, double> held = held_outcomes(state.progress, key);
  const Tick first_outcome = held.empty() ? long_ago : held.begin()->first;
  std::size_t times = 0;
  std::size_t fans = 0;
  for (const auto& [earlier, forecasts] : origins | std::views::reverse) {
    const SeriesTasks tasks(*forecasts, key);
    if (tasks.all().empty()) continue;
    const Tick end = tasks.all().back().time;
    if (times > 0 && end >= series.fans.back().front().time) continue;
    times += tasks.all().size();
    fans += tasks.all().size() > 1 ? 1 : 0;
    if (earlier < origin && (times > most_charted_times || fans > most_fans || end < first_outcome))
      break;
    series.fans.push_back(fan_of(tasks, line, lower_levels));
  }
  std::ranges::reverse(series.fans);
  series.thinned = latest.all().size() > most_charted_times;
  add_outcomes(held, series);

  const std::size_t first = place_of(issued.series, key).value_or(0) * issued.models.size();
  for (std::size_t model = 0; model < issued.models.size(); ++model) {
    if (const double weight = issued.weights[first + model]; weight > 0)
      series.weights[state.catalogue.model_name(issued.models[model])] = weight;
  }
  return series;
}

/// The log has the latest origins' weights, and a long call has more.
void add_weights(const CombinerState& state, const IssuedByOrigin& origins,
                 report::CombinedRun& run) {
  const OriginLog& log = state.progress.log;
  std::set<Tick> all;
  for (const auto& [origin, issued] : origins) all.insert(origin);
  for (const OriginEntry& entry : log.entries) all.insert(entry.origin);
  while (all.size() > report::most_charted_origins) all.erase(all.begin());
  for (const Tick origin : all) {
    const OriginEntry* const entry = log.find(origin);
    const Issued* const issued = entry == nullptr ? origins.at(origin) : nullptr;
    const std::vector<Key>& models = entry == nullptr ? issued->models : entry->models;
    const std::vector<double> means =
        entry == nullptr ? mean_weights(issued->weights, models.size()) : entry->weights;
    for (std::size_t model = 0; model < models.size(); ++model) {
      std::vector<double>& weights = run.models[state.catalogue.model_name(models[model])].weights;
      weights.resize(all.size());
      weights[run.origins.size()] = means[model];
    }
    run.origins.push_back(origin);
  }
}

}  // namespace

std::string combiner_page(const CombinerState& state, const std::map<Tick, Issued>& issued,
                          const CombinerScores& scores, const ReportText& text) {
  const Catalogue& catalogue = state.catalogue;
  const std::vector<Issued> open(state.progress.open.begin(), state.progress.open.end());
  IssuedByOrigin origins;
  for (const auto& [origin, forecasts] : issued) origins[origin] = &forecasts;
  for (std::size_t i = 0; i < open.size(); ++i) origins[state.progress.open[i].origin()] = &open[i];

  report::CombinedRun run{
      .scores = scores,
      .rule = state.options.rule,
      .calibrated = state.options.calibrate,
      .dated = catalogue.clock == Clock::instants,
      .written = [&](Tick time) { return written(time, catalogue.clock); },
      .has_origins = state.options.columns.origin != "none",
      .first_origin = std::min(state.progress.log.first, state.progress.latest())};
  add_weights(state, origins, run);
  for (const CombinerScore::Rival& model : scores.all.models) run.models.try_emplace(model.name);
  for (const std::string& name : state.options.exclude) {
    const Key key = key_of(detail::normalised_name(name));
    if (catalogue.has_model(key)) run.models[catalogue.model_name(key)].excluded = true;
  }
  for (const auto& [series, origin] : chosen_series(origins))
    run.series.push_back(charted_series(state, origins, series, origin));
  return report::combination_page(run, text);
}

}  // namespace bregot::combining
