// A combination's scores and coverage, by horizon.
#include <fmt/core.h>

#include <algorithm>

#include "src/report/combination.hpp"
#include "src/report/page.hpp"
#include "src/report/time_axis.hpp"

namespace bregot::report {
namespace {

constexpr std::size_t most_charted_horizons = 400;
constexpr std::size_t most_listed_horizons = 30;

/// One figure of a score: a line of a chart, and a column of the table.
struct Figure {
  std::string name, style;
  std::function<double(const CombinerScore&)> of;
};

std::vector<Figure> relative_losses(const CombinedRun& run) {
  std::vector<Figure> figures = {
      {"Against the median", ink, [](const CombinerScore& score) { return score.median.relative; }},
      {"Against the mean", colour(6),
       [](const CombinerScore& score) { return score.mean.relative; }}};
  for (const CombinerScore::Rival& rival : excluded_rivals(run)) {
    figures.push_back({"Against " + shortened(rival.name, 40), colour(figures.size() + 1),
                       [name = rival.name](const CombinerScore& score) {
                         const auto found =
                             std::ranges::find(score.models, name, &CombinerScore::Rival::name);
                         return found == score.models.end() ? unknown : found->relative;
                       }});
  }
  return figures;
}

Figure coverage_of(double nominal, std::string style) {
  return {fmt::format("{}% interval", nominal), std::move(style),
          [nominal](const CombinerScore& score) {
            const auto found =
                std::ranges::find(score.coverage, nominal, &CombinerScore::Coverage::percent);
            return found == score.coverage.end() ? unknown : found->covered;
          }};
}

/// The mean width and interval score of each interval that has them.
std::vector<Figure> interval_sizes(const CombinedRun& run) {
  using Coverage = CombinerScore::Coverage;
  std::vector<Figure> figures;
  for (const Coverage& each : outer_coverages(run)) {
    for (const auto& [name, member] :
         {std::pair("Width", &Coverage::width), {"Interval score", &Coverage::score}}) {
      if (!(each.*member)) continue;
      const auto of = [nominal = each.percent, member](const CombinerScore& score) {
        const auto found = std::ranges::find(score.coverage, nominal, &Coverage::percent);
        return found == score.coverage.end() ? unknown : (*found.*member).value_or(unknown);
      };
      figures.push_back({fmt::format("{} at {}%", name, each.percent), "", of});
    }
  }
  return figures;
}

std::span<const CombinerScore> first_horizons(const CombinedRun& run, std::size_t most) {
  return std::span(run.scores.by_horizon).first(std::min(most, run.scores.by_horizon.size()));
}

double horizon_of(const CombinerScore& score) {
  return static_cast<double>(score.horizon.value_or(0));
}

Series by_horizon(const CombinedRun& run, const Figure& figure) {
  Series line{figure.name, figure.style};
  for (const CombinerScore& score : first_horizons(run, most_charted_horizons))
    line.points.push_back({horizon_of(score), figure.of(score)});
  return line;
}

/// Draws each of `lines`, and a dashed line at each of `marks`. `written` is for the hints.
std::string horizon_chart(std::string_view title, Axis y, std::span<const Series> lines,
                          std::span<const std::pair<double, std::string>> marks,
                          std::string (*written)(double)) {
  const std::vector<Point>& horizons = lines.front().points;
  Axis x = whole_axis({horizons.front().x, horizons.back().x});
  x.title = "horizon";
  Chart chart(x, std::move(y));
  for (const auto& [level, style] : marks)
    chart.line({written(level), "thin dashed " + style, {{x.low, level}, {x.high, level}}});
  for (std::size_t i = 0; i < lines.size(); ++i) {
    chart.legend(lines[i].name, "line " + lines[i].style);
    const Series& line = lines[lines.size() - 1 - i];
    chart.line(line);
    if (horizons.size() > most_listed_horizons) continue;
    for (const Point point : line.points)
      chart.dot(point, line.style, 4, line.name + ": " + written(point.y));
  }
  return chart.html(title);
}

std::string relative_card(const CombinedRun& run) {
  std::vector<Series> lines;
  for (const Figure& figure : relative_losses(run)) lines.push_back(by_horizon(run, figure));
  // A rival that is far off would flatten the line of the median.
  Range range = range_of(std::span(lines).first(1));
  range.add(1);
  const Range near = {std::min(range.low, 0.5), std::max(range.high, 2.0)};
  std::string note =
      fmt::format("The combination’s {} over each of theirs. Below 1, the combination is better.",
                  run.metric());
  for (Series& line : lines) {
    bool is_cut = false;
    for (const Point point : line.points) {
      if (point.y >= near.low && point.y <= near.high) range.add(point.y);
      is_cut = is_cut || point.y < near.low || point.y > near.high;
    }
    if (is_cut) note += fmt::format(" “{}” runs off the chart.", line.name);
  }
  if (range.high - range.low < 0.02) range = {range.low - 0.01, range.high + 0.01};
  const std::string title = run.metric() + " against the median, by horizon";
  const std::pair<double, std::string> even = {1, "soft"};
  return card(title, horizon_chart(title, Axis::over(range), lines, {&even, 1}, ratio), note);
}

std::string coverage_card(const CombinedRun& run) {
  std::vector<Series> lines;
  std::vector<std::pair<double, std::string>> marks;
  for (const CombinerScore::Coverage& each : outer_coverages(run)) {
    const std::string style = colour(lines.empty() ? 2 : 0);
    lines.push_back(by_horizon(run, coverage_of(each.percent, style)));
    marks.emplace_back(each.percent / 100.0, style);
  }
  if (lines.empty()) return "";
  const char* title = "Coverage by horizon";
  return card(
      title, horizon_chart(title, Axis::of_shares(), lines, marks, percent),
      "The share of outcomes inside each interval. The dashed lines are what it should be.");
}

std::string horizons_table(const CombinedRun& run) {
  const std::vector<Figure> losses = relative_losses(run);
  std::vector<Figure> coverages;
  coverages.reserve(run.scores.all.coverage.size());
  for (const CombinerScore::Coverage& each : run.scores.all.coverage)
    coverages.push_back(coverage_of(each.percent, ""));
  std::vector<Row> rows = {{"Horizon", "Tasks", run.metric()}};
  for (const Figure& figure : losses) rows[0].push_back(escaped(figure.name));
  for (const Figure& figure : coverages) rows[0].push_back("In the " + figure.name);
  const std::vector<Figure> sizes = interval_sizes(run);
  for (const Figure& figure : sizes) rows[0].push_back(figure.name);
  const auto add = [&](std::string name, const CombinerScore& score) {
    Row row = {std::move(name), whole(static_cast<double>(score.tasks)), number(score.loss)};
    for (const Figure& figure : losses) row.push_back(ratio(figure.of(score)));
    for (const Figure& figure : coverages) row.push_back(percent(figure.of(score)));
    for (const Figure& figure : sizes) row.push_back(number(figure.of(score)));
    rows.push_back(std::move(row));
  };
  for (const CombinerScore& score : first_horizons(run, most_listed_horizons))
    add(whole(horizon_of(score)), score);
  if (rows.size() > 2) add("All", run.scores.all);
  return block("numbers", table(rows));
}

}  // namespace

std::string horizon_cards(const CombinedRun& run) {
  return run.scores.by_horizon.size() > 1 ? relative_card(run) + coverage_card(run) : "";
}

std::string horizon_table_card(const CombinedRun& run) {
  const std::size_t horizons = run.scores.by_horizon.size();
  if (horizons == 0) return "";
  std::string note = run.scores.metric == "wis"
                         ? "WIS is the weighted interval score, in the outcomes’ unit. "
                         : "MAE is the mean absolute error. ";
  note +=
      "It is a mean over the tasks, so large series count most. The median and the mean are the "
      "plain ones, of the models that were combined.";
  if (horizons > most_listed_horizons) {
    note += fmt::format(" Of {}, the first {} are listed and {} charted.",
                        counted(static_cast<double>(horizons), "horizon"), most_listed_horizons,
                        std::min(horizons, most_charted_horizons));
  }
  return card("Scores by horizon", horizons_table(run), note, true);
}

}  // namespace bregot::report
