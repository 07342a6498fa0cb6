#include "combine/summary.hpp"

#include <algorithm>
#include <cmath>

#include "diagnostics.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

std::string counted_index(Index count, std::string_view noun) {
  return counted(static_cast<std::size_t>(count), noun);
}

std::string ratio(double value) { return std::isnan(value) ? "" : fmt::format("{:.3f}", value); }

/// The summary shows the coverage of up to two intervals: the narrowest and the widest.
std::vector<double> shown_intervals(const CombinerScore& score) {
  std::vector<double> widths;
  for (const CombinerScore::Coverage& interval : score.coverage) {
    if (interval.tasks > 0) widths.push_back(interval.percent);
  }
  if (widths.size() > 2) widths.erase(widths.begin() + 1, widths.end() - 1);
  return widths;
}

std::string score_table(const CombinerScores& scores) {
  const std::vector<double> widths = shown_intervals(scores.all);
  std::vector<Row> rows = {{"Scores", "tasks", upper_case(scores.metric), "/ median", "/ mean"}};
  const bool has_sizes = !scores.all.coverage.empty() && scores.all.coverage.front().width;
  for (const double width : widths) {
    rows[0].push_back(fmt::format("in {}%", width));
    if (has_sizes) rows[0].insert(rows[0].end(), {"width", "score"});
  }
  const auto add = [&](const CombinerScore& score) {
    if (score.tasks == 0) return;
    Row& row =
        rows.emplace_back(Row{score.horizon ? fmt::format("  horizon {}", *score.horizon) : "  all",
                              std::to_string(score.tasks), figure(score.loss),
                              ratio(score.median.relative), ratio(score.mean.relative)});
    for (const double width : widths) {
      const auto its = std::ranges::find(score.coverage, width, &CombinerScore::Coverage::percent);
      const bool found = its != score.coverage.end() && its->tasks > 0;
      row.push_back(found ? percent(its->covered) : "");
      if (!has_sizes) continue;
      row.push_back(found ? figure(its->width.value_or(NAN)) : "");
      row.push_back(found ? figure(its->score.value_or(NAN)) : "");
    }
  };
  add(scores.all);
  const std::size_t count = scores.by_horizon.size();
  for (const std::size_t place : evenly_spaced(count > 1 ? count : 0, most_listed_rows))
    add(scores.by_horizon[place]);
  return aligned(rows, rows[0].size()) + footnote(cut_short(most_listed_rows, count, "horizon"));
}

std::string rival_table(const CombineSettings& settings, const CombineOutcome& outcome) {
  const CombinerScore& all = outcome.scores.all;
  std::vector<Row> rows = {
      {"Against", "tasks", "their " + upper_case(outcome.scores.metric), "ours / theirs"}};
  const auto add = [&](const std::string& name, const CombinerScore::Rival& rival) {
    rows.push_back({"  " + printable(name, most_name_width), std::to_string(rival.tasks),
                    figure(rival.loss), ratio(rival.relative)});
  };
  add("the median", all.median);
  add("the mean", all.mean);
  for (const std::string& name : settings.compared.value_or(outcome.options.exclude)) {
    const std::size_t before = rows.size();
    for (const CombinerScore::Rival& model : all.models) {
      if (fold_case(model.name) == fold_case(name) && model.tasks > 0) add(model.name, model);
    }
    if (settings.compared && rows.size() == before)
      note("--compare names {}, which is no model with a score so far", quote(name));
  }
  return aligned(rows, 3);
}

}  // namespace

std::vector<Row> facts(const CombineOutcome& outcome) {
  const CombinerScores& scores = outcome.scores;
  return {{"Read", counted(outcome.rows, "row") + " in " + counted(outcome.files, "file")},
          {"So far", fmt::format("{}, {} series, {}", counted_index(scores.origins, "origin"),
                                 scores.series, counted_index(scores.tasks, "task"))},
          {"Rule", std::string(name_of(outcome.options.rule)) +
                       (outcome.options.calibrate ? ", with calibrated quantiles" : "")},
          {"Ran on", outcome.machine}};
}

std::string summary(const CombineSettings& settings, const CombineOutcome& outcome) {
  std::vector<Row> heading = facts(outcome);
  heading.push_back({"Output", settings.output_path
                                   ? fmt::format("{} with {}", counted(outcome.output_rows, "row"),
                                                 quote(outcome.name))
                                   : "none; --output FILE writes the combined forecasts"});
  if (outcome.scores.all.tasks == 0)
    return aligned(heading, 0) + "\nNo task has an outcome yet, so there are no scores.\n";
  return fmt::format("{}\n{}\n{}", aligned(heading, 0), score_table(outcome.scores),
                     rival_table(settings, outcome));
}

}  // namespace bregot::command
