#include "run/pending_forecasts.hpp"

#include <fmt/core.h>

#include <cmath>

#include "output/layout.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

constexpr std::size_t most_forecast_columns = 5;

/// The first forecasts. A row has its label, and then a figure for each of some variants.
struct Listing {
  std::vector<std::string> variants;
  std::vector<Row> rows;
  std::string rest;  ///< Where to find the others; empty if there are none.
};

/// `name_of_row` is the member that names a row.
Listing listing(const RunSettings& settings, const Outcome& outcome,
                std::string PendingForecast::* name_of_row) {
  const std::span<const Run> variants = outcome.runs_of(0);
  const std::vector<std::size_t> shown = evenly_spaced(variants.size(), most_forecast_columns);
  Listing list;
  for (const std::size_t variant : shown) {
    std::string& name = list.variants.emplace_back("forecast");
    if (const auto budget = variants[variant].budget) name = "budget " + figure(*budget);
    if (settings.quantiles) name = "level " + figure(outcome.levels[variant]);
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
        const double forecast = pending.forecasts[variant];
        row.push_back(std::isnan(forecast) ? "nobody awake" : figure(forecast));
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
  heading.insert(heading.end(), list.variants.begin(), list.variants.end());
  list.rows.insert(list.rows.begin(), heading);
  return '\n' + aligned(list.rows, list.variants.size()) + footnote(list.rest);
}

void add_pending_forecasts(ReportText& text, const RunSettings& settings, const Outcome& outcome) {
  const Listing list = listing(settings, outcome, &PendingForecast::time);
  const bool named = settings.quantiles || list.variants.size() > 1;
  for (const Row& row : list.rows) {
    std::string figures;
    for (std::size_t variant = 0; variant < list.variants.size(); ++variant) {
      figures += (variant > 0 ? ", " : "") + row[variant + 1] +
                 (named ? " at " + list.variants[variant] : "");
    }
    text.facts.emplace_back("Forecast for " + row.front(), figures);
  }
  if (!list.rest.empty()) text.facts.emplace_back("Forecasts", list.rest);
}

}  // namespace bregot::command
