#include "run/pending_forecasts.hpp"

#include <fmt/core.h>

#include <cmath>

#include "output/layout.hpp"
#include "run/calibration.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

constexpr std::size_t most_forecast_columns = 5;

/// The first forecasts. A row has its label, and then the forecast and some intervals of each of
/// some variants.
struct Listing {
  std::vector<std::string> columns;
  std::vector<Row> rows;
  std::string rest;  ///< Where to find the others; empty if there are none.
};

/// `name_of_row` is the member that names a row.
Listing listing(const RunSettings& settings, const Outcome& outcome,
                std::string PendingForecast::* name_of_row) {
  const std::span<const Run> variants = outcome.runs_of(0);
  const std::vector<double>& levels = settings.options.intervals;
  const std::vector<std::size_t> intervals =
      evenly_spaced(levels.size(), variants.size() > 1 ? 1 : 3);
  const std::vector<std::size_t> shown =
      evenly_spaced(variants.size(), most_forecast_columns / (1 + intervals.size()));
  Listing list;
  for (const std::size_t variant : shown) {
    std::string& name = list.columns.emplace_back("forecast");
    if (const auto budget = variants[variant].budget) name = "budget " + figure(*budget);
    if (settings.quantiles) name = "level " + figure(outcome.levels[variant]);
    for (const std::size_t k : intervals) list.columns.push_back(interval_name(levels[k]));
  }
  std::size_t count = 0;
  bool cut = false;
  for (const Series& series : outcome.series) {
    cut = cut || series.pending.size() == Series::most_pending;
    for (const PendingForecast& pending : series.pending) {
      if (count++ >= most_listed_rows) continue;
      std::string label = settings.group ? printable(series.name, most_name_width) + ", " : "";
      const std::string& name = pending.*name_of_row;
      label +=
          name.empty() ? fmt::format("line {}", pending.line) : printable(name, most_name_width);
      Row& row = list.rows.emplace_back(1, label);
      for (const std::size_t variant : shown) {
        const double* figures = &pending.figures[variant * (1 + 2 * levels.size())];
        row.push_back(std::isnan(figures[0]) ? "nobody awake" : figure(figures[0]));
        for (const std::size_t k : intervals) {
          const double* ends = figures + 1 + 2 * k;
          row.push_back(std::isfinite(ends[0]) ? figure(ends[0]) + " to " + figure(ends[1])
                                               : "unknown");
        }
      }
    }
  }
  list.rest = cut ? "There are many more; --trace has all."
                  : cut_short(most_listed_rows, count, "forecast");
  return list;
}

}  // namespace

std::string pending_forecasts(const RunSettings& settings, const Outcome& outcome) {
  Listing list = listing(settings, outcome, &PendingForecast::label);
  if (list.rows.empty()) return "";
  for (Row& row : list.rows) row.front().insert(0, "  ");
  Row heading = {"Rows without a target"};
  heading.insert(heading.end(), list.columns.begin(), list.columns.end());
  list.rows.insert(list.rows.begin(), heading);
  return '\n' + aligned(list.rows, list.columns.size()) + footnote(list.rest);
}

void add_pending_forecasts(ReportText& text, const RunSettings& settings, const Outcome& outcome) {
  const Listing list = listing(settings, outcome, &PendingForecast::time);
  const bool named = settings.quantiles || settings.options.budgets.size() > 1;
  for (const Row& row : list.rows) {
    std::string figures;
    for (std::size_t column = 0; column < list.columns.size(); ++column) {
      const std::string& name = list.columns[column];
      figures += name.ends_with("interval")
                     ? fmt::format(" ({}: {})", name, row[column + 1])
                     : (column > 0 ? ", " : "") + row[column + 1] + (named ? " at " + name : "");
    }
    text.facts.emplace_back("Forecast for " + row.front(), figures);
  }
  if (!list.rest.empty()) text.facts.emplace_back("Forecasts", list.rest);
}

}  // namespace bregot::command
